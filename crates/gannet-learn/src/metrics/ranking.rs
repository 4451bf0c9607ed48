//! Measures of how scores rank rows.

use rayon::prelude::*;
use serde::Serialize;

use super::{ratio, wilson};

/// The counts of false and true alarms as the threshold falls through each distinct score.
#[derive(Debug, Clone)]
pub struct Ranking {
    points: Vec<(f64, f64)>,
    negatives: f64,
    positives: f64,
}

/// The best recall within a false-alarm rate.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct RecallAtRate {
    /// The false-alarm rate allowed.
    pub fpr: f64,
    /// The recall reached.
    pub recall: f64,
    /// The lower end of a 95% interval.
    pub low: f64,
    /// The upper end of a 95% interval.
    pub high: f64,
}

impl Ranking {
    /// Ranks pairs of score and "is positive". `None` unless both kinds of row are there.
    pub fn new(rows: impl IntoIterator<Item = (f64, bool)>) -> Option<Self> {
        let mut rows: Vec<_> = rows.into_iter().collect();
        rows.par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let (mut negatives, mut positives) = (0.0, 0.0);
        let mut points = vec![(0.0, 0.0)];
        for tied in rows.chunk_by(|a, b| a.0 == b.0) {
            let found = tied.iter().filter(|row| row.1).count();
            positives += found as f64;
            negatives += (tied.len() - found) as f64;
            points.push((negatives, positives));
        }
        (negatives > 0.0 && positives > 0.0).then_some(Self { points, negatives, positives })
    }

    /// The area under the ROC curve.
    pub fn roc_auc(&self) -> f64 {
        let area: f64 =
            self.points.array_windows().map(|[from, to]| (to.0 - from.0) * (from.1 + to.1) / 2.0).sum();
        area / (self.negatives * self.positives)
    }

    /// The area under the precision-recall curve, as average precision.
    pub fn pr_auc(&self) -> f64 {
        let step_area = |step: &[(f64, f64)]| (step[1].1 - step[0].1) * step[1].1 / (step[1].0 + step[1].1);
        self.points.windows(2).map(step_area).sum::<f64>() / self.positives
    }

    /// The best recall with at most `fpr` false alarms.
    ///
    /// Its interval joins two sources of chance in quadrature: which positive rows were drawn, and
    /// where the few negative rows above the threshold put it.
    pub fn recall_at(&self, fpr: f64) -> RecallAtRate {
        let recall_within = |rate: f64| {
            let within = self.points.partition_point(|point| point.0 / self.negatives <= rate);
            self.points[within.max(1) - 1].1 / self.positives
        };
        let recall = recall_within(fpr);
        let drawn = wilson(recall * self.positives, self.positives);
        let rates = wilson(fpr * self.negatives, self.negatives);
        let low = recall - (recall - drawn.0).hypot(recall - recall_within(rates.0));
        let high = recall + (drawn.1 - recall).hypot(recall_within(rates.1) - recall);
        RecallAtRate { fpr, recall, low: low.max(0.0), high: high.min(1.0) }
    }

    /// Pairs of false-alarm rate and recall.
    pub fn roc_curve(&self) -> impl Iterator<Item = (f64, f64)> {
        self.points.iter().map(|point| (point.0 / self.negatives, point.1 / self.positives))
    }

    /// Pairs of recall and precision.
    pub fn pr_curve(&self) -> impl Iterator<Item = (f64, f64)> {
        self.points[1..].iter().map(|point| (point.1 / self.positives, ratio(point.1, point.0 + point.1)))
    }
}
