//! Layers on square images, whose pixels lie row by row with their channels together.

use serde::{Deserialize, Serialize};

use super::dense::{Dense, weight_positions};
use super::kernels::{LANES, Lanes, ROW_STEP, flat, flat_mut};
use super::layer::{Backward, Forward, padded};

/// Patches that pass through the dense layer together.
const TOGETHER: usize = 8;

/// A 3 by 3 convolution with ReLU that keeps the image's size: a dense layer on each pixel's patch.
/// The kernels skip inputs that are zero, so the padding costs nothing.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Filters {
    pub side: usize,
    pub inputs: usize,
    pub outputs: usize,
}

/// The highest value of each 2 by 2 square. An odd row and column are left out.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Pooling {
    pub side: usize,
    pub channels: usize,
}

impl Filters {
    pub fn dense(self) -> Dense {
        Dense { inputs: 9 * self.inputs, outputs: self.outputs, relu: true }
    }

    pub fn sizes(self) -> (usize, usize) {
        (self.side * self.side * self.inputs, self.side * self.side * self.outputs)
    }

    /// PyTorch keeps each input channel's nine weights together; a patch keeps each pixel's channels.
    pub fn positions(self) -> Vec<usize> {
        let (patch, rows) = (9 * self.inputs, self.outputs.next_multiple_of(ROW_STEP));
        let weights: Vec<usize> = weight_positions(patch, self.outputs, rows).collect();
        let reordered =
            (0..weights.len()).map(|at| weights[at / patch * patch + at % 9 * self.inputs + at % patch / 9]);
        reordered.chain(self.dense().positions().skip(weights.len())).collect()
    }

    /// The runs that a `pixel`'s patch shares with the image: where each starts in both, and its length.
    fn runs(self, pixel: usize) -> impl Iterator<Item = (usize, usize, usize)> {
        let (row, column) = (pixel / self.side, pixel % self.side);
        let (left, right) = (column.max(1) - 1, (column + 2).min(self.side));
        (row.max(1) - 1..(row + 2).min(self.side)).map(move |near| {
            let in_patch = (near + 1 - row) * 3 + left + 1 - column;
            (in_patch * self.inputs, (near * self.side + left) * self.inputs, (right - left) * self.inputs)
        })
    }

    #[inline(always)]
    fn cut_patches(self, x: &[Lanes], first: usize, patches: &mut [Lanes]) {
        for (patch, pixel) in patches.chunks_exact_mut(padded(9 * self.inputs)).zip(first..) {
            if self.runs(pixel).map(|run| run.2).sum::<usize>() < 9 * self.inputs {
                patch.fill(Lanes::default());
            }
            self.runs(pixel)
                .for_each(|(to, from, length)| patch[to..][..length].copy_from_slice(&x[from..][..length]));
        }
    }

    #[inline(always)]
    pub fn forward(self, Forward { parameters, x, y, memory, .. }: Forward) {
        let (patch, pixel, (inputs, outputs)) = (padded(9 * self.inputs), padded(self.outputs), self.sizes());
        let together = if patch * self.outputs > 4096 { TOGETHER } else { 1 };
        let (mut patches, mut results) =
            (vec![Lanes::default(); together * patch], vec![Lanes::default(); together * pixel]);
        for (x, y) in x.chunks_exact(padded(inputs)).zip(y.chunks_exact_mut(padded(outputs))) {
            let (y, padding) = y.split_at_mut(outputs);
            padding.fill(Lanes::default());
            for (y, first) in y.chunks_mut(together * self.outputs).zip((0..).step_by(together)) {
                let patches = &mut patches[..y.len() / self.outputs * patch];
                self.cut_patches(x, first, patches);
                self.dense().forward(Forward {
                    parameters,
                    x: patches,
                    y: &mut results,
                    memory,
                    training: None,
                });
                restride((&results, pixel), (y, self.outputs), self.outputs);
            }
        }
    }

    #[inline(always)]
    pub fn backward(self, Backward { parameters, x, y, dy, mut dx, gradient, .. }: Backward) {
        let (patch, pixel, (inputs, outputs)) = (padded(9 * self.inputs), padded(self.outputs), self.sizes());
        let [mut patches, mut patch_slopes, mut results, mut slopes] =
            [patch, patch, pixel, pixel].map(|size| vec![Lanes::default(); TOGETHER * size]);
        dx.iter_mut().for_each(|dx| dx.fill(Lanes::default()));
        for (tile, x) in x.chunks_exact(padded(inputs)).enumerate() {
            for first in (0..self.side * self.side).step_by(TOGETHER) {
                let (count, start) = (
                    TOGETHER.min(self.side * self.side - first),
                    tile * padded(outputs) + first * self.outputs,
                );
                let (patches, slopes) = (&mut patches[..count * patch], &mut slopes[..count * pixel]);
                self.cut_patches(x, first, patches);
                restride((&y[start..], self.outputs), (&mut results[..count * pixel], pixel), self.outputs);
                restride((&dy[start..], self.outputs), (slopes, pixel), self.outputs);
                let wanted = dx.is_some().then_some(&mut patch_slopes[..]);
                self.dense().backward(Backward {
                    parameters,
                    x: patches,
                    y: &results,
                    memory: &mut [],
                    dy: slopes,
                    dx: wanted,
                    gradient,
                });
                let Some(dx) = &mut dx else { continue };
                for (slopes, pixel) in patch_slopes.chunks_exact(patch).zip(first..first + count) {
                    for (from, to, length) in self.runs(pixel) {
                        let sums = flat_mut(&mut dx[tile * padded(inputs) + to..][..length]);
                        sums.iter_mut().zip(flat(&slopes[from..])).for_each(|(sum, slope)| *sum += slope);
                    }
                }
            }
        }
    }
}

/// Copies runs of `length` between buffers that space them differently, until `to` is full.
#[inline(always)]
fn restride((from, from_stride): (&[Lanes], usize), (to, to_stride): (&mut [Lanes], usize), length: usize) {
    for (to, from) in to.chunks_exact_mut(to_stride).zip(from.chunks(from_stride)) {
        to[..length].copy_from_slice(&from[..length]);
    }
}

impl Pooling {
    pub fn sizes(self) -> (usize, usize) {
        (self.side * self.side * self.channels, (self.side / 2).pow(2) * self.channels)
    }

    /// Each output's place, over all `tiles`, with those of its four inputs.
    #[inline(always)]
    fn squares(self, tiles: usize, mut visit: impl FnMut(usize, [usize; 4])) {
        let (half, (inputs, outputs)) = (self.side / 2, self.sizes());
        for (tile, pixel) in (0..tiles).flat_map(|tile| (0..half * half).map(move |pixel| (tile, pixel))) {
            let corner =
                tile * padded(inputs) + 2 * (pixel / half * self.side + pixel % half) * self.channels;
            for channel in 0..self.channels {
                let sources =
                    [0, 1, self.side, self.side + 1].map(|offset| corner + offset * self.channels + channel);
                visit(tile * padded(outputs) + pixel * self.channels + channel, sources);
            }
        }
    }

    #[inline(always)]
    pub fn forward(self, Forward { x, y, .. }: Forward) {
        let higher = |a: Lanes, b: &Lanes| {
            Lanes::each(|lane| if b.0[lane] > a.0[lane] { b.0[lane] } else { a.0[lane] })
        };
        y.fill(Lanes::default());
        self.squares(
            x.len() / padded(self.sizes().0),
            #[inline(always)]
            |at, [a, b, c, d]| y[at] = higher(higher(x[a], &x[b]), &higher(x[c], &x[d])),
        );
    }

    /// The slope goes to the first of the highest inputs.
    #[inline(always)]
    pub fn backward(self, Backward { x, y, dy, dx, .. }: Backward) {
        let Some(dx) = dx else { return };
        dx.fill(Lanes::default());
        self.squares(
            x.len() / padded(self.sizes().0),
            #[inline(always)]
            |at, sources| {
                let mut left = dy[at];
                for source in sources {
                    let taken =
                        Lanes::each(|lane| left.0[lane] * f32::from(x[source].0[lane] == y[at].0[lane]));
                    (0..LANES).for_each(|lane| left.0[lane] -= taken.0[lane]);
                    dx[source] = taken;
                }
            },
        );
    }
}
