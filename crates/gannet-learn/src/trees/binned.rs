//! The training data as the engine reads it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use super::BLOCK;
use super::binner::{Binner, Rule};
use super::bundles::Bundles;
use super::histogram::Layout;
use super::tree::Block;
use crate::Dataset;

/// One binned feature before it joins the others.
pub(super) struct Feature {
    pub binner: Binner,
    pub categorical: bool,
    /// A bin for each row, padded to whole blocks.
    pub bins: Vec<u8>,
}

impl Feature {
    pub fn of_column(data: &Dataset, column: usize, bins: usize) -> Self {
        let (values, categorical) = (&data.features.columns()[column], data.categorical[column]);
        let rule = if categorical { Rule::categories(values) } else { Rule::quantiles(values, bins) };
        let mut bins = vec![0; values.len().next_multiple_of(BLOCK)];
        rule.apply(values, &mut bins);
        Self { binner: Binner { column: column as u32, rule }, categorical, bins }
    }

    pub fn counts(&self, rows: usize) -> [u32; 256] {
        // Four tallies keep a run of equal bins from waiting on one counter.
        let mut tallies = [[0; 256]; 4];
        for group in self.bins[..rows].chunks(4) {
            tallies.iter_mut().zip(group).for_each(|(tally, &bin)| tally[usize::from(bin)] += 1);
        }
        std::array::from_fn(|bin| tallies.iter().map(|tally| tally[bin]).sum())
    }
}

pub(super) struct Binned {
    /// By column, for routing rows. Constant columns are left out.
    pub features: Vec<Feature>,
    /// By row, for summing histograms.
    pub bundles: Bundles,
    pub layout: Layout,
}

impl Binned {
    pub fn new(features: Vec<Feature>, rows: usize) -> Self {
        let (features, counts): (Vec<Feature>, Vec<[u32; 256]>) = features
            .into_par_iter()
            .map(|feature| (feature.counts(rows), feature))
            .filter(|(counts, _)| counts.iter().filter(|&&count| count > 0).count() > 1)
            .map(|(counts, feature)| (feature, counts))
            .unzip();
        let (bundles, decodings) = Bundles::new(&features, &counts, rows);
        let layout = Layout::new(&features, &counts, &decodings);
        Self { features, bundles, layout }
    }

    pub fn block(&self, index: usize) -> impl Block {
        TrainingBlock { features: &self.features, index }
    }
}

struct TrainingBlock<'a> {
    features: &'a [Feature],
    index: usize,
}

impl Block for TrainingBlock<'_> {
    #[inline(always)]
    fn column(&self, feature: u32) -> &[u8; BLOCK] {
        &self.features[feature as usize].bins.as_chunks().0[self.index]
    }
}

/// Binned copies of one data set, by number of bins.
#[derive(Default)]
pub(crate) struct SharedBins(Mutex<BTreeMap<usize, Arc<Binned>>>);

impl SharedBins {
    pub(super) fn get(&self, data: &Dataset, bins: usize) -> Arc<Binned> {
        let known = self.0.lock().expect("no holder panics").get(&bins).cloned();
        known.unwrap_or_else(|| {
            let columns = (0..data.features.width()).into_par_iter();
            let features = columns.map(|column| Feature::of_column(data, column, bins)).collect();
            let binned = Arc::new(Binned::new(features, data.rows()));
            self.0.lock().expect("no holder panics").insert(bins, binned.clone());
            binned
        })
    }
}
