//! Updating a fitted model from new rows, without those that it learned from.
//!
//! The model stays as it is, and a few trees learn what it gets wrong. Made-up rows that keep its
//! own verdicts stand in for the lost data, so that a correction stays near the rows that asked for it.

use serde::{Deserialize, Serialize};

use crate::error::consistent;
use crate::learner::Task;
use crate::metrics::argmax;
use crate::random::{mix, uniform};
use crate::trees::{Algorithm, Boosting, Forest, SharedBins};
use crate::{Dataset, Error, Matrix, Model, Preset, Result, Settings};

/// A model, and trees whose scores are added to its own.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Updated {
    #[serde(deserialize_with = "crate::model::nested")]
    pub(crate) base: Box<Model>,
    pub(crate) corrections: Vec<Forest>,
}

/// Checked settings for updating a model: those of `leafwise`.
#[derive(Debug, Clone)]
pub struct Update(Boosting);

impl Update {
    /// Call [`Settings::finish`] afterwards to refuse unknown keys.
    pub fn new(settings: &Settings) -> Result<Self> {
        let settings = settings.or(&[
            ("trees", "100"),
            ("leaves", "15"),
            ("min_rows", "1"),
            ("rate", "0.2"),
            ("column_sample", "0.5"),
        ]);
        Boosting::new(Algorithm::Leafwise, Preset::Best, &settings).map(Self)
    }

    /// Corrects `model` by `data`, which may hold one class only. `usual` gives a value that a column
    /// had in training, for a number from 0 to 1.
    pub fn fit(
        &self,
        model: &Model,
        data: &Dataset,
        usual: impl Fn(usize, f64) -> f32 + Sync,
        seed: u64,
    ) -> Result<Model> {
        /// Of each kind: those of usual values alone, and those that take some values from a new row.
        const ANCHORS: usize = 2000;
        if model.buyer().is_some() {
            return Err(Error::Data(
                "a `costly` model cannot be updated, as its agent knows only its own verdicts".into(),
            ));
        }
        let (rows, columns) = (data.rows(), data.features.columns());
        let features = Matrix::from_row_writer(
            rows + 2 * ANCHORS,
            columns.len(),
            || (),
            |(), row, values| {
                let (seed, near) = (mix(seed, row as u64), if row < rows { row } else { row % rows });
                let shared = row
                    .checked_sub(rows)
                    .map_or(1.0, |anchor| if anchor < ANCHORS { 0.0 } else { 0.8 * uniform(!seed, 0) });
                for (column, value) in values.iter_mut().enumerate() {
                    let draw = |stream: u64| uniform(seed, 2 * column as u64 + stream);
                    *value = if draw(0) < shared { columns[column][near] } else { usual(column, draw(1)) };
                }
            },
        );
        let (margins, outputs) = (model.margins(&features), model.outputs());
        let own_class =
            |margins: &[f32]| if outputs == 1 { u32::from(margins[0] > 0.0) } else { argmax(margins) as u32 };
        let mean_weight = data.weights.iter().sum::<f32>() / rows as f32;
        // The second kind only keeps corrections narrow, and must never outweigh the rows that it resembles.
        let anchors = [0.5, 0.3 * rows.min(ANCHORS) as f32 / ANCHORS as f32].map(|weight| [weight; ANCHORS]);
        let weights =
            data.weights.iter().map(|weight| weight / mean_weight).chain(anchors.into_iter().flatten());
        let all = Dataset {
            labels: data
                .labels
                .iter()
                .copied()
                .chain(margins.chunks(outputs).skip(rows).map(own_class))
                .collect(),
            categorical: data.categorical.clone(),
            classes: model.classes(),
            weights: weights.collect(),
            groups: None,
            features,
        };
        consistent(all.weights.iter().all(|weight| weight.is_finite()), "no new row has any weight")?;
        let task = Task { data: &all, weights: &all.weights, bins: &SharedBins::default(), seed };
        let mut updated = match model {
            Model::Updated(updated) => updated.clone(),
            base => Updated { base: Box::new(base.clone()), corrections: Vec::new() },
        };
        updated.corrections.push(self.0.fit_from(task, Some(&margins)));
        Ok(Model::Updated(updated))
    }
}

impl Updated {
    pub(crate) fn margins(&self, features: &Matrix) -> Vec<f32> {
        let mut margins = self.base.margins(features);
        for forest in &self.corrections {
            margins.iter_mut().zip(forest.margins(features)).for_each(|(margin, more)| *margin += more);
        }
        margins
    }

    pub(crate) fn describe(&self) -> String {
        format!(
            "{}, with {} more trees from updates",
            self.base.describe(),
            self.corrections.iter().map(Forest::trees).sum::<usize>()
        )
    }

    pub(crate) fn validate(&self, width: usize) -> Result<()> {
        self.base.validate(width)?;
        self.corrections.iter().try_for_each(|forest| {
            consistent(forest.outputs() == self.base.outputs(), "an update differs in its classes")?;
            forest.validate(width)
        })
    }
}
