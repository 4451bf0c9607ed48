//! Finding the links in HTML, with the tokenizer that browsers share.

use foldhash::HashSet;
use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer, naive_next_state};

use crate::{Link, SuffixList, Url, links_in_text};

/// Pages inside pages, in `srcdoc` and in Outlook's conditional comments, are opened this deep.
const DEEPEST: usize = 4;
/// More than any address that a link's text could show.
const LONGEST_TEXT: usize = 2048;
/// The most that the copies of a `<base>` may take. Later relative links lead to a host that is known.
const MOST_JOINED: usize = 64 << 20;
/// The search of a page stops past this many links, so a longer list is not whole.
pub const MOST_PAGE_LINKS: usize = 2_000_000;

/// The links in `html`: where it leads, submits, redirects and loads pages or scripts from, and
/// the URLs in its text and its scripts. Images and style sheets are left out.
pub fn links_in_page(html: &str, suffixes: &SuffixList) -> Vec<Link<'static>> {
    // Whether the inside of <style> or <textarea> is markup depends on the tree around it, and on
    // the mail program. Either reading alone would let a link hide, so there are two.
    let read = |has_raw_text| {
        let mut page =
            Page { suffixes, links: Vec::new(), base: None, joined: 0, has_raw_text, is_ambiguous: false };
        page.read(html, None, 0);
        page
    };
    let Page { mut links, is_ambiguous, .. } = read(true);
    let more = if is_ambiguous { read(false).links } else { Vec::new() };
    let is_merged = (1..=MOST_PAGE_LINKS).contains(&more.len());
    let known: HashSet<_> = links.iter().filter(|_| is_merged).map(|link| link.url.clone()).collect();
    links.extend(more.into_iter().filter(|link| !known.contains(&link.url)));
    links.sort_by_key(|link| link.offset);
    links
}

struct Page<'s> {
    suffixes: &'s SuffixList,
    links: Vec<Link<'static>>,
    base: Option<url::Url>,
    joined: usize,
    has_raw_text: bool,
    /// Whether some raw text would read otherwise as markup.
    is_ambiguous: bool,
}

/// Tags that may stand inside a word.
fn is_inline(tag: &[u8]) -> bool {
    matches!(tag, b"b" | b"i" | b"u" | b"em" | b"strong" | b"span" | b"font" | b"wbr" | b"small")
}

impl Page<'_> {
    fn room(&self) -> usize {
        (MOST_PAGE_LINKS + 1).saturating_sub(self.links.len())
    }

    /// All that is found in an inner page is placed where that stands, at `outer`.
    fn read(&mut self, html: &str, outer: Option<usize>, depth: usize) {
        let mut emitter = DefaultEmitter::<usize>::new_with_span();
        emitter.naively_switch_states(self.has_raw_text);
        let (mut prose, mut prose_start) = (String::new(), 0);
        let (mut anchor, mut element) = (None::<usize>, Vec::new());
        for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
            if self.room() == 0 {
                return;
            }
            let (name, is_start) = match &token {
                Token::StartTag(tag) => (&tag.name, true),
                Token::EndTag(tag) => (&tag.name, false),
                Token::String(text) => {
                    let start = outer.unwrap_or(text.span.start);
                    let text = String::from_utf8_lossy(text);
                    self.is_ambiguous |= naive_next_state(&element).is_some()
                        && (text.contains(['<', '&']) || matches!(&element[..], b"noscript" | b"iframe"));
                    match (&element[..], anchor) {
                        (b"style", _) => {}
                        (b"noscript" | b"iframe", _) if self.has_raw_text => {}
                        (b"script", _) => self.add_script(&text, start),
                        (_, Some(index)) => {
                            let shown = self.links[index].text.get_or_insert_default();
                            shown.extend(text.chars().take(LONGEST_TEXT.saturating_sub(shown.len())));
                        }
                        _ if prose.is_empty() => (prose, prose_start) = (text.into_owned(), start),
                        _ => prose.push_str(&text),
                    }
                    continue;
                }
                Token::Comment(text) if depth < DEEPEST && text.starts_with(b"[if") => {
                    let start = outer.unwrap_or(text.span.start);
                    self.read(&String::from_utf8_lossy(text), Some(start), depth + 1);
                    continue;
                }
                _ => continue,
            };
            if !is_inline(name) {
                self.add_prose(&std::mem::take(&mut prose), prose_start, outer.is_none());
            }
            if element != b"script" || name.as_slice() == b"script" {
                element = if is_start { name.to_vec() } else { Vec::new() };
            }
            if name.as_slice() == b"a" {
                anchor = None;
            }
            if let Token::StartTag(tag) = &token {
                let first = self.links.len();
                if self.add_tag(tag, outer.unwrap_or(tag.span.start), depth) {
                    anchor = Some(first);
                }
            }
        }
        self.add_prose(&prose, prose_start, outer.is_none());
    }

    /// Tells whether the tag starts a link that has a text.
    fn add_tag(&mut self, tag: &StartTag<usize>, offset: usize, depth: usize) -> bool {
        let attribute =
            |name: &str| tag.attributes.get(name.as_bytes()).map(|value| String::from_utf8_lossy(value));
        let target = match tag.name.as_slice() {
            b"base" => {
                self.base = self.base.take().or_else(|| url::Url::parse(&attribute("href")?).ok());
                None
            }
            b"link" | b"img" | b"image" => None,
            b"form" => attribute("action"),
            b"button" | b"input" => attribute("formaction"),
            b"iframe" | b"frame" | b"script" | b"embed" => attribute("src").or(attribute("href")),
            b"object" => attribute("data"),
            b"meta" => attribute("http-equiv")
                .filter(|kind| kind.trim().eq_ignore_ascii_case("refresh"))
                .and_then(|_| Some(refresh_target(&attribute("content")?)?.to_owned().into())),
            _ => attribute("href").or(attribute("xlink:href")),
        };
        let is_link = target.is_some_and(|target| self.add_target(target.trim(), offset));
        for (_, script) in tag.attributes.iter().filter(|(name, _)| name.starts_with(b"on")) {
            self.add_script(&String::from_utf8_lossy(script), offset);
        }
        if let Some(inner) = attribute("srcdoc").filter(|_| depth < DEEPEST) {
            self.read(&inner, Some(offset), depth + 1);
        }
        is_link && tag.name.as_slice() == b"a"
    }

    fn add_target(&mut self, target: &str, offset: usize) -> bool {
        let url = match (url::Url::parse(target), &self.base) {
            (Ok(script), _) if script.scheme() == "javascript" => {
                self.add_script(target, offset);
                None
            }
            _ if Url::has_scheme(target) => Some(target.to_owned()),
            (Ok(_), _) => Url::parse(target).is_ok().then(|| target.to_owned()),
            (_, Some(base)) if self.joined < MOST_JOINED => {
                self.joined += base.as_str().len();
                base.join(target).ok().map(String::from).filter(|url| Url::has_scheme(url))
            }
            _ if matches!(target.as_bytes(), [b'/' | b'\\', b'/' | b'\\', ..]) => {
                Some(format!("https:{target}"))
            }
            _ => self.suffixes.is_link(target).then(|| target.to_owned()),
        };
        url.map(|url| self.links.push(Link { url: url.into(), text: None, offset })).is_some()
    }

    fn add_prose(&mut self, prose: &str, start: usize, is_in_place: bool) {
        let own = |Link { url, offset, .. }: Link| Link {
            url: url.into_owned().into(),
            text: None,
            offset: start + if is_in_place { offset } else { 0 },
        };
        self.links.extend(links_in_text(prose, self.suffixes).take(self.room()).map(own));
    }

    /// In a script, dotted names are variables, and a URL is often cut short to be added to.
    fn add_script(&mut self, script: &str, offset: usize) {
        let script = script.replace("\\/", "/").replace('\'', "\"");
        let is_whole = |link: &Link| {
            Url::has_scheme(&link.url)
                && Url::parse(&link.url).is_ok_and(|url| self.suffixes.could_exist(&url))
        };
        let found: Vec<Link> =
            links_in_text(&script, self.suffixes).filter(is_whole).take(self.room()).collect();
        let own = |link: Link| Link { url: link.url.into_owned().into(), text: None, offset };
        self.links.extend(found.into_iter().map(own));
    }
}

/// The URL in `5; url='...'`, where the word and the quotes may be left out.
fn refresh_target(content: &str) -> Option<&str> {
    let target = content.trim_start().split_once([';', ',', ' '])?.1.trim_start_matches([';', ',', ' ']);
    let named = target.split_once('=').filter(|(name, _)| name.trim().eq_ignore_ascii_case("url"));
    Some(named.map_or(target, |(_, url)| url).trim().trim_matches(['\'', '"']))
}
