//! Ordered target statistics: categories as the share of each class among earlier rows.
//!
//! In training, a row sees only the rows before it in a random order, so its own label cannot leak
//! into its features. In scoring, the statistics of all training rows apply.

use rayon::prelude::*;

use super::BLOCK;
use super::binned::{Binned, Feature};
use super::binner::{Binner, Rule, category_count};
use crate::learner::Task;
use crate::random::permutation;

/// A column with no more categories than this is split on directly, one category at a time.
const FEW_CATEGORIES: usize = 4;
const LEVELS: f64 = 16.0;

fn needs_statistics(task: &Task, column: usize) -> bool {
    task.data.categorical[column] && category_count(&task.data.features.columns()[column]) > FEW_CATEGORIES
}

/// The data binned with statistics in place of categories, if any column needs them.
pub(super) fn binned_with_statistics(task: Task, bins: usize) -> Option<Binned> {
    let data = task.data;
    if !(0..data.features.width()).any(|column| needs_statistics(&task, column)) {
        return None;
    }
    let order = permutation(data.rows(), task.seed);
    let totals = data.class_totals(task.weights);
    let prior = |class: usize| totals[class] / totals.iter().sum::<f64>();
    let of_column = |column| match needs_statistics(&task, column) {
        true => (data.classes - data.outputs()..data.classes)
            .into_par_iter()
            .map(|class| statistic(task, &order, column, class, prior(class)))
            .collect(),
        false => vec![Feature::of_column(data, column, bins)],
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
