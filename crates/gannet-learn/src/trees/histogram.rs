//! Summing a node's gradient pairs for every candidate split.
//!
//! Rows are first summed by bundle code. Each feature then lists its codes in bin order, so that
//! one side of any split is a run of that list, and a difference of two running sums. A histogram
//! keeps the side without the feature's commonest bin, whose many codes need not be listed.

use std::cell::RefCell;
use std::ops::Range;

use super::binned::{Binned, Feature};
use super::bundles::Decoding;
use super::gradients::Pair;
use super::tree::Kind;
use crate::metrics::argmax;
use crate::simd::prefetch;

/// A bundle's sums. The padding keeps the commonest codes of all bundles in different cache sets.
type CodeSums = [Pair; STRIDE];
const STRIDE: usize = 256 + 8;
/// Fewer cells than this are not worth sharing between threads, each of which sums every candidate.
const SHARED_WORK: usize = 1 << 16;

/// A split that a histogram has a sum for.
#[derive(Debug, Clone, Copy)]
pub(super) struct Candidate {
    pub feature: u32,
    pub bin: u8,
    pub kind: Kind,
    pub sums_left_side: bool,
    pub saw_missing: bool,
}

#[derive(Default)]
pub(super) struct Layout {
    pub candidates: Vec<Candidate>,
    /// The candidates of each categorical feature, one a category.
    pub categorical: Vec<Range<usize>>,
    lists: Vec<List>,
}

/// One feature's codes in one order.
struct List {
    bundle: usize,
    codes: Vec<u8>,
    /// Each candidate's run of `codes`.
    runs: Vec<[u16; 2]>,
}

impl List {
    fn new(decoding: &Decoding) -> Self {
        Self { bundle: decoding.bundle, codes: Vec::new(), runs: Vec::new() }
    }

    fn end(&self) -> u16 {
        self.codes.len() as u16
    }

    /// Lists the codes of `bin` and returns where the list now ends.
    fn add(&mut self, bin: u8, decoding: &Decoding) -> u16 {
        let codes = decoding.bins.iter().enumerate().filter(|&(_, &own)| own == bin);
        self.codes.extend(codes.map(|(code, _)| code as u8));
        self.end()
    }
}

impl Layout {
    pub fn new(features: &[Feature], counts: &[[u32; 256]], decodings: &[Decoding]) -> Self {
        let mut layout = Self::default();
        for (index, feature) in features.iter().enumerate() {
            let used: Vec<u8> = (0..=255).filter(|&bin| counts[index][usize::from(bin)] > 0).collect();
            let template = Candidate {
                feature: index as u32,
                bin: 0,
                kind: Kind::Among,
                sums_left_side: false,
                saw_missing: used[0] == 0,
            };
            if feature.categorical {
                layout.add_categories(template, &used, &decodings[index]);
            } else {
                layout.add_thresholds(template, &used, argmax(&counts[index]) as u8, &decodings[index]);
            }
        }
        layout
    }

    fn add_categories(&mut self, template: Candidate, used: &[u8], decoding: &Decoding) {
        self.categorical.push(self.candidates.len()..self.candidates.len() + used.len());
        let mut list = List::new(decoding);
        for &bin in used {
            let run = [list.end(), list.add(bin, decoding)];
            list.runs.push(run);
            self.candidates.push(Candidate { bin, ..template });
        }
        self.lists.push(list);
    }

    fn add_thresholds(&mut self, template: Candidate, used: &[u8], commonest: u8, decoding: &Decoding) {
        let mut add_order = |order: &[u8], kind: Kind| {
            let mut list = List::new(decoding);
            let end_of = |&bin: &u8| if bin == commonest { list.end() } else { list.add(bin, decoding) };
            let ends: Vec<u16> = order.iter().map(end_of).collect();
            let mut sums_left_side = true;
            for (&bin, &end) in order[..order.len() - 1].iter().zip(&ends) {
                sums_left_side &= bin != commonest;
                list.runs.push(if sums_left_side { [0, end] } else { [end, list.end()] });
                self.candidates.push(Candidate { bin, kind, sums_left_side, ..template });
            }
            self.lists.push(list);
        };
        add_order(used, Kind::MissingLeft);
        if template.saw_missing {
            add_order(&[&used[1..], &[0]].concat(), Kind::MissingRight);
        }
    }
}

impl Layout {
    fn sum_candidates(&self, code_sums: &[CodeSums]) -> Vec<Pair> {
        // A list has at most 256 codes. With a power of two above that, no index needs a check.
        const ROOM: usize = 512;
        let (mut sums, mut running) = (Vec::with_capacity(self.candidates.len()), [0; ROOM]);
        for List { bundle, codes, runs } in &self.lists {
            let (own, mut total) = (&code_sums[*bundle], 0 as Pair);
            for (slot, &code) in running[1..].iter_mut().zip(codes) {
                total = total.wrapping_add(own[usize::from(code)]);
                *slot = total;
            }
            let up_to = |place: u16| running[usize::from(place) % ROOM];
            sums.extend(runs.iter().map(|&[start, end]| up_to(end).wrapping_sub(up_to(start))));
        }
        sums
    }
}

thread_local!(static CODE_SUMS: RefCell<Vec<CodeSums>> = const { RefCell::new(Vec::new()) });

impl Binned {
    /// One sum for each candidate, over `rows`.
    pub fn histogram(&self, rows: &[u32], pairs: &[Pair], threads: usize) -> Vec<Pair> {
        if threads > 1 && rows.len() * self.bundles.width > SHARED_WORK.max(8 * self.layout.candidates.len())
        {
            let (first, second) = rows.split_at(rows.len() * (threads / 2) / threads);
            let (mut sums, more) = rayon::join(
                || self.histogram(first, pairs, threads / 2),
                || self.histogram(second, pairs, threads - threads / 2),
            );
            sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
            return sums;
        }
        CODE_SUMS.with_borrow_mut(|code_sums| {
            code_sums.clear();
            code_sums.resize(self.bundles.width, [0; STRIDE]);
            accumulate(&self.bundles.codes, rows, pairs, code_sums);
            self.layout.sum_candidates(code_sums)
        })
    }
}

#[inline(never)]
fn accumulate(codes: &[u8], rows: &[u32], pairs: &[Pair], sums: &mut [CodeSums]) {
    const AHEAD: usize = 16;
    let width = sums.len();
    let (sum_groups, last_sums) = sums.as_chunks_mut::<4>();
    for (position, &row) in rows.iter().enumerate() {
        if let Some(&later) = rows.get(position + AHEAD) {
            prefetch(pairs, later as usize);
            prefetch(codes, later as usize * width);
            prefetch(codes, (later as usize * width + width).wrapping_sub(1));
        }
        let pair = pairs[row as usize];
        if pair == 0 {
            continue;
        }
        let (code_groups, last_codes) = codes[row as usize * width..][..width].as_chunks::<4>();
        for (sums, &codes) in sum_groups.iter_mut().zip(code_groups) {
            for lane in 0..4 {
                sums[lane][usize::from(codes[lane])] += pair;
            }
        }
        for (sums, &code) in last_sums.iter_mut().zip(last_codes) {
            sums[usize::from(code)] += pair;
        }
    }
}
