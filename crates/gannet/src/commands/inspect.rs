use std::io::Write;

use anyhow::Result;
use clap::Args;
use gannet_core::Detector;

use crate::output::{grid, print_json};

/// The features listed, unless JSON is asked for.
const LISTED: usize = 15;

#[derive(Args)]
pub struct Inspect {
    /// A model file, builtin:url or builtin:network
    model: String,
    /// Print one JSON object, with every feature
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub fn run(self) -> Result<()> {
        let summary = Detector::load(&self.model)?.summary();
        if self.json {
            return print_json(&summary);
        }
        let facts = [
            ("kind", summary.kind.to_owned()),
            ("id", summary.id),
            ("learner", format!("{}: {}", summary.learner, summary.shape)),
            ("settings", summary.settings.join(" ")),
            ("classes", summary.classes.join(", ")),
            ("threats", summary.threats.join(", ")),
            ("rule", summary.rule),
            (
                "finest --fpr",
                summary.finest_fpr.map_or("none: it is not calibrated".into(), |rate| rate.to_string()),
            ),
            (
                "trained",
                format!("by gannet {} on {} rows, with seed {}", summary.gannet, summary.rows, summary.seed),
            ),
            ("features", summary.features.len().to_string()),
        ];
        let mut out = std::io::stdout().lock();
        write!(
            out,
            "{}",
            grid(
                facts
                    .into_iter()
                    .filter(|fact| !fact.1.is_empty())
                    .map(|(name, value)| vec![name.into(), value])
            )
        )?;
        if !summary.held_back.is_empty() {
            let measures =
                summary.held_back.into_iter().map(|(name, value)| vec![name, format!("{value:.4}")]);
            write!(out, "\nOn {} rows held back:\n{}", summary.held_back_rows, grid(measures))?;
        }
        let features = summary
            .features
            .into_iter()
            .take(LISTED)
            .map(|(name, share)| vec![name, format!("{:.1}%", share * 100.0)]);
        Ok(write!(out, "\nMost important features:\n{}", grid(features))?)
    }
}
