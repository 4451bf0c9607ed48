use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gannet_core::{Detector, Sampler, TrainOptions, Trained};

use crate::options::{Columns, Tuning, check_output, learner_name, rate, sampler};
use crate::output::{describe_evaluation, print_json};
use crate::status::{Status, note};

#[derive(Args)]
pub struct Train {
    /// Labelled tables with the same columns; for traffic, labelled logs, CAPTURE=LABEL or a list of captures
    #[arg(required = true)]
    data: Vec<String>,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// The learner [default: leafwise]
    #[arg(long, value_name = "NAME", value_parser = learner_name())]
    learner: Option<String>,
    /// Update this model, built-in or not, from the new rows alone
    #[arg(long, value_name = "MODEL")]
    from: Option<String>,
    #[command(flatten)]
    tuning: Tuning,
    /// A sampler for the training rows
    #[arg(long, value_name = "NAME", value_parser = sampler())]
    resample: Option<Sampler>,
    /// The false-alarm budget [default: 0.001 for URLs and traffic; tables take the likeliest class]
    #[arg(long, value_name = "RATE", value_parser = rate)]
    fpr: Option<f64>,
    /// The share of rows held back to calibrate and report; 0 does neither [default: 0.2, or 0.1 from 300,000 URLs]
    #[arg(long, value_name = "SHARE")]
    holdout: Option<f64>,
    /// A table of popular origins and their ranks, in place of the built-in model's
    #[arg(long, value_name = "FILE")]
    popular: Option<String>,
    /// For vgg19: trained weights, as a safetensors file or hf:timm/vgg19.tv_in1k to download them
    #[arg(long, value_name = "FILE")]
    weights: Option<String>,
    /// Print the report on the rows held back as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    columns: Columns,
}

impl Train {
    pub fn run(self) -> Result<()> {
        check_output(
            &self.output,
            &[&self.data[..], self.popular.as_slice(), self.tuning.costs.as_slice(), self.weights.as_slice()]
                .concat(),
        )?;
        let options = TrainOptions {
            data: self.columns.into(),
            learner: self.learner,
            preset: self.tuning.preset(),
            settings: self.tuning.settings,
            resample: self.resample,
            fpr: self.fpr,
            holdout: self.holdout,
            popular: self.popular,
            costs: self.tuning.costs,
            weights: self.weights.map(crate::hub::local_weights).transpose()?,
        };
        let trained = match &self.from {
            Some(model) => Trained {
                detector: Detector::load(model)?.update(&self.data, &options, &Status::new())?,
                held_back: None,
            },
            None => gannet_core::train(&self.data, &options, &Status::new())?,
        };
        trained.detector.save(&self.output)?;
        note(&format!("wrote {}", self.output.display()));
        match trained.held_back {
            held_back if self.json => print_json(&held_back),
            Some(held_back) => {
                Ok(write!(std::io::stdout(), "On the rows held back:\n{}", describe_evaluation(&held_back))?)
            }
            None => Ok(()),
        }
    }
}
