//! Fitting learners and applying samplers.

use std::sync::Mutex;

use gannet_core::arrays::{Dataset, Field, Group};
use gannet_core::{DataOptions, Preset, Progress, Sampler, TrainOptions};
use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::columns::{Block, Columns};
use crate::detector::Detector;
use crate::rows::Numbers;
use crate::work::run;

/// Labelled columns.
#[derive(FromPyObject)]
pub struct Examples<'py> {
    blocks: Vec<Block<'py>>,
    names: Vec<String>,
    categories: Vec<Option<Vec<String>>>,
    labels: PyReadonlyArray1<'py, u32>,
    classes: Vec<String>,
    weights: Option<PyReadonlyArray1<'py, f32>>,
    groups: Option<PyReadonlyArray1<'py, u64>>,
}

impl Examples<'_> {
    /// What makes the data set, to be called where the threads are.
    fn dataset(&self) -> PyResult<impl FnOnce() -> Dataset + Send> {
        let (columns, labels) = (Columns::new(&self.blocks)?, self.labels.as_array());
        let weights = self.weights.as_ref().map(|weights| weights.as_array());
        let groups = self.groups.as_ref().map(|groups| groups.as_array());
        let categorical = self.categories.iter().map(Option::is_some).collect();
        Ok(move || {
            let data = Dataset::new(columns.whole(), labels.to_vec());
            let weights = weights.map_or(data.weights, |weights| weights.to_vec());
            Dataset { categorical, weights, groups: groups.map(|groups| groups.to_vec()), ..data }
        })
    }
}

/// How to train.
#[derive(FromPyObject)]
pub struct Recipe {
    learner: String,
    preset: String,
    settings: Vec<String>,
    label: Option<String>,
    positive: Vec<String>,
    seed: u64,
    threads: usize,
}

impl Recipe {
    fn options(self) -> PyResult<TrainOptions> {
        let Self { learner, preset, settings, label, positive, seed, .. } = self;
        let preset = match &*preset {
            "best" => Preset::Best,
            "paper" => Preset::Paper,
            other => {
                return Err(PyValueError::new_err(format!("the preset is `best` or `paper`, not `{other}`")));
            }
        };
        let data = DataOptions { label, positive, seed, ..DataOptions::default() };
        Ok(TrainOptions { data, learner: Some(learner), preset, settings, ..TrainOptions::default() })
    }
}

#[pyfunction]
pub fn fit(
    py: Python,
    examples: Examples,
    recipe: Recipe,
    costs: Option<Vec<(String, f32, Vec<u32>)>>,
) -> PyResult<(Detector, Vec<u32>, Option<String>)> {
    let (threads, options, dataset) = (recipe.threads, recipe.options()?, examples.dataset()?);
    let named = examples.names.iter().cloned().zip(examples.categories.iter().cloned());
    let fields: Vec<Field> = named.map(|(name, categories)| Field { name, categories }).collect();
    let group = |(name, cost, columns)| Group { name, cost, columns };
    let (classes, costs) = (&examples.classes, costs.map(|costs| costs.into_iter().map(group).collect()));
    let fitted = run(py, threads, || gannet_core::arrays::fit(dataset(), &fields, classes, costs, &options))?;
    Ok((Detector(fitted.detector), fitted.classes, fitted.doubt))
}

/// Keeps what the command line would print.
#[derive(Default)]
struct Notes(Mutex<Vec<String>>);

impl Progress for Notes {
    fn note(&self, note: &str) {
        self.0.lock().iter_mut().for_each(|notes| notes.push(note.into()));
    }
}

/// The detector, and the notes on how it was made.
#[pyfunction]
pub fn train(
    py: Python,
    files: Vec<String>,
    recipe: Recipe,
    drop: Vec<String>,
    fpr: Option<f64>,
    holdout: Option<f64>,
) -> PyResult<(Detector, Vec<String>)> {
    let (threads, mut options) = (recipe.threads, recipe.options()?);
    (options.data.drop, options.fpr, options.holdout) = (drop, fpr, holdout);
    let notes = Notes::default();
    let trained = run(py, threads, || gannet_core::train(&files, &options, &notes))?;
    Ok((Detector(trained.detector), notes.0.into_inner().unwrap_or_default()))
}

/// Each new row's origin, the places of the synthetic rows, and their values by column.
type Resampled = (Numbers<u32>, Numbers<u32>, Vec<Numbers<f32>>);

#[pyfunction]
pub fn resample(
    py: Python,
    examples: Examples,
    sampler: &str,
    seed: u64,
    threads: usize,
) -> PyResult<Resampled> {
    let (dataset, classes) = (examples.dataset()?, &examples.classes);
    run(py, threads, || {
        let rows = sampler.parse::<Sampler>()?.apply(dataset(), classes, seed)?;
        let made: Vec<u32> =
            (0..).zip(rows.is_synthetic).filter_map(|(row, is_made)| is_made.then_some(row)).collect();
        let values = rows.data.features.select(&made).into_columns().into_iter().map(Numbers).collect();
        Ok((Numbers(rows.origins), Numbers(made), values))
    })
}
