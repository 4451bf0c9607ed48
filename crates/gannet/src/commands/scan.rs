use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;

use anyhow::{Context, Result, bail};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use gannet_core::{Bookmark, Follower, GroupField, Groups, InputFormat, Records, Scanner, Verdict};

use crate::models::ModelFiles;
use crate::output::{Format, Printer, in_order};
use crate::selection::{Counts, Layout, Selection};
use crate::status::{Notes, note};

const POISONED: &str = "a panic ends the program";

#[derive(Args)]
#[command(
    after_help = "Exits with 0 if nothing is found, 1 for a finding, and 2 for an error or when no record is valid."
)]
pub struct Scan {
    /// URLs, files, or - for standard input
    inputs: Vec<String>,
    /// How to print [default: table on a terminal, else jsonl]
    #[arg(long, value_name = "NAME")]
    format: Option<Format>,
    /// What the files hold [default: told from each file's name and first lines]
    #[arg(long, value_name = "NAME")]
    input_format: Option<Layout>,
    /// Print every row, as is the default for lists, tables, text and pages
    #[arg(long, conflicts_with = "findings")]
    all: bool,
    /// Leave out the benign rows, as is the default for mail, logs and captures
    #[arg(long)]
    findings: bool,
    /// Give all the reasons, for every row
    #[arg(long)]
    explain: bool,
    /// Print one ranked row for each value of a field, with counts, users, and first and last seen
    #[arg(long, value_name = "FIELD", value_parser = group_field())]
    group_by: Option<GroupField>,
    /// Keep reading one log as it grows and is rotated, starting where the last run stopped
    #[arg(long, conflicts_with = "group_by")]
    follow: bool,
    /// Where --follow keeps its place [default: a file in ~/.local/state/gannet]
    #[arg(long, value_name = "FILE", requires = "follow")]
    state: Option<PathBuf>,
    #[command(flatten)]
    models: ModelFiles,
    #[command(flatten)]
    buying: crate::lookups::Buying,
}

fn group_field() -> impl TypedValueParser<Value = GroupField> {
    let by_name =
        |name: String| GroupField::ALL.into_iter().find(|field| field.name() == name).ok_or("unknown");
    PossibleValuesParser::new(GroupField::ALL.map(GroupField::name)).try_map(by_name)
}

/// What becomes of each batch of records.
struct Job<'s> {
    scanner: &'s Scanner<'s>,
    selection: Selection,
    printer: &'s Printer,
    groups: Option<Mutex<Groups>>,
}

#[derive(Default)]
struct Totals {
    counts: Counts,
    /// Whether rows were left out unasked, so that only the summary tells of them.
    is_partial: bool,
    /// Whether a text or a page was read, in which to find no link is a result.
    has_searched: bool,
}

impl Job<'_> {
    fn render(&self, records: &Records) -> Result<(Vec<u8>, Counts)> {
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

    fn run(
        self,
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
        })?;
        self.groups.map_or(Ok(()), |groups| {
            self.printer.print_groups(&groups.into_inner().expect(POISONED).ranked())
        })
    }
}

impl Scan {
    pub fn run(mut self) -> Result<ExitCode> {
        if self.inputs.is_empty() {
            if std::io::stdin().is_terminal() {
                bail!("give URLs or files to scan, or - to read standard input");
            }
            self.inputs.push("-".into());
        }
        let printer = Printer::new(self.format);
        if printer.is_for_events() && self.group_by.is_some() {
            bail!("--group-by prints a table, jsonl or csv");
        }
        let selection = match (self.all, self.findings || printer.is_for_events()) {
            (true, _) => Selection::All,
            (_, true) => Selection::Findings,
            _ => Selection::Usual,
        };
        let models = self.models.load()?;
        let lookups = self.buying.step(&models, self.explain)?;
        let mut scanner = models.scanner(self.explain)?;
        if let Some(lookups) = &lookups {
            scanner = scanner.refined_by(lookups);
        }
        if selection == Selection::Findings || self.follow || self.group_by.is_some() {
            scanner = scanner.keeping_places();
        }
        let groups = self.group_by.map(|field| Mutex::new(Groups::new(field)));
        let job = Job { scanner: &scanner, selection, printer: &printer, groups };
        let format = self.input_format.and_then(Layout::format);
        // A pipe is followed by reading it.
        if self.follow && self.inputs != ["-"] {
            return self.follow(&job, format);
        }

        let mut totals = Totals::default();
        let outcome = job.run(scanner.open_all(&self.inputs, format)?, &mut totals);
        let Totals { counts, is_partial, has_searched } = totals;
        match outcome {
            Err(error) if crate::is_closed_pipe(&error) => {}
            Err(error) => return Err(error),
            Ok(()) if has_searched && counts.valid() + counts.invalid == 0 => note("no links were found"),
            Ok(()) if counts.valid() == 0 => bail!("no record was valid: {counts}"),
            Ok(()) if counts.invalid > 0 || is_partial || (printer.is_terminal && counts.valid() > 20) => {
                note(&counts.to_string())
            }
            Ok(()) => {}
        }
        Ok(ExitCode::from(u8::from(counts.malicious > 0)))
    }

    fn follow(&self, job: &Job, format: Option<InputFormat>) -> Result<ExitCode> {
        let [log] = &self.inputs[..] else { bail!("--follow takes one file") };
        let log = Path::new(log);
        let state = match &self.state {
            Some(path) => path.clone(),
            None => {
                let hash =
                    xxhash_rust::xxh3::xxh3_64(std::path::absolute(log)?.as_os_str().as_encoded_bytes());
                crate::state::state_file(&format!("follow-{hash:016x}.json")).context("give --state")?
            }
        };
        crate::options::check_output(&state, &self.inputs)?;
        let follower = Follower::new(job.scanner, log, format, Bookmark::load(&state)?, &Notes)?;
        note(&format!("following {}; the place is kept in {}", log.display(), state.display()));
        // The place is stored after the rows are out, so a crash can repeat a row but never lose one.
        let Err(error) = follower.run(|records, place| -> Result<()> {
            let (text, counts) = job.render(records)?;
            job.printer.print(&text)?;
            if counts.invalid > 0 && records.format().is_bulk() {
                note(&counts.to_string());
            }
            Ok(place.save(&state)?)
        });
        Err(error)
    }
}
