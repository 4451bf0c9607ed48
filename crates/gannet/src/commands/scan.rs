use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use gannet_core::{Detector, InputFormat, Lists, ScanOptions, Scanner, Verdict};

use crate::output::{Format, in_order};
use crate::status::note;

#[derive(Args)]
#[command(
    after_help = "Exits with 0 if nothing is found, 1 for a finding, and 2 for an error or when no record is valid."
)]
pub struct Scan {
    /// URLs, files, or - for standard input
    inputs: Vec<String>,
    /// A model file; give it twice for a URL model and a table model
    #[arg(long, value_name = "MODEL", default_value = "builtin:url")]
    model: Vec<String>,
    /// How to print [default: table on a terminal, else jsonl]
    #[arg(long, value_name = "NAME")]
    format: Option<Format>,
    /// What the files hold [default: told from each file's name and first line]
    #[arg(long, value_name = "NAME")]
    input_format: Option<Layout>,
    /// The share of benign records that may raise an alarm [default: the model's own rule]
    #[arg(long, value_name = "RATE", value_parser = crate::options::rate)]
    fpr: Option<f64>,
    /// Print every row, as is the default for lists and tables
    #[arg(long, conflicts_with = "findings")]
    all: bool,
    /// Leave out the benign rows
    #[arg(long)]
    findings: bool,
    /// Give all the reasons, for every row
    #[arg(long)]
    explain: bool,
    /// A file of hosts, domains and URL prefixes that are benign
    #[arg(long, value_name = "FILE")]
    allow: Vec<String>,
    /// A file of hosts, domains and URL prefixes that are malicious; it beats --allow
    #[arg(long, value_name = "FILE")]
    block: Vec<String>,
    /// A file of your own domains, whose look-alikes are malicious
    #[arg(long, value_name = "FILE")]
    protect: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Layout {
    /// One URL a line
    #[value(alias = "urls")]
    List,
    /// A table in any format
    #[value(aliases = ["csv", "tsv", "jsonl", "parquet", "xlsx", "arff"])]
    Table,
}

impl Scan {
    pub fn run(mut self) -> Result<ExitCode> {
        if self.inputs.is_empty() {
            if std::io::stdin().is_terminal() {
                bail!("give URLs or files to scan, or - to read standard input");
            }
            self.inputs.push("-".into());
        }
        let detectors = self.model.iter().map(|name| Detector::load(name)).collect::<Result<Vec<_>, _>>()?;
        let lists = Lists::read(&self.allow, &self.block, &self.protect)?;
        let scanner = Scanner::new(&detectors, ScanOptions { fpr: self.fpr, explain: self.explain, lists })?;
        let layout = self
            .input_format
            .map(|layout| if let Layout::List = layout { InputFormat::List } else { InputFormat::Table });
        let inputs = scanner.open_all(&self.inputs, layout)?;

        let is_terminal = std::io::stdout().is_terminal();
        let format = self.format.unwrap_or(if is_terminal { Format::Table } else { Format::Jsonl });
        let is_coloured = is_terminal && std::env::var_os("NO_COLOR").is_none();
        let render = |records: gannet_core::Result<_>| -> Result<_> {
            let (records, mut text, mut counts) = (records?, Vec::new(), [0u64; 3]);
            let mut rows = scanner.scan(&records);
            rows.iter().for_each(|row| counts[row.verdict as usize] += 1);
            rows.retain(|row| !self.findings || row.verdict != Verdict::Benign);
            format.write(&rows, is_coloured, &mut text)?;
            Ok((text, counts))
        };
        let (mut totals, mut heading) = ([0; 3], format.heading());
        let outcome = in_order(inputs, render, |rendered| -> Result<()> {
            let (text, counts) = rendered?;
            totals = std::array::from_fn(|verdict| totals[verdict] + counts[verdict]);
            let mut out = std::io::stdout().lock();
            Ok(out.write_all(std::mem::take(&mut heading).as_bytes()).and_then(|()| out.write_all(&text))?)
        });

        let [benign, malicious, invalid] = totals;
        match outcome {
            Err(error) if crate::is_closed_pipe(&error) => {}
            Err(error) => return Err(error),
            Ok(()) if benign + malicious == 0 => bail!("no record was valid ({invalid} invalid)"),
            Ok(()) if invalid > 0 || (is_terminal && benign + malicious > 20) => {
                note(&format!("{malicious} malicious, {benign} benign, {invalid} invalid"))
            }
            Ok(()) => {}
        }
        Ok(ExitCode::from(u8::from(malicious > 0)))
    }
}
