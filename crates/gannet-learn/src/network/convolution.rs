//! A one-dimensional convolution along a row's features, with tanh, flattened filter by filter.

use serde::{Deserialize, Serialize};

use super::kernels::{LANES, Lanes, dot, flat, flat_mut, tanh};
use super::layer::{Backward, Forward, padded};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Convolution {
    pub length: usize,
    pub width: usize,
    pub filters: usize,
}

impl Convolution {
    fn places(self) -> usize {
        self.length + 1 - self.width
    }

    pub fn outputs(self) -> usize {
        self.filters * self.places()
    }

    /// Each filter's weights, then each filter's bias.
    pub fn positions(self) -> std::ops::Range<usize> {
        0..self.filters * (self.width + 1)
    }

    pub fn stored(self) -> usize {
        self.positions().len().div_ceil(LANES)
    }

    #[inline(always)]
    pub fn forward(self, Forward { parameters, x, y, .. }: Forward) {
        let (weights, biases) = flat(parameters).split_at(self.filters * self.width);
        for (x, y) in x.chunks_exact(padded(self.length)).zip(y.chunks_exact_mut(padded(self.outputs()))) {
            let (y, padding) = y.split_at_mut(self.outputs());
            padding.fill(Lanes::default());
            for ((y, weights), &bias) in
                y.chunks_exact_mut(self.places()).zip(weights.chunks_exact(self.width)).zip(biases)
            {
                let y = flat_mut(y);
                y.fill(bias);
                for (offset, weight) in weights.iter().enumerate() {
                    for (y, x) in y.iter_mut().zip(flat(&x[offset..])) {
                        *y += weight * x;
                    }
                }
                for y in y {
                    *y = tanh(*y);
                }
            }
        }
    }

    #[inline(always)]
    pub fn backward(self, Backward { x, y, dy, gradient, .. }: Backward) {
        let (weights, biases) = flat_mut(gradient).split_at_mut(self.filters * self.width);
        let ones = vec![Lanes::splat(1.0); self.places()];
        let (outputs, places) = (padded(self.outputs()), self.places());
        for ((x, y), dy) in
            x.chunks_exact(padded(self.length)).zip(y.chunks_exact(outputs)).zip(dy.chunks_exact_mut(outputs))
        {
            for (filter, (weights, bias)) in
                weights.chunks_exact_mut(self.width).zip(biases.iter_mut()).enumerate()
            {
                let (y, dy) = (&y[filter * places..][..places], &mut dy[filter * places..][..places]);
                for (dy, y) in flat_mut(dy).iter_mut().zip(flat(y)) {
                    *dy *= 1.0 - y * y;
                }
                *bias += dot(dy, &ones);
                for (offset, weight) in weights.iter_mut().enumerate() {
                    *weight += dot(dy, &x[offset..]);
                }
            }
        }
    }
}
