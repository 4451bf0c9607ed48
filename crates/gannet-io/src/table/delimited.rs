//! CSV and its kin.

use std::io::{self, Cursor, Read};

use csv::{ByteRecord, ReaderBuilder, StringRecord};

use super::{Opened, grid};
use crate::error::Fault;
use crate::source::Text;

pub(super) const LONGEST_ROW: usize = 16 << 20;
/// Bytes that the delimiter is judged from.
const SAMPLE: u64 = 1 << 17;
/// A delimiter that text does not hold, for a single column.
const NO_DELIMITER: u8 = 0x1F;

pub(super) fn open(mut text: Text) -> Result<Opened, Fault> {
    let mut head = Vec::new();
    (&mut text).take(SAMPLE).read_to_end(&mut head)?;
    let (mut format, delimiter) = (ReaderBuilder::new(), delimiter(&head));
    format.delimiter(delimiter);
    grid::open(rows(format, &head.clone(), Cursor::new(head).chain(text), 0), delimiter == b';')
}

/// The delimiter that gives the most rows one width. Commas come last, as they also mark decimals.
fn delimiter(head: &[u8]) -> u8 {
    let evenness = |delimiter: u8| {
        let mut reader =
            ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(head);
        let mut widths: Vec<usize> =
            reader.byte_records().flatten().take(500).map(|record| record.len()).collect();
        widths.sort_unstable();
        let usual = widths.chunk_by(|a, b| a == b).max_by_key(|run| run.len())?;
        (usual[0] > 1).then_some(usual.len())
    };
    let scored = b",|;\t".iter().copied().filter_map(|delimiter| Some((evenness(delimiter)?, delimiter)));
    scored.max_by_key(|&(rows, _)| rows).map_or(NO_DELIMITER, |(_, delimiter)| delimiter)
}

/// The rows of `text`, which starts like `head` and follows `skipped` lines.
pub(super) fn rows<R: Read + Send + 'static>(
    mut format: ReaderBuilder,
    head: &[u8],
    text: R,
    skipped: u64,
) -> impl grid::Rows + use<R> {
    let ends_in_return = memchr::memchr2(b'\r', b'\n', head).is_some_and(|end| head[end] == b'\r');
    let mut reader = format
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(1 << 16)
        .from_reader(Bounded { text, in_row: 0 });
    let (mut line, mut spare) = (0, Some(StringRecord::new()));
    move |record: &mut StringRecord| {
        reader.get_mut().in_row = 0;
        let mut bytes: ByteRecord =
            std::mem::replace(record, spare.take().unwrap_or_default()).into_byte_record();
        let found = reader
            .read_byte_record(&mut bytes)
            .map_err(|cause| format!("after line {}: {cause}", line + skipped))?;
        spare = Some(std::mem::replace(record, StringRecord::from_byte_record_lossy(bytes)));
        // The reader has passed a row's line feed only if no carriage return came before it.
        line = (line + 1).max(reader.position().line() - u64::from(!ends_in_return));
        Ok(found.then_some(line + skipped))
    }
}

/// Stops a row that never ends from filling memory.
struct Bounded<R> {
    text: R,
    in_row: usize,
}

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.in_row > LONGEST_ROW {
            return Err(io::Error::other("a row is longer than the limit of 16 MiB; is a quote left open?"));
        }
        self.text.read(buffer).inspect(|length| self.in_row += length)
    }
}
