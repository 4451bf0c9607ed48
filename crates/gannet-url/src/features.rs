//! The named features of a URL. Training and scoring both come through here.

use crate::brands::{BrandMatch, Mentions};
use crate::counts::{Class, Counts, distinct_symbols, trigrams};
use crate::parts::{Part, Parts};
use crate::popularity::Standing;
use crate::{Grams, Lexicon, Platform, Site, Url};

/// What a feature is about, for giving reasons.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    /// The spelling and shape of one part.
    Part(Part),
    /// A borrowed name.
    Brand,
    /// How much the site is visited.
    Popularity,
    /// Who can publish there.
    Platform,
    /// Words that lures use.
    Keywords,
    /// The length and mix of characters, and oddities such as a port or user name.
    Form,
}

/// What is known of a URL beyond its numbers.
#[derive(Debug, Clone, Copy)]
pub struct Findings<'a> {
    /// Its host, cut at the registrable domain.
    pub site: Site<'a>,
    /// The brand it borrows; one in the host goes before one in the path.
    pub brand: Option<BrandMatch<'a>>,
    /// The service it is published on.
    pub platform: Option<Platform>,
    /// One of the keywords in it.
    pub keyword: Option<&'a str>,
    /// Whether its domain is popular.
    pub is_popular: bool,
    /// Whether it has a user name before the host.
    pub has_user: bool,
}

/// Everything that features are worked out from.
struct Facts<'a> {
    url: &'a Url<'a>,
    site: Site<'a>,
    subdomain: Counts,
    name: Counts,
    suffix: Counts,
    path: Counts,
    query: Counts,
    path_text: &'a [u8],
    /// The mean and highest surprise of the letters of the subdomain and of the name.
    surprise: [(f32, f32); 2],
    mentions: [Mentions; 3],
    host_brand: Option<BrandMatch<'a>>,
    path_brand: Option<BrandMatch<'a>>,
    host_standing: Standing,
    domain_standing: Standing,
    platform: Option<Platform>,
    is_international: bool,
}

impl Facts<'_> {
    fn total(&self, class: Class) -> f32 {
        [&self.subdomain, &self.name, &self.suffix, &self.path, &self.query]
            .iter()
            .map(|part| part.count(class))
            .sum()
    }

    fn length(&self) -> f32 {
        self.url.short_host().len() as f32 + self.path.length + self.query.length
    }

    fn file_name(&self) -> &[u8] {
        self.path_text.rsplit(|&byte| byte == b'/').next().unwrap_or_default()
    }

    fn file_kind(&self) -> u8 {
        let name = self.file_name();
        let Some(dot) = name.iter().rposition(|&byte| byte == b'.') else { return 0 };
        match &name[dot + 1..] {
            b"php" => 5,
            b"exe" | b"apk" | b"sh" | b"bat" | b"dll" | b"msi" | b"zip" | b"rar" | b"bin" | b"scr" => 6,
            b"html" | b"htm" | b"shtml" => 4,
            b"asp" | b"aspx" | b"jsp" | b"cgi" | b"cfm" => 3,
            b"js" | b"css" | b"png" | b"jpg" | b"jpeg" | b"gif" | b"svg" | b"webp" | b"woff2" | b"json"
            | b"pdf" => 1,
            _ => 2,
        }
    }

    fn top_level_kind(&self) -> u8 {
        match self.site.suffix.as_bytes().rsplit(|&byte| byte == b'.').next().unwrap_or_default() {
            b"" => 5,
            b"edu" | b"gov" | b"mil" | b"int" => 0,
            b"com" | b"net" | b"org" => 2,
            [_, _] => 1 + 2 * u8::from(self.site.suffix.len() == 2),
            _ => 4,
        }
    }

    /// Labels such as `com` in the subdomain, which make it pass for a whole host.
    fn false_endings(&self) -> usize {
        let is_ending = |label: &&[u8]| {
            matches!(
                *label,
                b"com" | b"co" | b"net" | b"org" | b"gov" | b"www" | b"jp" | b"ne" | b"http" | b"https"
            )
        };
        let count = |labels: &str| {
            labels.as_bytes().split(|byte| matches!(byte, b'.' | b'-')).filter(is_ending).count()
        };
        count(self.site.subdomain) + count(self.site.name)
    }
}

macro_rules! features {
    (|$facts:ident| $($topic:expr => { $($name:ident: $value:expr,)* })*) => {
        /// The name and topic of each feature, in the order that [`Extractor::extract`] writes them.
        pub const FEATURES: &[(&str, Topic)] = &[$($((stringify!($name), $topic),)*)*];

        #[allow(clippy::unnecessary_cast)]
        fn write_features($facts: &Facts, out: &mut [f32]) {
            out[..FEATURES.len()].copy_from_slice(&[$($($value as f32,)*)*]);
        }
    };
}

features! { |facts|
    Topic::Form => {
        url_length: facts.length(),
        host_length: facts.url.short_host().len(),
        token_count: 1.0 + facts.subdomain.length.min(1.0) + facts.suffix.length.min(1.0) + facts.total(Class::Dot) + facts.total(Class::Comma) + facts.total(Class::Hyphen),
        digit_count: facts.total(Class::Digit),
        special_count: [Class::At, Class::Question, Class::Equals, Class::Hyphen, Class::Underscore].map(|class| facts.total(class)).iter().sum::<f32>(),
        letter_share: facts.total(Class::Letter) / facts.length(),
        digit_share: facts.total(Class::Digit) / facts.length(),
        special_share: 1.0 - (facts.total(Class::Letter) + facts.total(Class::Digit)) / facts.length(),
        at_signs: facts.total(Class::At),
        escapes: facts.total(Class::Percent),
        is_address: u8::from(facts.url.is_address()),
        has_port: u8::from(facts.url.port().is_some()),
        has_user: u8::from(facts.url.has_user()),
        is_international: u8::from(facts.is_international),
    }
    Topic::Part(Part::Subdomain) => {
        subdomain_count: facts.subdomain.count(Class::Dot) + facts.subdomain.length.min(1.0),
        subdomain_length: facts.subdomain.length,
        subdomain_digits: facts.subdomain.count(Class::Digit),
        subdomain_hyphens: facts.subdomain.count(Class::Hyphen),
        subdomain_longest_word: facts.subdomain.longest_word,
        subdomain_switches: facts.subdomain.switches,
        subdomain_surprise: facts.surprise[0].0,
        false_endings: facts.false_endings(),
    }
    Topic::Part(Part::Name) => {
        name_length: facts.name.length,
        name_digits: facts.name.count(Class::Digit),
        name_hyphens: facts.name.count(Class::Hyphen),
        name_vowel_share: facts.name.share(Class::Vowel),
        name_hex_share: facts.name.share(Class::Hex),
        name_longest_word: facts.name.longest_word,
        name_longest_consonants: facts.name.longest_consonants,
        name_switches: facts.name.switches,
        name_distinct_characters: distinct_symbols(facts.site.name.as_bytes()),
        name_surprise: facts.surprise[1].0,
        name_highest_surprise: facts.surprise[1].1,
    }
    Topic::Part(Part::Suffix) => {
        top_level_kind: facts.top_level_kind(),
        suffix_length: facts.suffix.length,
        suffix_dots: facts.suffix.count(Class::Dot),
    }
    Topic::Part(Part::Path) => {
        path_depth: facts.path.count(Class::Slash),
        path_length: facts.path.length,
        path_digit_share: facts.path.share(Class::Digit),
        path_capital_share: facts.path.share(Class::Capital),
        path_vowel_share: facts.path.share(Class::Vowel),
        path_hyphens: facts.path.count(Class::Hyphen),
        path_underscores: facts.path.count(Class::Underscore),
        path_dots: facts.path.count(Class::Dot),
        path_other_marks: facts.path.count(Class::Other),
        path_longest_word: facts.path.longest_word,
        path_switches: facts.path.switches,
        file_name_length: facts.file_name().len(),
        file_kind: facts.file_kind(),
    }
    Topic::Part(Part::Query) => {
        query_length: facts.query.length,
        query_values: facts.query.count(Class::Equals),
        query_separators: facts.query.count(Class::Ampersand),
        query_longest_word: facts.query.longest_word,
        query_capital_share: facts.query.share(Class::Capital),
        query_slashes: facts.query.count(Class::Slash),
    }
    Topic::Keywords => {
        subdomain_keywords: facts.mentions[0].keywords,
        name_keywords: facts.mentions[1].keywords,
        path_keywords: facts.mentions[2].keywords,
    }
    Topic::Brand => {
        brand_place: facts.host_brand.map_or(0, |brand| 1 + brand.part as u8),
        brand_likeness: facts.host_brand.map_or(0, |brand| brand.likeness as u8),
        brand_length: facts.host_brand.map_or(0, |brand| brand.name.len()),
        brand_share_of_name: facts.host_brand.filter(|brand| brand.part == Part::Name).map_or(0.0, |brand| brand.name.len() as f32 / facts.name.length),
 brand_popularity: facts.host_brand.map_or(0, |brand| brand.level),
        brand_abuse: facts.host_brand.map_or(0, |brand| 1 + brand.abuse / 2),
        path_brand_abuse: facts.path_brand.map_or(0, |brand| 1 + brand.abuse / 2),
    }
    Topic::Popularity => {
        host_popularity: facts.host_standing.as_host,
        domain_popularity: facts.domain_standing.as_domain,
        domain_breadth: facts.domain_standing.breadth,
    }
    Topic::Platform => {
        platform: facts.platform.map_or(0, |platform| platform as u8),
    }
}

/// Works out features, reusing its buffers from URL to URL.
#[derive(Debug, Default)]
pub struct Extractor {
    rest: Vec<u8>,
    scratch: Vec<u8>,
    grams: Grams,
}

impl Extractor {
    /// Writes the [`FEATURES`] of `url` to the start of `out`. `hide_popularity` treats the site as unknown.
    pub fn extract<'a>(
        &'a mut self,
        lexicon: &'a Lexicon,
        url: &'a Url,
        hide_popularity: bool,
        out: &mut [f32],
    ) -> Findings<'a> {
        let parts = Parts::new(lexicon.site(url), url, &mut self.rest);
        let (site, host, vocabulary) = (parts.site, url.short_host(), &lexicon.vocabulary);
        let domain_standing = lexicon.popularity.of(site.domain);
        let is_popular = domain_standing.as_domain > 0;
        let host_standing = if is_popular && host.len() != site.domain.len() {
            lexicon.popularity.of(host)
        } else {
            domain_standing
        };
        let is_international = host.as_bytes().array_windows().any(|window| window == b"xn--");

        let mut in_labels = |labels: &str| match is_international {
            _ if labels.is_empty() || url.is_address() => Mentions::default(),
            true => vocabulary.mentions(&lexicon.as_read(labels), true, &mut self.scratch),
            false => vocabulary.mentions(labels.as_bytes(), true, &mut self.scratch),
        };
        let mentions = [
            in_labels(site.subdomain),
            in_labels(site.name),
            vocabulary.mentions(parts.path, false, &mut self.scratch),
        ];
        let matched =
            |index: usize, text, part| vocabulary.matched(mentions[index], text, part, &site, is_popular);
        let in_host = [matched(0, site.subdomain, Part::Subdomain), matched(1, site.name, Part::Name)];
        let shown = |standing| if hide_popularity { Standing::default() } else { standing };
        let facts = Facts {
            subdomain: Counts::of(site.subdomain.as_bytes()),
            name: Counts::of(site.name.as_bytes()),
            suffix: Counts::of(site.suffix.as_bytes()),
            path: Counts::of(parts.path),
            query: Counts::of(parts.query),
            path_text: parts.path,
            surprise: [site.subdomain, site.name].map(|labels| surprise(&lexicon.tables.surprise, labels)),
            host_brand: in_host.into_iter().flatten().max_by_key(|brand| brand.abuse),
            path_brand: matched(2, "", Part::Path),
            host_standing: shown(host_standing),
            domain_standing: shown(domain_standing),
            platform: lexicon.platform(host, &site),
            url,
            site,
            mentions,
            is_international,
        };
        write_features(&facts, out);
        let keyword = mentions.iter().find_map(|mentions| mentions.keyword);
        Findings {
            brand: facts.host_brand.or(facts.path_brand),
            platform: facts.platform,
            keyword: keyword.map(|number| vocabulary.keywords[number as usize].as_str()),
            has_user: url.has_user(),
            site,
            is_popular,
        }
    }

    /// The n-grams of `url`, whose host is cut into `site`.
    pub fn grams(&mut self, site: Site, url: &Url) -> &Grams {
        self.grams.read(site, url)
    }
}

/// The mean and the highest surprise of a name's letters, in bits, by the names of popular sites.
fn surprise(table: &[u8], labels: &str) -> (f32, f32) {
    if labels.is_empty() {
        return (0.0, 0.0);
    }
    let costs = trigrams(labels.as_bytes()).map(|trigram| table.get(trigram).copied().map_or(0, u32::from));
    let (total, highest) = costs.fold((0, 0), |(total, highest), cost| (total + cost, cost.max(highest)));
    (total as f32 / (16 * (labels.len() + 1)) as f32, highest as f32 / 16.0)
}
