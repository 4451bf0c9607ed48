//! What `scan` does with each batch of records, and with traffic.

use std::sync::Mutex;

use anyhow::Result;
use gannet_core::network::{Monitor, Tally};
use gannet_core::{Groups, Records, Scanner, Verdict};
use gannet_io::Source;

use crate::models::Models;
use crate::output::{Printer, in_order};
use crate::selection::{Counts, Selection};

const POISONED: &str = "a panic ends the program";

pub struct Job<'s> {
    pub models: &'s Models,
    pub scanner: &'s Scanner<'s>,
    pub selection: Selection,
    pub printer: &'s Printer,
    pub groups: Option<Mutex<Groups>>,
}

#[derive(Default)]
pub struct Totals {
    pub counts: Counts,
    /// Whether rows were left out unasked, so that only the summary tells of them.
    pub is_partial: bool,
    /// Whether a text or a page was read, in which to find no link is a result.
    pub has_searched: bool,
    pub traffic: Option<Tally>,
}

impl Job<'_> {
    pub fn render(&self, records: &Records) -> Result<(Vec<u8>, Counts)> {
        let (mut rows, format) = (self.scanner.scan(records), records.format());
        let counts = Counts::of(&rows, format);
        let Some(groups) = &self.groups else {
            rows.retain(|row| self.selection.shows(row, format));
            return Ok((self.printer.render(&rows, self.scanner)?, counts));
        };
        rows.retain(|row| self.selection == Selection::All || row.verdict == Verdict::Malicious);
        groups.lock().expect(POISONED).add(self.scanner, &rows)?;
        Ok((Vec::new(), counts))
    }

    pub fn scan(
        &self,
        inputs: impl Iterator<Item = gannet_core::Result<Records>> + Send,
        totals: &mut Totals,
    ) -> Result<()> {
        let render = |records: gannet_core::Result<Records>| -> Result<_> {
            let records = records?;
            Ok((self.render(&records)?, records.format()))
        };
        in_order(inputs, render, |rendered| -> Result<()> {
            let ((text, counts), format) = rendered?;
            totals.counts.add(counts);
            totals.is_partial |= format.is_bulk() || self.groups.is_some();
            totals.has_searched |= format.is_searched();
            if self.groups.is_none() { self.printer.print(&text) } else { Ok(()) }
        })
    }

    pub fn scan_traffic(&self, monitor: Monitor, sources: Vec<Source>, totals: &mut Totals) -> Result<()> {
        // Should the output be closed, the alerts so far still set the exit code.
        let tally = totals.traffic.insert(Tally::default());
        *tally = monitor.run(sources, |alert| {
            tally.alerts += u64::from(alert.verdict == Verdict::Malicious);
            match &self.groups {
                Some(groups) => {
                    Ok(groups.lock().expect(POISONED).add(self.scanner, &[self.models.row_of(&alert)])?)
                }
                None => self.printer.print_alert(&alert, self.models),
            }
        })?;
        if self.groups.is_none() { self.printer.print(&[]) } else { Ok(()) }
    }

    pub fn finish(self) -> Result<()> {
        self.groups.map_or(Ok(()), |groups| {
            self.printer.print_groups(&groups.into_inner().expect(POISONED).ranked())
        })
    }
}
