//! Table 2 of the paper on boosting, voting and stacking for malicious URLs (Patil et al.).

use gannet_learn::random::permutation;
use gannet_learn::{Learner, Preset, Settings};
use serde::Serialize;

use super::{Study, find_data};
use crate::{DataOptions, Evaluation, Progress, Result};

/// The paper's benign and malicious rows.
const PAPER_ROWS: [usize; 2] = [817_986, 225_325];
const QUICK_ROWS: usize = 20_000;
const MEASURES: [&str; 8] =
    ["accuracy %", "precision %", "recall %", "F %", "FPR", "FNR", "train s", "test s"];
const PAPER: [(&str, &str, [f64; 8]); 8] = [
    ("XGBoost", "depthwise", [91.6, 91.47, 91.6, 91.2, 0.023, 0.306, 6.013, 0.172]),
    ("AdaBoost", "adaboost", [89.89, 89.56, 89.89, 89.39, 0.033, 0.349, 96.538, 3.331]),
    ("GBM", "gbm", [91.45, 91.3, 91.45, 91.04, 0.023, 0.31, 350.2, 0.98]),
    ("LGBM", "leafwise", [93.02, 92.92, 93.02, 92.77, 0.0208, 0.248, 8.547, 2.573]),
    ("CatBoost", "oblivious", [93.38, 93.3, 93.38, 93.14, 0.018, 0.24, 12.9, 0.135]),
    ("LogitBoost", "logitboost", [92.98, 92.89, 92.98, 92.71, 0.019, 0.254, 444.68, 9.579]),
    ("Stacking", "stack", [93.44, 93.44, 93.44, 93.44, 0.018, 0.22, 905.62, 17.7]),
    ("Voting", "vote", [93.25, 93.25, 93.25, 93.25, 0.017, 0.24, 859.95, 17.02]),
];

/// The paper's table beside ours.
#[derive(Debug, Clone, Serialize)]
pub struct EnsembleStudy {
    /// What was run, and on what.
    pub method: String,
    /// The names of the figures. Precision, recall and F are weighted averages, as in the paper.
    pub measures: [&'static str; 8],
    /// One for each classifier.
    pub results: Vec<EnsembleRow>,
}

/// One classifier's figures.
#[derive(Debug, Clone, Serialize)]
pub struct EnsembleRow {
    /// Its name in the paper.
    pub classifier: &'static str,
    /// Our learner.
    pub learner: &'static str,
    /// Our figures.
    pub ours: [f64; 8],
    /// The paper's.
    pub paper: [f64; 8],
    #[serde(skip)]
    pub(crate) evaluation: Evaluation,
}

impl EnsembleStudy {
    /// A heading and a row for each classifier, as text, with the paper's figures in brackets.
    pub fn cells(&self) -> Vec<Vec<String>> {
        let row = |row: &EnsembleRow| {
            let figure = |at: usize| {
                format!(
                    "{:.*} ({})",
                    if matches!(at, 4 | 5 | 7) { 3 } else { 2 },
                    row.ours[at],
                    row.paper[at]
                )
            };
            [format!("{} ({})", row.learner, row.classifier)]
                .into_iter()
                .chain((0..MEASURES.len()).map(figure))
                .collect()
        };
        [["ours (the paper's)"].into_iter().chain(MEASURES).map(str::to_owned).collect()]
            .into_iter()
            .chain(self.results.iter().map(row))
            .collect()
    }
}

/// Runs the paper's eight classifiers on its own table if `folder` has it, else on raw URLs.
pub fn reproduce_url_ensembles(
    folder: &str,
    data: &DataOptions,
    is_quick: bool,
    progress: &dyn Progress,
) -> Result<EnsembleStudy> {
    let names =
        ["train_dataset.csv", "train_dataset.csv.zip", "train.csv.zst", "url/train.csv.zst", "train.csv"];
    let file = find_data(folder, &names, "the paper's Kaggle table or labelled URLs")?;
    // The Kaggle table's `source` tells the label.
    let table = gannet_io::Table::open(&file)?;
    let dropped = ["source"].into_iter().filter(|name| table.position(name).is_some()).map(str::to_owned);
    let options =
        DataOptions { drop: dropped.chain(data.drop.clone()).collect(), binary: true, ..data.clone() };
    let is_urls = crate::data::Frame::plan(std::slice::from_ref(&file), &options)?.is_urls();
    let mut study = Study::load(&[file], &options, progress)?;

    let available = study.data.class_totals(&vec![1.0; study.data.rows()]);
    let target = if is_urls { PAPER_ROWS.map(|rows| rows as f64) } else { [available[0], available[1]] };
    let limit = if is_quick { QUICK_ROWS as f64 / (target[0] + target[1]) } else { 1.0 };
    let scale = (available[0] / target[0]).min(available[1] / target[1]).min(limit).min(1.0);
    let mut wanted = target.map(|rows| (rows * scale).round() as usize);
    let mut rows = permutation(study.data.rows(), data.seed);
    rows.retain(|&row| {
        let left = &mut wanted[study.data.labels[row as usize] as usize];
        left.checked_sub(1).map(|fewer| *left = fewer).is_some()
    });
    rows.sort_unstable();
    study.data.retain(&rows);
    study.ungroup();

    let (train, test, test_rows) = study.split(0.3, data.seed);
    let run = |&(classifier, learner, paper): &(&'static str, &'static str, [f64; 8])| {
        progress.stage(&format!("fitting {learner}"));
        let trial = study.trial(
            &Learner::new(learner, Preset::Paper, &Settings::default())?,
            &train,
            (&test, &test_rows),
            data.seed,
        )?;
        let e = trial.evaluation;
        let [accuracy, precision, recall, f] =
            [e.accuracy, e.weighted_precision, e.weighted_recall, e.weighted_f1].map(|share| share * 100.0);
        let ours = [accuracy, precision, recall, f, e.fpr, e.fnr, trial.train_seconds, trial.score_seconds];
        Ok(EnsembleRow { classifier, learner, ours, paper, evaluation: e })
    };
    let source = match is_urls {
        true => {
            "This is not the paper's data: these are gannet's lexical features of other URLs, drawn in the paper's class ratio"
        }
        false => "These are the columns of the table given",
    };
    let method = format!("{source}. {} rows, split 70/30 by class, with the paper's preset.", rows.len());
    Ok(EnsembleStudy { method, measures: MEASURES, results: PAPER.iter().map(run).collect::<Result<_>>()? })
}
