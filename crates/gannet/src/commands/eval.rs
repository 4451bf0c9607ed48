use std::io::Write;

use anyhow::Result;
use clap::Args;
use gannet_core::{Detector, EvalOptions};

use crate::options::{Labels, Reporting, rate};
use crate::output::describe_evaluation;
use crate::status::Status;

#[derive(Args)]
pub struct Eval {
    /// A model file, builtin:url or builtin:network
    model: String,
    /// A labelled table; for a network model, a labelled log, CAPTURE=LABEL or a list of captures
    data: String,
    /// The false-alarm budget [default: the model's own rule]
    #[arg(long, value_name = "RATE", value_parser = rate)]
    fpr: Option<f64>,
    /// The share of threats to expect in use, for which precision is also given [default: 0.001]
    #[arg(long, value_name = "RATE", value_parser = rate)]
    prevalence: Option<f64>,
    /// Also measure the rows of each value in this column
    #[arg(long, value_name = "COL")]
    by: Option<String>,
    /// Also show which verdicts differ from those of this model
    #[arg(long, value_name = "MODEL")]
    against: Option<String>,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    labels: Labels,
}

impl Eval {
    pub fn run(self) -> Result<()> {
        self.reporting
            .check(&[&[self.model.clone(), self.data.clone()], self.against.as_slice()].concat())?;
        let detector = Detector::load(&self.model)?;
        let options =
            EvalOptions { data: self.labels.into(), fpr: self.fpr, prevalence: self.prevalence, by: self.by };
        let evaluation = match self.against.as_deref().map(Detector::load).transpose()? {
            Some(other) => detector.evaluate_against(&other, &self.data, &options, &Status::new())?,
            None => detector.evaluate(&self.data, &options, &Status::new())?,
        };
        let text = |out: &mut dyn Write| out.write_all(describe_evaluation(&evaluation).as_bytes());
        self.reporting.deliver(&evaluation, text, || evaluation.report(&detector.summary(), &self.data))
    }
}
