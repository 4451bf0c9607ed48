//! Traffic as the rows that drift and updates work on.

use gannet_learn::Dataset;

use super::NetworkModel;
use super::examples::examples;
use super::labels::{Recording, Truth, recordings};
use super::model::matrix;
use crate::drift::Sight;
use crate::{DataOptions, Error, Progress, Result};

/// The windows of labelled traffic, which may be of one class.
pub(crate) fn labelled_windows(
    files: &[String],
    data: &DataOptions,
    progress: &dyn Progress,
) -> Result<Dataset> {
    let windows = examples(&recordings(files, data)?, data, None, progress)?;
    match windows.is_empty() {
        true => Err(Error::Refused("the traffic has no labelled windows to learn from".into())),
        false => Ok(super::train::dataset(&windows)),
    }
}

impl NetworkModel {
    pub(crate) fn sight_of_traffic(&self, files: &[String], progress: &dyn Progress) -> Result<Sight> {
        let recordings: Vec<_> =
            files.iter().map(|path| Recording { path: path.clone(), truth: None, weight: 1.0 }).collect();
        let windows = examples(&recordings, &DataOptions::default(), Some(Truth::Benign), progress)?;
        Ok(Sight::new(&self.learner, matrix(windows.iter().map(|window| &window.features))))
    }
}
