//! Mail: MIME messages, mbox files and Outlook's `.msg`, reduced to their senders and their texts.

mod mailbox;
mod mime;
mod outlook;
mod rtf;

use std::io::Cursor;

pub use mailbox::{Mailbox, RawMessage};
pub(crate) use outlook::is_outlook;

use crate::Time;
use crate::contain::contained;

/// Messages inside messages are opened this deep.
const DEEPEST: usize = 32;
/// The most that the parts of one message may decode to, together.
const MOST_DECODED: usize = 512 << 20;
const OUTLOOK_MAGIC: &[u8] = &[0xD0, 0xCF, 0x11, 0xE0];
/// Two of these tell mail from other text that has a colon on each line.
const USUAL_HEADERS: &[&str] = &[
    "from",
    "to",
    "subject",
    "date",
    "received",
    "message-id",
    "mime-version",
    "content-type",
    "return-path",
    "delivered-to",
    "dkim-signature",
];

/// A text of a message, or of anything attached to it.
#[derive(Debug, PartialEq)]
pub enum Body {
    /// Plain text.
    Text(String),
    /// HTML or SVG.
    Html(String),
}

/// What a message says of itself, and all the text in it.
#[derive(Debug, Default)]
pub struct Message {
    /// The address in `From`.
    pub sender: Option<String>,
    /// The address that it was delivered to, or else the first in `To`.
    pub recipient: Option<String>,
    /// Its Message-ID, without the angle brackets.
    pub id: Option<String>,
    /// Its subject.
    pub subject: Option<String>,
    /// Its date.
    pub time: Option<Time>,
    /// Its texts, and those of attached pages and messages.
    pub bodies: Vec<Body>,
    /// The names of the attachments, other than images, that were not opened.
    pub unread: Vec<String>,
    /// Why some of it could not be read.
    pub fault: Option<String>,
    decoded: usize,
}

/// Whether a text that starts with `head` is a message or an mbox.
pub(crate) fn starts(head: &[u8]) -> bool {
    let end = line_end(head);
    let mut lines = head.trim_ascii_start().split(|&byte| byte == end).peekable();
    lines.next_if(|line| mailbox::is_separator(line));
    let names =
        lines.filter(|line| !line.starts_with(b" ") && !line.starts_with(b"\t")).map_while(header_name);
    let is_usual =
        |name: &&[u8]| USUAL_HEADERS.iter().any(|usual| name.eq_ignore_ascii_case(usual.as_bytes()));
    names.filter(is_usual).nth(1).is_some()
}

/// Old Macintosh programs end lines with a carriage return alone.
fn line_end(head: &[u8]) -> u8 {
    if head.contains(&b'\r') && !head.contains(&b'\n') { b'\r' } else { b'\n' }
}

fn header_name(line: &[u8]) -> Option<&[u8]> {
    let name = &line[..memchr::memchr(b':', line)?];
    (!name.is_empty() && name.iter().all(u8::is_ascii_graphic) && !line[name.len()..].starts_with(b"://"))
        .then_some(name)
}

impl Message {
    /// Reads a MIME or an Outlook message. What cannot be read is told in `fault`.
    pub fn parse(bytes: &[u8]) -> Self {
        let mut message = Self::default();
        message.add_message(bytes, 0);
        message
    }

    fn fail(&mut self, cause: impl std::fmt::Display) {
        self.fault.get_or_insert_with(|| cause.to_string());
    }

    /// Counts `bytes` against the limit, and tells whether they are within it.
    fn has_room_for(&mut self, bytes: usize) -> bool {
        self.decoded = self.decoded.saturating_add(bytes);
        if self.decoded > MOST_DECODED {
            self.fail("its parts decode to more than the limit of 512 MiB");
        }
        self.decoded <= MOST_DECODED
    }

    /// Only the outermost message, at depth 0, names the sender.
    fn add_message(&mut self, bytes: &[u8], depth: usize) {
        if depth > DEEPEST {
            self.fail(format!("its messages are nested deeper than the limit of {DEEPEST}"));
        } else if !bytes.starts_with(OUTLOOK_MAGIC) {
            self.add_mime(bytes.trim_ascii_start(), depth);
        } else if let Err(cause) = contained(|| Ok(self.add_outlook(bytes, depth)?)) {
            self.fail(format!("the Outlook message is damaged: {cause}"));
        }
    }

    /// Adds bytes whose stated type is not text. Their name and their content tell what they are.
    fn add_attachment(&mut self, name: &str, bytes: &[u8], depth: usize) {
        let ending = name.rsplit('.').next().unwrap_or_default().to_lowercase();
        let text = |bytes| encoding_rs::UTF_8.decode(bytes).0.into_owned();
        let head = text(&bytes[..bytes.len().min(1024)]);
        if starts(bytes)
            || ending == "eml"
            || (bytes.starts_with(OUTLOOK_MAGIC) && is_outlook(Cursor::new(bytes)))
        {
            self.add_message(bytes, depth + 1);
        } else if ending.contains("htm") || ending == "svg" || head.trim_start().starts_with('<') {
            self.bodies.push(Body::Html(text(bytes)));
        } else if ["txt", "url", "ics", "csv"].contains(&ending.as_str()) {
            self.bodies.push(Body::Text(text(bytes)));
        } else if ending == "p7m" {
            self.fail("it is encrypted, or signed in a form that hides its text");
        } else if !["", "png", "jpg", "jpeg", "gif", "p7s", "asc"].contains(&ending.as_str()) {
            self.unread.push(name.to_owned());
        }
    }
}
