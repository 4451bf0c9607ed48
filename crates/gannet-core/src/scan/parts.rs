//! A URL cut into its parts, each with what it added to the raw score.

use gannet_url::{Part, Url};
use serde::Serialize;

use super::{Row, Scanner};

/// A stretch of the URL that was judged.
#[derive(Debug, Clone, Serialize)]
pub struct UrlPart {
    /// `subdomain`, `name`, `suffix`, `port`, `path` or `query`.
    pub part: &'static str,
    /// Its text. Joined, the parts spell the URL from its host on.
    pub text: String,
    /// The sum of the row's reasons that speak of it.
    pub contribution: f32,
}

impl Scanner<'_> {
    /// The parts of what `row` judged; none if it is not a valid URL.
    pub fn parts(&self, row: &Row) -> Vec<UrlPart> {
        let url = row.url.as_deref().filter(|_| row.host.is_some()).and_then(|text| Url::parse(text).ok());
        let (Some(judge), Some(url)) = (&self.urls, url) else { return Vec::new() };
        let url = url.target().unwrap_or(url);
        let (site, (path, query)) = (judge.lexicon.site(&url), url.path_and_query());
        let (subdomain, domain) = url.host().split_at(url.host().len() - site.domain.len());
        let port = url.port().map(|port| format!(":{port}"));
        let stretches = [
            ("subdomain", Some(Part::Subdomain), subdomain.to_owned()),
            ("name", Some(Part::Name), site.name.to_owned()),
            ("suffix", Some(Part::Suffix), domain[site.name.len()..].to_owned()),
            ("port", None, port.unwrap_or_default()),
            ("path", Some(Part::Path), if url.is_bare() { String::new() } else { format!("/{path}") }),
            ("query", Some(Part::Query), query.to_owned()),
        ];
        let with_contribution = |(name, part, text): (&'static str, Option<Part>, String)| {
            let own = row.reasons.iter().filter(|reason| part.is_some() && reason.part == part);
            UrlPart { part: name, text, contribution: own.fold(0.0, |sum, reason| sum + reason.contribution) }
        };
        stretches.into_iter().filter(|(_, _, text)| !text.is_empty()).map(with_contribution).collect()
    }
}
