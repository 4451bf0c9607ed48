//! Growing a tree that asks the same question of every node at a depth.

use rayon::prelude::*;

use super::grow::{Grower, Grown, Node};
use super::split::{Scorer, Split, best_candidate};

/// Candidates that one thread scores at a time.
const CHUNK: usize = 256;

impl Grower<'_> {
    pub fn oblivious(&self, rows: &mut [u32]) -> Grown {
        let mut grown = Grown::default();
        grown.shape.oblivious = true;
        let mut level = vec![self.root(rows)];
        for _ in 0..self.params.depth.min(self.params.leaves.ilog2() as usize) {
            let Some(split) = self.best_shared_split(&level) else { break };
            level = level.into_par_iter().flat_map_iter(|node| self.children(node, &split)).collect();
            grown.add(split);
        }
        grown.totals = level.into_iter().flat_map(|node| node.totals).collect();
        grown
    }

    fn best_shared_split(&self, level: &[Node]) -> Option<Split> {
        let scorers: Vec<Scorer> =
            self.outputs.iter().map(|output| Scorer::new(self, output.units, 0.0)).collect();
        let parts = || level.iter().flat_map(|node| scorers.iter().zip(&node.histograms).zip(&node.totals));
        let mut scores = self.allowed.clone();
        let few = if level.len() * scorers.len() < 4 { usize::MAX } else { 1 };
        scores.par_chunks_mut(CHUNK).with_min_len(few).enumerate().for_each(|(chunk, scores)| {
            for ((scorer, histogram), &total) in parts() {
                scorer.add_scores(&histogram[chunk * CHUNK..], total, scores);
            }
        });
        let (candidate, score) = best_candidate(&scores)?;
        self.split_of(vec![candidate], score, parts().map(|((scorer, _), &total)| scorer.leaf(total)).sum())
    }
}
