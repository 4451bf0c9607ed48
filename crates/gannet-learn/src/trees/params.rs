//! The boosters' settings and their defaults.

use crate::{Preset, Result, Settings};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Algorithm {
    Depthwise,
    Leafwise,
    Oblivious,
    Gbm,
    AdaBoost,
    LogitBoost,
}

impl Algorithm {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "depthwise" => Self::Depthwise,
            "leafwise" => Self::Leafwise,
            "oblivious" => Self::Oblivious,
            "gbm" => Self::Gbm,
            "adaboost" => Self::AdaBoost,
            "logitboost" => Self::LogitBoost,
            _ => return None,
        })
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Boosting {
    pub(super) algorithm: Algorithm,
    pub(super) rounds: usize,
    pub(super) rate: f32,
    pub(super) depth: usize,
    pub(super) leaves: usize,
    pub(super) bins: usize,
    pub(super) l1: f32,
    pub(super) l2: f32,
    pub(super) min_rows: f32,
    /// The share of all rows that `min_rows` may reach. Unless it is set, it yields to a small table.
    pub(super) min_rows_share: f32,
    pub(super) min_hessian: f32,
    pub(super) min_gain: f32,
    pub(super) max_step: f32,
    pub(super) leaf_steps: usize,
    pub(super) row_sample: f32,
    pub(super) column_sample: f32,
    pub(super) patience: usize,
    pub(super) validation: f64,
}

/// Leaf numbers are 16 bits wide.
pub(super) const MOST_LEAVES: usize = 1 << 15;
pub(super) const DEEPEST: usize = 64;
pub(super) const DEEPEST_OBLIVIOUS: usize = 12;

impl Boosting {
    /// A few rounds on varied columns: enough to see which of them matter.
    pub fn brief(&self) -> Self {
        Self { rounds: self.rounds.div_ceil(6), column_sample: 0.3, ..self.clone() }
    }

    pub fn new(algorithm: Algorithm, preset: Preset, settings: &Settings) -> Result<Self> {
        use Algorithm::*;
        // The paper gives no settings, so its preset has the defaults of the libraries it used.
        let (rounds, rate, depth, l2) = match (algorithm, preset) {
            (Depthwise, Preset::Paper) => (100, 0.3, 6, 1.0),
            (Leafwise, Preset::Paper) => (100, 0.1, DEEPEST, 0.0),
            (Oblivious, Preset::Paper) => (1000, 0.1, 6, 3.0),
            (Gbm, Preset::Paper) => (100, 0.1, 3, 0.0),
            (AdaBoost, Preset::Paper) => (50, 1.0, 1, 0.0),
            (LogitBoost, Preset::Paper) => (100, 0.5, 3, 0.0),
            (Depthwise, Preset::Best) => (300, 0.1, 8, 1.0),
            (Leafwise, Preset::Best) => (300, 0.1, DEEPEST, 1.0),
            (Oblivious, Preset::Best) => (300, 0.2, 8, 3.0),
            (Gbm, Preset::Best) => (200, 0.15, 5, 1.0),
            (AdaBoost, Preset::Best) => (200, 0.5, 4, 0.0),
            (LogitBoost, Preset::Best) => (200, 0.15, 5, 1.0),
        };
        let (deepest, leaves, min_rows) = match algorithm {
            Leafwise => {
                let leaves = settings.number(
                    "leaves",
                    if preset == Preset::Paper { 31 } else { 63 },
                    2..=MOST_LEAVES,
                )?;
                (DEEPEST, leaves, settings.number("min_rows", 20.0, 0.0..=1e9)?)
            }
            Oblivious => (DEEPEST_OBLIVIOUS, settings.number("leaves", MOST_LEAVES, 2..=MOST_LEAVES)?, 0.0),
            _ => (
                MOST_LEAVES.ilog2() as usize,
                settings.number("leaves", MOST_LEAVES, 2..=MOST_LEAVES)?,
                settings.number("min_rows", 1.0, 0.0..=1e9)?,
            ),
        };
        let min_hessian = match algorithm {
            Oblivious => 0.0,
            Depthwise => settings.number("min_hessian", 1.0, 0.0..=1e9)?,
            Leafwise => settings.number("min_hessian", 1e-3, 0.0..=1e9)?,
            _ => settings.number("min_hessian", 0.0, 0.0..=1e9)?,
        };
        Ok(Self {
            algorithm,
            rounds: settings.number("trees", rounds, 1..=100_000)?,
            rate: settings.number("rate", rate, 1e-6..=2.0)?,
            depth: settings.number("depth", depth, 1..=deepest)?,
            leaves,
            bins: settings.number("bins", 255, 2..=256)?.min(255),
            l1: settings.number("l1", 0.0, 0.0..=1e9)?,
            l2: settings.number("l2", l2, 0.0..=1e9)?,
            min_rows,
            min_rows_share: if algorithm != Leafwise || settings.text("min_rows").is_some() {
                f32::MAX
            } else {
                0.05
            },
            min_hessian,
            min_gain: settings.number("min_gain", 0.0, 0.0..=1e9)?,
            max_step: settings.number("max_step", 5.0, 0.01..=1e9)?,
            leaf_steps: if algorithm == Oblivious { settings.number("leaf_steps", 4, 1..=100)? } else { 1 },
            row_sample: settings.number("row_sample", 1.0, 0.001..=1.0)?,
            column_sample: settings.number("column_sample", 1.0, 0.001..=1.0)?,
            patience: settings.number("patience", 0, 0..=100_000)?,
            validation: settings.number("validation", 0.1, 0.01..=0.5)?,
        })
    }
}
