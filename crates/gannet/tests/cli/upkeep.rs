//! The loop against drift: `drift`, `train --from`, `eval --against` and `calibrate`.

use crate::sandbox::{Sandbox, assert_reasons_add_up, draw, flows, lines, number, urls, word};

/// Usual flows, but for a new attack: long sessions on `smtp`, which count as probes.
fn later_flows(rows: std::ops::Range<usize>) -> String {
    let line = |row: usize| match row % 5 {
        0 => format!("{},{},smtp,probe", draw(row, 0, 900), 300 + draw(row, 1, 50)),
        _ => flows(row..row + 1).lines().nth(1).unwrap().to_owned(),
    };
    lines(rows, "bytes,seconds,service,label", line)
}

/// Lures of a new style, which look like the usual news links.
fn later_urls(rows: std::ops::Range<usize>) -> String {
    lines(rows, "url,label", |row| {
        format!("https://{}.example/news/parcel-redelivery-{},phishing", word(row), word(row + 2))
    })
}

#[test]
fn drift_tells_a_shifted_column_from_a_change_in_the_share_of_threats() {
    let sandbox = Sandbox::new();
    let benign: String = flows(3000..5000)
        .lines()
        .filter(|line| !line.ends_with("flood") && !line.ends_with("probe"))
        .map(|line| format!("{line}\n"))
        .collect();
    sandbox
        .write("train.csv", flows(0..3000))
        .write("same.csv", flows(3000..5000))
        .write("benign.csv", benign);
    sandbox.write("later.csv", later_flows(3000..5000)).write("few.csv", flows(0..20));
    sandbox.run("train train.csv -o m");
    for (file, share) in [("same.csv", 0.25), ("benign.csv", 0.0)] {
        let outcome = sandbox.run(&format!("drift m {file} --json"));
        assert!(
            outcome.code == 0 && (number(&outcome.json()["threat_share"]) - share).abs() < 0.03,
            "{}",
            outcome.out
        );
    }
    let outcome = sandbox.run("drift m later.csv --json");
    assert_eq!(
        (outcome.code, &outcome.json()["features"][0]["name"]),
        (1, &"seconds".into()),
        "{}",
        outcome.out
    );
    assert!(sandbox.run("drift m later.csv").out.contains("have drifted"));
    sandbox.refuses("drift m few.csv", &["at least 100"]);
}

#[test]
fn a_table_model_learns_a_new_attack_and_keeps_the_old_ones() {
    let sandbox = Sandbox::new();
    let new_attacks: String = later_flows(3000..3150).lines().step_by(5).collect::<Vec<_>>().join("\n");
    let only_attacks = later_flows(3000..3150)
        .lines()
        .filter(|line| line.contains("smtp,probe") || line.ends_with("label"))
        .collect::<Vec<_>>()
        .join("\n");
    sandbox
        .write("train.csv", flows(0..3000))
        .write("new.csv", only_attacks)
        .write("test.csv", later_flows(4000..6000));
    sandbox.write("odd.csv", new_attacks.replace("normal", "worm"));
    for learner in ["leafwise", "mlp --set hidden=16"] {
        sandbox.run(&format!("train train.csv -o old --learner {learner}"));
        sandbox.run("train new.csv --from old -o new");
        let evaluation = sandbox.run("eval new test.csv --against old --json").json();
        let changes = &evaluation["against"];
        assert!(
            number(&changes["newly_found"]) >= 360.0 && number(&changes["newly_missed"]) < 8.0,
            "{learner}: {changes}"
        );
        assert!(
            number(&changes["new_false_alarms"]) < 25.0 && changes["rows"][0]["change"] == "newly found",
            "{learner}: {changes}"
        );
        assert_reasons_add_up(&sandbox.run("scan test.csv --model new").rows()[0]);
    }
    assert!(sandbox.run("eval new test.csv --against old").out.contains("newly found"));
    sandbox.refuses("train odd.csv --from old -o m", &["no class `worm`"]);
    sandbox.refuses("train new.csv --from old -o m --learner gbm", &["keeps the model's learner"]);
}

#[test]
fn the_built_in_model_takes_corrections() {
    let sandbox = Sandbox::new();
    let [cleared, reported] =
        ["http://paypal-account-verify.example/login.php", "https://example.org/newsletter/spring-offers"];
    let verdicts = |model: &str| {
        sandbox
            .run(&format!("scan {cleared} {reported} https://example.org/about --model {model}"))
            .column("verdict")
    };
    assert_eq!(verdicts("builtin:url"), ["malicious", "benign", "benign"]);
    sandbox.write("corrections.csv", format!("url,label\n{cleared},benign\n{reported},malicious\n"));
    sandbox.run("train corrections.csv --from builtin:url -o mine");
    assert_eq!(verdicts("mine"), ["benign", "malicious", "benign"]);
}

#[test]
fn a_url_model_drifts_on_a_new_lure_and_learns_it() {
    let sandbox = Sandbox::new();
    sandbox.write("train.csv", urls(0..6000)).write("new.csv", later_urls(6000..6060));
    sandbox.write("lures.csv", later_urls(7000..7200)).write("usual.csv", urls(8000..9000));
    sandbox.run("train train.csv -o old --fpr 0.01");
    assert_eq!(sandbox.run("drift old usual.csv").code, 0);
    assert_eq!(sandbox.run("drift old lures.csv").code, 1);
    sandbox.write("beside.csv", urls(6100..6180)).run("train new.csv beside.csv --from builtin:url -o new");
    let measure = |model: &str, file: &str, key: &str| {
        number(&sandbox.run(&format!("eval {model} {file} --json")).json()[key])
    };
    assert!(measure("new", "lures.csv", "recall") > measure("builtin:url", "lures.csv", "recall") + 0.5);
    assert!(measure("new", "usual.csv", "fpr") < measure("builtin:url", "usual.csv", "fpr") + 0.02);
}

#[test]
fn calibration_shrugs_off_a_busy_host_and_a_few_threats() {
    let sandbox = Sandbox::new();
    let link =
        |row: usize| format!("https://{}.example.org/{}/{}", word(row), word(row + 1), draw(row, 0, 9999));
    let lure = |row: usize| {
        format!("http://paypal-{}.secure-login.example/webscr/verify.php?cmd=_login-run", word(row))
    };
    let clean = lines(1..4000, &link(0), link);
    sandbox.write("clean.txt", &clean).write("tainted.txt", clean.clone() + &lines(1..50, &lure(0), lure));
    sandbox.write(
        "busy.txt",
        clean.clone()
            + &lines(1..900, &link(0), |row| format!("http://sso-verify.example/login.php?id={row}")),
    );
    let alarms = |traffic: &str| {
        let notes = sandbox.run(&format!("calibrate builtin:url {traffic} -o m --fpr 0.005")).err;
        assert!(notes.contains("recall"), "{notes}");
        sandbox.run("scan clean.txt --model m --findings").rows().len()
    };
    let counts = ["clean.txt", "tainted.txt", "busy.txt"].map(alarms);
    assert!(counts.iter().all(|count| (12..=28).contains(count)), "{counts:?}");
    assert_eq!(sandbox.run("drift builtin:url clean.txt").code, 1);
    sandbox.run("calibrate builtin:url clean.txt -o m");
    assert_eq!(sandbox.run("drift m clean.txt").code, 0);
}

#[test]
fn calibrate_tells_how_to_pass_over_a_column_that_is_no_label() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "export.csv",
        lines(0..400, "url,user,status", |row| format!("{}.example/a,kim,404", word(row))),
    );
    sandbox.refuses("calibrate builtin:url export.csv -o m --fpr 0.01", &["`status`", "--drop"]);
    sandbox.run("calibrate builtin:url export.csv -o m --fpr 0.01 --drop status");
}
