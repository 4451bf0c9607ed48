//! Every measure of a set of outcomes.

use std::collections::BTreeMap;

use gannet_learn::metrics::{Binary, Confusion, Ranking, RecallAtRate};
use serde::Serialize;

use super::{Changes, Outcome, Outcomes};
use crate::decision::describe_rule;
use crate::error::percent;

const FIXED_RATES: [f64; 3] = [0.0001, 0.001, 0.01];
const DEFAULT_PREVALENCE: f64 = 0.001;
/// Only the largest this many slices are measured.
const MOST_SLICES: usize = 100;

/// How a detector did.
///
/// Accuracy and the macro and weighted averages are over all classes. The other measures set
/// threats against benign rows. Those of ranking need both kinds of row.
#[derive(Debug, Clone, Serialize)]
#[allow(missing_docs, reason = "the measures have their usual names")]
pub struct Evaluation {
    /// The rule that gave the verdicts, in words.
    pub rule: String,
    pub rows: u64,
    pub threats: u64,
    /// Rows that held no URL, and are in no measure.
    pub invalid: u64,
    pub accuracy: f64,
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
    pub specificity: f64,
    pub fpr: f64,
    pub fnr: f64,
    pub balanced_accuracy: f64,
    pub g_mean: f64,
    pub iba: f64,
    pub mcc: f64,
    pub macro_precision: f64,
    pub macro_recall: f64,
    pub macro_f1: f64,
    /// Over the classes that some row truly has, whatever else was decided.
    pub macro_f1_true_classes: f64,
    pub weighted_precision: f64,
    pub weighted_recall: f64,
    pub weighted_f1: f64,
    pub roc_auc: Option<f64>,
    pub pr_auc: Option<f64>,
    /// For a model that buys features.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean_cost: Option<f64>,
    pub log_loss: f64,
    pub brier: f64,
    /// At each fixed rate that the benign rows can show.
    pub recall_at_fpr: Vec<RecallAtRate>,
    pub prevalence: f64,
    pub precision_at_prevalence: f64,
    #[serde(flatten)]
    pub counts: Binary,
    pub classes: Vec<String>,
    /// Rows by true class, then by decided class.
    pub confusion: Confusion,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub by: BTreeMap<String, Slice>,
    /// How the verdicts differ from another model's, if one was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against: Option<Changes>,
    #[serde(skip)]
    pub(super) outcomes: Vec<Outcome>,
    #[serde(skip)]
    pub(crate) ranking: Option<Ranking>,
    /// Mean score and share of threats, in ten bands of score.
    #[serde(skip)]
    pub(crate) reliability: Vec<(f64, f64)>,
    #[serde(skip)]
    pub(crate) worst: [Vec<(f64, String)>; 2],
}

/// How a detector did on the rows that share one value.
#[derive(Debug, Clone, Serialize)]
pub struct Slice {
    /// Its rows.
    pub rows: u64,
    /// Its threats.
    pub threats: u64,
    /// The share of its threats found.
    pub recall: Option<f64>,
    /// The share of its benign rows that raised an alarm.
    pub fpr: Option<f64>,
    /// Its threats against the benign rows of all slices.
    pub recall_at_fpr: Vec<RecallAtRate>,
}

fn counts<'a>(rows: impl Iterator<Item = &'a Outcome>) -> Binary {
    Binary::new(rows.map(|row| (row.is_threat, row.is_flagged)))
}

fn ranking<'a>(rows: impl Iterator<Item = &'a Outcome>) -> Option<Ranking> {
    Ranking::new(rows.map(|row| (row.score, row.is_threat)))
}

fn fixed_recalls(ranking: Option<&Ranking>, benign: u64) -> Vec<RecallAtRate> {
    FIXED_RATES
        .iter()
        .filter(|&rate| rate * benign as f64 >= 1.0)
        .filter_map(|&rate| Some(ranking?.recall_at(rate)))
        .collect()
}

impl Outcomes {
    /// `None` if there are no rows.
    pub fn evaluate(self, fpr: Option<f64>, prevalence: Option<f64>) -> Option<Evaluation> {
        let rows = Some(&self.rows).filter(|rows| !rows.is_empty())?;
        let (counts, ranking) = (counts(rows.iter()), ranking(rows.iter()));
        let confusion = Confusion::new(self.classes.len(), rows.iter().map(|row| (row.class, row.decided)));
        let (plain, weighted) = (confusion.macro_averages(), confusion.weighted_averages());
        let prevalence = prevalence.unwrap_or(DEFAULT_PREVALENCE);
        let likelihoods = || rows.iter().map(|row| if row.is_threat { row.score } else { 1.0 - row.score });
        Some(Evaluation {
            rule: describe_rule(fpr),
            rows: rows.len() as u64,
            threats: counts.positives(),
            invalid: self.invalid,
            accuracy: confusion.accuracy(),
            precision: counts.precision(),
            recall: counts.recall(),
            f1: counts.f1(),
            specificity: counts.specificity(),
            fpr: counts.false_positive_rate(),
            fnr: counts.false_negative_rate(),
            balanced_accuracy: counts.balanced_accuracy(),
            g_mean: counts.g_mean(),
            iba: counts.iba(),
            mcc: counts.mcc(),
            macro_precision: plain.precision,
            macro_recall: plain.recall,
            macro_f1: plain.f1,
            macro_f1_true_classes: confusion.true_class_averages().f1,
            weighted_precision: weighted.precision,
            weighted_recall: weighted.recall,
            weighted_f1: weighted.f1,
            roc_auc: ranking.as_ref().map(Ranking::roc_auc),
            pr_auc: ranking.as_ref().map(Ranking::pr_auc),
            mean_cost: (!self.costs.is_empty())
                .then(|| self.costs.iter().copied().map(f64::from).sum::<f64>() / self.costs.len() as f64),
            log_loss: likelihoods().map(|p| -p.max(f64::EPSILON).ln()).sum::<f64>() / rows.len() as f64,
            brier: likelihoods().map(|p| (1.0 - p).powi(2)).sum::<f64>() / rows.len() as f64,
            recall_at_fpr: fixed_recalls(ranking.as_ref(), counts.negatives()),
            precision_at_prevalence: counts.precision_at(prevalence),
            by: self.slices(counts.negatives()),
            reliability: self.reliability(),
            classes: self.classes,
            worst: self.worst,
            against: self.changes,
            outcomes: self.rows,
            prevalence,
            counts,
            confusion,
            ranking,
        })
    }

    fn slices(&self, all_benign: u64) -> BTreeMap<String, Slice> {
        let mut members = vec![Vec::new(); self.slice_names.texts.len()];
        self.rows.iter().zip(&self.slices).for_each(|(row, &slice)| members[slice as usize].push(row));
        let mut slices: Vec<_> = self.slice_names.texts.iter().zip(members).collect();
        slices.sort_by_key(|(_, rows)| std::cmp::Reverse(rows.len()));
        let measure = |(name, rows): (&String, Vec<&Outcome>)| {
            let counts = counts(rows.iter().copied());
            let against_all = rows
                .iter()
                .copied()
                .filter(|row| row.is_threat)
                .chain(self.rows.iter().filter(|row| !row.is_threat));
            let slice = Slice {
                rows: rows.len() as u64,
                threats: counts.positives(),
                recall: (counts.positives() > 0).then(|| counts.recall()),
                fpr: (counts.negatives() > 0).then(|| counts.false_positive_rate()),
                recall_at_fpr: fixed_recalls(
                    (counts.positives() > 0).then(|| ranking(against_all)).flatten().as_ref(),
                    all_benign,
                ),
            };
            (name.clone(), slice)
        };
        slices.into_iter().take(MOST_SLICES).map(measure).collect()
    }

    fn reliability(&self) -> Vec<(f64, f64)> {
        let mut bands = [[0.0; 3]; 10];
        for row in &self.rows {
            let [count, scores, threats] = &mut bands[((row.score * 10.0) as usize).min(9)];
            (*count, *scores, *threats) =
                (*count + 1.0, *scores + row.score, *threats + f64::from(row.is_threat));
        }
        bands
            .iter()
            .filter(|band| band[0] > 0.0)
            .map(|[count, scores, threats]| (scores / count, threats / count))
            .collect()
    }
}

impl Evaluation {
    /// The main measures by name.
    pub fn headline(&self) -> BTreeMap<String, f64> {
        let always = [
            ("accuracy", self.accuracy),
            ("precision", self.precision),
            ("recall", self.recall),
            ("f1", self.f1),
            ("macro_f1", self.macro_f1),
            ("weighted_precision", self.weighted_precision),
            ("weighted_recall", self.weighted_recall),
            ("weighted_f1", self.weighted_f1),
            ("balanced_accuracy", self.balanced_accuracy),
            ("g_mean", self.g_mean),
            ("iba", self.iba),
            ("fpr", self.fpr),
            ("fnr", self.fnr),
        ];
        let ranked = [("roc_auc", self.roc_auc), ("pr_auc", self.pr_auc), ("mean_cost", self.mean_cost)]
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)));
        always.into_iter().chain(ranked).map(|(name, value)| (name.to_owned(), value)).collect()
    }

    /// A heading and a row for each slice, as text.
    pub fn slice_cells(&self) -> Vec<Vec<String>> {
        let rates = self.recall_at_fpr.iter().map(|at| format!("recall at {}", percent(at.fpr)));
        let heading =
            ["slice", "rows", "false alarms", "recall"].map(String::from).into_iter().chain(rates).collect();
        let rows = self.by.iter().map(|(name, slice)| {
            let shares = [slice.fpr, slice.recall]
                .into_iter()
                .chain(slice.recall_at_fpr.iter().map(|at| Some(at.recall)));
            [name.clone(), slice.rows.to_string()]
                .into_iter()
                .chain(shares.map(|share| share.map_or("-".into(), percent)))
                .collect()
        });
        [heading].into_iter().chain(rows).collect()
    }
}
