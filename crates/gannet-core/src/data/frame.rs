//! Labelled files, read whole into memory in one pass.

use foldhash::HashMap;
use gannet_io::{Batch, Table, Texts, Value};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::roles::Roles;
use super::{Classes, DataOptions, day_number};
use crate::error::excerpt;
use crate::{Error, Progress, Result};

/// Distinct texts, numbered as they come.
#[derive(Debug, Default)]
pub(crate) struct Dictionary {
    pub texts: Vec<String>,
    codes: HashMap<String, u32>,
}

impl Dictionary {
    pub fn code(&mut self, text: &str) -> u32 {
        self.codes.get(text).copied().unwrap_or_else(|| {
            self.codes.insert(text.to_owned(), self.texts.len() as u32);
            self.texts.push(text.to_owned());
            self.texts.len() as u32 - 1
        })
    }
}

/// A feature column before it is known to hold numbers or categories.
#[derive(Debug, Default)]
pub(crate) struct Column {
    pub name: String,
    /// Its place in the first file.
    pub position: usize,
    /// NaN where the cell is missing or text.
    pub numbers: Vec<f32>,
    /// The row and code of each text cell.
    pub texts: Vec<(u32, u32)>,
    pub dictionary: Dictionary,
}

impl Column {
    /// Times are taken as text, as in every other format, unless the column `is_kept`.
    fn extend(&mut self, batch: &Batch, column: usize, is_kept: bool) {
        let is_time = batch.is_time(column) && !is_kept;
        for row in 0..batch.rows() {
            let time = is_time.then(|| batch.text(row, column)).filter(|time| !time.is_empty());
            let value = time.as_deref().map_or_else(|| batch.value(row, column), Value::Text);
            if let Value::Text(text) = value {
                self.texts.push((self.numbers.len() as u32, self.dictionary.code(text)));
            }
            self.numbers.push(if let Value::Number(number) = value { number as f32 } else { f32::NAN });
        }
    }
}

/// Files whose columns are understood but whose rows are not yet read.
pub(crate) struct Plan<'o> {
    pub roles: Roles,
    first: Table,
    other_files: &'o [String],
    options: &'o DataOptions,
}

pub(crate) struct Frame {
    pub roles: Roles,
    pub label_column: String,
    pub classes: Classes,
    pub labels: Vec<u32>,
    pub weights: Vec<f32>,
    pub groups: Option<Vec<u64>>,
    pub columns: Vec<Column>,
    pub urls: Texts,
    pub payloads: Vec<Vec<u8>>,
    /// The names of all the first file's columns.
    pub names: Vec<String>,
    /// Zero where a row has no date.
    pub days: Vec<u32>,
    pub sources: Vec<u32>,
    pub source_names: Dictionary,
    lines: Vec<u64>,
    /// Each file's name and first row.
    files: Vec<(String, usize)>,
}

impl Frame {
    pub fn plan<'o>(files: &'o [String], options: &'o DataOptions) -> Result<Plan<'o>> {
        let (first, other_files) = files.split_first().ok_or(Error::Refused("no data was given".into()))?;
        let first = Table::open(first)?;
        Ok(Plan { roles: Roles::new(&first, options)?, first, other_files, options })
    }

    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    pub fn rows_of_first_file(&self) -> usize {
        self.files.get(1).map_or(self.rows(), |second| second.1)
    }

    pub fn line(&self, row: usize) -> u64 {
        self.lines[row]
    }

    /// An error at a row.
    pub fn error(&self, row: usize, cause: impl std::fmt::Display) -> Error {
        let file = self.files.iter().rfind(|&&(_, first)| first <= row).map_or("", |(name, _)| name);
        Error::in_file(file, format!("line {}{cause}", self.lines[row]))
    }

    /// Adds a batch, whose columns lie at `place` of their positions in the first file.
    fn append(
        &mut self,
        batch: &Batch,
        place: &[usize],
        names: &[String],
        spellings: &mut Dictionary,
    ) -> Result<()> {
        let start = self.rows();
        self.lines.extend((0..batch.rows()).map(|row| batch.line(row)));
        if let Some((row, fault)) = batch.faults().first() {
            return Err(self.error(start + row, format!(": {fault}")));
        }
        self.columns.par_iter_mut().for_each(|column| {
            column.extend(batch, place[column.position], self.roles.kept.contains(&column.position))
        });
        for row in 0..batch.rows() {
            if let Err((column, cause)) = self.append_roles(batch, row, place, spellings) {
                let cell = excerpt(&batch.text(row, place[column]), 40);
                return Err(
                    self.error(start + row, format!(", column `{}`: `{cell}` {cause}", names[column]))
                );
            }
        }
        Ok(())
    }

    fn append_roles(
        &mut self,
        batch: &Batch,
        row: usize,
        place: &[usize],
        spellings: &mut Dictionary,
    ) -> std::result::Result<(), (usize, &'static str)> {
        let text = |column: usize| batch.text(row, place[column]);
        let is_missing = |column: usize| batch.value(row, place[column]) == Value::Missing;
        let (Roles { label, weight, group, url, date, source, schema, .. }, known) =
            (&self.roles, spellings.texts.len());
        self.labels.push(spellings.code(&text(*label)));
        if spellings.texts.len() > known && is_missing(*label) && !text(*label).eq_ignore_ascii_case("none") {
            return Err((*label, "is no label; every row needs one"));
        }
        self.weights.push(match weight.map(|column| (column, batch.value(row, place[column]))) {
            None => 1.0,
            Some((_, Value::Number(weight))) if (0.0..1e12).contains(&weight) => weight as f32,
            Some((column, _)) => return Err((column, "is no weight, which is a number from 0 to 1e12")),
        });
        if let Some((groups, column)) = self.groups.as_mut().zip(*group) {
            groups.push(if is_missing(column) {
                groups.len() as u64
            } else {
                xxh3_64(text(column).as_bytes())
            });
        }
        if let Some(columns) = &self.roles.payload {
            self.payloads.push(columns.read(batch, row, |column| place[column])?);
        }
        if let Some(column) = url.filter(|_| schema.is_of_urls()) {
            self.urls.push(&text(column));
            self.sources.push(self.source_names.code(&source.map_or_default(text)));
            self.days.push(match date.map(|column| (column, day_number(&text(column)))) {
                Some((column, None)) if !is_missing(column) => {
                    return Err((column, "is no date that can be read without guessing; write it as 2025-01-31, or --drop the column"));
                }
                day => day.and_then(|(_, day)| day).unwrap_or(0),
            });
        }
        Ok(())
    }
}

impl Plan<'_> {
    pub fn is_urls(&self) -> bool {
        self.roles.schema.is_of_urls()
    }

    pub fn read(self, progress: &dyn Progress) -> Result<Frame> {
        let (names, binary) = (self.first.columns().to_vec(), self.is_urls() || self.options.binary);
        let Roles { label, weight, group, url, date, source, ref features, .. } = self.roles;
        let needed: Vec<usize> = [Some(label), weight, group, url.filter(|_| self.is_urls()), date, source]
            .into_iter()
            .flatten()
            .chain(features.clone())
            .chain(self.roles.payload.iter().flat_map(|columns| columns.positions()))
            .collect();
        let mut frame = Frame {
            label_column: names[label].clone(),
            columns: features
                .iter()
                .map(|&position| Column { name: names[position].clone(), position, ..Column::default() })
                .collect(),
            groups: group.map(|_| Vec::new()),
            roles: self.roles,
            classes: Classes::of_urls(),
            labels: Vec::new(),
            weights: Vec::new(),
            urls: Texts::default(),
            payloads: Vec::new(),
            names: names.clone(),
            days: Vec::new(),
            sources: Vec::new(),
            source_names: Dictionary::default(),
            lines: Vec::new(),
            files: Vec::new(),
        };
        for name in &frame.roles.unused {
            progress.note(&format!(
                "ignored the column `{name}` (--schema table learns from columns, not from raw URLs)"
            ));
        }
        let mut spellings = Dictionary::default();
        for table in [Ok(self.first)].into_iter().chain(self.other_files.iter().map(|file| Table::open(file)))
        {
            let mut table = table?;
            progress.stage(&format!("reading {}", table.name()));
            let mut place = vec![0; names.len()];
            for &column in &needed {
                place[column] = table.require(&names[column])?;
            }
            frame.files.push((table.name().to_owned(), frame.rows()));
            let mut next = table.next();
            while let Some(batch) = next.transpose()? {
                let appended;
                (next, appended) =
                    rayon::join(|| table.next(), || frame.append(&batch, &place, &names, &mut spellings));
                appended?;
            }
        }
        let (classes, class_of) = Classes::new(&spellings.texts, &frame.label_column, self.options, binary)
            .map_err(|cause| Error::in_file(&frame.files[0].0, cause))?;
        if self.options.positive.is_empty() && spellings.texts.len() > 2 {
            progress.note(&format!("the labels read as threats are {}", classes.threat_labels()));
        }
        frame.labels.iter_mut().for_each(|label| *label = class_of[*label as usize]);
        Ok(Frame { classes, ..frame })
    }
}
