//! Public data sets, from the folder that `GANNET_DATA` names.

use crate::sandbox::{Sandbox, number};

/// A sandbox in which `data` is that folder.
fn with_data() -> Sandbox {
    let sandbox = Sandbox::new();
    #[cfg(unix)]
    std::os::unix::fs::symlink(
        std::env::var("GANNET_DATA").expect("GANNET_DATA names the data folder"),
        sandbox.path("data"),
    )
    .unwrap();
    sandbox
}

#[test]
#[ignore = "needs GANNET_DATA"]
fn the_built_in_model_is_as_good_as_its_card_says() {
    let evaluation = with_data().run("eval builtin:url data/url/test.csv.zst --by slice --json").json();
    let recall = |slice: &str, at: usize| number(&evaluation["by"][slice]["recall_at_fpr"][at]["recall"]);
    assert!(
        recall("phishing", 1) >= 0.56 && recall("phishing", 2) >= 0.755 && recall("hosted", 2) >= 0.55,
        "{}",
        evaluation["by"]
    );
    assert!(number(&evaluation["fpr"]) <= 0.0015);
    assert!(
        evaluation["by"]
            .as_object()
            .unwrap()
            .values()
            .all(|slice| slice["fpr"].as_f64().is_none_or(|rate| rate <= 0.005))
    );
}

#[test]
#[ignore = "needs GANNET_DATA"]
fn every_public_table_trains_as_it_is() {
    let sandbox = with_data();
    let tables: [(&str, &[&str]); 9] = [
        ("vrbancic/dataset_full.zip", &[]),
        ("hannousse/dataset_phishing.csv.gz", &["url"]),
        ("kdd99/kddcup.data_10_percent.gz", &[]),
        ("kdd99/corrected.gz", &[]),
        ("nsl-kdd/KDDTest+.arff.gz", &[]),
        ("unsw-nb15/UNSW_NB15_training-set.zip", &["id", "attack_cat"]),
        (
            "cicids2017/relabelled-sample.csv.zst",
            &["id", "Flow ID", "Src IP", "Dst IP", "Timestamp", "Attempted Category"],
        ),
        ("ton-iot/train_test_network.csv.zip", &["src_ip", "dst_ip", "type"]),
        ("nsl-kdd/NSL_KDD.zip::KDDTrain+.txt", &["difficulty"]),
    ];
    for (table, dropped) in tables {
        let training = sandbox.run(&format!("train data/tables/{table} -o model --set trees=30 --json"));
        assert!(number(&training.json()["accuracy"]) > 0.85, "{table}: {}", training.out);
        assert_eq!(
            training
                .err
                .lines()
                .filter_map(|line| line.strip_prefix("dropped the column `")?.split('`').next())
                .collect::<Vec<_>>(),
            dropped
        );
    }
    let evaluation = sandbox.run("eval model data/tables/nsl-kdd/NSL_KDD.zip::KDDTest+.txt --json").json();
    assert!(evaluation["rows"] == 22_544 && number(&evaluation["accuracy"]) > 0.65, "{evaluation}");
    sandbox
        .refuses("train data/tables/cicids2017/original-header-sample.csv.gz -o model", &["one class only"]);
    sandbox.refuses(
        "train data/tables/nsl-kdd/NSL_KDD.zip -o model",
        &["KDDTrain+.txt", "KDDTest+.txt", "ARCHIVE::MEMBER"],
    );
}

#[test]
#[ignore = "needs GANNET_DATA"]
fn the_vrbancic_columns_have_the_tables_names() {
    let sandbox = with_data();
    let table = sandbox.run("resample data/tables/vrbancic/dataset_full.zip --method none").out;
    let theirs: Vec<&str> = table.lines().next().unwrap().split(',').collect();
    let ours = sandbox.pipe("features - --schema vrbancic", "example.com").out;
    assert_eq!(ours.lines().next().unwrap(), format!("url,{},{}", theirs[..97].join(","), theirs[110]));
}
