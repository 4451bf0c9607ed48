use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use gannet_core::{
    DdqnOptions, IntrusionOptions, reproduce_intrusion_costly, reproduce_phishing_ddqn,
    reproduce_url_ensembles,
};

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
    /// For intrusion-costly: updates for the paper's agent [default: the paper's 10000]
    #[arg(long, value_name = "N")]
    updates: Option<usize>,
    /// For intrusion-costly on ISCX: VGG-19's weights, as for train [default: a narrow one from scratch]
    #[arg(long, value_name = "FILE")]
    weights: Option<String>,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    labels: Labels,
}

#[derive(Clone, Copy, ValueEnum)]
enum Paper {
    /// Double deep Q-learning for lopsided phishing data: Tables 5 to 7
    PhishingDdqn,
    /// A dueling Q-network that pays for its features, and its baselines: Tables 3 to 7 and 9
    IntrusionCostly,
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
            Paper::IntrusionCostly => {
                let weights = self.weights.map(crate::hub::local_weights).transpose()?;
                let options = IntrusionOptions {
                    data: self.labels.into(),
                    is_quick: self.quick,
                    updates: self.updates,
                    weights,
                };
                let study = reproduce_intrusion_costly(&self.data, &options, &Status::new())?;
                let tables: String = study
                    .tasks
                    .iter()
                    .map(|task| format!("\n{}\n{}", task.name, grid(task.cells())))
                    .collect();
                self.reporting.deliver(
                    &study,
                    |out| write!(out, "{}\n{tables}", study.method),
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
