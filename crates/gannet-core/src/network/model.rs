//! The network model: one learner that says whether a window shows the behaviour its view asks about.

use gannet_learn::{Explainer, Matrix, Model};
use gannet_net::windows::{Behaviour, FEATURES, Features, Unit};
use serde::{Deserialize, Serialize};

use super::evidence::amount;
use crate::data::Classes;
use crate::decision::Calibration;
use crate::file::{Fault, Reader, Section, Writer};
use crate::scan::Detail;
use crate::{Reason, Result};

/// For each behaviour, the raw score above which a window is malicious.
pub(super) type Thresholds = [f32; Behaviour::ALL.len()];

#[derive(Debug, Clone)]
pub(crate) struct NetworkModel {
    pub schema: NetworkSchema,
    pub learner: Model,
}

/// The version of this section also stands for how windows are cut and their features worked out.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct NetworkSchema {
    pub features: Vec<String>,
    pub typical: Vec<f32>,
    pub classes: Classes,
    pub thresholds: Thresholds,
}

impl Section for NetworkSchema {
    const NAME: &str = "network-features";
}

pub(super) fn feature_names() -> Vec<String> {
    FEATURES.iter().map(|feature| feature.0.to_owned()).collect()
}

pub(super) fn matrix<'f>(rows: impl Iterator<Item = &'f Features>) -> Matrix {
    Matrix::from_rows(rows.copied().collect::<Vec<_>>().as_flattened(), FEATURES.len())
}

fn describe(feature: usize, value: f32) -> String {
    let (name, unit, meaning) = FEATURES[feature];
    let value = match unit {
        _ if value.is_nan() => return format!("{name} does not apply"),
        Unit::Category(words) => words[value as usize].to_owned(),
        Unit::Share => format!("{:.0}%", value * 100.0),
        Unit::Amount => amount(value.into()),
    };
    meaning.replace("{}", &value)
}

impl NetworkModel {
    pub fn is_in(file: &Reader) -> bool {
        file.has::<NetworkSchema>()
    }

    pub fn read(file: &Reader) -> std::result::Result<Self, Fault> {
        let (schema, learner): (NetworkSchema, Model) = (file.get()?, file.get()?);
        learner.validate(FEATURES.len())?;
        let fits = schema.features == feature_names() && schema.typical.len() == FEATURES.len();
        if !fits
            || learner.outputs() != 1
            || !schema.classes.is_sound()
            || schema.thresholds.iter().any(|level| level.is_nan())
        {
            return Err("its network features do not fit its learner".into());
        }
        Ok(Self { schema, learner })
    }

    pub fn write(&self, file: &mut Writer) {
        file.add(&self.schema);
        file.add(&self.learner);
    }

    /// The thresholds for the `asked` budget, or else the model's own.
    pub(super) fn thresholds(&self, calibration: &Calibration, asked: Option<f64>) -> Result<Thresholds> {
        let by_budget = asked.map(|_| calibration.thresholds(asked)).transpose()?.flatten();
        Ok(by_budget.map_or(self.schema.thresholds, |thresholds| Behaviour::ALL.map(|_| thresholds.usual)))
    }

    pub(super) fn margins<'f>(&self, rows: impl Iterator<Item = &'f Features>) -> Vec<f32> {
        Some(matrix(rows))
            .filter(|rows| rows.rows() > 0)
            .map_or(Vec::new(), |rows| self.learner.margins(&rows))
    }

    pub(super) fn reasons(&self, rows: &[Features], detail: Detail) -> Vec<Vec<Reason>> {
        if rows.is_empty() {
            return Vec::new();
        }
        let questions: Vec<_> = rows.iter().map(|row| (row.to_vec(), 0)).collect();
        let parts = Explainer::new(&self.learner, &self.schema.typical).explain(&questions);
        let list = |(row, mut parts): (&Features, gannet_learn::Contributions)| {
            // The view is the question, and no part of the answer.
            parts.baseline += std::mem::take(&mut parts.features[0]);
            Reason::list(parts.baseline, &parts.features, detail, None, |feature| {
                describe(feature, row[feature])
            })
        };
        rows.iter().zip(parts).map(list).collect()
    }
}
