//! Hosts and paths that borrow a well-known name.

use serde::{Deserialize, Serialize};

use crate::words::{Finder, Typos, fold, folded};
use crate::{Part, Site};

/// A name worth imitating.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Brand {
    pub domain: String,
    /// Its domain's popularity level.
    pub level: u8,
    /// The base-2 logarithm of how many malicious training domains used the name.
    pub abuse: u8,
}

impl Brand {
    pub fn name(&self) -> &str {
        self.domain.split('.').next().unwrap_or_default()
    }
}

/// How a text resembles a brand.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    /// It holds the name.
    Embedded = 1,
    /// It is the name, under another suffix.
    SameName,
    /// It is the name but for one slip.
    Typo,
    /// It holds the name, written with look-alike characters.
    Disguised,
}

/// The brand that a URL borrows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BrandMatch<'l> {
    /// The brand's own domain.
    pub domain: &'l str,
    /// Where the URL borrows it.
    pub part: Part,
    /// How.
    pub likeness: Likeness,
    pub(crate) name: &'l str,
    pub(crate) level: u8,
    pub(crate) abuse: u8,
}

/// Brands and keywords, ready to be searched for.
#[derive(Debug, Clone)]
pub(crate) struct Vocabulary {
    pub brands: Vec<Brand>,
    pub keywords: Vec<String>,
    /// Brands are numbered from 0, and keywords after them.
    finder: Finder,
    typos: Typos,
}

/// What one part of a URL holds.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Mentions {
    pub brand: Option<u32>,
    pub is_typo: bool,
    pub keywords: u8,
    pub keyword: Option<u32>,
}

impl Vocabulary {
    /// `shortest_embedded` is the least length of a name that counts inside another word.
    pub fn new(brands: Vec<Brand>, keywords: Vec<String>, shortest_embedded: usize) -> Self {
        let mut typos = Typos::default();
        let mut words = Vec::new();
        for (brand, number) in brands.iter().zip(0..) {
            let name = folded(brand.name());
            typos.add(&name, number, name.len() >= 6 && (brand.abuse >= 3 || brand.level >= 5));
            words.extend((name.len() >= shortest_embedded).then_some((name, number)));
        }
        words.extend(keywords.iter().map(|keyword| folded(keyword)).zip(brands.len() as u32..));
        Self { finder: Finder::new(words.into_iter()), typos, brands, keywords }
    }

    /// Calls `found` for each brand or keyword in a host's labels, and for names too short to find
    /// inside words, those that stand alone.
    pub fn each_in_labels(&self, labels: &[u8], scratch: &mut Vec<u8>, mut found: impl FnMut(u32, bool)) {
        fold(labels, scratch);
        self.finder.find(scratch, |number| found(number, false));
        let is_one_token = scratch.len() == labels.len() && !labels.contains(&b'.');
        for token in labels.split(|&byte| matches!(byte, b'.' | b'-' | b'_')).filter(|token| token.len() >= 3)
        {
            if !is_one_token {
                fold(token, scratch);
            }
            self.typos.find(scratch).into_iter().for_each(|(number, is_typo)| found(number, is_typo));
        }
    }

    /// The brand whose whole name `name` looks like.
    pub fn namesake(&self, name: &str, scratch: &mut Vec<u8>) -> Option<&Brand> {
        fold(name.as_bytes(), scratch);
        self.typos.find(scratch).map(|(number, _)| &self.brands[number as usize])
    }

    /// The most telling brand and the keywords in `text`, which is host labels or a path.
    pub fn mentions(&self, text: &[u8], is_host: bool, scratch: &mut Vec<u8>) -> Mentions {
        let mut mentions = Mentions::default();
        let weight = |number: u32, is_typo: bool| {
            let brand = &self.brands[number as usize];
            (!is_typo, brand.abuse / 2 + brand.name().len().min(12) as u8)
        };
        let mut note = |number: u32, is_typo: bool| match number.checked_sub(self.brands.len() as u32) {
            Some(keyword) => {
                (mentions.keywords, mentions.keyword) = (mentions.keywords.saturating_add(1), Some(keyword))
            }
            None if mentions
                .brand
                .is_some_and(|best| weight(best, mentions.is_typo) >= weight(number, is_typo)) => {}
            None => (mentions.brand, mentions.is_typo) = (Some(number), is_typo),
        };
        if is_host {
            self.each_in_labels(text, scratch, note);
        } else {
            fold(text, scratch);
            self.finder.find(scratch, |number| note(number, false));
        }
        mentions
    }

    /// Describes the brand among `mentions` of `text`, unless `site` is that brand's own.
    pub fn matched(
        &self,
        mentions: Mentions,
        text: &str,
        part: Part,
        site: &Site,
        is_popular: bool,
    ) -> Option<BrandMatch<'_>> {
        let brand = &self.brands[mentions.brand? as usize];
        let name = brand.name();
        if site.domain == brand.domain || (is_popular && !site.is_hosted && site.name.contains(name)) {
            return None;
        }
        let likeness = match part {
            _ if mentions.is_typo => Likeness::Typo,
            Part::Name if text == name => Likeness::SameName,
            Part::Name | Part::Subdomain
                if !text.contains(name) && !text.replace('-', "").contains(&name.replace('-', "")) =>
            {
                Likeness::Disguised
            }
            _ => Likeness::Embedded,
        };
        Some(BrandMatch {
            domain: &brand.domain,
            part,
            likeness,
            name,
            level: brand.level,
            abuse: brand.abuse,
        })
    }
}
