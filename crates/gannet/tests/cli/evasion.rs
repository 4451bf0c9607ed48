//! Hardened URL models: padding must not hide what the rest of a URL shows.

use crate::sandbox::{Sandbox, assert_reasons_add_up, lines, number, word};

/// Each URL's raw score, from reasons that must add up to it.
fn raw_scores(sandbox: &Sandbox, model: &str, url: impl Fn(usize) -> String) -> Vec<f64> {
    let list = lines(1..300, &url(0), url);
    let rows = sandbox.pipe(&format!("scan - --explain --model {model}"), list).rows();
    rows.iter().inspect(|row| assert_reasons_add_up(row)).map(|row| number(&row["raw_score"])).collect()
}

fn domain(row: usize) -> String {
    format!("{}{}.{}", word(row), ["", "-login", "-garden"][row % 3], ["com", "top", "org", "xyz"][row % 4])
}

fn assert_padding_never_helps(sandbox: &Sandbox, model: &str) {
    let scores = |before: &str, after: &str| {
        raw_scores(sandbox, model, |row| format!("{before}{}{after}", domain(row)))
    };
    // From a raw score of `least`, padding may take off no more than `slack`.
    let holds = |padded: Vec<f64>, plain: &[f64], least: f64, slack: f64| {
        let high: Vec<_> = padded.iter().zip(plain).filter(|(_, plain)| **plain >= least).collect();
        high.len() >= 10 && high.iter().all(|&(padded, plain)| *padded >= plain - slack)
    };
    let (bare, lure) = (scores("", ""), scores("", "/verify/login.php"));
    for padding in
        ["/news/2024/how-to-grow-tomatoes.html", "/?page=2&lang=en", &format!("/{}", "a".repeat(300))]
    {
        assert!(holds(scores("", padding), &bare, 2.0, 0.0), "{padding}");
    }
    assert!(holds(scores("", "/verify/login.php?utm_source=newsletter&page=2#comments"), &lure, 2.0, 0.0));
    assert!(holds(scores("blog.docs.", "/articles/weather"), &bare, 4.5, 1.001));
}

#[test]
fn padding_cannot_lower_the_built_in_score_below_the_domains_own() {
    let sandbox = Sandbox::new();
    assert_padding_never_helps(&sandbox, "builtin:url");
    let padded = format!("https://paypa1-login.example/verify/{}", "a".repeat(300));
    assert_eq!(sandbox.run(&format!("scan {padded}")).json()["verdict"], "malicious");
}

#[test]
fn a_trained_model_can_be_hardened_and_screened() {
    let sandbox = Sandbox::new();
    // Lures have telling names, and only benign URLs have paths and subdomains.
    let line = |row: usize| match (row % 3, row % 2) {
        (1, _) => format!("{},phishing", domain(row)),
        (_, 0) => format!("{},benign", domain(row)),
        _ => format!("blog.{}/news/2024/{}.html?page=2,benign", domain(row), word(row + 1)),
    };
    sandbox
        .write("train.csv", lines(1000..4000, "url,label", line))
        .write("test.csv", lines(4000..4400, "url,label", line));
    sandbox.run("train train.csv -o model --set trees=80 --set harden=true --set screen=0.1");
    assert_padding_never_helps(&sandbox, "model");
    assert!(number(&sandbox.run("eval model test.csv --json").json()["accuracy"]) > 0.97);
    sandbox
        .refuses("train train.csv -o model --schema lexical --set screen=0.1", &["unknown setting `screen`"]);
}

#[test]
fn a_url_scores_the_same_alone_and_among_many() {
    let sandbox = Sandbox::new();
    let url = |row: usize| format!("{}{}/{}?id={row}", ["", "mail."][row % 2], domain(row), word(row + 1));
    let together = raw_scores(&sandbox, "builtin:url", url);
    for row in [0, 1, 7, 298] {
        assert_eq!(
            number(&sandbox.run(&format!("scan --explain http://{}", url(row))).json()["raw_score"]),
            together[row]
        );
    }
}
