//! Layers with their parameters, and passes through them.

use std::cell::RefCell;

use rand::RngExt;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::dense::Dense;
use super::kernels::{LANES, Lanes, flat, flat_mut};
use super::layer::{Backward, Forward, Layer, padded};
use super::tiles::{Inputs, Tiles, untile};
use crate::error::consistent;
use crate::linear::Encoder;
use crate::random::generator;
use crate::{Error, Matrix, Result};

/// Lanes of activations that one pass should stay within, to fit a core's cache.
const PASS_FOOTPRINT: usize = 9000;
const MOST_PARAMETERS: usize = 1 << 28;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Stack {
    pub(super) layers: Vec<Layer>,
    pub(super) parameters: Vec<Lanes>,
}

/// A thread's buffers. Entry `i` of the first two lies between layers `i - 1` and `i`.
#[derive(Default)]
struct Buffers {
    values: Vec<Vec<Lanes>>,
    slopes: Vec<Vec<Lanes>>,
    memories: Vec<Vec<Lanes>>,
}

thread_local!(static BUFFERS: RefCell<Buffers> = RefCell::default());

impl Stack {
    /// `body`, then ReLU layers of the `hidden` sizes, each followed by `dropout`, then `outputs`
    /// plain ones.
    pub(super) fn with_body(
        body: Option<Layer>,
        inputs: usize,
        hidden: &[usize],
        dropout: f32,
        outputs: usize,
        seed: u64,
    ) -> Result<Self> {
        let mut layers: Vec<Layer> = body.into_iter().collect();
        for (index, &size) in hidden.iter().chain([&outputs]).enumerate() {
            let inputs = layers.last().map_or(inputs, |layer| layer.sizes().1);
            layers.extend(
                (dropout > 0.0 && !layers.is_empty())
                    .then_some(Layer::Dropout { size: inputs, rate: dropout }),
            );
            layers.push(Layer::Dense(Dense { inputs, outputs: size, relu: index < hidden.len() }));
        }
        Self::random(layers, seed)
    }

    /// Parameters start uniform within one over the root of their fan-in. A signal would fade
    /// through sixteen image layers of those, so these follow He et al. (2015).
    pub(super) fn random(layers: Vec<Layer>, seed: u64) -> Result<Self> {
        let inputs = layers[0].sizes().0;
        let is_sound = layers.iter().enumerate().all(|(index, layer)| layer.is_sound(index == 0));
        if !is_sound || layers.iter().map(|layer| layer.stored()).sum::<usize>() * LANES > MOST_PARAMETERS {
            return Err(Error::Setting(format!(
                "the network is too large for {inputs} inputs; make its layers smaller"
            )));
        }
        let (mut random, mut parameters) = (generator(seed), Vec::new());
        for layer in &layers {
            let (mut own, (positions, fan_in)) = (vec![Lanes::default(); layer.stored()], layer.positions());
            let reach =
                if let Layer::Filters(_) = layer { 6f32.sqrt() } else { 1.0 } / (fan_in as f32).sqrt();
            positions
                .into_iter()
                .for_each(|position| flat_mut(&mut own)[position] = random.random_range(-reach..reach));
            parameters.extend(own);
        }
        Ok(Self { layers, parameters })
    }

    /// Where each real parameter is stored, in PyTorch's order.
    pub(super) fn positions(&self) -> impl Iterator<Item = usize> + use<> {
        let mut start = 0;
        self.layers.clone().into_iter().flat_map(move |layer| {
            let offset = start;
            start = offset + layer.stored() * LANES;
            layer.positions().0.into_iter().map(move |position| offset + position)
        })
    }

    /// Sets the parameters, given in PyTorch's order.
    pub(super) fn assign(&mut self, values: impl IntoIterator<Item = f32>) {
        self.positions().zip(values).for_each(|(at, value)| flat_mut(&mut self.parameters)[at] = value);
    }

    pub(super) fn followed_by(mut self, head: Self) -> Self {
        self.layers.extend(head.layers);
        self.parameters.extend(head.parameters);
        self
    }

    /// The number of its inputs, if they are an image.
    pub(super) fn image_size(&self) -> Option<usize> {
        self.layers
            .first()
            .filter(|first| matches!(first, Layer::Filters(_)) && first.is_sound(true))
            .map(|first| first.sizes().0)
    }

    /// Rows as its first layer takes them.
    pub(super) fn read(&self, encoder: &Encoder, features: &Matrix) -> Inputs {
        self.image_size().map_or_else(
            || Inputs::new(encoder, features),
            |size| super::vgg::images(encoder, features, size),
        )
    }

    /// A multilayer perceptron.
    pub fn dense(inputs: usize, hidden: &[usize], dropout: f32, outputs: usize, seed: u64) -> Result<Self> {
        Self::with_body(None, inputs, hidden, dropout, outputs, seed)
    }

    pub fn outputs(&self) -> usize {
        self.layers.last().map_or(0, |layer| layer.sizes().1)
    }

    pub fn describe(&self) -> String {
        let count: usize = self.layers.iter().map(|layer| layer.positions().0.len()).sum();
        format!("a network of {} layers and {count} parameters", self.layers.len())
    }

    /// The most rows that should share a pass.
    pub(super) fn pass_rows(&self) -> usize {
        (PASS_FOOTPRINT / self.layers.iter().map(|layer| layer.footprint()).sum::<usize>()).clamp(1, 16)
            * LANES
    }

    fn forward(
        &self,
        inputs: &Inputs,
        rows: &[u32],
        training: Option<u32>,
        Buffers { values, memories, .. }: &mut Buffers,
    ) {
        let (tiles, mut parameters) = (rows.len().div_ceil(LANES), &self.parameters[..]);
        values.resize_with(self.layers.len() + 1, Vec::new);
        memories.resize_with(self.layers.len(), Vec::new);
        values[0].resize(tiles * padded(inputs.width), Lanes::default());
        inputs.gather(rows, &mut values[0]);
        for (index, (layer, memory)) in self.layers.iter().zip(memories).enumerate() {
            let [x, y] = values
                .get_disjoint_mut([index, index + 1])
                .expect("there is a buffer on each side of a layer");
            y.resize(tiles * padded(layer.sizes().1), Lanes::default());
            let own = parameters.split_off(..layer.stored()).expect("every layer has its parameters");
            layer.forward(Forward {
                parameters: own,
                x,
                y,
                memory,
                training: training.map(|seed| seed.rotate_left(index as u32)),
            });
        }
    }

    /// The outputs for `rows`, row after row.
    pub fn predict(&self, inputs: &Inputs, rows: &[u32]) -> Vec<f32> {
        let (outputs, pass) = (self.outputs(), self.pass_rows().min(4 * LANES));
        let mut result = vec![0.0; rows.len() * outputs];
        result.par_chunks_mut(pass * outputs).zip(rows.par_chunks(pass)).for_each(|(result, rows)| {
            BUFFERS.with_borrow_mut(|buffers| {
                self.forward(inputs, rows, None, buffers);
                untile(&buffers.values[self.layers.len()], outputs, result);
            });
        });
        result
    }

    pub fn predict_all(&self, inputs: &Inputs) -> Vec<f32> {
        self.predict(inputs, &(0..inputs.rows() as u32).collect::<Vec<_>>())
    }

    /// Moves the parameters a `share` of the way to those of `other`.
    pub fn approach(&mut self, other: &Self, share: f32) {
        let pairs = flat_mut(&mut self.parameters).iter_mut().zip(flat(&other.parameters));
        pairs.for_each(|(own, other)| *own += share * (other - *own));
    }

    /// Sets `gradient` to that of the loss on `rows`, and returns the loss. `loss` gets the
    /// outputs, writes the slopes at them, and returns the loss.
    pub(super) fn gradient(
        &self,
        inputs: &Inputs,
        rows: &[u32],
        seed: u32,
        loss: impl Fn(Tiles) -> f32,
        gradient: &mut [Lanes],
    ) -> f32 {
        BUFFERS.with_borrow_mut(|buffers| {
            self.forward(inputs, rows, Some(seed), buffers);
            let Buffers { values, slopes, memories } = buffers;
            slopes.resize_with(values.len(), Vec::new);
            slopes
                .iter_mut()
                .zip(&*values)
                .skip(1)
                .for_each(|(slopes, values)| slopes.resize(values.len(), Lanes::default()));
            let (last, outputs) = (self.layers.len(), self.outputs());
            slopes[last].fill(Lanes::default());
            let total =
                loss(Tiles { y: &values[last], dy: &mut slopes[last], rows: rows.len(), width: outputs });

            let mut end = self.parameters.len();
            for (index, layer) in self.layers.iter().enumerate().rev() {
                let own = end - layer.stored()..end;
                let [dx, dy] = slopes
                    .get_disjoint_mut([index, index + 1])
                    .expect("there is a buffer on each side of a layer");
                flat_mut(&mut gradient[own.clone()]).fill(0.0);
                layer.backward(Backward {
                    parameters: &self.parameters[own.clone()],
                    x: &values[index],
                    y: &values[index + 1],
                    memory: &mut memories[index],
                    dx: (index > 0).then_some(dx),
                    gradient: &mut gradient[own.clone()],
                    dy,
                });
                end = own.start;
            }
            total
        })
    }

    pub(super) fn is_finite(&self) -> bool {
        flat(&self.parameters).iter().all(|parameter| parameter.is_finite())
    }

    pub fn validate(&self, inputs: usize) -> Result<()> {
        let mut size = inputs;
        for (index, layer) in self.layers.iter().enumerate() {
            consistent(
                layer.is_sound(index == 0) && layer.sizes().0 == size,
                "a network's layers do not fit together",
            )?;
            size = layer.sizes().1;
        }
        let stored: usize = self.layers.iter().map(|layer| layer.stored()).sum();
        consistent(
            stored > 0 && self.layers.len() <= 64 && stored == self.parameters.len() && self.is_finite(),
            "a network's parameters are unsound",
        )
    }
}
