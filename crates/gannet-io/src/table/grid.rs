//! Finding the table in a grid of cells: past titles and blank rows, with or without a header.

use std::collections::VecDeque;

use csv::StringRecord;

use super::iscx::Derived;
use super::number::Notation;
use super::{Batch, Opened, Value};
use crate::error::Fault;

/// Rows that the layout is judged from.
const SAMPLE_ROWS: usize = 2000;
const SAMPLE_BYTES: usize = 1 << 22;
/// The 41 columns of KDD Cup 1999, one a line.
pub const KDD_COLUMNS: &str = include_str!("../../data/kdd-columns.txt");

/// Reads the next row into the record and returns its line, or `None` at the end.
pub(super) trait Rows:
    FnMut(&mut StringRecord) -> Result<Option<u64>, Fault> + Send + 'static
{
}
impl<F: FnMut(&mut StringRecord) -> Result<Option<u64>, Fault> + Send + 'static> Rows for F {}

fn filled(record: &StringRecord) -> usize {
    record.iter().filter(|cell| !cell.trim().is_empty()).count()
}

fn is_blank(record: &StringRecord) -> bool {
    record.as_slice().trim_start_matches(|c: char| c.is_whitespace() || c == '\u{1a}').is_empty()
}

/// Opens a grid whose header, if it has one, is among its rows. Semicolons come from countries
/// where a point groups thousands.
pub(super) fn open(mut next: impl Rows, has_semicolons: bool) -> Result<Opened, Fault> {
    let (mut sample, mut bytes, mut record) = (VecDeque::new(), 0, StringRecord::new());
    while sample.len() < SAMPLE_ROWS
        && bytes < SAMPLE_BYTES
        && let Some(line) = next(&mut record)?
    {
        super::check_width(record.len())?;
        bytes += record.as_slice().len() + record.len();
        sample.extend((!is_blank(&record)).then(|| (line, record.clone())));
    }
    let notation = notation(&sample, has_semicolons);
    let mut widths: Vec<usize> = sample.iter().map(|(_, record)| filled(record)).collect();
    widths.sort_unstable();
    let usual = *widths.get(widths.len() / 2).ok_or("it is empty")?;
    let is_title = |record: &StringRecord| {
        let is_comment = record[0].starts_with('#') && record.len() < usual;
        is_comment
            || filled(record) * 2 < usual
            || (usual > 1 && filled(record) == 1 && !record[0].is_empty())
    };
    sample.drain(..sample.iter().take_while(|(_, record)| is_title(record)).count());

    let rows: Vec<&StringRecord> = sample.iter().map(|(_, record)| record).collect();
    let titles = (0..rows.len().min(5)).rfind(|&start| {
        heads_numbers(&rows[start..], notation)
            && rows[..start].iter().all(|row| filled(row) < filled(rows[start]))
    });
    let rows = &rows[titles.unwrap_or(0)..];
    let width = rows
        .iter()
        .map(|row| {
            (0..rows[0].len())
                .rfind(|&cell| row.get(cell).is_some_and(|cell| !cell.trim().is_empty()))
                .map_or(0, |last| last + 1)
        })
        .max()
        .unwrap_or(0);
    let header = (heads_numbers(rows, notation) || reads_as_names(rows, notation) || counts_up(rows[0]))
        .then(|| rows[0].clone());
    let known = header
        .as_ref()
        .map(|header| header.iter().take(width).map(str::to_owned).collect())
        .or_else(|| kdd_columns(rows[0], width));
    sample.drain(..titles.unwrap_or(0) + usize::from(header.is_some()));

    let replay = move |record: &mut StringRecord| loop {
        let line = match sample.pop_front() {
            Some((line, held)) => {
                *record = held;
                Some(line)
            }
            None => next(record)?,
        };
        // Files that were joined repeat their header.
        if line.is_none()
            || header
                .as_ref()
                .is_none_or(|header| header.as_slice() != record.as_slice().trim_start_matches('\u{feff}'))
        {
            return Ok(line);
        }
    };
    let has_header = known.is_some();
    Ok(Opened {
        has_header,
        ..with_columns(known.unwrap_or_else(|| vec![String::new(); width]), notation, replay)
    })
}

fn notation(sample: &VecDeque<(u64, StringRecord)>, has_semicolons: bool) -> Notation {
    let records = || sample.iter().map(|(_, record)| record);
    let is_grouped = |column| Notation::hints_at_grouping(records().filter_map(move |row| row.get(column)));
    let mut columns = 0..records().map(StringRecord::len).max().unwrap_or(0);
    match Notation::of(records().flatten()) {
        Notation::Point if has_semicolons && columns.any(is_grouped) => Notation::Unclear,
        shown => shown,
    }
}

/// Opens rows whose columns are known.
pub(super) fn with_columns(mut columns: Vec<String>, notation: Notation, mut next: impl Rows) -> Opened {
    let (width, mut record) = (columns.len(), StringRecord::new());
    let derived = Derived::extend(&mut columns);
    let all = columns.len();
    let read = move || {
        let mut batch = Batch::by_row(all, notation);
        while !batch.is_full()
            && let Some(line) = next(&mut record)?
        {
            let is_ragged =
                record.len() < width || (width..record.len()).any(|extra| !record[extra].trim().is_empty());
            if !is_blank(&record) {
                derived.iter().filter(|_| !is_ragged).for_each(|derived| derived.append(&mut record, width));
                batch.push(
                    line,
                    &record,
                    is_ragged.then(|| {
                        format!("the row has {} cells where the table has {width} columns", record.len())
                    }),
                );
            }
        }
        Ok(batch)
    };
    Opened { columns, has_header: true, read: Box::new(read) }
}

/// Whether the first row has words over most of the columns of numbers.
fn heads_numbers(rows: &[&StringRecord], notation: Notation) -> bool {
    let is_number = |row: &StringRecord, column| {
        row.get(column).is_some_and(|cell| matches!(notation.read(cell), Value::Number(_)))
    };
    let body = &rows[1..rows.len().min(30)];
    let numeric: Vec<usize> = (0..rows[0].len())
        .filter(|&column| body.iter().filter(|row| is_number(row, column)).count() * 2 > body.len())
        .collect();
    let named =
        numeric.iter().filter(|&&column| matches!(notation.read(&rows[0][column]), Value::Text(_))).count();
    named * 2 > numeric.len()
}

/// Whether a row numbers its columns from 0, as pandas does where they have no names.
fn counts_up(row: &StringRecord) -> bool {
    row.len() > 3 && row.iter().zip(0..row.len() - 1).all(|(cell, number)| cell.parse() == Ok(number))
}

/// Whether the first row is words that are neither addresses nor seen again in their columns.
fn reads_as_names(rows: &[&StringRecord], notation: Notation) -> bool {
    rows[0].iter().enumerate().filter(|(_, cell)| !cell.trim().is_empty()).all(|(column, cell)| {
        let is_address =
            cell.contains("://") || (cell.contains('.') && (rows[0].len() <= 2 || cell.contains('/')));
        let recurs = rows[1..].iter().any(|row| row.get(column) == Some(cell) && *row != rows[0]);
        matches!(notation.read(cell), Value::Text(_)) && !is_address && !recurs
    })
}

/// KDD Cup 1999 and NSL-KDD come without a header.
fn kdd_columns(first: &StringRecord, width: usize) -> Option<Vec<String>> {
    let is_kdd = (41..=43).contains(&width) && ["tcp", "udp", "icmp"].contains(&first[1].trim());
    is_kdd
        .then(|| KDD_COLUMNS.lines().chain(["label", "difficulty"]).take(width).map(str::to_owned).collect())
}
