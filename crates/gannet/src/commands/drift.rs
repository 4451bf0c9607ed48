use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use gannet_core::{Detector, DriftReport, Shift};

use crate::options::allow_open_files;
use crate::output::{grid, print_json};
use crate::status::Status;

/// Features that are listed although they have not drifted.
const FEWEST_SHOWN: usize = 8;

#[derive(Args)]
#[command(after_help = "Exits with 0 if nothing has drifted, 1 if something has, and 2 for an error.")]
pub struct Drift {
    /// A model file, builtin:url or builtin:network
    model: String,
    /// Recent traffic, in any form that scan reads; it needs no labels
    #[arg(required = true)]
    inputs: Vec<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Drift {
    pub fn run(self) -> Result<ExitCode> {
        allow_open_files(self.inputs.len());
        let report = Detector::load(&self.model)?.drift(&self.inputs, &Status::new())?;
        match self.json {
            true => print_json(&report)?,
            false => std::io::stdout().write_all(describe(&report).as_bytes())?,
        }
        Ok(ExitCode::from(u8::from(report.drifted)))
    }
}

fn describe(report: &DriftReport) -> String {
    let DriftReport { rows, drifted, threat_share, score, features } = report;
    let verdict = if *drifted { "They have drifted from" } else { "They are like" };
    let shown = features.iter().enumerate().filter(|(rank, shift)| shift.drifted || *rank < FEWEST_SHOWN);
    let row = |Shift { name, psi, drifted, change, .. }: &Shift| {
        vec![name.clone(), format!("{psi:.3}"), if *drifted { "drifted" } else { "" }.into(), change.clone()]
    };
    let heading = ["", "PSI", "", "what grew most"].map(String::from).into();
    let table = grid([heading, row(score)].into_iter().chain(shown.map(|(_, shift)| row(shift))));
    let threats = 100.0 * threat_share;
    format!(
        "{rows} records, about {threats:.1}% of which score like threats. {verdict} the model's own.\n\n{table}"
    )
}
