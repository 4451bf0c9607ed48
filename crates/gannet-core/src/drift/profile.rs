//! What a model's features and scores looked like when it was made.

use gannet_learn::{Matrix, Model};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::file::Section;

const BINS: usize = 10;
const MOST_THREATS: usize = 2000;
/// The most rows that are worth profiling.
pub(crate) const PROFILED_ROWS: usize = 50_000;

/// Histograms of rows that the model did not learn from, benign rows and threats apart.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Profile {
    /// One for each feature, and last the raw score's.
    pub(super) columns: Vec<Histogram>,
    /// Some threats' raw scores, falling, each with whether it is a bare host.
    pub threats: Vec<(f32, bool)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Histogram {
    /// The highest value of each bin. Higher values have the next bin, and missing ones the last.
    tops: Vec<f32>,
    /// Benign rows, then threats.
    pub counts: [Vec<u32>; 2],
}

impl Section for Profile {
    const NAME: &str = "profile";
}

/// Rows as a model saw them.
#[derive(Default)]
pub(crate) struct Sight {
    pub features: Matrix,
    pub margins: Vec<f32>,
}

impl Sight {
    pub fn new(learner: &Model, features: Matrix) -> Self {
        Self { margins: if features.rows() > 0 { learner.margins(&features) } else { Vec::new() }, features }
    }

    pub fn append(&mut self, more: Self) {
        let mut columns = std::mem::take(&mut self.features).into_columns();
        columns.resize(columns.len().max(more.features.width()), Vec::new());
        columns.iter_mut().zip(more.features.into_columns()).for_each(|(column, more)| column.extend(more));
        self.features = Matrix::from_columns(columns);
        self.margins.extend(more.margins);
    }

    /// In the order of a profile's columns.
    pub(super) fn columns(&self) -> impl IndexedParallelIterator<Item = &Vec<f32>> {
        self.features.columns().par_iter().chain([&self.margins])
    }
}

impl Histogram {
    fn new(values: &[f32], is_threat: &[bool]) -> Self {
        // Each side's own deciles, so that the rarer side is resolved too.
        let deciles = |side: bool| {
            let own = values.iter().zip(is_threat).filter(|(value, own)| value.is_finite() && **own == side);
            let mut sorted: Vec<f32> = own.map(|(&value, _)| value).collect();
            sorted.sort_unstable_by(f32::total_cmp);
            let places = (1..=BINS).filter_map(|bin| (sorted.len() * bin / BINS).checked_sub(1));
            places.map(|place| sorted[place]).collect::<Vec<f32>>()
        };
        let mut tops = [deciles(false), deciles(true)].concat();
        tops.sort_unstable_by(f32::total_cmp);
        tops.dedup();
        let empty = Self { counts: Default::default(), tops };
        let count = |side: bool| {
            empty.count(values.iter().zip(is_threat).filter(|own| *own.1 == side).map(|own| own.0))
        };
        Self { counts: [false, true].map(count), ..empty }
    }

    fn count<'v>(&self, values: impl Iterator<Item = &'v f32>) -> Vec<u32> {
        let mut counts = vec![0; self.tops.len() + 2];
        values.for_each(|&value| counts[self.bin(value)] += 1);
        counts
    }

    pub fn bin(&self, value: f32) -> usize {
        if value.is_nan() { self.tops.len() + 1 } else { self.tops.partition_point(|&top| top < value) }
    }

    /// A bin's values, in words.
    pub fn describe(&self, bin: usize) -> String {
        let short = |bin: usize| self.tops.get(bin).map(|top| format!("{top:.3e}").parse().unwrap_or(*top));
        match (bin.checked_sub(1).and_then(short), short(bin)) {
            _ if bin > self.tops.len() => "missing or new".into(),
            (Some(low), Some(high)) => format!("over {low}, up to {high}"),
            (None, Some(high)) => format!("up to {high}"),
            (Some(low), None) => format!("over {low}"),
            (None, None) => "present".into(),
        }
    }
}

impl Profile {
    pub fn new(sight: &Sight, is_threat: &[bool], is_bare: impl Fn(usize) -> bool) -> Self {
        let rows = (0..is_threat.len()).filter(|&row| is_threat[row]);
        let mut threats: Vec<(f32, bool)> = rows.map(|row| (sight.margins[row], is_bare(row))).collect();
        threats.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let step = threats.len().div_ceil(MOST_THREATS).max(1);
        Self {
            columns: sight.columns().map(|values| Histogram::new(values, is_threat)).collect(),
            threats: threats.into_iter().skip(step / 2).step_by(step).collect(),
        }
    }

    /// `known`, with its benign rows replaced by those in `sight`.
    pub fn with_benign(known: Option<&Self>, sight: &Sight) -> Self {
        let Some(known) = known else {
            return Self::new(sight, &vec![false; sight.margins.len()], |_| false);
        };
        let mut profile = known.clone();
        profile
            .columns
            .par_iter_mut()
            .zip(sight.columns())
            .for_each(|(own, values)| own.counts[0] = own.count(values.iter()));
        profile
    }

    /// The profile for a refit that has learned from these threats, given the `sight` of the same
    /// rows by it. Threats stay as they looked when new, but in columns whose scale the refit has moved.
    pub fn refitted(mut self, sight: &Sight, is_threat: &[bool], is_bare: impl Fn(usize) -> bool) -> Self {
        const MOST_MOVED: f64 = 0.1;
        let (Self { columns, threats }, mut has_moved) = (Self::new(sight, is_threat, is_bare), false);
        for ((before, after), values) in
            self.columns.iter_mut().zip(columns).zip(sight.columns().collect::<Vec<_>>())
        {
            let benign = before.count(values.iter().zip(is_threat).filter(|own| !own.1).map(|own| own.0));
            let moved: u32 =
                benign.iter().zip(&before.counts[0]).map(|(now, then)| now.saturating_sub(*then)).sum();
            has_moved = f64::from(moved) > MOST_MOVED * f64::from(benign.iter().sum::<u32>());
            match has_moved {
                true => *before = after,
                false => before.counts[0] = benign,
            }
        }
        // The last column is the score's.
        if has_moved { Self { threats, ..self } } else { self }
    }

    pub fn is_sound(&self, width: usize) -> bool {
        let is_sound = |own: &Histogram| own.counts.iter().all(|counts| counts.len() == own.tops.len() + 2);
        self.columns.len() == width + 1
            && self.columns.iter().all(|own| own.tops.len() <= 2 * BINS && is_sound(own))
    }

    /// The value below which `share` of a feature's values lay, roughly.
    pub fn value_at(&self, feature: usize, share: f64) -> f32 {
        let Histogram { tops, counts: [benign, threats] } = &self.columns[feature];
        let counts = || benign.iter().zip(threats).map(|(&a, &b)| f64::from(a) + f64::from(b));
        let mut left = share * counts().sum::<f64>();
        let bin = counts().position(|count| {
            left -= count;
            left < 0.0
        });
        bin.and_then(|bin| tops.get(bin)).copied().unwrap_or(f32::NAN)
    }
}
