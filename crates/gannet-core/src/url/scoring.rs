//! From URLs to raw scores: each view goes through the screen, the doubtful ones go on to the
//! learner, and a URL's highest score counts.

use gannet_url::{Extractor, FEATURES, Url};
use rayon::prelude::*;

use super::UrlModel;
use super::gram_table::{GRAM_FEATURES, GramSums, GramTable};
use super::screen::is_odd;
use super::views::View;

/// The least and the most URLs that one thread takes at a time. The most leave enough doubtful
/// ones to fill a few blocks of the tree engine.
const CHUNK: (usize, usize) = (256, 4096);

/// A raw score, and how it came about.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Judgement {
    pub margin: f32,
    pub(super) view: View,
    /// What was taken off it for being that of a view.
    pub handicap: f32,
    /// Whether the screen gave it, not the learner.
    pub is_screened: bool,
}

/// One view of one URL.
struct Case {
    url: usize,
    is_odd: bool,
    judgement: Judgement,
}

impl UrlModel {
    /// Raw scores: log-odds before calibration.
    pub fn margins(&self, urls: &[Url]) -> Vec<f32> {
        self.margins_and_judgements(urls).0
    }

    /// The raw scores, and what saves [`Self::reasons`] from working them out again.
    pub fn margins_and_judgements(&self, urls: &[Url]) -> (Vec<f32>, Vec<Judgement>) {
        let margin = |(url, own): (&Url, &Judgement)| self.remembered.margin(url).unwrap_or(own.margin);
        let judgements = self.judge(urls);
        (urls.iter().zip(&judgements).map(margin).collect(), judgements)
    }

    pub(super) fn judge(&self, urls: &[Url]) -> Vec<Judgement> {
        if urls.len() <= CHUNK.0 {
            return self.judge_chunk(urls);
        }
        let chunks = urls.len().div_ceil(CHUNK.1).next_multiple_of(rayon::current_num_threads());
        let size = urls.len().div_ceil(chunks).max(CHUNK.0);
        urls.par_chunks(size).flat_map_iter(|urls| self.judge_chunk(urls)).collect()
    }

    fn judge_chunk(&self, urls: &[Url]) -> Vec<Judgement> {
        let mut extractor = Extractor::default();
        let (mut cases, gram_rows) = self.cases(urls, &mut extractor);
        if let Some(screen) = &self.screen {
            for (case, margin) in
                cases.iter_mut().zip(screen.learner.margins_of_rows(&gram_rows, GRAM_FEATURES.len()))
            {
                case.judgement =
                    Judgement { margin, is_screened: margin < screen.gate && !case.is_odd, ..case.judgement };
            }
        }

        let width = self.schema.features.len();
        let (mut doubtful, mut rows) = (Vec::new(), Vec::new());
        for (index, case) in cases.iter_mut().enumerate().filter(|(_, case)| !case.judgement.is_screened) {
            let start = rows.len();
            rows.resize(start + FEATURES.len(), 0.0);
            let url = case.judgement.view.cut(&urls[case.url], &self.lexicon);
            extractor.extract(&self.lexicon, &url, false, &mut rows[start..]);
            rows.extend(gram_rows.chunks(GRAM_FEATURES.len()).nth(index).unwrap_or_default());
            doubtful.push(&mut case.judgement.margin);
        }
        doubtful
            .into_iter()
            .zip(self.learner.margins_of_rows(&rows, width))
            .for_each(|(own, margin)| *own = margin);

        let handicapped = |&Case { judgement: own, .. }: &Case| {
            let handicap = own.view.handicap(own.margin);
            Judgement { margin: own.margin - handicap, handicap, ..own }
        };
        let higher = |best: Judgement, next: Judgement| if next.margin > best.margin { next } else { best };
        cases
            .chunk_by(|a, b| a.url == b.url)
            .filter_map(|views| views.iter().map(handicapped).reduce(higher))
            .collect()
    }

    /// Every view of every URL, with their n-gram features row after row.
    fn cases(&self, urls: &[Url], extractor: &mut Extractor) -> (Vec<Case>, Vec<f32>) {
        let (mut cases, mut rows) =
            (Vec::with_capacity(2 * urls.len()), Vec::with_capacity(2 * urls.len() * GRAM_FEATURES.len()));
        let (sites, mut scratch) =
            (Vec::from_iter(urls.iter().map(|url| self.lexicon.site(url))), Vec::new());
        let mut wholes = self.grams.as_ref().map(|table| table.sums_of_each(urls, &sites));
        for (index, (url, site)) in urls.iter().zip(&sites).enumerate() {
            let is_odd = self.screen.is_some() && is_odd(url, site, &self.lexicon, &mut scratch);
            let mut add = |view: View, sums: Option<GramSums>| {
                cases.push(Case {
                    url: index,
                    is_odd,
                    judgement: Judgement { margin: 0.0, view, handicap: 0.0, is_screened: false },
                });
                sums.inspect(|sums| rows.extend(sums.features()));
            };
            let whole = wholes.as_mut().and_then(Iterator::next);
            add(View::Whole, whole);
            for view in View::shorter(url, site).filter(|_| self.is_hardened) {
                // The n-grams at the start of a name change with its subdomain. No others look past their part.
                let domain = |table: &GramTable| {
                    let url = url.at_host(site.domain);
                    table.sums(extractor.grams(self.lexicon.site(&url), &url))
                };
                add(
                    view,
                    if view == View::Domain {
                        self.grams.as_ref().map(domain)
                    } else {
                        whole.map(|sums| sums.within(view))
                    },
                );
            }
        }
        (cases, rows)
    }
}
