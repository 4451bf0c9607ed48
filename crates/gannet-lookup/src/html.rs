//! What a page's markup shows. Nothing in it is run or fetched.
//!
//! The columns of the Hannousse table follow the extractor behind it, oddities included, since the
//! built-in policy learned them that way: a link is internal if it does not start with `http`, is
//! not counted at all if it is absolute and names the page's domain or has just one dot, and a
//! `<link>` counts again as a style sheet, as part of the head and as an icon.

use gannet_url::lookup::public_domain;
use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};
use url::Url;

use crate::failure::one_line;

#[derive(Default, Clone, Copy)]
struct Tally {
    internal: u32,
    external: u32,
}

impl Tally {
    fn all(self) -> u32 {
        self.internal + self.external
    }
}

/// The counts of a page's links, forms and frames.
#[derive(Default)]
pub struct Markup {
    title: String,
    pub(crate) iframes: u32,
    pub(crate) password_fields: u32,
    pub(crate) outside_forms: u32,
    event_handlers: u32,
    outside_links: u32,
    dead_anchors: u32,
    has_head: bool,
    anchors: Tally,
    media: Tally,
    resources: Tally,
    styles: Tally,
    forms: Tally,
    icons: Tally,
}

/// The registered domain of a URL, or its address.
pub(crate) fn site(url: &Url) -> &str {
    url.domain().and_then(public_domain).or(url.host_str()).unwrap_or_default()
}

impl Markup {
    /// Reads the page at `base`, which was asked for under the domain `own`.
    pub fn read(body: &[u8], base: &Url, own: &str) -> Self {
        let (mut markup, mut emitter) = (Self::default(), DefaultEmitter::default());
        emitter.naively_switch_states(true);
        let (mut is_in_title, mut had_title) = (false, false);
        for token in Tokenizer::new_with_emitter(body, emitter).flatten() {
            match token {
                Token::StartTag(tag) => {
                    is_in_title = tag.name == b"title" && !std::mem::replace(&mut had_title, true);
                    markup.count(&tag, base, own);
                }
                Token::String(text) if is_in_title => markup.title.push_str(&String::from_utf8_lossy(&text)),
                Token::EndTag(_) => is_in_title = false,
                _ => {}
            }
        }
        markup
    }

    fn count(&mut self, tag: &StartTag<()>, base: &Url, own: &str) {
        let attribute =
            |name: &str| tag.attributes.get(name.as_bytes()).map(|value| String::from_utf8_lossy(value));
        let is_handler = |name: &&html5gum::HtmlString| name.len() > 4 && name.starts_with(b"on");
        self.event_handlers += tag.attributes.keys().filter(is_handler).count() as u32;
        self.has_head |= tag.name == b"head";
        self.iframes += u32::from(tag.name == b"iframe");
        let is_password = tag.name == b"input"
            && attribute("type").is_some_and(|kind| kind.eq_ignore_ascii_case("password"));
        self.password_fields += u32::from(is_password);

        let Some(link) = attribute(match &tag.name[..] {
            b"a" | b"link" => "href",
            b"img" | b"audio" | b"embed" | b"iframe" | b"script" => "src",
            b"form" => "action",
            _ => return,
        }) else {
            return;
        };
        let is_internal = !link.starts_with("http");
        let is_external = !is_internal && !link.contains(own) && link.matches('.').count() != 1;
        let add = |tally: &mut Tally| {
            tally.internal += u32::from(is_internal);
            tally.external += u32::from(is_external);
        };
        let target = || base.join(&link).ok().filter(|target| site(target) != site(base));
        match &tag.name[..] {
            b"a" => {
                add(&mut self.anchors);
                let is_dead =
                    ["#", "javascript", "mailto"].iter().any(|mark| link.to_lowercase().contains(mark));
                self.dead_anchors += u32::from(is_dead && !is_external);
                self.outside_links += u32::from(target().is_some_and(|target| target.has_host()));
            }
            b"form" => {
                add(&mut self.forms);
                self.outside_forms +=
                    u32::from(target().is_some_and(|target| target.scheme() != "javascript"));
            }
            b"script" => add(&mut self.resources),
            b"link" => {
                let relations = attribute("rel").unwrap_or_default();
                add(&mut self.resources);
                if relations.split_whitespace().any(|relation| relation == "stylesheet") {
                    add(&mut self.styles);
                }
                let is_icon = relations.split_whitespace().any(|relation| relation.ends_with("icon"));
                (0..u8::from(self.has_head) * (1 + u8::from(is_icon))).for_each(|_| add(&mut self.icons));
            }
            _ => add(&mut self.media),
        }
    }

    /// The page's title, as one short line.
    pub fn short_title(&self) -> Option<String> {
        Some(one_line(&self.title)).filter(|title| !title.is_empty())
    }

    /// The look-up columns, for a page under the domain `own`.
    pub fn columns(&self, own: &str) -> [(&'static str, f32); 17] {
        let tallies = [self.anchors, self.media, self.resources, self.styles, self.forms, self.icons];
        let links: u32 = tallies.iter().map(|tally| tally.all()).sum();
        let internal: u32 = tallies.iter().map(|tally| tally.internal).sum();
        let share = |part: u32, all: u32| part as f32 / all.max(1) as f32;
        let name = own.split('.').next().unwrap_or(own);
        [
            ("iframes", self.iframes as f32),
            ("event_handlers", self.event_handlers as f32),
            ("password_fields", self.password_fields as f32),
            ("outside_forms", self.outside_forms as f32),
            ("outside_links", self.outside_links as f32),
            ("nb_hyperlinks", links as f32),
            ("ratio_intHyperlinks", share(internal, links)),
            ("ratio_extHyperlinks", share(links - internal, links)),
            ("nb_extCSS", self.styles.external as f32),
            ("login_form", f32::from(self.forms.external > 0)),
            ("external_favicon", f32::from(self.icons.external > 0)),
            ("links_in_tags", 100.0 * share(self.resources.internal, self.resources.all())),
            ("ratio_intMedia", 100.0 * share(self.media.internal, self.media.all())),
            ("ratio_extMedia", 100.0 * share(self.media.external, self.media.all())),
            ("safe_anchor", 100.0 * share(self.dead_anchors, self.dead_anchors + self.anchors.external)),
            ("empty_title", f32::from(self.title.is_empty())),
            ("domain_in_title", f32::from(!self.title.to_lowercase().contains(name))),
        ]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_markup_gives_finite_columns(
            text in r#"(<(a|link|form|title|head|script|img|/title)( (href|src|action|rel)=["']?(http://|icon|#|é|\.|x){0,4}["']?){0,2}>?|&#x[0-9d]{1,5};|<!--|.){0,12}"#
        ) {
            let markup = Markup::read(text.as_bytes(), &Url::parse("http://example.com/").unwrap(), "example.com");
            prop_assert!(markup.columns("example.com").iter().all(|(_, value)| value.is_finite() && *value >= 0.0));
        }
    }
}
