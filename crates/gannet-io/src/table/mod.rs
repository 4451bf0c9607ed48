//! Tables in any format, read as batches of rows under named columns.

mod arff;
mod batch;
mod delimited;
mod grid;
mod iscx;
mod json;
mod number;
mod parquet;
mod workbook;

pub use batch::{Batch, Texts, Value};
pub use grid::KDD_COLUMNS;

use std::collections::HashMap;
use std::sync::OnceLock;

use crate::error::Fault;
use crate::source::Content;
use crate::{Error, Result, Source, plain_name};

/// A batch closes at whichever of these it reaches first.
const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 1 << 21;

fn check_width(columns: usize) -> std::result::Result<(), Fault> {
    const MOST_COLUMNS: usize = 1 << 16;
    if columns > MOST_COLUMNS {
        Err(format!("it has {columns} columns, and the limit is {MOST_COLUMNS}").into())
    } else {
        Ok(())
    }
}

/// What each format provides.
struct Opened {
    columns: Vec<String>,
    has_header: bool,
    /// Gives an empty batch at the end.
    read: Box<dyn FnMut() -> std::result::Result<Batch, Fault> + Send>,
}

/// A table being read. It yields [`Batch`]es.
pub struct Table {
    name: String,
    opened: Opened,
    first: Option<Batch>,
    positions: HashMap<String, usize>,
    /// By plain name; `None` where columns share one.
    loose_positions: OnceLock<HashMap<String, Option<usize>>>,
}

impl Table {
    /// Opens a table by name, as [`Source::open`] does.
    pub fn open(name: &str) -> Result<Self> {
        Self::new(Source::open(name)?)
    }

    /// Reads the columns and the first rows of `source`.
    pub fn new(source: Source) -> Result<Self> {
        let open = |content| -> std::result::Result<_, Fault> {
            let mut opened = match content {
                Content::Capture(_) => return Err("it is a packet capture, not a table".into()),
                Content::Parquet(file) => parquet::open(file)?,
                Content::Workbook(file, sheet) => workbook::open(file, sheet.as_deref())?,
                Content::Text(text) if arff::starts(text.buffer()) => arff::open(text)?,
                Content::Text(text) if iscx::starts(text.buffer()) => iscx::open(text),
                Content::Text(text) if json::starts(text.buffer()) => json::open(text)?,
                Content::Text(text) => delimited::open(text)?,
            };
            check_width(opened.columns.len())?;
            opened.columns = distinct_names(&opened.columns);
            Ok(((opened.read)()?, opened))
        };
        let (first, opened) = open(source.content).map_err(|cause| Error::new(&source.name, cause))?;
        let positions = opened.columns.iter().cloned().zip(0..).collect();
        Ok(Self {
            name: source.name,
            opened,
            first: Some(first),
            positions,
            loose_positions: OnceLock::new(),
        })
    }

    /// The input's name, for messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The columns' names. One without a name is `column_N`, and a repeated name gets `.1`, `.2`.
    pub fn columns(&self) -> &[String] {
        &self.opened.columns
    }

    /// Whether the columns have real names.
    pub fn has_header(&self) -> bool {
        self.opened.has_header
    }

    /// The position of a column. Letter case and the marks between words count only if they must.
    pub fn position(&self, name: &str) -> Option<usize> {
        let loosely = || {
            let mut positions = HashMap::new();
            for (position, own) in self.columns().iter().enumerate() {
                positions
                    .entry(plain_name(own))
                    .and_modify(|shared| *shared = None)
                    .or_insert(Some(position));
            }
            positions
        };
        self.positions
            .get(name)
            .copied()
            .or_else(|| *self.loose_positions.get_or_init(loosely).get(&plain_name(name))?)
    }

    /// The position of a column that must be there.
    pub fn require(&self, name: &str) -> Result<usize> {
        self.position(name)
            .ok_or_else(|| self.error(format!("there is no column `{name}`; {}", self.describe_columns())))
    }

    /// A phrase that lists the columns, or the first and last of many.
    pub fn describe_columns(&self) -> String {
        match self.columns() {
            many if many.len() > 12 => {
                format!("the columns are {} ... {}", many[..6].join(", "), many[many.len() - 5..].join(", "))
            }
            few => format!("the columns are {}", few.join(", ")),
        }
    }

    /// The first rows, until iteration takes them.
    pub fn first_rows(&self) -> Option<&Batch> {
        self.first.as_ref()
    }

    /// An error in this table.
    pub fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(&self.name, cause)
    }
}

impl Iterator for Table {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        match self.first.take().map_or_else(&mut self.opened.read, Ok) {
            Ok(batch) => (batch.rows() > 0).then_some(Ok(batch)),
            Err(cause) => Some(Err(self.error(cause))),
        }
    }
}

fn distinct_names(names: &[String]) -> Vec<String> {
    let mut repeats = HashMap::new();
    let distinct = |(index, name): (usize, &String)| {
        let words: Vec<&str> = name.trim_start_matches('\u{feff}').split_whitespace().collect();
        let mut name = if words.is_empty() { format!("column_{}", index + 1) } else { words.join(" ") };
        while let Some(count) = repeats.get_mut(&name) {
            *count += 1;
            name = format!("{name}.{count}");
        }
        repeats.insert(name.clone(), 0);
        name
    };
    names.iter().enumerate().map(distinct).collect()
}
