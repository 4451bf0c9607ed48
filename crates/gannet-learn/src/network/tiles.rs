//! Rows on their way into tiles and out of them.

use std::ops::Range;

use super::kernels::{LANES, Lanes, transpose};
use super::layer::padded;
use crate::Matrix;
use crate::linear::Encoder;
use crate::simd::{prefetch, vectorized};

/// Encoded rows, laid end to end.
pub(crate) struct Inputs {
    pub(super) values: Vec<f32>,
    pub(super) width: usize,
    /// For images, which are kept short and painted when needed: where each starts, and the last ends.
    starts: Vec<usize>,
}

impl Inputs {
    pub(super) fn of(values: Vec<f32>, width: usize) -> Self {
        Self { values, width, starts: Vec::new() }
    }

    pub(super) fn images(rows: impl Iterator<Item = impl Iterator<Item = f32>>, width: usize) -> Self {
        let (mut values, mut starts) = (Vec::new(), vec![0]);
        for row in rows {
            values.extend(row.take(width));
            starts.push(values.len());
        }
        Self { values, width, starts }
    }

    pub(super) fn rows(&self) -> usize {
        self.starts.len().checked_sub(1).unwrap_or(self.values.len() / self.width)
    }

    pub fn new(encoder: &Encoder, features: &Matrix) -> Self {
        Self::of(encoder.encode_all(features), encoder.width())
    }

    pub fn zeros(rows: usize, width: usize) -> Self {
        Self::of(vec![0.0; rows * width], width)
    }

    pub fn row(&self, row: u32) -> &[f32] {
        &self.values[row as usize * self.width..][..self.width]
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.values.chunks_exact_mut(self.width)
    }

    pub(super) fn gather(&self, rows: &[u32], tiles: &mut [Lanes]) {
        if !self.starts.is_empty() {
            let mut images = vec![0.0; rows.len() * self.width];
            for (image, &row) in images.chunks_exact_mut(self.width).zip(rows) {
                super::vgg::paint(
                    &self.values[self.starts[row as usize]..self.starts[row as usize + 1]],
                    image,
                );
            }
            return tile(images.chunks_exact(self.width), self.width, tiles);
        }
        for &row in rows {
            (0..self.width + LANES)
                .step_by(LANES)
                .for_each(|offset| prefetch(&self.values, row as usize * self.width + offset));
        }
        tile(rows.iter().map(|&row| self.row(row)), self.width, tiles);
    }
}

/// The outputs of one pass, and the slopes of the loss at them, which start at zero.
pub(crate) struct Tiles<'a> {
    pub(super) y: &'a [Lanes],
    pub(super) dy: &'a mut [Lanes],
    pub(super) rows: usize,
    pub(super) width: usize,
}

impl Tiles<'_> {
    /// Sums `loss` over the tiles. It gets a tile's rows, counted from `first`, its outputs and its slopes.
    pub fn each(self, first: usize, loss: impl Fn(Range<usize>, &[Lanes], &mut [Lanes]) -> f32) -> f32 {
        let Self { y, dy, rows, width } = self;
        let tiles = y.chunks_exact(padded(width)).zip(dy.chunks_exact_mut(padded(width)));
        let own = |start: usize| start..(start + LANES).min(first + rows);
        tiles
            .zip((first..).step_by(LANES))
            .map(|((y, dy), start)| loss(own(start), &y[..width], &mut dy[..width]))
            .sum()
    }

    /// The outputs, row after row.
    pub fn outputs(&self) -> Vec<f32> {
        let mut outputs = vec![0.0; self.rows * self.width];
        untile(self.y, self.width, &mut outputs);
        outputs
    }

    /// Sets the slopes, given row after row.
    pub fn set_slopes(self, slopes: &[f32]) {
        tile(slopes.chunks_exact(self.width), self.width, self.dy);
    }
}

/// Lays rows out in tiles, sixteen columns at a time. Lanes without a row are zero.
fn tile<'r>(mut rows: impl Iterator<Item = &'r [f32]>, width: usize, tiles: &mut [Lanes]) {
    vectorized(
        #[inline(always)]
        || {
            for tile in tiles.chunks_exact_mut(padded(width)) {
                let rows: [&[f32]; LANES] = std::array::from_fn(|_| rows.next().unwrap_or_default());
                for (strip, out) in tile.as_chunks_mut().0.iter_mut().enumerate() {
                    let mut square = [Lanes::default(); LANES];
                    for (lanes, row) in square.iter_mut().zip(rows) {
                        let rest = row.get(strip * LANES..).unwrap_or_default();
                        match rest.first_chunk() {
                            Some(whole) => lanes.0 = *whole,
                            None => lanes.0[..rest.len()].copy_from_slice(rest),
                        }
                    }
                    transpose(&square, out);
                }
            }
        },
    );
}

/// The reverse of [`tile`], into `rows` laid end to end.
pub(super) fn untile(tiles: &[Lanes], width: usize, rows: &mut [f32]) {
    vectorized(
        #[inline(always)]
        || {
            let mut square = [Lanes::default(); LANES];
            for (tile, rows) in tiles.chunks_exact(padded(width)).zip(rows.chunks_mut(LANES * width)) {
                for (strip, lanes) in tile.as_chunks().0.iter().enumerate() {
                    transpose(lanes, &mut square);
                    for (lanes, row) in square.iter().zip(rows.chunks_exact_mut(width)) {
                        let rest = &mut row[strip * LANES..];
                        match rest.first_chunk_mut() {
                            Some(whole) => *whole = lanes.0,
                            None => rest.copy_from_slice(&lanes.0[..rest.len()]),
                        }
                    }
                }
            }
        },
    );
}
