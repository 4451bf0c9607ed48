//! Matrix products on tiles.
//!
//! A weight matrix is stored in strips of sixteen inputs: strip after strip, and within a strip one
//! [`Lanes`] for each output. Both products, and the weight gradient, then read memory in order.

use std::cell::RefCell;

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
        Self::each(|_| value)
    }

    /// Lanes made from each lane's number.
    #[inline(always)]
    pub fn each(value: impl Fn(usize) -> f32) -> Self {
        // Without this, AVX-512 turns a loop over `Lanes` into gathers and scatters across them.
        std::hint::black_box(());
        let mut lanes = Self::default();
        for (lane, own) in lanes.0.iter_mut().enumerate() {
            *own = value(lane);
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

/// Adds `weights` times `x` to the first `outputs` of `y`, where `weights` has a strip for each
/// sixteen of `x`, with all of `y` in each.
pub(super) fn multiply(weights: &[Lanes], x: &[Lanes], y: &mut [Lanes], outputs: usize) {
    let stride = y.len() * LANES;
    let (input_start, group_start) = (move |input| input / LANES * stride + input % LANES, |row| row * LANES);
    LIVE.with_borrow_mut(|live| {
        dispatch(Product::<LANES, _, _> {
            weights: flat(weights),
            x,
            y,
            adds: true,
            outputs,
            live,
            input_start,
            group_start,
        })
    });
}

/// Sets `dx` to the transpose of `weights` times `dy`.
pub(super) fn multiply_transposed(weights: &[Lanes], dy: &[Lanes], dx: &mut [Lanes]) {
    let (stride, outputs) = (dy.len() * LANES, dx.len());
    let (input_start, group_start) = (|input| input * LANES, move |row| row / LANES * stride + row % LANES);

    LIVE.with_borrow_mut(|live| {
        dispatch(Product::<1, _, _> {
            weights: flat(weights),
            x: dy,
            y: dx,
            adds: false,
            outputs,
            live,
            input_start,
            group_start,
        })
    });
}

/// The sum of all products of `a` and `b`, lane by lane.
pub(super) fn dot(a: &[Lanes], b: &[Lanes]) -> f32 {
    struct Dot<'a>(&'a [Lanes], &'a [Lanes]);
    impl WithSimd for Dot<'_> {
        type Output = f32;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f32 {
            let mut sums = [simd.splat_f32s(0.0); 2];
            for (&a, &b) in S::as_simd_f32s(flat(self.0)).0.iter().zip(S::as_simd_f32s(flat(self.1)).0) {
                sums = [sums[1], simd.add_f32s(sums[0], simd.mul_f32s(a, b))];
            }
            simd.reduce_sum_f32s(simd.add_f32s(sums[0], sums[1]))
        }
    }
    dispatch(Dot(a, b))
}

/// Adds each tile's `dy` times the transpose of its `x` to `gradient`, which has `rows` outputs.
/// Tiles lie every `x_stride` in `x` and every `dy_stride` in `dy`.
pub(super) fn add_outer_products(
    tiles: usize,
    x: (&[Lanes], usize),
    dy: (&[Lanes], usize),
    gradient: &mut [Lanes],
    rows: usize,
) {
    dispatch(OuterProducts { tiles, x, dy, gradient, rows });
}

thread_local!(static LIVE: RefCell<Vec<[u32; 2]>> = RefCell::default());

#[cfg(test)]
thread_local! {
    /// Makes this thread run the kernels of AVX-512 in plain code, on any processor.
    pub(super) static EMULATES_512_BITS: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

#[inline(always)]
fn dispatch<K: WithSimd>(kernel: K) -> K::Output {
    #[cfg(test)]
    if EMULATES_512_BITS.get() {
        return kernel.with_simd(pulp::Scalar512b);
    }
    ARCH.dispatch(kernel)
}

#[inline(always)]
fn is_live(lanes: &Lanes) -> bool {
    lanes.0.iter().fold(0, |bits, value| bits | value.to_bits()) != 0
}

/// Runs a kernel on as many rows at once as the registers hold, and on fewer where those do not fit.
macro_rules! with_rows {
    ($kernel:expr, $simd:ident: $S:ty, $widest:literal) => {
        match <$S>::F32_LANES {
            16 => $kernel.run::<$S, $widest, 8>($simd),
            8 => $kernel.run::<$S, 6, 4>($simd),
            _ => $kernel.run::<$S, 2, 2>($simd),
        }
    };
}

/// An input's weights for neighbouring outputs lie `STEP` apart.
struct Product<'a, const STEP: usize, I, G> {
    weights: &'a [f32],
    x: &'a [Lanes],
    y: &'a mut [Lanes],
    /// Whether the product adds to `y`, or replaces it.
    adds: bool,
    outputs: usize,
    /// Room for each input's number and where its weights start.
    live: &'a mut Vec<[u32; 2]>,
    input_start: I,
    group_start: G,
}

impl<const STEP: usize, I: Fn(usize) -> usize, G: Fn(usize) -> usize> WithSimd for Product<'_, STEP, I, G> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        with_rows!(self, simd: S, 16);
    }
}

impl<const STEP: usize, I: Fn(usize) -> usize, G: Fn(usize) -> usize> Product<'_, STEP, I, G> {
    #[inline(always)]
    fn run<S: Simd, const ROWS: usize, const FEWER: usize>(mut self, simd: S) {
        // Many ReLU units are off for a whole tile, and skipping them changes no sum.
        self.live.resize(self.live.len().max(self.x.len()), [0; 2]);
        let (live, mut count) = (&mut self.live[..], 0);
        for (input, lanes) in self.x.iter().enumerate() {
            live[count] = [input as u32, (self.input_start)(input) as u32];
            count += usize::from(is_live(lanes));
        }
        let mut first = 0;
        while first < self.outputs {
            // No group crosses from one strip to the next.
            let room = (LANES - first % LANES).min(self.y.len() - first);
            first += match (room == ROWS || room >= ROWS + FEWER) && self.outputs - first > FEWER {
                true => self.group::<S, ROWS>(simd, first, count),
                false => self.group::<S, FEWER>(simd, first, count),
            };
        }
    }

    /// Works out `ROWS` outputs from `count` live inputs, and returns how many it did.
    #[inline(always)]
    fn group<S: Simd, const ROWS: usize>(&mut self, simd: S, first: usize, count: usize) -> usize {
        let y: &mut [Lanes; ROWS] = &mut self.y[first..].as_chunks_mut().0[0];
        let mut sums = if self.adds { *y } else { [Lanes::default(); ROWS] };
        let weights = &self.weights[(self.group_start)(first)..];
        for &[input, start] in &self.live[..count] {
            let (x, weights) =
                (&self.x[input as usize], &weights[start as usize..start as usize + (ROWS - 1) * STEP + 1]);
            for row in 0..ROWS {
                add_scaled(simd, &mut sums[row], weights[row * STEP], x);
            }
        }
        *y = sums;
        ROWS
    }
}

struct OuterProducts<'a> {
    tiles: usize,
    x: (&'a [Lanes], usize),
    dy: (&'a [Lanes], usize),
    gradient: &'a mut [Lanes],
    rows: usize,
}

impl WithSimd for OuterProducts<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        with_rows!(self, simd: S, 8);
    }
}

impl OuterProducts<'_> {
    #[inline(always)]
    fn run<S: Simd, const ROWS: usize, const FEWER: usize>(self, simd: S) {
        const TOGETHER: usize = 8;
        let Self { tiles, x: (x, x_stride), dy: (dy, dy_stride), gradient, rows } = self;
        let mut transposed = [[Lanes::default(); LANES]; TOGETHER];
        for first in (0..tiles).step_by(TOGETHER) {
            let tiles = first..tiles.min(first + TOGETHER);
            // Outputs that are zero throughout only fill up the last group.
            let (mut live, idle): (Vec<usize>, Vec<usize>) =
                (0..rows).partition(|row| tiles.clone().any(|tile| is_live(&dy[tile * dy_stride + row])));
            live.extend(&idle[..live.len().next_multiple_of(FEWER) - live.len()]);
            let (many, few) = live.split_at(live.len() - live.len() % (2 * ROWS));
            let (squares, dy) = (&mut transposed[..tiles.len()], (&dy[first * dy_stride..], dy_stride));
            for (strip, gradient) in gradient.chunks_exact_mut(rows).enumerate() {
                for (square, tile) in squares.iter_mut().zip(tiles.clone()) {
                    transpose(&x[tile * x_stride + strip * LANES..].as_chunks().0[0], square);
                }
                for group in many.as_chunks::<ROWS>().0 {
                    add_group(simd, group, squares, dy, gradient);
                }
                for group in few.as_chunks::<FEWER>().0 {
                    add_group(simd, group, squares, dy, gradient);
                }
            }
        }
    }
}

/// Adds to the `gradient` of a `group` of outputs, from one transposed square of inputs a tile.
#[inline(always)]
fn add_group<S: Simd, const ROWS: usize>(
    simd: S,
    group: &[usize; ROWS],
    squares: &[[Lanes; LANES]],
    (dy, stride): (&[Lanes], usize),
    gradient: &mut [Lanes],
) {
    let mut sums: [Lanes; ROWS] = std::array::from_fn(|row| gradient[group[row]]);
    for (tile, square) in squares.iter().enumerate() {
        let slopes: [&Lanes; ROWS] = std::array::from_fn(|row| &dy[tile * stride + group[row]]);
        for (lane, x) in square.iter().enumerate() {
            for row in 0..ROWS {
                add_scaled(simd, &mut sums[row], slopes[row].0[lane], x);
            }
        }
    }
    for row in 0..ROWS {
        gradient[group[row]] = sums[row];
    }
}

/// Four rounds of interleaving rows, which compile to vector shuffles.
#[inline(always)]
pub(super) fn transpose(square: &[Lanes; LANES], out: &mut [Lanes; LANES]) {
    #[inline(always)]
    fn interleave(from: &[Lanes; LANES], to: &mut [Lanes; LANES]) {
        let (upper, lower) = flat(from).split_at(LANES * LANES / 2);
        for ((pair, &upper), &lower) in flat_mut(to).as_chunks_mut().0.iter_mut().zip(upper).zip(lower) {
            *pair = [upper, lower];
        }
    }
    let mut between = [Lanes::default(); LANES];
    interleave(square, &mut between);
    interleave(&between, out);
    interleave(out, &mut between);
    interleave(&between, out);
}

#[inline(always)]
fn add_scaled<S: Simd>(simd: S, sum: &mut Lanes, factor: f32, x: &Lanes) {
    let factor = simd.splat_f32s(factor);
    for (sum, &x) in S::as_mut_simd_f32s(&mut sum.0).0.iter_mut().zip(S::as_simd_f32s(&x.0).0) {
        *sum = simd.mul_add_e_f32s(factor, x, *sum);
    }
}

/// The hyperbolic tangent, from nine terms of Lambert's continued fraction. It is within 1e-5, and
/// far closer for small values.
#[inline(always)]
pub(crate) fn tanh(x: f32) -> f32 {
    let x = x.clamp(-6.29, 6.29);
    let square = x * x;
    let above = 34_459_425.0 + square * (4_729_725.0 + square * (135_135.0 + square * (990.0 + square)));
    let below =
        34_459_425.0 + square * (16_216_200.0 + square * (945_945.0 + square * (13_860.0 + square * 45.0)));
    x * above / below
}

#[inline(always)]
pub(super) fn sigmoid(x: f32) -> f32 {
    0.5 + 0.5 * tanh(0.5 * x)
}

#[cfg(test)]
mod tests {
    #[test]
    fn tanh_is_close_and_within_bounds() {
        for x in (-2000..2000).map(|step| step as f32 / 100.0) {
            assert!((super::tanh(x) - x.tanh()).abs() < 1e-5 && super::tanh(x).abs() <= 1.0, "{x}");
        }
    }
}
