//! Traffic as the rows that drift and updates work on.

use gannet_learn::Dataset;

use super::NetworkModel;
use super::examples::{examples, of_site};
use super::labels::recordings;
use super::model::matrix;
use crate::drift::Sight;
use crate::{DataOptions, Progress, Result};

/// The windows of labelled traffic, which may be of one class.
pub(crate) fn labelled_windows(
    files: &[String],
    data: &DataOptions,
    progress: &dyn Progress,
) -> Result<Dataset> {
    Ok(super::train::dataset(&examples(&recordings(files, data)?, data, None, progress)?))
}

impl NetworkModel {
    pub(crate) fn sight_of_traffic(&self, files: &[String], progress: &dyn Progress) -> Result<Sight> {
        let windows = of_site(files, &DataOptions::default(), progress)?;
        Ok(Sight::new(&self.learner, matrix(windows.iter().map(|window| &window.features))))
    }
}
