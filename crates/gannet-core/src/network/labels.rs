//! The labels of traffic: of a log's rows, or of whole files.

use std::path::Path;

use gannet_io::{Source, Table, plain_name};
use gannet_net::is_traffic;
use gannet_net::windows::Behaviour;

use crate::data::{Classes, LabelReader};
use crate::{DataOptions, Error, Result};

/// The column of a list of captures that names them.
const CAPTURE: &str = "capture";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Truth {
    Benign,
    /// A threat whose label names no behaviour.
    Malicious,
    Shows(Behaviour),
}

const WORDS: [(Behaviour, &[&str]); 5] = [
    (Behaviour::DnsTunnel, &["tunnel", "tunnels", "tunneling", "tunnelling"]),
    (
        Behaviour::Scan,
        &["scan", "scans", "scanning", "portscan", "sweep", "probe", "partofahorizontalportscan"],
    ),
    (Behaviour::Flood, &["flood", "floods", "dos", "ddos", "reflection"]),
    (Behaviour::BruteForce, &["brute", "bruteforce", "patator"]),
    (Behaviour::Beacon, &["beacon", "beacons", "beaconing", "cc", "c2", "cnc", "heartbeat"]),
];

fn behaviour_in(label: &str) -> Option<Behaviour> {
    let label = plain_name(&label.replace('&', ""));
    WORDS
        .into_iter()
        .find(|(_, words)| label.split('_').any(|word| words.contains(&word)))
        .map(|(behaviour, _)| behaviour)
}

fn known_meaning(label: &str, options: &DataOptions) -> Option<bool> {
    LabelReader::new(Classes::of_urls(), options).read(label).ok().map(|(_, is_threat)| is_threat)
}

impl Truth {
    /// The tag of a row that decides nothing. All others are lower.
    pub const UNDECIDED: u8 = 2 + Behaviour::ALL.len() as u8;

    /// `None` for labels such as `Background`, which decide nothing.
    pub fn of(label: &str, detail: &str, options: &DataOptions) -> Option<Self> {
        // Beside `benign`, a word that may name an attack is taken for one, as it is in a table.
        let beside_benign = ["benign", label].map(str::to_owned);
        let names_attack =
            || label != "optional" && Classes::new(&beside_benign, "", &DataOptions::default(), true).is_ok();
        let is_threat = known_meaning(label, options).or_else(|| names_attack().then_some(true))?;
        let named =
            || behaviour_in(label).or_else(|| behaviour_in(detail)).map_or(Self::Malicious, Self::Shows);
        Some(if is_threat { named() } else { Self::Benign })
    }

    pub fn tag(self) -> u8 {
        match self {
            Self::Benign => 0,
            Self::Malicious => 1,
            Self::Shows(behaviour) => 2 + behaviour as u8,
        }
    }
}

/// Captures and logs that are read as one body of traffic.
pub(super) struct Recording {
    pub files: Vec<String>,
    /// The label of all of it. Without one, its rows have theirs.
    pub truth: Option<Truth>,
    pub weight: f32,
}

impl Recording {
    pub fn name(&self) -> &str {
        self.files.first().map_or("", String::as_str)
    }
}

/// `FILE=LABEL`, unless a file has that very name.
fn split_label(argument: &str) -> Option<(&str, &str)> {
    argument.rsplit_once('=').filter(|(file, _)| !Source::exists(argument) && Source::exists(file))
}

/// Whether `source`, which was opened from `file`, is a table of captures and their labels.
fn is_list(source: &Source, file: &str) -> bool {
    let names_captures = |head: &[u8]| String::from_utf8_lossy(head).to_lowercase().contains(CAPTURE);
    let is_known =
        |name: &String| [CAPTURE, "kinds", "kind", "label", "weight"].contains(&plain_name(name).as_str());
    source.head().is_some_and(names_captures)
        && Table::open(file)
            .is_ok_and(|table| table.position(CAPTURE).is_some() && table.columns().iter().all(is_known))
}

/// Whether an argument of `train` names traffic, and not a table to learn from.
pub(crate) fn is_labelled_traffic(argument: &str) -> bool {
    let file = split_label(argument).map_or(argument, |(file, _)| file);
    Source::can_reopen(file)
        && Source::open(file).is_ok_and(|source| is_traffic(&source) || is_list(&source, file))
}

/// The label that the two folders around a capture give it.
fn truth_of_folder(path: &str, options: &DataOptions) -> Option<Truth> {
    let path = std::path::absolute(path).ok()?;
    let mut names = path.ancestors().skip(1).take(2).filter_map(|folder| folder.file_name()?.to_str());
    let is_label = |name: &&str| {
        behaviour_in(name).is_some() || (name.len() > 5 && known_meaning(name, options).is_some())
    };
    Truth::of(names.find(is_label)?, "", options)
}

fn read_list(source: Source, options: &DataOptions, recordings: &mut Vec<Recording>) -> Result<()> {
    let name = source.name().to_owned();
    let (table, folder) = (Table::new(source)?, Path::new(&name).parent().unwrap_or(Path::new("")));
    let (capture, weight) = (table.require(CAPTURE)?, table.position("weight"));
    let label = ["kinds", "kind", "label"].into_iter().find_map(|name| table.position(name));
    for batch in table {
        let batch = batch?;
        for row in 0..batch.rows() {
            let at_line = |cause: &str| Error::in_file(&name, format!("line {}: {cause}", batch.line(row)));
            let cell = |column: Option<usize>| {
                column.map(|column| batch.text(row, column)).filter(|text| !text.is_empty())
            };
            let file = batch.text(row, capture);
            let places =
                ["", "attack"].map(|inner| folder.join(inner).join(&*file).to_string_lossy().into_owned());
            let path = places
                .into_iter()
                .find(|path| Source::exists(path))
                .ok_or_else(|| at_line(&format!("there is no {file}")))?;
            let weight = cell(weight).map_or(Some(1.0), |text| {
                text.parse().ok().filter(|weight: &f32| weight.is_finite() && *weight > 0.0)
            });
            let weight = weight.ok_or_else(|| at_line("its weight is not a positive number"))?;
            match cell(label).map(|label| Truth::of(&label, "", options)) {
                Some(None) => {}
                truth => recordings.push(Recording { files: vec![path], truth: truth.flatten(), weight }),
            }
        }
    }
    Ok(())
}

/// The recordings that arguments name: `FILE=LABEL`, a list of captures, a labelled log, or a
/// capture in a folder that is named like a label.
pub(super) fn recordings(arguments: &[String], options: &DataOptions) -> Result<Vec<Recording>> {
    let mut recordings = Vec::new();
    for argument in arguments {
        let (path, truth) = match split_label(argument) {
            Some((path, label)) => {
                let unclear =
                    || Error::in_file(path, format!("the label `{label}` is neither benign nor a threat"));
                (path, Some(Truth::of(label, "", options).ok_or_else(unclear)?))
            }
            None if !Source::can_reopen(argument) => (argument.as_str(), None),
            None => match Source::open(argument)? {
                source if is_list(&source, argument) => {
                    read_list(source, options, &mut recordings)?;
                    continue;
                }
                source => {
                    (argument.as_str(), truth_of_folder(argument, options).filter(|_| source.is_capture()))
                }
            },
        };
        recordings.push(Recording { files: vec![path.to_owned()], truth, weight: 1.0 });
    }
    Ok(recordings)
}
