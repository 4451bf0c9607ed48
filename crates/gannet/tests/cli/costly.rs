//! Models that pay for features, the intrusion paper's baselines, and its study.

use crate::sandbox::{Sandbox, assert_reasons_add_up, draw, flows, lines, number};

const SMALL: &str = "--learner costly --set trees=20 --set updates=600 --set batch=64 --set environments=48";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("train.csv", flows(0..2000)).write("test.csv", flows(2000..2400));
    sandbox.write("costs.csv", "feature,cost,group\nseconds,2,timing\nService,2,timing\n");
    sandbox
}

#[test]
fn results_say_what_was_bought_and_what_it_cost() {
    let sandbox = sandbox();
    sandbox.run(&format!("train train.csv -o m {SMALL} --costs costs.csv --set lambda=0.01"));
    let rows = sandbox.run("scan test.csv --model m").rows();
    for (row, result) in (2000..).zip(&rows) {
        let bought = result["bought"].as_array().unwrap();
        // The free column gives a flood away, and only the others tell a probe.
        match row % 8 {
            0 if bought.is_empty() => assert_eq!(result["class"], "flood"),
            4 => assert_eq!((&bought[0]["group"], number(&result["cost"])), (&"timing".into(), 2.0)),
            _ => {}
        }
        if result["verdict"] == "malicious" {
            assert_reasons_add_up(result);
            assert!(!bought.is_empty() || !result["reasons"].to_string().contains("service"), "{result}");
        }
    }
    let (evaluation, spent) = (
        sandbox.run("eval m test.csv --json").json(),
        rows.iter().map(|row| number(&row["cost"])).sum::<f64>(),
    );
    assert!(number(&evaluation["accuracy"]) > 0.97 && spent < 2.0 * 360.0, "{evaluation}");
    assert!((number(&evaluation["mean_cost"]) - spent / 400.0).abs() < 1e-6);
}

#[test]
fn a_column_that_is_not_to_be_had_is_never_asked_for() {
    let sandbox = sandbox();
    sandbox
        .write("costs.csv", "feature;cost\r\nbytes;Inf\r\nseconds;0,5\r\n")
        .write("new.csv", "seconds,service\n0.1,ssh\n");
    sandbox.run(&format!("train train.csv -o m {SMALL} --costs costs.csv"));
    let row = sandbox.run("scan new.csv --model m").json();
    assert_eq!((&row["class"], number(&row["cost"])), (&"probe".into(), 0.5));
}

#[test]
fn bad_costs_are_refused_by_name() {
    let sandbox = sandbox();
    for (costs, cause) in [
        ("byte,1,", "line 2: `byte` has a cost, but the data has no such"),
        ("label,1,", "`label` has a cost"),
        ("bytes,-1,", "`bytes` costs `-1`"),
        ("bytes,dear,", "`bytes` costs `dear`"),
        ("bytes,1,\nbytes,2,", "line 3: `bytes` is listed twice"),
        ("bytes,1,all\nseconds,2,all", "its group `all` costs 1"),
    ] {
        sandbox.write("bad.csv", format!("feature,cost,group\n{costs}\n"));
        sandbox.refuses("train train.csv -o m --learner costly --costs bad.csv", &["bad.csv", cause]);
    }
    sandbox
        .refuses("train train.csv -o m --learner costly --set budget=0.5", &["`budget=0.5` is impossible"]);
    sandbox.refuses("train train.csv -o m --costs costs.csv", &["only `costly` pays"]);
}

#[test]
fn a_comparison_sets_the_agent_beside_its_rivals() {
    let sandbox = sandbox();
    let line = format!(
        "compare train.csv {SMALL} --learner leafwise --repeats 1 --set budget=2 --json --report r.html"
    );
    let comparison = sandbox.run(&line).json();
    let tradeoffs = comparison["tradeoffs"].as_array().unwrap();
    assert_eq!(
        tradeoffs.iter().map(|own| &own["policy"]).collect::<Vec<_>>(),
        ["trees", "cascade", "subset"]
    );
    for own in tradeoffs {
        let curve = own["curve"].as_array().unwrap();
        assert!(number(&own["own"]["mean_cost"]) <= 2.2, "{own}");
        assert!(number(&curve[0]["accuracy"]) + 0.1 < number(&curve[curve.len() - 1]["accuracy"]), "{own}");
    }
    assert!(
        ["Mean cost and accuracy", "fixed subset"].iter().all(|words| sandbox.text("r.html").contains(words))
    );
}

#[test]
fn a_search_and_preprocessing_are_kept_in_the_model() {
    let sandbox = sandbox();
    let trained = sandbox.run("train train.csv -o m --learner svm --preset paper --set c=1e-6|10");
    assert!(trained.err.contains("the search chose c=10"), "{}", trained.err);
    let summary = sandbox.run("inspect m --json").json();
    assert!(
        summary["shape"].as_str().unwrap().contains("principal components")
            && summary["settings"][2] == "c=10",
        "{summary}"
    );
    assert!(number(&sandbox.run("eval m test.csv --json").json()["accuracy"]) > 0.95);
}

/// Rows in KDD's layout, whose attacks show in their bytes.
fn kdd(rows: std::ops::Range<usize>, attacks: [&str; 2]) -> String {
    let line = |row: usize| {
        let (kind, noise) =
            (row % 3, (0..36).map(|column| draw(row, column, 2).to_string()).collect::<Vec<_>>());
        let bytes = 1000 * kind as u64 + draw(row, 40, 400);
        format!("0,tcp,http,SF,{bytes},{},{}.\n", noise.join(","), ["normal", attacks[0], attacks[1]][kind])
    };
    rows.map(line).collect()
}

/// ISCX flows, as XML. Every third is an attack, with a payload that says so.
pub fn iscx(rows: std::ops::Range<usize>) -> String {
    let record = |row: usize| {
        let (tag, payload) =
            if row.is_multiple_of(3) { ("Attack", "/////w==") } else { ("Normal", "b2sgb2s=") };
        format!(
            "<TestbedMonFlows><appName>HTTPWeb</appName><totalSourceBytes>{}</totalSourceBytes>\
             <destinationPayloadAsBase64>{payload}</destinationPayloadAsBase64><source>192.0.2.{}</source>\
             <destination>198.51.100.7</destination><startDateTime>2010-06-14T09:{:02}:00</startDateTime>\
             <stopDateTime>2010-06-14T10:00:00</stopDateTime><Tag>{tag}</Tag></TestbedMonFlows>",
            draw(row, 0, 900) + if tag == "Attack" { 2000 } else { 0 },
            draw(row, 1, 3),
            draw(row, 2, 60),
        )
    };
    lines(rows, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<dataroot>", record) + "</dataroot>\n"
}

#[test]
fn the_intrusion_study_runs_on_the_data_at_hand() {
    let sandbox = Sandbox::new();
    sandbox.refuses("reproduce intrusion-costly --data .", &["KDD Cup 1999", "ISCX 2012"]);
    sandbox.write("corrected", kdd(0..300, ["smurf", "satan"])).write("TestbedMonFlows.xml", iscx(0..240));
    sandbox.write("kddcup.data_10_percent_corrected", kdd(150..450, ["smurf", "nmap"]));
    let study = sandbox.run("reproduce intrusion-costly --data . --quick --json --report r.html").json();
    let tasks = study["tasks"].as_array().unwrap();
    assert!(
        tasks.len() == 6 && study["method"].as_str().unwrap().contains("want of the data: NSL-KDD"),
        "{}",
        study["method"]
    );
    let svm = |task: usize| {
        tasks[task]["results"]
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["learner"].as_str().unwrap().starts_with("svm"))
            .unwrap()
    };
    // By label a third of the test rows are of an unknown class; by category they are probes.
    assert!(number(&svm(0)["ours"][0]) < 66.7 && number(&svm(1)["ours"][0]) > 80.0, "{} {}", svm(0), svm(1));
    assert_eq!((number(&svm(0)["paper"][0]), number(&svm(4)["paper"][0])), (88.5, 98.6));
    let report = sandbox.text("r.html");
    assert!(
        ["reward", "PCA", "Test rows by class", "cascade", "vgg19"]
            .iter()
            .all(|words| report.contains(words))
    );
}
