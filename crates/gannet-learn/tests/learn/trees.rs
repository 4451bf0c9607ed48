//! What is particular to the tree engine.

use gannet_learn::random::uniform;
use gannet_learn::{Dataset, Explainer, Learner, Matrix, Model, holdout};

use crate::toy::{accuracy, problem};

fn noise(rows: u64, seed: u64) -> Vec<f32> {
    (0..rows).map(|row| uniform(seed, row) as f32).collect()
}

fn coin_flips(rows: u64, seed: u64) -> Vec<u32> {
    noise(rows, seed).iter().map(|&draw| u32::from(draw < 0.5)).collect()
}

fn fit(name: &str, settings: &[&str], data: &Dataset) -> Model {
    Learner::with(name, settings).unwrap().fit(data, 0).unwrap()
}

#[test]
fn blocks_score_like_single_rows_in_trees_of_every_size() {
    let data = Dataset { labels: coin_flips(6000, 1), ..problem(6000, 2, 1) };
    for (name, size) in [
        ("leafwise", "leaves=256"),
        ("leafwise", "leaves=257"),
        ("depthwise", "depth=15"),
        ("oblivious", "depth=10"),
    ] {
        let model =
            fit(name, &[size, "trees=3", if name == "leafwise" { "min_rows=1" } else { "l2=0" }], &data);
        let singly: Vec<f32> =
            (0..data.rows()).flat_map(|row| model.row_margins(&data.features.row(row))).collect();
        assert!(model.margins(&data.features) == singly, "{name} {size}");
    }
}

#[test]
fn one_split_finds_a_scattered_set_of_categories() {
    let codes: Vec<f32> = noise(4000, 1).iter().map(|draw| (draw * 40.0).floor()).collect();
    let labels = codes.iter().map(|&code| u32::from(code % 3.0 == 1.0)).collect();
    let data = Dataset { categorical: vec![true], ..Dataset::new(Matrix::from_columns(vec![codes]), labels) };
    assert_eq!(accuracy(&fit("depthwise", &["trees=1", "depth=1", "rate=1"], &data), &data), 1.0);
}

#[test]
fn one_split_finds_what_a_missing_value_means() {
    let values: Vec<f32> =
        noise(2000, 1).iter().map(|&draw| if draw < 0.2 { f32::NAN } else { draw }).collect();
    let rules: [fn(f32) -> bool; 3] =
        [f32::is_nan, |value| value.is_nan() || value > 0.7, |value| value.is_nan() || value < 0.5];
    for (rule, name) in rules.into_iter().flat_map(|rule| [(rule, "depthwise"), (rule, "oblivious")]) {
        let data = Dataset::new(
            Matrix::from_columns(vec![values.clone()]),
            values.iter().map(|&value| rule(value).into()).collect(),
        );
        assert!(accuracy(&fit(name, &["trees=1", "depth=1", "rate=1"], &data), &data) > 0.995, "{name}");
    }
}

#[test]
fn ordered_statistics_do_not_leak_a_rows_own_label() {
    // Every row has its own category, so plain target encoding would look perfect in training.
    let (signal, ids) = (noise(3000, 1), (0..3000).map(|row| row as f32).collect());
    let labels = signal.iter().zip(noise(3000, 2)).map(|(signal, draw)| u32::from(draw < *signal)).collect();
    let data = Dataset {
        categorical: vec![false, true],
        ..Dataset::new(Matrix::from_columns(vec![signal, ids]), labels)
    };
    let model = fit("oblivious", &["trees=10", "depth=2"], &data);
    assert_eq!(Explainer::new(&model, &[0.0; 2]).importance(&data.features), [1.0, 0.0]);
}

#[test]
fn early_stopping_ends_a_fit_to_noise() {
    let data = Dataset::new(Matrix::from_columns(vec![noise(2000, 1)]), coin_flips(2000, 2));
    let Model::Forest(forest) = fit("leafwise", &["trees=500", "patience=5"], &data) else {
        panic!("not a forest")
    };
    assert!(forest.trees() < 20, "{}", forest.trees());
}

#[test]
fn bundled_columns_give_the_splits_of_each_alone() {
    // Forty sparse flags share a few bytes, and only flag 17 matters.
    let flags: Vec<Vec<f32>> = (0..40)
        .map(|column| noise(5000, column).iter().map(|&draw| f32::from(draw < 0.03)).collect())
        .collect();
    let labels = flags[17].iter().map(|&flag| flag as u32).collect();
    let data = Dataset::new(Matrix::from_columns(flags), labels);
    let model = fit("leafwise", &["trees=5", "rate=1"], &data);
    assert_eq!(Explainer::new(&model, &[0.0; 40]).importance(&data.features)[17], 1.0);
}

#[test]
fn credits_by_group_equal_summed_contributions() {
    let data = problem(900, 2, 1);
    for name in ["leafwise", "oblivious"] {
        let model = fit(name, &["trees=10"], &data);
        let Model::Forest(forest) = &model else { panic!("not a forest") };
        let attribution = forest.attribution(&[0, 2, 2, 1], 3);
        let rows: Vec<_> = (0..data.rows()).map(|row| (data.features.row(row), 0)).collect();
        for (credits, parts) in attribution
            .credits(&data.features)
            .chunks(3)
            .zip(Explainer::new(&model, &[0.0; 4]).explain(&rows))
        {
            let expected = [parts.features[0], 0.0, parts.features[1] + parts.features[2], parts.baseline];
            assert!(
                credits
                    .iter()
                    .chain([&attribution.baseline()])
                    .zip(expected)
                    .all(|(a, b)| (a - b).abs() < 1e-4),
                "{name}"
            );
        }
    }
}

#[test]
fn splits_keep_copies_together_and_classes_in_proportion() {
    let originals = problem(2000, 3, 1);
    let data = originals.select(&(0..2000).chain(0..1000).chain([5; 150]).collect::<Vec<_>>());
    let (fitted, held) = holdout::split(&data, 0.25, 0);
    let hashes = data.features.row_hashes();
    let fitted: std::collections::HashSet<u64> = fitted.iter().map(|&row| hashes[row as usize]).collect();
    assert!(held.iter().all(|&row| !fitted.contains(&hashes[row as usize])));
    let held = data.select(&held);
    for (part, whole) in held.class_totals(&held.weights).into_iter().zip(data.class_totals(&data.weights)) {
        assert!((part / whole - 0.25).abs() < 0.01, "{part} of {whole}");
    }
}

#[test]
fn a_limit_on_leaves_holds_for_trees_grown_by_depth() {
    let data = Dataset { labels: coin_flips(2000, 1), ..problem(2000, 2, 1) };
    assert_eq!(
        fit("gbm", &["trees=2", "depth=8", "leaves=11"], &data).describe(),
        "2 trees of up to 11 leaves"
    );
    assert_eq!(fit("oblivious", &["trees=2", "leaves=11"], &data).describe(), "2 trees of up to 8 leaves");
}

#[test]
fn the_default_learner_can_split_a_tiny_table() {
    assert!(accuracy(&fit("leafwise", &[], &problem(30, 2, 1)), &problem(300, 2, 2)) > 0.85);
}

#[test]
fn single_rows_with_missing_values_get_the_scores_of_blocks() {
    let column =
        |seed| noise(1500, seed).into_iter().map(|draw| if draw < 0.2 { f32::NAN } else { draw }).collect();
    let features = Matrix::from_columns((1..5).map(column).collect());
    for classes in [2.0, 3.0] {
        let data = Dataset::new(
            features.clone(),
            noise(1500, 9).iter().map(|draw| (draw * classes) as u32).collect(),
        );
        let model = fit("leafwise", &["trees=29"], &data);
        let singly: Vec<f32> = (0..1500).flat_map(|row| model.row_margins(&features.row(row))).collect();
        assert!(model.margins(&features) == singly);
    }
}

#[test]
fn categories_too_rare_for_a_bin_are_still_told_apart() {
    let draw = |seed| {
        let codes: Vec<f32> = noise(20_000, seed).iter().map(|draw| (draw * 2000.0).floor()).collect();
        let labels = codes.iter().map(|&code| u32::from(uniform(9, code as u64) < 0.5)).collect();
        Dataset { categorical: vec![true], ..Dataset::new(Matrix::from_columns(vec![codes]), labels) }
    };
    for name in ["depthwise", "leafwise", "oblivious"] {
        assert!(accuracy(&fit(name, &["trees=10"], &draw(1)), &draw(2)) > 0.99, "{name}");
    }
}
