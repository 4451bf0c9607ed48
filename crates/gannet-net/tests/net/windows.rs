use gannet_net::Records;
use gannet_net::windows::{FEATURES, View, Window, Windows};

use crate::read;
use crate::wire::*;

fn cut(records: &Records) -> (Windows, Vec<Window>) {
    let mut windows = Windows::default();
    windows.add(records, |_, _| 0);
    let cut = windows.cut();
    (windows, cut)
}

fn features<const N: usize>(windows: &[Window], view: View, names: [&str; N]) -> [f32; N] {
    let window = windows.iter().find(|window| window.view == view).unwrap();
    names.map(|name| window.features[FEATURES.iter().position(|feature| feature.0 == name).unwrap()])
}

/// Twenty calls five seconds apart, and a SYN to each of thirty hosts, of which every third refuses.
fn traffic(network: &str, start: f64) -> Records {
    let host = |number: u16, port: u16| at(&format!("{network}.{number}:{port}"));
    let call = |turn: u16| {
        session(
            start + f64::from(turn) * 5.0,
            [host(100, 40_000 + turn), host(101, 443)],
            &[1; 300],
            &[2; 90],
        )
    };
    let knock = |number: u16| {
        let script = [(0, SYN, &[][..]), (1, RST | ACK, &[])];
        steps(
            start + f64::from(number),
            [host(200, 50_000), host(number, 23)],
            &script[..1 + usize::from(number.is_multiple_of(3))],
        )
    };
    let mut packets: Timed = (0..20).flat_map(call).chain((1..=30).flat_map(knock)).collect();
    packets.sort_by(|a, b| a.0.total_cmp(&b.0));
    read(pcap(RAW, &packets)).0
}

#[test]
fn features_measure_fan_out_failure_and_rhythm() {
    let windows = cut(&traffic("192.0.2", 1000.0)).1;
    let sweep = features(&windows, View::Sweep, ["hosts", "ports", "failed", "rejected", "span"]);
    assert_eq!(sweep, [30.0, 1.0, 1.0, 1.0 / 3.0, 29.0]);
    let calls = features(
        &windows,
        View::Channel,
        ["flows", "gap", "gap_spread", "on_time", "sent", "received", "same_size"],
    );
    assert_eq!(calls, [20.0, 5.0, 0.0, 1.0, 300.0, 90.0, 1.0]);
}

#[test]
fn order_addresses_and_time_of_day_change_nothing() {
    let bits = |records: &Records| {
        cut(records).1.iter().map(|window| window.features.map(f32::to_bits)).collect::<Vec<_>>()
    };
    let mut other = traffic("10.9.8", 1_700_003_590.5);
    other.flows.reverse();
    assert_eq!(bits(&traffic("192.0.2", 1000.0)), bits(&other));
}

#[test]
fn names_are_measured_left_of_their_domain() {
    let ask = |turn: u32| {
        (
            f64::from(turn),
            udp(
                at("192.0.2.1:4000"),
                at("192.0.2.2:53"),
                &dns_query(&format!("AbCd{turn}.ef.Example.co.uk"), 16),
            ),
        )
    };
    let (all, windows) = cut(&read(pcap(RAW, &(0..10).map(ask).collect::<Timed>())).0);
    let names = features(
        &windows,
        View::Domain,
        ["new_names", "name_length", "longest_label", "name_entropy", "roomy_types"],
    );
    assert_eq!(names, [1.0, 7.0, 5.0, (7f32.log2() * 16.0).round() / 16.0, 1.0]);
    assert_eq!(all.domain(&all.entries[windows[0].members[0] as usize]), Some("example.co.uk"));
}

#[test]
fn a_channel_outlives_the_making_of_room_and_nothing_is_judged_twice() {
    let (mut windows, _) = cut(&traffic("192.0.2", 1000.0));
    assert!(windows.cut().is_empty());
    windows.make_room();
    let mut later = traffic("192.0.2", 1100.0);
    later.flows.truncate(1);
    windows.add(&later, |_, _| 0);
    assert_eq!(
        windows.cut().iter().map(|window| (window.view, window.members.len())).collect::<Vec<_>>(),
        [(View::Channel, 21)]
    );
}
