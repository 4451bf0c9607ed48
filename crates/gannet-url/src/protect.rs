//! The user's own brands, whose look-alikes no training data can have shown.

use std::borrow::Cow;

use crate::brands::{Brand, Vocabulary};
use crate::{BrandMatch, Invalid, Lexicon, Part, Url};

/// A shorter name turns up inside innocent words, so it counts only where it stands alone.
const SHORTEST_EMBEDDED: usize = 6;

/// One of the user's brands.
#[derive(Debug, Clone)]
pub struct Protected(Url<'static>);

impl Protected {
    /// Reads a domain, or a bare name.
    pub fn new(entry: &str) -> Result<Self, Invalid> {
        let entry = entry.trim_start_matches("*.");
        let text =
            if entry.contains('.') { entry.to_owned() } else { format!("http://{}", entry.replace(' ', "")) };
        Url::parse(&text).map(|url| Self(url.into_owned()))
    }

    /// The domain or the name, without `www.`.
    pub fn host(&self) -> &str {
        self.0.short_host()
    }
}

/// Finds hosts that imitate the user's brands.
#[derive(Debug, Clone)]
pub struct Guard(Vocabulary);

impl Guard {
    /// Guards `brands`.
    pub fn new(brands: &[Protected], lexicon: &Lexicon) -> Self {
        // The highest standing makes a name's typos count too.
        let brand = |Protected(url): &Protected| Brand {
            domain: lexicon.site(url).domain.to_owned(),
            level: 5,
            abuse: 0,
        };
        Self(Vocabulary::new(brands.iter().map(brand).collect(), Vec::new(), SHORTEST_EMBEDDED))
    }

    /// The brand that the host of `url` imitates. The user's own domains and popular ones never do.
    pub fn imitated(&self, url: &Url, lexicon: &Lexicon) -> Option<BrandMatch<'_>> {
        let (vocabulary, site) = (&self.0, lexicon.site(url));
        let found = [(Part::Name, site.name), (Part::Subdomain, site.subdomain)].into_iter().find_map(
            |(part, labels)| {
                let read = if labels.contains("xn--") {
                    lexicon.as_read(labels).into()
                } else {
                    Cow::from(labels.as_bytes())
                };
                vocabulary.matched(
                    vocabulary.mentions(&read, true, &mut Vec::new()),
                    labels,
                    part,
                    &site,
                    false,
                )
            },
        )?;
        let is_own =
            |brand: &Brand| brand.domain == site.domain || (brand.domain == site.name && !site.is_hosted);
        (!vocabulary.brands.iter().any(is_own) && !lexicon.is_popular(site.domain)).then_some(found)
    }
}
