use std::net::SocketAddr;

use gannet_net::{Field, KDD_COLUMNS, Kdd, NameKind, ReadOptions, Service, Side, State};

use crate::wire::*;
use crate::{read, read_all, source};

fn ends() -> [SocketAddr; 2] {
    [at("192.0.2.1:40000"), at("198.51.100.2:80")]
}

fn visit() -> Timed {
    session(100.0, ends(), b"GET /a?b HTTP/1.1\r\nHost: site.example\r\n\r\n", &[b'x'; 1000])
}

#[test]
fn a_connection_is_counted_as_zeek_counts_it() {
    let (records, counts) = read(pcap(RAW, &visit()));
    let [flow] = &records.flows[..] else { panic!("{:?}", records.flows) };
    assert_eq!((flow.state, flow.history.as_str(), flow.service), (State::Sf, "ShDdFfA", Service::Http));
    assert_eq!((flow.start, flow.duration, counts.packets), (100_000_000, 5000, 7));
    assert_eq!(flow.orig, Side { packets: 4, ip_bytes: 201, bytes: 41 });
    assert_eq!(flow.resp, Side { packets: 3, ip_bytes: 1120, bytes: 1000 });
    assert_eq!(read(pcapng(RAW, &visit())).0.flows, records.flows);
}

#[test]
fn every_state_is_reached() {
    let [syn, synack, ack] = [(0, SYN), (1, SYN | ACK), (0, ACK)];
    let cases: [(&[(usize, u8)], State); 13] = [
        (&[syn], State::S0),
        (&[syn, synack, ack], State::S1),
        (&[syn, synack, (0, FIN | ACK), (1, FIN | ACK), (0, RST)], State::Sf),
        (&[syn, (1, RST | ACK)], State::Rej),
        (&[syn, synack, (0, FIN | ACK)], State::S2),
        (&[syn, synack, ack, (1, FIN | ACK)], State::S3),
        (&[syn, synack, (0, RST)], State::Rsto),
        (&[syn, synack, ack, (1, RST)], State::Rstr),
        (&[syn, (0, RST)], State::Rstos0),
        (&[synack, (1, RST)], State::Rstrh),
        (&[syn, (0, FIN)], State::Sh),
        (&[synack, (1, FIN | ACK)], State::Shr),
        (&[ack, (1, ACK)], State::Oth),
    ];
    for (script, state) in cases {
        let script: Vec<_> = script.iter().map(|&(side, flags)| (side, flags, &[][..])).collect();
        let flows = read(pcap(RAW, &steps(1.0, ends(), &script))).0.flows;
        assert_eq!(
            flows.iter().map(|flow| (flow.state, flow.ends.dst_port)).collect::<Vec<_>>(),
            [(state, 80)]
        );
    }
}

#[test]
fn lost_and_repeated_segments_change_no_payload_count() {
    let mut packets = visit();
    packets.remove(3);
    packets.insert(2, packets[2].clone());
    let (records, _) = read(pcap(RAW, &packets));
    assert_eq!(
        (records.flows[0].orig.bytes, records.flows[0].resp.bytes, records.names.len()),
        (41, 1000, 1)
    );
}

#[test]
fn links_and_tunnels_give_the_same_flow() {
    let ethernet = |rest: &[u8]| [&[2; 12][..], rest].concat();
    let plain = ethernet(&[8, 0]);
    let (outer, far) = (at("[2001:db8::1]:50000"), at("[2001:db8::2]:4789"));
    let check = |link: u32, wrap: &dyn Fn(&[u8]) -> Vec<u8>| {
        let wrapped: Timed = visit().into_iter().map(|(time, packet)| (time, wrap(&packet))).collect();
        let (mut records, counts) = read(pcap(link, &wrapped));
        records.flows.retain(|flow| flow.service != Service::Vxlan);
        assert_eq!(
            (records.flows, counts.malformed),
            (read(pcap(RAW, &visit())).0.flows, 0),
            "{:?}",
            wrapped[0]
        );
    };
    let links = [
        (1, plain.clone()),
        (1, ethernet(&[0x88, 0xA8, 0, 5, 0x81, 0, 0, 6, 8, 0])),
        (1, ethernet(&[0x88, 0x47, 0, 1, 0, 9, 0, 2, 1, 9])),
        (1, ethernet(&[0x88, 0x64, 0x11, 0, 0, 1, 0, 0, 0, 0x21])),
        (0, vec![2, 0, 0, 0]),
        (9, vec![0xFF, 3, 0, 0x21]),
        (113, [&[0; 14][..], &[8, 0]].concat()),
        (276, [&[8, 0][..], &[0; 18]].concat()),
    ];
    for (link, header) in links {
        // Frames may be padded.
        check(link, &|packet| [&header, packet, &[0; 6]].concat());
    }
    let tunnels = [
        (4, vec![]),
        (47, vec![0x20, 0, 8, 0, 1, 2, 3, 4]),
        (47, [&[0, 0, 0x88, 0xBE][..], &plain].concat()),
        (47, [&[0x10, 0, 0x88, 0xBE][..], &[0; 12], &plain].concat()),
        (47, [&[0x10, 0, 0x22, 0xEB][..], &[0; 16], &plain].concat()),
    ];
    for (protocol, header) in tunnels {
        check(RAW, &|packet| ip(outer.ip(), far.ip(), protocol, &[&header, packet].concat()));
    }
    check(RAW, &|packet| udp(outer, far, &[&[8, 0, 0, 0, 0, 0, 1, 0][..], &plain, packet].concat()));
}

#[test]
fn fragments_are_joined_in_any_order_and_strays_still_count() {
    for [src, dst] in [ends(), [at("[2001:db8::1]:40000"), at("[2001:db8::2]:80")]] {
        let whole = udp(src, dst, &[7; 2392]);
        let body = &whole[whole.len() - 2400..];
        let fragment = |index: usize| {
            let (piece, more) = (&body[index * 800..][..800], u16::from(index < 2));
            if src.is_ipv6() {
                let [high, low] = ((index as u16 * 800) | more).to_be_bytes();
                return (1.0, ip(src.ip(), dst.ip(), 44, &[&[17, 0, high, low, 0, 0, 0, 9], piece].concat()));
            }
            let mut packet = ip(src.ip(), dst.ip(), 17, piece);
            packet[6..8].copy_from_slice(&((index as u16 * 100) | (more << 13)).to_be_bytes());
            (1.0, packet)
        };
        assert_eq!(
            read(pcap(RAW, &[2, 0, 0, 1].map(fragment))).0.flows,
            read(pcap(RAW, &[(1.0, whole.clone())])).0.flows
        );
        let stray = read(pcap(RAW, &[0, 2].map(fragment))).0.flows.remove(0);
        assert_eq!((stray.ends.dst_port, stray.orig.packets, stray.wrong_fragments), (80, 1, Some(1)));
    }
}

#[test]
fn flows_go_on_into_the_next_file_and_end_when_idle() {
    let packets = visit();
    let files = |parts: &[&[(f64, Vec<u8>)]]| {
        read_all(parts.iter().map(|part| source(pcap(RAW, part))).collect()).unwrap().0.flows
    };
    assert_eq!(files(&[&packets[..3], &packets[3..]]), files(&[&packets]));
    assert_eq!(files(&[&packets, &packets]).len(), 2);
    let [src, dst] = ends();
    assert_eq!(files(&[&[0.0, 59.0, 118.0, 179.0].map(|time| (time, udp(src, dst, b"x")))]).len(), 2);
}

#[test]
fn community_ids_are_those_of_the_specification() {
    let echo = ip(at("192.168.0.89:0").ip(), at("192.168.0.1:0").ip(), 1, &[8, 0, 0, 0, 0, 0, 0, 0]);
    let packets = [
        (1.0, tcp(at("128.232.110.120:34855"), at("66.35.250.204:80"), SYN, [1, 0], b"")),
        (2.0, udp(at("192.168.1.52:54585"), at("8.8.8.8:53"), b"")),
        (3.0, echo),
    ];
    let ids: Vec<_> =
        read(pcap(RAW, &packets)).0.flows.iter().filter_map(|flow| flow.ends.community_id()).collect();
    assert_eq!(
        ids,
        [
            "1:LQU9qZlK+B5F3KDmev6m5PMibrg=",
            "1:d/FP5EW3wiY1vCndhwleRRKHowQ=",
            "1:X0snYXpgwiv9TZtqg64sgzUn6Dk="
        ]
    );
}

#[test]
fn names_are_read_across_packets() {
    let padding = [&[0, 21, 0, 200][..], &[0; 200]].concat();
    let server_name = [&[0, 0, 0, 16, 0, 14, 0, 0, 11][..], b"tls.example"].concat();
    let hello = [
        &[0x16, 3, 1, 1, 15, 1, 0, 1, 11, 3, 3][..],
        &[0; 32],
        &[0, 0, 2, 0x13, 1, 1, 0, 0, 224],
        &padding,
        &server_name,
    ]
    .concat();
    let requests = b"GET /one HTTP/1.1\r\nHOST: a.example\r\n\r\nGET /two HTTP/1.0\r\n\r\nCONNECT b.example:443 HTTP/1.1\r\n\r\n";
    let mut packets = vec![(0.0, udp(ends()[0], at("192.0.2.53:53"), &dns_query("www.Dns.example", 16)))];
    for (start, message) in [(10.0, &hello[..]), (1000.0, requests)] {
        let (first, second) = message.split_at(22);
        packets.extend(steps(
            start,
            ends(),
            &[(0, SYN, b""), (1, SYN | ACK, b""), (0, ACK, first), (0, ACK, second)],
        ));
    }
    let names = read(pcap(RAW, &packets)).0.names;
    let expected = [
        (NameKind::Dns(16), "www.Dns.example"),
        (NameKind::Tls, "tls.example"),
        (NameKind::Http, "http://a.example/one"),
        (NameKind::Http, "http://198.51.100.2:80/two"),
        (NameKind::Http, "b.example:443"),
    ];
    assert_eq!(names.iter().map(|name| (name.kind, name.text.as_str())).collect::<Vec<_>>(), expected);
}

#[test]
fn payload_is_kept_in_stream_order_only_when_asked_for() {
    let mut packets = steps(
        1.0,
        ends(),
        &[(0, SYN, b""), (1, SYN | ACK, b""), (0, ACK, b"abcd"), (0, ACK, b"efgh"), (1, ACK, b"ok")],
    );
    packets.swap(2, 3);
    let kept = |payload| {
        gannet_net::flows(source(pcap(RAW, &packets)), ReadOptions { payload, ..Default::default() })
            .unwrap()
            .0
            .remove(0)
            .payload
    };
    assert_eq!((kept(0), kept(6)), (None, Some(Box::new([b"abcdef".to_vec(), b"ok".to_vec()]))));
}

#[test]
fn kdd_rows_count_recent_connections_and_leave_content_missing() {
    let knock = |time: f64, port: u16| {
        (
            time,
            tcp(
                at(&format!("192.0.2.1:{}", 4000 + time as u16)),
                SocketAddr::new(ends()[1].ip(), port),
                SYN,
                [1, 0],
                b"",
            ),
        )
    };
    let packets =
        [vec![knock(90.0, 80), knock(98.5, 80), knock(99.0, 22), knock(99.5, 23)], visit()].concat();
    let mut kdd = Kdd::default();
    let last =
        read(pcap(RAW, &packets)).0.flows.iter().map(|flow| kdd.fields(flow)).collect::<Vec<_>>().remove(4);
    let value = |name| last[KDD_COLUMNS.lines().position(|column| column == name).unwrap()].clone();
    assert_eq!((last.len(), last.iter().filter(|&field| *field == Field::Missing).count()), (41, 13));
    assert_eq!(["service", "flag"].map(value), ["http", "SF"].map(|text| Field::Text(text.into())));
    assert_eq!(
        ["dst_bytes", "count", "srv_count", "dst_host_count", "dst_host_srv_count"].map(value),
        [1000, 4, 2, 5, 3].map(Field::Count)
    );
    assert_eq!(
        ["serror_rate", "same_srv_rate", "dst_host_srv_serror_rate"].map(value),
        [0.75, 0.5, 0.67].map(Field::Number)
    );
}
