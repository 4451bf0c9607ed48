//! Choosing a node's best split from its histograms.

use std::ops::Range;

use super::gradients::{Pair, Units};
use super::grow::{Grower, Node};

use super::tree::{Kind, Test};
use crate::simd::vectorized;

/// The most categories on the listed side of a split.
const MOST_LISTED: usize = 32;
/// Rows' worth of hessian that pulls a category's mean towards zero before categories are sorted.
const CATEGORY_SMOOTHING: f32 = 10.0;
/// Candidates that are scored together, and stay in the cache meanwhile.
const TILE: usize = 2048;

#[derive(Debug, Clone)]
pub(super) struct Split {
    pub test: Test,
    /// The bins that go right, for a categorical test.
    pub categories: Vec<u8>,
    /// The candidates whose sums make up one side.
    pub candidates: Vec<usize>,
    pub sums_left_side: bool,
    pub gain: f32,
}

/// How good it is to give a set of rows their own leaf.
#[derive(Clone, Copy)]
pub(super) struct Scorer {
    units: Units,
    l1: f32,
    l2: f32,
    min_hessian: f32,
    max_step: f32,
}

impl Scorer {
    pub fn new(Grower { params, max_step, .. }: &Grower, units: Units, min_hessian: f32) -> Self {
        Self { units, l1: params.l1, l2: params.l2 + 1e-15, min_hessian, max_step: *max_step }
    }

    /// A leaf's score and its hessian. A step that would be cut short earns only what is left of it.
    #[inline(always)]
    fn weigh(&self, sum: Pair) -> (f32, f32) {
        let positive = |value: f32| if value > 0.0 { value } else { 0.0 };
        let (gradient, hessian) = self.units.value(sum);
        let (size, curvature) = (positive(gradient.abs() - self.l1), hessian + self.l2);
        let excess = positive(size - self.max_step * curvature);
        ((size * size - excess * excess) / curvature, hessian)
    }

    pub fn leaf(&self, sum: Pair) -> f32 {
        self.weigh(sum).0
    }

    /// The score of both leaves, or minus infinity if either is too light.
    #[inline(always)]
    fn split(&self, side: Pair, total: Pair) -> f32 {
        let ((a, a_hessian), (b, b_hessian)) = (self.weigh(side), self.weigh(total - side));
        let score = a + b;
        if (a_hessian >= self.min_hessian) & (b_hessian >= self.min_hessian) {
            score
        } else {
            f32::NEG_INFINITY
        }
    }

    pub fn add_scores(self, sides: &[Pair], total: Pair, scores: &mut [f32]) {
        vectorized(
            #[inline(always)]
            || {
                for (score, &side) in scores.iter_mut().zip(sides) {
                    *score += self.split(side, total);
                }
            },
        );
    }
}

/// The first of the highest scores, which are never negative unless ruled out.
pub(super) fn best_candidate(scores: &[f32]) -> Option<(usize, f32)> {
    vectorized(
        #[inline(always)]
        || {
            // Floats that are not negative order as their bits do, and an integer maximum vectorises.
            let highest =
                |scores: &[f32]| scores.iter().fold(-1, |best, score| best.max(score.to_bits() as i32));
            let (mut best, mut start) = (-1, 0);
            for (index, run) in scores.chunks(128).enumerate() {
                let bits = highest(run);
                if bits > best {
                    (best, start) = (bits, index * 128);
                }
            }
            let offset = scores[start..].iter().position(|score| score.to_bits() as i32 == best)?;
            Some((start + offset, scores[start + offset]))
        },
    )
}

impl Grower<'_> {
    /// The least hessian of a child. Histograms hold no counts, so rows count at the node's mean.
    pub fn min_hessian(&self, rows: usize, hessian: f32) -> f32 {
        let min_rows =
            self.params.min_rows.min(self.params.min_rows_share * self.outputs[0].pairs.len() as f32);
        let by_rows = (min_rows - 0.5).max(1e-3) * hessian / rows.max(1) as f32;
        by_rows.max(self.params.min_hessian).max(f32::MIN_POSITIVE)
    }

    pub fn best_split(&self, node: &Node) -> Option<Split> {
        let hessian = self.hessian(&node.totals);
        let min_hessian = self.min_hessian(node.rows.len(), hessian);
        let scorer = |output: usize| Scorer::new(self, self.outputs[output].units, min_hessian);
        let outputs = || node.histograms.iter().zip(&node.totals).enumerate();
        let unsplit = outputs().map(|(output, (_, &total))| scorer(output).leaf(total)).sum();
        let (mut scores, mut best) = (Vec::with_capacity(TILE), None);
        for (allowed, first) in self.allowed.chunks(TILE).zip((0..).step_by(TILE)) {
            allowed.clone_into(&mut scores);
            for (output, (histogram, &total)) in outputs() {
                scorer(output).add_scores(&histogram[first..], total, &mut scores);
            }
            let found = best_candidate(&scores).filter(|own| best.is_none_or(|(_, score)| own.1 > score));
            best = found.map(|(candidate, score)| (first + candidate, score)).or(best);
        }
        let mut best = best.map(|(candidate, score)| (vec![candidate], score));
        // Sorting categories by their mean finds the best subset only for a single output.
        if let [histogram] = &node.histograms[..] {
            let smoothing = CATEGORY_SMOOTHING * hessian / node.rows.len() as f32;
            for categories in
                self.data.layout.categorical.iter().filter(|range| self.allowed[range.start] == 0.0)
            {
                let subset = best_subset(scorer(0), categories.clone(), histogram, node.totals[0], smoothing);
                if subset.1 > best.as_ref().map_or(0.0, |best| best.1) {
                    best = Some(subset);
                }
            }
        }
        let (candidates, score) = best?;
        let mut split = self.split_of(candidates, score, unsplit)?;
        if split.test.kind == Kind::MissingLeft
            && !self.data.layout.candidates[split.candidates[0]].saw_missing
        {
            // With no missing values to learn from, later ones follow most rows.
            let [left, right] = node.child_totals(&split);
            if self.hessian(&right) > self.hessian(&left) {
                split.test.kind = Kind::MissingRight;
            }
        }
        Some(split)
    }

    /// The split that `candidates` make, if it gains enough over the score without it.
    pub fn split_of(&self, candidates: Vec<usize>, score: f32, unsplit: f32) -> Option<Split> {
        let gain = score - unsplit;
        let known = &self.data.layout.candidates;
        let first = known[candidates[0]];
        let is_listed = first.kind == Kind::Among;
        // The relative term is the rounding error of the scores.
        (gain > self.params.min_gain + unsplit * 1e-6 + 1e-9).then(|| Split {
            test: Test { feature: first.feature, bin: first.bin, kind: first.kind, set: 0 },
            categories: candidates
                .iter()
                .filter(|_| is_listed)
                .map(|&candidate| known[candidate].bin)
                .collect(),
            sums_left_side: first.sums_left_side,
            candidates,
            gain,
        })
    }
}

fn best_subset(
    scorer: Scorer,
    categories: Range<usize>,
    histogram: &[Pair],
    total: Pair,
    smoothing: f32,
) -> (Vec<usize>, f32) {
    let mean = |candidate: usize| {
        let (gradient, hessian) = scorer.units.value(histogram[candidate]);
        (hessian >= smoothing).then(|| (gradient / (hessian + smoothing), candidate))
    };
    let mut sorted: Vec<(f32, usize)> = categories.filter_map(mean).collect();
    sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut best = (Vec::new(), 0.0);
    for _ in ["from the low end", "from the high end"] {
        let (mut side, mut length) = (0, 0);
        for (index, &(_, candidate)) in sorted.iter().take(MOST_LISTED).enumerate() {
            side += histogram[candidate];
            let score = scorer.split(side, total);
            if score > best.1 {
                (best.1, length) = (score, index + 1);
            }
        }
        if length > 0 {
            best.0 = sorted[..length].iter().map(|&(_, candidate)| candidate).collect();
        }
        sorted.reverse();
    }
    best
}
