//! Rows as points, so that distances make sense with categories and missing values.

use crate::Dataset;
use crate::linear::{Encoder, Scaling};
use crate::neighbours::Points;

/// Numbers keep their own scale, as in imbalanced-learn, and a missing one counts as its column's
/// mean. A differing category, or a value against a missing one, counts as about the median
/// standard deviation of the numeric columns, as in SMOTE-NC.
pub(super) fn points(data: &Dataset) -> Points {
    let weights = vec![1.0; data.rows()];
    let encoder = Encoder::fit(data, &weights, Scaling::None);
    let (width, mut values) = (encoder.width(), encoder.encode_all(&data.features));
    let indicators = encoder.indicators();
    if indicators.contains(&true) {
        let mut spreads: Vec<f32> = Encoder::fit(data, &weights, Scaling::Standard).spreads().collect();
        spreads.sort_unstable_by(f32::total_cmp);
        let mismatch = spreads.get(spreads.len() / 2).unwrap_or(&1.0) / std::f32::consts::SQRT_2;
        for (value, _) in
            values.iter_mut().zip(indicators.iter().cycle()).filter(|&(_, &is_indicator)| is_indicator)
        {
            *value *= mismatch;
        }
    }
    Points::new(values, width)
}
