//! The stretches of a URL that features and n-grams are taken from.

use crate::counts::LONGEST_PART;
use crate::parse::unescape_into;
use crate::{Site, Url};

/// A stretch of a URL.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// The labels before the registrable domain.
    Subdomain,
    /// The first label of the registrable domain.
    Name,
    /// The public suffix.
    Suffix,
    /// The path.
    Path,
    /// The query and fragment.
    Query,
}

impl Part {
    /// Every part, in the order of a URL.
    pub const ALL: [Self; 5] = [Self::Subdomain, Self::Name, Self::Suffix, Self::Path, Self::Query];
}

/// The parts of a URL as features read them: unescaped, and each cut to a bounded length.
pub(crate) struct Parts<'a> {
    pub site: Site<'a>,
    pub path: &'a [u8],
    pub query: &'a [u8],
}

impl<'a> Parts<'a> {
    pub fn new(mut site: Site<'a>, url: &'a Url, buffer: &'a mut Vec<u8>) -> Self {
        site.subdomain = &site.subdomain[site.subdomain.len().saturating_sub(LONGEST_PART)..];
        [site.name, site.suffix] =
            [site.name, site.suffix].map(|labels| &labels[..labels.len().min(LONGEST_PART)]);
        // An escape is three bytes, so this much text always fills a part.
        let start = |text: &'a str| &text.as_bytes()[..text.len().min(3 * LONGEST_PART)];
        let (path, query) = url.path_and_query();
        let path = path.trim_end_matches('/');
        buffer.clear();
        buffer.extend(path.bytes().next().map(|_| b'/'));
        unescape_into(start(path), buffer);
        buffer.truncate(LONGEST_PART);
        let path_length = buffer.len();
        unescape_into(start(query.trim_end_matches('/')), buffer);
        buffer.truncate(path_length + LONGEST_PART);
        let (path, query) = buffer.split_at(path_length);
        Self { site, path, query }
    }
}
