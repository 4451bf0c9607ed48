//! Telling what an input holds, and cutting it into batches of records.

use std::borrow::Cow;
use std::sync::Arc;

use gannet_io::{Batch, Chunk, Lines, Source, Table};
use gannet_url::{LONGEST_URL, Url};

use super::Scanner;
use crate::data::find_url;
use crate::table::Binding;
use crate::{Error, Result};

/// Endings of the files that people scan. Those that are top-level domains too must not pass for hosts.
const FILE_ENDINGS: &[&str] = &[
    "zip", "gz", "zst", "txt", "csv", "tsv", "json", "jsonl", "log", "list", "md", "data", "cap", "pcap",
    "eml",
];
const TABLE_ENDINGS: &[&str] = &["csv", "tsv", "jsonl", "ndjson", "arff"];
const RESERVED_ENDINGS: &[&str] = &["example", "test", "invalid", "local", "localhost", "internal"];

/// How an input is laid out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InputFormat {
    /// One URL a line.
    List,
    /// A table in any format.
    Table,
}

/// A batch of records, ready to be scanned on any thread.
pub struct Records {
    file: Arc<str>,
    pub(super) content: Content,
}

pub(super) enum Content {
    Arguments(Vec<String>),
    Lines(Chunk),
    UrlColumn(Batch, usize),
    Rows(Batch, Arc<Binding>),
}

pub(crate) struct UrlText<'t> {
    pub text: Cow<'t, str>,
    pub line: Option<u64>,
    pub fault: Option<String>,
}

type Stream = Box<dyn Iterator<Item = Result<Records>> + Send>;

impl Records {
    pub(crate) fn file(&self) -> &str {
        &self.file
    }

    pub(crate) fn batch(&self) -> Option<&Batch> {
        if let Content::UrlColumn(batch, _) | Content::Rows(batch, _) = &self.content {
            Some(batch)
        } else {
            None
        }
    }

    pub(crate) fn urls(&self) -> Vec<UrlText<'_>> {
        let text = |text, line| UrlText { text, line, fault: None };
        match &self.content {
            Content::Arguments(arguments) => {
                arguments.iter().map(|argument| text(argument.into(), None)).collect()
            }
            Content::Lines(chunk) => {
                chunk.lines().map(|(number, line)| text(line.into(), Some(number))).collect()
            }
            Content::Rows(..) => Vec::new(),
            Content::UrlColumn(batch, column) => {
                let mut texts: Vec<_> = (0..batch.rows())
                    .map(|row| text(batch.text(row, *column), Some(batch.line(row))))
                    .collect();
                for text in texts.iter_mut().filter(|text| text.text.contains('\n')) {
                    text.fault = Some("the cell spans several lines; is a quote left open?".into());
                }
                batch.faults().iter().for_each(|(row, fault)| texts[*row].fault = Some(fault.clone()));
                texts
            }
        }
    }
}

impl Scanner<'_> {
    /// Opens inputs that are each a file, `-` or a URL. Anything that is none of these is refused
    /// before any record is read, so a mistyped file name never passes as a harmless host.
    pub fn open_all(
        &self,
        inputs: &[String],
        format: Option<InputFormat>,
    ) -> Result<impl Iterator<Item = Result<Records>> + Send> {
        let is_file: Vec<bool> = inputs.iter().map(|input| self.is_file(input)).collect::<Result<_>>()?;
        let runs: Vec<Vec<(String, bool)>> = inputs
            .iter()
            .cloned()
            .zip(is_file)
            .collect::<Vec<_>>()
            .chunk_by(|a, b| !a.1 && !b.1)
            .map(<[_]>::to_vec)
            .collect();
        Ok(runs.into_iter().flat_map(move |run| -> Stream {
            let opened = match &run[0] {
                (file, true) => {
                    Source::open(file).map_err(Error::from).and_then(|source| self.open(source, format))
                }
                _ => {
                    let content = Content::Arguments(run.into_iter().map(|(url, _)| url).collect());
                    return Box::new([Ok(Records { file: "arguments".into(), content })].into_iter());
                }
            };
            opened.unwrap_or_else(|error| Box::new([Err(error)].into_iter()))
        }))
    }

    fn is_file(&self, input: &str) -> Result<bool> {
        if Source::exists(input) {
            return Ok(true);
        }
        let is_url = Url::has_scheme(input)
            || Url::parse(input).is_ok_and(|url| {
                let ending = url.host().rsplit('.').next().unwrap_or_default();
                let is_known = self.urls.iter().any(|judge| judge.lexicon.suffixes().knows_top_level(ending));
                url.is_address()
                    || ((is_known || RESERVED_ENDINGS.contains(&ending))
                        && !(url.is_bare() && FILE_ENDINGS.contains(&ending)))
            });
        match is_url {
            true => self.url_judge().map(|_| false),
            false => {
                Err(Error::in_file(input, "there is no such file; if it is a URL, write it with http://"))
            }
        }
    }

    /// Opens one input. Unless `format` is given, its name and its first line tell what it holds.
    pub fn open(&self, source: Source, format: Option<InputFormat>) -> Result<Stream> {
        self.open_with(source, format, |_| Ok(()))
    }

    /// Like [`Self::open`]; `inspect` sees the input if it is a table.
    pub(crate) fn open_with(
        &self,
        source: Source,
        format: Option<InputFormat>,
        inspect: impl FnOnce(&Table) -> gannet_io::Result<()>,
    ) -> Result<Stream> {
        let file: Arc<str> = source.name().into();
        let is_table = format.map_or(
            self.urls.is_none()
                || looks_like_table(
                    &source,
                    self.table.as_ref().map(|judge| judge.model.schema.features[0].name.as_str()),
                ),
            |format| format == InputFormat::Table,
        );
        let records = move |content| Records { file: file.clone(), content };
        if !is_table {
            self.url_judge()?;
            return Ok(Box::new(
                Lines::new(source, LONGEST_URL)?.map(move |chunk| Ok(records(Content::Lines(chunk?)))),
            ));
        }
        let table = Table::new(source)?;
        inspect(&table)?;
        let url_column =
            find_url(&table).or((table.columns().len() == 1).then_some(0)).filter(|_| self.urls.is_some());
        match (self.table.as_ref().map(|judge| Binding::new(&judge.model.schema, &table)), url_column) {
            (Some(Ok(binding)), _) => {
                let binding = Arc::new(binding);
                Ok(Box::new(table.map(move |batch| Ok(records(Content::Rows(batch?, binding.clone()))))))
            }
            (_, Some(column)) => {
                Ok(Box::new(table.map(move |batch| Ok(records(Content::UrlColumn(batch?, column))))))
            }
            (Some(Err(unbound)), None) => Err(unbound),
            (None, None) => Err(table
                .error(format!(
                    "no column holds URLs, and other tables need --model; {}",
                    table.describe_columns()
                ))
                .into()),
        }
    }
}

/// `known_column` is one that a table for the model must have.
fn looks_like_table(source: &Source, known_column: Option<&str>) -> bool {
    let Some(head) = source.head() else { return true };
    let name = source.name().to_lowercase();
    let first_line = String::from_utf8_lossy(
        head.trim_ascii_start().split(|&byte| byte == b'\n' || byte == b'\r').next().unwrap_or_default(),
    )
    .to_lowercase();
    let mut cells = first_line.split([',', ';', '\t', '|']).map(|cell| cell.trim_matches([' ', '"']));
    let has_header = cells.clone().count() > 1
        && !first_line.contains('/')
        && cells.any(|cell| cell == "url" || known_column.is_some_and(|name| cell == name.to_lowercase()));
    has_header
        || first_line.starts_with("{\"")
        || name.rsplit('.').take(2).any(|ending| TABLE_ENDINGS.contains(&ending))
}
