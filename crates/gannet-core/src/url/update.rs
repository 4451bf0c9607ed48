//! Updating a URL model: its n-gram weights move, and its learner stays.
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
use crate::{Reason, Result};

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
    pub fn with_learner(&self, learner: Model) -> Self {
        Self { learner, attribution: OnceLock::new(), ..self.clone() }
    }

    pub fn with_new_grams(
        &self,
        urls: &[Url],
        labels: &[u32],
        weights: &[f32],
        settings: &Settings,
    ) -> Result<Self> {
        let sway = Sway {
            rate: settings.number("ngram_rate", 2.0, 0.0..=100.0)?,
            doubt: settings.number("ngram_doubt", 5.0, 1e-3..=1e6)?,
            memory: settings.number("ngram_memory", 0.1, 0.0..=1e3)?,
        };
        settings.finish()?;
        let (mut model, examples) = (self.clone(), examples(urls, labels, weights));
        model
            .grams
            .iter_mut()
            .for_each(|grams| grams.learn_on(&examples.iter().collect::<Vec<_>>(), &self.lexicon, sway));
        Ok(model)
    }

    /// Remembers the URLs that it judges wrongly, by their last label. Returns how many those are.
    pub fn remember(
        &mut self,
        urls: &[Url],
        labels: &[u32],
        weights: &[f32],
        thresholds: Option<Thresholds>,
    ) -> usize {
        let examples = examples(urls, labels, weights);
        let latest: BTreeMap<u64, &Example> =
            examples.iter().map(|example| (key(&example.url), example)).collect();
        self.remembered.0.retain(|key, _| !latest.contains_key(key));
        let margins = self.margins(&latest.values().map(|example| example.url.clone()).collect::<Vec<_>>());
        let Thresholds { usual, hosts } = thresholds.unwrap_or(Thresholds { usual: 0.0, hosts: 0.0 });
        let settled = [usual.min(hosts).min(0.0) - CLEARANCE, usual.max(hosts).max(0.0) + CLEARANCE];
        let is_wrong = |((_, example), margin): &((u64, &Example), f32)| {
            is_malicious(*margin, &example.url, thresholds) != example.is_malicious
        };
        let wrong: Vec<_> = latest.into_iter().zip(margins).filter(is_wrong).collect();
        self.remembered.0.extend(
            wrong.iter().map(|((key, example), _)| (*key, settled[usize::from(example.is_malicious)])),
        );
        wrong.len()
    }
}

fn examples<'u>(urls: &[Url<'u>], labels: &[u32], weights: &[f32]) -> Vec<Example<'u>> {
    let rows = urls.iter().zip(labels).zip(weights).filter(|(_, weight)| **weight > 0.0);
    rows.map(|((url, &label), &weight)| Example::plain(url.clone(), label == 1, weight)).collect()
}
