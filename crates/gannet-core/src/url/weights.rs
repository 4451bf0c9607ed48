//! How much each labelled URL counts.

use foldhash::HashMap;
use gannet_url::Lexicon;
use rayon::prelude::*;

use super::corpus::{Example, stratum, stratum_sizes};

/// How rows are weighted.
#[derive(Debug, Clone, Copy)]
pub(super) struct Weighting {
    /// Benign rows count as their source's size to the minus this, so small sources are heard.
    pub source_balance: f32,
    /// Malicious rows count half for every this many days of age.
    pub half_life: f32,
}

/// For the usual and the recent weight: the share of the half-life that applies, and the least that
/// age can leave.
const MEMORIES: [(f32, f32); 2] = [(1.0, 0.1), (0.25, 0.01)];
const MOST_EXCESS: f64 = 0.02;

/// Multiplies the weights, keeping each class's total.
pub(super) fn weigh(examples: &mut [Example], weighting: Weighting, lexicon: &Lexicon) {
    let sizes = stratum_sizes(examples);
    let latest =
        examples.iter().filter(|example| example.is_malicious).map(|example| example.day).max().unwrap_or(0);
    let factors = |example: &Example| match (example.is_malicious, example.day) {
        (true, 0) => [0.5; 2],
        (true, day) => MEMORIES.map(|(span, least)| {
            0.5f32.powf((latest - day) as f32 / (weighting.half_life * span)).max(least)
        }),
        // Below a thousand rows, a smaller source gains nothing more.
        (false, _) => [(sizes[&stratum(example)].max(1000) as f32).powf(-weighting.source_balance); 2],
    };
    let mut weights: Vec<[f32; 2]> =
        examples.par_iter().map(|example| factors(example).map(|factor| factor * example.weight)).collect();
    damp_crowded_suffixes(examples, &mut weights, lexicon);
    let (mut before, mut after) = ([0.0; 2], [[f64::MIN_POSITIVE; 2]; 2]);
    for (example, weights) in examples.iter().zip(&weights) {
        before[usize::from(example.is_malicious)] += f64::from(example.weight);
        after[usize::from(example.is_malicious)]
            .iter_mut()
            .zip(weights)
            .for_each(|(total, &weight)| *total += f64::from(weight));
    }
    for (example, weights) in examples.iter_mut().zip(weights) {
        let class = usize::from(example.is_malicious);
        [example.weight, example.recent_weight] =
            [0, 1].map(|kind| (f64::from(weights[kind]) * before[class] / after[class][kind]) as f32);
    }
}

/// A few campaigns can fill a feed with one suffix. No suffix may hold a share of the malicious
/// weight that is more than its share of the benign weight plus [`MOST_EXCESS`].
fn damp_crowded_suffixes(examples: &[Example], weights: &mut [[f32; 2]], lexicon: &Lexicon) {
    let suffixes: Vec<&str> = examples.par_iter().map(|example| lexicon.site(&example.url).suffix).collect();
    let (mut by_suffix, mut totals) = (HashMap::<&str, [f64; 2]>::default(), [f64::MIN_POSITIVE; 2]);
    for ((example, weights), suffix) in examples.iter().zip(&*weights).zip(&suffixes) {
        by_suffix.entry(suffix).or_default()[usize::from(example.is_malicious)] += f64::from(weights[0]);
        totals[usize::from(example.is_malicious)] += f64::from(weights[0]);
    }
    for ((_, weights), suffix) in
        examples.iter().zip(weights).zip(&suffixes).filter(|((example, _), _)| example.is_malicious)
    {
        let [benign, malicious] = by_suffix[suffix];
        let kept = ((benign / totals[0] + MOST_EXCESS) / (malicious / totals[1])).min(1.0);
        *weights = weights.map(|weight| weight * kept as f32);
    }
}
