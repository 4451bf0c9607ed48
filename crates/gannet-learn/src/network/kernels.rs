//! Matrix products on tiles.
//!
//! A weight matrix is stored in strips of sixteen inputs: strip after strip, and within a strip one
//! [`Lanes`] for each output. Both products, and the weight gradient, then read memory in order.

use bytemuck::{Pod, Zeroable};
use pulp::{Simd, WithSimd};
use serde::{Deserialize, Serialize};

use crate::simd::ARCH;

pub(crate) const LANES: usize = 16;
/// Outputs are padded to a multiple of this.
pub(super) const ROW_STEP: usize = 8;

#[derive(Debug, Clone, Copy, Default, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C, align(64))]
pub(crate) struct Lanes(pub [f32; LANES]);

#[inline(always)]
pub(super) fn flat(lanes: &[Lanes]) -> &[f32] {
    bytemuck::cast_slice(lanes)
}

#[inline(always)]
pub(super) fn flat_mut(lanes: &mut [Lanes]) -> &mut [f32] {
    bytemuck::cast_slice_mut(lanes)
}

impl Lanes {
    #[inline(always)]
    pub fn splat(value: f32) -> Self {
        Self([value; LANES])
    }

    /// Lanes made from each lane's number.
    #[inline(always)]
    pub fn each(value: impl Fn(usize) -> f32) -> Self {
        let mut lanes = Self::default();
        for lane in 0..LANES {
            lanes.0[lane] = value(lane);
        }
        lanes
    }

    #[inline(always)]
    pub fn sum(self) -> f32 {
        let halves: [f32; 8] = std::array::from_fn(|lane| self.0[lane] + self.0[lane + 8]);
        let quarters: [f32; 4] = std::array::from_fn(|lane| halves[lane] + halves[lane + 4]);
        (quarters[0] + quarters[2]) + (quarters[1] + quarters[3])
    }
}

/// Adds `weights` times `x` to `y`, where `weights` has a strip of `y.len()` outputs every `stride`.
pub(super) fn multiply(weights: &[Lanes], stride: usize, x: &[Lanes], y: &mut [Lanes]) {
    ARCH.dispatch(Product { weights, stride, x, y, is_transposed: false });
}

/// Sets `dx` to the transpose of `weights` times `dy`.
pub(super) fn multiply_transposed(weights: &[Lanes], dy: &[Lanes], dx: &mut [Lanes]) {
    ARCH.dispatch(Product { weights, stride: dy.len(), x: dy, y: dx, is_transposed: true });
}

/// Adds each tile's `dy` times the transpose of its `x` to `gradient`, which has `rows` outputs.
/// Tiles lie every `x_stride` in `x` and every `dy_stride` in `dy`.
pub(super) fn add_outer_products(
    tiles: usize,
    (x, x_stride): (&[Lanes], usize),
    (dy, dy_stride): (&[Lanes], usize),
    gradient: &mut [Lanes],
    rows: usize,
) {
    const MOST_TILES: usize = 16;
    let mut transposed = [Lanes::default(); MOST_TILES * LANES];
    for first in (0..tiles).step_by(MOST_TILES) {
        let transposed = &mut transposed[..(tiles - first).min(MOST_TILES) * LANES];
        for (strip, gradient) in gradient.chunks_exact_mut(rows).enumerate() {
            for (square, tile) in transposed.as_chunks_mut::<LANES>().0.iter_mut().zip(first..) {
                transpose(&x[tile * x_stride + strip * LANES..].as_chunks().0[0], square);
            }
            multiply(&dy[first * dy_stride..], dy_stride, transposed, gradient);
        }
    }
}

pub(super) fn transpose(square: &[Lanes; LANES], out: &mut [Lanes; LANES]) {
    for (row, lanes) in square.iter().enumerate() {
        for (out, &value) in out.iter_mut().zip(&lanes.0) {
            out.0[row] = value;
        }
    }
}

struct Product<'a> {
    weights: &'a [Lanes],
    stride: usize,
    x: &'a [Lanes],
    y: &'a mut [Lanes],
    is_transposed: bool,
}

impl WithSimd for Product<'_> {
    type Output = ();

    // Eight or more sums must be in flight to keep both multiply-add units busy.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match (S::F32_LANES, self.is_transposed) {
            (16, false) => self.plain::<S, 8>(simd),
            (16, true) => self.transposed::<S, 8>(simd),
            (8, false) => self.plain::<S, 4>(simd),
            (8, true) => self.transposed::<S, 4>(simd),
            (_, false) => self.plain::<S, 2>(simd),
            (_, true) => self.transposed::<S, 2>(simd),
        }
    }
}

impl Product<'_> {
    #[inline(always)]
    fn plain<S: Simd, const ROWS: usize>(self, simd: S) {
        for (group, y) in self.y.as_chunks_mut::<ROWS>().0.iter_mut().enumerate() {
            let mut sums = *y;
            for (strip, x) in self.x.as_chunks::<LANES>().0.iter().enumerate() {
                let weights: &[Lanes; ROWS] =
                    &self.weights[strip * self.stride + group * ROWS..].as_chunks().0[0];
                for (input, x) in x.iter().enumerate() {
                    for row in 0..ROWS {
                        add_scaled(simd, &mut sums[row], weights[row].0[input], x);
                    }
                }
            }
            *y = sums;
        }
    }

    #[inline(always)]
    fn transposed<S: Simd, const ROWS: usize>(self, simd: S) {
        for (group, y) in self.y.as_chunks_mut::<ROWS>().0.iter_mut().enumerate() {
            let (strip, part) = (group / (LANES / ROWS), group % (LANES / ROWS));
            let mut sums = [Lanes::default(); ROWS];
            for (weights, x) in self.weights[strip * self.stride..][..self.stride].iter().zip(self.x) {
                for row in 0..ROWS {
                    add_scaled(simd, &mut sums[row], weights.0[part * ROWS + row], x);
                }
            }
            *y = sums;
        }
    }
}

#[inline(always)]
fn add_scaled<S: Simd>(simd: S, sum: &mut Lanes, factor: f32, x: &Lanes) {
    let factor = simd.splat_f32s(factor);
    for (sum, &x) in S::as_mut_simd_f32s(&mut sum.0).0.iter_mut().zip(S::as_simd_f32s(&x.0).0) {
        *sum = simd.mul_add_e_f32s(factor, x, *sum);
    }
}

/// The hyperbolic tangent, to about a millionth.
#[inline(always)]
pub(super) fn tanh(x: f32) -> f32 {
    2.0 * crate::simd::sigmoid(2.0 * x) - 1.0
}
