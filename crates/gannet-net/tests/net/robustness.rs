use gannet_io::Source;
use gannet_net::windows::Windows;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::wire::*;
use crate::{logs, read, read_all, source};

fn packets() -> Timed {
    let (client, server) = (at("[2001:db8::1]:40000"), at("[2001:db8::2]:80"));
    let mut packets =
        session(1.0, [client, server], b"GET / HTTP/1.1\r\nHost: a.example\r\n\r\n", b"220 FTP");
    let query = udp(at("192.0.2.1:4000"), at("192.0.2.2:53"), &dns_query("a.b.example", 1));
    let carried = |port, header: &[u8]| {
        udp(client, std::net::SocketAddr::new(server.ip(), port), &[header, &query].concat())
    };
    let more = [
        carried(2152, &[0x34, 0xFF, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x85, 1, 0, 0, 0]),
        carried(6081, &[0, 0, 8, 0, 0, 0, 0, 0]),
        ip(client.ip(), server.ip(), 47, &[&[0, 0, 8, 0][..], &query].concat()),
        ip(client.ip(), server.ip(), 44, &[17, 0, 0, 1, 0, 0, 0, 1, 0, 1, 0, 2, 0, 16, 0, 0]),
        ip(server.ip(), client.ip(), 58, &[&[1, 4, 0, 0, 0, 0, 0, 0][..], &packets[0].1].concat()),
        tcp(at("192.0.2.1:1"), at("192.0.2.2:443"), ACK, [1, 1], &[0x16, 3, 1, 0, 90, 1, 0, 0, 86, 3, 3]),
    ];
    packets.extend(more.map(|packet| (2.0, packet)));
    packets
}

#[test]
fn a_cut_capture_gives_every_whole_packet_and_a_warning() {
    for write in [pcap, pcapng] {
        let (packets, file) = (packets(), write(RAW, &packets()));
        for whole in 1..packets.len() {
            let counts = read(&file[..write(RAW, &packets[..whole]).len() + 2 * whole]).1;
            assert_eq!(counts.packets, whole as u64);
            assert!(counts.warnings()[0].contains(&format!("truncated after packet {whole}")), "{counts:?}");
        }
        assert_eq!(read(file).1.warnings(), [""; 0]);
    }
}

#[test]
fn packets_may_lie_across_reads_of_any_size() {
    let packet = |(turn, padding): (usize, usize)| {
        (turn as f64, [udp(at("192.0.2.1:1"), at("192.0.2.2:2"), b"abc"), vec![0; padding]].concat())
    };
    let packets: Timed =
        [9, 700_000, 40_000, 5, 100_000, 262_000, 1].repeat(3).into_iter().enumerate().map(packet).collect();
    let (records, counts) = read(pcap(RAW, &packets));
    assert_eq!((records.flows[0].orig.bytes, counts.warnings().len()), (63, 0));
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    assert_eq!(one_thread.install(|| read(pcap(RAW, &packets))).0.flows, records.flows);
}

#[test]
fn an_unknown_link_type_is_named() {
    for write in [pcap, pcapng] {
        let cause = read_all(vec![source(write(220, &packets()))]).unwrap_err().cause;
        assert!(cause.contains("USB_LINUX (220)"), "{cause}");
    }
}

#[test]
fn malformed_packets_are_counted_and_passed() {
    let mut packets = packets();
    packets[2].1.truncate(45);
    packets[4].1[0] = 0x42;
    let counts = read(pcap(RAW, &packets)).1;
    assert_eq!((counts.packets, counts.malformed), (13, 2));
    assert!(counts.warnings()[0].contains("2 malformed packets, the first being packet 3"), "{counts:?}");
}

#[test]
fn a_full_table_evicts_the_unanswered_and_loses_no_packet() {
    let visit = session(1.0, [at("192.0.2.1:40000"), at("192.0.2.2:80")], b"ask", b"answer");
    let forged = |number: u32| {
        (1.003, udp((std::net::Ipv4Addr::from(0x0A00_0000 + number), 9).into(), at("192.0.2.2:9"), b""))
    };
    let packets = [&visit[..3], &(0..300_000).map(forged).collect::<Timed>(), &visit[3..]].concat();
    let (records, counts) = read(pcap(RAW, &packets));
    assert_eq!((records.flows.len(), counts.evicted), (300_001, 1 << 17));
    assert_eq!(records.flows[0], read(pcap(RAW, &visit)).0.flows[0]);
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn damage_never_panics(
        form in 0..5usize,
        link in prop::sample::select(vec![RAW, RAW, RAW, 0, 1, 9, 105, 113, 127, 239]),
        changes in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..12),
    ) {
        let mut file = match form {
            0 => pcap(link, &packets()),
            1 => pcapng(link, &packets()),
            log => [logs::TSV, logs::JSON, logs::EVE][log - 2].into(),
        };
        for (place, byte) in changes {
            let place = place.index(file.len());
            file[place] = byte;
        }
        match Source::from_reader("test", std::io::Cursor::new(file)).and_then(|source| read_all(vec![source])) {
            Ok((records, counts)) => {
                prop_assert!(form > 1 || counts.malformed <= counts.packets);
                let mut windows = Windows::default();
                (0..10).for_each(|_| windows.add(&records, |_, _| 0));
                prop_assert!(windows.cut().iter().all(|window| !window.features.iter().any(|value| value.is_infinite())));
            }
            Err(error) => prop_assert!(!error.cause.contains("reader failed")),
        }
    }
}
