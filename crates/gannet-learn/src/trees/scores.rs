//! Each row's scores as boosting goes on, and the sums that a round takes from them.

use rayon::prelude::*;

use super::BLOCK;
use super::binned::Binned;
use super::gradients::{Gradients, Pair, Units};
use super::loss::{Lanes, Rows};
use super::params::{Algorithm, Boosting};
use super::tree::{Shape, Tree};
use crate::Dataset;
use crate::simd::{sum, vectorized};

/// Blocks in one unit of work. It is fixed so that sums have one order at any thread count.
const RUN: usize = 16;

pub(super) struct Scores<'a> {
    rows: Rows<'a>,
    /// Block by block, and within a block output by output.
    margins: Vec<Lanes>,
    /// Laid out like `margins`: probabilities, or for AdaBoost each row's boosted weight.
    fitted: Vec<Lanes>,
    /// For each output, the sums of absolute gradients and of hessians.
    totals: Vec<[f64; 2]>,
}

impl<'a> Scores<'a> {
    pub fn new(data: &'a Dataset, weights: &'a [f32], algorithm: Algorithm, base: &[f32]) -> Self {
        let margins: Vec<Lanes> = (0..data.rows().div_ceil(BLOCK) * base.len())
            .map(|index| [base[index % base.len()]; BLOCK])
            .collect();
        let rows = Rows { data, weights, algorithm, outputs: base.len(), exponent_shift: 0.0 };
        Self { rows, fitted: vec![[0.0; BLOCK]; margins.len()], margins, totals: Vec::new() }
    }

    /// Adds raw scores, given row after row.
    pub fn raise(&mut self, margins: &[f32]) {
        let outputs = self.rows.outputs;
        for (row, own) in margins.chunks_exact(outputs).enumerate() {
            self.margins[row / BLOCK * outputs..]
                .iter_mut()
                .zip(own)
                .for_each(|(lanes, more)| lanes[row % BLOCK] += more);
        }
    }

    /// Adds a round's trees to the scores and prepares the next round, in one pass over the rows.
    pub fn advance(&mut self, binned: &Binned, trees: &[Tree]) {
        if self.rows.algorithm == Algorithm::AdaBoost && !self.totals.is_empty() {
            self.rows.exponent_shift -=
                (self.totals[0][1] / self.rows.weights.len() as f64).max(1e-30).ln() as f32;
        }
        let (rows, outputs) = (&self.rows, self.rows.outputs);
        let runs = self.margins.par_chunks_mut(RUN * outputs).zip(self.fitted.par_chunks_mut(RUN * outputs));
        let parts: Vec<Vec<[f64; 2]>> = runs
            .enumerate()
            .map(|(run, (margins, fitted))| {
                vectorized(
                    #[inline(always)]
                    || {
                        let mut totals = vec![[0.0; 2]; outputs];
                        for ((margins, fitted), block) in
                            margins.chunks_mut(outputs).zip(fitted.chunks_mut(outputs)).zip(run * RUN..)
                        {
                            for tree in trees {
                                tree.add_to_block::<BLOCK>(&binned.block(block), margins);
                            }
                            rows.fit(block, margins, fitted);
                            for (output, total) in totals.iter_mut().enumerate() {
                                let [mut gradients, hessians] = rows.derivatives(block, output, fitted);
                                gradients.iter_mut().for_each(|gradient| *gradient = gradient.abs());
                                *total = [
                                    total[0] + f64::from(sum(&gradients)),
                                    total[1] + f64::from(sum(&hessians)),
                                ];
                            }
                        }
                        totals
                    },
                )
            })
            .collect();
        self.totals = (0..outputs)
            .map(|output| [0, 1].map(|side| parts.iter().map(|part| part[output][side]).sum()))
            .collect();
    }

    /// Fills `gradients` for one output.
    pub fn quantise(&self, output: usize, params: &Boosting, seed: u64, gradients: &mut Gradients) {
        let (units, outputs) = (Units::for_totals(self.totals[output]), self.rows.outputs);
        gradients.pairs.resize(self.rows.weights.len(), 0);
        gradients.units = units;
        gradients.total = gradients
            .pairs
            .par_chunks_mut(RUN * BLOCK)
            .enumerate()
            .map(|(run, pairs)| {
                vectorized(
                    #[inline(always)]
                    || {
                        for (pairs, block) in pairs.chunks_mut(BLOCK).zip(run * RUN..) {
                            let [gradients, hessians] = self.rows.derivatives(
                                block,
                                output,
                                &self.fitted[block * outputs..][..outputs],
                            );
                            units.quantise(
                                &gradients,
                                &hessians,
                                block * BLOCK,
                                params.row_sample,
                                seed,
                                pairs,
                            );
                        }
                        pairs.iter().sum::<Pair>()
                    },
                )
            })
            .sum();
    }

    /// Each leaf's gradient and hessian of the log loss after it takes its step, over the rows that
    /// have a pair. Friedman's trees are fitted by least squares and need this for their Newton
    /// step, and oblivious trees need it to take several.
    pub fn leaf_sums(
        &self,
        binned: &Binned,
        shape: &Shape,
        steps: &[f32],
        output: usize,
        pairs: &[Pair],
    ) -> Vec<(f32, f32)> {
        let odds_ratios: Vec<f32> = steps.iter().map(|step| step.clamp(-30.0, 30.0).exp()).collect();
        let parts: Vec<Vec<[[f32; 2]; 4]>> = pairs
            .par_chunks(4 * RUN * BLOCK)
            .enumerate()
            .map(|(run, pairs)| {
                vectorized(
                    #[inline(always)]
                    || {
                        // Four sums a leaf keep neighbouring rows from waiting on each other.
                        let mut sums = vec![[[0.0; 2]; 4]; shape.leaves()];
                        for (pairs, block) in pairs.chunks(BLOCK).zip(run * 4 * RUN..) {
                            let (leaves, mut fitted) =
                                (shape.block_leaves::<BLOCK>(&binned.block(block)), [0.0; BLOCK]);
                            fitted
                                .iter_mut()
                                .zip(&leaves)
                                .for_each(|(ratio, &leaf)| *ratio = odds_ratios[usize::from(leaf)]);
                            for (ratio, p) in
                                fitted.iter_mut().zip(&self.fitted[block * self.rows.outputs + output])
                            {
                                *ratio = p * *ratio / (1.0 - p + p * *ratio);
                            }
                            let [gradients, hessians] =
                                self.rows.each(block, output, &fitted, |p, target, weight| {
                                    (weight * (p - target), weight * p * (1.0 - p))
                                });
                            for (lane, _) in
                                pairs.iter().enumerate().take(BLOCK).filter(|&(_, &pair)| pair != 0)
                            {
                                let sum = &mut sums[usize::from(leaves[lane])][lane % 4];
                                *sum = [sum[0] + gradients[lane], sum[1] + hessians[lane]];
                            }
                        }
                        sums
                    },
                )
            })
            .collect();
        let total = |leaf: usize, side: usize| {
            parts.iter().flat_map(|part| part[leaf]).map(|sum| sum[side]).sum::<f32>()
        };
        (0..shape.leaves())
            .map(|leaf| (total(leaf, 0), total(leaf, 1) * self.rows.hessian_factor()))
            .collect()
    }

    /// The weighted log loss of the given rows; for AdaBoost, whose scores are votes, their errors.
    pub fn loss(&self, rows: &[(usize, f32)]) -> f64 {
        let outputs = self.rows.outputs;
        let mut margins = vec![0.0; outputs];
        let mut loss_of = |&(row, weight): &(usize, f32)| {
            let lanes = &self.margins[row / BLOCK * outputs..];
            margins.iter_mut().zip(lanes).for_each(|(margin, lanes)| *margin = lanes[row % BLOCK]);
            let (probabilities, label) =
                (crate::probabilities(&margins, outputs), self.rows.data.labels[row] as usize);
            f64::from(weight)
                * match self.rows.algorithm {
                    Algorithm::AdaBoost => f64::from(crate::metrics::argmax(&probabilities) != label),
                    _ => -probabilities[label].max(1e-15).ln(),
                }
        };
        rows.iter().map(&mut loss_of).sum()
    }
}
