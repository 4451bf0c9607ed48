//! Kernels between one point and a block of others.

use serde::{Deserialize, Serialize};

use crate::network::tanh;
use crate::simd::exp;

/// The points of a block, which has one of these for each column.
pub(super) const BLOCK: usize = 32;
pub(super) type Across = [f32; BLOCK];

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Shape {
    Linear,
    Rbf,
    Sigmoid,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Kernel {
    pub shape: Shape,
    pub gamma: f32,
    pub offset: f32,
}

/// Lays points out in blocks, filling the last with zeros.
pub(super) fn blocks<'p>(points: impl ExactSizeIterator<Item = &'p [f32]>, width: usize) -> Vec<Across> {
    let mut blocks = vec![[0.0; BLOCK]; points.len().div_ceil(BLOCK) * width];
    for (at, point) in points.enumerate() {
        blocks[at / BLOCK * width..]
            .iter_mut()
            .zip(point)
            .for_each(|(column, &value)| column[at % BLOCK] = value);
    }
    blocks
}

#[inline(always)]
fn sums_across(point: &[f32], block: &[Across], term: impl Fn(f32, f32) -> f32) -> Across {
    let mut sums = [0.0; BLOCK];
    for (column, &value) in block.iter().zip(point) {
        for lane in 0..BLOCK {
            sums[lane] += term(column[lane], value);
        }
    }
    // Seeing what becomes of the sums, the compiler would work some of them out one by one.
    std::hint::black_box(sums)
}

impl Kernel {
    #[inline(always)]
    pub fn across(self, point: &[f32], block: &[Across]) -> Across {
        if self.shape == Shape::Rbf {
            let mut sums = sums_across(point, block, |a, b| (a - b) * (a - b));
            // Far points count for exactly nothing, as the vector `exp` stops short of zero.
            for sum in &mut sums {
                *sum = (exp(-self.gamma * *sum) - 1e-17).max(0.0);
            }
            return sums;
        }
        let mut sums = sums_across(point, block, |a, b| a * b);
        if self.shape == Shape::Sigmoid {
            for sum in &mut sums {
                *sum = tanh(self.gamma * *sum + self.offset);
            }
        }
        sums
    }

    /// The kernel between `point` and every point of `blocks`, padding included.
    pub fn row(self, point: &[f32], blocks: &[Across]) -> Vec<f32> {
        let mut row = vec![[0.0; BLOCK]; blocks.len() / point.len()];
        crate::simd::vectorized(
            #[inline(always)]
            || {
                for (out, block) in row.iter_mut().zip(blocks.chunks_exact(point.len())) {
                    *out = self.across(point, block);
                }
            },
        );
        row.into_flattened()
    }

    pub fn with_itself(self, point: &[f32]) -> f32 {
        let square: f32 = point.iter().map(|value| value * value).sum();
        match self.shape {
            Shape::Linear => square,
            Shape::Rbf => 1.0,
            Shape::Sigmoid => tanh(self.gamma * square + self.offset),
        }
    }
}
