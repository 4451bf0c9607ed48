//! Sampling what the service judges, to compare it with what the models were trained on.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use gannet_core::{Detector, Drift, DriftReport, Records, Row};

use crate::models::Models;

/// The first records all count, so that a quiet service has figures soon. Later ones are sampled.
const UNSAMPLED: usize = 5000;
const STEP: usize = 32;
/// In sampled records.
const MEMORY: f64 = 10_000.0;

struct Sample {
    model: String,
    /// `None` for a model that has no record of its training rows.
    drift: Option<Drift>,
    offered: AtomicUsize,
}

/// A sample for the URL model, and one for the table model. Reloading a list does not reset them.
#[derive(Default)]
pub struct Samples([Mutex<Option<Arc<Sample>>>; 2]);

impl Sample {
    /// The first of `count` more records to take, and the step from there.
    fn pick(&self, count: usize) -> (usize, usize) {
        match self.offered.fetch_add(count, Ordering::Relaxed) {
            ..UNSAMPLED => (0, 1),
            before => (before.next_multiple_of(STEP) - before, STEP),
        }
    }
}

impl Samples {
    fn of<'m>(&self, models: &'m Models, is_url: bool) -> Option<(Arc<Sample>, &'m Detector)> {
        let mut known = models.detectors.iter().zip(models.summaries());
        let (detector, summary) = known.find(|(detector, _)| detector.is_url() == is_url)?;
        let mut slot = self.0[usize::from(is_url)].lock().ok()?;
        slot.take_if(|sample| sample.model != summary.id);
        let start = || Sample {
            model: summary.id.clone(),
            drift: Drift::new(detector, MEMORY).ok(),
            offered: 0.into(),
        };
        Some((slot.get_or_insert_with(|| start().into()).clone(), detector))
    }

    /// Takes the `rows` of a scan, which came from `records` if they are those of a table.
    pub fn offer(&self, models: &Models, rows: &[Row], records: Option<&Records>) {
        let is_url = rows.iter().any(|row| row.url.is_some());
        let Some((sample, detector)) = self.of(models, is_url) else { return };
        let ((first, step), Some(drift)) = (sample.pick(rows.len()), &sample.drift) else { return };
        match records.filter(|_| !is_url) {
            _ if first >= rows.len() => {}
            Some(records) => drift.observe(detector, records, step),
            None => {
                let picked = rows[first..]
                    .iter()
                    .step_by(step)
                    .filter(|row| row.message().is_none() && row.error.is_none());
                drift.observe_urls(detector, picked.filter_map(|row| row.url.as_deref()));
            }
        }
    }

    /// Each kind of model that has seen enough, with its report.
    pub fn reports(&self, models: &Models) -> impl Iterator<Item = (&'static str, DriftReport)> {
        [("url", true), ("table", false)].into_iter().filter_map(|(kind, is_url)| {
            let (sample, detector) = self.of(models, is_url)?;
            Some((kind, sample.drift.as_ref()?.report(detector)?))
        })
    }
}
