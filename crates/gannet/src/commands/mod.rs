//! One module for each command.

mod calibrate;
mod compare;
mod drift;
mod eval;
mod features;
mod follow;
mod inspect;
mod job;
mod manual;
mod policy;
mod reproduce;
mod resample;
mod scan;
mod serve;
mod squid;
mod train;
mod watch;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Judge URLs, mail, logs, captures or table rows
    Scan(scan::Scan),
    /// Find attacks on a network interface as they happen
    Watch(watch::Watch),
    /// Answer over HTTP, with a JSON API and a web page
    Serve(serve::Serve),
    /// Answer Squid, as an external ACL helper
    Squid(squid::Squid),
    /// Train a model on labelled URLs, labelled traffic or any labelled table
    Train(train::Train),
    /// Measure a model on labelled data
    Eval(eval::Eval),
    /// Fit a model's thresholds to your own benign traffic
    Calibrate(calibrate::Calibrate),
    /// Compare recent traffic with what a model was made on
    Drift(drift::Drift),
    /// Measure learners and samplers side by side
    Compare(compare::Compare),
    /// Run a paper's experiments, and show its figures beside ours
    Reproduce(reproduce::Reproduce),
    /// Rebalance a labelled table
    Resample(resample::Resample),
    /// Write the features of URLs or flows as a table
    Features(features::Features),
    /// Describe a model
    Inspect(inspect::Inspect),
    /// Train a policy that decides which look-ups to buy
    Policy(policy::Policy),
    /// Print a completion script for a shell
    Completions(manual::Completions),
    /// Print or write the manual pages
    Man(manual::Man),
    /// Used by serve, to try an upload
    #[cfg(target_os = "linux")]
    #[command(hide = true)]
    TryTable,
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Scan(scan) => return scan.run(),
            Self::Watch(watch) => return watch.run(),
            Self::Serve(serve) => serve.run(),
            Self::Squid(squid) => squid.run(),
            Self::Train(train) => train.run(),
            Self::Eval(eval) => eval.run(),
            Self::Calibrate(calibrate) => calibrate.run(),
            Self::Drift(drift) => return drift.run(),
            Self::Compare(compare) => compare.run(),
            Self::Reproduce(reproduce) => reproduce.run(),
            Self::Resample(resample) => resample.run(),
            Self::Features(features) => features.run(),
            Self::Inspect(inspect) => inspect.run(),
            Self::Policy(policy) => policy.run(),
            Self::Completions(completions) => completions.run(),
            Self::Man(man) => man.run(),
            #[cfg(target_os = "linux")]
            Self::TryTable => crate::service::trial::read_table_under_limits(),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}
