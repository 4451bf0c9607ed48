//! What every learner must do.

use gannet_learn::random::mix;
use gannet_learn::{Dataset, Explainer, Learner, Matrix, Model};

use crate::toy::{accuracy, decisions, on_threads, problem};

/// Every learner, and every other form that a setting gives one, kept small.
fn learners() -> Vec<(String, Learner)> {
    let members = "members=leafwise,oblivious,logistic";
    let small = |name: &str| match name {
        "vote" | "stack" => vec!["trees=20"],
        "logistic" | "svm" => vec![],
        "knn" => vec!["k=9", "scaling=standard"],
        "vgg19" => vec![
            "width=4",
            "side=32",
            "hidden=none",
            "updates=500",
            "batch=16",
            "rate=0.003",
            "scaling=standard",
        ],
        "costly" => vec!["trees=15", "updates=400", "batch=64", "environments=48"],
        "mlp" => vec!["hidden=32,16", "epochs=30", "rate=0.01"],
        "cnn" => vec!["filters=8", "epochs=30", "rate=0.02"],
        "lstm" | "bilstm" => vec!["units=16", "epochs=50", "rate=0.02"],
        "dqn" | "ddqn" => vec!["hidden=32", "updates=1500", "batch=32", "rate=0.01"],
        _ => vec!["trees=30"],
    };
    let variants = [
        ("logitboost", vec!["weak=linear"]),
        ("leafwise", vec!["row_sample=0.7", "column_sample=0.7", "patience=5", "l1=0.1", "bins=16"]),
        (
            "costly",
            vec![
                "policy=network",
                "hidden=32",
                "updates=600",
                "pretraining=200",
                "batch=64",
                "environments=32",
            ],
        ),
        ("costly", vec!["policy=cascade", "trees=15"]),
        ("logistic", vec!["preprocess=dedup,boxcox,standardise,pca", "l2=1|10"]),
        ("vote", vec![members, "trees=20", "voting=majority"]),
        ("vote", vec![members, "trees=20", "voting=weighted"]),
        ("stack", vec!["members=gbm,mlp", "trees=20", "mlp.hidden=16", "folds=1"]),
    ];
    let all = Learner::NAMES.iter().map(|&name| (name, small(name))).chain(variants);
    all.map(|(name, settings)| (format!("{name} {settings:?}"), Learner::with(name, &settings).unwrap()))
        .collect()
}

fn stored(model: &Model) -> Vec<u8> {
    postcard::to_vec(model).unwrap()
}

#[test]
fn learns_explains_and_survives_storage() {
    for (classes, (name, learner)) in
        [2, 3].into_iter().flat_map(|classes| learners().into_iter().map(move |learner| (classes, learner)))
    {
        let (train, test) = (problem(700, classes, 1), problem(300, classes, 2));
        let model = learner.fit(&train, 0).unwrap();
        assert!(accuracy(&model, &test) > 0.9, "{name} on {classes} classes: {}", accuracy(&model, &test));

        let loaded: Model = postcard::from_bytes(&stored(&model)).unwrap();
        loaded.validate(4).unwrap();
        assert!(loaded.validate(3).is_err(), "{name}");
        let margins = model.margins(&test.features);
        assert_eq!(margins, loaded.margins(&test.features), "{name}");

        let (typical, output) = (train.typical_row(), model.outputs() - 1);
        let explainer = Explainer::new(&model, &typical);
        let rows: Vec<_> = (0..40).map(|row| (test.features.row(row), output)).collect();
        for (((row, _), parts), expected) in
            rows.iter().zip(explainer.explain(&rows)).zip(margins.chunks(model.outputs()))
        {
            assert_eq!(model.row_margins(row), expected, "{name}");
            let sum = parts.baseline + parts.features.iter().sum::<f32>();
            assert!((sum - expected[output]).abs() < 1e-3, "{name}: {sum} against {}", expected[output]);
            // To a booster under masks, even a constant column tells whether it was bought.
            assert!(
                parts.features[3] == 0.0 || model.buyer().is_some_and(|buyer| buyer.policy() == "trees"),
                "{name}"
            );
        }
        let importance = explainer.importance(&test.features);
        // Where a deep network is sure, its scores swing with the noise too, without changing a verdict.
        let lead = if name.starts_with("vgg19") { 0.5 } else { 2.0 };
        assert!(importance[0] > 0.3 && importance[0] > lead * importance[1], "{name}: {importance:?}");

        let odd = [f32::NAN, f32::INFINITY, f32::MIN, -1.0, 999.0].map(|value| [value; 4]).repeat(4);
        assert!(
            model
                .probabilities(&Matrix::from_rows(odd.as_flattened(), 4))
                .iter()
                .all(|p| (0.0..=1.0).contains(p)),
            "{name}"
        );
        let [unseen, missing] =
            [999.0, f32::NAN].map(|category| model.row_margins(&[0.1, 5.0, category, 7.0]));
        assert_eq!(unseen, missing, "{name}");
    }
}

#[test]
fn gives_the_same_bytes_at_any_thread_count() {
    for (name, learner) in learners() {
        let is_slow = ["epochs", "vgg19", "mlp", "svm", "costly"].iter().any(|word| name.contains(word));
        let data = problem(if is_slow { 1200 } else { 40_000 }, 2, 3);
        let [one, three] =
            [1, 3].map(|threads| on_threads(threads, || stored(&learner.fit(&data, 7).unwrap())));
        assert!(one == three, "{name}");
    }
}

#[test]
fn ignores_rows_of_no_weight() {
    for (name, learner) in learners() {
        let mut data = problem(1400, 2, 4);
        for row in (0..data.rows()).step_by(2) {
            (data.labels[row], data.weights[row]) = (1 - data.labels[row], 0.0);
        }
        assert!(accuracy(&learner.fit(&data, 0).unwrap(), &problem(300, 2, 5)) > 0.9, "{name}");
    }
}

#[test]
fn class_weights_move_the_verdicts() {
    let mut data = problem(1500, 2, 6);
    data.features = problem(1500, 2, 7).features;
    for (name, size) in
        [("leafwise", "trees=3"), ("logistic", "l2=1"), ("mlp", "hidden=8"), ("ddqn", "hidden=8")]
    {
        let flagged = |weights| {
            let model = Learner::with(name, &[size, weights]).unwrap().fit(&data, 0).unwrap();
            decisions(&model, &data.features).iter().sum::<u32>()
        };
        assert!(flagged("class_weights=20,1") < 150 && flagged("class_weights=1,20") > 1350, "{name}");
    }
}

#[test]
fn refuses_what_it_cannot_learn_from() {
    let one_class = Dataset { labels: vec![1; 50], ..problem(50, 2, 1) };
    let negative = Dataset { weights: vec![-1.0; 50], ..problem(50, 2, 1) };
    for (name, learner) in learners() {
        for (data, cause) in
            [(&one_class, "one class"), (&negative, "weights"), (&Dataset::default(), "no rows")]
        {
            assert!(learner.fit(data, 0).unwrap_err().to_string().contains(cause), "{name}: {cause}");
        }
        let constant =
            Dataset::new(Matrix::from_columns(vec![vec![1.0; 30]]), (0..30).map(|row| row % 2).collect());
        learner.fit(&constant, 0).unwrap().validate(1).unwrap();
    }
}

#[test]
fn refuses_bad_settings_by_name() {
    for name in Learner::NAMES {
        assert!(
            Learner::with(name, &["tress=5"]).unwrap_err().to_string().contains("unknown setting `tress`"),
            "{name}"
        );
    }
    for (name, setting) in [
        ("leafwise", "leaves=1"),
        ("gbm", "rate=fast"),
        ("oblivious", "min_rows=9"),
        ("lstm", "units=20"),
        ("vote", "weights=1,2"),
    ] {
        let key = setting.split('=').next().unwrap();
        assert!(Learner::with(name, &[setting]).unwrap_err().to_string().contains(key), "{setting}");
    }
}

#[test]
fn a_loss_that_turns_nan_stops_training() {
    for name in ["mlp", "ddqn"] {
        let failure = Learner::with(name, &["rate=1e30", "scaling=none"])
            .unwrap()
            .fit(&problem(300, 2, 1), 0)
            .unwrap_err();
        assert!(failure.to_string().contains("NaN"), "{name}: {failure}");
    }
}

#[test]
fn a_damaged_model_is_refused_or_scores_without_panicking() {
    let data = problem(200, 3, 1);
    let mut refused = 0;
    for (name, size) in [
        ("leafwise", "trees=2"),
        ("oblivious", "trees=2"),
        ("stack", "trees=1"),
        ("mlp", "hidden=2"),
        ("lstm", "units=16"),
        ("knn", "k=3"),
        ("svm", "preprocess=boxcox,pca"),
        ("costly", "trees=1 updates=5 hidden=2"),
        ("costly", "trees=1 policy=cascade"),
    ] {
        let bytes = stored(
            &Learner::with(name, &size.split(' ').collect::<Vec<_>>()).unwrap().fit(&data, 0).unwrap(),
        );
        for trial in 0..1500 {
            let mut damaged = bytes.clone();
            let reach = if trial % 2 == 0 { bytes.len() } else { 100 };
            damaged[mix(1, trial) as usize % reach] =
                (mix(2, trial) % if trial % 3 == 0 { 256 } else { 6 }) as u8;
            match postcard::from_bytes::<Model>(&damaged).ok().filter(|model| model.validate(4).is_ok()) {
                Some(model) => {
                    assert_eq!(model.margins(&data.sample(20)).len(), 20 * model.outputs());
                    Explainer::new(&model, &[0.0; 4]).explain(&[(data.features.row(0), 0)]);
                }
                None => refused += 1,
            }
        }
    }
    assert!(refused > 500, "{refused}");
}

/// With no discount, the best action is the minority's wherever its probability exceeds ρ / (1 + ρ).
#[test]
fn q_learning_at_discount_zero_meets_the_closed_form() {
    // Level i has 2000 rows, and a share SHARES[i] of them are of the minority.
    const SHARES: [f64; 6] = [0.02, 0.06, 0.12, 0.28, 0.34, 0.38];
    let levels: Vec<f32> = (0..12_000).map(|row| (row / 2000) as f32).collect();
    let labels =
        (0..12_000).map(|row| u32::from(((row % 2000) as f64) < SHARES[row / 2000] * 2000.0)).collect();
    let data =
        Dataset { categorical: vec![true], ..Dataset::new(Matrix::from_columns(vec![levels]), labels) };
    // ρ is 0.25, so the boundary is 0.2, although the minority is nowhere the likelier class.
    for name in ["dqn", "ddqn"] {
        let model =
            Learner::with(name, &["discount=0", "hidden=16", "updates=4000", "validation=0", "rate=0.005"])
                .unwrap()
                .fit(&data, 0)
                .unwrap();
        let odds = model.margins(&Matrix::from_columns(vec![vec![0.0, 1.0, 2.0, 3.0, 4.0, 5.0]]));
        assert_eq!(
            odds.iter().map(|&margin| margin > 0.0).collect::<Vec<_>>(),
            SHARES.map(|share| share > 0.2),
            "{name}"
        );
        for (margin, share) in odds.into_iter().zip(SHARES).skip(2) {
            let estimate = 1.0 / (1.0 + (-f64::from(margin)).exp() / 0.25);
            assert!((estimate - share).abs() < 0.025, "{name}: {estimate} against {share}");
        }
    }
}
