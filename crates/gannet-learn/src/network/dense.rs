//! A fully connected layer, with its bias and ReLU applied while a tile is in the nearest cache.

use serde::{Deserialize, Serialize};

use super::kernels::{
    LANES, Lanes, ROW_STEP, add_outer_products, flat, flat_mut, multiply, multiply_transposed,
};
use super::layer::{Backward, Forward, padded};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Dense {
    pub inputs: usize,
    pub outputs: usize,
    pub relu: bool,
}

/// Where the weights of a matrix with `rows` stored outputs lie, output after output.
pub(super) fn weight_positions(inputs: usize, outputs: usize, rows: usize) -> impl Iterator<Item = usize> {
    (0..outputs).flat_map(move |output| {
        (0..inputs).map(move |input| (input / LANES * rows + output) * LANES + input % LANES)
    })
}

impl Dense {
    fn rows(self) -> usize {
        self.outputs.next_multiple_of(ROW_STEP)
    }

    fn weights(self) -> usize {
        self.inputs.div_ceil(LANES) * self.rows()
    }

    pub fn stored(self) -> usize {
        self.weights() + self.outputs.div_ceil(LANES)
    }

    pub fn positions(self) -> impl Iterator<Item = usize> {
        weight_positions(self.inputs, self.outputs, self.rows())
            .chain((self.weights() * LANES..).take(self.outputs))
    }

    #[inline(always)]
    pub fn forward(self, Forward { parameters, x, y, .. }: Forward) {
        let (weights, bias) = parameters.split_at(self.weights());
        for (x, y) in x.chunks_exact(padded(self.inputs)).zip(y.chunks_exact_mut(padded(self.outputs))) {
            for (y, &bias) in y.iter_mut().zip(flat(bias)) {
                *y = Lanes::splat(bias);
            }
            multiply(weights, x, &mut y[..self.rows()], self.outputs);
            if self.relu {
                // Arithmetic, because a choice compiles to masked stores, which are slow.
                for y in flat_mut(y) {
                    *y = (*y + y.abs()) * 0.5;
                }
            }
        }
    }

    #[inline(always)]
    pub fn backward(self, Backward { parameters, x, y, dy, dx, gradient, .. }: Backward) {
        let (inputs, outputs) = (padded(self.inputs), padded(self.outputs));
        if self.relu {
            for (dy, &y) in flat_mut(dy).iter_mut().zip(flat(y)) {
                *dy = *dy * f32::from(y > 0.0) + 0.0;
            }
        }
        for (dx, dy) in dx.unwrap_or_default().chunks_exact_mut(inputs).zip(dy.chunks_exact(outputs)) {
            multiply_transposed(parameters, &dy[..self.rows()], dx);
        }
        let (weights, bias) = gradient.split_at_mut(self.weights());
        for (output, bias) in flat_mut(bias)[..self.outputs].iter_mut().enumerate() {
            let mut total = Lanes::default();
            for tile in dy.chunks_exact(outputs) {
                total = Lanes::each(|lane| total.0[lane] + tile[output].0[lane]);
            }
            *bias += total.sum();
        }
        add_outer_products(x.len() / inputs, (x, inputs), (dy, outputs), weights, self.rows());
    }
}
