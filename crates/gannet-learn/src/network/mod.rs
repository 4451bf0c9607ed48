//! The one network stack.
//!
//! Rows travel in tiles of sixteen, one row to a vector lane. A tile is already the packed operand
//! that a matrix kernel wants, gates and activations are plain lane-wise loops, and weights are
//! never packed or transposed.

mod convolution;
mod dense;
mod image;
mod kernels;
mod layer;
mod lstm;
mod optimizer;
mod stack;
mod supervised;
#[cfg(test)]
mod tests;
mod tiles;
mod trainer;
mod vgg;

use serde::{Deserialize, Serialize};

pub(crate) use kernels::{LANES, Lanes, tanh};
pub(crate) use optimizer::Optimizing;
pub(crate) use stack::Stack;
pub(crate) use supervised::{Architecture, Supervised};
pub(crate) use tiles::{Inputs, Tiles};
pub(crate) use trainer::{Snapshot, Trainer, validation_split};
pub use vgg::TrainedBase;
pub(crate) use vgg::Vgg;

use crate::error::consistent;
use crate::linear::Encoder;
use crate::q::ValueScale;
use crate::{Matrix, Result};

/// A fitted neural network.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Network {
    pub(crate) encoder: Encoder,
    pub(crate) stack: Stack,
    /// Set where the outputs are action values and not log-odds.
    pub(crate) values: Option<ValueScale>,
}

impl Network {
    pub(crate) fn outputs(&self) -> usize {
        if self.stack.outputs() == 2 { 1 } else { self.stack.outputs() }
    }

    pub(crate) fn margins(&self, features: &Matrix) -> Vec<f32> {
        let outputs = self.stack.predict_all(&self.stack.read(&self.encoder, features));
        match &self.values {
            Some(scale) => scale.margins(&outputs, self.stack.outputs()),
            None => outputs,
        }
    }

    pub(crate) fn validate(&self, width: usize) -> Result<()> {
        let image = self.stack.image_size();
        if image.is_none() || self.encoder.width() > 0 {
            self.encoder.validate(width)?;
        }
        self.stack.validate(image.unwrap_or(self.encoder.width()))?;
        let fits = self
            .values
            .as_ref()
            .map_or(self.stack.outputs() != 2, |scale| scale.is_sound() && self.stack.outputs() > 1);
        consistent(fits, "a network's outputs do not fit its kind")
    }
}
