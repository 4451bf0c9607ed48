//! The intrusion paper's baselines against scikit-learn and SciPy, whose outputs `bench/references.py` writes.

use gannet_learn::{Dataset, Learner, Matrix, Model};
use serde_json::Value;

use crate::references::{integers, numbers};
use crate::toy::{decisions, problem};

const WIDTH: usize = 6;

/// The reference, its training rows with the given labels, and its test rows.
fn reference(labels: &str) -> (Value, Dataset, Matrix) {
    let reference: Value = serde_json::from_str(include_str!("../references/baselines.json")).unwrap();
    let matrix = |key: &str| {
        Matrix::from_rows(&numbers(&reference[key]).iter().map(|&x| x as f32).collect::<Vec<_>>(), WIDTH)
    };
    let (data, test) = (Dataset::new(matrix("x"), integers(&reference[labels])), matrix("test"));
    (reference, data, test)
}

fn fit(name: &str, settings: &str, data: &Dataset) -> Model {
    Learner::with(name, &settings.split(' ').collect::<Vec<_>>()).unwrap().fit(data, 0).unwrap()
}

fn worst(ours: impl IntoIterator<Item = f32>, theirs: &Value) -> f64 {
    let (ours, theirs): (Vec<f32>, _) = (ours.into_iter().collect(), numbers(theirs));
    assert_eq!(ours.len(), theirs.len());
    ours.iter().zip(theirs).map(|(&a, b)| (f64::from(a) - b).abs()).fold(0.0, f64::max)
}

#[test]
fn knn_and_svm_decide_as_scikit_learn_does() {
    let (expected, data, test) = reference("four");
    for (key, name, settings) in
        [("knn_2", "knn", "k=2"), ("knn_7", "knn", "k=7"), ("svm_four", "svm", "gamma=0.1")]
    {
        let model = fit(name, &format!("{settings} scaling=none"), &data);
        assert_eq!(decisions(&model, &test), integers(&expected[key]), "{key}");
    }
}

#[test]
fn svm_scores_equal_scikit_learns_whatever_the_cache() {
    let (expected, data, test) = reference("two");
    for (kernel, gamma) in [("linear", 1.0), ("rbf", 0.1), ("sigmoid", 0.002)] {
        let margins = |cache| {
            fit(
                "svm",
                &format!("kernel={kernel} gamma={gamma} scaling=none tolerance=1e-4 cache={cache}"),
                &data,
            )
            .margins(&test)
        };
        assert_eq!(margins(1), margins(200));
        let off = worst(margins(1), &expected[kernel]);
        // The linear problem is ill-conditioned, and both solvers keep kernels in single precision.
        assert!(off < if kernel == "linear" { 0.02 } else { 0.005 }, "{kernel} is off by {off}");
    }
}

#[test]
fn preprocessing_equals_scipys_and_scikit_learns() {
    let (expected, data, test) = reference("two");
    let prepared = |steps: &str| match fit("logistic", steps, &data) {
        Model::Prepared(prepared) => prepared,
        _ => panic!("{steps} is not kept"),
    };
    let rows = |matrix: Matrix| (0..matrix.rows()).flat_map(move |row| matrix.row(row));
    let scaled = prepared("preprocess=boxcox,standardise").transform(&test);
    assert!(worst(rows(scaled), &expected["scaled"]) < 1e-3);
    let projected = prepared("preprocess=boxcox,standardise,pca variance=0.9");
    assert!(worst(projected.variance_shares().to_vec(), &expected["shares"]) < 1e-4);
    assert!(worst(rows(projected.transform(&test)).map(f32::abs), &expected["projected"]) < 2e-3);
}

#[test]
fn deduplication_undoes_copies() {
    let data = problem(200, 2, 1);
    let copied = data.select(&(0..200).chain([7; 300]).collect::<Vec<_>>());
    let margins = |settings, data: &Dataset| fit("logistic", settings, data).margins(&copied.features);
    assert_eq!(margins("preprocess=dedup", &copied), margins("preprocess=none", &data));
    assert_ne!(margins("preprocess=none", &copied), margins("preprocess=none", &data));
}

#[test]
fn a_grid_search_judges_on_rows_held_back() {
    // One neighbour is perfect on the rows that it has learned, and poor on others.
    let mut data = problem(900, 2, 1);
    (0..900).step_by(4).for_each(|row| data.labels[row] = 1 - data.labels[row]);
    let learner = Learner::with("knn", &["k=1|25", "scaling=log|none"]).unwrap();
    let search = learner.search(&data, 0).unwrap().unwrap();
    assert_eq!((search.chosen.as_str(), search.trials.len()), ("k=25 scaling=log", 4));
    assert!(search.trials[0].1 < 0.68, "{:?}", search.trials);
    assert_eq!(learner.fit(&data, 0).unwrap().describe(), "the 25 nearest of 900 rows");
    assert!(Learner::with("knn", &["k=1|0"]).unwrap_err().to_string().contains("`k=0`"));
}
