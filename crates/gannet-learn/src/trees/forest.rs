//! Fitted trees, and scoring with them.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::binner::{Binner, Rule};
use super::tree::{Kind, Tree};
use super::walk::LazyWalk;
use super::{BLOCK, FEW_ROWS, SHORT_BLOCK};
use crate::error::consistent;
use crate::simd::vectorized;
use crate::{Matrix, Result};

/// Boosted trees.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Forest {
    pub(super) binners: Vec<Binner>,
    pub(super) trees: Vec<Tree>,
    /// Each output's score before any tree.
    pub(super) base: Vec<f32>,
    /// Each input column's total split gain.
    gains: Vec<f32>,
    #[serde(skip)]
    walk: LazyWalk,
}

impl Forest {
    /// Keeps only the features and cuts that the trees use, so that scoring bins less.
    pub(super) fn new(binners: &[&Binner], mut trees: Vec<Tree>, base: Vec<f32>, gains: Vec<f32>) -> Self {
        let mut used: BTreeMap<u32, BTreeSet<u8>> = BTreeMap::new();
        for fork in trees.iter().flat_map(|tree| &tree.shape.forks) {
            used.entry(fork.test.feature).or_default().insert(fork.test.bin);
        }
        let mut kept = Vec::new();
        let mut renumbered = vec![(0, [0; 256]); binners.len()];
        for (feature, bins) in used {
            let mut binner = binners[feature as usize].clone();
            let mut new_bins = std::array::from_fn(|bin| bin as u8);
            if let Rule::Cuts(cuts) = &mut binner.rule {
                let mut needed = Vec::new();
                for bin in bins.into_iter().map(usize::from).filter(|&bin| bin > 0) {
                    // The last bin has no cut above it: its test tells values from missing ones.
                    needed.extend(cuts.get(bin - 1));
                    new_bins[bin] = needed.len() as u8 + u8::from(bin > cuts.len());
                }
                *cuts = needed;
            }
            renumbered[feature as usize] = (kept.len() as u32, new_bins);
            kept.push(binner);
        }
        for test in trees.iter_mut().flat_map(|tree| &mut tree.shape.forks).map(|fork| &mut fork.test) {
            let (feature, bins) = &renumbered[test.feature as usize];
            (test.feature, test.bin) =
                (*feature, if test.kind == Kind::Among { 0 } else { bins[usize::from(test.bin)] });
        }
        Self { binners: kept, trees, base, gains, walk: LazyWalk::default() }
    }

    pub(crate) fn outputs(&self) -> usize {
        self.base.len()
    }

    pub(crate) fn gains(&self) -> &[f32] {
        &self.gains
    }

    /// The number of trees.
    pub fn trees(&self) -> usize {
        self.trees.len()
    }

    pub(crate) fn describe(&self) -> String {
        let leaves = self.trees.iter().map(|tree| tree.shape.leaves()).max().unwrap_or(0);
        format!("{} trees of up to {leaves} leaves", self.trees.len())
    }

    /// Raw scores, row after row.
    pub fn margins(&self, features: &Matrix) -> Vec<f32> {
        let outputs = self.outputs();
        if features.rows() < FEW_ROWS {
            return (0..features.rows()).flat_map(|row| self.row_margins(&features.row(row))).collect();
        }
        let mut margins = vec![0.0; features.rows() * outputs];
        let buffers = || (vec![[0; BLOCK]; self.binners.len()], vec![[0.0; BLOCK]; outputs]);
        margins.par_chunks_mut(BLOCK * outputs).enumerate().for_each_init(
            buffers,
            |(bins, scores), (block, margins)| {
                let rows = block * BLOCK..block * BLOCK + margins.len() / outputs;
                for (binner, bins) in self.binners.iter().zip(bins.iter_mut()) {
                    binner.rule.apply(&features.columns()[binner.column as usize][rows.clone()], bins);
                }
                vectorized(
                    #[inline(always)]
                    || match rows.len() {
                        ..=SHORT_BLOCK => self.score_block::<SHORT_BLOCK>(bins, scores, margins),
                        _ => self.score_block::<BLOCK>(bins, scores, margins),
                    },
                );
            },
        );
        margins
    }

    #[inline(always)]
    fn score_block<const ROWS: usize>(
        &self,
        bins: &Vec<[u8; BLOCK]>,
        scores: &mut [[f32; BLOCK]],
        margins: &mut [f32],
    ) {
        let outputs = self.outputs();
        if self.trees.first().is_some_and(|tree| tree.width() > 1) {
            // Leaves that hold every output are added whole, a row at a time.
            margins.chunks_exact_mut(outputs).for_each(|row| row.copy_from_slice(&self.base));
            for tree in &self.trees {
                for (row, leaf) in
                    margins.chunks_exact_mut(outputs).zip(tree.shape.block_leaves::<ROWS>(bins))
                {
                    add_short(row, &tree.values[usize::from(leaf) * outputs..][..outputs]);
                }
            }
            return;
        }
        scores.iter_mut().zip(&self.base).for_each(|(scores, &base)| scores.fill(base));
        for tree in &self.trees {
            tree.add_to_block::<ROWS>(bins, scores);
        }
        for (index, row) in margins.chunks_exact_mut(outputs).enumerate() {
            row.iter_mut().zip(scores.iter()).for_each(|(margin, scores)| *margin = scores[index]);
        }
    }

    pub(super) fn row_bins(&self, row: &[f32]) -> Vec<u8> {
        self.binners.iter().map(|binner| binner.rule.bin(row[binner.column as usize])).collect()
    }

    pub(crate) fn row_margins(&self, row: &[f32]) -> Vec<f32> {
        let bins = self.row_bins(row);
        let mut margins = self.base.clone();
        if let Some(walk) = self.walk.get(&self.trees, bins.len()) {
            walk.add_to(&mut margins, &self.trees, &bins);
            return margins;
        }
        let width = self.trees.first().map_or(1, Tree::width);
        for tree in &self.trees {
            let values = &tree.values[tree.shape.leaf(|feature| bins[feature as usize]) * width..][..width];
            margins[tree.output as usize..]
                .iter_mut()
                .zip(values)
                .for_each(|(margin, value)| *margin += value);
        }
        margins
    }

    /// Checks that a forest from outside can score rows of `width` columns without panicking.
    pub fn validate(&self, width: usize) -> Result<()> {
        let is_sound = |binner: &Binner| {
            (binner.column as usize) < width
                && !matches!(&binner.rule, Rule::Cuts(cuts) if cuts.len() > 254 || !cuts.is_sorted())
        };
        consistent(
            self.gains.len() == width && self.binners.iter().all(is_sound),
            "the trees do not fit the columns",
        )?;
        consistent(
            !matches!(self.outputs(), 0 | 2) && self.base.iter().all(|base| base.is_finite()),
            "the base scores are unsound",
        )?;
        self.trees.iter().try_for_each(|tree| {
            tree.validate(self.binners.len(), self.outputs())?;
            consistent(tree.width() == self.trees[0].width(), "trees differ in their outputs")
        })
    }
}

/// Adds `values` to `sums`. A plain loop is unrolled too far to reach its vector body on so few.
#[inline(always)]
fn add_short(sums: &mut [f32], values: &[f32]) {
    let ((sum_groups, last_sums), (value_groups, last_values)) =
        (sums.as_chunks_mut::<8>(), values.as_chunks::<8>());
    for (sums, values) in sum_groups.iter_mut().zip(value_groups) {
        let before = *sums;
        *sums = std::array::from_fn(|lane| before[lane] + values[lane]);
    }
    last_sums.iter_mut().zip(last_values).for_each(|(sum, value)| *sum += value);
}
