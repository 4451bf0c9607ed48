//! Linear models: dense logistic regression, LogitBoost with linear steps, and sparse logistic
//! regression over hashed features.

mod boosting;
mod encoder;
mod logistic;
pub mod sparse;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use boosting::LinearBoosting;
pub(crate) use encoder::{Encoder, Scaling};
pub(crate) use logistic::Logistic;

use crate::error::consistent;
use crate::{Matrix, Result};

/// Rows that one thread encodes at a time.
const CHUNK: usize = 2048;

/// Weights over encoded columns.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Linear {
    encoder: Encoder,
    /// For each output, a weight for each encoded column and then the intercept.
    weights: Vec<f32>,
}

impl Linear {
    pub(crate) fn outputs(&self) -> usize {
        self.weights.len() / (self.encoder.width() + 1)
    }

    pub(crate) fn margins(&self, features: &Matrix) -> Vec<f32> {
        let (width, outputs) = (self.encoder.width(), self.outputs());
        let mut margins = vec![0.0; features.rows() * outputs];
        margins.par_chunks_mut(CHUNK * outputs).enumerate().for_each(|(chunk, margins)| {
            let mut encoded = vec![0.0; margins.len() / outputs * width];
            self.encoder.encode(features, chunk * CHUNK, &mut encoded);
            for (row, margins) in encoded.chunks(width).zip(margins.chunks_mut(outputs)) {
                for (margin, weights) in margins.iter_mut().zip(self.weights.chunks(width + 1)) {
                    *margin = weights[width] + row.iter().zip(weights).map(|(x, w)| x * w).sum::<f32>();
                }
            }
        });
        margins
    }

    pub(crate) fn validate(&self, width: usize) -> Result<()> {
        self.encoder.validate(width)?;
        let whole = self.weights.len().is_multiple_of(self.encoder.width() + 1);
        consistent(whole && !matches!(self.outputs(), 0 | 2), "linear weights do not fit their columns")?;
        consistent(self.weights.iter().all(|weight| weight.is_finite()), "a linear weight is not finite")
    }
}
