//! Scanning with the built-in model.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::sandbox::{LURE, PLAIN, Sandbox, assert_reasons_add_up, lines, number, word};

#[test]
fn a_finding_has_reasons_in_words_that_add_up() {
    let outcome = Sandbox::new().run(&format!("scan {PLAIN} {LURE} http://"));
    assert_eq!(
        (outcome.code, outcome.column("verdict")),
        (1, vec![json!("benign"), json!("malicious"), json!("invalid")])
    );
    let rows = outcome.rows();
    assert!(rows[0]["reasons"].is_null() && rows[2]["host"].is_null() && rows[2]["score"].is_null());
    assert!(
        rows[1]["reasons"][0]["text"].as_str().unwrap().starts_with("looks like paypal.com"),
        "{}",
        rows[1]
    );
    assert_reasons_add_up(&rows[1]);
    Sandbox::new()
        .run(&format!("scan --explain {PLAIN} {LURE} 192.0.2.1:81"))
        .rows()
        .iter()
        .for_each(assert_reasons_add_up);
}

#[test]
fn exit_codes_tell_nothing_from_failure() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run(&format!("scan {PLAIN} example.org")).code, 0);
    for name in ["urls.txt", "capture.zip", "data/urls", "./example.com", "notes.docx", "logs.d/today"] {
        sandbox.refuses(&format!("scan {PLAIN} {name}"), &[name, "no such file"]);
    }
    sandbox.write("words.txt", "hello world\n12.50\n").refuses("scan words.txt", &["no record was valid"]);
    sandbox.write("empty.txt", "").refuses("scan empty.txt", &["no record was valid"]);
    sandbox.refuses(&format!("scan {PLAIN} --fpr 0.000000001"), &["cannot be supported"]);
}

#[test]
fn pasted_urls_get_their_hosts_and_wrappers_their_targets_scores() {
    let cases: Vec<Value> = include_str!("../../../gannet-url/tests/cases.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let list: String = cases.iter().map(|case| format!("{}\n", case["input"].as_str().unwrap())).collect();
    let sandbox = Sandbox::new();
    let (rows, target) =
        (sandbox.pipe("scan -", list).rows(), sandbox.run("scan https://evil.example.net/a").json());
    assert_eq!(rows.len(), cases.len());
    for (row, case) in rows.iter().zip(&cases) {
        assert_eq!(
            [&row["url"], &row["host"], &row["judged"]],
            [&case["input"], &case["host"], &case["judged"]]
        );
        assert_eq!(row["verdict"] == "invalid", case["host"].is_null());
        assert!(case["judged"].is_null() || row["score"] == target["score"]);
    }
}

#[test]
fn the_score_ignores_the_scheme_www_and_a_lone_slash() {
    let scores = Sandbox::new()
        .run("scan shop-24.example http://shop-24.example/ https://www.shop-24.example")
        .column("score");
    assert!(scores[0].is_f64() && scores.iter().all(|score| *score == scores[0]));
}

#[test]
fn rows_keep_their_order_and_scores_on_any_threads_and_vector_path() {
    let list = lines(0..30_000, LURE, |row| {
        if row % 1000 == 5 {
            "no url".into()
        } else {
            format!("{}.example/{}?{row}", word(row), word(row + 1))
        }
    });
    let sandbox = Sandbox::new();
    let expected = sandbox.write("list", &list).run("scan list --threads 1");
    assert!(expected.column("url").iter().map(|url| url.as_str().unwrap()).eq(list.lines()));
    assert_eq!(
        (&expected.rows()[6]["line"], &expected.rows()[0]),
        (&json!(7), &sandbox.run(&format!("scan {LURE}")).json())
    );
    for path in ["plain", "avx2"] {
        let output = sandbox.command("scan list --threads 3").env("GANNET_SIMD", path).output().unwrap();
        assert!(output.stdout == expected.out.as_bytes(), "{path}");
    }
}

#[test]
fn block_beats_allow_and_allowing_a_wrapper_clears_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "allow",
        "\u{feff}# ours\r\ngoogle.com\r\npaypa1-secure-login.example/webscr  # a drill\r\nwikipedia.org\r\n",
    );
    sandbox.write("block", "https://en.wikipedia.org/wiki/G\n").write("protect", "northwindbank.com\n");
    let wrapped = "https://www.google.com/url?q=https://paypa1-secure-login.example/verify.php";
    let outcome = sandbox.run(&format!("scan --allow allow --block block --protect protect {LURE} {PLAIN} {wrapped} n0rthwindbank.com northwindbank.com"));
    assert_eq!(outcome.column("verdict"), ["benign", "malicious", "malicious", "malicious", "benign"]);
    assert_eq!(
        outcome.column("list"),
        [json!("allow"), json!("block"), json!(null), json!("protect"), json!(null)]
    );
    assert!(outcome.out.contains("looks like northwindbank.com"));
    sandbox
        .write("bad", "example.com\nnot an entry\n")
        .refuses(&format!("scan --block bad {PLAIN}"), &["bad: line 2"]);
}

#[test]
fn a_looser_budget_flags_more() {
    let sandbox = Sandbox::new();
    sandbox.write("list", lines(0..2000, PLAIN, |row| format!("{}.com", word(row))));
    let flagged = |rate: &str| sandbox.run(&format!("scan list --findings --fpr {rate}")).rows().len();
    assert!(flagged("0.001") < flagged("1%") && flagged("0.01") < flagged("0.1"));
}

#[test]
fn hostile_text_stays_text() {
    let (sandbox, list) =
        (Sandbox::new(), "=cmd|' /C calc'!A0\nhttps://a.example/\u{1b}[2J\u{9b}1m\u{202e}gpj.exe\n");
    for format in ["table", "csv", "jsonl"] {
        let out = sandbox.pipe(&format!("scan - --explain --format {format}"), list).out;
        assert!(out.contains("gpj.exe") && !out.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{out}");
        assert!(format != "csv" || out.contains("\n'=cmd"), "{out}");
    }
    assert!(
        sandbox.pipe("scan -", list).column("url").iter().map(|url| url.as_str().unwrap()).eq(list.lines())
    );
}

#[test]
fn a_huge_line_is_invalid_and_the_scan_goes_on() {
    let outcome =
        Sandbox::new().pipe("scan", format!("https://a.example/{}\n{PLAIN}\n", "a".repeat(20 << 20)));
    assert_eq!(outcome.column("verdict"), ["invalid", "benign"]);
    assert!(outcome.out.contains("limit of 2 MiB") && outcome.out.len() < 1000);
}

#[test]
fn the_url_column_of_a_table_is_scanned() {
    let (sandbox, table) = (Sandbox::new(), format!("id;URL\n1;{PLAIN}\n2;{LURE};extra\n3;{LURE}\n"));
    for outcome in [sandbox.write("links.csv", &table).run("scan links.csv"), sandbox.pipe("scan -", table)] {
        assert_eq!(outcome.column("verdict"), ["benign", "invalid", "malicious"]);
    }
}

#[test]
fn a_slow_pipe_is_answered_line_by_line_and_a_closed_one_is_quiet() {
    let sandbox = Sandbox::new();
    let mut child = sandbox
        .command("scan -")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    for _ in 0..3 {
        let mut line = String::new();
        input.write_all(format!("{PLAIN}\n").as_bytes()).unwrap();
        output.read_line(&mut line).unwrap();
        assert!(number(&serde_json::from_str::<Value>(&line).unwrap()["score"]) < 0.5);
    }
    drop(output);
    input.write_all(format!("{PLAIN}\n").as_bytes()).unwrap();
    drop(input);
    let ended = child.wait_with_output().unwrap();
    assert_eq!((ended.status.code(), ended.stderr), (Some(0), Vec::new()));
}
