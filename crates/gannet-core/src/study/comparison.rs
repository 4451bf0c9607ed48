//! What a comparison found.

use std::collections::BTreeMap;

use gannet_learn::metrics::{Estimate, estimate, paired_p_value};
use serde::Serialize;

use super::Tradeoff;
use crate::Evaluation;

/// The result of a comparison.
#[derive(Debug, Clone, Serialize)]
pub struct Comparison {
    /// The rows of the data.
    pub rows: usize,
    /// The number of random splits.
    pub repeats: usize,
    /// The share of rows tested on in each.
    pub test_share: f64,
    /// The measure that ranks and is tested.
    pub measure: String,
    /// One for each ratio, sampler and learner.
    pub results: Vec<Contender>,
    /// Accuracy against cost on the first split, for `costly` and its rivals.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tradeoffs: Vec<Tradeoff>,
}

/// One learner with one sampler at one ratio.
#[derive(Debug, Clone, Serialize)]
pub struct Contender {
    /// The learner.
    pub learner: String,
    /// The sampler.
    pub resample: &'static str,
    /// The ratio that training rows were thinned to.
    pub imbalance: Option<f64>,
    /// The mean of each measure, and of `train_seconds` and `score_seconds`.
    #[serde(flatten)]
    pub means: BTreeMap<String, f64>,
    /// The 95% interval of each, given more than one repeat.
    pub intervals: BTreeMap<String, [f64; 2]>,
    /// Whether it has the best mean at its ratio.
    pub is_best: bool,
    /// The p-value of a paired test against the best at its ratio.
    pub p_value: Option<f64>,
    #[serde(skip)]
    pub(super) values: BTreeMap<String, Vec<f64>>,
    /// On the first split.
    #[serde(skip)]
    pub(crate) evaluation: Evaluation,
    #[serde(skip)]
    pub(crate) importance: Vec<(String, f32)>,
}

impl Contender {
    /// Its learner, sampler and ratio in a few words.
    pub fn name(&self) -> String {
        let sampler = (self.resample != "none").then(|| format!(" + {}", self.resample));
        format!(
            "{}{}{}",
            self.learner,
            sampler.unwrap_or_default(),
            self.imbalance.map_or(String::new(), |ratio| format!(" at {ratio}"))
        )
    }

    fn shown(&self, measure: &str) -> String {
        let margin = self
            .intervals
            .get(measure)
            .map_or(String::new(), |[low, high]| format!(" ±{:.4}", (high - low) / 2.0));
        self.means.get(measure).map_or("-".into(), |mean| format!("{mean:.4}{margin}"))
    }
}

impl Comparison {
    /// A heading and a row for each contender, as text.
    pub fn cells(&self) -> Vec<Vec<String>> {
        let others =
            ["accuracy", "recall", "fpr", "roc_auc"].into_iter().filter(|&measure| measure != self.measure);
        let heading = ["", &self.measure, "p against best"]
            .into_iter()
            .chain(others.clone())
            .chain(["train s", "score s"]);
        let row = |contender: &Contender| {
            let p_value = if contender.is_best {
                "best".into()
            } else {
                contender.p_value.map_or("-".into(), |p| format!("{p:.3}"))
            };
            let times = [
                format!("{:.2}", contender.means["train_seconds"]),
                format!("{:.3}", contender.means["score_seconds"]),
            ];
            [contender.name(), contender.shown(&self.measure), p_value]
                .into_iter()
                .chain(others.clone().map(|measure| contender.shown(measure)))
                .chain(times)
                .collect()
        };
        [heading.map(str::to_owned).collect()].into_iter().chain(self.results.iter().map(row)).collect()
    }

    /// How the figures were measured.
    pub fn method(&self) -> String {
        let (repeats, rows, share) = (self.repeats, self.rows, crate::error::percent(self.test_share));
        match repeats {
            1 => format!("One stratified split of {rows} rows, testing on {share}."),
            _ => format!(
                "Means over {repeats} stratified splits of {rows} rows, testing on {share}, with 95% intervals."
            ),
        }
    }
}

/// Works out the means, and tests each of `rivals` against the best.
pub(super) fn summarise(rivals: &mut [Contender], measure: &str, test_share: f64) {
    for rival in rivals.iter_mut() {
        for (name, values) in &rival.values {
            let Estimate { mean, margin } = estimate(values, test_share);
            rival.means.insert(name.clone(), mean);
            rival.intervals.extend(margin.map(|margin| (name.clone(), [mean - margin, mean + margin])));
        }
    }
    let sign = if matches!(measure, "fpr" | "fnr" | "mean_cost") { -1.0 } else { 1.0 };
    let best = gannet_learn::metrics::argmax(
        &rivals.iter().map(|rival| sign * rival.means[measure]).collect::<Vec<_>>(),
    );
    let best_values = rivals[best].values[measure].clone();
    for (index, rival) in rivals.iter_mut().enumerate() {
        rival.is_best = index == best;
        rival.p_value =
            paired_p_value(&rival.values[measure], &best_values, test_share).filter(|_| index != best);
    }
}
