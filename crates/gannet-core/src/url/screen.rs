//! A first stage that clears most benign URLs by their n-gram scores alone, so that only the
//! doubtful ones pay for the other features and for the learner.

use std::sync::OnceLock;

use gannet_learn::trees::Attribution;
use gannet_learn::{Dataset, Learner, Matrix, Model};
use gannet_url::{FEATURES, Lexicon, Site, Url};
use serde::{Deserialize, Serialize};

use super::gram_table::GRAM_FEATURES;
use crate::Result;
use crate::file::{Fault, Section};

const SETTINGS: &[&str] = &["trees=16", "leaves=32", "rate=0.5", "l2=200", "bins=24"];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Screen {
    /// It reads the [`GRAM_FEATURES`].
    pub learner: Model,
    /// A raw score below this stands.
    pub gate: f32,
    #[serde(skip)]
    pub attribution: OnceLock<Option<Attribution>>,
}

impl Section for Screen {
    const NAME: &str = "url-screen";
}

/// Whether something that n-grams cannot show speaks against `url`, so that no screen may clear it.
pub(super) fn is_odd(url: &Url, site: &Site, lexicon: &Lexicon, scratch: &mut Vec<u8>) -> bool {
    url.has_user() || url.port().is_some() || lexicon.may_imitate(site, scratch)
}

/// The n-gram columns of a URL model's features.
pub(super) fn gram_columns(features: &Matrix) -> Matrix {
    Matrix::from_columns(features.columns()[FEATURES.len()..].to_vec())
}

impl Screen {
    /// Fits a screen that clears what is less likely than `chance` to be malicious, and keeps in
    /// `data` only the rows that it passes on.
    pub fn fit(data: &mut Dataset, odd: &[bool], chance: f32, seed: u64) -> Result<Self> {
        let own = Dataset {
            weights: data.weights.clone(),
            classes: 2,
            ..Dataset::new(gram_columns(&data.features), data.labels.clone())
        };
        let (learner, gate) =
            (Learner::with("leafwise", SETTINGS)?.fit(&own, seed)?, (chance / (1.0 - chance)).ln());

        let rows = learner.margins(&own.features).into_iter().zip(odd).zip(0..);
        let passed: Vec<u32> =
            rows.filter(|&((margin, &is_odd), _)| is_odd || margin >= gate).map(|(_, row)| row).collect();
        // On easy data it passes on one class only, from which nothing could be learned.
        if [0, 1].iter().all(|class| passed.iter().any(|&row| data.labels[row as usize] == *class)) {
            data.retain(&passed);
        }
        Ok(Self { learner, gate, attribution: OnceLock::new() })
    }

    pub fn validate(&self) -> std::result::Result<(), Fault> {
        self.learner.validate(GRAM_FEATURES.len())?;
        let is_sound =
            matches!(self.learner, Model::Forest(_)) && self.learner.outputs() == 1 && self.gate.is_finite();
        is_sound.ok_or_else(|| "its first stage is unsound".into())
    }
}
