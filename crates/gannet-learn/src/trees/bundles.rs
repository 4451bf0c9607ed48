//! Packing several features into one byte a row.
//!
//! Features share a byte when the combinations of their bins that really occur number at most
//! 256. That covers narrow, sparse and correlated features alike, loses nothing, and divides the
//! work of summing a histogram by the number of features a byte holds.

use rayon::prelude::*;

use super::binned::Feature;
use crate::random::mix;

/// Rows on which bundles are tried before all rows confirm the choice.
const TRIAL_ROWS: usize = 8192;
/// How many of the newest bundles a feature is tried against.
const OPEN_BUNDLES: usize = 16;
/// Features are dealt into runs of this many, which are bundled in parallel.
const RUN: usize = 128;

pub(super) struct Bundles {
    pub width: usize,
    /// `width` codes for each row.
    pub codes: Vec<u8>,
}

/// Where a feature lives: its bundle, and its bin under each of the bundle's codes.
#[derive(Clone, Default)]
pub(super) struct Decoding {
    pub bundle: usize,
    pub bins: Vec<u8>,
}

struct Bundle {
    /// Each member's feature, and its bin under each code.
    members: Vec<(usize, Vec<u8>)>,
    codes: Vec<u8>,
    trial_codes: Vec<u8>,
}

impl Bundles {
    pub fn new(features: &[Feature], counts: &[[u32; 256]], rows: usize) -> (Self, Vec<Decoding>) {
        let used_bins = |feature: usize| counts[feature].iter().filter(|&&count| count > 0).count();
        let mut order: Vec<usize> = (0..features.len()).collect();
        order.sort_by_cached_key(|&feature| std::cmp::Reverse(used_bins(feature)));
        let bundles: Vec<Bundle> =
            order.par_chunks(RUN).flat_map_iter(|run| pack(features, run, rows)).collect();

        let mut decodings = vec![Decoding::default(); features.len()];
        for (index, bundle) in bundles.iter().enumerate() {
            for (feature, bins) in &bundle.members {
                decodings[*feature] = Decoding { bundle: index, bins: bins.clone() };
            }
        }
        let columns: Vec<&[u8]> = bundles.iter().map(|bundle| bundle.all_codes(features)).collect();
        (Self::by_row(&columns, rows), decodings)
    }

    fn by_row(columns: &[&[u8]], rows: usize) -> Self {
        const CHUNK: usize = 512;
        let width = columns.len();
        let mut codes = vec![0; rows * width];
        codes.par_chunks_mut((CHUNK * width).max(1)).enumerate().for_each(|(chunk, codes)| {
            for (index, column) in columns.iter().enumerate() {
                codes
                    .chunks_exact_mut(width)
                    .zip(&column[chunk * CHUNK..])
                    .for_each(|(row, &code)| row[index] = code);
            }
        });
        Self { width, codes }
    }
}

/// Puts each feature in the bundle that it enlarges least, or in a new one.
fn pack(features: &[Feature], run: &[usize], rows: usize) -> Vec<Bundle> {
    let trial_rows: Vec<usize> = match rows <= TRIAL_ROWS {
        true => (0..rows).collect(),
        false => (0..TRIAL_ROWS as u64).map(|draw| mix(1, draw) as usize % rows).collect(),
    };
    let mut bundles: Vec<Bundle> = Vec::new();
    for &feature in run {
        let bins = &features[feature].bins[..rows];
        let trial_bins: Vec<u8> = trial_rows.iter().map(|&row| bins[row]).collect();
        let growth = |index: usize| {
            let codes = &bundles[index].trial_codes;
            Some((combinations(codes, &trial_bins)?.len() - combinations(codes, codes)?.len(), index))
        };
        let open = bundles.len().saturating_sub(OPEN_BUNDLES)..bundles.len();
        let mut ranked: Vec<_> = open.into_par_iter().filter_map(growth).collect();
        ranked.sort_unstable();
        let confirmed = ranked.into_iter().take(4).find_map(|(_, index)| {
            Some((index, combinations(&bundles[index].all_codes(features)[..rows], bins)?))
        });
        match confirmed {
            Some((index, pairs)) => bundles[index].absorb(features, feature, &pairs, &trial_rows),
            None => bundles.push(Bundle {
                members: vec![(feature, (0..=255).collect())],
                codes: Vec::new(),
                trial_codes: trial_bins,
            }),
        }
    }
    bundles
}

/// The distinct pairs of code and bin, in rising order, unless there are more than 256.
fn combinations(codes: &[u8], bins: &[u8]) -> Option<Vec<[u8; 2]>> {
    const CHUNK: usize = 1 << 16;
    let within = |(codes, bins): (&[u8], &[u8])| {
        let mut seen = [0u64; 1024];
        let mut pairs = Vec::new();
        for (&code, &bin) in codes.iter().zip(bins) {
            let key = usize::from(u16::from_be_bytes([code, bin]));
            if seen[key / 64] >> (key % 64) & 1 == 0 {
                seen[key / 64] |= 1 << (key % 64);
                pairs.push([code, bin]);
                if pairs.len() > 256 {
                    return None;
                }
            }
        }
        Some(pairs)
    };
    let merge = |mut pairs: Vec<[u8; 2]>, more: Vec<[u8; 2]>| {
        pairs.extend(more);
        pairs.sort_unstable();
        pairs.dedup();
        (pairs.len() <= 256).then_some(pairs)
    };
    let pairs =
        codes.par_chunks(CHUNK).zip(bins.par_chunks(CHUNK)).map(within).try_reduce(Vec::new, merge)?;
    merge(pairs, Vec::new())
}

impl Bundle {
    /// A bundle of one feature uses that feature's bins as its codes.
    fn all_codes<'a>(&'a self, features: &'a [Feature]) -> &'a [u8] {
        if self.codes.is_empty() { &features[self.members[0].0].bins } else { &self.codes }
    }

    fn absorb(&mut self, features: &[Feature], feature: usize, pairs: &[[u8; 2]], trial_rows: &[usize]) {
        let mut recode = vec![[0; 256]; 256];
        for (code, &[old, bin]) in pairs.iter().enumerate() {
            recode[usize::from(old)][usize::from(bin)] = code as u8;
        }
        if self.codes.is_empty() {
            self.codes = self.all_codes(features).to_vec();
        }
        self.codes.par_chunks_mut(1 << 15).zip(features[feature].bins.par_chunks(1 << 15)).for_each(
            |(codes, bins)| {
                codes
                    .iter_mut()
                    .zip(bins)
                    .for_each(|(code, &bin)| *code = recode[usize::from(*code)][usize::from(bin)]);
            },
        );
        self.trial_codes = trial_rows.iter().map(|&row| self.codes[row]).collect();
        for (_, bins) in &mut self.members {
            *bins = pairs.iter().map(|&[old, _]| bins[usize::from(old)]).collect();
        }
        self.members.push((feature, pairs.iter().map(|&[_, bin]| bin).collect()));
    }
}
