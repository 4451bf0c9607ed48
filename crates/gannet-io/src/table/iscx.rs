//! ISCX 2012 flows: the labelled XML, and the columns that the intrusion paper derives from both
//! that and the CSV form.

use std::io::{self, BufRead, BufReader, Read};
use std::net::Ipv4Addr;

use csv::StringRecord;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use quick_xml::Reader;
use quick_xml::events::Event;

use super::Opened;
use super::delimited::LONGEST_ROW;
use super::grid::with_columns;
use super::number::Notation;
use crate::error::{Fault, xml_cause};
use crate::source::Text;

/// Each day's file has these, or leaves out those that are empty. Some days have more.
const COLUMNS: [&str; 20] = [
    "appName",
    "totalSourceBytes",
    "totalDestinationBytes",
    "totalDestinationPackets",
    "totalSourcePackets",
    "sourcePayloadAsBase64",
    "sourcePayloadAsUTF",
    "destinationPayloadAsBase64",
    "destinationPayloadAsUTF",
    "direction",
    "sourceTCPFlagsDescription",
    "destinationTCPFlagsDescription",
    "source",
    "protocolName",
    "sourcePort",
    "destination",
    "destinationPort",
    "startDateTime",
    "stopDateTime",
    "Tag",
];

/// Each derived column, the column that it comes from, and how.
type Derivation = (&'static str, &'static str, fn(&str) -> Option<u32>);
const DERIVED: [Derivation; 6] = [
    ("sourceNumber", "source", address),
    ("destinationNumber", "destination", address),
    ("startHour", "startDateTime", |time| Some(clock(time)?.0)),
    ("startMinute", "startDateTime", |time| Some(clock(time)?.1)),
    ("stopHour", "stopDateTime", |time| Some(clock(time)?.0)),
    ("stopMinute", "stopDateTime", |time| Some(clock(time)?.1)),
];

fn address(text: &str) -> Option<u32> {
    text.parse::<Ipv4Addr>().ok().map(u32::from)
}

/// The hour and minute of `2010-06-13T23:57:19`, `6/13/2010 23:57` or `6/13/2010 11:57 PM`.
fn clock(time: &str) -> Option<(u32, u32)> {
    let (before, after) = time.split_once(':')?;
    let (hour, minute): (u32, u32) =
        (before.rsplit_once(['T', ' '])?.1.parse().ok()?, after.split([':', ' ']).next()?.parse().ok()?);
    let half = ["AM", "PM"].iter().position(|half| time.ends_with(half));
    Some((half.map_or(hour, |half| hour % 12 + 12 * half as u32), minute))
}

/// Where the sources of the derived columns lie.
pub(super) struct Derived([usize; DERIVED.len()]);

impl Derived {
    /// If `columns` are ISCX's, adds the derived ones to them.
    pub fn extend(columns: &mut Vec<String>) -> Option<Self> {
        let position = |name: &str| columns.iter().position(|own| own.trim().eq_ignore_ascii_case(name));
        position("appName").filter(|_| position(DERIVED[0].0).is_none())?;
        let sources: Vec<usize> = DERIVED.iter().map(|own| position(own.1)).collect::<Option<_>>()?;
        columns.extend(DERIVED.map(|own| own.0.to_owned()));
        sources.try_into().ok().map(Self)
    }

    /// Adds the derived cells to a whole row of `width` cells.
    pub fn append(&self, record: &mut StringRecord, width: usize) {
        record.truncate(width);
        for (&source, (_, _, derive)) in self.0.iter().zip(DERIVED) {
            let number = derive(record[source].trim());
            record.push_field(&number.map_or(String::new(), |number| number.to_string()));
        }
    }
}

pub(super) fn starts(head: &[u8]) -> bool {
    head.trim_ascii_start().starts_with(b"<")
        && memchr::memmem::find(&head[..head.len().min(1024)], b"<dataroot").is_some()
}

/// Counts the lines that pass, and bounds what one record can take.
struct Counted {
    text: io::Take<BufReader<DecodeReaderBytes<Text, Vec<u8>>>>,
    line: u64,
}

impl Read for Counted {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(out)?;
        self.consume(length);
        Ok(length)
    }
}

impl BufRead for Counted {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        match self.text.limit() {
            0 => Err(io::Error::other("a record is longer than the limit of 16 MiB")),
            _ => self.text.fill_buf(),
        }
    }

    fn consume(&mut self, length: usize) {
        self.line += memchr::memchr_iter(b'\n', &self.text.get_ref().buffer()[..length]).count() as u64;
        self.text.consume(length);
    }
}

/// Streams the records, whose element is named after the file.
pub(super) fn open(text: Text) -> Opened {
    // The published files hold raw payloads, with stray ampersands and bytes that XML and UTF-8 forbid.
    let text = BufReader::new(DecodeReaderBytesBuilder::new().encoding(Some(encoding_rs::UTF_8)).build(text));
    let mut xml = Reader::from_reader(Counted { text: text.take(0), line: 1 });
    xml.config_mut().allow_dangling_amp = true;
    xml.config_mut().expand_empty_elements = true;
    let (mut buffer, mut depth) = (Vec::new(), 0);
    let next = move |record: &mut StringRecord| -> Result<Option<u64>, Fault> {
        let (mut cells, mut column, mut line): ([String; COLUMNS.len()], _, _) =
            (Default::default(), None, 0);
        xml.get_mut().text.set_limit(LONGEST_ROW as u64);
        loop {
            buffer.clear();
            let event = xml.read_event_into(&mut buffer);
            let (here, cell) = (xml.get_ref().line, column.and_then(|column: usize| cells.get_mut(column)));
            match (event.map_err(|cause| format!("line {here}: {}", xml_cause(cause)))?, cell) {
                (Event::Start(element), _) => {
                    depth += 1;
                    line = if depth == 2 { here } else { line };
                    column = COLUMNS.iter().position(|name| depth == 3 && *name == element.name().as_ref());
                }
                (Event::End(_), _) => {
                    (depth, column) = (depth - 1, None);
                    if depth == 1 {
                        *record = cells.iter().collect();
                        return Ok(Some(line));
                    }
                }
                (Event::Text(text), Some(cell)) => cell.push_str(&text),
                (Event::CData(text), Some(cell)) => cell.push_str(&text),
                (Event::GeneralRef(name), Some(cell)) => {
                    let reference = format!("&{};", &*name);
                    cell.push_str(
                        &quick_xml::escape::unescape(&reference).unwrap_or(reference.as_str().into()),
                    );
                }
                (Event::Eof, _) if depth > 0 => {
                    return Err(format!("line {here}: the XML ends too soon").into());
                }
                (Event::Eof, _) => return Ok(None),
                _ => {}
            }
        }
    };
    with_columns(COLUMNS.map(str::to_owned).into(), Notation::Point, next)
}
