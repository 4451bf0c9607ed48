use gannet_net::{NameKind, Service, Side, State, is_traffic};

use crate::{read, source};

pub const TSV: &str = "#separator \\x7c\n#unset_field|?\n#path|conn\n\
    #fields|id.resp_p|ts|id.orig_h|id.orig_p|id.resp_h|proto|service|duration|orig_bytes|resp_bytes|conn_state|history|\
    orig_pkts|orig_ip_bytes|resp_pkts|resp_ip_bytes\n\
    22|1600000000.250000|192.0.2.1|40000|192.0.2.2|tcp|ssh|1.5|100|?|SF|ShDdFf|5|384|4|232\n#close|2020\n";
pub const JSON: &str = r#"{"ts":"2020-09-13T12:26:40.25Z","id.orig_h":"192.0.2.1","id.orig_p":40000,"id.resp_h":"192.0.2.2","id.resp_p":22,"proto":"tcp","service":"ssh","duration":1.5,"orig_bytes":100,"conn_state":"SF","history":"ShDdFf","orig_pkts":5,"orig_ip_bytes":384,"resp_pkts":4,"resp_ip_bytes":232}"#;
pub const EVE: &str = r#"{"timestamp":"2020-09-13T15:00:00.000000+0200","event_type":"flow","src_ip":"192.0.2.1","src_port":40000,"dest_ip":"192.0.2.2","dest_port":22,"proto":"TCP","app_proto":"ssh","flow":{"pkts_toserver":5,"pkts_toclient":4,"bytes_toserver":454,"bytes_toclient":288,"start":"2020-09-13T14:26:40.250000+0200","end":"2020-09-13T14:26:41.750000+0200"},"tcp":{"tcp_flags_ts":"1b","tcp_flags_tc":"13"}}"#;

#[test]
fn every_sensor_gives_the_same_flow() {
    let flow = read(TSV).0.flows.remove(0);
    assert_eq!(
        (flow.start, flow.duration, flow.state, flow.service),
        (1_600_000_000_250_000, 1_500_000, State::Sf, Service::Ssh)
    );
    assert_eq!((flow.orig, flow.resp.bytes), (Side { packets: 5, ip_bytes: 384, bytes: 100 }, 0));
    let millis = JSON.replace(r#""2020-09-13T12:26:40.25Z""#, "1600000000250");
    for log in [JSON, &millis, &format!("\u{FEFF}{}", TSV.replace('\n', "\r\n"))] {
        assert_eq!(read(log).0.flows[0], flow);
    }
    let shipped = EVE.replace(":22,", ":22.0,").replace(":454,", r#":"454","#);
    for log in [EVE, &shipped] {
        assert_eq!(gannet_net::Flow { history: flow.history, ..read(log).0.flows.remove(0) }, flow);
    }
}

#[test]
fn names_come_from_every_kind_of_log() {
    let zeek = |fields: &str, values: &str| {
        format!("#fields ts id.orig_h id.orig_p id.resp_h id.resp_p {fields}\n1 ::1 4000 ::2 53 {values}\n")
            .replace(' ', "\t")
    };
    let eve = |kind: &str, part: &str| {
        format!(
            r#"{{"timestamp":"2020-09-13T15:00:00+0200","event_type":"{kind}","src_ip":"::1","dest_ip":"::2","dest_port":53,"proto":"UDP","{kind}":{part}}}"#
        )
    };
    let cases = [
        (zeek("query qtype", "a\\xe9.example 16"), NameKind::Dns(16), "aé.example"),
        (zeek("host uri", "a.example /b?c"), NameKind::Http, "http://a.example/b?c"),
        (zeek("server_name", "a.example"), NameKind::Tls, "a.example"),
        (
            eve("dns", r#"{"type":"query","rrname":"a.example","rrtype":"TXT"}"#),
            NameKind::Dns(16),
            "a.example",
        ),
        (
            eve("dns", r#"{"type":"request","queries":[{"rrname":"a.example","rrtype":"A"}]}"#),
            NameKind::Dns(1),
            "a.example",
        ),
        (eve("http", r#"{"hostname":"a.example","url":"/b"}"#), NameKind::Http, "http://a.example/b"),
        (eve("tls", r#"{"sni":"a.example"}"#), NameKind::Tls, "a.example"),
    ];
    for (log, kind, text) in cases {
        let names = read(log).0.names;
        assert_eq!(
            names.iter().map(|name| (name.kind, name.text.as_str())).collect::<Vec<_>>(),
            [(kind, text)]
        );
    }
}

#[test]
fn labels_may_follow_after_spaces() {
    let log = "#fields\tts\tid.orig_h\tid.resp_h\tconn_state\ttunnel_parents   label   detailed-label\n1\t::1\t::2\tS0\t-   Malicious   C&C\n";
    assert_eq!(*read(log).0.flows.remove(0).label.unwrap(), ("Malicious".into(), "C&C".into()));
}

#[test]
fn bad_rows_are_counted_and_the_first_is_named() {
    let (records, counts) = read([JSON, &JSON.replace("192.0.2.1", "nowhere"), &JSON[..60], JSON].join("\n"));
    assert_eq!((records.flows.len(), counts.rows, counts.malformed), (2, 2, 2));
    assert!(counts.warnings()[0].contains("line 2: its `id.orig_h`"), "{:?}", counts.warnings());
}

#[test]
fn other_zeek_logs_are_passed_over_with_a_warning() {
    let counts = read("#separator \\x09\n#fields\tts\tname\n1\tbad_checksum\n").1;
    assert!(counts.rows == 0 && counts.warnings()[0].contains("no flows or names"), "{counts:?}");
}

#[test]
fn lists_and_tables_are_not_traffic() {
    for text in [
        "# my list\nhttp://a.example\n",
        "{\"url\":\"a.example\",\"ts\":1}\n",
        "ts,id.orig_h,id.resp_h,conn_state\n",
    ] {
        assert!(!is_traffic(&source(text)), "{text}");
    }
}

#[test]
fn a_long_file_gives_the_same_flows_on_any_number_of_threads() {
    // Each log of those that are joined has its own separator, which later chunks must know.
    let (head, row) = TSV.trim_end_matches("#close|2020\n").trim_end().rsplit_once('\n').unwrap();
    let rows = |from: u32| (from..from + 5000).map(|port| row.replace("40000", &port.to_string()) + "\n");
    let log = |from: u32| format!("{head}\n{}", rows(from).collect::<String>());
    let text = log(0) + &log(5000).replace('|', ";").replace("x7c", "x3b") + "cut short\n" + &log(10_000);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    for threads in [1, 3] {
        let source = gannet_io::Source::open(file.path().to_str().unwrap()).unwrap();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let (flows, counts) = pool.install(|| gannet_net::flows(source, Default::default())).unwrap();
        assert!(flows.iter().map(|flow| flow.ends.src_port).eq(0..15_000), "{threads}");
        assert!(counts.malformed == 1 && counts.faults[0].contains("line 10009"), "{:?}", counts.faults);
    }
}
