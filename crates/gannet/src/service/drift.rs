//! Sampling what the service judges, to compare it with what the models were trained on.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use gannet_core::network::AlertKind;
use gannet_core::{Detector, Drift, DriftReport, Records, Row};

use crate::models::Models;

/// The first records all count, so that a quiet service has figures soon. Later ones are sampled.
const UNSAMPLED: usize = 5000;
const STEP: usize = 32;
/// In sampled records.
const MEMORY: f64 = 10_000.0;

/// What one model has judged.
pub struct Sample {
    model: String,
    /// `None` for a model that has no record of its training rows.
    pub drift: Option<Drift>,
    offered: AtomicUsize,
}

const KINDS: [&str; 3] = ["table", "url", "network"];
const NETWORK: usize = 2;

/// A sample for each of the kinds of model. Reloading a list does not reset them.
#[derive(Default)]
pub struct Samples([Mutex<Option<Arc<Sample>>>; 3]);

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
    fn of<'m>(&self, models: &'m Models, kind: usize) -> Option<(Arc<Sample>, &'m Detector)> {
        let (detector, id) = match kind {
            NETWORK => (models.network(), models.id_of(AlertKind::Scan)),
            _ => {
                let mut known = models.detectors.iter().zip(models.summaries());
                let (detector, summary) = known.find(|(_, summary)| summary.kind == KINDS[kind])?;
                (detector, summary.id.as_str())
            }
        };
        let mut slot = self.0[kind].lock().ok()?;
        slot.take_if(|sample| sample.model != id);
        let start =
            || Sample { model: id.into(), drift: Drift::new(detector, MEMORY).ok(), offered: 0.into() };
        Some((slot.get_or_insert_with(|| start().into()).clone(), detector))
    }

    /// The sample that takes every window of uploaded traffic.
    pub fn of_traffic(&self, models: &Models) -> Option<Arc<Sample>> {
        Some(self.of(models, NETWORK)?.0)
    }

    /// Takes the `rows` of a scan, which came from `records` if they are those of a table.
    pub fn offer(&self, models: &Models, rows: &[Row], records: Option<&Records>) {
        let is_url = rows.iter().any(|row| row.url.is_some());
        let Some((sample, detector)) = self.of(models, is_url.into()) else { return };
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
        let is_started = |&kind: &usize| self.0[kind].lock().is_ok_and(|slot| slot.is_some());
        (0..KINDS.len()).filter(is_started).filter_map(|kind| {
            let (sample, detector) = self.of(models, kind)?;
            Some((KINDS[kind], sample.drift.as_ref()?.report(detector)?))
        })
    }
}
