//! What every sampler must do, and agreement with imbalanced-learn.

use gannet_learn::sampling::{Resampled, Sampler, thinned};
use gannet_learn::{Dataset, Matrix};
use serde_json::Value;

use crate::references::{integers, numbers};
use crate::toy::{on_threads, problem};

fn apply(name: &str, data: &Dataset) -> Resampled {
    name.parse::<Sampler>().unwrap().apply(data.clone(), &[], 1).unwrap()
}

fn sizes(data: &Dataset) -> Vec<u32> {
    data.class_totals(&vec![1.0; data.rows()]).into_iter().map(|size| size as u32).collect()
}

#[test]
fn every_sampler_keeps_the_contract() {
    for (classes, name) in
        [2, 3].into_iter().flat_map(|classes| Sampler::names().map(move |name| (classes, name)))
    {
        let data = problem(900, classes, 1);
        let [rows, again] = [1, 3].map(|threads| on_threads(threads, || apply(name, &data)));
        let (hashes, original_hashes) = (rows.data.features.row_hashes(), data.features.row_hashes());
        assert_eq!(hashes, again.data.features.row_hashes(), "{name}");
        for (row, &origin) in rows.origins.iter().enumerate() {
            assert_eq!(rows.data.labels[row], data.labels[origin as usize], "{name}");
            assert!(rows.is_synthetic[row] || hashes[row] == original_hashes[origin as usize], "{name}");
            assert!(
                rows.data
                    .groups
                    .as_ref()
                    .is_none_or(|groups| groups[row] == original_hashes[origin as usize]),
                "{name}"
            );
            let [signal, _, category, constant] = rows.data.features.row(row)[..] else {
                panic!("the width changed")
            };
            assert!(signal.is_finite() && category.fract() == 0.0 && constant == 7.0, "{name}");
        }

        let (before, after) = (sizes(&data), sizes(&rows.data));
        let (smallest, largest) = (*before.iter().min().unwrap(), before[0]);
        match name {
            "none" => assert_eq!(after, before),
            "ros" | "smote" | "adasyn" => {
                assert!(after.iter().all(|&size| size == largest), "{name}: {after:?}")
            }
            "rus" => assert!(after.iter().all(|&size| size == smallest), "{after:?}"),
            "ros+rus" => assert!(after.iter().all(|&size| size == (smallest + largest) / 2), "{after:?}"),
            "tomek" | "oss" => assert!(after[0] < largest && after.contains(&smallest), "{name}: {after:?}"),
            _ => assert!(after.iter().all(|&size| size == after[0] && size < largest), "{name}: {after:?}"),
        }
    }
}

#[test]
fn agrees_with_imbalanced_learn_on_unscaled_columns() {
    let reference: Value = serde_json::from_str(include_str!("../references/samplers.json")).unwrap();
    let values: Vec<f32> = numbers(&reference["x"]).into_iter().map(|value| value as f32).collect();
    let data = Dataset::new(Matrix::from_rows(&values, 3), integers(&reference["labels"]));
    assert_eq!(apply("tomek", &data).origins, integers(&reference["tomek"]));

    // Each synthetic row lies between its origin and one of scikit-learn's five neighbours of it.
    let (smote, neighbours) = (apply("smote", &data), integers(&reference["class_2_neighbours"]));
    assert_eq!(sizes(&smote.data), integers(&reference["smote_counts"]));
    for row in (data.rows()..smote.data.rows()).filter(|&row| smote.data.labels[row] == 2) {
        let origin = smote.origins[row] as usize;
        let (made, from) = (smote.data.features.row(row), data.features.row(origin));
        let gap = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt();
        let lies_towards = |&other: &u32| {
            let other = data.features.row(other as usize);
            gap(&from, &made) + gap(&made, &other) - gap(&from, &other) < 0.3
        };
        let rank = data.labels[..origin].iter().filter(|&&label| label == 2).count();
        assert!(neighbours[rank * 5..][..5].iter().any(lies_towards), "row {row}");
    }

    // ADASYN starts from each row in proportion to the strangers around it.
    let (adasyn, strangers, before) =
        (apply("adasyn", &data), numbers(&reference["strangers"]), sizes(&data));
    let smallest = || (0..data.rows()).filter(|&row| data.labels[row] == 2);
    let each = f64::from(before[0] - before[2]) / smallest().map(|row| strangers[row]).sum::<f64>();
    for row in smallest() {
        let made = adasyn.origins[data.rows()..].iter().filter(|&&origin| origin as usize == row).count();
        assert!((made as f64 - each * strangers[row]).abs() <= 1.0, "row {row}");
    }
}

#[test]
fn too_few_rows_for_neighbours_names_the_class() {
    let mut data = Dataset { labels: vec![0; 60], ..problem(60, 2, 1) };
    data.labels[..4].fill(1);
    for name in ["smote", "adasyn", "oss+smote"] {
        let failure = name
            .parse::<Sampler>()
            .unwrap()
            .apply(data.clone(), &["benign".into(), "worm".into()], 0)
            .unwrap_err();
        assert!(failure.to_string().contains("`worm` has 4 training rows"), "{failure}");
    }
}

#[test]
fn thinning_reaches_the_ratio_and_spares_the_majority() {
    let data = problem(1500, 2, 1);
    let majority = sizes(&data)[0];
    assert_eq!(
        sizes(&data.select(&thinned(&data, 0.1, 0))),
        [majority, (f64::from(majority) * 0.1).round() as u32]
    );
    assert_eq!(thinned(&data, 1.0, 0).len(), 1500);
}
