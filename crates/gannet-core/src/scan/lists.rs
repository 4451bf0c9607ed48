//! The user's allow, block and protect lists.

use std::fmt::Display;
use std::net::IpAddr;
use std::sync::Arc;

use gannet_io::{Lines, Source};
use gannet_url::{LONGEST_URL, Protected, UrlList};

use crate::error::excerpt;
use crate::network::Allowed;
use crate::{Error, Result};

/// Entries that decide ahead of the model. Block beats allow, and allow beats protect. Copies share them.
#[derive(Debug, Clone, Default)]
pub struct Lists {
    pub(super) allow: Arc<UrlList>,
    pub(super) block: Arc<UrlList>,
    pub(super) protect: Vec<Protected>,
    traffic: Allowed,
}

impl Lists {
    /// Reads files of one entry a line, where `#` starts a comment.
    pub fn read(allow: &[String], block: &[String], protect: &[String]) -> Result<Self> {
        let mut lists = Self::default();
        each_entry(allow, |entry| {
            // An address is a host too. A line of a hosts file only looks like an entry for traffic.
            let as_traffic = lists.traffic.add(entry);
            if as_traffic == Ok(true) && entry.parse::<IpAddr>().is_err() {
                return Ok(());
            }
            let as_url = Arc::make_mut(&mut lists.allow).add(entry);
            as_url.or_else(|cause| as_traffic?.ok_or(cause.to_string()))
        })?;
        each_entry(block, |entry| Arc::make_mut(&mut lists.block).add(entry))?;
        each_entry(protect, |entry| Protected::new(entry).map(|brand| lists.protect.push(brand)))?;
        Ok(lists)
    }

    /// The entries of the allow lists that speak of traffic: ranges, ports and kinds.
    pub fn traffic(&self) -> &Allowed {
        &self.traffic
    }

    /// The user's own domains, from the protect lists.
    pub fn protected_hosts(&self) -> impl Iterator<Item = &str> {
        self.protect.iter().map(Protected::host)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.allow.is_empty() && self.block.is_empty() && self.protect.is_empty()
    }
}

fn each_entry<E: Display>(
    files: &[String],
    mut add: impl FnMut(&str) -> std::result::Result<(), E>,
) -> Result<()> {
    for file in files {
        for chunk in Lines::new(Source::open(file)?, LONGEST_URL)? {
            for (line, text) in chunk?.lines() {
                let comment = text
                    .match_indices('#')
                    .find(|&(at, _)| text[..at].chars().next_back().is_none_or(char::is_whitespace));
                let entry = text[..comment.map_or(text.len(), |(at, _)| at)].trim();
                if !entry.is_empty() {
                    add(entry).map_err(|cause| {
                        Error::in_file(file, format!("line {line}: `{}`: {cause}", excerpt(entry, 60)))
                    })?;
                }
            }
        }
    }
    Ok(())
}
