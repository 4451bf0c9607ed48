//! Training, measuring and calibrating network models.

use crate::network::{beacon, capture, kinds, ordinary, port_scan};
use crate::sandbox::{Sandbox, draw, lines, number};

/// A labelled Zeek log of `hosts`, each with 30 flows. Every fourth scans, and others browse.
fn log(hosts: std::ops::Range<usize>, threat: &str) -> String {
    let heading =
        "#fields ts id.orig_h id.orig_p id.resp_h id.resp_p proto orig_bytes resp_bytes conn_state label";
    let row = |row: usize| {
        let (host, time) = (row / 30, draw(row, 0, 50_000) as f64 / 1000.0);
        let rest = match host % 4 {
            0 => format!("10.1.0.{} {} tcp 0 0 S0 {threat}", host % 250, 1 + row % 30 * 7),
            _ if row.is_multiple_of(30) => "10.2.0.1 53 udp 30 90 SF Background".into(),
            _ => format!(
                "10.3.{}.{} 443 tcp {} {} SF Benign",
                host % 250,
                row % 30,
                draw(row, 1, 900),
                draw(row, 2, 90_000)
            ),
        };
        format!("{time} 10.0.{}.{} {} {rest}", host / 250, host % 250, 30_000 + row % 30_000)
    };
    lines(hosts.start * 30..hosts.end * 30, heading, row).replace(' ', "\t")
}

#[test]
fn any_learner_learns_from_a_labelled_log() {
    let sandbox = Sandbox::new();
    // `Malicious` names no behaviour, so the built-in model picks one.
    sandbox.write("train.log", log(0..120, "Malicious")).write("test.log", log(120..160, "PortScan"));
    for learner in ["leafwise", "logistic", "knn", "costly --set updates=1500"] {
        let trained = sandbox.run(&format!("train train.log -o own.gannet --learner {learner}"));
        assert!(trained.err.contains("using network traffic"), "{}", trained.err);
        let evaluation = sandbox.run("eval own.gannet test.log --json --by kind").json();
        assert!(
            number(&evaluation["f1"]) > 0.99 && evaluation["by"]["scan"].is_object(),
            "{learner}: {evaluation}"
        );
        assert_eq!(
            kinds(&sandbox.run("scan test.log --model own.gannet")),
            ["scan"; 10].join(" "),
            "{learner}"
        );
    }
    assert!(number(&sandbox.run("eval own.gannet test.log --json").json()["mean_cost"]) > 0.0);
    assert_eq!(sandbox.run("inspect own.gannet --json").json()["kind"], "network");
}

#[test]
fn captures_are_labelled_by_argument_list_or_folder() {
    let sandbox = Sandbox::new();
    ["benign", "scans"].iter().for_each(|folder| std::fs::create_dir(sandbox.path(folder)).unwrap());
    sandbox
        .write("benign/a", capture(&[ordinary(1), ordinary(9)]))
        .write("scans/b", capture(&[port_scan(0.0, 1), ordinary(9)]));
    sandbox.write("list.csv", "capture,label\nbenign/a,normal\nscans/b,scan\nscans/b,optional\n");
    let model = |data: &str| {
        sandbox.run(&format!("train {data} -o own.gannet"));
        sandbox.read("own.gannet")
    };
    let expected = model("benign/a=benign scans/b=scan --threads 1");
    assert!(
        ["list.csv", "benign/a scans/b", "benign/a scans/b=attack"]
            .iter()
            .all(|data| model(data) == expected)
    );
    sandbox.write("new.pcap", capture(&[port_scan(50.0, 7), ordinary(4)]));
    assert_eq!(kinds(&sandbox.run("scan new.pcap --model own.gannet")), "scan");
    sandbox.refuses("train new.pcap scans/b -o own.gannet", &["new.pcap", "no labels", "FILE=LABEL"]);
    sandbox.refuses("train benign/a -o own.gannet", &["one class"]);
}

#[test]
fn calibrating_quiets_a_site_s_own_polling_and_keeps_other_alerts() {
    let sandbox = Sandbox::new();
    sandbox
        .write("site.pcap", capture(&[beacon(6), ordinary(1)]))
        .write("later.pcap", capture(&[beacon(9), port_scan(0.0, 1)]));
    assert_eq!(kinds(&sandbox.run("scan later.pcap")), "scan beacon");
    sandbox.run("calibrate builtin:network site.pcap -o site.gannet");
    assert_eq!(kinds(&sandbox.run("scan later.pcap --model site.gannet")), "scan");
    sandbox
        .refuses("calibrate builtin:network site.pcap -o site.gannet --fpr 0.001", &["cannot be supported"]);
}

#[test]
fn calibrating_reads_its_traffic_once_and_as_one_body() {
    let (sandbox, mut packets) = (Sandbox::new(), [beacon(6), ordinary(1)].concat());
    packets.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (early, late) = packets.split_at(packets.len() - 250);
    sandbox.write("1.pcap", capture(&[early.to_vec()])).write("2.pcap", capture(&[late.to_vec()]));
    sandbox.run("calibrate builtin:network 1.pcap 2.pcap -o parts.gannet");
    assert_eq!(sandbox.pipe("calibrate builtin:network - -o whole.gannet", capture(&[packets])).code, 0);
    assert!(sandbox.read("parts.gannet") == sandbox.read("whole.gannet"));
    sandbox.refuses("train 1.pcap=benign 2.pcap=beacon -o 2.pcap", &["also an input"]);
}

#[test]
fn a_budget_holds_on_the_site_that_it_was_measured_on() {
    let sandbox = Sandbox::new();
    sandbox.write("site.log", log(0..800, "Malicious")).write("later.log", log(800..1600, "scan"));
    sandbox.run("calibrate builtin:network site.log -o site.gannet --fpr 0.05");
    let evaluation = sandbox.run("eval site.gannet later.log --json").json();
    assert!(
        (0.01..0.09).contains(&number(&evaluation["fpr"])) && number(&evaluation["recall"]) > 0.99,
        "{evaluation}"
    );
}

#[test]
fn a_model_is_updated_and_its_drift_is_measured() {
    let sandbox = Sandbox::new();
    sandbox.write("old.log", log(0..400, "scan")).write("new.log", log(400..800, "scan"));
    sandbox.run("train old.log -o old.gannet");
    sandbox.run("train new.log --from old.gannet -o new.gannet");
    assert!(number(&sandbox.run("eval new.gannet old.log --json").json()["f1"]) > 0.99);
    sandbox.write("other.pcap", capture(&(1..60).map(ordinary).collect::<Vec<_>>()));
    assert_ne!(sandbox.run("drift old.gannet other.pcap").out, sandbox.run("drift old.gannet new.log").out);
}

#[test]
fn a_list_of_captures_may_be_saved_by_a_spreadsheet() {
    let sandbox = Sandbox::new();
    sandbox.write("a", capture(&[ordinary(1)])).write("b", capture(&[port_scan(0.0, 1)]));
    sandbox.write("plain.csv", "capture,label\na,normal\nb,scan\n");
    sandbox.write("saved.csv", "sep=,\n\"capture\",\"label\",\na,normal,\nb,scan,\n");
    for list in ["plain", "saved"] {
        sandbox.run(&format!("train {list}.csv -o {list} --holdout 0 --set trees=5"));
    }
    assert_eq!(sandbox.run("inspect saved --json").json()["kind"], "network");
    assert!(sandbox.read("plain") == sandbox.read("saved"));
}
