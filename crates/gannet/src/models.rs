//! The models and lists that `scan`, `watch`, `serve` and `squid` judge by.

use std::sync::OnceLock;

use anyhow::Result;
use clap::Args;
use gannet_core::network::{Alert, AlertKind, Monitor, MonitorOptions, is_traffic};
use gannet_core::{Detector, Lists, Row, ScanOptions, Scanner, Summary};
use gannet_io::Source;

use crate::selection::Layout;

const BUILT_IN: &str = "the built-in models are sound";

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
    /// A file of hosts, domains and URL prefixes that are benign, and of ranges, ports and kinds of traffic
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
    /// The built-in ones of these two are loaded when traffic first needs them.
    network: OnceLock<Detector>,
    names: OnceLock<Detector>,
    pub lists: Lists,
    pub fpr: Option<f64>,
    has_network: bool,
    summaries: OnceLock<Vec<Summary>>,
    /// Of the models for behaviour, for names and for payloads.
    traffic_ids: [OnceLock<String>; 3],
}

impl ModelFiles {
    /// The names of the files, and of any built-in model among them.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        [&self.model, &self.allow, &self.block, &self.protect].into_iter().flatten()
    }

    pub fn load(&self) -> Result<Models> {
        let loaded = self.model.iter().map(|name| Detector::load(name)).collect::<Result<Vec<_>, _>>()?;
        let (mut networks, mut detectors): (Vec<_>, Vec<_>) =
            loaded.into_iter().partition(Detector::is_network);
        anyhow::ensure!(networks.len() < 2, "give at most one model for traffic");
        if detectors.is_empty() {
            detectors.push(Detector::load("builtin:url")?);
        }
        Ok(Models {
            detectors,
            has_network: !networks.is_empty(),
            traffic_ids: Default::default(),
            network: networks.pop().map_or_default(OnceLock::from),
            names: OnceLock::new(),
            lists: Lists::read(&self.allow, &self.block, &self.protect)?,
            fpr: self.fpr,
            summaries: OnceLock::new(),
        })
    }
}

impl Models {
    /// Of the models that were given, or of the built-in one for URLs.
    pub fn summaries(&self) -> &[Summary] {
        let all = self.detectors.iter().chain(self.network.get().filter(|_| self.has_network));
        self.summaries.get_or_init(|| all.map(Detector::summary).collect())
    }

    /// A sensor's log is also a table, and stays one for a table model.
    pub fn takes_as_traffic(&self, source: &Source, layout: Option<Layout>) -> bool {
        let is_for_tables = !self.has_network && self.detectors.iter().any(|detector| !detector.is_url());
        layout.map_or_else(
            || source.is_capture() || (!is_for_tables && is_traffic(source)),
            |layout| layout == Layout::Traffic,
        )
    }

    /// Whether a model was given for the columns of a table, and none for traffic.
    pub fn has_column_model(&self) -> bool {
        !self.has_network
            && self.detectors.iter().any(|detector| !detector.is_url() && !detector.is_payload())
    }

    fn payloads(&self) -> Option<&Detector> {
        self.detectors.iter().find(|detector| detector.is_payload())
    }

    pub fn network(&self) -> &Detector {
        self.network.get_or_init(|| Detector::load("builtin:network").expect(BUILT_IN))
    }

    fn names(&self) -> &Detector {
        let builtin = || self.names.get_or_init(|| Detector::load("builtin:url").expect(BUILT_IN));
        self.detectors.iter().find(|detector| detector.is_url()).unwrap_or_else(builtin)
    }

    pub fn monitor(&self, all: bool, explain: bool, live: bool) -> Result<Monitor<'_>> {
        let (lists, allowed) = (self.lists.clone(), self.lists.traffic().clone());
        let options =
            MonitorOptions { fpr: self.fpr, all, explain, live, lists, allowed, ..MonitorOptions::default() };
        let monitor = Monitor::new(self.network(), Some(self.names()), options)?;
        Ok(self.payloads().into_iter().try_fold(monitor, Monitor::with_payloads)?)
    }

    /// The id of the model that raises alerts of a `kind`.
    pub fn id_of(&self, kind: AlertKind) -> &str {
        let (place, detector) = match (kind, self.payloads()) {
            (AlertKind::Url, _) => (1, self.names()),
            (AlertKind::Payload, Some(detector)) => (2, detector),
            _ => (0, self.network()),
        };
        self.traffic_ids[place].get_or_init(|| detector.summary().id)
    }

    pub fn row_of<'a>(&'a self, alert: &'a Alert) -> Row<'a> {
        alert.to_row(self.id_of(alert.kind))
    }

    pub fn scanner(&self, explain: bool) -> Result<Scanner<'_>> {
        Ok(Scanner::new(&self.detectors, ScanOptions { fpr: self.fpr, explain, lists: self.lists.clone() })?)
    }
}
