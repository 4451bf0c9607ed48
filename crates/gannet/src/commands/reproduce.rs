use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use gannet_core::{DdqnOptions, reproduce_phishing_ddqn, reproduce_url_ensembles};

use crate::options::{Labels, Reporting, check_output};
use crate::output::grid;
use crate::status::{Status, note};

#[derive(Args)]
pub struct Reproduce {
    /// The paper
    paper: Paper,
    /// The folder that holds the data, or the file itself
    #[arg(long, value_name = "DIR")]
    data: String,
    /// Use a small sample and short training, to see that everything runs
    #[arg(long)]
    quick: bool,
    /// For phishing-ddqn: epochs for lstm and bilstm [default: the paper's 20]
    #[arg(long, value_name = "N")]
    recurrent_epochs: Option<f64>,
    /// For phishing-ddqn: the record of finished runs, from which an interrupted study resumes
    #[arg(long, value_name = "FILE", default_value = "phishing-ddqn-runs.json")]
    state: PathBuf,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    labels: Labels,
}

#[derive(Clone, Copy, ValueEnum)]
enum Paper {
    /// Double deep Q-learning for lopsided phishing data: Tables 5 to 7
    PhishingDdqn,
    /// Six boosters, voting and stacking: Table 2
    UrlEnsembles,
}

impl Reproduce {
    pub fn run(self) -> Result<()> {
        let inputs = std::slice::from_ref(&self.data);
        self.reporting.check(inputs)?;
        match self.paper {
            Paper::UrlEnsembles => {
                let study =
                    reproduce_url_ensembles(&self.data, &self.labels.into(), self.quick, &Status::new())?;
                self.reporting.deliver(
                    &study,
                    |out| write!(out, "{}\n\n{}", study.method, grid(study.cells())),
                    || study.report(),
                )
            }
            Paper::PhishingDdqn => {
                check_output(&self.state, inputs)?;
                note(&format!("finished runs are kept in {}", self.state.display()));
                let options = DdqnOptions {
                    data: self.labels.into(),
                    is_quick: self.quick,
                    recurrent_epochs: self.recurrent_epochs,
                };
                let study = reproduce_phishing_ddqn(&self.data, &self.state, &options, &Status::new())?;
                let tables: Vec<String> = study
                    .by_ratio()
                    .map(|runs| study.cells(runs))
                    .chain([study.ranking()])
                    .map(grid)
                    .collect();
                self.reporting.deliver(
                    &study,
                    |out: &mut dyn Write| write!(out, "{}\n\n{}", study.method, tables.join("\n")),
                    || study.report(),
                )
            }
        }
    }
}
