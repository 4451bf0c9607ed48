//! Telling what an input holds, from its name and its first bytes.

use gannet_io::{ProxyLog, Source};

const TABLE_ENDINGS: &[&str] = &["csv", "tsv", "jsonl", "ndjson", "arff"];
const MAIL_ENDINGS: &[&str] = &["eml", "mbox", "mbx", "msg"];
const PAGE_ENDINGS: &[&str] = &["html", "htm", "xhtml", "shtml", "svg"];
const PAGE_STARTS: &[&str] = &[
    "<!doctype html",
    "<!--",
    "<html",
    "<head",
    "<body",
    "<meta",
    "<script",
    "<div",
    "<table",
    "<svg",
    "<a ",
    "<p>",
];

/// How an input is laid out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InputFormat {
    /// One URL a line.
    List,
    /// A table in any format.
    Table,
    /// Prose, which is searched for links.
    Text,
    /// A web page.
    Html,
    /// A message, an mbox or an Outlook message.
    Mail,
    /// A Squid or W3C proxy log.
    ProxyLog,
}

impl InputFormat {
    /// `known_column` is one that a table for the model must have.
    pub(super) fn of(source: &Source, known_column: Option<&str>) -> Self {
        if source.is_mail() {
            return Self::Mail;
        }
        let Some(head) = source.head() else { return Self::Table };
        let head = String::from_utf8_lossy(&head[..head.len().min(1 << 16)]);
        let first_line = head.trim_start().split(['\n', '\r']).next().unwrap_or_default().to_lowercase();
        let name = source.name().to_lowercase();
        let is_named = |endings: &[&str]| {
            let mut last = name.rsplit_once('.').into_iter().flat_map(|(stem, last)| {
                [last].into_iter().chain(
                    stem.rsplit_once('.')
                        .map(|(_, inner)| inner)
                        .filter(|_| ["gz", "zst", "zip"].contains(&last)),
                )
            });
            last.any(|ending| endings.contains(&ending))
        };
        let mut cells = first_line.split([',', ';', '\t', '|']).map(|cell| cell.trim_matches([' ', '"']));
        let has_header = cells.clone().count() > 1
            && !first_line.contains('/')
            && cells
                .any(|cell| cell == "url" || known_column.is_some_and(|name| cell == name.to_lowercase()));
        let is_named_table = name.rsplit('.').take(2).any(|ending| TABLE_ENDINGS.contains(&ending));
        if ProxyLog::starts(&head) {
            Self::ProxyLog
        } else if is_named(PAGE_ENDINGS) || PAGE_STARTS.iter().any(|start| first_line.starts_with(start)) {
            Self::Html
        } else if has_header || first_line.starts_with("{\"") || is_named_table {
            Self::Table
        } else if is_named(MAIL_ENDINGS) {
            Self::Mail
        } else {
            Self::List
        }
    }

    /// Whether such inputs are searched for links, so that to find none is a result.
    pub fn is_searched(self) -> bool {
        matches!(self, Self::Text | Self::Html)
    }

    /// Whether such inputs are mostly harmless bulk, of which only the findings are of interest.
    pub fn is_bulk(self) -> bool {
        matches!(self, Self::Mail | Self::ProxyLog)
    }
}
