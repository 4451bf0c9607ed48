//! Judging the URLs and rows that clients send.

use std::borrow::Cow;
use std::io::Cursor;

use gannet_core::{InputFormat, Records, Row, Scanner, UrlPart};
use gannet_io::Source;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Service;
use super::reply::{JSON, Refusal, Reply, respond};
use crate::models::Models;
use crate::output::write_json_line;

/// The most URLs or rows in a request. An upload gives this many findings, and this many other rows.
pub const MOST_RECORDS: usize = 10_000;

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

#[derive(Serialize)]
struct WithParts<'r> {
    #[serde(flatten)]
    row: &'r Row<'r>,
    parts: Vec<UrlPart>,
}

/// `{"results": [...]}`, written as the rows come.
pub struct Results(Vec<u8>);

impl Results {
    pub fn new(rows: usize) -> Self {
        let mut text = Vec::with_capacity(16 + rows * 224);
        text.extend(br#"{"results":["#);
        Self(text)
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn push(&mut self, value: &impl Serialize) -> Reply<()> {
        write_json_line(value, &mut self.0).map_err(Refusal::internal)?;
        self.0.pop();
        self.0.push(b',');
        Ok(())
    }

    /// With the parts of its URL if a scanner is given to cut it.
    pub fn push_row(&mut self, row: &Row, cutter: Option<&Scanner>) -> Reply<()> {
        match cutter {
            Some(scanner) => self.push(&WithParts { row, parts: scanner.parts(row) }),
            None => self.push(row),
        }
    }

    pub fn finish(mut self, summary: Option<Value>) -> Reply {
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
        let ready = self.live.current();
        ready.scan(question.explain, |scanner| self.scan_with(ready.models(), scanner, question))
    }

    fn scan_with(
        &self,
        models: &Models,
        scanner: &Scanner,
        Question { url, urls, rows, parts, .. }: Question,
    ) -> Reply {
        let count = urls.as_ref().map(Vec::len).or(rows.as_ref().map(Vec::len)).unwrap_or(1);
        if count > MOST_RECORDS {
            return Err(Refusal::too_large(format!(
                "there are {count} records, and the limit is {MOST_RECORDS}"
            )));
        }
        let mut results = Results::new(count);
        let mut add = |rows: &[Row], records: Option<&Records>| {
            self.metrics.count_rows(models, rows, records);
            rows.iter().try_for_each(|row| results.push_row(row, parts.then_some(scanner)))
        };
        match (url.map(|url| vec![url]), urls, rows) {
            (Some(urls), None, None) | (None, Some(urls), None) => {
                let texts: Vec<&str> = urls.iter().map(|Text(url)| &**url).collect();
                add(&scanner.urls(&texts)?, None)?
            }
            (None, None, Some(rows)) if rows.is_empty() => {}
            (None, None, Some(rows)) => {
                let lines: String = rows.into_iter().map(|row| Value::from(row).to_string() + "\n").collect();
                let source = Source::from_reader("rows", Cursor::new(lines)).map_err(Refusal::unusable)?;
                for records in scanner.open(source, Some(InputFormat::Table))? {
                    let records = records?;
                    add(&scanner.scan(&records), Some(&records))?;
                }
            }
            _ => return Err(Refusal::malformed("give one of `urls`, `url` and `rows`")),
        }
        results.finish(None)
    }
}
