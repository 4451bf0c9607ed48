//! `scan --follow`.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use gannet_core::network::{Alert, Monitor};
use gannet_core::{Bookmark, Follower};
use gannet_io::{Source, Tail};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::job::Job;
use crate::selection::Layout;
use crate::status::{Notes, note};

const MOST_REMEMBERED: usize = 10_000;

pub struct Following<'f> {
    job: &'f Job<'f>,
    log: &'f Path,
    state: PathBuf,
    /// Whether a signal may end the program at once. A signal also sets it.
    may_stop: Arc<AtomicBool>,
}

/// The place in a sensor's log: it is read again for its windows, and these alerts are not repeated.
#[derive(Serialize, Deserialize)]
struct Reported {
    version: u32,
    alerts: VecDeque<String>,
}

impl<'f> Following<'f> {
    pub fn new(job: &'f Job<'f>, log: &'f str, state: Option<PathBuf>) -> Result<Self> {
        let hash = xxhash_rust::xxh3::xxh3_64(std::path::absolute(log)?.as_os_str().as_encoded_bytes());
        let usual = || crate::state::state_file(&format!("follow-{hash:016x}.json")).context("give --state");
        let state = state.map_or_else(usual, Ok)?;
        crate::options::check_output(&state, &[log.to_owned()])?;
        let may_stop = Arc::new(AtomicBool::new(true));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_shutdown(signal, 0, may_stop.clone())?;
            signal_hook::flag::register(signal, may_stop.clone())?;
        }
        Ok(Self { job, log: Path::new(log), state, may_stop })
    }

    /// Prints and then stores the place, so a crash can repeat a finding but never lose one. A
    /// first signal waits for both.
    fn deliver(&self, print: impl FnOnce() -> Result<()>, place: &impl Serialize) -> Result<()> {
        self.may_stop.store(false, Ordering::SeqCst);
        print()?;
        gannet_io::write_atomically(&self.state, |out| Ok(serde_json::to_writer(out, place)?))?;
        if self.may_stop.swap(true, Ordering::SeqCst) {
            std::process::exit(0);
        }
        Ok(())
    }

    /// Returns only with an error.
    pub fn run(
        &self,
        layout: Option<Layout>,
        monitor: impl FnOnce() -> Result<Monitor<'f>>,
    ) -> Result<ExitCode> {
        let name = self.log.display().to_string();
        let tail = Tail::open(self.log).with_context(|| name.clone())?.0;
        note(&format!("following {name}; the place is kept in {}", self.state.display()));
        let bookmark = Bookmark::load(&self.state);
        // This waits for a first line, which must not hold up the rotated files of a known log.
        if !matches!(bookmark, Ok(Some(_))) {
            let source = Source::from_reader(&name, tail.endless())?;
            ensure!(!source.is_capture(), "{name}: --follow reads logs; `gannet watch` reads live packets");
            if self.job.models.takes_as_traffic(&source, layout) {
                return self.traffic(source, monitor()?);
            }
        }
        let follower =
            Follower::new(self.job.scanner, self.log, layout.and_then(Layout::format), bookmark?, &Notes)?;

        let Err(error) = follower.run(|records, place| -> Result<()> {
            let (text, counts) = self.job.render(records)?;

            if counts.invalid > 0 && records.format().is_bulk() {
                note(&counts.to_string());
            }
            self.deliver(|| self.job.printer.print(&text), &place)
        });
        Err(error)
    }

    fn traffic(&self, source: Source, monitor: Monitor) -> Result<ExitCode> {
        let mut reported = Reported { version: 1, alerts: VecDeque::new() };
        if self.state.exists() {
            let stored = serde_json::from_slice::<Reported>(&std::fs::read(&self.state)?).ok();
            reported = stored.filter(|stored| stored.version == reported.version).with_context(|| {
                format!("{}: it is not a state file of this version of gannet", self.state.display())
            })?;
        }
        let report = |alert: Alert| -> Result<()> {
            let id = self.job.models.row_of(&alert).finding.map(|finding| finding.id);
            if id.as_ref().is_some_and(|id| reported.alerts.contains(id)) {
                return Ok(());
            }
            let print = || self.job.printer.print_alert(&alert, self.job.models);
            let Some(id) = id else { return print() };
            reported.alerts.push_front(id);
            reported.alerts.truncate(MOST_REMEMBERED);
            self.deliver(print, &reported)
        };
        let tally = monitor.run([source], report)?;
        anyhow::bail!("{} cannot be read further: {}", self.log.display(), tally.warnings().join("; "))
    }
}
