//! Agreement with scikit-learn, XGBoost, LightGBM and CatBoost, whose outputs
//! `bench/references.py` writes.

use gannet_learn::metrics::{Binary, Confusion, Ranking, estimate, paired_p_value};
use gannet_learn::{Dataset, Learner, Matrix};
use serde_json::Value;

use crate::toy::decisions;

pub fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

pub fn integers(value: &Value) -> Vec<u32> {
    numbers(value).into_iter().map(|number| number as u32).collect()
}

#[test]
fn metrics_equal_scikit_learns_and_imbalanced_learns() {
    let reference: Value = serde_json::from_str(include_str!("../references/metrics.json")).unwrap();
    let flags = |key: &str| integers(&reference[key]).into_iter().map(|flag| flag == 1);
    let binary = Binary::new(flags("truth").zip(flags("decided")));
    let ranking = Ranking::new(numbers(&reference["scores"]).into_iter().zip(flags("truth"))).unwrap();
    let at_rate = ranking.recall_at(0.05);
    assert!(at_rate.low < at_rate.recall && at_rate.recall < at_rate.high);
    for (name, ours) in [
        ("precision", binary.precision()),
        ("recall", binary.recall()),
        ("f1", binary.f1()),
        ("specificity", binary.specificity()),
        ("balanced_accuracy", binary.balanced_accuracy()),
        ("g_mean", binary.g_mean()),
        ("iba", binary.iba()),
        ("mcc", binary.mcc()),
        ("roc_auc", ranking.roc_auc()),
        ("pr_auc", ranking.pr_auc()),
        ("recall_at_5_percent", at_rate.recall),
    ] {
        assert!((ours - reference["binary"][name].as_f64().unwrap()).abs() < 1e-12, "{name}");
    }
    let confusion =
        Confusion::new(7, integers(&reference["classes"]).into_iter().zip(integers(&reference["guesses"])));
    assert_eq!(confusion.accuracy(), reference["several"]["accuracy"]);
    for (name, ours) in [("macro", confusion.macro_averages()), ("weighted", confusion.weighted_averages())] {
        let theirs = numbers(&reference["several"][name]);
        assert!(
            [ours.precision, ours.recall, ours.f1].iter().zip(theirs).all(|(a, b)| (a - b).abs() < 1e-12),
            "{name}"
        );
    }
}

#[test]
fn repeats_widen_the_variance_for_shared_rows() {
    // The variance is 1, widened by 1/3 + 1/3; the t quantile for two degrees of freedom is 4.3027.
    assert!((estimate(&[1.0, 2.0, 3.0], 0.25).margin.unwrap() - 4.3027 * (2.0f64 / 3.0).sqrt()).abs() < 1e-3);
    // With two degrees of freedom, p = 1 - t / sqrt(t^2 + 2), and here t^2 is 6.
    assert!(
        (paired_p_value(&[2.0, 3.0, 4.0], &[1.0; 3], 0.25).unwrap() - (1.0 - 0.75f64.sqrt())).abs() < 1e-9
    );
    assert_eq!(estimate(&[1.0], 0.25).margin, None);
}

#[test]
fn learners_equal_their_libraries() {
    let reference: Value = serde_json::from_str(include_str!("../references/learners.json")).unwrap();
    let whole: Vec<f32> = numbers(&reference["x"]).into_iter().map(|value| value as f32).collect();
    let mut holed = whole.clone();
    integers(&reference["missing"]).into_iter().for_each(|at| holed[at as usize] = f32::NAN);
    let newton = "trees=8 rate=0.3 l2=2 l1=0.5 min_rows=0 min_hessian=1 max_step=1e9";
    let (gbm, adaboost) = ("trees=8 rate=0.3 depth=3 l2=0 max_step=1e9", "trees=12 rate=0.5 depth=2");
    for (peer, name, settings, values, labels) in [
        ("xgboost", "depthwise", format!("{newton} depth=3"), &holed, "two"),
        ("lightgbm", "leafwise", format!("{newton} leaves=7"), &holed, "two"),
        ("lightgbm_unweighted", "leafwise", format!("{newton} leaves=7"), &whole, "three"),
        ("catboost", "oblivious", "trees=1 rate=0.3 depth=4 l2=0 leaf_steps=1".into(), &whole, "two"),
        ("gbm", "gbm", gbm.into(), &whole, "two"),
        ("gbm_three", "gbm", gbm.into(), &whole, "three"),
        ("adaboost", "adaboost", adaboost.into(), &whole, "two"),
        ("adaboost_three", "adaboost", adaboost.into(), &whole, "three"),
        ("logistic", "logistic", "scaling=none iterations=1000".into(), &whole, "two"),
        ("logistic_three", "logistic", "scaling=none iterations=1000".into(), &whole, "three"),
    ] {
        let weights = numbers(&reference["weights"])
            .into_iter()
            .map(|weight| if peer.ends_with("unweighted") { 1.0 } else { weight as f32 })
            .collect();
        let data =
            Dataset { weights, ..Dataset::new(Matrix::from_rows(values, 5), integers(&reference[labels])) };
        let model =
            Learner::with(name, &settings.split(' ').collect::<Vec<_>>()).unwrap().fit(&data, 0).unwrap();
        let rows = Matrix::from_rows(&values[..120 * 5], 5);
        let ours = if name == "adaboost" {
            decisions(&model, &rows).into_iter().map(f64::from).collect()
        } else {
            model.probabilities(&rows)
        };
        let theirs = numbers(&reference[peer]);
        let worst = ours.iter().zip(&theirs).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        assert!(ours.len() == theirs.len() && worst < 2e-4, "{name} is off {peer} by {worst}");
    }
}
