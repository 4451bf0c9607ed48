//! Scanning captures and sensor logs with the built-in models.

#[path = "../../../gannet-net/tests/net/wire.rs"]
pub mod wire;

use std::net::SocketAddr;

use serde_json::json;
use wire::*;

use crate::sandbox::{Outcome, Sandbox, assert_reasons_add_up, draw, word};

fn host(number: usize, port: usize) -> SocketAddr {
    at(&format!("192.0.2.{number}:{port}"))
}

pub fn port_scan(start: f64, scanner: usize) -> Timed {
    let knock = |port| {
        steps(
            start + port as f64 / 100.0,
            [host(scanner, 50_000), host(2, port)],
            &[(0, SYN, b""), (1, RST | ACK, b"")],
        )
    };
    (1..=300).flat_map(knock).collect()
}

fn syn_flood() -> Timed {
    let forged = |number: usize| {
        at(&format!("198.18.{}.{}:{}", number / 250, number % 250, 1024 + draw(number, 0, 60_000)))
    };
    (0..6000)
        .map(|number| (100.0 + number as f64 / 2000.0, tcp(forged(number), host(3, 443), SYN, [1, 0], b"")))
        .collect()
}

fn guessing() -> Timed {
    let talk = |length| [&b"SSH-2.0-test\r\n"[..], &vec![7; length]].concat();
    let attempt = |turn: usize| {
        session(200.0 + turn as f64 * 0.7, [host(4, 40_000 + turn), host(5, 2200)], &talk(1300), &talk(1400))
    };
    (0..60).flat_map(attempt).collect()
}

pub fn beacon(implant: usize) -> Timed {
    let start = |turn: usize| 300.0 + turn as f64 * 30.0 + draw(turn, 1, 3000) as f64 / 1000.0;
    (0..60)
        .flat_map(|turn| {
            session(start(turn), [host(implant, 40_000 + turn), host(7, 8443)], &[1; 700], &[2; 900])
        })
        .collect()
}

fn tunnel() -> Timed {
    let name = |turn: usize| {
        format!("{}.t.tunnel.example", (0..7).map(|part| word(turn * 7 + part)).collect::<String>())
    };
    (0..80)
        .map(|turn| {
            (
                400.0 + turn as f64 / 4.0,
                udp(host(8, 40_000 + turn), host(53, 53), &dns_query(&name(turn), 16)),
            )
        })
        .collect()
}

/// Browsing, and a time client on the dot.
pub fn ordinary(client: usize) -> Timed {
    let visit = |turn: usize| {
        let (time, size) = (draw(turn + client, 2, 600_000) as f64 / 1000.0, |stream| {
            100 + draw(turn, stream, 90) as usize * draw(turn, stream + 1, 300) as usize
        });
        session(
            time,
            [host(client, 40_000 + turn), host(100 + draw(turn, 3, 15) as usize, 443)],
            &vec![1; size(4) / 9],
            &vec![2; size(6)],
        )
    };
    let clock = |turn: usize| {
        let (time, ends) = (turn as f64 * 64.0, [host(client, 123), host(123, 123)]);
        [(time, udp(ends[0], ends[1], &[0; 48])), (time + 0.02, udp(ends[1], ends[0], &[0; 48]))]
    };
    (0..200).flat_map(visit).chain((0..30).flat_map(clock)).collect()
}

pub fn capture(parts: &[Timed]) -> Vec<u8> {
    let mut packets = parts.concat();
    packets.sort_by(|a, b| a.0.total_cmp(&b.0));
    pcap(RAW, &packets)
}

fn attacks() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "all.pcap",
        capture(&[port_scan(10.0, 1), syn_flood(), guessing(), beacon(6), tunnel(), ordinary(1)]),
    );
    sandbox
}

pub fn kinds(outcome: &Outcome) -> String {
    outcome.rows().iter().map(|row| row["kind"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_attack_gives_one_alert_with_its_evidence() {
    let outcome = attacks().run("scan all.pcap");
    assert_eq!((outcome.code, kinds(&outcome).as_str()), (1, "scan flood brute_force beacon dns_tunnel"));
    assert_eq!(outcome.column("flows"), [300, 6000, 60, 60, 80]);
    assert_eq!(outcome.column("dst"), [2, 3, 5, 7, 53].map(|number| format!("192.0.2.{number}")));
    let rows = outcome.rows();
    assert_eq!(
        [&rows[0]["src"], &rows[0]["start"], &rows[0]["end"]],
        [&json!("192.0.2.1"), &json!(10.01), &json!(13.001)]
    );
    assert_eq!(
        rows[0]["reasons"][0]["text"],
        "192.0.2.1 tried 300 ports on 192.0.2.2 in 2.99 s: 300 flows, of which 100% failed"
    );
    assert_eq!((&rows[1]["sources"], &rows[4]["host"]), (&json!(6000), &json!("tunnel.example")));
    rows.iter().for_each(assert_reasons_add_up);
}

#[test]
fn ordinary_traffic_is_quiet_unless_all_is_asked_for() {
    let sandbox = Sandbox::new();
    sandbox.write("day.pcap", capture(&[ordinary(1)]));
    let outcome = sandbox.run("scan day.pcap");
    assert_eq!(
        (outcome.code, outcome.out.as_str(), outcome.err.as_str()),
        (0, "", "1460 packets, 230 flows, 0 alerts\n")
    );
    let verdicts = sandbox.run("scan day.pcap --all").column("verdict");
    assert!(verdicts.len() > 10 && verdicts.iter().all(|verdict| verdict == "benign"));
}

#[test]
fn a_long_pause_starts_a_new_episode() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "scans.pcap",
        capture(&[port_scan(0.0, 1), port_scan(600.0, 1), port_scan(700.0, 9), port_scan(9000.0, 1)]),
    );
    assert_eq!(sandbox.run("scan scans.pcap").column("flows"), [600, 300, 300]);
}

#[test]
fn a_scan_does_not_hide_the_attack_that_follows_it() {
    let knock = |port| (190.0 + port as f64 / 100.0, tcp(host(4, 50_000), host(5, port), SYN, [1, 0], b""));
    let sandbox = Sandbox::new();
    sandbox.write("both.pcap", capture(&[(1..=900).map(knock).collect(), guessing()]));
    let outcome = sandbox.run("scan both.pcap");
    assert_eq!(
        (kinds(&outcome).as_str(), outcome.column("flows")),
        ("scan brute_force", vec![json!(900), json!(60)])
    );
}

#[test]
fn steady_calls_are_part_of_a_flood_unless_they_outlast_it() {
    let bursts = |seconds: usize| -> Timed {
        let forged =
            |number: usize| at(&format!("198.18.{}.{}:{}", number / 250, number % 250, 2000 + number));
        let time =
            |number: usize| 290.0 + (number / 1000 * seconds / 4) as f64 + (number % 1000) as f64 / 2000.0;
        (0..5000).map(|number| (time(number), udp(forged(number), host(7, 9000), &[0; 600]))).collect()
    };
    let sandbox = Sandbox::new();
    sandbox
        .write("long.pcap", capture(&[bursts(1800), beacon(6)]))
        .write("short.pcap", capture(&[bursts(200), beacon(6)]));
    assert_eq!(kinds(&sandbox.run("scan long.pcap")), "flood");
    assert_eq!(kinds(&sandbox.run("scan short.pcap")), "flood beacon");
}

#[test]
fn allow_lists_take_ranges_ports_and_kinds() {
    let sandbox = attacks();
    let cases = [
        ("192.0.2.1 # our scanner", "flood brute_force beacon dns_tunnel"),
        ("192.0.2.0/29 scan beacon\nflood", "brute_force dns_tunnel"),
        ("port 2200\ntunnel.example\nto 192.0.2.2", "flood beacon"),
        // Attacks on a trusted host, and tunnels through one, still show.
        ("192.0.2.2/31\n192.0.2.53\n192.0.2.7", "scan flood brute_force dns_tunnel"),
    ];
    for (list, left) in cases {
        assert_eq!(kinds(&sandbox.write("allow", list).run("scan all.pcap --allow allow")), left, "{list}");
    }
    for (list, word) in [("192.0.2.1 scans", "`scans`"), ("port 70000", "`port`"), ("192.0.2.0/33", "/33")] {
        sandbox.write("allow", list).refuses("scan all.pcap --allow allow", &["line 1", word]);
    }
}

#[test]
fn a_name_is_judged_once_and_reported_for_each_client() {
    let ask = |turn: usize| {
        (turn as f64, udp(host(1 + turn % 2, 4000 + turn), host(53, 53), &dns_query("bad.example", 1)))
    };
    let sandbox = Sandbox::new();
    sandbox.write("names.pcap", capture(&[(0..6).map(ask).collect()])).write("block", "bad.example");
    let outcome = sandbox.run("scan names.pcap --block block");
    assert_eq!((kinds(&outcome).as_str(), outcome.column("flows")), ("url url", vec![json!(3); 2]));
    assert!(outcome.rows()[0]["url"] == "bad.example" && outcome.err.contains("1 name,"), "{}", outcome.err);
}

#[test]
fn a_zeek_log_in_any_order_gives_the_alerts_of_its_capture() {
    let sandbox = attacks();
    let table = sandbox.run("features all.pcap --schema conn").out.replace(',', "\t");
    let (heading, rows) = table.split_once('\n').unwrap();
    let mut rows: Vec<(usize, &str)> = rows.lines().enumerate().collect();
    rows.sort_by_key(|row| draw(row.0, 0, 1 << 30));
    sandbox.write(
        "conn.log",
        format!("#fields\t{heading}\n{}", rows.iter().map(|row| row.1).collect::<Vec<_>>().join("\n")),
    );
    let [of_log, of_capture] =
        ["scan conn.log", "scan all.pcap --threads 1"].map(|line| sandbox.run(line).rows());
    assert_eq!(of_log, of_capture[..4]);
}

#[test]
fn bad_captures_are_told_by_scan_and_by_features() {
    let (sandbox, whole) = (Sandbox::new(), capture(&[port_scan(0.0, 1)]));
    let packed = zstd::encode_all(&whole[..whole.len() - 9], 1).unwrap();
    sandbox
        .write("cut", packed)
        .write("usb.pcap", pcap(220, &[(0.0, vec![0; 64])]))
        .write("junk.pcap", pcap(RAW, &[(0.0, vec![0; 9])]));
    for command in ["scan", "features"] {
        let outcome = sandbox.run(&format!("{command} cut"));
        assert!(
            outcome.err.contains("truncated after packet 599") && outcome.out.contains("192.0.2.1"),
            "{}",
            outcome.err
        );
        sandbox.refuses(&format!("{command} usb.pcap"), &["usb.pcap", "USB_LINUX (220)"]);
        sandbox.refuses(&format!("{command} junk.pcap"), &["1 malformed"]);
    }
}

#[test]
fn kdd_rows_have_the_published_columns_and_no_content() {
    let table = attacks().run("features all.pcap --schema kdd").out;
    let rows: Vec<Vec<&str>> = table.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!((rows.len(), rows[0][9], rows[0][40]), (1 + 6730, "hot", "dst_host_srv_rerror_rate"));
    assert!(rows[1..].iter().all(|row| {
        row.iter().enumerate().all(|(column, cell)| cell.is_empty() == (9..22).contains(&column))
    }));
}

#[test]
fn a_capture_in_an_open_pipe_is_answered_before_it_ends() {
    use std::io::{BufRead, Write};
    let (sandbox, piped) = (Sandbox::new(), std::process::Stdio::piped);
    let mut gannet =
        sandbox.command("scan - --follow").stdin(piped()).stdout(piped()).stderr(piped()).spawn().unwrap();
    gannet.stdin.as_mut().unwrap().write_all(&capture(&[port_scan(0.0, 1)])).unwrap();
    let mut alerts = std::io::BufReader::new(gannet.stdout.take().unwrap()).lines();
    assert!(alerts.next().unwrap().unwrap().contains(r#""kind":"scan""#));
    assert_eq!((gannet.wait().unwrap().code(), alerts.count()), (Some(1), 0));
}

#[test]
fn watch_names_an_interface_that_is_not_there() {
    Sandbox::new().refuses("watch nowhere0", &["nowhere0"]);
}
