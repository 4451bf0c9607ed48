//! Sparse logistic models over a URL's hashed n-grams, whose scores are features for the learner.
//!
//! The models share one table of bytes, so one memory access serves them all.

use foldhash::HashMap;
use gannet_learn::linear::sparse::{SparseLogistic, SparseRows};
use gannet_learn::random::mix;
use gannet_learn::simd::{prefetch, vectorized};
use gannet_url::{Extractor, Grams, Lexicon, Part, Site, Url};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::corpus::Example;
use super::views::View;
use crate::file::Section;

/// What one step of a stored weight is worth.
const STEP: f32 = 0.25;

/// The model of whole URLs.
const WHOLE: usize = 0;
/// The models of hosts alone and of paths alone, whose n-grams never meet.
const ALONE: usize = 1;
/// The model of whole URLs that favours recent ones.
const RECENT: usize = 2;
/// The logarithm of how many benign URLs hold the n-gram.
const FAMILIARITY: usize = 3;
const LANES: usize = 4;

/// What an n-gram feature is about.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Span {
    Part(Part),
    Host,
    Rest,
    Whole,
}

pub(super) const GRAM_FEATURES: &[(&str, Span)] = &[
    ("ngrams_whole", Span::Whole),
    ("ngrams_recent", Span::Whole),
    ("ngrams_whole_in_host", Span::Host),
    ("ngrams_host", Span::Host),
    ("ngrams_rest", Span::Rest),
    ("ngrams_subdomain", Span::Part(Part::Subdomain)),
    ("ngrams_name", Span::Part(Part::Name)),
    ("ngrams_suffix", Span::Part(Part::Suffix)),
    ("ngrams_path", Span::Part(Part::Path)),
    ("ngrams_query", Span::Part(Part::Query)),
    ("ngrams_recent_name", Span::Part(Part::Name)),
    ("ngrams_recent_suffix", Span::Part(Part::Suffix)),
    ("subdomain_familiarity", Span::Part(Part::Subdomain)),
    ("name_familiarity", Span::Part(Part::Name)),
    ("suffix_familiarity", Span::Part(Part::Suffix)),
    ("path_familiarity", Span::Part(Part::Path)),
];

/// How much each part adds to the score of the whole URL.
pub(super) type PartScores = [f32; Part::ALL.len()];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct GramTable {
    /// `LANES` signed bytes for each of a power of two of buckets.
    #[serde(with = "serde_bytes")]
    cells: Vec<u8>,
}

impl Section for GramTable {
    const NAME: &str = "url-ngrams";
}

#[derive(Debug, Clone, Copy)]
pub(super) struct GramRecipe {
    pub bits: u32,
    pub learner: SparseLogistic,
}

/// How far new rows move a table's weights.
#[derive(Debug, Clone, Copy)]
pub(super) struct Sway {
    pub rate: f32,
    /// The new rows that an unfamiliar n-gram needs for a step of `rate` times ln 2.
    pub doubt: f32,
    /// What each benign URL of training that held the n-gram adds to that.
    pub memory: f32,
}

/// Labelled n-grams as one lane's model sees them.
struct LaneRows<'a> {
    examples: &'a [&'a Example<'a>],
    lexicon: &'a Lexicon,
    lane: usize,
    shift: u32,
    extractor: std::cell::RefCell<Extractor>,
}

impl SparseRows for LaneRows<'_> {
    fn count(&self) -> usize {
        self.examples.len() * if self.lane == ALONE { 2 } else { 1 }
    }

    fn read(&self, row: usize, features: &mut Vec<u32>) -> (bool, f32) {
        let (example, is_rest) = (self.examples[row % self.examples.len()], row >= self.examples.len());
        if !(is_rest && example.url.is_bare()) {
            let mut extractor = self.extractor.borrow_mut();
            let grams = extractor.grams(self.lexicon.site(&example.url), &example.url);
            let hashes = match self.lane {
                ALONE if is_rest => grams.host_and_rest().1,
                ALONE => grams.host_and_rest().0,
                _ => grams.all(),
            };
            features.extend(hashes.iter().map(|hash| hash >> self.shift));
        }
        (example.is_malicious, if self.lane == RECENT { example.recent_weight } else { example.weight })
    }

    fn expect(&self, soon: usize, later: usize) {
        prefetch(std::slice::from_ref(self.examples[later % self.examples.len()]), 0);
        prefetch(self.examples[soon % self.examples.len()].url.host().as_bytes(), 0);
    }
}

impl GramTable {
    pub fn fit(examples: &[&Example], lexicon: &Lexicon, recipe: GramRecipe, seed: u64) -> Self {
        let buckets = 1 << recipe.bits;
        let fit_lane = |lane: usize| -> Vec<i8> {
            let rows =
                LaneRows { examples, lexicon, lane, shift: 32 - recipe.bits, extractor: Default::default() };
            if lane != FAMILIARITY {
                let weights = recipe.learner.fit(&rows, buckets, mix(seed, lane as u64));
                return weights.iter().map(|weight| (weight / STEP).round() as i8).collect();
            }
            let (mut counts, mut features) = (vec![0u32; buckets], Vec::new());
            for row in (0..examples.len()).filter(|&row| !examples[row].is_malicious) {
                features.clear();
                rows.read(row, &mut features);
                features
                    .iter()
                    .for_each(|&bucket| counts[bucket as usize] = counts[bucket as usize].saturating_add(1));
            }
            counts.iter().map(|count| count.saturating_add(1).ilog2() as i8).collect()
        };
        let lanes: Vec<Vec<i8>> = (0..LANES).into_par_iter().with_max_len(1).map(fit_lane).collect();
        Self { cells: (0..buckets * LANES).map(|cell| lanes[cell % LANES][cell / LANES] as u8).collect() }
    }

    /// Moves each weight by how much its n-gram stands out among new threats, or among new benign
    /// URLs, against the benign URLs of training.
    pub fn learn_on(&mut self, examples: &[&Example], lexicon: &Lexicon, Sway { rate, doubt, memory }: Sway) {
        let cells = self.cells.as_chunks_mut::<LANES>().0;
        let rows = LaneRows {
            examples,
            lexicon,
            lane: WHOLE,
            shift: 32 - cells.len().ilog2(),
            extractor: Default::default(),
        };
        let (mut counts, mut buckets) = (HashMap::<u32, [f32; 2]>::default(), Vec::new());
        for row in 0..examples.len() {
            buckets.clear();
            let (is_malicious, weight) = rows.read(row, &mut buckets);
            buckets.sort_unstable();
            buckets.dedup();
            buckets
                .iter()
                .for_each(|&bucket| counts.entry(bucket).or_default()[usize::from(is_malicious)] += weight);
        }
        for (bucket, [benign, malicious]) in counts {
            let cell = &mut cells[bucket as usize];
            let inertia = doubt + memory * 2f32.powi(cell[FAMILIARITY].min(32).into());
            let steps = (rate * ((inertia + malicious) / (inertia + benign)).ln() / STEP).round() as i8;
            [WHOLE, ALONE, RECENT]
                .iter()
                .for_each(|&lane| cell[lane] = (cell[lane] as i8).saturating_add(steps) as u8);
        }
    }

    pub fn is_sound(&self) -> bool {
        self.cells.len().is_power_of_two() && self.cells.len() >= 2 * LANES
    }

    pub fn sums(&self, grams: &Grams) -> GramSums {
        self.sums_fetching(grams, &[])
    }

    /// The sums of each URL, whose host is cut into its site. The table is far larger than the
    /// nearest caches, so a URL's cells are fetched while those of the one before are summed.
    pub fn sums_of_each(&self, urls: &[Url], sites: &[Site]) -> impl Iterator<Item = GramSums> {
        let mut unread = sites.iter().zip(urls);
        let mut read =
            move |grams: &mut Grams| unread.next().map(|(&site, url)| grams.read(site, url)).is_some();
        let [mut grams, mut next] = <[Grams; 2]>::default();
        read(&mut next);
        std::iter::repeat_with(move || {
            std::mem::swap(&mut grams, &mut next);
            let ahead = if read(&mut next) { next.all() } else { &[] };
            self.sums_fetching(&grams, ahead)
        })
        .take(urls.len())
    }

    fn sums_fetching(&self, grams: &Grams, ahead: &[u32]) -> GramSums {
        let cells = self.cells.as_chunks::<LANES>().0;
        let sums = vectorized(
            #[inline(always)]
            || {
                let (shift, last) = (32 - cells.len().ilog2(), cells.len() - 1);
                let fetch = |hash: &u32| prefetch(cells, (hash >> shift) as usize);
                let (mut sums, mut ahead) = ([[0i32; LANES]; Part::ALL.len()], ahead.iter());
                for (sums, part) in sums.iter_mut().zip(Part::ALL) {
                    for hash in grams.of(part) {
                        // The mask changes nothing, and spares a check that would leave fewer loads in flight.
                        let cell = cells[(hash >> shift) as usize & last];
                        *sums = std::array::from_fn(|lane| sums[lane] + i32::from(cell[lane] as i8));
                        ahead.next().into_iter().for_each(fetch);
                    }
                }
                ahead.for_each(fetch);
                sums
            },
        );
        GramSums { sums, counts: Part::ALL.map(|part| grams.of(part).len()) }
    }
}

/// For each part of a URL, the sums of its n-grams' cells and their number.
#[derive(Debug, Clone, Copy)]
pub(super) struct GramSums {
    sums: [[i32; LANES]; Part::ALL.len()],
    counts: [usize; Part::ALL.len()],
}

impl GramSums {
    /// Without the parts that `view` leaves out.
    pub fn within(mut self, view: View) -> Self {
        for part in Part::ALL.into_iter().filter(|&part| !view.reads(part)) {
            (self.sums[part as usize], self.counts[part as usize]) = ([0; LANES], 0);
        }
        self
    }

    pub fn part_scores(&self) -> PartScores {
        self.sums.map(|sums| (sums[WHOLE] + sums[ALONE] + sums[RECENT]) as f32)
    }

    /// The [`GRAM_FEATURES`].
    pub fn features(&self) -> [f32; GRAM_FEATURES.len()] {
        let Self { sums, counts } = self;
        let score = |lane: usize, parts: std::ops::Range<usize>| {
            let sum: i32 = sums[parts.clone()].iter().map(|sums| sums[lane]).sum();
            sum as f32 * STEP * SparseLogistic::row_scale(counts[parts].iter().sum())
        };
        let familiarity = |part: usize| sums[part][FAMILIARITY] as f32 / counts[part].max(1) as f32;
        [
            score(WHOLE, 0..5),
            score(RECENT, 0..5),
            score(WHOLE, 0..3),
            score(ALONE, 0..3),
            score(ALONE, 3..5),
            score(ALONE, 0..1),
            score(ALONE, 1..2),
            score(ALONE, 2..3),
            score(ALONE, 3..4),
            score(ALONE, 4..5),
            score(RECENT, 1..2),
            score(RECENT, 2..3),
            familiarity(0),
            familiarity(1),
            familiarity(2),
            familiarity(3),
        ]
    }
}
