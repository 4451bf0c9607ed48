use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gannet_core::Detector;

use crate::options::{Labels, allow_open_files, check_output, rate};
use crate::status::{Status, note};

#[derive(Args)]
pub struct Calibrate {
    /// A model file, builtin:url or builtin:network
    model: String,
    /// Lists, tables, mail, proxy logs, captures or sensor logs of benign traffic; rows labelled as threats are left out
    #[arg(required = true)]
    traffic: Vec<String>,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// The false-alarm budget [default: the model's own, or 0.001]
    #[arg(long, value_name = "RATE", value_parser = rate)]
    fpr: Option<f64>,
    #[command(flatten)]
    labels: Labels,
}

impl Calibrate {
    pub fn run(self) -> Result<()> {
        check_output(&self.output, &self.traffic)?;
        allow_open_files(self.traffic.len());
        let calibrated = Detector::load(&self.model)?.calibrate(
            &self.traffic,
            self.fpr,
            &self.labels.into(),
            &Status::new(),
        )?;
        calibrated.save(&self.output)?;
        note(&format!("wrote {}, which decides by {}", self.output.display(), calibrated.summary().rule));
        Ok(())
    }
}
