//! Finding the links in prose.

use std::borrow::Cow;

use crate::paste::{DEFANGED, after_scheme};
use crate::{SuffixList, Url};

/// Top-level domains that no registry hands out.
const RESERVED_ENDINGS: &[&str] = &["example", "test", "invalid", "local", "localhost", "internal"];

/// A link that was found in a text or a page.
#[derive(Debug, Clone, PartialEq)]
pub struct Link<'t> {
    /// Its target, as it was written.
    pub url: Cow<'t, str>,
    /// The text that a reader sees in its place.
    pub text: Option<String>,
    /// Where it starts, in bytes.
    pub offset: usize,
}

impl SuffixList {
    /// Whether `url` is on an address, or under a real or reserved top-level domain.
    pub fn could_exist(&self, url: &Url) -> bool {
        let ending = url.host().rsplit('.').next().unwrap_or_default();
        url.is_address() || self.knows_top_level(ending) || RESERVED_ENDINGS.contains(&ending)
    }

    /// Whether a reader would take `word`, which has no scheme, for a link. `setup.py` and
    /// `the end.It` are hosts too, so a name alone counts only under the commonest endings.
    pub(crate) fn is_link(&self, word: &str) -> bool {
        let name = word.split('/').next().unwrap_or(word);
        let is_marked = DEFANGED.iter().any(|(mark, _)| name.contains(mark))
            || name.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("www."));
        let is_likely = is_marked
            || (name.contains('.') && name.len() < word.len())
            || [".com", ".net", ".org"].iter().any(|ending| name.ends_with(ending));
        is_likely && !name.contains('@') && Url::parse(word).is_ok_and(|url| self.could_exist(&url))
    }
}

fn ends_word(c: char) -> bool {
    c <= ' '
        || matches!(c, '<' | '>' | '"' | '`')
        || (!c.is_ascii() && (c.is_whitespace() || "“”‘’«»、，；！？（）「」『』【】＜＞…".contains(c)))
}

/// The links in `text`: URLs with a web scheme, defanged or not, and plain names of sites.
pub fn links_in_text<'t>(text: &'t str, suffixes: &SuffixList) -> impl Iterator<Item = Link<'t>> {
    let link = move |url: &'t str| Link {
        url: url.into(),
        text: None,
        offset: text.substr_range(url).map_or_default(|place| place.start),
    };
    marked_words(text).filter(|word| word.len() > 3).flat_map(|word| links_in_word(word, suffixes)).map(link)
}

/// The words that have a mark of a link. Few do, so the others are not cut apart.
fn marked_words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mark = text.bytes().position(|byte| matches!(byte, b'.' | b':' | b'[' | b'('))?;
        let start = text[..mark].trim_end_matches(|c| !ends_word(c)).len();
        let end = text[mark..].find(ends_word).map_or(text.len(), |length| mark + length);
        let word = &text[start..end];
        text = &text[end..];
        Some(word)
    })
}

fn links_in_word<'t>(word: &'t str, suffixes: &SuffixList) -> impl Iterator<Item = &'t str> {
    // `evil.example/?to=https://example.com` leads to the first of the two.
    let is_link_before = |start: usize| {
        word[..start].contains('/') && suffixes.is_link(word[..start].trim_start_matches(OPENERS))
    };
    let (mut next, mut rest) = (find_scheme(word).filter(|&(start, _)| !is_link_before(start)), word);
    let plain = (next.is_none() && word.contains(['.', '[', '('])).then(|| {
        let word = word.split_once("](").map_or(word, |(_, target)| target).trim_start_matches(OPENERS);
        &word[..link_length(word)]
    });
    let with_schemes = std::iter::from_fn(move || {
        let (start, host) = next?;
        let (link, after) = rest.split_at(host + link_length(&rest[host..]));
        (next, rest) = (find_scheme(after), after);
        Some((link.len() > host).then(|| &link[start..]))
    });
    plain.filter(|word| suffixes.is_link(word)).into_iter().chain(with_schemes.flatten())
}

const OPENERS: [char; 6] = ['(', '[', '{', '\'', '*', '_'];

/// Where the first web scheme in `word` starts, and where its host does.
fn find_scheme(word: &str) -> Option<(usize, usize)> {
    word.match_indices(':').find_map(|(colon, _)| {
        let (end, mark) = ["[://]", "[:]//", "://"].into_iter().find_map(|mark| {
            let end = colon.checked_sub(usize::from(mark.starts_with('[')))?;
            word.get(end..)?.starts_with(mark).then_some((end, mark))
        })?;
        let is_scheme = |&start: &usize| {
            word.get(start..end).is_some_and(|name| {
                after_scheme(&format!("{name}:")).is_some_and(|(_, after)| after.is_empty())
            })
        };
        let start = (end.saturating_sub(5)..end.saturating_sub(2)).find(is_scheme)?;
        Some((start, end + mark.len()))
    })
}

/// How much of `rest` belongs to a link: not a bracket that was opened before it, the next link of
/// a list, or the punctuation of its sentence.
fn link_length(rest: &str) -> usize {
    let (mut open, mut is_in_query, mut end) = (0, false, rest.len());
    let mut previous = ' ';
    for (at, c) in rest.char_indices() {
        let starts_next = || rest[at + 1..].get(..4).is_some_and(|next| ["http", "hxxp"].contains(&next));
        let is_end = match c {
            '(' | '[' | '{' => {
                open += 1;
                false
            }
            ')' | ']' | '}' => {
                open -= 1;
                open < 0
            }
            ',' | ';' | '|' => !is_in_query && starts_next(),
            // Browsers read the ideographic full stop as a dot, but only a host goes on after one.
            '。' => !rest[at + 3..].starts_with(|next: char| next.is_ascii_alphanumeric()),
            // Chinese, Japanese and Korean put no space after a link.
            '\u{3040}'..='\u{d7af}' => previous.is_ascii_alphanumeric(),
            _ => false,
        };
        if is_end {
            end = at;
            break;
        }
        (is_in_query, previous) = (is_in_query || c == '?', c);
    }
    rest[..end].trim_end_matches(['.', ',', ';', ':', '!', '?', '\'', '*', '(', '[', '\\']).len()
}
