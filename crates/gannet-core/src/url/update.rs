//! Updating a URL model: its n-gram weights learn on, and its learner stays.
//!
//! Each weight moves less the more benign URLs held its n-gram in training. That count stands in
//! for the lost data: what is common among benign URLs stays put, and what is new learns fast.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use gannet_learn::{Model, Settings};
use gannet_url::Url;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::corpus::Example;
use super::gram_table::Sway;
use super::{UrlModel, is_malicious};
use crate::decision::Thresholds;
use crate::file::Section;
use crate::{Progress, Reason, Result};

/// How far on the right side of its threshold a remembered URL scores.
const CLEARANCE: f32 = 3.0;

/// Raw scores for the URLs that an update's weights alone would still judge wrongly, by their hash.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Remembered(BTreeMap<u64, f32>);

impl Section for Remembered {
    const NAME: &str = "url-corrections";
}

fn key(url: &Url) -> u64 {
    let (path, query) = url.path_and_query();
    [url.short_host(), path, query].iter().fold(0, |seed, part| xxh3_64_with_seed(part.as_bytes(), seed))
}

impl Remembered {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn margin(&self, url: &Url) -> Option<f32> {
        if self.is_empty() { None } else { self.0.get(&key(url)).copied() }
    }

    /// Makes `reasons` sum to the remembered score of their URL, if it has one.
    pub fn explain(&self, url: &Url, reasons: &mut Vec<Reason>) {
        if let Some(margin) = self.margin(url) {
            let rest: f32 = reasons.iter().map(|reason| reason.contribution).sum();
            reasons.insert(
                0,
                Reason::new("this very URL was labelled in an update of the model".into(), margin - rest),
            );
        }
    }
}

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
        settings: &Settings,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let sway = Sway {
            rate: settings.number("ngram_rate", 1.0, 0.0..=100.0)?,
            doubt: settings.number("ngram_doubt", 2.0, 1e-3..=1e6)?,
            memory: settings.number("ngram_memory", 0.05, 0.0..=1e3)?,
        };
        settings.finish()?;
        let example = |((url, &label), &weight): ((&Url, &u32), &f32)| {
            Example::plain(url.clone().into_owned(), label == 1, weight)
        };
        let examples: Vec<Example> = urls.iter().zip(labels).zip(weights).map(example).collect();
        let (mut model, taught) =
            (self.clone(), examples.iter().filter(|example| example.weight > 0.0).collect::<Vec<_>>());
        model.grams.iter_mut().for_each(|grams| grams.learn_on(&taught, &self.lexicon, sway));

        // The last label of a URL stands.
        let latest: BTreeMap<u64, &Example> =
            taught.iter().map(|&example| (key(&example.url), example)).collect();
        model.remembered.0.retain(|key, _| !latest.contains_key(key));
        let margins = model.margins(&latest.values().map(|example| example.url.clone()).collect::<Vec<_>>());
        let Thresholds { usual, hosts } = thresholds.unwrap_or(Thresholds { usual: 0.0, hosts: 0.0 });
        let settled = [usual.min(hosts).min(0.0) - CLEARANCE, usual.max(hosts).max(0.0) + CLEARANCE];
        let is_wrong = |((_, example), margin): &((u64, &Example), f32)| {
            is_malicious(*margin, &example.url, thresholds) != example.is_malicious
        };
        let wrong: Vec<_> = latest.into_iter().zip(margins).filter(is_wrong).collect();
        if !wrong.is_empty() {
            progress.note(&format!(
                "{} of the new URLs did not sway it enough, and are remembered one by one",
                wrong.len()
            ));
        }
        model.remembered.0.extend(
            wrong.iter().map(|((key, example), _)| (*key, settled[usize::from(example.is_malicious)])),
        );
        Ok(model)
    }
}
