//! Options that several commands share.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use gannet_core::{DataOptions, Learner, Preset, Sampler, Schema};

/// How to read labels.
#[derive(Args)]
#[command(next_help_heading = "Labels")]
pub struct Labels {
    /// The label column [default: the one named like a label]
    #[arg(long, value_name = "COL")]
    label: Option<String>,
    /// The class or classes that are threats [default: told from their names]
    #[arg(long, value_name = "CLASS", value_delimiter = ',', allow_negative_numbers = true)]
    positive: Vec<String>,
    /// Columns to leave out
    #[arg(long, value_name = "COL", value_delimiter = ',')]
    drop: Vec<String>,
    /// The seed of all randomness
    #[arg(long, value_name = "N", default_value_t = 42)]
    seed: u64,
}

/// How to turn a table into training data.
#[derive(Args)]
#[command(next_help_heading = "Columns")]
pub struct Columns {
    /// What to make features from [default: told from the columns]
    #[arg(long, value_name = "NAME")]
    schema: Option<SchemaName>,
    /// Merge all classes into benign and malicious
    #[arg(long)]
    binary: bool,
    /// A column of row weights
    #[arg(long, value_name = "COL")]
    weight: Option<String>,
    /// A column whose equal values keep rows on one side of every split
    #[arg(long, value_name = "COL")]
    group: Option<String>,
    /// Columns to use although they look like identifiers or leaks
    #[arg(long, value_name = "COL", value_delimiter = ',')]
    keep: Vec<String>,
    /// Columns to read as categories although they hold numbers
    #[arg(long, value_name = "COL", value_delimiter = ',')]
    categorical: Vec<String>,
    /// The column or columns that hold a payload [default: the one named like it]
    #[arg(long, value_name = "COL", value_delimiter = ',')]
    payload: Vec<String>,
    #[command(flatten)]
    labels: Labels,
}

/// How to set learners up.
#[derive(Args)]
pub struct Tuning {
    /// The family of default settings
    #[arg(long, value_name = "NAME", default_value = "best")]
    preset: PresetName,
    /// Change a setting, such as trees=500, or search a grid, as with 'k=1|3|5'
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub settings: Vec<String>,
    /// For costly: a table of feature,cost,group [default: every feature costs 1]
    #[arg(long, value_name = "FILE")]
    pub costs: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum SchemaName {
    /// Raw URLs: lexical features and character n-grams
    Url,
    /// Raw URLs: lexical features alone
    Lexical,
    /// The table's own columns
    Table,
    /// A payload's bytes: an image for vgg19, n-grams for other learners
    Payload,
}

#[derive(Clone, Copy, ValueEnum)]
enum PresetName {
    /// The settings that measure best
    Best,
    /// The settings of the learner's paper
    Paper,
}

impl From<Labels> for DataOptions {
    fn from(Labels { label, positive, drop, seed }: Labels) -> Self {
        Self { label, positive, drop, seed, ..Self::default() }
    }
}

impl From<Columns> for DataOptions {
    fn from(Columns { schema, binary, weight, group, keep, categorical, payload, labels }: Columns) -> Self {
        let schema = schema.map(|name| match name {
            SchemaName::Url => Schema::Url,
            SchemaName::Lexical => Schema::Lexical,
            SchemaName::Table => Schema::Table,
            SchemaName::Payload => Schema::Payload,
        });
        Self { schema, binary, weight, group, keep, categorical, payload, ..labels.into() }
    }
}

impl Tuning {
    pub fn preset(&self) -> Preset {
        match self.preset {
            PresetName::Best => Preset::Best,
            PresetName::Paper => Preset::Paper,
        }
    }
}

/// How to give a result.
#[derive(Args)]
pub struct Reporting {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Also write a self-contained page of charts
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

impl Reporting {
    pub fn check(&self, inputs: &[String]) -> Result<()> {
        self.report.iter().try_for_each(|path| check_output(path, inputs))
    }

    /// Writes the `page` if one was asked for, and prints the result as JSON or as `text`.
    pub fn deliver(
        &self,
        result: &impl serde::Serialize,
        text: impl FnOnce(&mut dyn Write) -> std::io::Result<()>,
        page: impl FnOnce() -> String,
    ) -> Result<()> {
        if let Some(path) = &self.report {
            gannet_io::write_atomically(path, |out| out.write_all(page().as_bytes()))?;
        }
        if self.json { crate::output::print_json(result) } else { Ok(text(&mut std::io::stdout().lock())?) }
    }
}

pub fn learner_name() -> PossibleValuesParser {
    PossibleValuesParser::new(Learner::NAMES)
}

pub fn sampler() -> impl TypedValueParser<Value = Sampler> {
    PossibleValuesParser::new(Sampler::names()).try_map(|name| name.parse::<Sampler>())
}

/// Makes room for `count` inputs that stay open together. If it cannot, opening one of them will tell.
pub fn allow_open_files(count: usize) {
    let _ = rlimit::increase_nofile_limit(count as u64 + 256);
}

/// Reads a rate written as `0.001` or `0.1%`.
pub fn rate(text: &str) -> Result<f64, String> {
    let (number, scale) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let rate = number.trim().parse::<f64>().map(|number| number / scale);
    rate.ok()
        .filter(|&rate| rate > 0.0 && rate < 1.0)
        .ok_or("a rate lies between 0 and 1, as in 0.001 or 0.1%".into())
}

/// Like [`check_output`] for a CSV file, refusing a name that promises another format.
pub fn check_csv_output(output: Option<&Path>, inputs: &[String]) -> Result<()> {
    let Some(output) = output else { return Ok(()) };
    let others = ["gz", "zst", "zip", "parquet", "xlsx", "json", "jsonl", "tsv", "arff"];
    if output.extension().is_some_and(|ending| others.iter().any(|other| ending == *other)) {
        bail!("{}: only plain CSV is written, so name the file .csv", output.display());
    }
    check_output(output, inputs)
}

/// Refuses, before any long work, an output that cannot be written or would replace an input.
pub fn check_output(output: &Path, inputs: &[String]) -> Result<()> {
    let existing = output.canonicalize().ok().filter(|output| output.is_file());
    let is_input = |input: &String| {
        // An input may be written as ARCHIVE::MEMBER or as CAPTURE=LABEL.
        let files =
            [Some(input.as_str()), input.split("::").next(), input.rsplit_once('=').map(|(file, _)| file)];
        files
            .into_iter()
            .filter_map(|file| Path::new(file?).canonicalize().ok())
            .any(|file| Some(file) == existing)
    };
    if inputs.iter().any(is_input) {
        bail!("{}: it is also an input, and writing would destroy it", output.display());
    }
    if output.is_dir() {
        bail!("{}: it is a folder", output.display());
    }
    if !std::path::absolute(output)?.parent().is_some_and(Path::is_dir) {
        bail!("{}: its folder does not exist", output.display());
    }
    Ok(())
}
