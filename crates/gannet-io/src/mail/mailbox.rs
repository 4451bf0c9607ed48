//! Cutting an input into its messages, in bounded memory.

use std::io::{self, BufRead, BufReader, Read, Seek};

use super::{Message, header_name, line_end};
use crate::source::Content;
use crate::{Error, Result, Source};

/// The most that Exchange can be set to carry.
const LARGEST: usize = 150 << 20;

/// The messages of an mbox, or the one message of any other input.
pub struct Mailbox {
    name: String,
    bytes: Box<dyn BufRead + Send>,
    is_mbox: bool,
    line_end: u8,
    lines_read: u64,
    /// The start of the next message.
    next: Option<RawMessage>,
}

/// A message that has not been parsed yet.
pub struct RawMessage {
    /// The line of the input on which it starts.
    pub line: u64,
    /// Cut soon after the limit.
    bytes: Vec<u8>,
}

/// Whether `line` is an mbox's `From sender date`, and not prose that starts alike.
pub(super) fn is_separator(line: &[u8]) -> bool {
    let is_time = |four: &[u8]| matches!(four, [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9']);
    line.starts_with(b"From ") && line.windows(4).any(is_time)
}

impl RawMessage {
    /// Its length in bytes.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Reads the message, or as much of it as is within the limit.
    pub fn parse(&self) -> Message {
        let mut message = Message::parse(&self.bytes);
        if self.bytes.len() > LARGEST {
            message.fault = Some("it is larger than the limit of 150 MiB".into());
        }
        message
    }
}

impl Mailbox {
    /// Reads `source` as mail.
    pub fn new(source: Source) -> Result<Self> {
        let is_mbox = source.head().is_some_and(|head| head.trim_ascii_start().starts_with(b"From "));
        let line_end = line_end(source.head().unwrap_or_default());
        let bytes: Box<dyn BufRead + Send> = match source.content {
            Content::Text(text) => Box::new(text),
            Content::Workbook(mut file, _) => {
                file.rewind().map_err(|cause| Error::new(&source.name, cause))?;
                Box::new(BufReader::new(file))
            }
            _ => return Err(Error::new(source.name, "it is not mail")),
        };
        let next = Some(RawMessage { line: 1, bytes: Vec::new() });
        Ok(Self { name: source.name, bytes, is_mbox, line_end, lines_read: 0, next })
    }

    fn fill(&mut self, message: &mut RawMessage) -> io::Result<()> {
        let mut line = Vec::new();
        // Where the last line starts, if it looks like a separator. It is one if a header follows.
        let mut separator = None;
        while (&mut self.bytes).take(LARGEST as u64 + 1).read_until(self.line_end, &mut line)? > 0 {
            self.lines_read += 1;
            if let Some(start) = separator.filter(|_| header_name(&line).is_some()) {
                message.bytes.truncate(start);
                if !message.bytes.trim_ascii().is_empty() {
                    self.next = Some(RawMessage { line: self.lines_read - 1, bytes: line });
                    break;
                }
            }
            separator = (self.is_mbox && line.starts_with(b"From ")).then_some(message.bytes.len());
            separator = separator.filter(|&start| start == 0 || is_separator(&line));
            if message.bytes.len() <= LARGEST {
                message.bytes.extend(&line);
            } else if !self.is_mbox {
                break;
            }
            line.clear();
        }
        Ok(())
    }
}

impl Iterator for Mailbox {
    type Item = Result<RawMessage>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut message = self.next.take()?;
        let filled = self.fill(&mut message).map(|()| message);
        Some(
            filled
                .map_err(|cause| Error::new(&self.name, format!("after line {}: {cause}", self.lines_read))),
        )
    }
}
