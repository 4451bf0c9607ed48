//! Judging the files that clients send.

use std::io::Cursor;
use std::time::{Duration, Instant};

use clap::ValueEnum;
use gannet_core::{Scanner, Verdict};
use gannet_io::Source;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Service;
use super::body::Body;
use super::judging::{MOST_RECORDS, Results};
use super::reply::{Refusal, Reply};
use crate::models::Models;
use crate::output::AlertRow;
use crate::selection::{Counts, Layout, Selection};

const MOST_UNPACKED_MEBIBYTES: u64 = 1024;
/// The size of an answer from which it takes no more findings, and no more other rows.
const FULL_ANSWER: [usize; 2] = [64 << 20, 32 << 20];
const LONGEST_SCAN: Duration = Duration::from_secs(60);

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
pub struct UploadQuery {
    name: Option<String>,
    format: Option<String>,
    all: bool,
    explain: bool,
    parts: bool,
}

/// The answer in the making. No mass of other rows can crowd a finding out of it.
struct Answer {
    results: Results,
    counts: Counts,
    /// The findings in it, and the other rows.
    listed: [usize; 2],
    left_out: usize,
    start: Instant,
}

impl Answer {
    fn add(&mut self, verdict: Verdict, push: impl FnOnce(&mut Results) -> Reply<()>) -> Reply<()> {
        let side = usize::from(verdict != Verdict::Malicious);
        if self.listed[side] == MOST_RECORDS || self.results.size() >= FULL_ANSWER[side] {
            self.left_out += 1;
            return Ok(());
        }
        self.listed[side] += 1;
        push(&mut self.results)
    }

    fn check_time(&self) -> Reply<()> {
        let cause = "the file takes more than the limit of 60 seconds; use `gannet scan`";
        (self.start.elapsed() < LONGEST_SCAN).ok_or_else(|| Refusal::too_large(cause))
    }

    fn summary(&self) -> Value {
        let mut summary = json!(self.counts);
        summary["left_out"] = self.left_out.into();
        summary
    }
}

impl Service {
    pub(super) fn scan_file(&self, query: UploadQuery, body: Body) -> Reply {
        let layout = query.format.as_ref().map(|name| Layout::from_str(name, true)).transpose();
        let layout = layout.map_err(|cause| Refusal::malformed(format!("format: {cause}")))?;
        let name = query.name.as_deref().unwrap_or("upload");
        if name.len() > 255 {
            return Err(Refusal::malformed("the name is longer than the limit of 255 bytes"));
        }
        let source = Source::from_upload(name, Cursor::new(body), MOST_UNPACKED_MEBIBYTES)
            .map_err(Refusal::unusable)?;
        #[cfg(target_os = "linux")]
        super::trial::try_out(&source)?;
        let ready = self.live.current();
        let mut answer = Answer {
            results: Results::new(0),
            counts: Counts::default(),
            listed: [0; 2],
            left_out: 0,
            start: Instant::now(),
        };
        let summary = match ready.models().takes_as_traffic(&source, layout) {
            true => self.add_alerts(&mut answer, ready.models(), source, &query),
            false => ready.scan(query.explain, |scanner| {
                self.add_rows(&mut answer, ready.models(), scanner, source, layout, &query)
            }),
        }?;
        answer.results.finish(Some(summary))
    }

    fn add_rows(
        &self,
        answer: &mut Answer,
        models: &Models,
        scanner: &Scanner,
        source: Source,
        layout: Option<Layout>,
        query: &UploadQuery,
    ) -> Reply<Value> {
        let (selection, mut has_searched) =
            (if query.all { Selection::All } else { Selection::Usual }, false);
        for records in scanner.open(source, layout.and_then(Layout::format))? {
            let records = answer.check_time().and(Ok(records?))?;
            let (rows, format) = (scanner.scan(&records), records.format());
            self.metrics.count_rows(models, &rows, Some(&records));
            answer.counts.add(Counts::of(&rows, format));
            has_searched |= format.is_searched();
            for row in rows.iter().filter(|row| selection.shows(row, format)) {
                answer.add(row.verdict, |results| results.push_row(row, query.parts.then_some(scanner)))?;
            }
        }
        match &answer.counts {
            counts if counts.valid() > 0 || (has_searched && counts.invalid == 0) => Ok(answer.summary()),
            counts => Err(Refusal::unusable(counts.none_valid())),
        }
    }

    fn add_alerts(
        &self,
        answer: &mut Answer,
        models: &Models,
        source: Source,
        query: &UploadQuery,
    ) -> Reply<Value> {
        let sample = self.metrics.samples.of_traffic(models);
        let monitor = models.monitor(query.all, query.explain, false).map_err(Refusal::unusable)?;
        let monitor = monitor.counted_in(sample.as_ref().and_then(|sample| sample.drift.as_ref()));
        let tally = monitor.run([source], |alert| {
            answer.check_time()?;
            let finding = models.row_of(&alert).finding;
            *if finding.is_some() { &mut answer.counts.malicious } else { &mut answer.counts.benign } += 1;
            finding.iter().for_each(|_| self.metrics.count_alert(alert.kind));
            answer.add(alert.verdict, |results| results.push(&AlertRow { alert: &alert, finding }))
        })?;
        if tally.is_empty() {
            return Err(Refusal::unusable(format!("no record was valid. {}", tally.warnings().join("; "))));
        }
        self.metrics.count_evictions(tally.counts.evicted);
        let mut summary = answer.summary();
        (summary["traffic"], summary["warnings"]) = (tally.to_string().into(), tally.warnings().into());
        Ok(summary)
    }
}
