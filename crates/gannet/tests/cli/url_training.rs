//! Training, evaluating and calibrating URL models.

use crate::sandbox::{Sandbox, assert_reasons_add_up, lines, number, urls, word};

#[test]
fn a_trained_model_finds_new_lures_and_keeps_no_url() {
    let sandbox = Sandbox::new();
    sandbox.write("train.csv", urls(0..6000)).write("test.csv", urls(6000..7000));
    let training = sandbox.run("train train.csv -o a --set trees=30 --json --threads 1");
    assert!(
        training.err.contains("raw URLs") && training.err.contains("cannot support a budget of 0.1%"),
        "{}",
        training.err
    );
    assert_eq!(training.json()["by"]["feed"]["rows"], 300);
    sandbox.run("train train.csv -o b --set trees=30 --threads 3");
    assert!(sandbox.read("a") == sandbox.read("b"));

    let evaluation = sandbox.run("eval a test.csv --json --by source --prevalence 0.01").json();
    assert!(
        number(&evaluation["recall"]) > 0.99 && number(&evaluation["by"]["crawl"]["fpr"]) < 0.02,
        "{evaluation}"
    );
    let scanned = sandbox.run("scan test.csv --model a");
    assert_eq!(
        evaluation["true_positives"].as_u64().unwrap() + evaluation["false_positives"].as_u64().unwrap(),
        scanned.out.matches("\"malicious\"").count() as u64
    );
    assert!(!sandbox.run("inspect a --json").out.contains(&word(0)));
    sandbox.refuses("train train.csv -o c --set trees=3 --fpr 0.0001", &["cannot be supported"]);
}

#[test]
fn the_latest_domains_are_the_ones_held_back() {
    // The labels of the last fifth are reversed, so a model that never saw them gets them all wrong.
    let reversed =
        urls(2400..3000).replace("phishing", "x").replace("benign,", "phishing,").replace(",x,", ",benign,");
    let sandbox = Sandbox::new();
    sandbox.write("early.csv", urls(0..2400)).write("late.csv", reversed);
    let report = sandbox
        .run("train early.csv late.csv -o model --drop source --holdout 0.4 --set trees=20 --json")
        .json();
    assert!(number(&report["roc_auc"]) < 0.45, "{report}");
}

#[test]
fn rows_of_one_domain_stay_on_one_side() {
    // A domain's label is a coin flip, so only a leak could predict it.
    let line =
        |row: usize| format!("{}.example/{row},{}", word(row / 10), crate::sandbox::draw(row / 10, 0, 2));
    let sandbox = Sandbox::new();
    let report = sandbox
        .write("train.csv", lines(0..5000, "url,label", line))
        .run("train train.csv -o model --set trees=20 --json")
        .json();
    assert!(number(&report["roc_auc"]) < 0.68, "{report}");
}

#[test]
fn any_learner_fits_urls_and_explains_them() {
    let sandbox = Sandbox::new();
    sandbox.write("train.csv", urls(0..1200)).write("test.csv", urls(1200..1220));
    for options in
        ["--learner logistic --resample ros", "--learner oblivious --set trees=10 --schema lexical"]
    {
        sandbox.run(&format!("train train.csv -o model --holdout 0 {options}"));
        let scanned = sandbox.run("scan test.csv --model model --explain");
        scanned.rows().iter().for_each(assert_reasons_add_up);
        assert_eq!(
            scanned.column("verdict"),
            ["malicious", "benign", "benign", "benign"].repeat(5),
            "{options}"
        );
    }
    sandbox.refuses("scan test.csv --model model --fpr 0.01", &["0 benign calibration rows"]);
}

#[test]
fn calibrating_spends_the_budget_on_local_traffic() {
    let sandbox = Sandbox::new();
    let traffic = |rows| {
        lines(rows, "a.example", |row| {
            format!("{}.top{}", word(row), if row % 2 == 0 { "/login.php" } else { "" })
        })
    };
    sandbox.write("today", traffic(0..8000)).write("tomorrow", traffic(8000..16_000));
    let flagged =
        |model: &str| sandbox.run(&format!("scan tomorrow --findings --model {model}")).rows().len();
    sandbox.run("calibrate builtin:url today -o local --fpr 0.01");
    assert!(flagged("builtin:url") > 1000 && (45..=120).contains(&flagged("local")), "{}", flagged("local"));
    sandbox
        .write("few", "a.example\n")
        .refuses("calibrate builtin:url few -o local", &["cannot be supported"]);
}

#[test]
fn bad_rows_are_named() {
    let sandbox = Sandbox::new();
    let note = sandbox
        .write("some.csv", urls(0..400) + "no url,benign,2020,crawl\n")
        .run("train some.csv -o model --set trees=2")
        .err;
    assert!(note.contains("line 402: `no url` is no URL"), "{note}");
    sandbox
        .write("dates.csv", urls(0..40) + "a.example,benign,03/04/2020,crawl\n")
        .refuses("train dates.csv -o model", &["line 42", "`date`", "03/04/2020"]);
}

#[test]
fn a_model_of_the_vrbancic_columns_scans_raw_urls() {
    let sandbox = Sandbox::new();
    sandbox.write("train.csv", urls(0..800)).write("test.csv", urls(800..840));
    sandbox.run("features train.csv --schema vrbancic -o train-columns.csv");
    sandbox.run("features test.csv --schema vrbancic -o test-columns.csv");
    assert_eq!(sandbox.text("train-columns.csv").lines().next().unwrap().split(',').count(), 100);
    sandbox.run("train train-columns.csv -o model --set trees=10");
    let (from_urls, from_columns) =
        (sandbox.run("scan test.csv --model model"), sandbox.run("scan test-columns.csv --model model"));
    assert_eq!(from_urls.column("verdict"), ["malicious", "benign", "benign", "benign"].repeat(10));
    assert_eq!(from_urls.column("score"), from_columns.column("score"));
    assert_eq!(sandbox.run("scan --model model https://a.example/").json()["host"], "a.example");
}
