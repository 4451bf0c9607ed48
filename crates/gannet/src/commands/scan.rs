use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;

use anyhow::{Result, bail};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use gannet_core::{GroupField, Groups};

use super::follow::Following;
use super::job::{Job, Totals};
use crate::models::ModelFiles;
use crate::output::{Format, Printer};
use crate::selection::{Layout, Selection};
use crate::status::note;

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
        let job = Job { models: &models, scanner: &scanner, selection, printer: &printer, groups };
        let monitor = || models.monitor(self.all, self.explain, self.follow);
        // A pipe is followed by reading it.
        if self.follow && self.inputs != ["-"] {
            let [log] = &self.inputs[..] else { bail!("--follow takes one file") };
            return Following::new(&job, log, self.state)?.run(self.input_format, monitor);
        }

        // All captures and sensor logs are one body of traffic, which is judged after the rest.
        let (mut totals, mut traffic) = (Totals::default(), Vec::new());
        let set_aside = |source| {
            if !models.takes_as_traffic(&source, self.input_format) {
                return Some(source);
            }
            traffic.push(source);
            crate::options::allow_open_files(traffic.len());
            None
        };
        let inputs =
            scanner.open_some(&self.inputs, self.input_format.and_then(Layout::format), set_aside)?;
        let mut outcome = job.scan(inputs, &mut totals);
        if outcome.is_ok() && !traffic.is_empty() {
            if models.has_column_model() && totals.counts.valid() == 0 {
                note("a table model does not read packets; to use it, scan the output of `gannet features`");
            }
            outcome = job.scan_traffic(monitor()?, traffic, &mut totals);
        }
        match outcome.and_then(|()| job.finish()) {
            Err(error) if crate::is_closed_pipe(&error) => {}
            outcome => outcome.and_then(|()| sum_up(&totals, printer.is_terminal))?,
        }
        let alerts = totals.traffic.map_or(0, |tally| tally.alerts);
        Ok(ExitCode::from(u8::from(totals.counts.malicious + alerts > 0)))
    }
}

/// Says what the output does not show, and fails if nothing could be judged.
fn sum_up(Totals { counts, is_partial, has_searched, traffic }: &Totals, is_terminal: bool) -> Result<()> {
    if let Some(tally) = traffic {
        tally.warnings().iter().chain([&tally.to_string()]).for_each(|line| note(line));
    }
    match (counts.valid(), counts.invalid) {
        (0, 0) if *has_searched => note("no links were found"),
        (0, _) if traffic.as_ref().is_none_or(|tally| tally.is_empty()) => bail!(counts.none_valid()),
        (valid, invalid) if invalid > 0 || *is_partial || (is_terminal && valid > 20) => {
            note(&counts.to_string())
        }
        _ => {}
    }
    Ok(())
}
