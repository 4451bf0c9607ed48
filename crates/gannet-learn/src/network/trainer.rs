//! Gradient steps on a stack, and keeping the best of them.

use rayon::prelude::*;

use super::kernels::{LANES, Lanes, flat, flat_mut};
use super::optimizer::Optimizing;
use super::stack::Stack;
use super::tiles::{Inputs, Tiles};
use crate::learner::Task;
use crate::random::mix;
use crate::simd::vectorized;
use crate::{Error, Result, holdout};

/// Lanes of parameters that one thread updates at a time.
const CHUNK: usize = 512;
/// The most gradients that are held apart before they are summed.
const MOST_SHARDS: usize = 16;

pub(crate) struct Trainer {
    pub stack: Stack,
    optimizing: Optimizing,
    means: Vec<Lanes>,
    squares: Vec<Lanes>,
    gradient: Vec<Lanes>,
    /// A gradient for each shard of the batch. Shards depend on the batch alone, not on the threads.
    shards: Vec<Vec<Lanes>>,
    steps: i32,
    seed: u64,
}

impl Trainer {
    pub fn new(stack: Stack, optimizing: Optimizing, seed: u64) -> Self {
        let zeros = vec![Lanes::default(); stack.parameters.len()];
        Self {
            means: zeros.clone(),
            squares: zeros.clone(),
            gradient: zeros,
            shards: Vec::new(),
            steps: 0,
            stack,
            optimizing,
            seed,
        }
    }

    /// Takes one step on `rows`, `progress` of the way through the run.
    ///
    /// `loss` gets the positions in `rows` of a tile and its outputs, writes the slopes at them,
    /// and returns the tile's share of the batch's loss.
    pub fn step(
        &mut self,
        inputs: &Inputs,
        rows: &[u32],
        progress: f32,
        loss: impl Fn(std::ops::Range<usize>, &[Lanes], &mut [Lanes]) -> f32 + Sync,
    ) -> Result<()> {
        self.step_by_shard(inputs, rows, progress, |shard, tiles| tiles.each(shard.start, &loss))
    }

    /// The rows in each shard of a `batch`, but for the last.
    pub fn shard_rows(&self, batch: usize) -> usize {
        let shards = batch.div_ceil(self.stack.pass_rows()).next_multiple_of(2);
        batch.div_ceil(shards).next_multiple_of(LANES)
    }

    pub fn scale_rate(&mut self, factor: f32) {
        self.optimizing.rate *= factor;
    }

    /// Like [`Self::step`], where `loss` gets a whole shard at once.
    pub fn step_by_shard(
        &mut self,
        inputs: &Inputs,
        rows: &[u32],
        progress: f32,
        loss: impl Fn(std::ops::Range<usize>, Tiles) -> f32 + Sync,
    ) -> Result<()> {
        self.steps = self.steps.saturating_add(1);
        let shard_rows = self.shard_rows(rows.len());
        let (mut total, mut norm) = (0.0, 0.0);
        for (wave, wave_rows) in rows.chunks(MOST_SHARDS * shard_rows).enumerate() {
            crate::stop::check();
            let shards = wave_rows.len().div_ceil(shard_rows);
            self.shards
                .resize_with(shards.max(self.shards.len()), || vec![Lanes::default(); self.gradient.len()]);
            let losses: Vec<f32> = self
                .shards
                .par_iter_mut()
                .zip(wave_rows.par_chunks(shard_rows))
                .enumerate()
                .map(|(shard, (gradient, own))| {
                    let first = (wave * MOST_SHARDS + shard) * shard_rows;

                    let noise = mix(mix(self.seed, self.steps as u64), first as u64) as u32;
                    self.stack.gradient(
                        inputs,
                        own,
                        noise,
                        |tiles| loss(first..first + own.len(), tiles),
                        gradient,
                    )
                })
                .collect();
            total += losses.iter().sum::<f32>();
            norm = self.sum_shards(shards, wave == 0);
        }
        if !(total + norm).is_finite() {
            let (step, rate) = (self.steps, self.optimizing.rate);
            return Err(Error::Data(format!(
                "the loss became NaN or infinite at update {step}; lower `rate` from {rate}, or set `scaling=log` if some values are huge"
            )));
        }
        let update = self.optimizing.update(self.steps, progress, norm);
        let moments = self.means.par_chunks_mut(CHUNK).zip(self.squares.par_chunks_mut(CHUNK));
        let chunks = self.stack.parameters.par_chunks_mut(CHUNK).zip(self.gradient.par_chunks(CHUNK));
        chunks.zip(moments).for_each(|((parameters, gradient), (means, squares))| {
            vectorized(
                #[inline(always)]
                || update.apply(flat_mut(parameters), flat(gradient), flat_mut(means), flat_mut(squares)),
            );
        });
        Ok(())
    }

    /// Adds the first `count` shards to the gradient, or starts it anew from them. Returns its norm.
    fn sum_shards(&mut self, count: usize, is_fresh: bool) -> f32 {
        let squares: Vec<f32> = self
            .gradient
            .par_chunks_mut(CHUNK)
            .enumerate()
            .map(|(chunk, gradient)| {
                vectorized(
                    #[inline(always)]
                    || {
                        let mut squares = Lanes::default();
                        for (sum, at) in gradient.iter_mut().zip(chunk * CHUNK..) {
                            let mut total = if is_fresh { Lanes::default() } else { *sum };
                            for shard in &self.shards[..count] {
                                let part = &shard[at];
                                total = Lanes::each(|lane| total.0[lane] + part.0[lane]);
                            }
                            *sum = total;
                            squares = Lanes::each(|lane| squares.0[lane] + total.0[lane] * total.0[lane]);
                        }
                        squares.sum()
                    },
                )
            })
            .collect();
        squares.iter().sum::<f32>().sqrt()
    }
}

/// The rows to learn from, and about `share` of them set aside to watch.
pub(crate) fn validation_split(task: Task, share: f64) -> (Vec<u32>, Vec<u32>) {
    let parts = (share > 0.0).then(|| holdout::deal(task.data, &[1.0 - share, share], mix(task.seed, 0)));
    let weighted = (0..task.data.rows() as u32).filter(|&row| task.weights[row as usize] > 0.0);
    weighted.partition(|&row| parts.as_ref().is_none_or(|parts| parts[row as usize] == 0))
}

/// Early stopping: the stack that did best on the watched rows.
#[derive(Default)]
pub(crate) struct Snapshot {
    best: Option<(f64, Stack)>,
    checks_since: usize,
}

impl Snapshot {
    /// Notes a check, and returns whether `patience` checks have passed without a better loss.
    /// A patience of 0 never runs out.
    pub fn is_stale(&mut self, stack: &Stack, loss: f64, patience: usize) -> bool {
        self.checks_since += 1;
        if self.best.as_ref().map_or(loss.is_finite(), |best| loss <= best.0) {
            *self = Self { best: Some((loss, stack.clone())), checks_since: 0 };
        }
        patience > 0 && self.checks_since >= patience
    }

    /// Whether the last check, which had this `loss`, gave the best stack.
    pub fn is_newest(&self, loss: f64) -> bool {
        self.best.as_ref().is_some_and(|best| best.0 == loss)
    }

    pub fn wait_anew(&mut self) {
        self.checks_since = 0;
    }

    /// The best stack seen, or the trainer's last if there was no check.
    pub fn finish(self, trainer: Trainer) -> Result<Stack> {
        let stack = self.best.map_or(trainer.stack, |(_, stack)| stack);
        if stack.is_finite() {
            Ok(stack)
        } else {
            Err(Error::Data("the weights became NaN or infinite; lower `rate`".into()))
        }
    }
}
