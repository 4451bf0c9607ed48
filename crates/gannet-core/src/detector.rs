//! A trained detector, and its way to and from a file.

use std::collections::BTreeMap;
use std::path::Path;

use gannet_learn::Model;
use serde::{Deserialize, Serialize};

use crate::data::Classes;
use crate::decision::{Calibration, describe_rule};
use crate::drift::Profile;
use crate::file::{self, Fault, Reader, Section, Writer};
use crate::network::NetworkModel;
use crate::table::TableModel;
use crate::url::UrlModel;
use crate::{Error, Result};

const BUILTIN_URL: &[u8] = include_bytes!("../models/url.gannet");
const BUILTIN_NETWORK: &[u8] = include_bytes!("../models/network.gannet");

/// Features, a learner and a calibration, which together score one kind of record.
#[derive(Debug, Clone)]
pub struct Detector {
    pub(crate) kind: Kind,
    pub(crate) calibration: Calibration,
    pub(crate) provenance: Provenance,
    pub(crate) profile: Option<Profile>,
    checksum: Option<u128>,
}

#[derive(Debug, Clone)]
pub(crate) enum Kind {
    Url(Box<UrlModel>),
    Table(Box<TableModel>),
    Network(Box<NetworkModel>),
}

impl Kind {
    /// Its name, its learner and its classes.
    pub fn parts(&self) -> (&'static str, &Model, &Classes) {
        match self {
            Self::Url(model) => ("url", &model.learner, &model.schema.classes),
            Self::Table(model) => ("table", &model.learner, &model.schema.classes),
            Self::Network(model) => ("network", &model.learner, &model.schema.classes),
        }
    }
}

/// How a model came to be. It holds no time and no path, so equal training gives equal files.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Provenance {
    pub gannet: String,
    pub learner: String,
    pub settings: Vec<String>,
    pub seed: u64,
    pub rows: u64,
    pub held_back_rows: u64,
    pub held_back: BTreeMap<String, f64>,
    /// Falling.
    pub importance: Vec<(String, f32)>,
}

impl Section for Provenance {
    const NAME: &str = "provenance";
}

impl Section for Model {
    const NAME: &str = "learner";
}

/// What `gannet inspect` shows.
#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    /// `url`, `table` or `network`.
    pub kind: &'static str,
    /// The checksum of the model file.
    pub id: String,
    /// The version of gannet that trained it.
    pub gannet: String,
    /// The learner's name.
    pub learner: String,
    /// The fitted learner's kind and size.
    pub shape: String,
    /// The settings that were changed from their defaults.
    pub settings: Vec<String>,
    /// The random seed.
    pub seed: u64,
    /// The classes.
    pub classes: Vec<String>,
    /// The classes that are threats.
    pub threats: Vec<String>,
    /// The rule that gives verdicts, in words.
    pub rule: String,
    /// The model's own false-alarm budget.
    pub fpr: Option<f64>,
    /// The smallest budget that its calibration supports.
    pub finest_fpr: Option<f64>,
    /// The labelled rows that it was made from.
    pub rows: u64,
    /// How many of them were held back.
    pub held_back_rows: u64,
    /// Measures on the rows held back.
    pub held_back: BTreeMap<String, f64>,
    /// Each feature with its share of importance, the most important first.
    pub features: Vec<(String, f32)>,
}

impl Detector {
    pub(crate) fn new(kind: Kind, calibration: Calibration, provenance: Provenance) -> Self {
        Self { kind, calibration, provenance, profile: None, checksum: None }
    }

    pub(crate) fn with_profile(self, profile: Option<Profile>) -> Self {
        Self { profile, ..self }
    }

    /// Whether it scores URLs.
    pub fn is_url(&self) -> bool {
        matches!(self.kind, Kind::Url(_))
    }

    /// Whether it scores the bytes of payloads, in a table or in a capture.
    pub fn is_payload(&self) -> bool {
        matches!(&self.kind, Kind::Table(model) if model.schema.payload.is_some())
    }

    /// Whether it scores the behaviour of hosts in captures and sensor logs.
    pub fn is_network(&self) -> bool {
        matches!(self.kind, Kind::Network(_))
    }

    /// Loads a model file, `builtin:url` or `builtin:network`.
    pub fn load(name: &str) -> Result<Self> {
        let loaded = match name.strip_prefix("builtin:") {
            Some("url") => Self::decode(BUILTIN_URL),
            Some("network") => Self::decode(BUILTIN_NETWORK),
            Some(_) => {
                Err("there is no such built-in model; there is builtin:url, and builtin:network".into())
            }
            None => file::read(name).and_then(|bytes| Self::decode(&bytes)),
        };
        loaded.map_err(|cause| Error::in_file(name, cause))
    }

    /// Reads the bytes of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::decode(bytes).map_err(|cause| Error::in_file("the model", cause))
    }

    fn decode(bytes: &[u8]) -> std::result::Result<Self, Fault> {
        let file = Reader::new(bytes)?;
        let kind = match UrlModel::is_in(&file) {
            true => Kind::Url(Box::new(UrlModel::read(&file)?)),
            false if NetworkModel::is_in(&file) => Kind::Network(Box::new(NetworkModel::read(&file)?)),
            false => Kind::Table(Box::new(TableModel::read(&file)?)),
        };
        let calibration: Calibration = file.get()?;
        if !calibration.platt.is_valid() {
            return Err("its calibration is unsound".into());
        }
        let detector = Self {
            kind,
            calibration,
            provenance: file.get()?,
            profile: file.optional()?,
            checksum: Some(file.checksum),
        };
        match detector
            .profile
            .as_ref()
            .is_none_or(|profile| profile.is_sound(detector.profiled_names().len()))
        {
            true => Ok(detector),
            false => Err("its profile does not fit its features".into()),
        }
    }

    /// The bytes of its model file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut file = Writer::default();
        file.add(&self.provenance);
        file.add(&self.calibration);
        self.profile.iter().for_each(|profile| file.add(profile));
        match &self.kind {
            Kind::Url(model) => model.write(&mut file),
            Kind::Table(model) => model.write(&mut file),
            Kind::Network(model) => model.write(&mut file),
        }
        file.finish()
    }

    /// Writes the model file. An existing file stays whole until the new one is on disk.
    pub fn save(&self, path: &Path) -> Result<()> {
        let bytes = self.to_bytes();
        Ok(gannet_io::write_atomically(path, |file| file.write_all(&bytes))?)
    }

    /// Describes the detector.
    pub fn summary(&self) -> Summary {
        let (kind, learner, classes) = self.kind.parts();
        let checksum = self.checksum.or_else(|| Some(Reader::new(&self.to_bytes()).ok()?.checksum));
        let Provenance { gannet, learner: name, settings, seed, rows, held_back_rows, held_back, importance } =
            self.provenance.clone();
        Summary {
            kind,
            id: format!("{:032x}", checksum.unwrap_or_default()),
            learner: name,
            shape: learner.describe(),
            classes: classes.names.clone(),
            threats: classes.threats().map(str::to_owned).collect(),
            rule: describe_rule(self.calibration.fpr),
            fpr: self.calibration.fpr,
            finest_fpr: self.calibration.finest_rate(),
            features: importance,
            gannet,
            settings,
            seed,
            rows,
            held_back_rows,
            held_back,
        }
    }
}
