//! Judging the URLs, rows and files that clients send.

use std::borrow::Cow;
use std::io::Cursor;
use std::time::{Duration, Instant};

use clap::ValueEnum;
use gannet_core::{InputFormat, Row, Scanner, UrlPart, Verdict};
use gannet_io::Source;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Service;
use super::body::Body;
use super::reply::{JSON, Refusal, Reply, respond};
use crate::output::write_json_line;
use crate::selection::{Counts, Layout, Selection};

/// The most URLs or rows in a request. An upload gives this many benign rows, and this many others.
const MOST_RECORDS: usize = 10_000;
const MOST_UNPACKED_MEBIBYTES: u64 = 1024;
const LONGEST_SCAN: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
struct Text<'b>(#[serde(borrow)] Cow<'b, str>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"an object such as {"urls": ["https://example.com"]}"#)]
struct Question<'b> {
    #[serde(borrow)]
    url: Option<Text<'b>>,
    #[serde(borrow)]
    urls: Option<Vec<Text<'b>>>,
    rows: Option<Vec<Map<String, Value>>>,
    #[serde(default)]
    explain: bool,
    #[serde(default)]
    parts: bool,
}

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
pub struct UploadQuery {
    name: Option<String>,
    format: Option<String>,
    all: bool,
    explain: bool,
    parts: bool,
}

#[derive(Serialize)]
struct WithParts<'r> {
    #[serde(flatten)]
    row: &'r Row<'r>,
    parts: Vec<UrlPart>,
}

/// `{"results": [...]}`, written as the rows come.
struct Results(Vec<u8>);

impl Results {
    fn new(rows: usize) -> Self {
        let mut text = Vec::with_capacity(16 + rows * 224);
        text.extend(br#"{"results":["#);
        Self(text)
    }

    fn push(&mut self, value: &impl Serialize) -> Reply<()> {
        write_json_line(value, &mut self.0).map_err(Refusal::internal)?;
        self.0.pop();
        self.0.push(b',');
        Ok(())
    }

    /// With the parts of its URL if a scanner is given to cut it.
    fn push_row(&mut self, row: &Row, cutter: Option<&Scanner>) -> Reply<()> {
        match cutter {
            Some(scanner) => self.push(&WithParts { row, parts: scanner.parts(row) }),
            None => self.push(row),
        }
    }

    fn finish(mut self, summary: Option<Value>) -> Reply {
        self.0.pop_if(|last| *last == b',');
        self.0.push(b']');
        if let Some(summary) = summary {
            self.0.extend(br#","summary":"#);
            self.push(&summary)?;
            self.0.pop();
        }
        self.0.extend(b"}\n");
        Ok(respond(JSON, self.0))
    }
}

impl Service {
    pub(super) fn scan(&self, body: &[u8]) -> Reply {
        let question: Question = serde_json::from_slice(body).map_err(Refusal::malformed)?;
        self.live.current().scan(question.explain, |scanner| self.scan_with(scanner, question))
    }

    fn scan_with(&self, scanner: &Scanner, Question { url, urls, rows, parts, .. }: Question) -> Reply {
        let count = urls.as_ref().map(Vec::len).or(rows.as_ref().map(Vec::len)).unwrap_or(1);
        if count > MOST_RECORDS {
            return Err(Refusal::too_large(format!(
                "there are {count} records, and the limit is {MOST_RECORDS}"
            )));
        }
        let mut results = Results::new(count);
        let mut add = |rows: &[Row]| {
            self.metrics.count_rows(rows);
            rows.iter().try_for_each(|row| results.push_row(row, parts.then_some(scanner)))
        };
        match (url.map(|url| vec![url]), urls, rows) {
            (Some(urls), None, None) | (None, Some(urls), None) => {
                let texts: Vec<&str> = urls.iter().map(|Text(url)| &**url).collect();
                add(&scanner.urls(&texts).map_err(Refusal::unusable)?)?
            }
            (None, None, Some(rows)) if rows.is_empty() => {}
            (None, None, Some(rows)) => {
                let lines: String = rows.into_iter().map(|row| Value::from(row).to_string() + "\n").collect();
                let source = Source::from_reader("rows", Cursor::new(lines)).map_err(Refusal::unusable)?;
                for records in scanner.open(source, Some(InputFormat::Table)).map_err(Refusal::unusable)? {
                    add(&scanner.scan(&records.map_err(Refusal::unusable)?))?;
                }
            }
            _ => return Err(Refusal::malformed("give one of `urls`, `url` and `rows`")),
        }
        results.finish(None)
    }

    pub(super) fn scan_file(&self, query: UploadQuery, body: Body) -> Reply {
        let ready = self.live.current();
        ready.scan(query.explain, |scanner| self.scan_file_with(ready.models(), scanner, query, body))
    }

    fn scan_file_with(
        &self,
        _models: &crate::models::Models,
        scanner: &Scanner,
        query: UploadQuery,
        body: Body,
    ) -> Reply {
        let layout = query.format.map(|name| Layout::from_str(&name, true)).transpose();
        let layout = layout.map_err(|cause| Refusal::malformed(format!("format: {cause}")))?;
        let name = query.name.as_deref().unwrap_or("upload");
        if name.len() > 255 {
            return Err(Refusal::malformed("the name is longer than the limit of 255 bytes"));
        }
        let source = Source::from_upload(name, Cursor::new(body), MOST_UNPACKED_MEBIBYTES)
            .map_err(Refusal::unusable)?;
        let (start, selection) = (Instant::now(), if query.all { Selection::All } else { Selection::Usual });
        let (mut results, mut counts, mut room) = (Results::new(0), Counts::default(), Room::default());
        let mut has_searched = false;
        for records in scanner.open(source, layout.and_then(Layout::format)).map_err(Refusal::unusable)? {
            if start.elapsed() > LONGEST_SCAN {
                return Err(Refusal::too_large(
                    "the file takes more than the limit of 60 seconds; use `gannet scan`",
                ));
            }
            let records = records.map_err(Refusal::unusable)?;
            let (rows, format) = (scanner.scan(&records), records.format());
            self.metrics.count_rows(&rows);
            counts.add(Counts::of(&rows, format));
            has_searched |= format.is_searched();
            for row in rows.iter().filter(|row| selection.shows(row, format) && room.take(row.verdict)) {
                results.push_row(row, query.parts.then_some(scanner))?;
            }
        }
        if counts.valid() == 0 && !(has_searched && counts.invalid == 0) {
            return Err(Refusal::unusable(format!("no record was valid: {counts}")));
        }
        let mut summary = json!(counts);
        summary["left_out"] = room.left_out.into();
        results.finish(Some(summary))
    }
}

/// Keeps an upload's results within the limit, so that no mass of other rows crowds out a finding.
#[derive(Default)]
struct Room {
    /// Of findings, and of the other rows.
    taken: [usize; 2],
    left_out: u64,
}

impl Room {
    fn take(&mut self, verdict: Verdict) -> bool {
        let taken = &mut self.taken[usize::from(verdict != Verdict::Malicious)];
        *taken += 1;
        self.left_out += u64::from(*taken > MOST_RECORDS);
        *taken <= MOST_RECORDS
    }
}
