//! Comparing live features and scores with those that a model was made on.
//!
//! Training data holds far more threats than traffic does, and that alone is no drift. So the
//! reference mixes the profile's benign rows and threats in the ratio that the live scores suggest.

mod profile;

use std::sync::Mutex;

use gannet_io::Source;
use gannet_url::Url;
use rayon::prelude::*;
use serde::Serialize;

pub(crate) use profile::{PROFILED_ROWS, Profile, Sight};

use crate::detector::Kind;
use crate::{Detector, Error, Progress, Records, Result, Scanner};
use profile::Histogram;

/// The population stability index from which a shift is commonly called large.
const LARGE_SHIFT: f64 = 0.25;
const FEWEST_ROWS: f64 = 100.0;

/// Counts of live rows, in the bins of a model's profile. It can be shared between threads.
#[derive(Debug)]
pub struct Drift {
    counts: Mutex<Vec<Vec<f64>>>,
    /// The rows at which all counts are halved, so that recent rows prevail.
    memory: f64,
}

/// How far live rows are from a model's own.
#[derive(Debug, Clone, Serialize)]
pub struct DriftReport {
    /// The live rows compared.
    pub rows: u64,
    /// Whether the scores or any feature that the model uses have shifted much.
    pub drifted: bool,
    /// The share of threats that best accounts for the live scores.
    pub threat_share: f64,
    /// The shift of the raw scores.
    pub score: Shift,
    /// The shift of each feature, the largest first.
    pub features: Vec<Shift>,
}

/// How far one column has moved.
#[derive(Debug, Clone, Serialize)]
pub struct Shift {
    /// The column.
    pub name: String,
    /// The population stability index, less what chance alone gives samples of these sizes.
    pub psi: f64,
    /// Whether that is 0.25 or more.
    pub drifted: bool,
    /// The feature's share of the model's importance.
    pub importance: f32,
    /// The range whose share of the rows grew the most, in words.
    pub change: String,
}

impl Detector {
    fn profile(&self) -> Result<&Profile> {
        let advice = "the model has no record of its training rows; `gannet calibrate` gives it one of your own traffic";
        self.profile.as_ref().ok_or(Error::Refused(advice.into()))
    }

    /// The names of the columns that its profile covers.
    pub(crate) fn profiled_names(&self) -> Vec<String> {
        match &self.kind {
            Kind::Url(model) => model.schema.features.clone(),
            Kind::Table(model) if model.schema.payload.is_some() => Vec::new(),
            Kind::Table(model) => model.schema.names(),
            Kind::Network(model) => model.schema.features.clone(),
        }
    }

    /// The valid records that `is_wanted` picks by position, as the model sees them.
    pub(crate) fn sight(&self, records: &Records, is_wanted: impl Fn(usize) -> bool) -> Sight {
        match (&self.kind, records.reading()) {
            (Kind::Table(model), Some(reading)) => {
                let valid = (0..reading.faults.len() as u32)
                    .filter(|&row| reading.faults[row as usize].is_none() && is_wanted(row as usize));
                model.sight(reading.features.select(&valid.collect::<Vec<_>>()))
            }
            _ => self.sight_of_urls(
                records
                    .urls()
                    .iter()
                    .enumerate()
                    .filter(|(row, url)| url.fault.is_none() && is_wanted(*row))
                    .map(|(_, url)| &*url.text),
            ),
        }
    }

    fn sight_of_urls<'t>(&self, texts: impl Iterator<Item = &'t str>) -> Sight {
        let Kind::Url(model) = &self.kind else { return Sight::default() };
        let urls = texts.filter_map(|text| Url::parse(text).ok()).map(|url| url.target().unwrap_or(url));
        model.sight(&urls.collect::<Vec<_>>())
    }

    /// Compares the records of `inputs` with those that the model was made on.
    pub fn drift(&self, inputs: &[String], progress: &dyn Progress) -> Result<DriftReport> {
        let drift = Drift::new(self, f64::INFINITY)?;
        if let Kind::Network(model) = &self.kind {
            drift.add(self, &model.sight_of_traffic(inputs, progress)?);
        } else {
            let scanner = Scanner::without_reasons(self, None)?;
            for input in inputs {
                progress.stage(&format!("reading {input}"));
                let batches = scanner.open(Source::open(input)?, None)?.par_bridge();
                batches.try_for_each(|records| records.map(|records| drift.observe(self, &records, 1)))?;
            }
        }
        drift
            .report(self)
            .ok_or(Error::Refused(format!("drift takes at least {FEWEST_ROWS} valid records to judge")))
    }
}

impl Drift {
    /// Starts counting for `detector`, which every later call must be given too. Rows fade after about
    /// `memory` more have come.
    pub fn new(detector: &Detector, memory: f64) -> Result<Self> {
        let counts = detector.profile()?.columns.iter().map(|own| vec![0.0; own.counts[0].len()]);
        Ok(Self { counts: Mutex::new(counts.collect()), memory })
    }

    /// Counts every `step`th of some records.
    pub fn observe(&self, detector: &Detector, records: &Records, step: usize) {
        self.add(detector, &detector.sight(records, |row| row.is_multiple_of(step)));
    }

    /// Counts some URLs.
    pub fn observe_urls<'t>(&self, detector: &Detector, urls: impl Iterator<Item = &'t str>) {
        self.add(detector, &detector.sight_of_urls(urls));
    }

    pub(crate) fn add(&self, detector: &Detector, sight: &Sight) {
        let Some(profile) = detector.profile.as_ref().filter(|_| !sight.margins.is_empty()) else { return };
        let columns = sight.features.columns().iter().chain([&sight.margins]).zip(&profile.columns);
        let bins: Vec<Vec<u8>> =
            columns.map(|(values, own)| values.iter().map(|&value| own.bin(value) as u8).collect()).collect();
        let mut counts = self.counts.lock().expect("no holder panics");
        for (counts, bins) in counts.iter_mut().zip(bins) {
            bins.into_iter().for_each(|bin| counts[usize::from(bin)] += 1.0);
        }
        if counts[0].iter().sum::<f64>() > 2.0 * self.memory {
            counts.iter_mut().flatten().for_each(|count| *count /= 2.0);
        }
    }

    /// `None` until a hundred rows have been counted.
    pub fn report(&self, detector: &Detector) -> Option<DriftReport> {
        let (profile, counts) =
            (detector.profile.as_ref()?, self.counts.lock().expect("no holder panics").clone());
        let rows = Some(counts[0].iter().sum::<f64>()).filter(|&rows| rows >= FEWEST_ROWS)?;
        let threat_share = threat_share(profile.columns.last()?, counts.last()?);
        let importance = |name: &str| {
            detector.provenance.importance.iter().find(|own| own.0 == name).map_or(0.0, |own| own.1)
        };
        let names = detector
            .profiled_names()
            .into_iter()
            .map(|name| (importance(&name), name))
            .chain([(1.0, "score".into())]);
        let columns = profile.columns.iter().zip(&counts).zip(names);
        let mut features: Vec<Shift> = columns
            .map(|((own, live), (importance, name))| Shift {
                name,
                importance,
                ..shift(own, live, threat_share)
            })
            .collect();
        let score = features.pop()?;
        features.sort_by(|a, b| b.psi.total_cmp(&a.psi));
        let drifted =
            score.drifted || features.iter().any(|feature| feature.drifted && feature.importance > 0.0);
        Some(DriftReport { rows: rows as u64, drifted, threat_share, score, features })
    }
}

/// Each bin's share of the rows, with half a row added so that none is zero; and the number of rows.
fn shares(counts: impl ExactSizeIterator<Item = f64> + Clone) -> (Vec<f64>, f64) {
    let (rows, bins) = (counts.clone().sum::<f64>(), counts.len() as f64);
    (counts.map(|count| (count + 0.5) / (rows + bins / 2.0)).collect(), rows)
}

fn sides(histogram: &Histogram) -> [(Vec<f64>, f64); 2] {
    histogram.counts.each_ref().map(|counts| shares(counts.iter().map(|&count| count.into())))
}

/// The likeliest mixture of the benign rows' scores and the threats', by expectation-maximisation.
fn threat_share(scores: &Histogram, live: &[f64]) -> f64 {
    let [(benign, benign_rows), (threats, threat_rows)] = sides(scores);
    let start = if benign_rows.min(threat_rows) > 0.0 { 0.5 } else { f64::from(threat_rows > 0.0) };
    (0..200).fold(start, |share, _| {
        let of_threats = |bin: usize| {
            live[bin] * share * threats[bin] / (share * threats[bin] + (1.0 - share) * benign[bin])
        };
        (0..live.len()).map(of_threats).sum::<f64>() / live.iter().sum::<f64>()
    })
}

fn shift(histogram: &Histogram, live: &[f64], threat_share: f64) -> Shift {
    let ([(benign, benign_rows), (threats, threat_rows)], (now, rows)) =
        (sides(histogram), shares(live.iter().copied()));
    let then: Vec<f64> = benign
        .iter()
        .zip(&threats)
        .map(|(benign, threat)| benign + threat_share * (threat - benign))
        .collect();
    let index: f64 = now.iter().zip(&then).map(|(now, then)| (now - then) * (now / then).ln()).sum();
    let noise = 1.0 / rows
        + (1.0 - threat_share).powi(2) / benign_rows.max(1.0)
        + threat_share.powi(2) / threat_rows.max(1.0);
    let psi = (index - (live.len() - 1) as f64 * noise).max(0.0);
    let bin = gannet_learn::metrics::argmax(
        &now.iter().zip(&then).map(|(now, then)| now - then).collect::<Vec<_>>(),
    );
    let change = format!(
        "{}: {:.1}% of rows, was {:.1}%",
        histogram.describe(bin),
        100.0 * now[bin],
        100.0 * then[bin]
    );
    Shift { name: String::new(), psi, drifted: psi >= LARGE_SHIFT, importance: 0.0, change }
}
