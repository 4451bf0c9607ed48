//! Tables 5 to 7 of the paper on double deep Q-learning for phishing (Maci et al., 2023).

use std::path::Path;

use gannet_learn::random::{mix, permutation};
use gannet_learn::sampling::{Sampler, thinned};
use gannet_learn::{Dataset, Learner, Preset, Settings};
use serde::{Deserialize, Serialize};

use super::{Study, find_data};
use crate::{DataOptions, Error, Progress, Result};

const PAPER: &str = include_str!("../../data/phishing-ddqn.txt");
const PAPER_RECURRENT_EPOCHS: f64 = 20.0;
const QUICK_ROWS: usize = 1000;

/// How to run the study.
#[derive(Debug, Clone, Default)]
pub struct DdqnOptions {
    /// How to read the data.
    pub data: DataOptions,
    /// A small sample and short training, to see that everything runs.
    pub is_quick: bool,
    /// Epochs for `lstm` and `bilstm`, in place of the paper's 20.
    pub recurrent_epochs: Option<f64>,
}

/// The paper's tables beside ours.
#[derive(Debug, Clone, Serialize)]
pub struct DdqnStudy {
    /// What was run, and on what.
    pub method: String,
    /// The names of the figures. What the paper calls AUC is balanced accuracy.
    pub measures: [&'static str; 6],
    /// In the paper's order.
    pub results: Vec<DdqnRun>,
}

/// One learner with one sampler at one ratio.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DdqnRun {
    /// The ratio of minority to majority in the training rows.
    pub ratio: f64,
    /// The learner.
    pub learner: String,
    /// The sampler.
    pub sampler: String,
    /// The setting that made it train for less than in the paper, if one did.
    pub shortened: Option<String>,
    /// Our figures.
    pub ours: [f64; 6],
    /// The paper's.
    pub paper: [f64; 6],
    /// The true area under the ROC curve.
    pub roc_auc: Option<f64>,
    /// The time to fit, without sampling.
    pub train_seconds: f64,
    /// The time to score the test rows.
    pub test_seconds: f64,
    /// A hash of the data and seed, so that a run is never resumed on other data.
    fingerprint: u64,
}

fn paper_rows() -> impl Iterator<Item = DdqnRun> {
    PAPER.lines().filter(|line| !line.starts_with('#')).map(|line| {
        let fields: Vec<&str> = line.split(' ').collect();
        let number = |at: usize| fields[at].parse().expect("the paper's figures are numbers");
        DdqnRun {
            ratio: number(0),
            learner: fields[1].into(),
            sampler: fields[2].into(),
            paper: std::array::from_fn(|at| number(3 + at)),
            shortened: None,
            ours: [0.0; 6],
            roc_auc: None,
            train_seconds: 0.0,
            test_seconds: 0.0,
            fingerprint: 0,
        }
    })
}

impl DdqnOptions {
    fn shortening(&self, learner: &str) -> Option<String> {
        match (learner, self.recurrent_epochs) {
            ("lstm" | "bilstm", Some(epochs)) => {
                (epochs != PAPER_RECURRENT_EPOCHS).then(|| format!("epochs={epochs}"))
            }
            _ if !self.is_quick => None,
            ("ddqn", _) => Some("updates=1000".into()),
            ("lstm" | "bilstm", _) => Some("epochs=1".into()),
            _ => Some("epochs=20".into()),
        }
    }
}

/// Runs every row of the three tables. Finished runs are kept in `state`, and not run again.
pub fn reproduce_phishing_ddqn(
    folder: &str,
    state: &Path,
    options: &DdqnOptions,
    progress: &dyn Progress,
) -> Result<DdqnStudy> {
    let names = [
        "dataset_full.csv",
        "dataset_full.zip",
        "vrbancic/dataset_full.zip",
        "tables/vrbancic/dataset_full.zip",
    ];
    let mut study = Study::load(
        &[find_data(folder, &names, "the Vrbančič table")?],
        &DataOptions { binary: true, ..options.data.clone() },
        progress,
    )?;
    let seed = options.data.seed;
    if options.is_quick {
        study.data.retain(&permutation(study.data.rows(), seed)[..QUICK_ROWS.min(study.data.rows())]);
    }
    let rows = study.data.features.row_hashes().into_iter().zip(&study.data.labels);
    let fingerprint = rows.fold(seed, |hash, (row, &label)| mix(hash, row ^ u64::from(label)));
    study.ungroup();
    let (all_train, test, test_rows) = study.split(0.25, seed);

    let mut finished: Vec<DdqnRun> = match std::fs::read(state) {
        Ok(bytes) => serde_json::from_slice(&bytes).map_err(|cause| {
            Error::in_file(state.display(), format!("it is not a record of earlier runs: {cause}"))
        })?,
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Vec::new(),
        Err(cause) => return Err(Error::in_file(state.display(), cause)),
    };
    let mut results: Vec<DdqnRun> = paper_rows()
        .map(|run| DdqnRun { shortened: options.shortening(&run.learner), fingerprint, ..run })
        .collect();
    // Learners that share a ratio and a sampler share the sampled rows.
    let mut order: Vec<usize> = (0..results.len()).collect();
    order.sort_by_key(|&at| (std::cmp::Reverse(results[at].ratio.to_bits()), results[at].sampler.clone()));
    let mut sampled: Option<((f64, String), Dataset)> = None;
    for (count, at) in order.into_iter().enumerate() {
        let run = &mut results[at];
        let identity = |run: &DdqnRun| {
            (run.fingerprint, run.ratio, run.learner.clone(), run.sampler.clone(), run.shortened.clone())
        };
        if let Some(earlier) = finished.iter().find(|earlier| identity(earlier) == identity(run)) {
            *run = earlier.clone();
            continue;
        }
        progress.stage(&format!(
            "run {} of 99: {} with sampler {} at {}",
            count + 1,
            run.learner,
            run.sampler,
            run.ratio
        ));
        let variant = (run.ratio, run.sampler.clone());
        let train = match sampled.take().filter(|(own, _)| *own == variant) {
            Some((_, train)) => train,
            None => {
                run.sampler
                    .parse::<Sampler>()?
                    .apply(
                        all_train.select(&thinned(&all_train, run.ratio, seed)),
                        &study.schema.classes.names,
                        seed,
                    )?
                    .data
            }
        };
        let learner = Learner::new(&run.learner, Preset::Paper, &Settings::parse(&run.shortened)?)?;
        let trial = study.trial(&learner, &train, (&test, &test_rows), seed)?;
        let e = &trial.evaluation;
        run.ours = [e.precision, e.recall, e.g_mean, e.iba, e.f1, e.balanced_accuracy];
        (run.roc_auc, run.train_seconds, run.test_seconds) =
            (e.roc_auc, trial.train_seconds, trial.score_seconds);
        sampled = Some((variant, train));
        finished.push(run.clone());
        gannet_io::write_atomically(state, |file| Ok(serde_json::to_writer(file, &finished)?))?;
    }
    let method = format!(
        "{}{} rows, split 75/25 by class, with the paper's preset; its figures are in brackets. A star marks a run that trained for less than the paper's.",
        if options.is_quick { "A quick run, whose figures mean little: " } else { "" },
        study.data.rows(),
    );
    Ok(DdqnStudy {
        method,
        measures: ["precision", "recall", "G-mean", "IBA", "F1", "balanced accuracy"],
        results,
    })
}

impl DdqnRun {
    /// Its learner and sampler, with a star if it was shortened.
    pub fn name(&self) -> String {
        let sampler = if self.sampler == "none" { String::new() } else { format!(" + {}", self.sampler) };
        format!("{}{sampler}{}", self.learner, if self.shortened.is_some() { " *" } else { "" })
    }
}

impl DdqnStudy {
    /// The runs at each ratio.
    pub fn by_ratio(&self) -> impl Iterator<Item = &[DdqnRun]> {
        self.results.chunk_by(|a, b| a.ratio == b.ratio)
    }

    /// One of the paper's tables, as a heading and rows of text.
    pub fn cells(&self, runs: &[DdqnRun]) -> Vec<Vec<String>> {
        let heading = [format!("ρ = {}", runs[0].ratio)]
            .into_iter()
            .chain(self.measures.into_iter().chain(["ROC AUC", "train s", "test s"]).map(str::to_owned));
        let row = |run: &DdqnRun| {
            let figures =
                run.ours.iter().zip(run.paper).map(|(ours, paper)| format!("{ours:.3} ({paper:.3})"));
            let others = [
                run.roc_auc.map_or("-".into(), |area| format!("{area:.3}")),
                format!("{:.1}", run.train_seconds),
                format!("{:.2}", run.test_seconds),
            ];
            [run.name()].into_iter().chain(figures).chain(others).collect()
        };
        [heading.collect()].into_iter().chain(runs.iter().map(row)).collect()
    }

    /// The paper's robustness ranking: for each measure and ratio, each learner at its best sampler,
    /// best first.
    pub fn ranking(&self) -> Vec<Vec<String>> {
        let mut cells = vec![["measure", "ρ", "1st", "2nd", "3rd", "4th", "5th"].map(str::to_owned).to_vec()];
        for (at, measure) in self.measures.into_iter().enumerate() {
            for runs in self.by_ratio() {
                let best_of = |own: &'_ [DdqnRun]| {
                    own.iter()
                        .max_by(|a, b| a.ours[at].total_cmp(&b.ours[at]))
                        .map(|run| (run.ours[at], run.name()))
                };
                let mut ranked: Vec<(f64, String)> =
                    runs.chunk_by(|a, b| a.learner == b.learner).filter_map(best_of).collect();
                ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
                cells.push(
                    [measure.into(), runs[0].ratio.to_string()]
                        .into_iter()
                        .chain(ranked.iter().map(|(value, name)| format!("{name} {value:.3}")))
                        .collect(),
                );
            }
        }
        cells
    }
}
