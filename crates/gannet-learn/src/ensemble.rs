//! Voting and stacking over any learners.
//!
//! A member fits a subset of the rows by giving the others no weight, so all members and folds
//! share one copy of the binned data.

use serde::{Deserialize, Serialize};

use crate::error::consistent;
use crate::learner::{Task, positive_numbers};
use crate::linear::{Linear, Logistic};
use crate::metrics::argmax;
use crate::random::mix;
use crate::{Dataset, Error, Learner, Matrix, Model, Preset, Result, Settings, holdout};

const SIX_BOOSTERS: &str = "depthwise,adaboost,gbm,leafwise,oblivious,logitboost";
const INNER_HOLDOUT: f64 = 0.3;
/// From here on, a stack spares the rows of one hold-out to fit its members once, not four times.
const PLENTY_OF_ROWS: usize = 250_000;

fn members(preset: Preset, settings: &Settings) -> Result<Vec<Learner>> {
    let member = |name: &str| match name.trim() {
        "vote" | "stack" => Err(Error::Setting("an ensemble cannot be a member of an ensemble".into())),
        "costly" => Err(Error::Setting("`costly` cannot be a member: the others read every feature".into())),
        name => Learner::unweighted(name, preset, settings),
    };
    settings.text("members").unwrap_or(SIX_BOOSTERS).split(',').map(member).collect()
}

fn fit_all(members: &[Learner], task: Task) -> Result<Vec<Model>> {
    members
        .iter()
        .zip(0..)
        .map(|(member, index)| member.fit_task(Task { seed: mix(task.seed, index), ..task }))
        .collect()
}

/// Fits the members without the rows of `part`, and returns them with those rows.
fn fit_without(members: &[Learner], task: Task, parts: &[u8], part: u8) -> Result<(Vec<Model>, Vec<u32>)> {
    let (weights, held) = holdout::separate(task.weights, parts, part);
    task.data.check(&weights).map_err(too_few_rows)?;
    let rows: Vec<u32> = (0..held.len() as u32).filter(|&row| held[row as usize] > 0.0).collect();
    Ok((fit_all(members, Task { weights: &weights, ..task })?, rows))
}

fn too_few_rows(_: Error) -> Error {
    Error::Data("there are too few rows of each class for the ensemble to hold some back".into())
}

fn validate_members(members: &[Model], width: usize) -> Result<()> {
    consistent(!members.is_empty(), "an ensemble has no members")?;
    members.iter().try_for_each(|member| {
        consistent(member.outputs() == members[0].outputs(), "members differ in their classes")?;
        member.validate(width)
    })
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Rule {
    Soft,
    Majority,
    Weighted,
}

#[derive(Debug, Clone)]
pub(crate) struct Voting {
    members: Vec<Learner>,
    rule: Rule,
    weights: Option<Vec<f32>>,
}

impl Voting {
    pub fn new(preset: Preset, settings: &Settings) -> Result<Self> {
        let members = members(preset, settings)?;
        let rules = [("soft", Rule::Soft), ("majority", Rule::Majority), ("weighted", Rule::Weighted)];
        let parse = |text: &str| {
            positive_numbers(text).filter(|weights| weights.len() == members.len()).ok_or_else(|| {
                Error::Setting(format!(
                    "`weights={text}`: give one positive number for each of the {} members",
                    members.len()
                ))
            })
        };
        let weights = settings.text("weights").map(parse).transpose()?;
        Ok(Self { rule: settings.choice("voting", Rule::Soft, &rules)?, weights, members })
    }

    pub fn fit(&self, task: Task) -> Result<Vote> {
        let weights = match &self.weights {
            Some(weights) => weights.clone(),
            None if self.rule == Rule::Weighted => self.likeliest_weights(task)?,
            None => vec![1.0; self.members.len()],
        };
        Ok(Vote { members: fit_all(&self.members, task)?, weights, majority: self.rule == Rule::Majority })
    }

    /// The mixture weights that make an inner hold-out likeliest, by expectation-maximisation.
    fn likeliest_weights(&self, task: Task) -> Result<Vec<f32>> {
        let parts = holdout::deal(task.data, &[1.0 - INNER_HOLDOUT, INNER_HOLDOUT], task.seed);
        let (models, rows) = fit_without(&self.members, task, &parts, 1)?;
        let held = task.data.select(&rows);
        let of_true_class = |model: &Model| -> Vec<f64> {
            let probabilities = model.probabilities(&held.features);
            probabilities
                .chunks(held.classes)
                .zip(&held.labels)
                .map(|(row, &label)| row[label as usize].max(1e-12))
                .collect()
        };
        let likelihoods: Vec<_> = models.iter().map(of_true_class).collect();
        let mut weights = vec![1.0; models.len()];
        for _ in 0..50 {
            let mut next = vec![1e-9; models.len()];
            for (index, &row) in rows.iter().enumerate() {
                let shares =
                    || weights.iter().zip(&likelihoods).map(|(weight, member)| weight * member[index]);
                let scale = f64::from(task.weights[row as usize]) / shares().sum::<f64>();
                next.iter_mut().zip(shares()).for_each(|(total, share)| *total += share * scale);
            }
            weights = next;
        }
        let total: f64 = weights.iter().sum();
        Ok(weights.iter().map(|weight| (weight / total) as f32).collect())
    }
}

/// Members whose probabilities, or whose ballots, are averaged.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Vote {
    #[serde(deserialize_with = "crate::model::nested")]
    pub(crate) members: Vec<Model>,
    weights: Vec<f32>,
    majority: bool,
}

impl Vote {
    pub(crate) fn outputs(&self) -> usize {
        self.members[0].outputs()
    }

    pub(crate) fn margins(&self, features: &Matrix) -> Vec<f32> {
        let classes = self.members[0].classes();
        // A trace of the probabilities settles tied ballots and ranks rows with equal ballots.
        let (ballot, trace) = if self.majority { (1.0, 1e-3) } else { (0.0, 1.0) };
        let mut tally = vec![f64::MIN_POSITIVE; features.rows() * classes];
        for (member, &weight) in self.members.iter().zip(&self.weights) {
            for (tally, row) in tally.chunks_mut(classes).zip(member.probabilities(features).chunks(classes))
            {
                tally[argmax(row)] += ballot * f64::from(weight);
                tally.iter_mut().zip(row).for_each(|(total, p)| *total += trace * f64::from(weight) * p);
            }
        }
        match classes {
            2 => tally.chunks(2).map(|row| (row[1].ln() - row[0].ln()) as f32).collect(),
            _ => tally.iter().map(|total| total.ln() as f32).collect(),
        }
    }

    pub(crate) fn validate(&self, width: usize) -> Result<()> {
        consistent(self.weights.len() == self.members.len(), "a member has no weight")?;
        consistent(
            self.weights.iter().all(|w| w.is_finite() && *w >= 0.0),
            "a member's weight is out of range",
        )?;
        validate_members(&self.members, width)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Stacking {
    members: Vec<Learner>,
    /// One means a single inner hold-out, and zero chooses by the number of rows.
    folds: u8,
}

impl Stacking {
    pub fn new(preset: Preset, settings: &Settings) -> Result<Self> {
        let folds = settings.number("folds", if preset == Preset::Paper { 1 } else { 0 }, 1..=20)?;
        Ok(Self { members: members(preset, settings)?, folds })
    }

    pub fn fit(&self, task: Task) -> Result<Stack> {
        let by_size = if task.data.rows() < PLENTY_OF_ROWS { 3 } else { 1 };
        let folds = if self.folds == 0 { by_size } else { self.folds };
        let (shares, held_parts) = match folds {
            1 => (vec![1.0 - INNER_HOLDOUT, INNER_HOLDOUT], 1..2),
            folds => (vec![1.0 / f64::from(folds); folds.into()], 0..folds),
        };
        let parts = holdout::deal(task.data, &shares, task.seed);
        let mut columns = vec![Vec::new(); self.members.len() * task.data.outputs()];
        let (mut rows, mut members) = (Vec::new(), Vec::new());
        for part in held_parts {
            let held;
            (members, held) = fit_without(&self.members, task, &parts, part)?;
            let answers = answers(&members, &task.data.features.select(&held));
            columns.iter_mut().zip(answers.into_columns()).for_each(|(column, more)| column.extend(more));
            rows.extend(held);
        }
        if folds > 1 {
            members = fit_all(&self.members, task)?;
        }
        let labels = crate::dataset::pick(&task.data.labels, &rows);
        let meta =
            Dataset { classes: task.data.classes, ..Dataset::new(Matrix::from_columns(columns), labels) };
        let weights = crate::dataset::pick(task.weights, &rows);
        meta.check(&weights).map_err(too_few_rows)?;
        Ok(Stack { members, combiner: Logistic::default().unscaled().fit(&meta, &weights) })
    }
}

/// The members' probabilities as columns; of two classes, only the second's.
fn answers(members: &[Model], features: &Matrix) -> Matrix {
    let mut columns = Vec::new();
    for member in members {
        let (probabilities, classes) = (member.probabilities(features), member.classes());
        let column = |class| probabilities.chunks(classes).map(|row| row[class] as f32).collect();
        columns.extend((classes - member.outputs()..classes).map(column));
    }
    Matrix::from_columns(columns)
}

/// Members whose probabilities feed a logistic regression.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stack {
    #[serde(deserialize_with = "crate::model::nested")]
    pub(crate) members: Vec<Model>,
    combiner: Linear,
}

impl Stack {
    pub(crate) fn outputs(&self) -> usize {
        self.combiner.outputs()
    }

    pub(crate) fn margins(&self, features: &Matrix) -> Vec<f32> {
        self.combiner.margins(&answers(&self.members, features))
    }

    pub(crate) fn validate(&self, width: usize) -> Result<()> {
        validate_members(&self.members, width)?;
        self.combiner.validate(self.members.len() * self.members[0].outputs())
    }
}
