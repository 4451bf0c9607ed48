//! Networks trained on the log loss: the papers' baselines.

use super::convolution::Convolution;
use super::layer::Layer;
use super::lstm::Lstm;
use super::optimizer::Rule;
use super::{Inputs, LANES, Lanes, Network, Optimizing, Snapshot, Stack, Trainer, Vgg, validation_split};
use crate::learner::Task;
use crate::linear::{Encoder, Scaling};
use crate::random::{mix, permutation};
use crate::simd::{exp, sigmoid};
use crate::{Error, Preset, Result, Settings, probabilities};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Architecture {
    Mlp,
    Cnn,
    Lstm,
    BiLstm,
    Vgg,
}

#[derive(Debug, Clone)]
pub(crate) struct Supervised {
    architecture: Architecture,
    /// The filters of a convolution, or the units of an LSTM.
    body_size: usize,
    filter_width: usize,
    pub vgg: Option<Vgg>,
    hidden: Vec<usize>,
    dropout: f32,
    /// The last may be a part of one.
    epochs: f64,
    /// Unless zero, it takes the place of `epochs`.
    updates: usize,
    batch: usize,
    validation: f64,
    patience: usize,
    scaling: Scaling,
    optimizing: Optimizing,
}

impl Supervised {
    pub fn new(architecture: Architecture, preset: Preset, settings: &Settings) -> Result<Self> {
        use Architecture::{BiLstm, Cnn, Lstm, Mlp, Vgg};
        let is_paper = preset == Preset::Paper;
        let (epochs, batch, rate) = match (architecture, preset) {
            (Mlp, Preset::Paper) => (100, 512, 1e-4),
            (Cnn, Preset::Paper) => (40, 256, 1e-4),
            (Lstm | BiLstm, Preset::Paper) => (20, 128, 5e-4),
            (Vgg, Preset::Paper) => (15, 32, 1e-4),
            (Vgg, Preset::Best) => (10, 32, 1e-3),
            (Mlp, Preset::Best) => (40, 256, 2e-3),
            (Cnn, Preset::Best) => (20, 256, 1e-3),
            (Lstm | BiLstm, Preset::Best) => (10, 128, 3e-3),
        };
        let (body_size, filter_width) = match architecture {
            Mlp | Vgg => (0usize, 0),
            Cnn => (settings.number("filters", 128, 1..=4096)?, settings.number("width", 3, 1..=64)?),
            Lstm | BiLstm => (settings.number("units", 128, 16..=2048)?, 0),
        };
        if matches!(architecture, Lstm | BiLstm) && !body_size.is_multiple_of(LANES) {
            return Err(Error::Setting(format!("`units={body_size}`: units takes a multiple of {LANES}")));
        }
        let clip = if is_paper || matches!(architecture, Mlp | Cnn) { 0.0 } else { 1.0 };
        let hidden: &[usize] = match architecture {
            Mlp => &[256, 256],
            Vgg => &[256],
            _ => &[],
        };
        let rule = if is_paper && architecture == Vgg { Rule::RmsProp } else { Rule::Adam };
        Ok(Self {
            vgg: (architecture == Vgg).then(|| super::Vgg::new(is_paper, settings)).transpose()?,
            hidden: settings.sizes("hidden", hidden)?,
            dropout: settings.number(
                "dropout",
                if is_paper || architecture != Mlp { 0.0 } else { 0.2 },
                0.0..=0.95,
            )?,
            epochs: settings.number("epochs", epochs as f64, 0.001..=1e6)?,
            updates: settings.number("updates", 0, 1..=1 << 30)?,
            batch: settings.number("batch", batch, 1..=1 << 20)?,
            validation: settings.number("validation", if is_paper { 0.0 } else { 0.1 }, 0.0..=0.5)?,
            patience: settings.number("patience", epochs / 2, 0..=100_000)?,
            scaling: settings.choice(
                "scaling",
                if is_paper || architecture == Vgg { Scaling::MinMax } else { Scaling::Log },
                Scaling::NAMED,
            )?,
            optimizing: Optimizing { anneal: !is_paper, clip, rule, ..Optimizing::adam(rate) }
                .with(settings)?,
            architecture,
            body_size,
            filter_width,
        })
    }

    fn body(&self, inputs: usize) -> Option<Layer> {
        let lstm = |bidirectional| Layer::Lstm(Lstm { steps: inputs, units: self.body_size, bidirectional });
        match self.architecture {
            Architecture::Mlp | Architecture::Vgg => None,
            Architecture::Cnn => Some(Layer::Convolution(Convolution {
                length: inputs,
                width: self.filter_width.min(inputs),
                filters: self.body_size,
            })),
            Architecture::Lstm => Some(lstm(false)),
            Architecture::BiLstm => Some(lstm(true)),
        }
    }

    pub fn fit(&self, task: Task) -> Result<Network> {
        let Task { data, weights, seed, .. } = task;
        let reads_bytes = self.vgg.as_ref().is_some_and(|vgg| vgg.reads_bytes);
        let encoder =
            if reads_bytes { Encoder::default() } else { Encoder::fit(data, weights, self.scaling) };
        let head = |inputs| {
            Stack::with_body(self.body(inputs), inputs, &self.hidden, self.dropout, data.outputs(), seed)
        };
        let stack = match &self.vgg {
            None => self.descend(task, head(encoder.width())?, &Inputs::new(&encoder, &data.features))?,
            Some(vgg) => {
                let base = vgg.base(mix(seed, 1))?;
                let (images, head) = (base.read(&encoder, &data.features), head(base.outputs())?);
                if vgg.is_frozen() {
                    let head =
                        self.descend(task, head, &Inputs::of(base.predict_all(&images), base.outputs()))?;
                    base.followed_by(head)
                } else {
                    self.descend(task, base.followed_by(head), &images)?
                }
            }
        };
        Ok(Network { encoder, stack, values: None })
    }

    fn descend(&self, task: Task, stack: Stack, inputs: &Inputs) -> Result<Stack> {
        // A small table still needs enough updates to learn from.
        const FEWEST_BATCHES: usize = 16;
        let Task { data, weights, seed, .. } = task;
        let (rows, watched) = validation_split(task, self.validation);
        let mean_weight =
            rows.iter().map(|&row| f64::from(weights[row as usize])).sum::<f64>() as f32 / rows.len() as f32;
        let batch = if self.optimizing.anneal {
            self.batch.min(rows.len().div_ceil(FEWEST_BATCHES).max(LANES))
        } else {
            self.batch
        };

        let epochs = if self.updates > 0 {
            self.updates as f64 / rows.len().div_ceil(batch).max(1) as f64
        } else {
            self.epochs
        };

        let (mut trainer, mut snapshot) = (Trainer::new(stack, self.optimizing, seed), Snapshot::default());
        for epoch in 0..epochs.ceil() as usize {
            let mut order = crate::dataset::pick(&rows, &permutation(rows.len(), mix(seed, epoch as u64)));
            let all = order.len();
            order.truncate(((epochs - epoch as f64) * all as f64).ceil() as usize);
            for (index, rows) in order.chunks(batch).enumerate() {
                let progress = (epoch as f32 + (index * batch) as f32 / all as f32) / epochs as f32;
                let target = |row: &u32| {
                    (data.labels[*row as usize], weights[*row as usize] / mean_weight / rows.len() as f32)
                };
                trainer.step(inputs, rows, progress, |tile, y, dy| {
                    log_loss(y, rows[tile].iter().map(target), dy)
                })?;
            }
            if !watched.is_empty() {
                let fitted = probabilities(&trainer.stack.predict(inputs, &watched), data.outputs());
                let loss = |(row, own): (&u32, &[f64])| {
                    -f64::from(weights[*row as usize])
                        * own[data.labels[*row as usize] as usize].max(1e-12).ln()
                };
                if snapshot.is_stale(
                    &trainer.stack,
                    watched.iter().zip(fitted.chunks(data.classes)).map(loss).sum(),
                    self.patience,
                ) {
                    break;
                }
            }
        }
        snapshot.finish(trainer)
    }
}

/// The weighted log loss of a tile, given each lane's class and weight. Writes its slopes.
pub(super) fn log_loss(
    outputs: &[Lanes],
    targets: impl Iterator<Item = (u32, f32)>,
    slopes: &mut [Lanes],
) -> f32 {
    let mut loss = 0.0;
    for (lane, (class, weight)) in targets.enumerate() {
        if let [logits] = outputs {
            let logit = logits.0[lane];
            slopes[0].0[lane] = weight * (sigmoid(logit) - class as f32);
            loss += weight * (logit.max(0.0) - logit * class as f32 + exp(-logit.abs()).ln_1p());
            continue;
        }
        let highest = outputs.iter().map(|logits| logits.0[lane]).fold(f32::MIN, f32::max);
        let total: f32 = outputs.iter().map(|logits| exp(logits.0[lane] - highest)).sum();
        for ((slopes, logits), own) in slopes.iter_mut().zip(outputs).zip(0..) {
            slopes.0[lane] = weight * (exp(logits.0[lane] - highest) / total - f32::from(own == class));
        }
        loss += weight * (total.ln() + highest - outputs[class as usize].0[lane]);
    }
    loss
}
