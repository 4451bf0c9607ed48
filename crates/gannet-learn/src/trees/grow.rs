//! Growing one tree, depth by depth or best leaf first.

use rayon::prelude::*;

use super::binned::Binned;
use super::gradients::{Gradients, Pair};
use super::params::Boosting;
use super::partition::partition;
use super::split::Split;
use super::tree::Shape;

/// Everything that is fixed while one tree grows.
pub(super) struct Grower<'a> {
    pub data: &'a Binned,
    pub params: &'a Boosting,
    pub outputs: &'a [Gradients],
    /// For each candidate, 0 if column sampling lets it be used, else minus infinity.
    pub allowed: Vec<f32>,
    /// The longest step that a split is credited with.
    pub max_step: f32,
    /// Threads that share the work on a large node.
    pub threads: usize,
}

/// A leaf of the growing tree. `totals` and `histograms` have one entry an output.
#[derive(Default)]
pub(super) struct Node<'r> {
    pub rows: &'r mut [u32],
    pub totals: Vec<Pair>,
    pub histograms: Vec<Vec<Pair>>,
    pub depth: usize,
}

/// A grown tree before its leaves have values.
#[derive(Default)]
pub(super) struct Grown {
    pub shape: Shape,
    /// Each leaf's sum for each output.
    pub totals: Vec<Pair>,
    /// Each split's feature and gain.
    pub gains: Vec<(u32, f32)>,
}

enum Subtree {
    Leaf(Vec<Pair>),
    Branch(Split, Box<[Subtree; 2]>),
}

impl Node<'_> {
    pub fn child_totals(&self, split: &Split) -> [Vec<Pair>; 2] {
        let side_of = |output: usize| {
            self.histograms
                .get(output)
                .map_or(0, |sums| split.candidates.iter().map(|&candidate| sums[candidate]).sum())
        };
        let side: Vec<Pair> = (0..self.totals.len()).map(side_of).collect();
        let other = self.totals.iter().zip(&side).map(|(total, side)| total - side).collect();
        if split.sums_left_side { [side, other] } else { [other, side] }
    }
}

impl Grower<'_> {
    pub fn hessian(&self, totals: &[Pair]) -> f32 {
        self.outputs[0].units.value(totals[0]).1
    }

    fn histograms(&self, rows: &[u32]) -> Vec<Vec<Pair>> {
        match self.outputs {
            [only] => vec![self.data.histogram(rows, &only.pairs, self.threads)],
            outputs => outputs.par_iter().map(|output| self.data.histogram(rows, &output.pairs, 1)).collect(),
        }
    }

    pub fn root<'r>(&self, rows: &'r mut [u32]) -> Node<'r> {
        let totals: Vec<Pair> = self.outputs.iter().map(|output| output.total).collect();
        let histograms = if self.may_split(&totals, 0) { self.histograms(rows) } else { Vec::new() };
        Node { rows, totals, histograms, depth: 0 }
    }

    fn may_split(&self, totals: &[Pair], depth: usize) -> bool {
        depth < self.params.depth && self.hessian(totals) >= 2.0 * self.params.min_hessian
    }

    /// The children of `node`. They get no rows or histograms if neither can be split again.
    pub fn children<'r>(&self, node: Node<'r>, split: &Split) -> [Node<'r>; 2] {
        let mut children =
            node.child_totals(split).map(|totals| Node { totals, depth: node.depth + 1, ..Node::default() });
        if node.rows.is_empty() || !children.iter().any(|child| self.may_split(&child.totals, child.depth)) {
            return children;
        }
        let bins = &self.data.features[split.test.feature as usize].bins;
        let left_rows = partition(node.rows, bins, &split.test.table(&split.categories), self.threads);
        (children[0].rows, children[1].rows) = node.rows.split_at_mut(left_rows);

        // Only the smaller child is summed; the larger one is what remains of the parent.
        let smaller = usize::from(children[1].rows.len() < children[0].rows.len());
        let mut remainder = node.histograms;
        if !children[smaller].rows.is_empty() {
            children[smaller].histograms = self.histograms(children[smaller].rows);
            for (remainder, summed) in remainder.iter_mut().zip(&children[smaller].histograms) {
                remainder.iter_mut().zip(summed).for_each(|(sum, part)| *sum -= part);
            }
        }
        children[1 - smaller].histograms = remainder;
        children
    }

    fn next_split(&self, node: &Node) -> Option<Split> {
        let is_open = !node.histograms.is_empty() && self.may_split(&node.totals, node.depth);
        is_open.then(|| self.best_split(node)).flatten()
    }

    /// Splits every leaf that gains, down to the depth limit.
    pub fn depthwise(&self, rows: &mut [u32]) -> Grown {
        self.subtree(self.root(rows)).into()
    }

    // Subtrees do not affect each other, so going deep first gives the same tree from warm caches.
    fn subtree(&self, node: Node) -> Subtree {
        let Some(split) = self.next_split(&node) else { return Subtree::Leaf(node.totals) };
        let [left, right] = self.children(node, &split);
        let (left, right) = rayon::join(|| self.subtree(left), || self.subtree(right));
        Subtree::Branch(split, Box::new([left, right]))
    }

    /// Splits the leaf that gains most, until the leaf limit.
    pub fn leafwise(&self, rows: &mut [u32]) -> Grown {
        let root = self.root(rows);
        let mut buds = vec![self.bud(root)];
        let mut open = vec![0];
        for taken in 1..self.params.leaves {
            open.retain(|&bud| buds[bud].split.is_some());
            open.sort_by(|&a, &b| buds[a].gain().total_cmp(&buds[b].gain()));
            let Some(&best) = open.last() else { break };
            if buds[best].children.is_none() {
                // Runners-up are nearly always split soon after, so spare threads prepare them.
                let likely = open.iter().rev().take(self.params.leaves - taken);
                let chosen: Vec<usize> =
                    likely.filter(|&&bud| buds[bud].children.is_none()).take(self.threads).copied().collect();
                self.prepare(&mut buds, &chosen);
            }
            buds[best].is_taken = true;
            open.pop();
            open.extend(buds[best].children.into_iter().flatten());
        }
        harvest(&mut buds, 0).into()
    }

    fn bud<'r>(&self, mut node: Node<'r>) -> Bud<'r> {
        let split = self.next_split(&node);
        if split.is_none() {
            node.histograms = Vec::new();
        }
        Bud { totals: node.totals.clone(), node, split, children: None, is_taken: false }
    }

    fn prepare<'r>(&self, buds: &mut Vec<Bud<'r>>, chosen: &[usize]) {
        let work: Vec<_> = chosen
            .iter()
            .filter_map(|&bud| Some((std::mem::take(&mut buds[bud].node), buds[bud].split.clone()?)))
            .collect();
        let prepared: Vec<_> = work
            .into_par_iter()
            .map(|(node, split)| self.children(node, &split).map(|child| self.bud(child)))
            .collect();
        for (&parent, children) in chosen.iter().zip(prepared) {
            buds[parent].children = Some([buds.len(), buds.len() + 1]);
            buds.extend(children);
        }
    }
}

/// A node of a leaf-wise tree, which may be prepared for a split that is never taken.
struct Bud<'r> {
    node: Node<'r>,
    totals: Vec<Pair>,
    split: Option<Split>,
    children: Option<[usize; 2]>,
    is_taken: bool,
}

impl Bud<'_> {
    fn gain(&self) -> f32 {
        self.split.as_ref().map_or(0.0, |split| split.gain)
    }
}

fn harvest(buds: &mut [Bud], index: usize) -> Subtree {
    let bud = &mut buds[index];
    match (bud.split.take(), bud.children) {
        (Some(split), Some(children)) if bud.is_taken => {
            Subtree::Branch(split, Box::new(children.map(|child| harvest(buds, child))))
        }
        _ => Subtree::Leaf(std::mem::take(&mut bud.totals)),
    }
}

impl From<Subtree> for Grown {
    fn from(root: Subtree) -> Self {
        fn flatten(subtree: Subtree, first_leaf: u16, grown: &mut Grown) -> u16 {
            match subtree {
                Subtree::Leaf(totals) => {
                    grown.totals.extend(totals);
                    first_leaf + 1
                }
                Subtree::Branch(split, children) => {
                    let ([left, right], index) = (*children, grown.add(split));
                    let right_leaf = flatten(left, first_leaf, grown);
                    (grown.shape.forks[index].first_leaf, grown.shape.forks[index].right_leaf) =
                        (first_leaf, right_leaf);
                    flatten(right, right_leaf, grown)
                }
            }
        }
        let mut grown = Self::default();
        flatten(root, 0, &mut grown);
        grown
    }
}

impl Grown {
    /// Appends a split and returns its position.
    pub fn add(&mut self, split: Split) -> usize {
        self.gains.push((split.test.feature, split.gain));
        self.shape.push(split.test, split.categories)
    }
}
