//! Saving and loading, tried on the stored model of every learner.

mod damage;

use std::path::Path;

use damage::{Sections, refined_scores};
use gannet_core::Detector;
use gannet_core::lookup::Policy;
use gannet_learn::random::mix;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../gannet/tests/models/v1");

fn stored() -> Vec<(String, Sections)> {
    Sections::in_folder(Path::new(FOLDER))
}

fn url_model() -> [Detector; 1] {
    [Detector::load(&format!("{FOLDER}/url.gannet")).unwrap()]
}

#[test]
fn a_stored_policy_keeps_its_scores() {
    let policy = Policy::load(&format!("{FOLDER}/policy.gannet")).unwrap();
    let scores = refined_scores(policy, &url_model()).unwrap();
    let expected: Vec<f64> =
        serde_json::from_str(include_str!("../../../gannet/tests/models/v1/policy.json")).unwrap();
    let are_close = scores.iter().zip(&expected).all(|(score, expected)| (score - expected).abs() < 1e-5);
    assert!(scores.len() == expected.len() && are_close, "{scores:?}");
}

#[test]
fn saving_what_was_loaded_changes_no_section() {
    for (name, model) in stored().into_iter().filter(|(name, _)| name != "policy") {
        let saved = Sections::of(&Detector::from_bytes(&model.sealed()).unwrap().to_bytes());
        let values =
            |model: &Sections| (0..model.0.len()).map(|section| model.value(section)).collect::<Vec<_>>();
        assert!(values(&saved) == values(&model), "{name}");
    }
}

#[test]
fn a_model_that_is_damaged_under_its_checksum_works_or_is_refused() {
    let (urls, mut outcomes) = (url_model(), [0; 2]);
    for (seed, (name, model)) in (0..).zip(stored()) {
        model.exercise(0, &urls).unwrap_or_else(|error| panic!("{name}: {error}"));
        for case in 0..12 * model.0.len() {
            let mut damaged = model.clone();
            damaged.edit(case / 12, &mix(seed, case as u64).to_le_bytes());
            outcomes[usize::from(damaged.exercise(case / 12, &urls).is_ok())] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 200), "{outcomes:?}");
}

#[test]
fn a_section_that_claims_a_huge_size_is_refused() {
    let mut model = stored().remove(0).1;
    // A zstd frame whose header claims a tebibyte.
    model.0[0].2 = [&[0x28, 0xB5, 0x2F, 0xFD, 0xE0][..], &(1u64 << 40).to_le_bytes(), &[1, 0, 0]].concat();
    let refusal = |model: &Sections| Detector::from_bytes(&model.sealed()).unwrap_err().to_string();
    assert!(refusal(&model).contains("claims an impossible size"));
    model.0[0].2 = zstd::bulk::compress(&postcard::to_vec(&(1u64 << 40)).unwrap(), 1).unwrap();
    assert!(refusal(&model).contains("cannot be read"));
}
