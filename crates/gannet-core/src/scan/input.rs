//! Opening inputs, and cutting them into batches of records.

use std::io::Read;
use std::sync::Arc;

use gannet_io::{Chunk, Lines, Mailbox, ProxyLog, Source, Table};
use gannet_url::{LONGEST_URL, MOST_PAGE_LINKS, Url};

use super::logs::ContextColumns;
use super::records::Content;
use super::{InputFormat, Records, Scanner, links};
use crate::data::find_url;
use crate::table::Binding;
use crate::{Error, Result};

/// Endings of the files that people scan. Those that are top-level domains too must not pass for hosts.
const FILE_ENDINGS: &[&str] = &[
    "zip", "gz", "zst", "txt", "csv", "tsv", "json", "jsonl", "log", "list", "md", "data", "cap", "pcap",
    "eml",
];
const LARGEST_PAGE: u64 = 64 << 20;
const LINKS_A_BATCH: usize = 4096;
/// Few of the bytes of mail and logs are new URLs, and trees score URLs by the block.
const BULK_BATCH: usize = 1 << 19;

type Stream = Box<dyn Iterator<Item = Result<Records>> + Send>;

/// Makes records of an input that is read line by line.
pub(super) struct LineReader {
    file: Arc<str>,
    format: InputFormat,
    log: ProxyLog,
}

impl LineReader {
    /// `None` if `format` is not read line by line.
    pub fn new(scanner: &Scanner, file: &str, format: InputFormat) -> Result<Option<Self>> {
        scanner.url_judge()?;
        let has_lines = matches!(format, InputFormat::List | InputFormat::Text | InputFormat::ProxyLog);
        Ok(has_lines.then(|| Self { file: file.into(), format, log: ProxyLog::default() }))
    }

    /// The records of the next chunk, or those from `first_line` on.
    pub fn records(&mut self, mut chunk: Chunk, first_line: Option<u64>) -> Records {
        if let Some(line) = first_line {
            let rest = chunk.split_off(line);
            self.log.pass(&std::mem::replace(&mut chunk, rest));
        }
        let content = match self.format {
            InputFormat::List => Content::Lines(chunk),
            InputFormat::Text => Content::Prose(chunk),
            _ => {
                let before = Box::new(self.log.clone());
                self.log.pass(&chunk);
                Content::Log(chunk, before)
            }
        };
        Records::new(&self.file, content)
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
        self.open_some(inputs, format, Some)
    }

    /// Like [`Self::open_all`], but `offer` sees each opened file first, and may keep it.
    pub fn open_some(
        &self,
        inputs: &[String],
        format: Option<InputFormat>,
        mut offer: impl FnMut(Source) -> Option<Source> + Send,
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
                (file, true) => match Source::open(file).map(&mut offer) {
                    Ok(Some(source)) => self.open(source, format),
                    Ok(None) => return Box::new(std::iter::empty()),
                    Err(error) => Err(error.into()),
                },
                _ => {
                    let content = Content::Arguments(run.into_iter().map(|(url, _)| url).collect());
                    return Box::new([Ok(Records::new(&"arguments".into(), content))].into_iter());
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
                (url.is_address() || self.urls.iter().any(|judge| judge.lexicon.suffixes().could_exist(&url)))
                    && !(url.is_bare() && FILE_ENDINGS.contains(&ending))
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
        let known_column = self.table.as_ref().map(|judge| judge.model.schema.features[0].name.as_str());
        let format = format.unwrap_or_else(|| match self.urls {
            Some(_) => InputFormat::of(&source, known_column),
            None => InputFormat::Table,
        });
        if format == InputFormat::Table {
            return self.open_table(Table::new(source)?, inspect);
        }
        // A pipe may be slow, and is answered as its records come.
        let batch_size = if format.is_bulk() && source.is_file() { BULK_BATCH } else { 1 };
        let Some(mut reader) = LineReader::new(self, source.name(), format)? else {
            return if format == InputFormat::Mail {
                open_mail(source, batch_size)
            } else {
                open_page(source)
            };
        };
        Ok(Box::new(
            Lines::new(source, LONGEST_URL)?
                .at_least(batch_size)
                .map(move |chunk| Ok(reader.records(chunk?, None))),
        ))
    }

    fn open_table(
        &self,
        table: Table,
        inspect: impl FnOnce(&Table) -> gannet_io::Result<()>,
    ) -> Result<Stream> {
        let (file, columns) = (table.name().into(), ContextColumns::of(&table));
        let records = move |content| Records::new(&file, content);
        inspect(&table)?;
        let binding = self.table.as_ref().map(|judge| Binding::new(&judge.model.schema, &table));
        let wants_urls = self.urls.is_some() && !matches!(binding, Some(Ok(_)));
        let url_column = wants_urls.then(|| find_url(&table).or((table.columns().len() == 1).then_some(0)));
        match (binding, url_column.flatten()) {
            (Some(Ok(binding)), _) => {
                let binding = Arc::new(binding);
                Ok(Box::new(
                    table.map(move |batch| Ok(records(Content::Rows(batch?, binding.clone(), columns)))),
                ))
            }
            (_, Some(column)) => {
                Ok(Box::new(table.map(move |batch| Ok(records(Content::UrlColumn(batch?, column, columns))))))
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

fn open_mail(source: Source, batch_size: usize) -> Result<Stream> {
    let (file, mut mailbox) = (source.name().into(), Mailbox::new(source)?.peekable());
    Ok(Box::new(std::iter::from_fn(move || {
        let first = match mailbox.next()? {
            Ok(first) => first,
            Err(error) => return Some(Err(error.into())),
        };
        let (mut size, mut messages) = (first.size(), vec![first]);
        while size < batch_size
            && let Some(Ok(next)) = mailbox.next_if(|next| next.is_ok())
        {
            size += next.size();
            messages.push(next);
        }
        Some(Ok(Records::new(&file, Content::Messages(messages))))
    })))
}

fn open_page(source: Source) -> Result<Stream> {
    let (file, mut bytes): (Arc<str>, _) = (source.name().into(), Vec::new());
    let read = source.into_reader()?.take(LARGEST_PAGE + 1).read_to_end(&mut bytes);
    if read.map_err(|cause| Error::in_file(&file, cause))? as u64 > LARGEST_PAGE {
        return Err(Error::in_file(&file, "the page is larger than the limit of 64 MiB"));
    }
    let html = String::from_utf8_lossy(&bytes);
    // Threads take a small page each, and share the links of a large one.
    if html.len() < BULK_BATCH {
        return Ok(Box::new([Ok(Records::new(&file, Content::Page(html.into())))].into_iter()));
    }
    let mut links = links::in_page(&html).into_iter();
    if links.len() > MOST_PAGE_LINKS {
        return Err(Error::in_file(&file, "the page has more than the limit of 2 million links"));
    }
    let batches = 0..links.len().div_ceil(LINKS_A_BATCH).max(1);
    Ok(Box::new(
        batches.map(move |_| {
            Ok(Records::new(&file, Content::Links(links.by_ref().take(LINKS_A_BATCH).collect())))
        }),
    ))
}
