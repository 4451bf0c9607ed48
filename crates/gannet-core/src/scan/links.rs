//! Links in prose and in pages, and the sites that their texts name.

use gannet_io::Chunk;
use gannet_url::{Invalid, LONGEST_URL, Link, Url, links_in_page, links_in_text};

use super::records::{SUFFIXES, UrlText};
use super::urls::UrlJudge;
use super::{Reason, Row, Verdict};
use crate::error::excerpt;

/// The links in the lines of `chunk`.
pub(super) fn in_prose(chunk: &Chunk) -> Vec<UrlText<'_>> {
    let mut found = Vec::new();
    for (number, line) in chunk.lines() {
        let links = links_in_text(line, &SUFFIXES);
        found.extend(links.map(|link| UrlText::new(link.url, Some(number))));
        if line.len() > LONGEST_URL {
            let fault = Some(format!("the line is {}, so some of it was not searched", Invalid::TooLong));
            found.push(UrlText { text: excerpt(line, 200).into(), line: Some(number), fault });
        }
    }
    found
}

/// The links in `html`, each with its line.
pub(super) fn in_page(html: &str) -> Vec<(Link<'static>, u64)> {
    let (mut line, mut passed) = (1, 0);
    let with_line = |link: Link<'static>| {
        let before = &html.as_bytes()[..link.offset.min(html.len())];
        line += before[passed..].iter().filter(|&&byte| byte == b'\n').count() as u64;
        passed = before.len();
        (link, line)
    };
    links_in_page(html, &SUFFIXES).into_iter().map(with_line).collect()
}

impl<'d> UrlJudge<'d> {
    /// Judges links, each on a line, together with their texts.
    pub(super) fn judge_links(&self, links: Vec<(Link<'static>, u64)>, sender: Option<&str>) -> Vec<Row<'d>> {
        let split =
            |(link, line): (Link<'static>, u64)| (UrlText::new(link.url, Some(line)), (link.text, line));
        let (urls, rest): (Vec<_>, Vec<_>) = links.into_iter().map(split).unzip();
        let mut rows = self.judge(urls);
        for (row, (text, line)) in rows.iter_mut().zip(rest) {
            row.line = Some(line);
            if let Some((shown, is_deceptive)) = text.and_then(|text| self.other_site(row, &text, sender)) {
                if is_deceptive && row.list.is_none() {
                    row.verdict = Verdict::Malicious;
                }
                if row.verdict == Verdict::Malicious {
                    let host = row.judged.as_deref().or(row.host.as_deref()).unwrap_or_default();
                    let text = format!(
                        "its text shows {}, but it leads to {}",
                        excerpt(&shown, 64),
                        excerpt(host, 64)
                    );
                    row.reasons.insert(0, Reason::new(text, 0.0));
                }
                row.context.get_or_insert_default().shown = Some(shown);
            }
        }
        rows
    }

    /// The host that `text` names, if the link leads elsewhere, and whether that is a deception.
    /// Honest mail does the same through click counters: known ones, and the sender's own.
    fn other_site(&self, row: &Row, text: &str, sender: Option<&str>) -> Option<(String, bool)> {
        let lexicon = &self.lexicon;
        let link = Url::parse(row.url.as_deref()?).ok()?;
        let target = link.target().unwrap_or(link);
        let text = text.replace(['\u{ad}', '\u{200b}', '\u{200c}', '\u{200d}', '\u{2060}', '\u{feff}'], "");
        let named = links_in_text(&text, &SUFFIXES).next()?.url;
        let shown = Url::parse(&named).ok()?;
        let shown = shown.target().unwrap_or(shown);
        let (domain, site) = (lexicon.site(&shown).domain, lexicon.site(&target));
        if domain == site.domain || !SUFFIXES.could_exist(&shown) {
            return None;
        }
        // "Read more on example.com" may be a headline; a text that is an address is a promise.
        let is_promise = Url::has_scheme(&named)
            || shown.host() != shown.short_host()
            || (lexicon.is_popular(domain) && text.trim() == named);
        let is_senders_counter = !site.subdomain.is_empty()
            && sender
                .and_then(|sender| Url::parse(sender.rsplit_once('@')?.1).ok())
                .is_some_and(|sender| lexicon.site(&sender).domain == site.domain);
        let is_trusted = lexicon.is_popular(site.domain) && !lexicon.is_open_to_all(&target);
        Some((shown.host().to_owned(), is_promise && !is_senders_counter && !is_trusted && !row.unresolved))
    }
}
