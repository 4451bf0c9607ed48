//! Undoing what happens to a URL on its way through reports, mail and chat.

use std::borrow::Cow;

pub(crate) const DEFANGED: &[(&str, &str)] = &[
    ("[.]", "."),
    ("(.)", "."),
    ("{.}", "."),
    ("[dot]", "."),
    ("(dot)", "."),
    ("[DOT]", "."),
    ("[://]", "://"),
    ("[:]", ":"),
    ("[/]", "/"),
];
const ENCLOSURES: &[(char, char)] =
    &[('<', '>'), ('"', '"'), ('\'', '\''), ('(', ')'), ('`', '`'), ('“', '”'), ('‘', '’')];

/// Strips surrounding blanks, quotes and brackets, and restores defanged punctuation.
pub(crate) fn tidy(text: &str) -> Cow<'_, str> {
    let is_blank = |c: char| c <= ' ' || c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}');
    let mut text = text.trim_matches(is_blank);
    while let Some(inner) = ENCLOSURES.iter().find_map(|&(open, close)| text.strip_circumfix(open, close)) {
        text = inner.trim_matches(is_blank);
    }
    if memchr::memchr3(b'[', b'(', b'{', text.as_bytes()).is_none() || !host_is_defanged(text) {
        return text.into();
    }
    DEFANGED.iter().fold(text.to_owned(), |text, (defanged, plain)| text.replace(defanged, plain)).into()
}

/// Brackets after the host of a working URL are part of it, and so are brackets in its user name:
/// rewriting those would name another host than a browser visits.
fn host_is_defanged(text: &str) -> bool {
    let start = text.find("://").filter(|&at| at < 8).map_or(0, |at| at + 3);
    let end = text[start..].find(['/', '\\', '?', '#']).map_or(text.len(), |at| start + at);
    let host_start = text[..end].rfind('@').unwrap_or(0);
    let before_path = &text[host_start..end];
    before_path.ends_with(['[', ':']) || DEFANGED.iter().any(|(defanged, _)| before_path.contains(defanged))
}

/// What follows a web scheme and its colon, defanged or not.
pub(crate) fn after_scheme(text: &str) -> Option<(&'static str, &str)> {
    let colon = text.bytes().take(7).position(|byte| byte == b':')?;
    let mut lower = [0; 6];
    lower[..colon].copy_from_slice(&text.as_bytes()[..colon]);
    lower.make_ascii_lowercase();
    let scheme = match &lower[..colon] {
        b"https" | b"hxxps" | b"hxtps" | b"htxps" | b"h**ps" | b"h__ps" | b"wss" => "https",
        b"http" | b"hxxp" | b"hxtp" | b"htxp" | b"h**p" | b"h__p" | b"ws" => "http",
        b"ftp" | b"fxp" => "ftp",
        _ => return None,
    };
    Some((scheme, &text[colon + 1..]))
}
