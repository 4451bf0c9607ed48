//! Judging a URL by less than all of it.
//!
//! Whoever owns a domain can add any subdomain, path or query for nothing, and harmless words
//! there would drown the evidence. So a hardened model also scores the URL without them, and the
//! highest score counts.

use gannet_url::{Lexicon, Part, Site, Url};

/// How much of a URL is read.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum View {
    Whole,
    WithoutQuery,
    Host,
    Domain,
}

impl View {
    /// Those that leave something out of `url`, each more than the last.
    pub fn shorter(url: &Url, site: &Site) -> impl Iterator<Item = Self> + use<> {
        let (path, query) = url.path_and_query();
        let has_both = !query.is_empty() && !path.trim_end_matches('/').is_empty();
        [
            (Self::WithoutQuery, has_both),
            (Self::Host, !url.is_bare()),
            (Self::Domain, !site.subdomain.is_empty()),
        ]
        .into_iter()
        .filter_map(|(view, differs)| differs.then_some(view))
    }

    pub fn cut<'u>(self, url: &'u Url, lexicon: &Lexicon) -> Url<'u> {
        match self {
            Self::Whole => url.borrowed(),
            Self::WithoutQuery => url.without_query(),
            Self::Host => url.host_only(),
            Self::Domain => url.at_host(lexicon.site(url).domain),
        }
    }

    pub fn reads(self, part: Part) -> bool {
        match part {
            Part::Query => self == Self::Whole,
            Part::Path => matches!(self, Self::Whole | Self::WithoutQuery),
            Part::Subdomain => self != Self::Domain,
            Part::Name | Part::Suffix => true,
        }
    }

    /// What is taken off its raw score. A view counts in full only where it could raise an alarm:
    /// lower down, it would only blur what the whole URL tells. A domain never does, since many a
    /// service has an odd one that only its subdomains explain.
    pub fn handicap(self, margin: f32) -> f32 {
        match self {
            Self::Whole => 0.0,
            Self::WithoutQuery | Self::Host => (2.0 - margin).max(0.0),
            Self::Domain => 1.0 + (4.5 - margin).max(0.0),
        }
    }
}
