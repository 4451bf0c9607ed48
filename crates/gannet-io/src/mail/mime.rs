//! MIME messages, read as leniently as mail programs read them.

use std::borrow::Cow;
use std::sync::LazyLock;

use mail_parser::{AddressList, Charset, Encoding, HeaderName, MessageParser, MessagePart, PartFlags};

use super::{Body, Message, header_name, starts};
use crate::Time;

const MOST_PARTS: usize = 1000;
const MOST_HEADERS: usize = 65_536;
const LONGEST_HEADERS: usize = 1 << 20;

// Encoded messages inside a message are opened here, where what they decode to is counted.
static PARSER: LazyLock<MessageParser> = LazyLock::new(|| {
    let parser = MessageParser::new().max_parts(MOST_PARTS).max_depth(MOST_PARTS).max_encoded_nesting(0);
    parser.max_headers(MOST_HEADERS).max_header_size(LONGEST_HEADERS)
});

impl Message {
    /// Takes the sender and the like from the headers at the start of `bytes`.
    pub(super) fn take_headers(&mut self, bytes: &[u8]) {
        if let Some(parsed) = PARSER.parse_headers(bytes) {
            self.take_fields(&parsed);
        }
    }

    fn take_fields(&mut self, parsed: &mail_parser::Message) {
        let address =
            |list: Option<AddressList>| list?.mailboxes().find_map(|one| one.address()).map(str::to_owned);
        let delivered = parsed.headers().get("Delivered-To");
        self.sender = address(parsed.from());
        self.recipient = delivered
            .map(|to| String::from_utf8_lossy(to.raw_value().trim_ascii()).into_owned())
            .or(address(parsed.to()));
        self.id = parsed.message_id().map(str::to_owned);
        self.subject = parsed.subject().filter(|subject| !subject.is_empty()).map(str::to_owned);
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
        // Mail programs show a body that follows the headers without a blank line.
        let head =
            bytes.split_inclusive(|&byte| byte == b'\n').take_while(|line| !line.trim_ascii().is_empty());
        let is_header = |line: &&[u8]| {
            header_name(line).is_some() || line.starts_with(b"From ") || line[0].is_ascii_whitespace()
        };
        let stray: Vec<u8> = head.filter(|line| !is_header(line)).flatten().copied().collect();
        self.bodies.extend((!stray.is_empty()).then(|| Body::Html(String::from_utf8_lossy_owned(stray))));
        let Some(parsed) = PARSER.parse(bytes).filter(|parsed| !parsed.headers().is_empty()) else {
            self.bodies.push(Body::Text(String::from_utf8_lossy(bytes).into_owned()));
            return if depth == 0 {
                self.fail("it has no mail headers")
            };
        };
        if depth == 0 {
            self.take_fields(&parsed);
        }
        for part in parsed.parts() {
            if part.flags().contains(PartFlags::LIMIT_REACHED) {
                self.fail(format!(
                    "it has more than the limit of {MOST_PARTS} parts, or their boundaries are missing"
                ));
            }
            if part.flags().contains(PartFlags::HEADER_LIMIT) {
                self.fail(format!("its headers are past the limit of 1 MiB or {MOST_HEADERS} fields"));
            }
            if part.is_content_type("multipart", "encrypted") {
                self.fail("it is encrypted");
            }
            let is_container = part.is_message() || part.children().len() > 0;
            if !is_container && self.has_room_for(part.raw_body().len()) {
                self.add_part(part, &decoded(part), depth);
            }
        }
    }

    fn add_part(&mut self, part: MessagePart, content: &[u8], depth: usize) {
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
                let charset = attribute("charset").and_then(|name| Charset::from_label(name.as_bytes()));
                let text = match charset.filter(|_| encoding_rs::Encoding::for_bom(content).is_none()) {
                    Some(charset) => charset.decode(content).into_owned(),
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

/// Mail programs find the name of an encoding even between quotes or before other words.
fn decoded(part: MessagePart<'_>) -> Cow<'_, [u8]> {
    let (raw, header) = (part.raw_body(), part.headers().get(HeaderName::ContentTransferEncoding));
    let name = header.map_or_default(|header| header.raw_value().to_ascii_lowercase());
    if memchr::memmem::find(&name, b"base64").is_some() {
        // What follows two dashes is a list's footer or a stray boundary.
        Encoding::Base64.decode(&raw[..memchr::memmem::find(raw, b"\n--").unwrap_or(raw.len())])
    } else if memchr::memmem::find(&name, b"quoted-printable").is_some() {
        Encoding::QuotedPrintable.decode(raw)
    } else {
        raw.into()
    }
}
