//! From text to a host and the rest.

use std::borrow::Cow;

use crate::paste::{after_scheme, tidy};

/// The longest URL accepted, in bytes. It is also the longest that Chrome accepts.
pub const LONGEST_URL: usize = 2 << 20;

/// Why a text is not a web URL.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    /// It is longer than [`LONGEST_URL`].
    #[error("longer than the limit of 2 MiB")]
    TooLong,
    /// It has no scheme and does not start with a host name.
    #[error("not a URL or a host name")]
    NotAUrl,
    /// Its scheme is not one that names a web host.
    #[error("not an http, https, ftp or WebSocket URL")]
    OtherScheme,
    /// It is a range of addresses, where a list needs hosts or URLs.
    #[error("an address range, which URL lists do not take")]
    AddressRange,
    /// A browser would refuse it.
    #[error("{0}")]
    Malformed(url::ParseError),
}

/// A parsed URL. The scheme is not kept, so nothing can depend on it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Url<'a> {
    host: Cow<'a, str>,
    /// What follows the slash after the host, escaped or not.
    rest: Cow<'a, str>,
    port: Option<u16>,
    is_address: bool,
    has_user: bool,
}

impl<'a> Url<'a> {
    /// Parses a URL as a browser does, and also one that is defanged, quoted or has no scheme.
    pub fn parse(text: &'a str) -> Result<Self, Invalid> {
        if text.len() > LONGEST_URL {
            return Err(Invalid::TooLong);
        }
        Self::plain(text).map_or_else(|| Url::any(text), Ok)
    }

    /// Borrows from the common kind of URL, which needs no rewriting.
    pub(crate) fn plain(text: &'a str) -> Option<Self> {
        let tail = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://")).unwrap_or(text);
        let is_plain =
            |byte: u8| byte.is_ascii_lowercase() | byte.is_ascii_digit() | matches!(byte, b'.' | b'-');
        let (host, rest) = tail.split_at(tail.bytes().position(|byte| !is_plain(byte)).unwrap_or(tail.len()));
        // This is how a proxy logs a tunnel.
        let rest = if rest == ":443" { "" } else { rest };
        let (first_labels, last_label) = host.rsplit_once('.')?;
        let pairs = |text: &'a str| text.bytes().zip(text.bytes().skip(1));
        let is_name =
            last_label.len() > 1 && last_label.as_bytes()[0].is_ascii_lowercase() && !first_labels.is_empty();
        let is_odd_host =
            pairs(host).fold(host.starts_with('.'), |odd, (a, b)| odd | ((a == b) & (a <= b'.')));
        let is_odd_rest = rest.bytes().fold(false, |odd, byte| odd | (byte < b' ') | (byte == b'\\'))
            | pairs(rest).fold(false, |odd, (a, b)| odd | ((a == b'/') & ((b == b'.') | (b == b'%'))));
        let is_whole = rest.is_empty()
            || (rest.starts_with(['/', '?', '#']) && rest.ends_with(|c: char| c.is_ascii_graphic()));
        (is_name && is_whole && !is_odd_host && !is_odd_rest).then(|| Self {
            host: host.into(),
            rest: rest.trim_prefix('/').into(),
            port: None,
            is_address: false,
            has_user: false,
        })
    }

    pub(crate) fn any(text: &str) -> Result<Url<'static>, Invalid> {
        let text = tidy(text);
        let masked = masked_punycode(&text);
        let text = masked.as_deref().unwrap_or(&text);
        let parsed = match after_scheme(text) {
            Some((scheme, tail)) => {
                url::Url::parse(&format!("{scheme}:{tail}")).map_err(Invalid::Malformed)?
            }
            None => without_known_scheme(text)?,
        };
        let host = parsed.host_str().unwrap_or_default();
        let host = if masked.is_some() { &host.replace(PUNYCODE_MASK, "xn--") } else { host };
        let rest = &parsed[url::Position::BeforePath..];
        Ok(Url {
            host: host.strip_suffix('.').filter(|name| !name.is_empty()).unwrap_or(host).to_owned().into(),
            rest: rest.trim_prefix('/').to_owned().into(),
            port: parsed.port().filter(|port| !matches!(port, 80 | 443)),
            is_address: parsed.domain().is_none(),
            has_user: !parsed.username().is_empty() || parsed.password().is_some(),
        })
    }

    /// Whether `text` names a web scheme, however malformed the rest is.
    pub fn has_scheme(text: &str) -> bool {
        after_scheme(&tidy(text)).is_some()
    }

    /// A copy that borrows nothing.
    pub fn into_owned(self) -> Url<'static> {
        Url { host: self.host.into_owned().into(), rest: self.rest.into_owned().into(), ..self }
    }

    /// The same host with no path, as a proxy sees HTTPS.
    pub fn host_only(&self) -> Url<'_> {
        self.at_host(self.host())
    }

    /// Like [`Self::host_only`], for a `host` that this one lies under.
    pub fn at_host<'h>(&self, host: &'h str) -> Url<'h> {
        Url { host: host.into(), rest: "".into(), has_user: false, ..*self }
    }

    /// The same URL without its query and fragment.
    pub fn without_query(&self) -> Url<'_> {
        Url { rest: self.path_and_query().0.into(), ..self.borrowed() }
    }

    /// A copy that borrows from this one.
    pub fn borrowed(&self) -> Url<'_> {
        Url { host: self.host().into(), rest: (&*self.rest).into(), ..*self }
    }

    /// The host as a browser resolves it: lower case, in Punycode, without a final dot.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The host, for as long as the parsed text lives.
    pub fn shared_host(&self) -> Cow<'a, str> {
        self.host.clone()
    }

    /// The host without any leading `www.`.
    pub fn short_host(&self) -> &str {
        let mut host = self.host();
        while let Some(shorter) = host.strip_prefix("www.").filter(|shorter| shorter.contains('.')) {
            host = shorter;
        }
        host
    }

    /// Whether the host is an IP address.
    pub fn is_address(&self) -> bool {
        self.is_address
    }

    /// Whether there is nothing but a host.
    pub fn is_bare(&self) -> bool {
        self.rest.bytes().all(|byte| byte == b'/')
    }

    /// The port, unless it is a usual one for the web.
    pub fn port(&self) -> Option<u16> {
        self.port
    }

    /// Whether a user name or a password stands before the host.
    pub fn has_user(&self) -> bool {
        self.has_user
    }

    /// The path without its first slash, and the query and fragment from their `?` or `#` on.
    pub fn path_and_query(&self) -> (&str, &str) {
        self.rest.split_at(memchr::memchr2(b'?', b'#', self.rest.as_bytes()).unwrap_or(self.rest.len()))
    }
}

const PUNYCODE_MASK: &str = "xn-_-_-";

/// Browsers take a host in ASCII as it is, even if its Punycode is malformed; the `url` crate
/// follows an older rule and refuses it. So such labels are hidden from it.
fn masked_punycode(text: &str) -> Option<String> {
    let start = text.find("//").filter(|&at| at < 8).map_or(0, |at| at + 2);
    let end = text[start..].find(['/', '\\', '?', '#']).map_or(text.len(), |at| start + at);
    let authority = text[start..end].to_ascii_lowercase();
    let is_plain = authority.is_ascii() && !authority.contains('%') && !authority.contains(PUNYCODE_MASK);
    (is_plain && authority.contains("xn--"))
        .then(|| [&text[..start], &authority.replace("xn--", PUNYCODE_MASK), &text[end..]].concat())
}

fn without_known_scheme(text: &str) -> Result<url::Url, Invalid> {
    // Browsers drop tabs and line breaks anywhere, even inside a scheme.
    if let Ok(parsed) = url::Url::parse(text) {
        let after_colon = text.split_once(':').map_or("", |(_, after)| after);
        match parsed.scheme() {
            "http" | "https" | "ftp" | "ws" | "wss" => return Ok(parsed),
            scheme if scheme.contains('.') && after_colon.starts_with(|c: char| c.is_ascii_digit()) => {}
            _ => return Err(Invalid::OtherScheme),
        }
    }
    let text = text.trim_prefix("//");
    let authority = text.split(['/', '\\', '?', '#']).next().unwrap_or_default();
    let is_mail_address = authority.contains('@') && authority.len() == text.len();
    let parsed = url::Url::parse(&format!("http://{text}")).map_err(|_| Invalid::NotAUrl)?;
    // Without a scheme, only what is plainly a host counts: "12.50" is a price, not an address.
    let is_host = match parsed.host() {
        Some(url::Host::Domain(name)) => {
            let name = name.trim_suffix('.');
            let is_label = |label: &str| {
                !label.is_empty()
                    && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
            };
            let is_top_level =
                |last: &str| last.len() > 1 && last.starts_with(|c: char| c.is_ascii_alphabetic());
            name.split('.').all(is_label) && name.rsplit_once('.').is_some_and(|(_, last)| is_top_level(last))
        }
        Some(url::Host::Ipv4(_)) => authority.matches('.').count() >= 3,
        _ => true,
    };
    let is_one_word = !authority.is_empty() && !authority.contains(char::is_whitespace);
    if is_host && is_one_word && !is_mail_address { Ok(parsed) } else { Err(Invalid::NotAUrl) }
}

/// Appends `text` with its escapes undone, except those of characters that have a meaning in URLs.
/// Two spellings of one URL thus give the same bytes.
pub(crate) fn unescape_into(text: &[u8], out: &mut Vec<u8>) {
    let mut rest = text;
    while let Some(at) = memchr::memchr(b'%', rest) {
        out.extend_from_slice(&rest[..at]);
        let escape = &rest[at..rest.len().min(at + 3)];
        let used = match percent_encoding::percent_decode(escape).next() {
            Some(b'%') | None => {
                out.push(b'%');
                1
            }
            Some(b'/' | b'?' | b'#' | b'&' | b'=' | b':' | b'@' | b'+' | b';' | b',') => {
                out.extend(escape.iter().map(u8::to_ascii_lowercase));
                3
            }
            Some(byte) => {
                out.push(byte);
                3
            }
        };
        rest = &rest[at + used..];
    }
    out.extend_from_slice(rest);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn meaning(url: &Url) -> (String, Vec<u8>, Vec<u8>, bool) {
        let (mut path, mut query) = (Vec::new(), Vec::new());
        unescape_into(url.path_and_query().0.as_bytes(), &mut path);
        unescape_into(url.path_and_query().1.as_bytes(), &mut query);
        (url.host().to_owned(), path, query, url.is_address())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_borrowing_parser_agrees_with_the_full_one(
            text in r#"(https?://)?(xn--)?[a-c0x.-]{1,6}\.[a-c0x]{1,3}(:443)?([/?#]([a2eE/.%?#@ é"'\\]|\[\.\]|\[/\]){0,9})?"#
        ) {
            if let Some(plain) = Url::plain(&text) {
                prop_assert_eq!(Ok(meaning(&plain)), Url::any(&text).map(|url| meaning(&url)));
            }
        }
    }
}
