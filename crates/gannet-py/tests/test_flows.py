import struct

import pandas as pd
import pytest

import gannet


def capture(flows):
    """One UDP datagram for each flow, in raw IP, with as many bytes of payload as its number."""
    packets = []
    for flow in range(flows):
        udp = struct.pack(">4H", 20_000 + flow, 9999, 8 + flow, 0) + bytes(flow)
        ip = (
            struct.pack(">2B3H2BH8B", 0x45, 0, 20 + len(udp), 0, 0, 64, 17, 0, 192, 0, 2, 1, 192, 0, 2, 2)
            + udp
        )
        packets.append(struct.pack("<4I", 1_700_000_000 + flow, 500_000, len(ip), len(ip)) + ip)
    return struct.pack("<I2H4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101) + b"".join(packets)


@pytest.mark.parametrize(("schema", "size"), [("conn", "orig_bytes"), ("kdd", "src_bytes")])
def test_flows_are_the_command_lines(schema, size, command, tmp_path):
    (tmp_path / "a.pcap").write_bytes(capture(300))
    command("features", "a.pcap", "--schema", schema, "-o", "a.csv")
    ours, theirs = gannet.flows(tmp_path / "a.pcap", schema), pd.read_csv(tmp_path / "a.csv")
    assert ours[size].tolist() == list(range(300))
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False)


def test_a_cut_capture_warns_and_another_file_is_refused(tmp_path):
    (tmp_path / "cut.pcap").write_bytes(capture(10)[:-5])
    with pytest.warns(UserWarning):
        assert len(gannet.flows(tmp_path / "cut.pcap")) == 9
    with pytest.raises(ValueError, match="test_flows.py"):
        gannet.flows(__file__)
