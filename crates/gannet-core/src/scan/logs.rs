//! URLs that come with a time, a user and a client: proxy logs, and tables with such columns.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};

use gannet_io::{Batch, Chunk, ProxyLog, Request, Table, Time};
use gannet_url::Url;

use super::records::UrlText;
use super::{Context, Row};
use crate::error::excerpt;

const TIME_NAMES: &[&str] = &["time", "timestamp", "@timestamp", "_time", "datetime", "ts", "date"];
const USER_NAMES: &[&str] = &["user", "username", "user_name", "user.name", "cs_username", "login"];
const CLIENT_NAMES: &[&str] =
    &["client", "client_ip", "clientip", "client.ip", "c_ip", "src", "src_ip", "source.ip", "source_ip"];

/// The requests in `chunk`, where `log` has seen all that comes before it.
pub(super) fn requests<'t>(chunk: &'t Chunk, log: &ProxyLog) -> (Vec<UrlText<'t>>, Vec<(u64, Context<'t>)>) {
    let mut log = log.clone();
    let read = |(number, line): (u64, &'t str)| {
        Some(match log.read(line)? {
            Ok(Request { url, time, user, client }) => {
                let context = Context { time, user, client: client.map(Into::into), ..Context::default() };
                (UrlText::new(url, Some(number)), (number, context))
            }
            Err(cause) => {
                let text = UrlText {
                    text: excerpt(line, 200).into(),
                    line: Some(number),
                    fault: Some(cause.into()),
                };
                (text, (number, Context::default()))
            }
        })
    };
    chunk.lines().filter_map(read).unzip()
}

/// Where a table has its rows' times, users and clients.
#[derive(Clone, Copy)]
pub(super) struct ContextColumns([Option<usize>; 3]);

impl ContextColumns {
    pub fn of(table: &Table) -> Self {
        Self(
            [TIME_NAMES, USER_NAMES, CLIENT_NAMES]
                .map(|names| names.iter().find_map(|name| table.position(name))),
        )
    }

    pub fn fill<'t>(self, batch: &'t Batch, index: usize, row: &mut Row<'t>) {
        let cell = |column: Option<usize>| -> Option<Cow<str>> {
            Some(batch.text(index, column?)).filter(|text| !matches!(&**text, "" | "-"))
        };
        let [time, user, client] = self.0.map(cell);
        let time = time.and_then(|time| Time::parse(&time));
        row.line = Some(batch.line(index));
        if time.is_some() || user.is_some() || client.is_some() {
            row.context = Some(Box::new(Context { time, user, client, ..Context::default() }));
        }
    }
}

/// The raw scores of recent URLs, since a log names the same ones again and again. A slot holds a
/// score and 32 bits of a hash that differs in every run, so no URL can be made to take another's.
pub(super) struct Memo {
    slots: Vec<AtomicU64>,
    hasher: foldhash::quality::RandomState,
}

impl Memo {
    const SLOTS: usize = 1 << 20;

    pub fn new() -> Self {
        Self { slots: (0..Self::SLOTS).map(|_| AtomicU64::new(0)).collect(), hasher: Default::default() }
    }

    /// The raw scores of `urls`, from `score` for those that are not remembered.
    pub fn margins(&self, urls: &[Url], score: impl Fn(&[Url]) -> Vec<f32>) -> Vec<f32> {
        let hashes: Vec<u64> = urls.iter().map(|url| self.hasher.hash_one(url) | 1 << 63).collect();
        let slot = |hash: u64| &self.slots[hash as usize % Self::SLOTS];
        let held: Vec<u64> = hashes.iter().map(|&hash| slot(hash).load(Ordering::Relaxed)).collect();
        let mut margins: Vec<f32> = held.iter().map(|&held| f32::from_bits(held as u32)).collect();
        let missed: Vec<usize> =
            (0..urls.len()).filter(|&index| held[index] >> 32 != hashes[index] >> 32).collect();
        let fresh: Vec<Url> = missed.iter().map(|&index| urls[index].clone()).collect();
        for (index, margin) in missed.into_iter().zip(score(&fresh)) {
            margins[index] = margin;
            slot(hashes[index])
                .store(hashes[index] >> 32 << 32 | u64::from(margin.to_bits()), Ordering::Relaxed);
        }
        margins
    }
}
