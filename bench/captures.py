"""Captures: speed beside NFStream and Argus, memory under a flood, and alerts on unseen traffic."""

import json
import os
import shutil
import struct
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from common import GANNET, WORK, Figures, Targets, main, np, timed

import network_model as recipe
from network_model import NETWORK, Recording

PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, 1)
NFSTREAM = """
import sys, nfstream
print(sum(1 for _ in nfstream.NFStreamer(sys.argv[1], statistical_analysis=True, n_dissections=0)))
"""
FOLDS = 5


def ethernet_frames(path: Path) -> Iterator[tuple[float, int, bytes]]:
    """The time, length and bytes of each frame, if the file is a classic Ethernet capture."""
    data, at = path.read_bytes(), len(PCAP_HEADER)
    while data[:4] == PCAP_HEADER[:4] and data[20:24] == PCAP_HEADER[20:] and at + 16 <= len(data):
        seconds, micros, captured, length = struct.unpack_from("<IIII", data, at)
        yield seconds + micros / 1e6, length, data[at + 16 : at + 16 + captured]
        at += 16 + captured


def large_capture(millions: int = 2) -> Path:
    """Millions of packets: the benign captures laid over each other, again and again on new addresses."""
    path = WORK / f"large-{millions}.pcap"
    if path.exists():
        return path
    frames = []
    for recording in recipe.benign_captures():
        own = list(ethernet_frames(recording.path))
        frames += [((time - own[0][0]) % 600, length, bytearray(frame)) for time, length, frame in own]
    frames.sort(key=lambda frame: frame[0])
    with path.open("wb") as out:
        out.write(PCAP_HEADER)
        for turn in range(-(-millions * 1_000_000 // len(frames))):
            for time, length, frame in frames:
                for place in {b"\x08\x00": (28, 32), b"\x86\xdd": (30, 46)}.get(bytes(frame[12:14]), ()):
                    frame[place] = (frame[place] + 1) % 256
                stamp = 1_700_000_000 + 600 * turn + int(time), int(time % 1 * 1e6)
                out.write(struct.pack("<IIII", *stamp, len(frame), length) + frame)
    return path


def run(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, timeout=120)
    if done.returncode not in (0, 1) or (done.returncode and command[0] != GANNET):
        raise RuntimeError(done.stderr)
    return (done.stderr if command[0] == GANNET else done.stdout).strip()


def speed(targets: Targets) -> None:
    capture, table = large_capture(), WORK / "flows"

    def best(*command: object, runs: int = 3) -> float:
        times = []
        for _ in range(runs):
            table.unlink(missing_ok=True)
            seconds, said = timed(partial(run, *command))
            times.append(seconds)
        print(f"       {Path(str(command[0])).name}: {min(times):.3f} s {said}")
        return min(times)

    flows = best(GANNET, "features", capture, "--schema", "conn", "-o", table)
    alerts = best(GANNET, "scan", capture)
    argus = best(shutil.which("argus") or "/usr/sbin/argus", "-X", "-r", capture, "-w", table)
    nfstream = best(os.environ.get("NFSTREAM_PYTHON", sys.executable), "-c", NFSTREAM, capture, runs=2)
    targets.faster("capture to flow table, against NFStream", flows, nfstream, 20)
    targets.faster("capture to flow table, against Argus", flows, argus, 4)
    targets.faster("with detection, against NFStream", alerts, nfstream, 10)
    targets.faster("with detection, against Argus", alerts, argus, 2)


def flood(targets: Targets) -> None:
    """20 million SYNs from as many sources, a million a second, written straight into a pipe."""
    frame = bytes(12) + bytes.fromhex(
        "0800 45000028 00000000 40060000 00000000 c0000201 000001bb" + "00" * 8 + "5002ffff 00000000"
    )
    rows = np.tile(np.frombuffer(struct.pack("<IIII", 0, 0, 54, 54) + frame, np.uint8), (100_000, 1))
    command = [str(GANNET), "scan", "-"]
    scan = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert scan.stdin and scan.stdout and scan.stderr
    scan.stdin.write(PCAP_HEADER)
    for first in range(0, 20_000_000, len(rows)):
        number = np.arange(first, first + len(rows))
        columns = [(0, number // 10**6, "<u4"), (4, number % 10**6, "<u4"), (42, 0xF0000000 + number, ">u4")]
        for place, values, kind in [*columns, (50, 1024 + number * 7919 % 64000, ">u2")]:
            cells = values.astype(kind).view(np.uint8).reshape(len(rows), -1)
            rows[:, place : place + cells.shape[1]] = cells
        scan.stdin.write(rows.tobytes())
    scan.stdin.close()
    found, notes = [json.loads(line) for line in scan.stdout], scan.stderr.read().decode()
    usage = os.wait4(scan.pid, 0)[2]
    print(f"       {usage.ru_utime + usage.ru_stime:.1f} s of processor time;", notes.replace("\n", "; "))
    targets.at_most("flood: peak memory in MB", usage.ru_maxrss * 1024 / 1e6, 512)
    seen = [(alert["kind"], alert["flows"]) for alert in found]
    targets.check(
        "flood: one alert, and a count of evictions",
        str(seen),
        seen == [("flood", 20_000_000)] and "evicted" in notes,
    )


def alerts(model: Path | str, path: Path) -> list[Figures]:
    done = subprocess.run([GANNET, "scan", path, "--model", model], capture_output=True, text=True)
    if done.returncode > 1:
        raise RuntimeError(done.stderr)
    return [json.loads(line) for line in done.stdout.splitlines()]


def report(targets: Targets, title: str, results: Sequence[tuple[Recording, list[Figures]]]) -> None:
    attacks = [(each, found) for each, found in results if each.label not in ("", "benign")]
    missed = [
        each.path.name for each, found in attacks if all(alert["kind"] != each.label for alert in found)
    ]
    false = [
        (each.path.name, alert)
        for each, found in results
        if "benign" in (each.label or each.path.name)
        for alert in found
    ]
    names = sum(alert["kind"] == "url" for _, alert in false)
    print(f"       {title}: {len(attacks) - len(missed)} of {len(attacks)} found; missed {missed}")
    for name, alert in false:
        print(f"       {name}: {alert['reasons'][0]['text'][:150]}")
    targets.at_least(f"{title}: attacks that raise their kind", 1 - len(missed) / len(attacks), 0.85)
    targets.at_most(f"{title}: most alerts on an attack", max(len(found) for _, found in attacks), 10)
    targets.at_most(f"{title}: false behaviour alerts", len(false) - names, 2)
    targets.at_most(f"{title}: false URL findings", names, 2)


def detection(targets: Targets) -> None:
    """Each capture and log is scanned by a model that never saw it."""
    model, simulated, recorded, public = (
        WORK / "left-out.gannet",
        recipe.simulated(),
        recipe.recorded(),
        recipe.public(),
    )
    untrained = recipe.labelled_rows("012", "Benign")
    untrained += [
        log
        for scenario in ("008", "009", "010", "011")
        for log in recipe.labelled_rows(scenario, "Benign", "http")
    ]

    recipe.train(simulated, model)
    report(
        targets, "simulation alone, public", [(each, alerts(model, each.path)) for each in public + untrained]
    )
    report(targets, "simulation alone, test hosts", [(each, alerts(model, each.path)) for each in recorded])

    results = [(each, alerts("builtin:network", each.path)) for each in untrained]
    for fold in range(FOLDS):
        left_out = public[fold::FOLDS]
        recipe.train([each for each in public if each not in left_out] + simulated + recorded, model)
        results += [(each, alerts(model, each.path)) for each in left_out]
    report(targets, "captures left out", results)
    for log in sorted(NETWORK.glob("zeek-labelled/*/*conn.log*")):
        print(
            f"       {log.parent.name}, whole:",
            dict(Counter(alert["kind"] for alert in alerts("builtin:network", log))),
        )


if __name__ == "__main__":
    main(__doc__, {"speed": speed, "flood": flood, "detection": detection})
