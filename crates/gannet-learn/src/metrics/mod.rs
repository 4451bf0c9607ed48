//! Measures of a classifier. Where scikit-learn or imbalanced-learn has one, ours equals it.

mod confusion;
mod ranking;
mod repeats;

pub use confusion::{Averages, Binary, Confusion};
pub use ranking::{Ranking, RecallAtRate};
pub use repeats::{Estimate, estimate, paired_p_value};

/// The position of the highest value; of equals, the first.
pub fn argmax<T: PartialOrd>(values: &[T]) -> usize {
    (1..values.len()).fold(0, |best, index| if values[index] > values[best] { index } else { best })
}

/// The 95% Wilson interval of a share of `hits` in `trials`.
pub fn wilson(hits: f64, trials: f64) -> (f64, f64) {
    let z2 = Z_95 * Z_95;
    let center = (hits + z2 / 2.0) / (trials + z2);
    let reach = Z_95 / (trials + z2) * (ratio(hits * (trials - hits), trials) + z2 / 4.0).sqrt();
    ((center - reach).max(0.0), (center + reach).min(1.0))
}

const Z_95: f64 = 1.959_963_984_540_054;

/// A share that is 0 where there is nothing to share, as in scikit-learn.
fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}
