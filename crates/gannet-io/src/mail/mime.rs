//! MIME messages. The parser finds the parts; their transfer encodings are undone here, because it
//! gives up on the stray bytes and missing boundaries that mail programs forgive.

use std::borrow::Cow;
use std::sync::LazyLock;

use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::charsets::map::charset_decoder;
use mail_parser::{Address, HeaderName, MessageParser, MessagePart, MimeHeaders, PartType};

use super::{Body, Message, header_name, starts};
use crate::Time;

/// It also bounds how deep the parser's own structures can nest.
const MOST_PARTS: usize = 1000;

/// Each line may be a header or a part, which takes the parser far more memory than the line.
const MOST_LINES: usize = 3_000_000;
/// The sender and the like are looked for this far.
const LONGEST_ENVELOPE: usize = 1 << 20;

static ENVELOPE: LazyLock<MessageParser> = LazyLock::new(|| {
    MessageParser::new()
        .with_date_headers()
        .with_address_headers()
        .with_message_ids()
        .header_text(HeaderName::Subject)
});
static PARSER: LazyLock<MessageParser> = LazyLock::new(|| {
    MessageParser::new().with_mime_headers().ignore_header(HeaderName::ContentTransferEncoding)
});

impl Message {
    /// Takes the sender and the like from the headers at the start of `bytes`.
    pub(super) fn take_headers(&mut self, bytes: &[u8]) {
        let Some(parsed) = ENVELOPE.parse_headers(&bytes[..bytes.len().min(LONGEST_ENVELOPE)]) else {
            return;
        };
        let address =
            |addresses: Option<&Address>| addresses?.iter().find_map(|one| one.address()).map(str::to_owned);
        self.sender = address(parsed.from());
        self.recipient =
            parsed.header_raw("Delivered-To").map(|to| to.trim().to_owned()).or(address(parsed.to()));
        self.id = parsed.message_id().map(str::to_owned);
        self.subject = parsed.subject().map(str::to_owned);
        self.time = parsed
            .date()
            .filter(|date| date.is_valid())
            .and_then(|date| Time::from_seconds(date.to_timestamp() as f64));
    }

    pub(super) fn add_mime(&mut self, bytes: &[u8], depth: usize) {
        if bytes.contains(&b'\r') && !bytes.contains(&b'\n') {
            let lines: Vec<u8> = bytes.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect();
            return self.add_mime(&lines, depth);
        }
        if depth == 0 {
            self.take_headers(bytes);
        }
        // Mail programs show a body that follows the headers without a blank line.
        let head =
            bytes.split_inclusive(|&byte| byte == b'\n').take_while(|line| !line.trim_ascii().is_empty());
        let is_header = |line: &&[u8]| {
            header_name(line).is_some() || line.starts_with(b"From ") || line[0].is_ascii_whitespace()
        };
        let stray: Vec<u8> = head.filter(|line| !is_header(line)).flatten().copied().collect();
        self.bodies
            .extend((!stray.is_empty()).then(|| Body::Html(String::from_utf8_lossy(&stray).into_owned())));
        let bytes = self.within_limits(bytes);
        let Some(parsed) = PARSER.parse(bytes).filter(|parsed| !parsed.headers().is_empty()) else {
            self.bodies.push(Body::Text(String::from_utf8_lossy(bytes).into_owned()));
            return if depth == 0 {
                self.fail("it has no mail headers")
            };
        };
        let mut pending: Vec<&MessagePart> = parsed.parts.iter().rev().collect();
        while let Some(part) = pending.pop() {
            let slice = |start: u32, end: u32| bytes.get(start as usize..end as usize).unwrap_or_default();
            let header =
                part.headers.iter().rfind(|header| header.name == HeaderName::ContentTransferEncoding);
            let encoding =
                header.map(|header| slice(header.offset_start, header.offset_end).to_ascii_lowercase());
            let is = |name: &str| {
                encoding.as_ref().is_some_and(|own| memchr::memmem::find(own, name.as_bytes()).is_some())
            };
            let raw = slice(part.offset_body, part.offset_end);
            if let PartType::Message(inner) = &part.body
                && !is("quoted-printable")
            {
                // In base64, these are the parts after it that the parser took for its own.
                pending.extend(inner.parts.iter().rev());
                if !is("base64") {
                    continue;
                }
            }
            if part.is_content_type("multipart", "encrypted") {
                self.fail("it is encrypted");
            }
            let is_container = part.content_type().is_some_and(|kind| kind.ctype() == "multipart")
                && (part.is_multipart() || part.contents().is_empty());
            if is_container || !self.has_room_for(raw.len()) {
                continue;
            }
            let content: Cow<[u8]> = if is("base64") {
                from_base64(raw).into()
            } else if is("quoted-printable") {
                from_quoted_printable(raw).into()
            } else {
                raw.into()
            };
            self.add_part(part, &content, depth);
        }
    }

    /// As much of a message as the parser may be given.
    fn within_limits<'b>(&mut self, mut bytes: &'b [u8]) -> &'b [u8] {
        let is_type = |&colon: &usize| {
            let name = bytes[..colon].iter().rev().filter(|byte| !byte.is_ascii_whitespace());
            name.take(12).map(u8::to_ascii_lowercase).eq("content-type".bytes().rev())
        };
        if let Some(end) = memchr::memchr_iter(b':', bytes).filter(is_type).nth(MOST_PARTS) {
            self.fail(format!("it has more than the limit of {MOST_PARTS} parts"));
            bytes = &bytes[..end];
        }
        if bytes.len() > MOST_LINES
            && let Some(end) = memchr::memchr_iter(b'\n', bytes).nth(MOST_LINES)
        {
            self.fail("it has more than the limit of 3 million lines");
            bytes = &bytes[..end];
        }
        bytes
    }

    fn add_part(&mut self, part: &MessagePart, content: &[u8], depth: usize) {
        let attribute = |name: &str| part.content_type()?.attribute(name);
        let name = part.attachment_name().unwrap_or_default();
        let kind = part.content_type().map(|kind| (kind.ctype(), kind.subtype().unwrap_or_default()));
        match kind.unwrap_or(("text", "plain")) {
            ("message", "rfc822" | "global") => self.add_message(content, depth + 1),
            ("application", "pkcs7-mime" | "x-pkcs7-mime") => {
                self.add_attachment("smime.p7m", content, depth)
            }
            ("text", _) if name.to_lowercase().ends_with(".eml") && starts(content) => {
                self.add_message(content, depth + 1)
            }
            ("text" | "multipart" | "message", subtype) => {
                let decoder = attribute("charset").and_then(|name| charset_decoder(name.as_bytes()));
                let text = match decoder.filter(|_| encoding_rs::Encoding::for_bom(content).is_none()) {
                    Some(decode) => decode(content),
                    None => encoding_rs::UTF_8.decode(content).0.into_owned(),
                };
                self.bodies.push(if subtype == "html" || name.to_lowercase().contains(".htm") {
                    Body::Html(text)
                } else if attribute("delsp").is_some_and(|value| value.eq_ignore_ascii_case("yes")) {
                    // Flowed text may break a line inside a long link.
                    Body::Text(text.replace(" \r\n", "").replace(" \n", ""))
                } else if subtype == "calendar" {
                    Body::Text(text.replace("\r\n ", "").replace("\n ", "").replace("\\n", "\n"))
                } else {
                    Body::Text(text)
                });
            }
            _ => self.add_attachment(name, content, depth),
        }
    }
}

/// Bytes outside the alphabet are passed over, as RFC 2045 asks.
fn from_base64(raw: &[u8]) -> Vec<u8> {
    let raw = &raw[..memchr::memmem::find(raw, b"\n--").unwrap_or(raw.len())];
    let mut decoded = Vec::with_capacity(raw.len());
    for run in raw.split(|&byte| byte == b'=').filter(|run| !run.is_empty()) {
        let mut digits = run.to_vec();
        digits.retain(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/'));
        digits.resize(digits.len().next_multiple_of(4), b'=');
        decoded.extend(base64_decode(&digits).unwrap_or_default());
    }
    decoded
}

/// An `=` that starts no escape stands for itself, and so does any byte beyond ASCII.
fn from_quoted_printable(raw: &[u8]) -> Vec<u8> {
    let mut pieces = raw.split(|&byte| byte == b'=');
    let mut decoded = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let blanks = piece.iter().take_while(|byte| b" \t\r".contains(byte)).count();
        match (piece.get(blanks), super::rtf::hex_byte(piece)) {
            (Some(b'\n'), _) => decoded.extend(&piece[blanks + 1..]),
            (_, Some(byte)) => decoded.extend([byte].iter().chain(&piece[2..])),
            _ => decoded.extend(b"=".iter().chain(piece)),
        }
    }
    decoded
}
