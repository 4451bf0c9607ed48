//! Some rows of a table.

use std::borrow::Cow;
use std::sync::LazyLock;

use super::number::Notation;
use super::{BATCH_BYTES, BATCH_ROWS};

/// What a cell holds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value<'a> {
    /// Nothing, or a word for nothing such as `NA`, `?` or `-`.
    Missing,
    /// A number. `true` and `false` are 1 and 0.
    Number(f64),
    /// Anything else.
    Text(&'a str),
}

/// Texts stored end to end.
#[derive(Debug, Default)]
pub struct Texts {
    text: String,
    ends: Vec<usize>,
}

impl Texts {
    /// Adds a text.
    pub fn push(&mut self, cell: &str) {
        self.text.push_str(cell);
        self.ends.push(self.text.len());
    }

    /// The text that was added after `index` others.
    #[inline]
    pub fn get(&self, index: usize) -> &str {
        &self.text[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }
}

#[derive(Debug)]
pub(super) enum Column {
    /// NaN is missing.
    Numbers(Vec<f64>),
    Texts(Texts),
    /// Numbers, with the texts that they would not give: exact integers, or times.
    Spelled {
        numbers: Vec<f64>,
        texts: Texts,
        is_time: bool,
    },
}

#[derive(Debug)]
enum Cells {
    ByRow {
        texts: Texts,
        width: usize,
    },
    ByColumn(Vec<Column>),
    /// Rows that are parsed by the first thread to need them, and not by the one that reads the file.
    Deferred(Box<LazyLock<Batch, Box<dyn FnOnce() -> Batch + Send>>>),
}

/// Consecutive rows of a table.
#[derive(Debug)]
pub struct Batch {
    cells: Cells,
    notation: Notation,
    lines: Vec<u64>,
    /// Sorted by row.
    faults: Vec<(usize, String)>,
}

impl Batch {
    pub(super) fn by_row(width: usize, notation: Notation) -> Self {
        Self {
            cells: Cells::ByRow { texts: Texts::default(), width },
            notation,
            lines: Vec::new(),
            faults: Vec::new(),
        }
    }

    pub(super) fn by_column(columns: Vec<Column>, lines: std::ops::Range<u64>) -> Self {
        Self {
            cells: Cells::ByColumn(columns),
            notation: Notation::Point,
            lines: lines.collect(),
            faults: Vec::new(),
        }
    }

    /// `parse` must give one row for each of `lines`.
    pub(super) fn deferred(lines: Vec<u64>, parse: impl FnOnce() -> Self + Send + 'static) -> Self {
        let cells = Cells::Deferred(Box::new(LazyLock::new(Box::new(parse))));
        Self { cells, notation: Notation::Point, lines, faults: Vec::new() }
    }

    #[inline]
    fn parsed(&self) -> &Self {
        if let Cells::Deferred(batch) = &self.cells { batch } else { self }
    }

    pub(super) fn is_full(&self) -> bool {
        self.rows() >= BATCH_ROWS
            || matches!(&self.cells, Cells::ByRow { texts, .. } if texts.text.len() + texts.ends.len() >= BATCH_BYTES)
    }

    /// Adds a row, cut or padded to the table's width.
    pub(super) fn push(&mut self, line: u64, record: &csv::StringRecord, fault: Option<String>) {
        let Cells::ByRow { texts, width } = &mut self.cells else {
            unreachable!("only text formats push rows")
        };
        let (start, kept) = (texts.text.len(), record.len().min(*width));
        let end_of = |cell: usize| record.range(cell).map_or(0, |range| range.end);
        texts.text.push_str(&record.as_slice()[..end_of(kept.saturating_sub(1))]);
        texts.ends.extend((0..kept).map(|cell| start + end_of(cell)));
        (kept..*width).for_each(|_| texts.push(""));
        self.faults.extend(fault.map(|fault| (self.lines.len(), fault)));
        self.lines.push(line);
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    /// The line of the file that a row is on, or its number where the format has no lines.
    pub fn line(&self, row: usize) -> u64 {
        self.lines[row]
    }

    /// The rows that are malformed as a whole, each with its cause.
    pub fn faults(&self) -> &[(usize, String)] {
        &self.parsed().faults
    }

    #[inline(always)]
    fn cell(&self, row: usize, column: usize) -> Result<&str, f64> {
        match &self.parsed().cells {
            Cells::Deferred(_) => unreachable!("a batch is deferred only once"),
            Cells::ByRow { texts, width } => Ok(texts.get(row * width + column)),
            Cells::ByColumn(columns) => match &columns[column] {
                Column::Texts(texts) => Ok(texts.get(row)),
                Column::Numbers(numbers) | Column::Spelled { numbers, .. } => Err(numbers[row]),
            },
        }
    }

    fn typed(&self, column: usize) -> Option<&Column> {
        if let Cells::ByColumn(columns) = &self.cells { columns.get(column) } else { None }
    }

    /// Whether the file says that a column's numbers are times, which [`Self::text`] then gives.
    pub fn is_time(&self, column: usize) -> bool {
        matches!(self.typed(column), Some(Column::Spelled { is_time: true, .. }))
    }

    /// A cell as text, without blanks around it.
    #[inline]
    pub fn text(&self, row: usize, column: usize) -> Cow<'_, str> {
        match self.cell(row, column) {
            Ok(text) => text.trim().into(),
            Err(_) if let Some(Column::Spelled { texts, .. }) = self.typed(column) => texts.get(row).into(),
            Err(number) if number.is_nan() => "".into(),
            Err(number) => number.to_string().into(),
        }
    }

    /// A cell as a value.
    #[inline]
    pub fn value(&self, row: usize, column: usize) -> Value<'_> {
        match self.cell(row, column) {
            Ok(text) => self.notation.read(text),
            Err(number) if number.is_nan() => Value::Missing,
            Err(number) => Value::Number(number),
        }
    }
}
