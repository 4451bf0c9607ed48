//! Models of a table's own columns.

mod binding;
pub(crate) mod costs;
mod images;
pub(crate) mod payload;
mod prepare;
mod screen;
mod train;
pub(crate) mod typing;

mod weights;

use gannet_learn::metrics::argmax;
use gannet_learn::{Matrix, Model, probabilities};
use gannet_url::Vrbancic;
use serde::{Deserialize, Serialize};

pub(crate) use binding::{Binding, Reading};
pub use images::{ImageRow, payload_images};
pub(crate) use payload::{PayloadColumns, Speaker, View};
pub(crate) use prepare::{prepare, prepare_payloads};
pub(crate) use train::{priced, train, with_weights};

use crate::data::Classes;
use crate::decision::{Calibration, Thresholds};
use crate::drift::Sight;
use crate::file::{Fault, Reader, Section, Writer};

#[derive(Debug, Clone)]
pub(crate) struct TableModel {
    pub schema: TableSchema,
    pub learner: Model,
    /// Set if every column can be worked out from a raw URL.
    pub url_lists: Option<VrbancicLists>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct TableSchema {
    pub features: Vec<Feature>,
    pub typical: Vec<f32>,
    pub label_column: String,
    pub classes: Classes,
    /// Set where the features are columns of a payload. It is stored as a section of its own.
    #[serde(skip)]
    pub payload: Option<View>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Feature {
    pub name: String,
    /// For a categorical column, its categories by code.
    pub categories: Option<Vec<String>>,
}

impl Section for TableSchema {
    const NAME: &str = "table-features";
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct VrbancicLists(pub String);

impl Section for VrbancicLists {
    const NAME: &str = "vrbancic-lists";
}

/// What a model makes of one row.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Judgement {
    /// The log-odds of a threat, before calibration.
    pub margin: f32,
    pub score: f64,
    pub class: usize,
    pub is_flagged: bool,
}

impl TableSchema {
    pub fn names(&self) -> Vec<String> {
        self.features.iter().map(|feature| feature.name.clone()).collect()
    }

    /// Each feature's place among the Vrbančič lexical columns, if all of them are such.
    pub fn vrbancic_places(&self) -> Option<Vec<usize>> {
        let names = Vrbancic::names();
        self.features
            .iter()
            .map(|feature| {
                names.iter().position(|name| *name == feature.name && feature.categories.is_none())
            })
            .collect()
    }
}

impl TableModel {
    pub fn new(schema: TableSchema, learner: Model) -> Self {
        Self {
            url_lists: schema.vrbancic_places().map(|_| VrbancicLists(Vrbancic::LISTS.into())),
            schema,
            learner,
        }
    }

    /// Rows with the log-odds of a threat. A payload's features mean nothing singly, and are left out.
    pub fn sight(&self, features: Matrix) -> Sight {
        let judge = |row: &[f32]| self.schema.classes.judge(row, &Calibration::default(), None).margin;
        let margins = self.learner.margins(&features).chunks(self.learner.outputs()).map(judge).collect();
        Sight { features: if self.schema.payload.is_some() { Matrix::default() } else { features }, margins }
    }

    pub fn read(file: &Reader) -> Result<Self, Fault> {
        let (schema, learner): (_, Model) =
            (TableSchema { payload: file.optional()?, ..file.get()? }, file.get()?);
        let width = schema.payload.map_or(schema.features.len(), View::width);
        learner.validate(width)?;
        let fits = schema.typical.len() == width && schema.classes.names.len() == learner.classes();
        if !fits || schema.features.is_empty() || !schema.classes.is_sound() {
            return Err("its columns and classes do not fit its learner".into());
        }
        Ok(Self { schema, learner, url_lists: file.optional()? })
    }

    pub fn write(&self, file: &mut Writer) {
        file.add(&self.schema);
        file.add(&self.learner);
        self.schema.payload.iter().for_each(|view| file.add(view));
        self.url_lists.iter().for_each(|lists| file.add(lists));
    }
}

impl Classes {
    /// Judges a row by its raw scores. Under a budget, its class is the likeliest that agrees with
    /// the verdict.
    pub fn judge(
        &self,
        margins: &[f32],
        calibration: &Calibration,
        thresholds: Option<Thresholds>,
    ) -> Judgement {
        let (margin, likeliest) = match *margins {
            [margin] => (margin, usize::from(margin > 0.0)),
            _ => {
                let mut sides = [f64::MIN_POSITIVE; 2];
                probabilities(margins, margins.len())
                    .iter()
                    .zip(&self.is_threat)
                    .for_each(|(p, &side)| sides[usize::from(side)] += p);
                ((sides[1].ln() - sides[0].ln()) as f32, argmax(margins))
            }
        };
        let is_flagged = thresholds.map_or(self.is_threat[likeliest], |thresholds| margin > thresholds.usual);
        let agreeing = (0..self.names.len()).filter(|&class| self.is_threat[class] == is_flagged);
        let class = agreeing.min_by(|&a, &b| margins[b].total_cmp(&margins[a])).unwrap_or(likeliest);
        Judgement { margin, score: calibration.platt.probability(margin), class, is_flagged }
    }
}
