//! The tables of the paper on a dueling Q-network that pays for its features (Badr, 2022).

mod splits;
mod task;

use gannet_learn::Preset;
use serde::Serialize;

use crate::{DataOptions, Error, Progress, Result};
use splits::{Pair, Split, attack_or_not, category, label};
pub use task::{IntrusionRow, IntrusionTask};

const MEASURES: [&str; 9] = [
    "accuracy %",
    "precision %",
    "recall %",
    "F1 %",
    "macro F1",
    "unseen accuracy %",
    "training accuracy %",
    "mean cost",
    "train s",
];

fn paper_lines() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("../../../data/intrusion-costly.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.split_once(": "))
}

/// How to run the study.
#[derive(Debug, Clone, Default)]
pub struct IntrusionOptions {
    /// How to read the data.
    pub data: DataOptions,
    /// Use a small sample and short training.
    pub is_quick: bool,
    /// Updates for the paper's agent, in place of its 10,000.
    pub updates: Option<usize>,
    /// A safetensors file with VGG-19's weights. Without it, a narrow one learns from scratch.
    pub weights: Option<String>,
}

/// The paper's tables beside ours.
#[derive(Debug, Clone, Serialize)]
pub struct IntrusionStudy {
    /// What was run, and on what.
    pub method: String,
    /// The names of the figures.
    pub measures: [&'static str; 9],
    /// One for each pair of training and test rows.
    pub tasks: Vec<IntrusionTask>,
}

/// A learner with the settings in its name, and those left out of it.
struct Entry(String, Preset, Vec<String>);

/// Runs the paper's experiments on whichever of KDD Cup 1999, NSL-KDD and ISCX 2012 `folder` holds.
pub fn reproduce_intrusion_costly(
    folder: &str,
    options: &IntrusionOptions,
    progress: &dyn Progress,
) -> Result<IntrusionStudy> {
    let IntrusionOptions { data, is_quick, .. } = options;
    let (mut tasks, mut absent) = (Vec::new(), Vec::new());
    let mut run = |split: Split, paper: &str, entries: Vec<Entry>| {
        IntrusionTask::run(&split, paper, &entries, options, progress).map(|task| tasks.push(task))
    };
    if let Some(pair) = Pair::kdd(folder, data, progress)? {
        for (direction, is_reversed) in [("the paper's direction", false), ("the usual direction", true)] {
            let split = |classes, class_of| {
                pair.split(&format!("KDD, {direction}, by {classes}"), is_reversed, class_of, *is_quick)
            };
            run(
                split("label", label),
                if is_reversed { "" } else { "kdd" },
                options.entries(!is_reversed, !is_reversed),
            )?;
            run(split("category", category), "", options.entries(false, false))?;
        }
    } else {
        absent.push("KDD Cup 1999 (corrected.gz, kddcup.data_10_percent.gz)");
    }
    match Pair::nsl_kdd(folder, data, progress)? {
        Some(pair) => run(
            pair.split("NSL-KDD, attack or not", false, attack_or_not, *is_quick),
            "",
            options.entries(false, true),
        )?,
        None => absent.push("NSL-KDD (KDDTrain+.txt, KDDTest+.txt)"),
    }
    match splits::iscx(folder, data, *is_quick, progress)? {
        Some([flows, payloads]) => {
            run(flows, "iscx", options.entries(true, false))?;
            let narrow = options.weights.is_none().then(|| "width=8".to_owned());
            let settings = narrow.into_iter().chain(is_quick.then(|| "epochs=0.1".to_owned())).collect();
            run(payloads, "iscx", vec![Entry("vgg19".into(), Preset::Paper, settings)])?;
        }
        None => absent.push("ISCX 2012 (Testbed*.xml or .csv)"),
    }
    if tasks.is_empty() {
        return Err(Error::in_file(folder, format!("it holds none of {}", absent.join("; "))));
    }
    let sample = if *is_quick { "A quick run, on small samples with short training. " } else { "" };
    let updates = options
        .updates
        .map_or(String::new(), |updates| format!("The paper's agent had {updates} updates, not 10,000. "));
    let absent = if absent.is_empty() {
        String::new()
    } else {
        format!(" Not run, for want of the data: {}.", absent.join("; "))
    };
    let method = format!(
        "{sample}{updates}Costs are drawn between 0 and 1. Precision, recall and F1 are means over attack and normal. \
         Macro F1 is over the test rows' classes, and unseen rows are distinct test rows with no copy in training.{absent}"
    );
    Ok(IntrusionStudy { method, measures: MEASURES, tasks })
}

impl IntrusionOptions {
    /// The paper's learners, with all its values of k and its search of kernels if `is_whole`.
    fn entries(&self, is_whole: bool, has_rivals: bool) -> Vec<Entry> {
        let pairs = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
        let short = |text| pairs(if self.is_quick { text } else { "" });
        let ks = if is_whole { 2..=13 } else { 3..=3 };
        let mut entries: Vec<Entry> =
            ks.map(|k| Entry(format!("knn k={k}"), Preset::Paper, Vec::new())).collect();
        entries.push(Entry(
            "svm".into(),
            Preset::Paper,
            pairs(if is_whole { "kernel=rbf|linear|sigmoid" } else { "" }),
        ));
        let mut agent = short("updates=100 pretraining=100 batch=256 environments=64");
        agent.extend(self.updates.map(|updates| format!("updates={updates}")));
        entries.push(Entry("costly policy=network".into(), Preset::Paper, agent));
        for policy in ["trees", "cascade", "subset"].iter().filter(|_| has_rivals) {
            let settings = short(if *policy == "trees" { "trees=5 updates=100" } else { "trees=5" });
            entries.push(Entry(format!("costly policy={policy}"), Preset::Best, settings));
        }
        entries
    }
}
