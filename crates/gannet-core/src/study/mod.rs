//! Experiments: learners side by side, and the papers' tables.

mod compare;
mod comparison;
mod intrusion;
mod phishing_ddqn;
mod tradeoffs;
mod url_ensembles;

use std::time::Instant;

use gannet_learn::{Dataset, Learner, Model, holdout};

pub use compare::{CompareOptions, compare};
pub use comparison::{Comparison, Contender};
pub use intrusion::{
    IntrusionOptions, IntrusionRow, IntrusionStudy, IntrusionTask, reproduce_intrusion_costly,
};
pub use phishing_ddqn::{DdqnOptions, DdqnRun, DdqnStudy, reproduce_phishing_ddqn};
pub use tradeoffs::{Point, Tradeoff};
pub use url_ensembles::{EnsembleRow, EnsembleStudy, reproduce_url_ensembles};

use crate::data::Frame;
use crate::decision::Calibration;
use crate::table::TableSchema;
use crate::{DataOptions, Error, Evaluation, Progress, Result, table, url};

/// Labelled rows to experiment on. Raw URLs become their lexical features.
struct Study {
    schema: TableSchema,
    data: Dataset,
}

/// One learner fitted once and measured once.
struct Trial {
    model: Model,
    evaluation: Evaluation,
    train_seconds: f64,
    score_seconds: f64,
}

impl Study {
    fn load(files: &[String], options: &DataOptions, progress: &dyn Progress) -> Result<Self> {
        let plan = Frame::plan(files, options)?;
        let (is_urls, mut frame) = (plan.is_urls(), plan.read(progress)?);
        let (schema, data) = if is_urls {
            url::lexical_table(&frame, options.seed, progress)?
        } else {
            table::prepare(&mut frame, progress)?
        };
        Ok(Self { schema, data })
    }

    /// Lets every row be dealt on its own, as the papers do, even where it has copies.
    fn ungroup(&mut self) {
        self.data.groups = Some((0..self.data.rows() as u64).collect());
    }

    /// The training rows, the test rows, and which rows those are.
    fn split(&self, test_share: f64, seed: u64) -> (Dataset, Dataset, Vec<u32>) {
        let (train, test) = holdout::split(&self.data, test_share, seed);
        (self.data.select(&train), self.data.select(&test), test)
    }

    fn trial(
        &self,
        learner: &Learner,
        train: &Dataset,
        (test, test_rows): (&Dataset, &[u32]),
        seed: u64,
    ) -> Result<Trial> {
        let start = Instant::now();
        let model = learner.fit(train, seed)?;
        let fitted = Instant::now();
        let (margins, costs) = model.margins_and_costs(&test.features);
        let (train_seconds, score_seconds) = ((fitted - start).as_secs_f64(), fitted.elapsed().as_secs_f64());
        let mut outcomes = self
            .schema
            .outcomes(test, &margins, &Calibration::default(), |row| format!("row {}", test_rows[row] + 1))?;
        outcomes.costs = costs.unwrap_or_default();
        let evaluation = outcomes
            .evaluate(None, None)
            .ok_or(Error::Refused("there are too few rows to test on any".into()))?;
        Ok(Trial { model, evaluation, train_seconds, score_seconds })
    }
}

/// The first of `names` that is in `folder`, or `folder` itself if it is a file.
fn find_data(folder: &str, names: &[&str], wanted: &str) -> Result<String> {
    let folder = std::path::Path::new(folder);
    let candidates = [folder.to_owned()].into_iter().chain(names.iter().map(|name| folder.join(name)));
    let found = candidates
        .filter(|path| !path.is_dir())
        .map(|path| path.display().to_string())
        .find(|path| gannet_io::Source::exists(path));
    found.ok_or_else(|| {
        Error::in_file(
            folder.display(),
            format!("it does not hold {wanted}; looked for {}", names.join(", ")),
        )
    })
}
