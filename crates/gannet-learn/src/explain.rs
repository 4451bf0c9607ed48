//! Splitting a row's raw score among its features.

use rayon::prelude::*;

use crate::costly::Buyer;
use crate::metrics::argmax;
use crate::trees::PathCredits;
use crate::{Matrix, Model};

/// Parts that sum to one raw score of one row.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Contributions {
    /// The raw score before any feature is seen.
    pub baseline: f32,
    /// What each feature adds.
    pub features: Vec<f32>,
}

/// A model made ready to explain rows.
///
/// Trees credit each test on a row's path with the change in expected score. Other models start
/// from a typical row and credit each feature with the change as it takes the row's value.
pub struct Explainer<'m> {
    model: &'m Model,
    typical: &'m [f32],
    /// For the model itself, or for each booster that gives a buyer's verdicts.
    paths: Vec<PathCredits<'m>>,
    corrections: Vec<PathCredits<'m>>,
}

impl<'m> Explainer<'m> {
    /// Prepares `model`, with a `typical` row as from [`Dataset::typical_row`](crate::Dataset::typical_row).
    pub fn new(model: &'m Model, typical: &'m [f32]) -> Self {
        let (model, corrections) = match model {
            Model::Updated(updated) => {
                (&*updated.base, updated.corrections.iter().map(PathCredits::new).collect())
            }
            _ => (model, Vec::new()),
        };
        let forests = match model {
            Model::Forest(forest) => vec![forest],
            Model::Buyer(buyer) => buyer.forests(),
            _ => Vec::new(),
        };
        Self { model, typical, corrections, paths: forests.into_iter().map(PathCredits::new).collect() }
    }

    /// For each row, the parts of the raw score that is paired with it.
    pub fn explain(&self, rows: &[(Vec<f32>, usize)]) -> Vec<Contributions> {
        let mut all = self.explain_base(rows);
        for paths in &self.corrections {
            all.iter_mut().zip(paths.of_rows(rows)).for_each(|(parts, more)| {
                parts.baseline += more.baseline;
                parts.features.iter_mut().zip(more.features).for_each(|(part, more)| *part += more);
            });
        }
        all
    }

    fn explain_base(&self, rows: &[(Vec<f32>, usize)]) -> Vec<Contributions> {
        match self.model {
            Model::Forest(_) => self.paths[0].of_rows(rows),
            Model::Buyer(buyer) => {
                rows.par_chunks(256).flat_map_iter(|rows| self.of_purchases(buyer, rows)).collect()
            }
            _ => rows.par_chunks(32).flat_map_iter(|rows| self.step_from_typical(rows)).collect(),
        }
    }

    /// Credits only what each row has seen.
    fn of_purchases(&self, buyer: &Buyer, rows: &[(Vec<f32>, usize)]) -> Vec<Contributions> {
        let values: Vec<f32> = rows.iter().flat_map(|(row, _)| row).copied().collect();
        let shopping = buyer.shop_through(&Matrix::from_rows(&values, self.typical.len()), buyer.price());
        let explain = |(at, (row, output)): (usize, &(Vec<f32>, usize))| {
            let sight = shopping.sight(at);
            let seen = |unseen: &dyn Fn(usize) -> f32| -> Vec<f32> {
                (0..row.len())
                    .map(|column| if sight[column] { row[column] } else { unseen(column) })
                    .collect()
            };
            let mut parts = match shopping.decider(at) {
                Some(forest) => self.paths[forest].of_block(&[&seen(&|_| f32::NAN)], *output).remove(0),
                None => self.step_from_typical(&[(seen(&|column| self.typical[column]), *output)]).remove(0),
            };
            for (credit, _) in parts.features.iter_mut().zip(sight).filter(|(_, is_seen)| !is_seen) {
                parts.baseline += std::mem::take(credit);
            }
            parts
        };
        rows.iter().enumerate().map(explain).collect()
    }

    fn step_from_typical(&self, rows: &[(Vec<f32>, usize)]) -> Vec<Contributions> {
        let differs = |row: &[f32], feature: usize| row[feature].to_bits() != self.typical[feature].to_bits();
        let mut steps = self.typical.to_vec();
        for (row, _) in rows {
            let mut step = self.typical.to_vec();
            for feature in (0..row.len()).filter(|&feature| differs(row, feature)) {
                step[feature] = row[feature];
                steps.extend(&step);
            }
        }
        let margins = self.model.margins(&Matrix::from_rows(&steps, self.typical.len()));
        let (start, steps) = margins.split_at(self.model.outputs());
        let mut steps = steps.chunks(self.model.outputs());
        let explain = |(row, output): &(Vec<f32>, usize)| {
            let mut before = start[*output];
            let credit = |feature| match differs(row, feature).then(|| steps.next()).flatten() {
                Some(after) => after[*output] - std::mem::replace(&mut before, after[*output]),
                None => 0.0,
            };
            Contributions { features: (0..row.len()).map(credit).collect(), baseline: start[*output] }
        };
        rows.iter().map(explain).collect()
    }

    /// Each feature's share of the model, summing to 1: split gain for trees, and for other models
    /// the mean size of its contributions to the highest raw score of the rows of `sample`.
    pub fn importance(&self, sample: &Matrix) -> Vec<f32> {
        let mut shares = vec![0.0; sample.width()];
        if let Model::Forest(forest) = self.model {
            shares.copy_from_slice(forest.gains());
        } else {
            let margins = self.model.margins(sample);
            let rows: Vec<_> = margins
                .chunks(self.model.outputs())
                .enumerate()
                .map(|(row, own)| (sample.row(row), argmax(own)))
                .collect();
            for parts in self.explain(&rows) {
                shares.iter_mut().zip(parts.features).for_each(|(share, part)| *share += part.abs());
            }
        }
        let total = shares.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        shares.iter().map(|share| share / total).collect()
    }
}
