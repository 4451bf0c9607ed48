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
        let Some(parsed) = PARSER.parse(bytes).filter(|parsed| !parsed.headers().is_empty()) else {
            self.add_stray_lines(bytes);
            self.bodies.push(Body::Text(String::from_utf8_lossy(bytes).into_owned()));
            return if depth == 0 {
                self.fail("it has no mail headers")
            };
        };
        if depth == 0 {
            self.take_fields(&parsed);
        }
        for part in parsed.parts() {
            self.fault = self.fault.take().or_else(|| fault(part));
            self.add_stray_lines(part.raw_headers());
            let is_container =
                part.children().len() > 0 || (part.is_message() && encoding(part) == Encoding::None);
            if !is_container && self.has_room_for(part.raw_body().len()) {
                self.add_part(part, &decoded(part), depth);
            }
        }
    }

    /// Mail programs show a body that follows the headers without a blank line.
    fn add_stray_lines(&mut self, bytes: &[u8]) {
        let head =
            bytes.split_inclusive(|&byte| byte == b'\n').take_while(|line| !line.trim_ascii().is_empty());
        let is_header = |line: &&[u8]| {
            header_name(line).is_some() || line.starts_with(b"From ") || line[0].is_ascii_whitespace()
        };
        let stray: Vec<u8> = head.filter(|line| !is_header(line)).flatten().copied().collect();
        self.bodies.extend((!stray.is_empty()).then(|| Body::Html(String::from_utf8_lossy_owned(stray))));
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

/// Why a mail program might show more of a part than is read here.
fn fault(part: MessagePart) -> Option<String> {
    let holds =
        |boundary| memchr::memmem::find(part.raw_body(), format!("\n--{boundary}").as_bytes()).is_some();
    if part.flags().contains(PartFlags::LIMIT_REACHED) {
        Some(format!("it has more than the limit of {MOST_PARTS} parts, or their boundaries are missing"))
    } else if part.flags().contains(PartFlags::HEADER_LIMIT) {
        Some(format!("its headers are past the limit of 1 MiB or {MOST_HEADERS} fields"))
    } else if part.is_content_type("multipart", "encrypted") {
        Some("it is encrypted".into())
    } else if !part.is_multipart() && !part.is_message() && part.delimiter().is_some_and(holds) {
        Some("a line of it is a boundary to some mail programs, and text to others".into())
    } else {
        None
    }
}

/// Mail programs find the name of an encoding even between quotes or before other words.
fn encoding(part: MessagePart) -> Encoding {
    let header = part.headers().get(HeaderName::ContentTransferEncoding);
    let value = header.map_or_default(|header| header.raw_value().to_ascii_lowercase());
    [("base64", Encoding::Base64), ("quoted-printable", Encoding::QuotedPrintable)]
        .into_iter()
        .find(|(name, _)| memchr::memmem::find(&value, name.as_bytes()).is_some())
        .map_or(Encoding::None, |(_, encoding)| encoding)
}

fn decoded(part: MessagePart<'_>) -> Cow<'_, [u8]> {
    let (raw, encoding) = (part.raw_body(), encoding(part));
    // In base64, what follows two dashes is a list's footer or a stray boundary.
    let footer = (encoding == Encoding::Base64).then(|| memchr::memmem::find(raw, b"\n--")).flatten();
    encoding.decode(&raw[..footer.unwrap_or(raw.len())])
}
