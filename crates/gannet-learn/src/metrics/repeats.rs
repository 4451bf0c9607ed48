//! Intervals and tests over repeated random splits.
//!
//! The splits share most of their rows, so a plain t-test would be far too sure. Both functions
//! widen the variance as Nadeau and Bengio (2003) propose.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// A mean over repeats.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// Half the width of its 95% interval; there is none for a single repeat.
    pub margin: Option<f64>,
}

fn spread(values: &[f64], test_share: f64) -> Option<(StudentsT, f64)> {
    let repeats = values.len() as f64;
    let distribution = StudentsT::new(0.0, 1.0, repeats - 1.0).ok()?;
    Some((distribution, (values.variance() * (1.0 / repeats + test_share / (1.0 - test_share))).sqrt()))
}

/// The mean of `values`, each measured on a random `test_share` of the same rows.
pub fn estimate(values: &[f64], test_share: f64) -> Estimate {
    let margin =
        spread(values, test_share).map(|(distribution, error)| distribution.inverse_cdf(0.975) * error);
    Estimate { mean: values.mean(), margin }
}

/// The two-sided p-value that `a` and `b`, measured on the same splits, have equal means.
pub fn paired_p_value(a: &[f64], b: &[f64], test_share: f64) -> Option<f64> {
    let differences: Vec<f64> = a.iter().zip(b).map(|(a, b)| a - b).collect();
    let (distribution, error) = spread(&differences, test_share)?;
    let gap = differences.as_slice().mean().abs();
    Some(if gap == 0.0 { 1.0 } else { 2.0 * distribution.sf(gap / error) })
}
