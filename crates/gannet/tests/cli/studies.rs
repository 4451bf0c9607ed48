//! Comparisons, reports and the papers' tables.

use crate::sandbox::{Sandbox, draw, flows, lines, number, urls};

#[test]
fn compare_tells_a_weak_learner_from_a_strong_one() {
    let sandbox = Sandbox::new();
    let line = "compare data.csv --binary --learner leafwise,adaboost --set trees=30 --set adaboost.trees=1 --set adaboost.depth=1 \
        --resample none,rus --imbalance 0.3,0.1 --repeats 4 --json";
    let comparison = sandbox.write("data.csv", flows(0..3000)).run(line).json();
    let results = comparison["results"].as_array().unwrap();
    assert_eq!(results.len(), 8);
    assert_eq!(
        results.iter().filter(|result| result["is_best"] == true && result["learner"] == "leafwise").count(),
        2
    );
    for result in results {
        let [low, high] = [0, 1].map(|end| number(&result["intervals"]["g_mean"][end]));
        assert!((low..=high).contains(&number(&result["g_mean"])) && number(&result["train_seconds"]) > 0.0);
        assert!(result["learner"] == "leafwise" || number(&result["p_value"]) < 0.05, "{result}");
    }
    sandbox.refuses("compare data.csv --learner gbm --measure speed", &["`speed`", "g_mean"]);
}

/// Labels and URLs that would run a script if a page took them for markup.
fn hostile_reports(sandbox: &Sandbox) -> [&'static str; 2] {
    let markup = "<img src=x onerror=document.title='broken'>";
    sandbox.write("urls.csv", format!("{}https://a.example/{markup},phishing,,{markup}\n", urls(0..300)));
    sandbox.write("flows.csv", flows(0..600).replace("probe", markup).replace("bytes", markup));
    sandbox.run("eval builtin:url urls.csv --by source --report eval.html");
    sandbox.run("compare flows.csv --learner gbm,logistic --set trees=10 --repeats 2 --report compare.html");
    ["eval.html", "compare.html"]
}

#[test]
fn reports_are_whole_and_keep_text_as_text() {
    let sandbox = Sandbox::new();
    for page in hostile_reports(&sandbox).map(|name| sandbox.text(name)) {
        for title in [
            "ROC",
            "Precision and recall",
            "Calibration",
            "Confusion matrix",
            "Feature importance",
            "Worst misses",
        ] {
            assert!(page.contains(title), "{title}");
        }
        assert!(
            page.contains("&lt;img")
                && !["<img", "<script", "<a ", "<link", "NaN"].iter().any(|part| page.contains(part))
        );
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_browser_draws_the_reports() {
    let sandbox = Sandbox::new();
    for name in hostile_reports(&sandbox) {
        let is_root = std::process::Command::new("id").arg("-u").output().unwrap().stdout == b"0\n";
        let output = std::process::Command::new("chromium")
            .args("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --dump-dom".split(' '))
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", sandbox.path("profile").display()))
            .arg(sandbox.path(name))
            .output()
            .unwrap();
        let page = String::from_utf8(output.stdout).unwrap();
        assert!(
            page.matches("<svg").count() == 3
                && page.contains("<polyline")
                && !page.contains("<img")
                && !page.contains("<title>broken"),
            "{name}"
        );
    }
}

#[test]
fn the_ensemble_study_says_whose_data_it_ran_on() {
    let sandbox = Sandbox::new();
    let study = sandbox
        .write("train.csv", urls(0..1500))
        .run("reproduce url-ensembles --data . --json --report report.html")
        .json();
    assert!(study["method"].as_str().unwrap().starts_with("This is not the paper's data"));
    assert_eq!(study["results"][6]["paper"][0], 93.44);
    assert!(study["results"].as_array().unwrap().iter().all(|row| number(&row["ours"][0]) > 95.0), "{study}");

    let table = lines(0..600, "url,label,source,length", |row| {
        format!("a{row}.example,{},s{},{}", ["legitimate", "phishing"][row % 2], row % 4, draw(row, 0, 99))
    });
    assert!(
        sandbox
            .write("train_dataset.csv", table)
            .run("reproduce url-ensembles --data . --quick")
            .out
            .contains("columns of the table given. 600 rows")
    );
    sandbox.refuses("reproduce phishing-ddqn --data .", &["dataset_full.csv"]);
}

#[test]
fn the_ddqn_study_resumes_where_it_stopped() {
    let line = |row: usize| {
        format!("{},{},{}", draw(row, 0, 60) + row as u64 % 3 / 2 * 50, draw(row, 1, 999), row % 3 / 2)
    };
    let (sandbox, command) =
        (Sandbox::new(), "reproduce phishing-ddqn --data . --quick --json --report report.html");
    let first = sandbox.write("dataset_full.csv", lines(0..200, "a,b,phishing", line)).run(command).json();
    let runs = first["results"].as_array().unwrap();
    assert_eq!(
        (runs.len(), &runs[32]["learner"], number(&runs[32]["paper"][2])),
        (99, &"ddqn".into(), 0.939)
    );
    assert!(number(&runs[32]["ours"][2]) > 0.7 && sandbox.text("report.html").contains("Robustness"));

    let mut finished: Vec<serde_json::Value> =
        serde_json::from_str(&sandbox.text("phishing-ddqn-runs.json")).unwrap();
    finished.truncate(90);
    let second = sandbox
        .write("phishing-ddqn-runs.json", serde_json::to_string(&finished).unwrap())
        .run(command)
        .json();
    let pairs = || runs.iter().zip(second["results"].as_array().unwrap());
    assert!(pairs().all(|(a, b)| a["ours"] == b["ours"]));
    assert_eq!(pairs().filter(|(a, b)| a["train_seconds"] != b["train_seconds"]).count(), 9);
}
