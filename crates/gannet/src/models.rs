//! The models and lists that `scan`, `serve` and `squid` judge by.

use std::sync::OnceLock;

use anyhow::Result;
use clap::Args;
use gannet_core::{Detector, Lists, ScanOptions, Scanner, Summary};

/// Where they come from.
#[derive(Args, Clone)]
#[command(next_help_heading = "Models and lists")]
pub struct ModelFiles {
    /// A model file; give it once for each of URLs, tables and traffic [default: the built-in models]
    #[arg(long, value_name = "MODEL")]
    model: Vec<String>,
    /// The share of benign records that may raise an alarm [default: the model's own rule]
    #[arg(long, value_name = "RATE", value_parser = crate::options::rate)]
    fpr: Option<f64>,
    /// A file of hosts, domains and URL prefixes that are benign
    #[arg(long, value_name = "FILE")]
    allow: Vec<String>,
    /// A file of hosts, domains and URL prefixes that are malicious; it beats --allow
    #[arg(long, value_name = "FILE")]
    block: Vec<String>,
    /// A file of your own domains, whose look-alikes are malicious
    #[arg(long, value_name = "FILE")]
    protect: Vec<String>,
}

pub struct Models {
    /// Those for URLs and tables.
    pub detectors: Vec<Detector>,
    lists: Lists,
    pub fpr: Option<f64>,
    summaries: OnceLock<Vec<Summary>>,
}

impl ModelFiles {
    /// The names of the files, and of any built-in model among them.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        [&self.model, &self.allow, &self.block, &self.protect].into_iter().flatten()
    }

    pub fn load(&self) -> Result<Models> {
        let mut detectors =
            self.model.iter().map(|name| Detector::load(name)).collect::<Result<Vec<_>, _>>()?;
        if detectors.is_empty() {
            detectors.push(Detector::load("builtin:url")?);
        }
        Ok(Models {
            detectors,
            lists: Lists::read(&self.allow, &self.block, &self.protect)?,
            fpr: self.fpr,
            summaries: OnceLock::new(),
        })
    }
}

impl Models {
    pub fn summaries(&self) -> &[Summary] {
        self.summaries.get_or_init(|| self.detectors.iter().map(Detector::summary).collect())
    }

    pub fn scanner(&self, explain: bool) -> Result<Scanner<'_>> {
        Ok(Scanner::new(&self.detectors, ScanOptions { fpr: self.fpr, explain, lists: self.lists.clone() })?)
    }
}
