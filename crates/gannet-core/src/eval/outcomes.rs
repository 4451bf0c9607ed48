//! What became of each labelled row.

use super::Changes;
use crate::data::Dictionary;
use crate::error::excerpt;

/// The wrong verdicts of each kind that a report lists.
const WORST: usize = 15;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Outcome {
    pub class: u32,
    pub is_threat: bool,
    pub decided: u32,
    pub is_flagged: bool,
    pub score: f64,
}

#[derive(Default)]
pub(crate) struct Outcomes {
    pub classes: Vec<String>,
    pub invalid: u64,
    /// What each row cost, for a model that buys features.
    pub costs: Vec<f32>,
    pub(super) rows: Vec<Outcome>,
    pub(super) changes: Option<Changes>,
    /// Each row's slice, if rows are sliced.
    pub(super) slices: Vec<u32>,
    pub(super) slice_names: Dictionary,
    /// The surest false alarms and the surest misses, surest first, with their scores.
    pub(super) worst: [Vec<(f64, String)>; 2],
}

impl Outcomes {
    pub fn new(classes: Vec<String>) -> Self {
        Self { classes, ..Self::default() }
    }

    /// Also notes where verdicts change from those that another model gave the same rows.
    pub fn against(self, changes: Option<Changes>) -> Self {
        Self { changes, ..self }
    }

    pub fn push(&mut self, outcome: Outcome, slice: Option<&str>, name: impl Fn() -> String) {
        self.changes.iter_mut().for_each(|changes| changes.note(self.rows.len(), outcome, &name));
        self.rows.push(outcome);
        self.slices.extend(slice.map(|slice| self.slice_names.code(slice)));
        if outcome.is_flagged != outcome.is_threat {
            let worst = &mut self.worst[usize::from(outcome.is_threat)];
            let rank = worst.partition_point(|&(score, _)| {
                if outcome.is_threat { score <= outcome.score } else { score >= outcome.score }
            });
            if rank < WORST {
                worst.insert(rank, (outcome.score, excerpt(&name(), 200)));
                worst.truncate(WORST);
            }
        }
    }
}
