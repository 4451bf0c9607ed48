//! Turning raw scores into probabilities, and false-alarm budgets into thresholds.

use serde::{Deserialize, Serialize};

use crate::linear::Logistic;
use crate::{Dataset, Matrix};

/// Platt scaling: a rising logistic curve, so it never changes how rows rank.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Platt {
    /// The factor on the raw score.
    pub slope: f64,
    /// The log-odds at a raw score of zero.
    pub intercept: f64,
}

impl Platt {
    /// Reads raw scores as log-odds.
    pub const IDENTITY: Self = Self { slope: 1.0, intercept: 0.0 };

    /// Fits the curve to held-back rows; without a rising fit it is [`Self::IDENTITY`].
    pub fn fit(margins: &[f32], is_positive: &[bool]) -> Self {
        let labels = is_positive.iter().map(|&positive| positive.into()).collect();
        let data = Dataset::new(Matrix::from_columns(vec![margins.to_vec()]), labels);
        if data.check(&data.weights).is_err() {
            return Self::IDENTITY;
        }
        let line = Logistic::default().fit(&data, &data.weights);
        let ends = line.margins(&Matrix::from_columns(vec![vec![0.0, 1.0]]));
        let fitted = Self { slope: f64::from(ends[1] - ends[0]), intercept: ends[0].into() };
        if fitted.is_valid() { fitted } else { Self::IDENTITY }
    }

    /// Whether the curve is finite and rising.
    pub fn is_valid(&self) -> bool {
        self.slope > 0.0 && self.slope.is_finite() && self.intercept.is_finite()
    }

    /// The probability at a raw score.
    pub fn probability(&self, margin: f32) -> f64 {
        1.0 / (1.0 + (-(self.slope * f64::from(margin) + self.intercept)).exp())
    }
}

/// The upper quantiles of benign rows' raw scores, from which any false-alarm budget gives a
/// threshold.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Quantiles {
    rows: u64,
    /// Falling raw scores, each with the share of benign weight that scores above it.
    steps: Vec<(f32, f64)>,
}

impl Quantiles {
    /// A budget must allow this many false alarms among the calibration rows to be measurable.
    const LEAST_ALARMS: f64 = 3.0;

    /// Summarises benign rows given as raw score and weight.
    pub fn new(mut benign: Vec<(f32, f32)>) -> Self {
        benign.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.total_cmp(&b.1)));
        let total: f64 = benign.iter().map(|&(_, weight)| f64::from(weight)).sum();
        let mut steps: Vec<(f32, f64)> = Vec::new();
        let mut above = 0.0;
        for tied in benign.chunk_by(|a, b| a.0 == b.0) {
            // Steps half a percent apart bound the table's size and lose little of any budget.
            if steps.last().is_none_or(|&(_, share)| above / total > share * 1.005) {
                steps.push((tied[0].0, above / total));
            }
            above += tied.iter().map(|&(_, weight)| f64::from(weight)).sum::<f64>();
        }
        Self { rows: benign.len() as u64, steps }
    }

    /// The number of benign rows behind the quantiles.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The smallest budget that the rows support.
    pub fn finest_rate(&self) -> f64 {
        Self::LEAST_ALARMS / self.rows as f64
    }

    /// The raw score that at most `rate` of benign rows exceed, if the rows support that rate.
    pub fn threshold(&self, rate: f64) -> Option<f32> {
        let within = self.steps.partition_point(|&(_, share)| share <= rate);
        (rate >= self.finest_rate() && within > 0).then(|| self.steps[within - 1].0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::uniform;

    #[test]
    fn thresholds_spend_the_budget_without_passing_it() {
        let scores: Vec<f32> = (0..20_000).map(|row| uniform(1, row) as f32).collect();
        let quantiles = Quantiles::new(scores.iter().map(|&score| (score, 1.0)).collect());
        for rate in [0.001, 0.01, 0.3] {
            let threshold = quantiles.threshold(rate).unwrap();
            let spent = scores.iter().filter(|&&score| score > threshold).count() as f64 / 20_000.0;
            assert!(spent <= rate && spent > rate * 0.94, "{spent} of {rate}");
        }
        assert_eq!(quantiles.threshold(0.000_1), None);
        assert_eq!(Quantiles::default().threshold(0.5), None);
    }

    #[test]
    fn platt_recovers_a_known_curve() {
        let truth = Platt { slope: 0.5, intercept: -1.0 };
        let margins: Vec<f32> = (0..40_000).map(|row| uniform(2, row) as f32 * 16.0 - 8.0).collect();
        let labels: Vec<bool> =
            margins.iter().zip(0..).map(|(&m, row)| uniform(3, row) < truth.probability(m)).collect();
        let fitted = Platt::fit(&margins, &labels);
        assert!((fitted.slope - 0.5).abs() < 0.02 && (fitted.intercept + 1.0).abs() < 0.05, "{fitted:?}");
    }
}
