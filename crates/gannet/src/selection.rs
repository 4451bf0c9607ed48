//! What an input holds, and which of its rows are shown.

use clap::ValueEnum;
use gannet_core::{InputFormat, Row, Verdict};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Layout {
    /// One URL a line
    #[value(alias = "urls")]
    List,
    /// A table in any format
    #[value(aliases = ["csv", "tsv", "jsonl", "parquet", "xlsx", "arff"])]
    Table,
    /// Prose, which is searched for links
    Text,
    /// A web page
    Html,
    /// A message, an mbox or an Outlook message
    #[value(aliases = ["eml", "mbox", "msg"])]
    Mail,
    /// A Squid or W3C proxy log
    #[value(aliases = ["squid", "w3c"])]
    Proxy,
    /// A packet capture, a Zeek log or a Suricata EVE log
    #[value(aliases = ["pcap", "pcapng", "zeek", "eve"])]
    Traffic,
}

impl Layout {
    pub fn format(self) -> Option<InputFormat> {
        Some(match self {
            Self::List => InputFormat::List,
            Self::Table => InputFormat::Table,
            Self::Text => InputFormat::Text,
            Self::Html => InputFormat::Html,
            Self::Mail => InputFormat::Mail,
            Self::Proxy => InputFormat::ProxyLog,
            Self::Traffic => return None,
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Selection {
    /// Every row of a list, a table, a text or a page; the findings of mail and logs.
    Usual,
    All,
    /// No benign rows.
    Findings,
}

impl Selection {
    /// An unreadable message is shown, as someone has to look at it. Such a log line is only counted.
    pub fn shows(self, row: &Row, format: InputFormat) -> bool {
        match (self, format) {
            (Self::All, _) => true,
            (_, InputFormat::Mail) => row.message().is_some() && row.verdict != Verdict::Benign,
            (_, InputFormat::ProxyLog) => row.verdict == Verdict::Malicious,
            _ => self == Self::Usual || row.verdict != Verdict::Benign,
        }
    }
}

/// Records by verdict. A message is one record, whatever its links.
#[derive(Clone, Default, serde::Serialize)]
pub struct Counts {
    pub benign: u64,
    pub malicious: u64,
    pub invalid: u64,
    /// Links that hide their target.
    pub unresolved: u64,
    /// The place and cause of the first invalid record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_invalid: Option<String>,
}

impl Counts {
    pub fn of(rows: &[Row], format: InputFormat) -> Self {
        let mut counts = Self::default();
        for row in rows {
            counts.unresolved += u64::from(row.unresolved && row.message().is_none());
            match row.verdict {
                _ if format == InputFormat::Mail && row.message().is_none() => {}
                Verdict::Benign => counts.benign += 1,
                Verdict::Malicious => counts.malicious += 1,
                Verdict::Invalid => {
                    counts.invalid += 1;
                    counts.first_invalid = counts.first_invalid.or_else(|| {
                        Some(format!("{} line {}: {}", row.file?, row.line?, row.error.as_ref()?))
                    });
                }
            }
        }
        counts
    }

    pub fn add(&mut self, more: Self) {
        self.benign += more.benign;
        self.malicious += more.malicious;
        self.invalid += more.invalid;
        self.unresolved += more.unresolved;
        self.first_invalid = self.first_invalid.take().or(more.first_invalid);
    }

    pub fn none_valid(&self) -> String {
        let first = self.first_invalid.as_ref().map(|first| format!("; the first is {first}"));
        format!("no record was valid ({} invalid{})", self.invalid, first.unwrap_or_default())
    }

    pub fn valid(&self) -> u64 {
        self.benign + self.malicious
    }
}

impl std::fmt::Display for Counts {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} malicious, {} benign, {} invalid", self.malicious, self.benign, self.invalid)?;
        if let Some(first) = &self.first_invalid {
            write!(out, " (the first is {first})")?;
        }
        match self.unresolved {
            0 => Ok(()),
            1 => write!(out, "; 1 link hides its target"),
            links => write!(out, "; {links} links hide their targets"),
        }
    }
}
