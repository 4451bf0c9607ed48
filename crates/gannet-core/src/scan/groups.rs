//! Many rows as a short ranked list.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use gannet_io::Time;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_64;

use super::{Reason, Row, Scanner, Severity, Verdict};
use crate::{Error, Result};

const MOST_GROUPS: usize = 2_000_000;
/// The users and clients that a group lists by name. All are counted.
const NAMED: usize = 20;

/// What rows are grouped by.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GroupField {
    /// The registrable domain of what was judged.
    Domain,
    /// The host of what was judged.
    Host,
    /// The URL as given.
    Url,
    /// The user, or a message's recipient.
    User,
    /// The client.
    Client,
    /// A message's sender.
    Sender,
}

impl GroupField {
    /// Every field.
    pub const ALL: [Self; 6] = [Self::Domain, Self::Host, Self::Url, Self::User, Self::Client, Self::Sender];

    /// The field as a word.
    pub fn name(self) -> &'static str {
        ["domain", "host", "url", "user", "client", "sender"][self as usize]
    }
}

/// Different names: how many, and the first few in alphabetical order.
#[derive(Debug, Default)]
pub struct Names {
    hashes: HashSet<u64>,
    /// The first twenty.
    pub first: BTreeSet<String>,
}

impl Names {
    /// How many there are.
    pub fn count(&self) -> usize {
        self.hashes.len()
    }

    fn add(&mut self, name: Option<&str>) {
        if let Some(name) = name.filter(|name| self.hashes.insert(xxh3_64(name.as_bytes()))) {
            self.first.insert(name.to_owned());
            if self.first.len() > NAMED {
                self.first.pop_last();
            }
        }
    }
}

/// The rows that share a value.
#[derive(Debug)]
pub struct Group {
    /// What they were grouped by.
    pub field: GroupField,
    /// The value; `None` for the rows that lack one.
    pub key: Option<String>,
    /// How many rows there are.
    pub count: u64,
    /// How many of them are malicious.
    pub findings: u64,
    /// Their users.
    pub users: Names,
    /// Their clients.
    pub clients: Names,
    /// The earliest time.
    pub first_seen: Option<Time>,
    /// The latest time.
    pub last_seen: Option<Time>,
    /// The worst row's URL.
    pub example: Option<String>,
    /// Its score.
    pub score: f64,
    /// Its severity, if it is a finding.
    pub severity: Option<Severity>,
    /// Its reasons.
    pub reasons: Vec<Reason>,
}

impl Group {
    /// Malicious if any of its rows is.
    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.findings > 0)
    }

    fn add(&mut self, row: &Row) {
        (self.count, self.findings) = (self.count + 1, self.findings + u64::from(row.finding.is_some()));
        if let Some(context) = &row.context {
            self.users.add(context.user.as_deref());
            self.clients.add(context.client.as_deref());
            self.first_seen = self.first_seen.into_iter().chain(context.time).min();
            self.last_seen = self.last_seen.max(context.time);
        }
        // The URL breaks a tie, so that the order in which threads come does not matter.
        let (severity, score) =
            (row.finding.as_ref().map(|found| found.severity), row.score.unwrap_or_default());
        if (severity, score, self.example.as_deref()) > (self.severity, self.score, row.url.as_deref()) {
            (self.severity, self.score) = (severity, score);
            (self.example, self.reasons) = (row.url.as_deref().map(str::to_owned), row.evidence().to_vec());
        }
    }
}

impl Serialize for Group {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut group = serializer.serialize_map(None)?;
        group.serialize_entry(self.field.name(), &self.key)?;
        group.serialize_entry("verdict", self.verdict().name())?;
        macro_rules! entries {
            ($($field:ident),*) => { $(group.serialize_entry(stringify!($field), &self.$field)?;)* };
        }
        entries!(severity, score, count, findings, first_seen, last_seen);
        for (names, [list, count]) in
            [(&self.users, ["users", "user_count"]), (&self.clients, ["clients", "client_count"])]
        {
            group.serialize_entry(list, &names.first)?;
            group.serialize_entry(count, &names.count())?;
        }
        entries!(example, reasons);
        group.end()
    }
}

/// Groups in the making.
pub struct Groups {
    field: GroupField,
    /// The groups are boxed, as a table has up to three times their room while it grows.
    by_key: HashMap<Box<str>, Box<Group>>,
}

impl Groups {
    /// No rows yet.
    pub fn new(field: GroupField) -> Self {
        Self { field, by_key: HashMap::default() }
    }

    /// Adds the valid ones among `rows`. A message counts by its links.
    pub fn add(&mut self, scanner: &Scanner, rows: &[Row]) -> Result<()> {
        for row in rows.iter().filter(|row| row.verdict != Verdict::Invalid && row.message().is_none()) {
            let (host, context) = (row.judged.as_deref().or(row.host.as_deref()), row.context.as_deref());
            let key = match self.field {
                GroupField::Domain => host.map(|host| scanner.domain(host)),
                GroupField::Host => host,
                GroupField::Url => row.url.as_deref(),
                GroupField::User => context.and_then(|context| context.user.as_deref()),
                GroupField::Client => context.and_then(|context| context.client.as_deref()),
                GroupField::Sender => context.and_then(|context| context.sender.as_deref()),
            };
            if let Some(group) = self.by_key.get_mut(key.unwrap_or_default()) {
                group.add(row);
                continue;
            }
            if self.by_key.len() == MOST_GROUPS {
                return Err(Error::Refused(format!("there are more than the limit of {MOST_GROUPS} groups")));
            }
            let mut group = Group {
                field: self.field,
                key: key.map(str::to_owned),
                count: 0,
                findings: 0,
                users: Names::default(),
                clients: Names::default(),
                first_seen: None,
                last_seen: None,
                example: None,
                score: -1.0,
                severity: None,
                reasons: Vec::new(),
            };
            group.add(row);
            self.by_key.insert(key.unwrap_or_default().into(), Box::new(group));
        }
        Ok(())
    }

    /// The groups by falling severity, and then by falling count.
    pub fn ranked(self) -> Vec<Group> {
        let mut groups: Vec<_> = self.by_key.into_values().collect();
        groups.sort_by(|a, b| {
            let rank = |group: &Group| (group.severity, group.findings, group.count);
            rank(b).cmp(&rank(a)).then(b.score.total_cmp(&a.score)).then_with(|| a.key.cmp(&b.key))
        });
        groups.into_iter().map(|group| *group).collect()
    }
}
