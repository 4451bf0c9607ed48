//! Captures, Zeek's logs, EVE and proxy logs, through flows, windows and alerts.
#![no_main]

#[path = "../../crates/gannet-net/tests/net/wire.rs"]
mod wire;

use std::sync::LazyLock;

use gannet_core::network::{FlowRow, FlowSchema, FlowTable, Monitor, MonitorOptions, is_traffic};
use gannet_core::{Detector, Error, InputFormat};
use gannet_fuzz::{URLS, source};
use wire::*;

static NETWORK: LazyLock<Detector> = LazyLock::new(|| Detector::load("builtin:network").unwrap());

fn run(input: &[u8]) {
    let Ok(opened) = source(input) else { return };
    if !is_traffic(&opened) {
        return gannet_fuzz::scan(input, Some(InputFormat::ProxyLog));
    }
    if input.len().is_multiple_of(2) {
        let monitor =
            Monitor::new(&NETWORK, URLS.first(), MonitorOptions { all: true, ..Default::default() });
        let _ = monitor.unwrap().run([opened], |_| Ok::<_, Error>(()));
    } else {
        let schema = if input.len() % 4 == 1 { FlowSchema::Conn } else { FlowSchema::Kdd };
        FlowTable::open(opened, schema, &Default::default())
            .flatten()
            .map(FlowRow::into_fields)
            .for_each(drop);
    }
}

fn captures() -> Vec<Vec<u8>> {
    let [four, six] = [["192.0.2.1:4000", "192.0.2.2:80"], ["[2001:db8::1]:4000", "[2001:db8::2]:443"]]
        .map(|ends| ends.map(at));
    let to = |port, payload: &[u8]| udp(four[0], (four[1].ip(), port).into(), payload);
    let within = |protocol, parts: &[&[u8]]| ip(four[0].ip(), four[1].ip(), protocol, &parts.concat());
    let hello =
        [&[0x16, 3, 1, 0, 62, 1][..], &[0; 38], &[0, 0, 0, 0, 16, 0, 0, 0, 9, 0, 7, 0, 0, 4], b"a.co"]
            .concat();
    let query = to(53, &dns_query("abcdefgh.t.example.com", 16));
    let frame = [&[2; 12][..], &[0x81, 0, 0, 1, 8, 0], &query].concat();
    let fragment = |flags: [u8; 2]| [&query[..6], &flags, &query[8..]].concat();
    let packets = [
        within(1, &[&[3, 3, 0, 0, 0, 0, 0, 0], &query]),
        within(47, &[&[0, 0, 8, 0], &query]),
        within(4, &[&query]),
        to(4789, &[&[8, 0, 0, 0, 0, 0, 1, 0], &frame[..]].concat()),
        to(2152, &[&[0x30, 255, 0, 68, 0, 0, 0, 1], &query[..]].concat()),
        to(6081, &[&[0, 0, 0x65, 0x58, 0, 0, 1, 0], &frame[..]].concat()),
        ip(six[0].ip(), six[1].ip(), 44, &[&[17, 0, 0, 1, 0, 0, 0, 1], &query[20..]].concat()),
    ];
    let knocks =
        (1..30).map(|port| (port.into(), tcp(four[0], (four[1].ip(), port).into(), SYN, [1, 0], b"")));
    let links = [0, 1, 9, 51, 104, 105, 113, 127, 239, 276].map(|link| pcap(link, &[(1.0, frame.clone())]));
    let whole = [
        pcap(RAW, &session(1.0, four, b"GET /a HTTP/1.1\r\nHost: a.example\r\n\r\n", b"HTTP/1.1 200")),
        pcapng(RAW, &session(1.0, six, &hello, b"SSH-2.0")),
        pcap(RAW, &[(1.0, fragment([0x20, 0])), (2.0, fragment([0, 6]))]),
        pcap(RAW, &knocks.collect::<Vec<_>>()),
        pcap(RAW, &(0..20).map(|turn| (f64::from(turn) * 90.0, query.clone())).collect::<Vec<_>>()),
    ];
    packets.map(|packet| pcap(RAW, &[(1.0, packet)])).into_iter().chain(links).chain(whole).collect()
}

fn seeds() -> Vec<Vec<u8>> {
    let zeek = |fields: &str, cells: &str| {
        let rows: String =
            (1..12).map(|turn| format!("{turn}00.5 192.0.2.1 4000 192.0.2.2 {cells}\n")).collect();
        let log = format!("#fields ts id.orig_h id.orig_p id.resp_h id.resp_p {fields}\n{rows}");
        "#separator \\x09\n".to_owned() + &log.replace(' ', "\t")
    };
    let eve = |rest: &str| {
        let ends = r#""src_ip":"192.0.2.1","dest_ip":"192.0.2.2","src_port":1,"dest_port":53,"proto":"TCP""#;
        format!(r#"{{"timestamp":"2026-03-03T10:00:00.5+0100",{ends},"event_type":{rest}}}"#)
    };
    let logs = [
        zeek(
            "proto duration orig_bytes resp_bytes orig_pkts conn_state history",
            "22 tcp 1.5 18446744073709551615 9 3 SF ShD",
        ),
        zeek("query qtype label", "53 a\\x00b.example.com 16 benign"),
        r#"{"ts":1.5,"id.orig_h":"::1","id.resp_h":"::2","id.resp_p":80,"host":"a.example","uri":"/b"}"#
            .into(),
        eve(
            r#""flow","flow":{"start":"1","end":"2","pkts_toserver":3,"bytes_toserver":999},"tcp":{"tcp_flags_ts":"1b"}"#,
        ),
        eve(r#""dns","dns":{"type":"query","queries":[{"rrname":"a.example","rrtype":"TXT"}]}"#),
        "1772528400.5 1 192.0.2.1 TCP_MISS/200 5 GET http://a.example/ u%20v HIER_NONE/- -\n".into(),
        "[::1] - u [03/Mar/2026:10:00:00 +0100] \"CONNECT a.example:443 HTTP/1.1\" 200 5\n".into(),
        "#Date: 2026-03-03\n#Fields: time c-ip cs-uri-scheme cs-host cs-uri-port cs-uri-path cs-uri-query\n\
        10:00:00 192.0.2.1 http a.example 81 /b ?c\n"
            .into(),
    ];
    logs.map(String::into_bytes).into_iter().chain(captures()).collect()
}

gannet_fuzz::target!(run, seeds());
