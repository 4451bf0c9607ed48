//! Every table that features read. A model carries its own, so later changes to the tables in this
//! crate never change what a saved model's features mean.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::brands::{Brand, Vocabulary};
use crate::popularity::Popularity;
use crate::{Site, SuffixList, Url};

/// The tables in their stored form.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tables {
    pub(crate) suffixes: String,
    pub(crate) platforms: String,
    pub(crate) keywords: String,
    /// Sorted: characters beyond ASCII, with the letter or digit that each passes for.
    pub(crate) confusables: Vec<(char, u8)>,
    #[serde(with = "serde_bytes")]
    pub(crate) popularity: Vec<u8>,
    pub(crate) brands: Vec<Brand>,
    /// How surprising each symbol is after each two, in sixteenths of a bit.
    #[serde(with = "serde_bytes")]
    pub(crate) surprise: Vec<u8>,
}

/// A service on which anyone can publish.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Platform {
    /// Each user gets a subdomain.
    Subdomains = 1,
    /// Users share a host.
    Paths,
    /// Links hide where they lead.
    Shortener,
}

/// The tables, ready for look-ups.
#[derive(Debug, Clone)]
pub struct Lexicon {
    pub(crate) tables: Tables,
    pub(crate) popularity: Popularity,
    pub(crate) vocabulary: Vocabulary,
    suffixes: SuffixList,
    platforms: HashMap<Box<str>, Platform>,
}

/// The words of a table file, each with the `[section]` it stands under. `#` starts a comment line.
pub(crate) fn entries(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut section = "";
    let words = text.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_ascii_whitespace);
    words.filter_map(move |word| match word.strip_prefix('[') {
        Some(name) => {
            section = name.trim_end_matches(']');
            None
        }
        None => Some((section, word)),
    })
}

impl From<Tables> for Lexicon {
    fn from(tables: Tables) -> Self {
        let mut suffixes = SuffixList::new(&tables.suffixes);
        let mut platforms = HashMap::default();
        for (section, host) in entries(&tables.platforms) {
            match section {
                "subdomains" => suffixes.add(host, true),
                "paths" => platforms.extend([(host.into(), Platform::Paths)]),
                _ => platforms.extend([(host.into(), Platform::Shortener)]),
            }
        }
        let keywords = entries(&tables.keywords).map(|(_, word)| word.to_owned()).collect();
        Self {
            popularity: Popularity::new(&tables.popularity),
            vocabulary: Vocabulary::new(tables.brands.clone(), keywords, 4),
            suffixes,
            platforms,
            tables,
        }
    }
}

impl Lexicon {
    /// The tables to store.
    pub fn tables(&self) -> &Tables {
        &self.tables
    }

    /// The suffix list, with hosting platforms as private rules.
    pub fn suffixes(&self) -> &SuffixList {
        &self.suffixes
    }

    /// Made-up domains that pass for those of the most popular and most abused brands: each has one
    /// letter swapped for a look-alike. `draw` gives a random number for each number it is given.
    pub fn disguised_brands(&self, draw: impl Fn(u64) -> u64) -> Vec<String> {
        type Swaps = &'static [(char, &'static str)];
        const SWAPS: [Swaps; 2] = [
            &[('o', "0"), ('l', "1"), ('i', "1"), ('i', "l"), ('e', "3"), ('m', "rn"), ('w', "vv")],
            &[
                ('a', "а"),
                ('e', "е"),
                ('o', "о"),
                ('p', "р"),
                ('c', "с"),
                ('i', "і"),
                ('a', "ạ"),
                ('e', "ẹ"),
                ('o', "ö"),
                ('l', "ḷ"),
            ],
        ];
        let famous = self
            .tables
            .brands
            .iter()
            .filter(|brand| brand.name().len() >= 5 && (brand.abuse >= 4 || brand.level >= 5));
        let disguise = |((brand, swaps), number): ((&Brand, Swaps), u64)| {
            let options: Vec<_> = swaps
                .iter()
                .flat_map(|&(letter, other)| {
                    brand.name().match_indices(letter).map(move |(at, _)| (at, other))
                })
                .collect();
            let &(at, other) = options.get(draw(number) as usize % options.len().max(1))?;
            Some([&brand.domain[..at], other, &brand.domain[at + 1..]].concat())
        };
        famous.flat_map(|brand| SWAPS.map(|swaps| (brand, swaps))).zip(0..).filter_map(disguise).collect()
    }

    /// Cuts the host of `url` at its registrable domain.
    pub fn site<'u>(&self, url: &'u Url) -> Site<'u> {
        let host = url.short_host();
        match url.is_address() {
            true => Site { subdomain: "", domain: host, name: host, suffix: "", is_hosted: false },
            false => self.suffixes.site(host),
        }
    }

    /// Whether any host under `domain` is among the popular origins.
    pub fn is_popular(&self, domain: &str) -> bool {
        self.popularity.of(domain).as_domain > 0
    }

    /// Whether the name of `site` is in Punycode, or is another site's but for its spelling or suffix.
    /// It is a quick test, and `scratch` is its buffer.
    pub fn may_imitate(&self, site: &Site, scratch: &mut Vec<u8>) -> bool {
        site.name.starts_with("xn--")
            || self.vocabulary.namesake(site.name, scratch).is_some_and(|brand| brand.domain != site.domain)
    }

    /// Whether anyone can publish where `url` leads.
    pub fn is_open_to_all(&self, url: &Url) -> bool {
        self.platform(url.short_host(), &self.site(url)).is_some()
    }

    pub(crate) fn platform(&self, host: &str, site: &Site) -> Option<Platform> {
        self.platforms.get(host).copied().or(site.is_hosted.then_some(Platform::Subdomains))
    }

    /// `labels` as a reader sees them: Punycode decoded, and look-alike characters made ASCII.
    pub(crate) fn as_read(&self, labels: &str) -> Vec<u8> {
        let passes_for = |c: char| match self.tables.confusables.binary_search_by_key(&c, |&(own, _)| own) {
            Ok(index) => self.tables.confusables[index].1,
            Err(_) => u8::try_from(c).unwrap_or(b'.'),
        };
        idna::domain_to_unicode(labels).0.chars().map(passes_for).collect()
    }
}
