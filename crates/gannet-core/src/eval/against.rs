//! The verdicts that one model changes from another's.

use serde::Serialize;

use super::{Evaluation, Outcome};

/// The changed verdicts of each kind that are listed.
const LISTED: usize = 1000;

/// How a model's verdicts differ from those of another, on the same rows.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Changes {
    /// The rows whose verdict changed.
    pub changed: u64,
    /// Threats that only this model finds.
    pub newly_found: u64,
    /// Threats that only the other finds.
    pub newly_missed: u64,
    /// Benign rows that only this model flags.
    pub new_false_alarms: u64,
    /// Benign rows that only the other flags.
    pub cleared_false_alarms: u64,
    /// The other model's main measures.
    pub other: std::collections::BTreeMap<String, f64>,
    /// The first 1,000 of each kind, in order.
    pub rows: Vec<Change>,
    #[serde(skip)]
    before: Vec<Outcome>,
}

/// One changed verdict.
#[derive(Debug, Clone, Serialize)]
pub struct Change {
    /// The URL, or the row's place.
    pub record: String,
    /// `newly found`, `newly missed`, `new false alarm` or `cleared false alarm`.
    pub change: &'static str,
    /// This model's score.
    pub score: f64,
    /// The other's.
    pub other_score: f64,
}

impl Changes {
    pub(super) fn since(other: Evaluation) -> Self {
        Self { other: other.headline(), before: other.outcomes, ..Self::default() }
    }

    /// Whether the other model scored as many rows, and so the same ones.
    pub(super) fn lines_up(&self, rows: usize) -> bool {
        self.before.len() == rows
    }

    pub(super) fn note(&mut self, row: usize, outcome: Outcome, name: impl FnOnce() -> String) {
        let Some(other_score) = self
            .before
            .get(row)
            .filter(|before| before.is_flagged != outcome.is_flagged)
            .map(|before| before.score)
        else {
            return;
        };
        let (count, change) = match (outcome.is_threat, outcome.is_flagged) {
            (true, true) => (&mut self.newly_found, "newly found"),
            (true, false) => (&mut self.newly_missed, "newly missed"),
            (false, true) => (&mut self.new_false_alarms, "new false alarm"),
            (false, false) => (&mut self.cleared_false_alarms, "cleared false alarm"),
        };
        (*count, self.changed) = (*count + 1, self.changed + 1);
        if *count as usize <= LISTED {
            self.rows.push(Change { record: name(), change, score: outcome.score, other_score });
        }
    }
}
