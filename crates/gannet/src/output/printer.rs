//! The results of a scan on standard output, in the format that was asked for.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use gannet_core::network::Alert;
use gannet_core::{Group, Row, Scanner};

use super::events::Event;
use super::{AlertRow, CsvWriter, aligned, cells, write_json_line};
use crate::models::Models;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// Aligned text
    Table,
    /// One JSON object a line
    Jsonl,
    /// Comma-separated values
    Csv,
    /// Findings as Suricata's EVE alerts
    Eve,
    /// Findings in the Elastic Common Schema
    Ecs,
}

pub struct Printer {
    format: Format,
    pub is_terminal: bool,
    is_coloured: bool,
    has_started: AtomicBool,
}

impl Printer {
    /// Without a `format`, a terminal gets a table and a pipe gets JSON Lines.
    pub fn new(format: Option<Format>) -> Self {
        let is_terminal = io::stdout().is_terminal();
        Self {
            format: format.unwrap_or(if is_terminal { Format::Table } else { Format::Jsonl }),
            is_terminal,
            is_coloured: is_terminal && std::env::var_os("NO_COLOR").is_none(),
            has_started: AtomicBool::new(false),
        }
    }

    /// Whether the format is one that carries alerts to another system.
    pub fn is_for_events(&self) -> bool {
        matches!(self.format, Format::Eve | Format::Ecs)
    }

    /// The text of `rows`, to be given to [`Self::print`] in its turn.
    pub fn render(&self, rows: &[Row], scanner: &Scanner) -> io::Result<Vec<u8>> {
        if self.format == Format::Csv {
            let mut csv = CsvWriter::default();
            rows.iter().for_each(|row| csv.row(row));
            return Ok(csv.finish());
        }
        let mut out = Vec::with_capacity(rows.len() * 192);
        rows.iter().try_for_each(|row| match self.format {
            Format::Table => aligned::write_row(row, self.is_coloured, &mut out),
            Format::Jsonl => write_json_line(row, &mut out),
            _ => self.write_event(&Event::of_row(row, scanner), &mut out),
        })?;
        Ok(out)
    }

    pub fn print_alert(&self, alert: &Alert, models: &Models) -> Result<()> {
        let (row, mut out) = (models.row_of(alert), Vec::new());
        match self.format {
            Format::Table => aligned::write_alert(alert, &row, self.is_coloured, &mut out)?,
            Format::Jsonl => write_json_line(&AlertRow { alert, finding: row.finding }, &mut out)?,
            Format::Csv => {
                let mut csv = CsvWriter::default();
                csv.alert(alert, &row);
                out = csv.finish();
            }
            _ => self.write_event(&Event::of_alert(alert, &row), &mut out)?,
        }
        self.print(&out)
    }

    fn write_event(&self, event: &Event, out: &mut Vec<u8>) -> io::Result<()> {
        let value = if self.format == Format::Eve { event.eve() } else { event.ecs() };
        value.map_or(Ok(()), |value| write_json_line(&value, out))
    }

    /// Prints `text`, after the heading if it is the first.
    pub fn print(&self, text: &[u8]) -> Result<()> {
        let heading = match self.format {
            Format::Table if text.is_empty() => return Ok(()),
            _ if self.has_started.swap(true, Ordering::Relaxed) => "",
            Format::Table => aligned::HEADING,
            Format::Csv => cells::HEADING,
            _ => "",
        };
        let mut out = io::stdout().lock();
        Ok(out.write_all(heading.as_bytes()).and_then(|()| out.write_all(text))?)
    }

    pub fn print_groups(&self, groups: &[Group]) -> Result<()> {
        let mut text = Vec::new();
        match self.format {
            Format::Table => text = aligned::groups(groups).into(),
            Format::Csv => {
                let mut csv = CsvWriter::default();
                csv.groups(groups);
                text = csv.finish();
            }
            _ => groups.iter().try_for_each(|group| write_json_line(group, &mut text))?,
        }
        Ok(io::stdout().write_all(&text)?)
    }
}
