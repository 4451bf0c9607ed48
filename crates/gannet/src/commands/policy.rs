use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gannet_core::Detector;
use gannet_core::lookup::{Measures, PolicyReport, train_policy};

use crate::options::{Labels, check_output};
use crate::output::{grid, print_json};
use crate::status::{Status, note};

#[derive(Args)]
pub struct Policy {
    /// A labelled table from `features --lookups`
    data: String,
    /// The policy file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The URL model whose scores the policy starts from
    #[arg(long, value_name = "MODEL", default_value = "builtin:url")]
    model: String,
    /// Change a setting of the `costly` learner, such as trees=500
    #[arg(long = "set", value_name = "KEY=VALUE")]
    settings: Vec<String>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    labels: Labels,
}

impl Policy {
    pub fn run(self) -> Result<()> {
        check_output(&self.output, &[self.data.clone(), self.model.clone()])?;
        let detector = Detector::load(&self.model)?;
        let (policy, report) =
            train_policy(&self.data, &detector, &self.labels.into(), &self.settings, &Status::new())?;
        policy.save(&self.output)?;
        note(&format!("wrote {}", self.output.display()));
        if self.json {
            print_json(&report)
        } else {
            Ok(std::io::stdout().write_all(describe(&report).as_bytes())?)
        }
    }
}

fn describe(report: &PolicyReport) -> String {
    let line = |name: String, measures: &Measures| {
        let Measures { mean_cost, looked_up, errors, misses, recall_at_1_percent } = *measures;
        let [looked_up, recall] =
            [looked_up, recall_at_1_percent].map(|share| format!("{:.1}%", 100.0 * share));
        let [errors, misses, alarms] = [errors, misses, errors - misses].map(|count| count.to_string());
        vec![name, format!("{mean_cost:.2}"), looked_up, errors, misses, alarms, recall]
    };
    let heading = |rule: &str| {
        [rule, "cost", "looked up", "errors", "misses", "false alarms", "recall at 1%"]
            .map(String::from)
            .into()
    };
    let mut even = vec![heading("At even odds"), line("offline".into(), &report.offline)];
    let mut scan = vec![heading("By the model's rule"), line("offline".into(), &report.offline_scan)];
    for trial in &report.trials {
        even.push(line(format!("budget {}, agent", trial.budget), &trial.agent));
        even.push(line(format!("budget {}, cascade", trial.budget), &trial.cascade));
        let buyer = if trial.by_cascade { "cascade" } else { "agent" };
        scan.push(line(format!("budget {}, {buyer}", trial.budget), &trial.scan));
    }
    let PolicyReport { rows, malicious, .. } = report;
    format!(
        "{rows} URLs, {malicious} of them malicious, each held out with its domain:\n\n{}\n{}",
        grid(even),
        grid(scan)
    )
}
