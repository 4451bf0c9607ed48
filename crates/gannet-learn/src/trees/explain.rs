//! Crediting features with a forest's score. Each test on a row's path earns the change that it
//! makes to the expected leaf value, so the credits and the baseline sum to the raw score.

use std::sync::OnceLock;

use super::forest::Forest;
use super::tree::{Place, Tree};
use crate::{Contributions, Matrix};

/// What the step to either child earns, for each node of a tree.
struct Steps {
    root_mean: f32,
    /// By the first leaf under the node's right child, which no two nodes share.
    changes: Vec<[f32; 2]>,
}

impl Steps {
    fn new(tree: &Tree, offset: usize) -> Self {
        let mut changes = vec![[0.0; 2]; tree.covers.len()];
        let root_mean = Self::fill(tree, offset, tree.shape.root(), &mut changes).0;
        Self { root_mean, changes }
    }

    /// The mean value and the cover under `place`.
    fn fill(tree: &Tree, offset: usize, place: Place, changes: &mut [[f32; 2]]) -> (f32, f32) {
        if place.is_leaf() {
            return (tree.values[place.first * tree.width() + offset], tree.covers[place.first].max(1e-9));
        }
        let children = [false, true].map(|right| tree.shape.child(place, right));
        let [left, right] = children.map(|child| Self::fill(tree, offset, child, changes));
        let mean = left.0 + (right.0 - left.0) * (right.1 / (left.1 + right.1));
        changes[children[1].first] = [left.0 - mean, right.0 - mean];
        (mean, left.1 + right.1)
    }

    #[inline]
    fn earned(&self, from: Place, to: Place) -> f32 {
        let right = to.first != from.first;
        self.changes[std::hint::select_unpredictable(right, to.first, to.end)][usize::from(right)]
    }
}

/// Credits each column along one row's paths.
pub(crate) struct PathCredits<'f> {
    forest: &'f Forest,
    /// For each output, the trees that add to it.
    outputs: Vec<OnceLock<Vec<(&'f Tree, Steps)>>>,
}

impl<'f> PathCredits<'f> {
    pub fn new(forest: &'f Forest) -> Self {
        Self { forest, outputs: forest.base.iter().map(|_| OnceLock::new()).collect() }
    }

    pub fn of_row(&self, row: &[f32], output: usize) -> Contributions {
        let prepare = |tree: &'f Tree| {
            let offset = output.checked_sub(tree.output as usize).filter(|&offset| offset < tree.width())?;
            Some((tree, Steps::new(tree, offset)))
        };
        let bins = self.forest.row_bins(row);
        let mut parts = Contributions { baseline: self.forest.base[output], features: vec![0.0; row.len()] };
        for (tree, steps) in
            self.outputs[output].get_or_init(|| self.forest.trees.iter().filter_map(prepare).collect())
        {
            let mut place = tree.shape.root();
            parts.baseline += steps.root_mean;
            while !place.is_leaf() {
                let next = tree.shape.step(place, |feature| bins[feature as usize]);
                parts.features[self.forest.tested_column(tree, place)] += steps.earned(place, next);
                place = next;
            }
        }
        parts
    }
}

impl Forest {
    #[inline]
    fn tested_column(&self, tree: &Tree, place: Place) -> usize {
        self.binners[tree.shape.forks[place.fork].test.feature as usize].column as usize
    }

    /// Prepares to credit groups of columns with the score of a two-class forest, in bulk.
    /// `group_of` gives each column's group, below `groups`.
    pub fn attribution(&self, group_of: &[usize], groups: usize) -> Attribution {
        let mut credits = self.clone();
        let mut baseline = self.base[0];
        credits.base = vec![0.0; groups];
        for (tree, credited) in self.trees.iter().zip(&mut credits.trees) {
            let steps = Steps::new(tree, 0);
            baseline += steps.root_mean;
            // Every leaf under a child earns what the step to that child changes.
            credited.values = vec![0.0; tree.covers.len() * groups];
            let mut pending = vec![tree.shape.root()];
            while let Some(place) = pending.pop() {
                for child in [false, true]
                    .into_iter()
                    .filter(|_| !place.is_leaf())
                    .map(|right| tree.shape.child(place, right))
                {
                    let (group, change) =
                        (group_of[self.tested_column(tree, place)], steps.earned(place, child));
                    (child.first..child.end)
                        .for_each(|leaf| credited.values[leaf * groups + group] += change);
                    pending.push(child);
                }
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
