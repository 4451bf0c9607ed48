//! Links that only forward to another URL, which they carry in plain sight.

use std::sync::LazyLock;

use foldhash::HashMap;
use percent_encoding::percent_decode_str;

use crate::Url;
use crate::lexicon::entries;

/// Wrappers inside wrappers are opened this deep.
const DEEPEST: usize = 8;

/// A wrapper's domain, its path (`*` for any) and the parameter that holds the target.
const FORWARDERS: &[(&str, &str, &str)] = &[
    ("safelinks.protection.outlook.com", "*", "url"),
    ("safelinks.protection.office365.us", "*", "url"),
    ("linkprotect.cudasvc.com", "url", "a"),
    ("facebook.com", "l.php", "u"),
    ("l.messenger.com", "l.php", "u"),
    ("l.instagram.com", "", "u"),
    ("youtube.com", "redirect", "q"),
    ("linkedin.com", "redir/redirect", "url"),
    ("linkedin.com", "safety/go", "url"),
    ("slack-redir.net", "link", "url"),
    ("steamcommunity.com", "linkfilter", "url"),
    ("steamcommunity.com", "linkfilter", "u"),
    ("duckduckgo.com", "l", "uddg"),
    ("out.reddit.com", "*", "url"),
    ("t.umblr.com", "redirect", "z"),
    ("vk.com", "away.php", "to"),
];

/// Shorteners and opaque wrappers, by the last two labels of their names.
static OPAQUE: LazyLock<HashMap<&str, Vec<&str>>> = LazyLock::new(|| {
    let shorteners = entries(include_str!("../data/platforms.txt")).filter(|(kind, _)| *kind == "shorteners");
    let mut names = HashMap::<_, Vec<_>>::default();
    for (_, name) in shorteners.chain(entries(include_str!("../data/opaque.txt"))) {
        names.entry(last_two_labels(name)).or_default().push(name);
    }
    names
});

fn last_two_labels(host: &str) -> &str {
    let mut dots = host.bytes().enumerate().rev().filter(|&(_, byte)| byte == b'.');
    dots.nth(1).map_or(host, |(dot, _)| &host[dot + 1..])
}

fn is_under(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

impl Url<'_> {
    /// Whether it is a link of a known shortener, mail gateway or click counter, so that only
    /// following it would tell where it leads.
    pub fn hides_target(&self) -> bool {
        let is_known = |names: &Vec<&str>| names.iter().any(|name| is_under(self.host(), name));
        !self.is_bare() && OPAQUE.get(last_two_labels(self.host())).is_some_and(is_known)
    }

    /// The URL that this one forwards to in the end, if it is a known wrapper.
    pub fn target(&self) -> Option<Url<'static>> {
        self.inner_urls().last()
    }

    pub(crate) fn inner_urls(&self) -> impl Iterator<Item = Url<'static>> {
        std::iter::successors(self.unwrapped(), Url::unwrapped).take(DEEPEST)
    }

    /// The URL directly inside this one.
    fn unwrapped(&self) -> Option<Url<'static>> {
        let (host, (path, query)) = (self.short_host(), self.path_and_query());
        if query.is_empty() && !path.starts_with(['v', 'a']) {
            return None;
        }

        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let inner = if ["urldefense.com", "urldefense.proofpoint.com", "urldefense.us"].contains(&host) {
            match path.strip_prefix("v3/__") {
                // Version 3 keeps the target readable, but for a few characters that it stars out.
                Some(start) => format!("{start}{query}").rsplit_once("__;")?.0.to_owned(),
                None if path == "v2/url" => {
                    decoded(&parameter(query, "u")?.replace('-', "%").replace('_', "/"))
                }
                None => decoded(parameter(query, "u").filter(|_| path == "v1/url")?),
            }
        } else if host.strip_prefix("google.").is_some_and(is_google_suffix) {
            match path.strip_prefix("amp/") {
                Some(cached) => cached.trim_prefix("s/").to_owned(),
                // With a URL under both keys, it is not plain which one the server follows.
                None if path == "url" => match ["url", "q"]
                    .map(|key| parameter(query, key).filter(|value| value.starts_with("http")))
                {
                    [Some(target), None] | [None, Some(target)] => decoded(target),
                    _ => return None,
                },
                None => return None,
            }
        } else {
            let path = path.trim_end_matches('/');
            let mut known = FORWARDERS
                .iter()
                .filter(|(domain, own, _)| is_under(host, domain) && (*own == "*" || *own == path));
            decoded(known.find_map(|(_, _, key)| parameter(query, key))?)
        };
        Url::parse(&inner).ok().map(Url::into_owned)
    }
}

fn is_google_suffix(suffix: &str) -> bool {
    let country = suffix.strip_prefix("co.").or_else(|| suffix.strip_prefix("com.")).unwrap_or(suffix);
    suffix == "com" || (country.len() == 2 && !country.contains('.'))
}

/// The value of `key`. A repeated key is not trusted: the server may read either value.
fn parameter<'q>(query: &'q str, key: &str) -> Option<&'q str> {
    let pairs = query.strip_prefix('?')?.split('#').next()?.split('&');
    let mut values =
        pairs.filter_map(|pair| pair.trim_start_matches("amp;").strip_prefix(key)?.strip_prefix('='));
    values.next().filter(|value| !value.is_empty() && values.next().is_none())
}
