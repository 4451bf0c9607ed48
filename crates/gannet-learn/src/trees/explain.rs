//! Crediting features with a forest's score. Each test on a row's path earns the change that it
//! makes to the expected leaf value, so the credits and the baseline sum to the raw score.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::forest::Forest;
use super::tree::{Place, Tree};
use super::{BLOCK, FEW_ROWS};
use crate::simd::vectorized;
use crate::{Contributions, Matrix};

/// What the tests on the way to each leaf of a tree earn.
struct Paths {
    root_mean: f32,
    /// Columns with their credits, leaf after leaf.
    credits: Vec<(u32, f32)>,
    /// Where each leaf's credits start, and where the last one's end.
    starts: Vec<u32>,
}

impl Paths {
    /// For the output that lies at `offset` among those of `tree`.
    fn new(forest: &Forest, tree: &Tree, offset: usize) -> Self {
        let mut changes = vec![[0.0; 2]; tree.covers.len()];
        let root_mean = fill_changes(tree, offset, tree.shape.root(), &mut changes).0;
        let mut paths = Self { root_mean, credits: Vec::new(), starts: vec![0] };
        let (mut pending, mut way) = (vec![(tree.shape.root(), 0, None)], Vec::new());
        while let Some((place, depth, step)) = pending.pop() {
            way.truncate(depth);
            way.extend(step);
            if place.is_leaf() {
                paths.credits.extend(&way);
                paths.starts.push(paths.credits.len() as u32);
                continue;
            }
            let column = forest.binners[tree.shape.forks[place.fork].test.feature as usize].column;
            let children = [false, true].map(|right| tree.shape.child(place, right));
            pending.extend(
                [1, 0].map(|side| {
                    (children[side], way.len(), Some((column, changes[children[1].first][side])))
                }),
            );
        }
        paths
    }

    #[inline(always)]
    fn to(&self, leaf: usize) -> &[(u32, f32)] {
        &self.credits[self.starts[leaf] as usize..self.starts[leaf + 1] as usize]
    }
}

/// Returns the mean value and the cover under `place`. What the step to either child of a node
/// changes goes by the first leaf under its right child, which no two nodes share.
fn fill_changes(tree: &Tree, offset: usize, place: Place, changes: &mut [[f32; 2]]) -> (f32, f32) {
    if place.is_leaf() {
        return (tree.values[place.first * tree.width() + offset], tree.covers[place.first].max(1e-9));
    }
    let children = [false, true].map(|right| tree.shape.child(place, right));
    let [left, right] = children.map(|child| fill_changes(tree, offset, child, changes));
    let mean = left.0 + (right.0 - left.0) * (right.1 / (left.1 + right.1));
    changes[children[1].first] = [left.0 - mean, right.0 - mean];
    (mean, left.1 + right.1)
}

/// Credits each column along rows' paths.
pub(crate) struct PathCredits<'f> {
    forest: &'f Forest,
    /// For each output, the trees that add to it.
    outputs: Vec<OnceLock<Vec<(&'f Tree, Paths)>>>,
}

impl<'f> PathCredits<'f> {
    pub fn new(forest: &'f Forest) -> Self {
        Self { forest, outputs: forest.base.iter().map(|_| OnceLock::new()).collect() }
    }

    /// For each row, the parts of the output that is paired with it.
    pub fn of_rows(&self, rows: &[(Vec<f32>, usize)]) -> Vec<Contributions> {
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.sort_by_key(|&place| rows[place].1);
        let blocks: Vec<&[usize]> =
            order.chunk_by(|&a, &b| rows[a].1 == rows[b].1).flat_map(|same| same.chunks(BLOCK)).collect();
        let of_block = |block: &&[usize]| {
            self.of_block(
                &block.iter().map(|&place| &rows[place].0[..]).collect::<Vec<_>>(),
                rows[block[0]].1,
            )
        };
        let explained: Vec<Contributions> = blocks.par_iter().flat_map_iter(of_block).collect();
        let mut all = vec![Contributions::default(); rows.len()];
        order.iter().zip(explained).for_each(|(&place, parts)| all[place] = parts);
        all
    }

    /// Explains one `output` of up to a block of `rows`.
    pub fn of_block(&self, rows: &[&[f32]], output: usize) -> Vec<Contributions> {
        let forest = self.forest;
        let prepare = |tree: &'f Tree| {
            let offset = output.checked_sub(tree.output as usize).filter(|&offset| offset < tree.width())?;
            Some((tree, Paths::new(forest, tree, offset)))
        };
        let trees = self.outputs[output].get_or_init(|| forest.trees.iter().filter_map(prepare).collect());
        let baseline = trees.iter().fold(forest.base[output], |sum, (_, paths)| sum + paths.root_mean);
        let (mut bins, mut values) = (vec![[0; BLOCK]; forest.binners.len()], Vec::new());
        for (binner, bins) in forest.binners.iter().zip(&mut bins) {
            values.clear();
            values.extend(rows.iter().map(|row| row[binner.column as usize]));
            binner.rule.apply(&values, bins);
        }
        let mut all: Vec<_> =
            rows.iter().map(|row| Contributions { baseline, features: vec![0.0; row.len()] }).collect();
        vectorized(
            #[inline(always)]
            || {
                for (tree, paths) in trees {
                    let leaves = if rows.len() < FEW_ROWS {
                        None
                    } else {
                        Some(tree.shape.block_leaves::<BLOCK>(&bins))
                    };
                    for (row, parts) in all.iter_mut().enumerate() {
                        let leaf = match &leaves {
                            Some(leaves) => leaves[row].into(),
                            None => tree.shape.leaf(|feature| bins[feature as usize][row]),
                        };
                        paths
                            .to(leaf)
                            .iter()
                            .for_each(|&(column, credit)| parts.features[column as usize] += credit);
                    }
                }
            },
        );
        all
    }
}

impl Forest {
    /// Prepares to credit groups of columns with the score of a two-class forest, in bulk.
    /// `group_of` gives each column's group, below `groups`.
    pub fn attribution(&self, group_of: &[usize], groups: usize) -> Attribution {
        let mut credits = self.clone();
        let mut baseline = self.base[0];
        credits.base = vec![0.0; groups];
        for (tree, credited) in self.trees.iter().zip(&mut credits.trees) {
            let paths = Paths::new(self, tree, 0);
            baseline += paths.root_mean;
            credited.values = vec![0.0; tree.covers.len() * groups];
            for (leaf, values) in credited.values.chunks_mut(groups).enumerate() {
                paths
                    .to(leaf)
                    .iter()
                    .for_each(|&(column, credit)| values[group_of[column as usize]] += credit);
            }
        }
        Attribution { credits, baseline }
    }
}

/// A forest whose leaves hold each group's credit in place of their sum, so that explaining rows
/// runs on the same fast path as scoring them.
#[derive(Debug, Clone)]
pub struct Attribution {
    credits: Forest,
    baseline: f32,
}

impl Attribution {
    /// The raw score before any feature is seen.
    pub fn baseline(&self) -> f32 {
        self.baseline
    }

    /// Each group's credit, row after row.
    pub fn credits(&self, features: &Matrix) -> Vec<f32> {
        self.credits.margins(features)
    }
}
