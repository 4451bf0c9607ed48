//! Updating a URL model: its n-gram weights learn on, and its learner stays.
//!
//! Each weight moves less the more benign URLs held its n-gram in training. That count stands in
//! for the lost data: what is common among benign URLs stays put, and what is new learns fast.

use std::sync::OnceLock;

use gannet_learn::linear::sparse::SparseLogistic;
use gannet_learn::{Model, Settings};
use gannet_url::Url;

use super::corpus::Example;
use super::{UrlModel, is_malicious};
use crate::decision::Thresholds;
use crate::{Progress, Result};

/// Further passes over the rows that the model still judges wrongly, each with twice the rate.
const INSISTENCE: i32 = 3;

impl UrlModel {
    pub fn has_grams(&self) -> bool {
        self.grams.is_some()
    }

    pub fn with_learner(&self, learner: Model) -> Self {
        Self { learner, attribution: OnceLock::new(), ..self.clone() }
    }

    pub fn with_new_grams(
        &self,
        urls: &[Url],
        labels: &[u32],
        weights: &[f32],
        thresholds: Option<Thresholds>,
        (settings, seed): (&Settings, u64),
        progress: &dyn Progress,
    ) -> Result<Self> {
        let learner = SparseLogistic {
            epochs: settings.number("ngram_epochs", 2, 1..=100)?,
            rate: settings.number("ngram_rate", 1.4, 1e-3..=100.0)?,
            caution: settings.number("ngram_caution", 0.02, 1e-6..=1e3)?,
        };
        let insistence = settings.number("insist", INSISTENCE, 0..=10)?;
        settings.finish()?;
        let example = |((url, &label), &weight): ((&Url, &u32), &f32)| {
            Example::plain(url.clone().into_owned(), label == 1, weight)
        };
        let examples: Vec<Example> = urls.iter().zip(labels).zip(weights).map(example).collect();
        let (mut model, mut taught) =
            (self.clone(), examples.iter().filter(|example| example.weight > 0.0).collect::<Vec<_>>());
        for pass in 0..=insistence {
            let learner = SparseLogistic { rate: learner.rate * 2f32.powi(pass), ..learner };
            model.grams.iter_mut().for_each(|grams| grams.learn_on(&taught, &self.lexicon, learner, seed));
            let is_wrong = |(example, margin): &(&Example, f32)| {
                example.weight > 0.0
                    && is_malicious(*margin, &example.url, thresholds) != example.is_malicious
            };
            taught = examples
                .iter()
                .zip(model.margins(urls))
                .filter(is_wrong)
                .map(|(example, _)| example)
                .collect();
        }
        if !taught.is_empty() {
            progress.note(&format!(
                "it still judges {} of the new rows wrongly; --allow and --block settle single URLs",
                taught.len()
            ));
        }
        Ok(model)
    }
}
