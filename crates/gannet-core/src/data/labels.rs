//! Labels as people write them. Where the threat is not plain from the words, the user is asked.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::DataOptions;
use super::label_words::{BENIGN, NO, THREAT, YES, may_name_attack, meaning, plain, tidy};
use crate::error::excerpt;

const MOST_CLASSES: usize = 256;

/// The classes of a model. Of two, the threat comes second.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Classes {
    pub names: Vec<String>,
    pub is_threat: Vec<bool>,
    /// Every label seen in training, in its plain form, with its class.
    labels: Vec<(String, u32)>,
}

fn listing<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    let more = if names.len() > 25 { ", …" } else { "" };
    names.take(25).map(|name| format!("`{}`", excerpt(name, 40))).collect::<Vec<_>>().join(", ") + more
}

impl Classes {
    pub fn of_urls() -> Self {
        Self {
            names: vec!["benign".into(), "malicious".into()],
            is_threat: vec![false, true],
            labels: Vec::new(),
        }
    }

    /// Classes with these names, each with whether it is a threat.
    pub fn named(classes: impl Iterator<Item = (String, bool)>) -> Self {
        let (names, is_threat) = classes.unzip();
        Self { names, is_threat, labels: Vec::new() }
    }

    pub fn threats(&self) -> impl Iterator<Item = &str> {
        self.names
            .iter()
            .zip(&self.is_threat)
            .filter(|&(_, &is_threat)| is_threat)
            .map(|(name, _)| name.as_str())
    }

    /// The labels of training that were read as threats, for a message.
    pub fn threat_labels(&self) -> String {
        let threats: Vec<&str> = self
            .labels
            .iter()
            .filter(|(_, class)| self.is_threat[*class as usize])
            .map(|(label, _)| label.as_str())
            .collect();
        listing(threats.into_iter())
    }

    pub fn is_sound(&self) -> bool {
        let count = self.names.len();
        let has_both = self.is_threat.contains(&true) && self.is_threat.contains(&false);
        self.is_threat.len() == count
            && has_both
            && self.labels.iter().all(|&(_, class)| (class as usize) < count)
    }

    /// The classes of a label column's distinct `spellings`, and the class of each spelling.
    pub fn new(
        spellings: &[String],
        column: &str,
        options: &DataOptions,
        binary: bool,
    ) -> Result<(Self, Vec<u32>), String> {
        let mut labels: Vec<(String, &str)> =
            spellings.iter().map(|spelling| (plain(spelling), tidy(spelling))).collect();
        labels.sort_by(|a, b| a.0.cmp(&b.0));
        labels.dedup_by(|a, b| a.0 == b.0);
        let listed = listing(labels.iter().map(|label| label.1));
        if labels.len() < 2 {
            return Err(format!(
                "the label column `{column}` holds one class only, {listed}; at least two are needed"
            ));
        }
        if labels.len() > MOST_CLASSES {
            return Err(format!(
                "the label column `{column}` has {} values, and the limit is {MOST_CLASSES} classes; is it the right --label?",
                labels.len()
            ));
        }
        let is_threat = threats(&labels, column, &options.positive)
            .map_err(|cause| format!("{cause}; the labels in `{column}` are {listed}"))?;

        // 0, no and benign are one class under several names.
        let are_synonyms = labels.iter().all(|(label, _)| {
            NO.contains(&&**label)
                || YES.contains(&&**label)
                || BENIGN.contains(&&**label)
                || label == "malicious"
        });
        let mut classes = match labels[..] {
            [(_, first), (_, second)] if !binary => {
                let names = if is_threat[0] { [second, first] } else { [first, second] };
                Self { names: names.map(str::to_owned).into(), ..Self::of_urls() }
            }
            _ if binary || are_synonyms => Self::of_urls(),
            _ => Self {
                names: labels.iter().map(|label| label.1.to_owned()).collect(),
                is_threat: is_threat.clone(),
                labels: Vec::new(),
            },
        };
        let class_of =
            |index: usize| if classes.names.len() == 2 { u32::from(is_threat[index]) } else { index as u32 };
        classes.labels =
            labels.iter().enumerate().map(|(index, label)| (label.0.clone(), class_of(index))).collect();
        let of_spellings =
            spellings.iter().filter_map(|spelling| classes.class_of(&plain(spelling))).collect();
        Ok((classes, of_spellings))
    }

    fn class_of(&self, plain_label: &str) -> Option<u32> {
        self.labels.iter().find(|(label, _)| label == plain_label).map(|&(_, class)| class)
    }
}

fn threats(labels: &[(String, &str)], column: &str, positive: &[String]) -> Result<Vec<bool>, String> {
    let is_threat: Vec<bool> = if positive.is_empty() {
        let meanings: Vec<Option<bool>> = labels.iter().map(|(label, _)| meaning(label, column)).collect();
        // A word for benign makes all other classes threats. A 0 does so only beside a 1.
        let names_benign = labels.iter().any(|(label, _)| BENIGN.contains(&label.as_str()));

        let is_clear = |(meaning, (label, _)): (&Option<bool>, &(String, &str))| {
            meaning.is_some() || (names_benign && may_name_attack(label))
        };
        let names_threat = matches!(labels, [(a, _), (b, _)] if THREAT.contains(&a.as_str()) != THREAT.contains(&b.as_str()));
        if !meanings.iter().zip(labels).all(is_clear) && !names_threat {
            return Err("it is unclear which class is the threat: name it with --positive".into());
        }
        meanings.iter().map(|meaning| meaning.unwrap_or(names_benign)).collect()
    } else {
        let positive: Vec<String> = positive.iter().map(|name| plain(name)).collect();
        if let Some(absent) = positive.iter().find(|&name| labels.iter().all(|(label, _)| label != name)) {
            return Err(format!("--positive names `{absent}`, which no row has"));
        }
        labels.iter().map(|(label, _)| positive.contains(label)).collect()
    };
    match (is_threat.contains(&false), is_threat.contains(&true)) {
        (true, true) => Ok(is_threat),
        (false, _) => {
            Err("every class is a threat, and a benign one is needed; --positive names the threats".into())
        }
        (_, false) => Err("every class is benign, and a threat is needed; --positive names it".into()),
    }
}

/// Reads the labels of new data against a model's classes.
pub(crate) struct LabelReader {
    /// The model's classes, and then any that only the new data has.
    pub classes: Classes,
    is_binary: bool,
    column: String,
    positive: Vec<String>,
    known: HashMap<String, (u32, bool)>,
}

impl LabelReader {
    pub fn new(classes: Classes, options: &DataOptions) -> Self {
        let positive = options.positive.iter().map(|name| plain(name)).collect();
        let column = options.label.clone().unwrap_or_default();
        Self { is_binary: classes.names.len() == 2, classes, column, positive, known: HashMap::default() }
    }

    /// A label's class, and whether it is a threat.
    pub fn read(&mut self, spelling: &str) -> Result<(u32, bool), String> {
        if let Some(&known) = self.known.get(spelling) {
            return Ok(known);
        }
        let label = plain(spelling);
        let class = self.classes.class_of(&label);
        let names_benign = self.classes.labels.iter().any(|(own, _)| BENIGN.contains(&own.as_str()));
        let is_threat = match class {
            _ if label.is_empty() => return Err("the label is missing".into()),
            _ if !self.positive.is_empty() => self.positive.contains(&label),
            Some(class) => self.classes.is_threat[class as usize],
            // Test sets bring attacks that training never saw.
            None => meaning(&label, &self.column)
                .or((names_benign && may_name_attack(&label)).then_some(true))
                .ok_or_else(|| {
                    format!(
                        "it is unclear whether the label `{}` is a threat: name the threats with --positive",
                        excerpt(spelling, 40)
                    )
                })?,
        };
        let class = match class {
            _ if self.is_binary => is_threat.into(),
            Some(class) => class,
            None if self.classes.names.len() >= 2 * MOST_CLASSES => {
                return Err("the labels hold too many new classes".into());
            }
            None => {
                self.classes.labels.push((label, self.classes.names.len() as u32));
                self.classes.names.push(tidy(spelling).to_owned());
                self.classes.is_threat.push(is_threat);
                self.classes.names.len() as u32 - 1
            }
        };
        self.known.insert(spelling.to_owned(), (class, is_threat));
        Ok((class, is_threat))
    }
}
