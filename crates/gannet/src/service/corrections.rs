//! Analysts' corrections, kept as a labelled table in JSON Lines that `gannet train` reads.
//!
//! A new URL is appended, and a changed label rewrites the table, so each URL stands in it once.
//! Either is on the disk before it is acknowledged. Nothing is held in memory, so the file may be
//! moved away at any time, and several services may share it.

use std::fs::{File, OpenOptions};
use std::io::{Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use gannet_core::Verdict;
use gannet_io::Time;
use hyper::StatusCode;
use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::Service;
use super::reply::{Refusal, Reply, json};
use crate::output::write_json_line;

const FORMAT: &str = "gannet-corrections/1";
const LONGEST_URL: usize = 64 << 10;

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Label {
    Benign,
    Malicious,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    url: String,
    label: Label,
}

/// The stored form. A column of numbers, or a third of free text, would make `train` take the
/// file for a table of features and not of URLs.
#[derive(Serialize)]
struct Correction<'c> {
    url: &'c str,
    label: Label,
    time: Time,
    /// Of the model that was corrected.
    model_id: Option<&'c str>,
    format: &'static str,
}

pub struct Corrections {
    pub path: PathBuf,
}

/// The file under its lock, with its whole lines.
struct Table {
    file: File,
    text: Vec<u8>,
    _lock: File,
}

fn stored(line: &[u8]) -> Option<serde_json::Value> {
    serde_json::from_slice(line).ok()
}

impl Corrections {
    /// Makes the file if there is none, and refuses one that holds anything else.
    pub fn open(path: PathBuf) -> Result<Self> {
        let corrections = Self { path };
        let is_own = |line: &[u8]| {
            line.trim_ascii().is_empty() || stored(line).is_some_and(|stored| stored["format"] == FORMAT)
        };
        let other = corrections.read()?.split(|&byte| byte == b'\n').position(|line| !is_own(line));
        let name = corrections.path.display();
        ensure!(other.is_none(), "{name}: line {} is not in the format {FORMAT}", other.unwrap_or(0) + 1);
        Ok(corrections)
    }

    fn table(&self) -> Result<Table> {
        let open = || -> std::io::Result<Table> {
            let mut options = OpenOptions::new();
            options.read(true).append(true).create(true);
            // It tells what people were sent, and what they visited.
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            let lock = options.open(self.path.with_added_extension("lock"))?;
            lock.lock()?;
            let (mut file, mut text) = (options.open(&self.path)?, Vec::new());
            file.read_to_end(&mut text)?;
            text.drain(..if text.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 });
            // A line that a crash cut short was never acknowledged.
            let whole = memchr::memrchr(b'\n', &text).map_or(0, |end| end + 1);
            let last = &text[whole..];
            let is_cut = last.iter().zip(br#"{"url":""#).all(|(own, usual)| own == usual || *own == 0)
                && stored(last).is_none();
            if is_cut && !last.is_empty() {
                file.set_len(file.metadata()?.len() - last.len() as u64)?;
                text.truncate(whole);
            }
            Ok(Table { file, text, _lock: lock })
        };
        open().with_context(|| self.path.display().to_string())
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        Ok(self.table()?.text)
    }

    fn store(&self, correction: &Correction) -> Result<()> {
        let mut table = self.table()?;
        let (mut line, mut url) = (Vec::new(), Vec::new());
        if table.text.last().is_some_and(|&last| last != b'\n') {
            line.push(b'\n');
        }
        write_json_line(correction, &mut line)?;
        write_json_line(&correction.url, &mut url)?;
        let url = memmem::Finder::new(url.trim_ascii_end());
        // The text of one URL can also end another, after a quotation mark.
        let is_replaced = |line: &[u8]| {
            url.find(line).is_some() && stored(line).is_some_and(|stored| stored["url"] == correction.url)
        };
        let lines = || table.text.split_inclusive(|&byte| byte == b'\n');
        if url.find(&table.text).is_some() && lines().any(is_replaced) {
            gannet_io::write_atomically(&self.path, |out| {
                let mut others = lines().filter(|line| !is_replaced(line));
                others.try_for_each(|other| out.write_all(other)).and_then(|()| out.write_all(&line))
            })?;
        } else {
            table.file.write_all(&line)?;
            table.file.sync_data()?;
        }
        // A new or renamed file is only as durable as its folder's entry for it.
        if cfg!(unix) {
            File::open(self.path.canonicalize()?.parent().unwrap_or(&self.path))?.sync_all()?;
        }
        Ok(())
    }
}

impl Service {
    pub(super) fn correct(&self, body: &[u8]) -> Reply {
        let Request { url, label } = serde_json::from_slice(body).map_err(Refusal::malformed)?;
        if url.len() > LONGEST_URL {
            return Err(Refusal::too_large("the URL is longer than the limit of 64 KiB"));
        }
        // Browsers drop these, and `train` would stop at a cell of several lines.
        let (url, ready) = (url.trim().replace(['\t', '\r', '\n'], ""), self.live.current());
        let error = ready.scan(false, |scanner| scanner.urls(&[&url]).map(|mut rows| rows.remove(0).error));
        if let Some(cause) = error? {
            return Err(Refusal::unusable(format!("url: {cause}")));
        }
        let model = ready.models().summaries().iter().find(|model| model.kind == "url");
        let correction = Correction {
            url: &url,
            label,
            time: Time::now(),
            model_id: model.map(|model| &*model.id),
            format: FORMAT,
        };
        self.corrections()?
            .store(&correction)
            .map_err(|cause| Refusal::new(StatusCode::INSUFFICIENT_STORAGE, cause))?;
        self.metrics.count_correction(if let Label::Benign = label {
            Verdict::Benign
        } else {
            Verdict::Malicious
        });
        json(&correction)
    }
}
