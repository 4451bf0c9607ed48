//! The names that clients ask for: DNS queries, TLS server names and HTTP URLs.

use super::{Malformed, after, byte, word};
use crate::logs::url_of;

/// What the start of a client's message shows.
pub(super) enum Reading {
    Name(String),
    /// More of the message is needed.
    Partial,
    Nothing,
}

/// The name and type of a DNS message's question, if it is a standard query or the reply to one.
pub(super) fn dns_question(message: &[u8], mut label: impl FnMut(&[u8])) -> Option<u16> {
    let (flags, questions) = (word(message, 2).ok()?, word(message, 4).ok()?);
    let mut rest = message.get(12..).filter(|_| flags & 0x7800 == 0 && questions == 1)?;
    while let (&length @ 1..64, labels) = rest.split_first()? {
        let (text, more) = labels.split_at_checked(length.into())?;
        label(text);
        rest = more;
    }
    let is_sound = rest[0] == 0
        && message.len() - rest.len() <= 12 + 255
        && matches!(word(rest, 3).ok()? & 0x7FFF, 1 | 3 | 255);
    word(rest, 1).ok().filter(|_| is_sound)
}

/// The name and type that a query asks for. Each byte becomes one character, as tunnels use all 256.
pub(super) fn dns_query(message: &[u8]) -> Option<(String, u16)> {
    let mut name = String::new();
    let kind =
        dns_question(message, |label| name.extend(label.iter().copied().map(char::from).chain(['.'])))?;
    name.pop().filter(|_| message[2] & 0x80 == 0).map(|_| (name, kind))
}

/// The server name of a TLS ClientHello. It is read as far as it has come, since the name is
/// usually in the first packet of a hello that takes several.
pub(super) fn tls_server(record: &[u8]) -> Reading {
    const CLIENT_HELLO: u8 = 1;
    const SERVER_NAME: u16 = 0;
    let read = || -> Result<Reading, Malformed> {
        if byte(record, 0)? != 0x16 || byte(record, 5)? != CLIENT_HELLO {
            return Ok(Reading::Nothing);
        }
        let end = 5 + usize::from(word(record, 3)?);
        let mut at = 43;
        at += 1 + usize::from(byte(record, at)?); // session
        at += 2 + usize::from(word(record, at)?); // ciphers
        at += 1 + usize::from(byte(record, at)?) + 2; // compression, and the length of the extensions
        while at < end {
            if word(record, at)? == SERVER_NAME {
                let name = after(record, at + 9)?.get(..word(record, at + 7)?.into()).ok_or(Malformed)?;
                return Ok(Reading::Name(String::from_utf8_lossy(name).into_owned()));
            }
            at += 4 + usize::from(word(record, at + 2)?);
        }
        Ok(Reading::Nothing)
    };
    read().unwrap_or(Reading::Partial)
}

/// Whether `bytes` start with a request line. That of a rare method must be whole, as FTP's commands look alike.
pub(super) fn is_http_request(bytes: &[u8]) -> bool {
    let method =
        bytes.iter().take(20).take_while(|byte| byte.is_ascii_uppercase() || b"-_".contains(byte)).count();
    match bytes.split_at(method) {
        (b"GET" | b"POST" | b"CONNECT", [b' ', ..]) => true,
        ([_, _, _, ..], target @ [b' ', b'/' | b'*' | b'h', ..]) => {
            memchr::memmem::find(target, b" HTTP/1.").is_some()
        }
        _ => false,
    }
}

/// The URL of the HTTP request that `bytes` start with, and the length of its head.
pub(super) fn http_url(bytes: &[u8], server: std::net::IpAddr, port: u16) -> (Reading, usize) {
    let mut headers = [httparse::EMPTY_HEADER; 96];
    let mut request = httparse::Request::new(&mut headers);
    let status = httparse::ParserConfig::default()
        .ignore_invalid_headers_in_requests(true)
        .parse_request(&mut request, bytes);
    let host = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case("host"));
    let host = host.map(|header| String::from_utf8_lossy(header.value));
    // Servers also take a request line without a version.
    let line = || str::from_utf8(bytes.split(|&byte| byte == b'\n').next()?).ok()?.split_whitespace().nth(1);
    match (status, request.path.or_else(line)) {
        (Ok(httparse::Status::Partial), _) if host.is_none() => (Reading::Partial, 0),
        (status, Some(path)) => {
            let length =
                if let Ok(httparse::Status::Complete(length)) = status { length } else { bytes.len() };
            (Reading::Name(url_of(host.as_deref(), path, server, port)), length)
        }
        _ => (Reading::Nothing, 0),
    }
}
