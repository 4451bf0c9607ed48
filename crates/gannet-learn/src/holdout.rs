//! Stratified splits that keep each group of rows on one side.

use rayon::prelude::*;

use crate::Dataset;
use crate::random::mix;

/// With fewer distinct rows than this, equal rows are not copies but all that the columns can show,
/// and holding one kind back would hide it from the learner.
const FEWEST_DISTINCT: usize = 32;

/// A group for each row, shared with its copies.
pub(crate) fn copies(data: &Dataset) -> Vec<u64> {
    let (hashes, mut distinct) = (data.features.row_hashes(), std::collections::BTreeSet::new());
    let is_varied = hashes.iter().any(|&hash| distinct.insert(hash) && distinct.len() >= FEWEST_DISTINCT);
    if is_varied { hashes } else { (0..data.rows() as u64).collect() }
}

/// Deals the rows into parts with about the given `shares` of each class, which sum to 1.
///
/// Returns each row's part. A class with a single group goes to the largest part.
pub fn deal(data: &Dataset, shares: &[f64], seed: u64) -> Vec<u8> {
    let groups = data.groups.clone().unwrap_or_else(|| copies(data));
    let mut keyed: Vec<(u64, u32)> =
        groups.iter().zip(0..).map(|(&group, row)| (mix(seed, group), row)).collect();
    keyed.par_sort_unstable();
    let class_rows = data.class_totals(&vec![1.0; data.rows()]);
    let class_of = |group: &[(u64, u32)]| data.labels[group[0].1 as usize] as usize;

    // Groups that could upset the shares go first, so that the small ones even things out.
    let mut members: Vec<&[(u64, u32)]> = keyed.chunk_by(|a, b| a.0 == b.0).collect();
    members.sort_by_key(|group| {
        let is_large = group.len() > 1 && group.len() as f64 > class_rows[class_of(group)] / 20.0;
        std::cmp::Reverse(if is_large { group.len() } else { 0 })
    });

    let mut dealt = vec![vec![0.0; shares.len()]; data.classes];
    let mut parts = vec![0; data.rows()];
    for group in members {
        let counts = &dealt[class_of(group)];
        let fullness = |part: usize| (counts[part] + group.len() as f64 / 2.0) / shares[part];
        let part = (0..shares.len()).min_by(|&a, &b| fullness(a).total_cmp(&fullness(b))).unwrap_or(0);
        for &(_, row) in group {
            parts[row as usize] = part as u8;
            dealt[data.labels[row as usize] as usize][part] += 1.0;
        }
    }
    parts
}

/// Splits the rows into those to fit and about `share` of each class to hold back.
pub fn split(data: &Dataset, share: f64, seed: u64) -> (Vec<u32>, Vec<u32>) {
    let parts = deal(data, &[1.0 - share, share], seed);
    (0..data.rows() as u32).partition(|&row| parts[row as usize] == 0)
}

/// `weights` with the rows of `part` set to zero, and `weights` with all other rows set to zero.
pub(crate) fn separate(weights: &[f32], parts: &[u8], part: u8) -> (Vec<f32>, Vec<f32>) {
    let sides = |(&weight, &own): (&f32, &u8)| if own == part { (0.0, weight) } else { (weight, 0.0) };
    weights.iter().zip(parts).map(sides).unzip()
}
