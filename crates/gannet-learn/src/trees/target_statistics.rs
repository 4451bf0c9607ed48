//! Ordered target statistics: categories as the share of each class among earlier rows.
//!
//! In training, a row sees only the rows before it in a random order, so its own label cannot leak
//! into its features. In scoring, the statistics of all training rows apply.

use rayon::prelude::*;

use super::BLOCK;
use super::binned::{Binned, Feature};
use super::binner::{BINNED_CATEGORIES, Binner, Rule, category_count};
use super::params::Algorithm;
use crate::learner::Task;
use crate::random::permutation;

/// Oblivious trees split on a column with no more categories than this, one category at a time.
const FEW_CATEGORIES: usize = 4;
const LEVELS: f64 = 16.0;

/// The data binned with statistics, if any column needs them. In oblivious trees they replace the
/// categories; in others they speak for those that are too rare to have a bin.
pub(super) fn binned_with_statistics(task: Task, algorithm: Algorithm, bins: usize) -> Option<Binned> {
    let (data, is_oblivious) = (task.data, algorithm == Algorithm::Oblivious);
    let most = if is_oblivious { FEW_CATEGORIES } else { BINNED_CATEGORIES };
    let needs_statistics =
        |column: usize| data.categorical[column] && category_count(&data.features.columns()[column]) > most;
    if !(0..data.features.width()).any(needs_statistics) {
        return None;
    }
    let order = permutation(data.rows(), task.seed);
    let totals = data.class_totals(task.weights);
    let prior = |class: usize| totals[class] / totals.iter().sum::<f64>();
    let of_column = |column| {
        let count = if needs_statistics(column) { data.outputs() } else { 0 };
        let classes = (data.classes - count..data.classes).into_par_iter();
        let mut features: Vec<Feature> =
            classes.map(|class| statistic(task, &order, column, class, prior(class))).collect();
        features.extend((count == 0 || !is_oblivious).then(|| Feature::of_column(data, column, bins)));
        features
    };
    Some(Binned::new(
        (0..data.features.width()).into_par_iter().flat_map_iter(of_column).collect(),
        data.rows(),
    ))
}

fn statistic(
    Task { data, weights, .. }: Task,
    order: &[u32],
    column: usize,
    class: usize,
    prior: f64,
) -> Feature {
    let codes = &data.features.columns()[column];
    let missing = category_count(codes);
    let level = |(hits, seen): (f64, f64)| ((hits + prior) / (seen + 1.0) * LEVELS) as u8 + 1;
    let mut tallies = vec![(0.0, 0.0); missing + 1];
    let mut bins = vec![0; data.rows().next_multiple_of(BLOCK)];
    for row in order.iter().map(|&row| row as usize) {
        let tally = &mut tallies[if codes[row] >= 0.0 { missing.min(codes[row] as usize) } else { missing }];
        bins[row] = level(*tally);
        let weight = f64::from(weights[row]);
        *tally = (tally.0 + weight * f64::from(data.labels[row] as usize == class), tally.1 + weight);
    }
    let rule = Rule::Lookup {
        bins: tallies[..missing].iter().copied().map(level).collect(),
        otherwise: level(tallies[missing]),
    };
    Feature { binner: Binner { column: column as u32, rule }, categorical: false, bins }
}
