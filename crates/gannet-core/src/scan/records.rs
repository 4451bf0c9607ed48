//! Batches of records, and the URLs in them.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use gannet_io::{Batch, Chunk, ProxyLog, RawMessage};
use gannet_url::{Link, SuffixList};

use super::logs::ContextColumns;
use super::{InputFormat, links, logs, mail};
use crate::table::{Binding, Reading};

/// Finding links is no feature, so it goes by today's list and not by a model's.
pub(super) static SUFFIXES: LazyLock<SuffixList> = LazyLock::new(|| SuffixList::new(SuffixList::CURRENT));

/// A batch of records, ready to be scanned on any thread.
pub struct Records {
    file: Arc<str>,
    pub(super) content: Content,
}

pub(super) enum Content {
    Arguments(Vec<String>),
    Lines(Chunk),
    Prose(Chunk),
    Page(String),
    /// Some links of a large page, each with its line.
    Links(Vec<(Link<'static>, u64)>),
    Messages(Vec<RawMessage>),
    /// With what the log's earlier lines have declared.
    Log(Chunk, Box<ProxyLog>),
    UrlColumn(Batch, usize, ContextColumns),
    Rows(Batch, Arc<Binding>, ContextColumns),
}

pub(crate) struct UrlText<'t> {
    pub text: Cow<'t, str>,
    pub line: Option<u64>,
    pub fault: Option<String>,
}

impl<'t> UrlText<'t> {
    pub(super) fn new(text: impl Into<Cow<'t, str>>, line: Option<u64>) -> Self {
        Self { text: text.into(), line, fault: None }
    }
}

impl Records {
    pub(super) fn new(file: &Arc<str>, content: Content) -> Self {
        Self { file: file.clone(), content }
    }

    /// The kind of input that they come from.
    pub fn format(&self) -> InputFormat {
        match self.content {
            Content::Arguments(_) | Content::Lines(_) => InputFormat::List,
            Content::Prose(_) => InputFormat::Text,
            Content::Page(_) | Content::Links(_) => InputFormat::Html,
            Content::Messages(_) => InputFormat::Mail,
            Content::Log(..) => InputFormat::ProxyLog,
            Content::UrlColumn(..) | Content::Rows(..) => InputFormat::Table,
        }
    }

    pub(crate) fn file(&self) -> &str {
        &self.file
    }

    pub(crate) fn batch(&self) -> Option<&Batch> {
        if let Content::UrlColumn(batch, ..) | Content::Rows(batch, ..) = &self.content {
            Some(batch)
        } else {
            None
        }
    }

    /// The features of table rows.
    pub(crate) fn reading(&self) -> Option<Reading> {
        if let Content::Rows(batch, binding, _) = &self.content { Some(binding.read(batch)) } else { None }
    }

    pub(crate) fn urls(&self) -> Vec<UrlText<'_>> {
        match &self.content {
            Content::Arguments(arguments) => {
                arguments.iter().map(|argument| UrlText::new(argument, None)).collect()
            }
            Content::Lines(chunk) => {
                chunk.lines().map(|(number, line)| UrlText::new(line, Some(number))).collect()
            }
            Content::Prose(chunk) => links::in_prose(chunk),
            Content::Page(html) => links::in_page(html)
                .into_iter()
                .map(|(link, line)| UrlText::new(link.url, Some(line)))
                .collect(),
            Content::Links(links) => {
                links.iter().map(|(link, line)| UrlText::new(&*link.url, Some(*line))).collect()
            }
            Content::Messages(messages) => {
                let of_message = |raw: &RawMessage| {
                    let line = Some(raw.line);
                    mail::links(&mut raw.parse()).into_iter().map(move |link| UrlText::new(link.url, line))
                };
                messages.iter().flat_map(of_message).collect()
            }
            Content::Log(chunk, log) => logs::requests(chunk, log).0,
            Content::Rows(..) => Vec::new(),
            Content::UrlColumn(batch, column, _) => {
                let mut texts: Vec<_> = (0..batch.rows())
                    .map(|row| UrlText::new(batch.text(row, *column), Some(batch.line(row))))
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
