//! What every kind of layer offers.

use serde::{Deserialize, Serialize};

use super::convolution::Convolution;
use super::dense::Dense;
use super::image::{Filters, Pooling};
use super::kernels::{LANES, Lanes, flat, flat_mut};
use super::lstm::Lstm;
use crate::random::mix32;
use crate::simd::vectorized;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) enum Layer {
    Dense(Dense),
    Convolution(Convolution),
    Lstm(Lstm),
    Dropout { size: usize, rate: f32 },
    Filters(Filters),
    Pooling(Pooling),
}

/// A layer's inputs and outputs for some tiles, each tile padded to whole strips.
pub(super) struct Forward<'a> {
    pub parameters: &'a [Lanes],
    pub x: &'a [Lanes],
    pub y: &'a mut [Lanes],
    /// What the layer keeps for its backward pass.
    pub memory: &'a mut Vec<Lanes>,
    /// The seed of the pass's noise, in training.
    pub training: Option<u32>,
}

pub(super) struct Backward<'a> {
    pub parameters: &'a [Lanes],
    pub x: &'a [Lanes],
    pub y: &'a [Lanes],
    pub memory: &'a mut [Lanes],
    /// The layer may overwrite it.
    pub dy: &'a mut [Lanes],
    /// Absent for the first layer.
    pub dx: Option<&'a mut [Lanes]>,
    /// Added to.
    pub gradient: &'a mut [Lanes],
}

pub(super) fn padded(size: usize) -> usize {
    size.next_multiple_of(LANES)
}

impl Layer {
    /// The numbers of inputs and outputs.
    pub fn sizes(self) -> (usize, usize) {
        match self {
            Self::Dense(dense) => (dense.inputs, dense.outputs),
            Self::Convolution(convolution) => (convolution.length, convolution.outputs()),
            Self::Lstm(lstm) => (lstm.steps, lstm.outputs()),
            Self::Dropout { size, .. } => (size, size),
            Self::Filters(filters) => filters.sizes(),
            Self::Pooling(pooling) => pooling.sizes(),
        }
    }

    /// The length of its parameters, padding included.
    pub fn stored(self) -> usize {
        match self {
            Self::Dense(dense) => dense.stored(),
            Self::Convolution(convolution) => convolution.stored(),
            Self::Lstm(lstm) => lstm.stored(),
            Self::Filters(filters) => filters.dense().stored(),
            Self::Dropout { .. } | Self::Pooling(_) => 0,
        }
    }

    /// Where each real parameter is stored, in PyTorch's order, and the fan-in that scales them.
    pub fn positions(self) -> (Vec<usize>, usize) {
        match self {
            Self::Dense(dense) => (dense.positions().collect(), dense.inputs),
            Self::Convolution(convolution) => (convolution.positions().collect(), convolution.width),
            Self::Lstm(lstm) => (lstm.positions().collect(), lstm.units),
            Self::Filters(filters) => (filters.positions(), 9 * filters.inputs),
            Self::Dropout { .. } | Self::Pooling(_) => (Vec::new(), 1),
        }
    }

    /// Roughly the lanes that one tile needs in training.
    pub fn footprint(self) -> usize {
        2 * self.sizes().1 + if let Self::Lstm(lstm) = self { lstm.memory() } else { 0 }
    }

    /// Whether its sizes make sense and cannot overflow. Sequences are read only from the input.
    pub fn is_sound(self, is_first: bool) -> bool {
        let is_modest = |sizes: &[usize]| sizes.iter().all(|size| (1..=1 << 20).contains(size));
        let is_sized = match self {
            Self::Dense(Dense { inputs, outputs, .. }) => {
                (1..=1 << 24).contains(&inputs) && is_modest(&[outputs])
            }
            Self::Convolution(Convolution { length, width, filters }) => {
                is_first && is_modest(&[length, width, filters]) && width <= length
            }
            Self::Lstm(Lstm { steps, units, .. }) => {
                is_first && is_modest(&[steps, units]) && units.is_multiple_of(LANES)
            }
            Self::Filters(Filters { side, inputs, outputs }) => {
                [side, inputs, outputs].iter().all(|size| (1..=1024).contains(size))
            }
            Self::Pooling(Pooling { side, channels }) => (2..=1024).contains(&side) && is_modest(&[channels]),
            Self::Dropout { size, rate } => size > 0 && size <= 1 << 24 && (0.0..1.0).contains(&rate),
        };
        is_sized && self.footprint() <= 1 << 24
    }

    pub fn forward(self, pass: Forward) {
        vectorized(
            #[inline(always)]
            || match self {
                Self::Dense(dense) => dense.forward(pass),
                Self::Convolution(convolution) => convolution.forward(pass),
                Self::Lstm(lstm) => lstm.forward(pass),
                Self::Filters(filters) => filters.forward(pass),
                Self::Pooling(pooling) => pooling.forward(pass),
                Self::Dropout { rate, .. } => drop_out(rate, pass),
            },
        );
    }

    pub fn backward(self, pass: Backward) {
        vectorized(
            #[inline(always)]
            || match (self, pass) {
                (Self::Dense(dense), pass) => dense.backward(pass),
                (Self::Convolution(convolution), pass) => convolution.backward(pass),
                (Self::Lstm(lstm), pass) => lstm.backward(pass),
                (Self::Filters(filters), pass) => filters.backward(pass),
                (Self::Pooling(pooling), pass) => pooling.backward(pass),
                (Self::Dropout { .. }, Backward { dx: Some(dx), dy, memory, .. }) => scale(dy, memory, dx),
                (Self::Dropout { .. }, _) => {}
            },
        );
    }
}

#[inline(always)]
fn drop_out(rate: f32, Forward { x, y, memory, training, .. }: Forward) {
    let Some(seed) = training else { return y.copy_from_slice(x) };
    memory.resize(x.len(), Lanes::default());
    let dropped_below = (f64::from(rate) * f64::from(u32::MAX)) as u32;
    for (index, factor) in flat_mut(memory).iter_mut().enumerate() {
        *factor = if mix32(seed, index as u32) < dropped_below { 0.0 } else { 1.0 / (1.0 - rate) };
    }
    scale(x, memory, y);
}

#[inline(always)]
fn scale(values: &[Lanes], factors: &[Lanes], out: &mut [Lanes]) {
    for ((out, value), factor) in flat_mut(out).iter_mut().zip(flat(values)).zip(flat(factors)) {
        *out = value * factor;
    }
}
