//! The boosting loop, and each booster's rule for leaf values.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use super::binned::Binned;
use super::forest::Forest;
use super::gradients::Gradients;
use super::grow::{Grower, Grown};
use super::params::{Algorithm, Boosting};
use super::scores::Scores;
use super::target_statistics::binned_with_statistics;
use super::tree::Tree;
use crate::holdout;
use crate::learner::Task;
use crate::metrics::argmax;
use crate::random::{mix, permutation};

/// Buffers as long as the data, kept from tree to tree.
#[derive(Default)]
struct Workspace {
    outputs: Vec<Gradients>,
    rows: Vec<u32>,
}

struct Round<'a> {
    params: &'a Boosting,
    binned: &'a Binned,
    scores: &'a Scores<'a>,
    max_step: f32,
    threads: usize,
    seed: u64,
}

struct Fitted {
    tree: Tree,
    gains: Vec<(u32, f32)>,
    /// AdaBoost can go no further: its tree is perfect, or no better than chance.
    is_last: bool,
}

impl Boosting {
    pub fn fit(&self, task: Task) -> Forest {
        self.fit_from(task, None)
    }

    /// Fits what the rows need on top of the raw scores that they `start` with, row after row.
    pub fn fit_from(&self, task: Task, start: Option<&[f32]>) -> Forest {
        let (weights, watched) = self.set_aside_validation(task);
        let task = Task { weights: weights.as_deref().unwrap_or(task.weights), ..task };
        let own_bins = binned_with_statistics(task, self.algorithm, self.bins);
        let binned = own_bins.map_or_else(|| task.bins.get(task.data, self.bins), Arc::new);
        let base = start.map_or_else(|| self.base_scores(task), |_| vec![0.0; task.data.outputs()]);
        let mut scores = Scores::new(task.data, task.weights, self.algorithm, &base);
        scores.raise(start.unwrap_or_default());
        scores.advance(&binned, &[]);

        // Oblivious trees and AdaBoost's hold every class in each leaf; the others grow one a class.
        let outputs = base.len();
        let per_tree =
            if matches!(self.algorithm, Algorithm::Oblivious | Algorithm::AdaBoost) { outputs } else { 1 };
        let threads = rayon::current_num_threads().div_ceil(outputs / per_tree);
        // Among many classes each is rare, and a few rows would win splits with steps they cannot take.
        let is_newton = matches!(self.algorithm, Algorithm::Depthwise | Algorithm::Leafwise);
        let max_step = if is_newton && outputs > 1 { self.max_step } else { f32::INFINITY };
        let workspaces = Mutex::new(Vec::new());
        let (mut trees, mut gains) = (Vec::new(), Vec::new());
        let mut best = (f64::INFINITY, 0);
        for round in 1..=self.rounds {
            crate::stop::check();
            let context = Round {
                params: self,
                binned: &binned,
                scores: &scores,
                max_step,
                threads,
                seed: mix(task.seed, round as u64),
            };
            let fitted: Vec<Fitted> = (0..outputs / per_tree)
                .into_par_iter()
                .with_max_len(1)
                .map(|index| {
                    let mut workspace =
                        workspaces.lock().expect("no holder panics").pop().unwrap_or_default();
                    let fitted = context.fit_tree(index..index + per_tree, &mut workspace);
                    workspaces.lock().expect("no holder panics").push(workspace);
                    fitted
                })
                .collect();
            let (is_last, known) = (fitted[0].is_last, trees.len());
            for fitted in fitted {
                trees.push(fitted.tree);
                gains.push(fitted.gains);
            }
            scores.advance(&binned, &trees[known..]);
            let loss = scores.loss(&watched);
            if watched.is_empty() || loss < best.0 {
                best = (loss, round);
            }
            if is_last || round - best.1 > self.patience {
                break;
            }
        }
        trees.truncate(best.1 * outputs / per_tree);

        let binners: Vec<_> = binned.features.iter().map(|feature| &feature.binner).collect();
        let mut column_gains = vec![0.0; task.data.features.width()];
        for &(feature, gain) in gains[..trees.len()].iter().flatten() {
            column_gains[binners[feature as usize].column as usize] += gain;
        }
        Forest::new(&binners, trees, base, column_gains)
    }

    /// For early stopping: the weights to fit with, and the rows to watch with their weights.
    fn set_aside_validation(&self, task: Task) -> (Option<Vec<f32>>, Vec<(usize, f32)>) {
        if self.patience == 0 {
            return (None, Vec::new());
        }
        let parts = holdout::deal(task.data, &[1.0 - self.validation, self.validation], mix(task.seed, 0));
        let (fitted, watched) = holdout::separate(task.weights, &parts, 1);
        (Some(fitted), watched.into_iter().enumerate().filter(|&(_, weight)| weight > 0.0).collect())
    }

    fn base_scores(&self, task: Task) -> Vec<f32> {
        let totals = task.data.class_totals(task.weights);
        let whole: f64 = totals.iter().sum();
        let logs: Vec<f32> = totals.iter().map(|total| (total / whole).max(1e-12).ln() as f32).collect();
        match self.algorithm {
            Algorithm::AdaBoost | Algorithm::LogitBoost => vec![0.0; task.data.outputs()],
            _ if task.data.classes == 2 => vec![logs[1] - logs[0]],
            _ => logs,
        }
    }
}

impl Round<'_> {
    fn fit_tree(
        &self,
        outputs: Range<usize>,
        Workspace { outputs: gradients, rows }: &mut Workspace,
    ) -> Fitted {
        gradients.resize_with(outputs.len(), Gradients::default);
        gradients.par_iter_mut().zip(outputs.clone()).for_each(|(gradients, output)| {
            self.scores.quantise(output, self.params, self.seed, gradients);
        });
        let rows = active_rows(gradients, rows);
        let allowed = self.sample_columns(outputs.start);
        let grower = Grower {
            data: self.binned,
            params: self.params,
            outputs: gradients,
            allowed,
            max_step: self.max_step,
            threads: self.threads,
        };
        let Grown { shape, totals, gains } = match self.params.algorithm {
            Algorithm::Leafwise => grower.leafwise(rows),
            Algorithm::Oblivious => grower.oblivious(rows),
            // When leaves run out before depth does, the best splits must get them.
            _ if self.params.leaves < 1 << self.params.depth => grower.leafwise(rows),
            _ => grower.depthwise(rows),
        };

        let mut sums: Vec<(f32, f32)> = totals
            .iter()
            .zip(gradients.iter().cycle())
            .map(|(&total, output)| output.units.value(total))
            .collect();
        let covers = sums.chunks(outputs.len()).map(|leaf| leaf.iter().map(|sum| sum.1).sum()).collect();
        let sums_after = |steps: &[f32]| {
            self.scores.leaf_sums(self.binned, &shape, steps, outputs.start, &gradients[0].pairs)
        };
        if self.params.algorithm == Algorithm::Gbm {
            let exact = sums_after(&vec![0.0; sums.len()]);
            sums.iter_mut().zip(exact).for_each(|(sum, (_, hessian))| sum.1 = hessian);
        }
        let (values, is_last) = match self.params.algorithm {
            Algorithm::AdaBoost => self.votes(&sums, outputs.len()),
            _ => (self.newton_values(&sums, (outputs.len() == 1).then_some(sums_after)), false),
        };
        Fitted { tree: Tree { shape, output: outputs.start as u32, values, covers }, gains, is_last }
    }

    fn sample_columns(&self, output: usize) -> Vec<f32> {
        let features = self.binned.features.len();
        let kept = (features as f32 * self.params.column_sample).ceil() as u32;
        let ranks = permutation(features, mix(self.seed, output as u64));
        let penalty = |feature: u32| if ranks[feature as usize] < kept { 0.0 } else { f32::NEG_INFINITY };
        self.binned.layout.candidates.iter().map(|candidate| penalty(candidate.feature)).collect()
    }

    /// Leaf values by Newton's method. Steps beyond the first need the sums after those so far.
    fn newton_values(
        &self,
        sums: &[(f32, f32)],
        sums_after: Option<impl Fn(&[f32]) -> Vec<(f32, f32)>>,
    ) -> Vec<f32> {
        let Boosting { l1, l2, max_step, rate, leaf_steps, .. } = *self.params;
        let step = |&(gradient, hessian): &(f32, f32)| {
            -((gradient.abs() - l1).max(0.0) / (hessian + l2 + 1e-15)).min(max_step).copysign(gradient)
        };
        let mut steps: Vec<f32> = sums.iter().map(step).collect();
        for (sums_after, taken) in sums_after.iter().cycle().zip(1..leaf_steps) {
            let sums = sums_after(&steps);
            // Corrections must shrink, or a leaf that overshot would swing from side to side.
            let reach = 2.0 / taken as f32;
            steps.iter_mut().zip(&sums).for_each(|(total, sum)| {
                *total = (*total + step(sum).clamp(-reach, reach)).clamp(-max_step, max_step)
            });
        }
        steps.iter().map(|step| step * rate).collect()
    }

    /// SAMME: each leaf votes for its heaviest class, with a say that grows as the error falls.
    fn votes(&self, sums: &[(f32, f32)], outputs: usize) -> (Vec<f32>, bool) {
        let class_weights = |leaf: &[(f32, f32)]| match *leaf {
            [(gradient, hessian)] => {
                vec![f64::from(hessian + gradient) / 2.0, f64::from(hessian - gradient) / 2.0]
            }
            _ => leaf.iter().map(|sum| f64::from(-sum.0)).collect(),
        };
        let leaves: Vec<Vec<f64>> = sums.chunks(outputs).map(class_weights).collect();
        let total: f64 = leaves.iter().flatten().sum();
        let right: f64 = leaves.iter().map(|leaf| leaf[argmax(leaf)]).sum();
        let error = if total > 0.0 { (1.0 - right / total).max(1e-6) } else { 1.0 };
        let say =
            (((1.0 - error) / error * (leaves[0].len() - 1) as f64).ln() as f32 * self.params.rate).max(0.0);
        let vote = |leaf: &Vec<f64>| match outputs {
            1 => vec![if argmax(leaf) == 1 { say } else { -say }],
            _ => (0..outputs).map(|class| if class == argmax(leaf) { say } else { 0.0 }).collect(),
        };
        (leaves.iter().flat_map(vote).collect(), error <= 1e-6 || say == 0.0)
    }
}

/// The rows that add anything to a histogram. The others need not be routed either.
fn active_rows<'a>(outputs: &[Gradients], rows: &'a mut Vec<u32>) -> &'a mut [u32] {
    const CHUNK: usize = 1 << 14;
    rows.resize(outputs[0].pairs.len(), 0);
    let counts: Vec<usize> = rows
        .par_chunks_mut(CHUNK)
        .enumerate()
        .map(|(chunk, rows)| {
            let (start, mut count) = (chunk * CHUNK, 0);
            for (row, &pair) in (start..start + rows.len()).zip(&outputs[0].pairs[start..]) {
                rows[count] = row as u32;
                count += usize::from(pair != 0 || outputs[1..].iter().any(|output| output.pairs[row] != 0));
            }
            count
        })
        .collect();
    let mut end = 0;
    for (chunk, count) in counts.into_iter().enumerate() {
        if end != chunk * CHUNK {
            rows.copy_within(chunk * CHUNK..chunk * CHUNK + count, end);
        }
        end += count;
    }
    &mut rows[..end]
}
