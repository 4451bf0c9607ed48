//! Making the tables from a list of popular origins and from labelled URLs.

use std::collections::BTreeMap;

use foldhash::HashSet;

use crate::brands::{Brand, Vocabulary};
use crate::counts::{SYMBOLS, trigrams};
use crate::words::folded;
use crate::{Lexicon, SuffixList, Tables, Url, popularity};

impl Lexicon {
    /// A lexicon with this crate's suffixes, platforms and keywords, and no popular names yet.
    pub fn basic() -> Self {
        Tables {
            suffixes: SuffixList::CURRENT.into(),
            platforms: include_str!("../data/platforms.txt").into(),
            keywords: include_str!("../data/keywords.txt").into(),
            confusables: confusables(),
            ..Tables::default()
        }
        .into()
    }

    /// Adds popularity and letter statistics from ranked `origins`. Their names become brands
    /// where `examples`, each a URL and whether it is malicious, show them distinctive or abused.
    pub fn with_origins<'a>(
        self,
        origins: &[(Url, u32)],
        examples: impl Iterator<Item = (Url<'a>, bool)>,
    ) -> Self {
        let ranked: Vec<_> =
            origins.iter().map(|(url, rank)| (url, self.site(url), popularity::level(*rank))).collect();
        let mut candidates: BTreeMap<Vec<u8>, Brand> = BTreeMap::new();
        for (_, site, level) in ranked.iter().filter(|(url, site, _)| !url.is_address() && !site.is_hosted) {
            let is_wordlike = site.name.bytes().filter(u8::is_ascii_alphabetic).count() >= 3
                && !site.name.starts_with("xn--");
            let brand = Brand { domain: site.domain.into(), level: *level, abuse: 0 };
            let fame = |brand: &Brand| {
                (
                    brand.level + 2 * u8::from(brand.domain.ends_with(".com")),
                    std::cmp::Reverse(brand.domain.len()),
                )
            };
            if is_wordlike {
                let known = candidates.entry(folded(site.name)).or_insert_with(|| brand.clone());
                let best_level = known.level.max(*level);
                if fame(&brand) > fame(known) {
                    known.domain = brand.domain;
                }
                known.level = best_level;
            }
        }
        for keyword in &self.vocabulary.keywords {
            let keyword = folded(keyword);
            candidates.retain(|name, _| !keyword.windows(name.len()).any(|part| part == name));
        }
        let names: HashSet<&str> = ranked.iter().map(|(_, site, _)| site.name).collect();
        Tables {
            popularity: popularity::entries(
                ranked.iter().map(|(url, site, level)| (url.short_host(), site.domain, *level)),
            ),
            brands: self.telling_brands(candidates.into_values().collect(), examples),
            surprise: surprise(names.into_iter()),
            ..self.tables.clone()
        }
        .into()
    }

    fn telling_brands<'a>(
        &self,
        candidates: Vec<Brand>,
        examples: impl Iterator<Item = (Url<'a>, bool)>,
    ) -> Vec<Brand> {
        let vocabulary = Vocabulary::new(
            candidates.iter().map(|brand| Brand { level: 0, ..brand.clone() }).collect(),
            Vec::new(),
            4,
        );
        let mut domains = vec![[0u32; 2]; candidates.len()];
        let (mut seen, mut scratch) = (HashSet::default(), Vec::new());
        for (url, is_malicious) in examples.filter(|(url, _)| !url.is_address()) {
            let site = self.site(&url);
            let labels = &url.short_host()[..url.short_host().len() - site.suffix.len()];
            let domain = xxhash_rust::xxh3::xxh3_64(site.domain.as_bytes());
            vocabulary.each_in_labels(labels.as_bytes(), &mut scratch, |number, _| {
                if site.name != candidates[number as usize].name() && seen.insert((domain, number)) {
                    domains[number as usize][usize::from(is_malicious)] += 1;
                }
            });
        }
        let telling = |(brand, [benign, malicious]): (Brand, [u32; 2])| {
            let length = brand.name().len();
            let is_abused = match length {
                0..=4 => malicious >= 100 && malicious >= 5 * benign,
                _ => malicious >= 5 && malicious >= 2 * benign,
            };
            // A famous name is in many benign hosts too, but a common word is in far more than attacks.
            let is_distinctive = length >= 6
                && (brand.level >= 3 && benign <= 20 || brand.level == 5 && benign <= 3 * malicious);
            (is_abused || is_distinctive).then(|| Brand { abuse: (malicious + 1).ilog2() as u8, ..brand })
        };
        let mut brands: Vec<Brand> = candidates.into_iter().zip(domains).filter_map(telling).collect();
        brands.sort_by_key(|brand| std::cmp::Reverse((brand.abuse, brand.level)));
        brands
    }
}

/// Characters that Unicode lists as confusable with one ASCII letter or digit, accents aside.
fn confusables() -> Vec<(char, u8)> {
    let passes_for = |c: char| {
        let is_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
        let plain: String = unicode_security::skeleton(&c.to_string()).filter(|c| !is_accent(c)).collect();
        match plain.as_bytes() {
            [byte] if byte.is_ascii_alphanumeric() => Some((c, byte.to_ascii_lowercase())),
            b"rn" => Some((c, b'm')),
            _ => None,
        }
    };
    ('\u{a0}'..'\u{3000}').filter_map(passes_for).collect()
}

fn surprise<'a>(names: impl Iterator<Item = &'a str>) -> Vec<u8> {
    let mut counts = vec![0u32; SYMBOLS.pow(3)];
    names.flat_map(|name| trigrams(name.as_bytes())).for_each(|trigram| counts[trigram] += 1);
    let of_context = |counts: &[u32]| -> Vec<u8> {
        let total = f64::from(counts.iter().sum::<u32>()) + 0.1 * SYMBOLS as f64;
        counts.iter().map(|&count| (-16.0 * ((f64::from(count) + 0.1) / total).log2()) as u8).collect()
    };
    counts.chunks(SYMBOLS).flat_map(of_context).collect()
}
