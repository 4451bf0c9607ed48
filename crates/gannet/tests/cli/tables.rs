//! Training on and scoring tables.

use crate::sandbox::{Sandbox, assert_reasons_add_up, draw, flows, lines, number};

fn trained() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("train.csv", flows(0..3000)).run("train train.csv -o model --set trees=40");
    sandbox
}

#[test]
fn columns_bind_by_name() {
    let sandbox = trained();
    sandbox.write("new.csv", "Service;extra;seconds;bytes\nSSH;x;0,25;10\nhttp;x;40,5;1900\ngopher;x;40,5;10\n;x;40,5;10\nhttp;x;soon;10\n");
    let outcome = sandbox.run("scan new.csv --model model");
    assert_eq!(outcome.column("verdict"), ["malicious", "malicious", "benign", "benign", "invalid"]);
    let rows = outcome.rows();
    assert_eq!(
        [&rows[0]["class"], &rows[1]["class"], &rows[1]["reasons"][0]["text"]],
        ["probe", "flood", "bytes is 1900"]
    );
    rows[..2].iter().for_each(assert_reasons_add_up);
    assert_eq!(rows[2]["score"], rows[3]["score"]);
    assert!(rows[4]["line"] == 6 && rows[4]["error"].as_str().unwrap().contains("`seconds`: `soon`"));
    sandbox
        .write("short.csv", "bytes,service\n1,http\n")
        .refuses("scan short.csv --model model", &["needs the column `seconds`"]);
    sandbox.refuses("scan https://example.com --model model", &["table rows, not URLs"]);
}

#[test]
fn evaluation_has_every_measure_and_counts_new_classes_as_missed() {
    let sandbox = trained();
    let evaluation = sandbox
        .write("test.csv", flows(3000..4000) + "1900,5,http,Worm.\n")
        .run("eval model test.csv --json")
        .json();
    for key in "accuracy precision recall f1 weighted_f1 g_mean iba roc_auc pr_auc".split(' ') {
        assert!(number(&evaluation[key]) > 0.95, "{key}: {evaluation}");
    }
    assert!(
        number(&evaluation["macro_f1"]) < 0.75
            && number(&evaluation["fpr"]) + number(&evaluation["fnr"]) < 0.05
    );
    assert_eq!(evaluation["classes"][3], "Worm");
    assert!(sandbox.run("eval model test.csv").out.contains("arg-max"));
    assert!(sandbox.run("eval model test.csv --fpr 0.02").out.contains("budget of 2%"));
}

#[test]
fn labels_are_read_as_written_and_never_guessed() {
    let sandbox = Sandbox::new();
    let with = |column: &str, benign: &'static [&str], threat: &'static [&str]| {
        let line = |row: usize| {
            format!(
                "{},{}",
                row % 2 * 1000 + draw(row, 0, 900) as usize,
                [benign, threat][row % 2][row / 2 % benign.len()]
            )
        };
        sandbox
            .write("data.csv", lines(0..200, &format!("size,{column}"), line))
            .write("new.csv", "size\n5\n1500\n");
    };
    let verdicts = |options: &str| {
        sandbox.run(&format!("train data.csv -o model --set trees=5{options}"));
        sandbox.run("scan new.csv --model model").column("verdict")
    };
    let spellings: [(&[&str], &[&str]); 4] = [
        (&["0", "0.0"], &["1", "1.0"]),
        (&["Benign", "ＢＥＮＩＧＮ "], &["phishing", "Phishing"]),
        (&["normal."], &["smurf."]),
        (&["FALSE"], &["TRUE"]),
    ];
    for (benign, threat) in spellings {
        with("label", benign, threat);
        assert_eq!(verdicts(""), ["benign", "malicious"], "{threat:?}");
    }
    let unclear: [(_, &[&str], &[&str]); 4] = [
        ("label", &["1"], &["-1"]),
        ("label", &["cat"], &["dog"]),
        ("label", &["1"], &["2"]),
        ("is_safe", &["1"], &["0"]),
    ];
    for (column, benign, threat) in unclear {
        with(column, benign, threat);
        sandbox.refuses(&format!("train data.csv -o model --label {column}"), &["--positive"]);
        assert_eq!(verdicts(&format!(" --label {column} --positive {}", threat[0])), ["benign", "malicious"]);
        assert_eq!(sandbox.run("eval model data.csv --json").json()["accuracy"], 1.0);
    }
}

#[test]
fn identifiers_and_leaks_are_dropped_and_reported() {
    let line = |row: usize| {
        let (class, signal) = (row % 2, row % 2 * 1000 + draw(row, 0, 1020) as usize);
        format!(
            "{},s{row}x,10.0.0.{},{},{},{signal},{},{class}",
            row + 7,
            row % 9,
            ["none2", "dos", "none2", "probe"][row % 4],
            1 - class,
            draw(row, 1, 50)
        )
    };
    let sandbox = Sandbox::new();
    sandbox.write(
        "data.csv",
        lines(0..1000, "number,session,source_host,family,is_fine,signal,noise,label", line),
    );
    let notes = sandbox.run("train data.csv -o model --set trees=5").err;
    for column in ["number", "session", "source_host", "family", "is_fine"] {
        assert!(notes.contains(&format!("dropped the column `{column}`")), "{notes}");
    }
    assert!(notes.contains("`signal` alone nearly solves"), "{notes}");
    assert_eq!(sandbox.run("inspect model --json").json()["features"].as_array().unwrap().len(), 2);
    assert!(
        !sandbox
            .run("train data.csv -o model --set trees=5 --keep family")
            .err
            .contains("dropped the column `family`")
    );
}

#[test]
fn copies_of_a_row_cannot_flatter_the_report() {
    let line = |row: usize| {
        format!("{},{},{}", draw(row % 400, 0, 9999), draw(row % 400, 1, 9999), draw(row % 400, 2, 2))
    };
    let report = Sandbox::new()
        .write("data.csv", lines(0..8000, "a,b,label", line))
        .run("train data.csv -o model --json")
        .json();
    assert!(number(&report["accuracy"]) < 0.7, "{report}");
}

#[test]
fn bad_tables_are_refused_with_the_place_and_cause() {
    let (sandbox, good) = (Sandbox::new(), flows(0..50));
    let cases: [(String, &[&str]); 8] = [
        (String::new(), &["data.csv", "empty"]),
        (flows(0..0), &["no rows"]),
        (flows(1..4), &["one class", "normal"]),
        (format!("{good}1,2\n"), &["data.csv: line 52", "2 cells"]),
        (format!("{good}many,2,http,normal\n"), &["line 52", "`bytes`", "`many`"]),
        (format!("{good}1,2,http,\n"), &["line 52", "`label`"]),
        (format!("{good}1,2,http,**normal**\n"), &["--positive", "**normal**"]),
        (good.replace("label", "kind"), &["--label", "kind"]),
    ];
    for (content, causes) in cases {
        sandbox.write("data.csv", content).refuses("train data.csv -o model", causes);
    }
    sandbox.write("data.csv", good).refuses("train data.csv -o model --set tress=5", &["`tress`", "trees"]);
    sandbox.refuses("train data.csv -o model --drop nothing", &["no column `nothing`"]);
    sandbox.refuses("train data.csv -o data.csv", &["also an input"]);
    assert!(!sandbox.path("model").exists());
}

#[test]
fn samplers_leave_scores_calibrated_to_the_true_ratio() {
    let line = |row: usize| {
        format!(
            "{},{}",
            draw(row, 0, 100_000) + u64::from(row.is_multiple_of(10)) * 20_000,
            u8::from(row.is_multiple_of(10))
        )
    };
    let sandbox = Sandbox::new();
    sandbox.write("data.csv", lines(0..6000, "x,label", line));
    for options in ["--resample smote", "--resample rus --holdout 0", "--resample ros+rus --holdout 0"] {
        sandbox.run(&format!("train data.csv -o model --learner logistic {options}"));
        let mean = sandbox.run("scan data.csv --model model").column("score").iter().map(number).sum::<f64>()
            / 6000.0;
        assert!((mean - 0.1).abs() < 0.015, "{options}: {mean}");
    }
}

#[test]
fn resampling_keeps_real_rows_and_adds_whole_new_ones() {
    let (sandbox, original) = (Sandbox::new(), flows(0..400));
    let out = sandbox.write("data.csv", &original).run("resample data.csv --method smote").out;
    assert!(out.starts_with(&original));
    assert_eq!([",normal\n", ",flood\n", ",probe\n"].map(|label| out.matches(label).count()), [300; 3]);
    assert!(out.lines().filter(|line| line.ends_with("probe")).all(|line| line.contains(",ssh,")));
    sandbox
        .write("few.csv", flows(0..30))
        .refuses("resample few.csv --method adasyn", &["`flood` has 4 training rows"]);
}

#[test]
fn unclear_amounts_are_refused_and_not_dropped_as_identifiers() {
    let amounts = lines(0..40, "bytes,x,label", |row| format!("\"1,{}\",{},{}", 100 + row, row % 7, row % 2));
    Sandbox::new()
        .write("rows.csv", amounts)
        .refuses("train rows.csv -o m", &["`bytes`", "text in a column of numbers"]);
}
