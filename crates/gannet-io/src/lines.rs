//! Reading a text in chunks of whole lines, in bounded memory.

use std::io::BufRead;

use crate::source::{Content, Text};
use crate::{Error, Result, Source};

/// A text input, chunk by chunk. A chunk is handed over as soon as a line is whole, so a slow pipe
/// is answered line by line.
pub struct Lines {
    name: String,
    text: Text,
    longest: usize,
    least: usize,
    failure: Option<std::io::Error>,
    /// The start of a line whose end has not arrived.
    partial: Vec<u8>,
    next_line: u64,
    ended_in_return: bool,
}

/// Whole lines.
#[derive(Debug)]
pub struct Chunk {
    text: String,
    first_line: u64,
}

impl Lines {
    /// Reads `source`. A line is cut soon after `longest` bytes, so it is still seen to be too long.
    pub fn new(source: Source, longest: usize) -> Result<Self> {
        let what = if source.is_capture() { "packet capture" } else { "table" };
        let Content::Text(text) = source.content else {
            return Err(Error::new(source.name, format!("it is a {what}, not a text file")));
        };
        Ok(Self {
            name: source.name,
            text,
            longest,
            least: 1,
            failure: None,
            partial: Vec::new(),
            next_line: 1,
            ended_in_return: false,
        })
    }

    /// Makes every chunk but the last at least `bytes` long, for an input that is all there.
    pub fn at_least(self, bytes: usize) -> Self {
        Self { least: bytes, ..self }
    }

    fn read_enough(&mut self) -> std::io::Result<Vec<u8>> {
        let mut bytes = self.failure.take().map_or_else(|| self.read(), Err)?;
        while bytes.len() < self.least && !bytes.is_empty() {
            match self.read() {
                Ok(more) if !more.is_empty() => bytes.extend(more),
                // The lines before a failure are still given.
                ended => {
                    self.failure = ended.err();
                    break;
                }
            }
        }
        Ok(bytes)
    }

    fn read(&mut self) -> std::io::Result<Vec<u8>> {
        loop {
            let arrived = self.text.fill_buf()?;
            let used = arrived.len();
            if used == 0 {
                return Ok(std::mem::take(&mut self.partial));
            }
            let fresh = arrived.strip_prefix(b"\n").filter(|_| self.ended_in_return).unwrap_or(arrived);
            self.ended_in_return = arrived.ends_with(b"\r");
            let end = memchr::memrchr2(b'\n', b'\r', fresh);
            let (whole, partial) = fresh.split_at(end.map_or(0, |end| end + 1));
            let chunk = end.map(|_| [&std::mem::take(&mut self.partial), whole].concat());
            if self.partial.len() <= self.longest {
                self.partial.extend(partial);
            }
            self.text.consume(used);
            if let Some(chunk) = chunk {
                return Ok(chunk);
            }
        }
    }
}

impl Iterator for Lines {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Self::Item> {
        let bytes = match self.read_enough() {
            Ok(bytes) if bytes.is_empty() => return None,
            Ok(bytes) => bytes,
            Err(cause) => {
                return Some(Err(Error::new(
                    &self.name,
                    format!("after line {}: {cause}", self.next_line - 1),
                )));
            }
        };
        let first_line = self.next_line;
        let lone_returns = memchr::memchr_iter(b'\r', &bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n'));
        self.next_line += (memchr::memchr_iter(b'\n', &bytes).count() + lone_returns.count()) as u64;
        Some(Ok(Chunk { text: text_of(bytes), first_line }))
    }
}

/// What is no UTF-8 becomes U+FFFD.
pub(crate) fn text_of(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned())
}

impl Chunk {
    /// Whether `word` occurs in it.
    pub fn holds(&self, word: &str) -> bool {
        memchr::memmem::find(self.text.as_bytes(), word.as_bytes()).is_some()
    }

    /// Takes away the lines from the one numbered `line` on.
    pub fn split_off(&mut self, line: u64) -> Self {
        let first = self.lines().find(|&(number, _)| number >= line);
        let start =
            first.and_then(|(_, text)| self.text.substr_range(text)).map_or(self.text.len(), |at| at.start);
        Self { first_line: first.map_or(line, |(number, _)| number), text: self.text.split_off(start) }
    }

    /// The lines that are not blank, with their numbers.
    pub fn lines(&self) -> impl Iterator<Item = (u64, &str)> {
        let mut rest = self.text.as_str();
        let lines = std::iter::from_fn(move || {
            let end =
                memchr::memchr2(b'\n', b'\r', rest.as_bytes()).or((!rest.is_empty()).then_some(rest.len()))?;
            let (line, after) = rest.split_at(end);
            rest = after.strip_prefix("\r\n").or(after.get(1..)).unwrap_or_default();
            Some(line)
        });
        (self.first_line..).zip(lines).filter(|(_, line)| !line.trim_start().is_empty())
    }
}
