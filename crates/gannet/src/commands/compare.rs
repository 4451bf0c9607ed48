use std::io::Write;

use anyhow::Result;
use clap::Args;
use gannet_core::{CompareOptions, Sampler, Tradeoff};

use crate::options::{Columns, Reporting, Tuning, learner_name, rate, sampler};
use crate::output::grid;
use crate::status::Status;

#[derive(Args)]
pub struct Compare {
    /// Labelled tables with the same columns; raw URLs are compared on their lexical features
    #[arg(required = true)]
    data: Vec<String>,
    /// The learners
    #[arg(long, value_name = "A,B", value_delimiter = ',', default_value = "depthwise,leafwise,oblivious,gbm,adaboost,logitboost", value_parser = learner_name())]
    learner: Vec<String>,
    /// Samplers for the training rows
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = sampler())]
    resample: Vec<Sampler>,
    /// Thin the training rows to these ratios of minority to majority
    #[arg(long, value_name = "R,R", value_delimiter = ',')]
    imbalance: Vec<f64>,
    /// The number of random splits
    #[arg(long, value_name = "N", default_value_t = 3)]
    repeats: usize,
    /// The share of rows tested on in each split
    #[arg(long, value_name = "SHARE", default_value = "0.25", value_parser = rate)]
    holdout: f64,
    /// The measure that ranks and is tested [default: g_mean, or macro_f1 with more than two classes]
    #[arg(long, value_name = "NAME")]
    measure: Option<String>,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    columns: Columns,
}

impl Compare {
    pub fn run(self) -> Result<()> {
        self.reporting.check(&self.data)?;
        let options = CompareOptions {
            data: self.columns.into(),
            learners: self.learner,
            preset: self.tuning.preset(),
            settings: self.tuning.settings,
            samplers: self.resample,
            imbalances: self.imbalance,
            repeats: self.repeats,
            test_share: self.holdout,
            measure: self.measure,
            costs: self.tuning.costs,
        };
        let comparison = gannet_core::compare(&self.data, &options, &Status::new())?;
        let text = |out: &mut dyn Write| {
            write!(out, "{}\n\n{}", comparison.method(), grid(comparison.cells()))?;
            match &comparison.tradeoffs[..] {
                [] => Ok(()),
                all => write!(out, "\nOn the first split:\n{}", grid(Tradeoff::cells(all))),
            }
        };
        self.reporting.deliver(&comparison, text, || comparison.report(&self.data[0]))
    }
}
