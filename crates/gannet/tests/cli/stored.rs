//! Model files of every format version keep opening, with the same scores on every vector path.
//!
//! The files under `tests/models` are never rewritten. The first run after a case is added here
//! trains it and writes its files.

use std::path::Path;

use crate::sandbox::{Sandbox, draw, flows, lines, number, urls, word};

const VERSION_1: &[(&str, &str)] = &[
    ("url", "urls.csv --popular popular.csv --set trees=5 --set ngram_bits=12"),
    ("vrbancic", "columns.csv --set trees=5"),
    ("depthwise", "flows.csv --learner depthwise --set trees=4"),
    ("oblivious", "flows.csv --learner oblivious --set trees=4 --set depth=4 --fpr 0.05"),
    ("vote", "flows.csv --learner vote --set trees=3 --set depth=3 --set voting=weighted"),
    ("stack", "flows.csv --learner stack --set trees=3 --set members=leafwise,logistic --binary"),
    ("mlp", "flows.csv --learner mlp --set hidden=8 --set epochs=3"),
    ("cnn", "flows.csv --learner cnn --set filters=2 --set epochs=3"),
    ("bilstm", "flows.csv --learner bilstm --set units=16 --set epochs=3"),
    ("ddqn", "flows.csv --learner ddqn --set hidden=8 --set updates=300 --binary"),
    ("costly", "flows.csv --learner costly --set trees=3 --set hidden=4 --set updates=50 --set strong=gbm"),
    ("costly-network", "flows.csv --learner costly --set policy=network --set hidden=8 --set updates=50"),
    ("costly-cascade", "flows.csv --learner costly --set policy=cascade --set trees=3 --set budget=2"),
    ("knn", "flows.csv --learner knn --holdout 0.9"),
    ("svm", "flows.csv --learner svm --preset paper --holdout 0.8"),
    (
        "vgg19",
        "flows.csv --payload bytes,service --learner vgg19 --set width=1 --set hidden=none --set updates=2",
    ),
    ("payload", "flows.csv --payload bytes,service --set trees=3"),
    ("updated", "flows.csv --from depthwise.gannet --set trees=3"),
    ("url-updated", "corrections.csv --from url.gannet"),
    ("leafwise", "flows.csv --learner leafwise --set trees=3"),
    ("gbm", "flows.csv --learner gbm --set trees=3"),
    ("adaboost", "flows.csv --learner adaboost --set trees=3"),
    ("logitboost", "flows.csv --learner logitboost --set trees=3"),
    ("logistic", "flows.csv --learner logistic"),
    ("lstm", "flows.csv --learner lstm --set units=16 --set epochs=3"),
    ("dqn", "flows.csv --learner dqn --set hidden=8 --set updates=300 --binary"),
    ("network", "hosts.log --learner logistic"),
    (
        "url-hardened",
        "hardened.csv --popular popular.csv --set trees=12 --set rate=0.6 --set ngram_bits=12 --set harden=true --set screen=0.1",
    ),
    (
        "costly-advised",
        "flows.csv --learner costly --set trees=3 --set hidden=4 --set updates=50 --set specialists=2",
    ),
];

/// A Zeek log of 30 flows from each host, of which every fourth scans. A linear model of its windows
/// moves with every feature.
fn hosts(hosts: std::ops::Range<usize>) -> String {
    let heading = "#fields\tts\tid.orig_h\tid.resp_h\tid.resp_p\tresp_bytes\tconn_state\tlabel";
    lines(hosts.start * 30..hosts.end * 30, heading, |row| {
        let (host, time, bytes) = (row / 30, draw(row, 0, 50), draw(row, 1, 9000));
        match host % 4 {
            0 => format!("{time}\t10.0.0.{host}\t10.1.0.{host}\t{}\t0\tS0\tscan", row % 997),
            _ => format!("{time}\t10.0.0.{host}\t10.2.{host}.{}\t443\t{bytes}\tSF\tbenign", row % 30),
        }
    })
}

#[test]
fn stored_models_keep_their_scores() {
    let (sandbox, folder) = (Sandbox::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models/v1"));
    let odd_urls = "paypa1-login.example.com:81/a?b=%41,0,,\nxn--bcher-kva.github.io/Sign-In.php,0,,\nwww.paypal.com,0,,\n192.0.2.1,0,,\n";
    sandbox
        .write("flows.csv", flows(0..1200))
        .write("urls.csv", urls(0..1200) + odd_urls)
        .write("popular.csv", "1,paypal.com\n2,example.com\n");
    sandbox.write("new-flows.csv", flows(2000..2024)).write("new-urls.csv", urls(2000..2020) + odd_urls);
    // Bare hosts are threats here, so the shorter views of most new URLs decide their scores.
    let bare = (0..400).map(|row| format!("{}.example,phishing,2000-01-01,feed\n", word(row + 5000)));
    sandbox.write("hardened.csv", urls(0..1200) + &bare.collect::<String>());
    sandbox.write("corrections.csv", "url,label\nwww.paypal.com,1\n192.0.2.1,1\n");
    sandbox.write("hosts.log", hosts(0..120)).write("new-hosts.log", hosts(120..128));
    sandbox.run("features urls.csv --schema vrbancic -o columns.csv");
    for (name, training) in VERSION_1 {
        let (model, scores) = (folder.join(format!("{name}.gannet")), folder.join(format!("{name}.json")));
        let data = ["flows.csv", "hosts.log"].into_iter().find(|data| training.starts_with(data));
        let scan = format!("scan --model model --all new-{}", data.unwrap_or("urls.csv"));
        if !model.exists() {
            sandbox.run(&format!("train {training} -o model"));
            std::fs::copy(sandbox.path("model"), &model).unwrap();
            std::fs::write(
                &scores,
                serde_json::to_string(&sandbox.run(&scan).column("score")).unwrap() + "\n",
            )
            .unwrap();
        }
        sandbox
            .write("model", std::fs::read(&model).unwrap())
            .write(&format!("{name}.gannet"), sandbox.read("model"));
        let expected: Vec<f64> = serde_json::from_slice(&std::fs::read(&scores).unwrap()).unwrap();
        for path in ["widest", "avx2", "plain"] {
            let out = sandbox.command(&scan).env("GANNET_SIMD", path).output().unwrap().stdout;
            let rows: Vec<serde_json::Value> =
                serde_json::Deserializer::from_slice(&out).into_iter().map(Result::unwrap).collect();
            assert_eq!(rows.len(), expected.len(), "{name}");
            assert!(
                rows.iter().zip(&expected).all(|(row, score)| (number(&row["score"]) - score).abs() < 1e-5),
                "{name} on {path}"
            );
        }
    }
}
