//! Turning a column's values into bytes. Bin 0 holds missing values.

use serde::{Deserialize, Serialize};

use crate::random::mix;
use crate::simd::vectorized;

/// Rows that cuts are chosen from.
const SAMPLE: usize = 200_000;
/// Rows binned side by side.
const LANES: usize = 32;
/// Categories that have a bin of their own.
pub(super) const BINNED_CATEGORIES: usize = 254;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Binner {
    pub column: u32,
    pub rule: Rule,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Rule {
    /// At most 254 rising cuts. A value's bin is one more than the number of cuts below it.
    Cuts(Vec<f32>),
    /// The bin of each category code, and of any other value.
    Lookup { bins: Vec<u8>, otherwise: u8 },
}

impl Rule {
    /// Cuts that give every distinct value a bin if `bins` allows, else bins of even size.
    pub fn quantiles(values: &[f32], bins: usize) -> Self {
        let stride = values.len().div_ceil(SAMPLE).max(1);
        let drawn =
            values.chunks(stride).zip(0..).map(|(run, index)| run[mix(0, index) as usize % run.len()]);
        let mut sample: Vec<i32> = drawn
            .filter(|value| !value.is_nan())
            .map(|value| ordered((value + 0.0).to_bits() as i32))
            .collect();
        sample.sort_unstable();
        let value_of = |key: i32| f32::from_bits(ordered(key) as u32);
        let distinct: Vec<(f32, usize)> =
            sample.chunk_by(|a, b| a == b).map(|run| (value_of(run[0]), run.len())).collect();

        // A value that fills a bin alone gets one, and the other values share the bins left.
        let is_heavy = |count: usize| distinct.len() <= bins || count * bins >= sample.len();
        let light = distinct.iter().filter(|run| !is_heavy(run.1));
        let mut light_rows: usize = light.clone().map(|run| run.1).sum();
        let mut light_bins = bins.saturating_sub(distinct.len() - light.count());
        let (mut cuts, mut filled) = (Vec::new(), 0);
        for pair in distinct.windows(2) {
            let [(value, count), (next, next_count)] = [pair[0], pair[1]];
            filled += if is_heavy(count) { 0 } else { count };
            let is_full = is_heavy(count) || is_heavy(next_count) || filled * light_bins >= light_rows;
            if is_full && cuts.len() + 1 < bins {
                let middle = value.midpoint(next);
                cuts.push(if middle < next { middle } else { value });
                light_bins = light_bins.saturating_sub(usize::from(filled > 0));
                light_rows -= std::mem::take(&mut filled);
            }
        }
        Self::Cuts(cuts)
    }

    /// A bin for each of the commonest categories, and one for all others.
    pub fn categories(codes: &[f32]) -> Self {
        Self::Lookup {
            bins: (0..category_count(codes)).map(|code| code.min(BINNED_CATEGORIES) as u8 + 1).collect(),
            otherwise: 0,
        }
    }

    #[inline]
    pub fn bin(&self, value: f32) -> u8 {
        match self {
            Self::Cuts(_) if value.is_nan() => 0,
            Self::Cuts(cuts) => cuts.partition_point(|&cut| cut < value) as u8 + 1,
            Self::Lookup { bins, otherwise } => {
                *bins.get(value as usize).filter(|_| value >= 0.0).unwrap_or(otherwise)
            }
        }
    }

    /// Bins `values` into the start of `out`.
    pub fn apply(&self, values: &[f32], out: &mut [u8]) {
        let mut done = 0;
        if let Self::Cuts(cuts) = self {
            let (groups, _) = values.as_chunks::<LANES>();
            let (out, _) = out.as_chunks_mut::<LANES>();
            vectorized(
                #[inline(always)]
                || bin_groups(cuts, groups, out),
            );
            done = groups.len() * LANES;
        }
        out[done..].iter_mut().zip(&values[done..]).for_each(|(bin, &value)| *bin = self.bin(value));
    }
}

/// The number of category codes in a column. Codes are `f32`, exact below 2^24.
pub(super) fn category_count(codes: &[f32]) -> usize {
    (codes.iter().copied().fold(-1.0, f32::max) + 1.0).min((1 << 24) as f32) as usize
}

/// Maps a float's bits to an integer with the same order, and back.
fn ordered(bits: i32) -> i32 {
    bits ^ (((bits >> 31) as u32) >> 1) as i32
}

#[inline(always)]
fn bin_groups(cuts: &[f32], groups: &[[f32; LANES]], out: &mut [[u8; LANES]]) {
    // Up to here, comparing with every cut in vector lanes beats searching.
    const FEW: usize = 64;
    if cuts.len() <= FEW {
        for (values, out) in groups.iter().zip(out) {
            *out = finish(values, count_below(values, cuts.iter().copied()));
        }
        return;
    }
    let mut padded = [f32::INFINITY; 256];
    padded[..cuts.len()].copy_from_slice(cuts);
    for (values, out) in groups.iter().zip(out) {
        let coarse = count_below(values, cuts.iter().copied().skip(7).step_by(8));
        let mut below = coarse.map(|count| count * 8);
        for step in [4, 2, 1] {
            for (count, &value) in below.iter_mut().zip(values) {
                *count += step * u32::from(padded[(*count + step - 1) as usize % 256] < value);
            }
        }
        *out = finish(values, below);
    }
}

#[inline(always)]
fn count_below(values: &[f32; LANES], cuts: impl Iterator<Item = f32>) -> [u32; LANES] {
    let mut counts = [0; LANES];
    for cut in cuts {
        for lane in 0..LANES {
            counts[lane] += u32::from(cut < values[lane]);
        }
    }
    counts
}

#[inline(always)]
fn finish(values: &[f32; LANES], below: [u32; LANES]) -> [u8; LANES] {
    let mut bins = [0; LANES];
    for lane in 0..LANES {
        bins[lane] = (below[lane] + u32::from(!values[lane].is_nan())) as u8;
    }
    bins
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::uniform;

    #[test]
    fn lanes_agree_with_one_value_at_a_time() {
        for bins in [2, 17, 65, 66, 200, 255] {
            let mut values: Vec<f32> =
                (0..1000).map(|row| (uniform(7, row) * 600.0).floor() as f32 - 300.0).collect();
            values[..5].copy_from_slice(&[f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -0.0, f32::MAX]);
            let rule = Rule::quantiles(&values, bins);
            let mut binned = vec![0; values.len()];
            rule.apply(&values, &mut binned);
            assert_eq!(binned, values.iter().map(|&value| rule.bin(value)).collect::<Vec<_>>());
            let highest = usize::from(*binned.iter().max().unwrap());
            assert!(highest <= bins && highest * 10 >= bins * 8, "{highest} of {bins}");
        }
    }
}
