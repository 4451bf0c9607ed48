//! The tables of the paper on a dueling Q-network that pays for its features (Badr, 2022).

mod splits;

use std::collections::BTreeSet;
use std::time::Instant;

use gannet_learn::costly::Check;
use gannet_learn::metrics::{Confusion, argmax};
use gannet_learn::random::uniform;
use gannet_learn::{Dataset, Learner, Model, Preset, Settings};
use serde::Serialize;

use super::Tradeoff;
use crate::table::costs;
use crate::{DataOptions, Error, Progress, Result};
use splits::{Pair, Split, attack_or_not, category, label};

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

/// Every learner on one pair of training and test rows.
#[derive(Debug, Clone, Default, Serialize)]
pub struct IntrusionTask {
    /// The data, its direction and its classes.
    pub name: String,
    /// Each class with its training rows and its test rows.
    pub class_counts: Vec<(String, [u64; 2])>,
    /// Each principal axis's share of the variance.
    pub pca_variance: Vec<f32>,
    /// The course of the paper's agent, on its validation rows.
    pub history: Vec<Check>,
    /// Accuracy against cost.
    pub tradeoffs: Vec<Tradeoff>,
    /// One for each learner.
    pub results: Vec<IntrusionRow>,
}

/// One learner's figures.
#[derive(Debug, Clone, Serialize)]
pub struct IntrusionRow {
    /// Our learner, with the settings that tell it from others.
    pub learner: String,
    /// Our figures.
    pub ours: [f64; 9],
    /// As many of the first four as the paper gives.
    pub paper: Vec<f64>,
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

impl IntrusionTask {
    fn run(
        split: &Split,
        paper: &str,
        entries: &[Entry],
        options: &IntrusionOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let (Split { name, schema, train, test }, seed) = (split, options.data.seed);
        let count =
            |data: &Dataset, class| data.labels.iter().filter(|&&label| label == class).count() as u64;
        let counts = schema
            .classes
            .names
            .iter()
            .zip(0..)
            .map(|(name, class)| (name.clone(), [count(train, class), count(test, class)]));
        let mut task = Self { name: name.clone(), class_counts: counts.collect(), ..Self::default() };
        let (groups, mut buyers) =
            (costs::singly(&schema.names(), |column| 1.0 - uniform(seed, column.into()) as f32), Vec::new());
        for Entry(entry, preset, settings) in entries {
            progress.stage(&format!("{name}: fitting {entry}"));
            let mut words = entry.split(' ');
            let (own, start) = (words.next().unwrap_or_default(), Instant::now());
            let learner = Learner::new(
                own,
                *preset,
                &Settings::parse(words.chain(settings.iter().map(String::as_str)))?,
            )?;
            let learner = match own {
                "costly" => learner.with_costs(groups.clone())?,
                "vgg19" => crate::table::with_weights(learner.on_bytes()?, options.weights.as_deref())?,
                _ => learner,
            };
            let search = learner.search(train, seed)?;
            let model = search.as_ref().map_or(&learner, |search| &search.best).fit(train, seed)?;
            let published =
                paper_lines().find(|(key, _)| *key == format!("{paper} {entry}")).map_or("", |line| line.1);
            task.results.push(IntrusionRow {
                learner: search.map_or(entry.clone(), |search| format!("{entry} {}", search.chosen)),
                paper: published.split(' ').filter_map(|figure| figure.parse().ok()).collect(),
                ours: split.measure(&model, start.elapsed().as_secs_f64()),
            });
            match &model {
                Model::Prepared(prepared) => task.pca_variance = prepared.variance_shares().to_vec(),
                Model::Buyer(buyer) if *preset == Preset::Paper => task.history = buyer.history().to_vec(),
                _ => {}
            }
            buyers.extend(model.buyer().is_some().then_some(model));
        }
        task.tradeoffs = Tradeoff::of_all(buyers.iter(), test);
        Ok(task)
    }

    /// A heading and a row for each learner, as text, with the paper's figures in brackets.
    pub fn cells(&self) -> Vec<Vec<String>> {
        let row = |row: &IntrusionRow| {
            let figure = |(at, &ours): (usize, &f64)| {
                let paper = row.paper.get(at).map_or(String::new(), |paper| format!(" ({paper})"));
                if ours.is_nan() {
                    "-".into()
                } else {
                    format!("{ours:.*}{paper}", if at == 4 { 3 } else { 2 })
                }
            };
            [row.learner.clone()].into_iter().chain(row.ours.iter().enumerate().map(figure)).collect()
        };
        let heading = ["ours (the paper's)"].into_iter().chain(MEASURES).map(str::to_owned).collect();
        [heading].into_iter().chain(self.results.iter().map(row)).collect()
    }
}

impl Split {
    fn measure(&self, model: &Model, train_seconds: f64) -> [f64; 9] {
        // Most rows are copies, so each is scored once.
        let decide = |data: &Dataset| {
            let (distinct, places) = data.features.distinct_rows();
            let (margins, costs) = model.margins_and_costs(&data.features.select(&distinct));
            let probabilities = gannet_learn::probabilities(&margins, model.outputs());
            let classes: Vec<u32> =
                probabilities.chunks(model.classes()).map(|row| argmax(row) as u32).collect();
            let pairs: Vec<(u32, u32)> =
                data.labels.iter().zip(&places).map(|(&label, &at)| (label, classes[at as usize])).collect();
            let spent =
                costs.map_or(f64::NAN, |costs| places.iter().map(|&at| f64::from(costs[at as usize])).sum());
            (pairs, spent / data.rows() as f64)
        };
        let ((pairs, mean_cost), confusion) =
            (decide(&self.test), |pairs: Vec<(u32, u32)>| Confusion::new(self.test.classes, pairs));
        let side = |class: u32| u32::from(self.schema.classes.is_threat[class as usize]);
        let sides = Confusion::new(2, pairs.iter().map(|&(label, class)| (side(label), side(class))))
            .macro_averages();
        let mut seen = BTreeSet::from_iter(self.train.features.row_hashes());
        let is_new = self.test.features.row_hashes().into_iter().map(|hash| seen.insert(hash));
        let unseen = confusion(
            pairs.iter().zip(is_new).filter_map(|(&pair, is_new)| is_new.then_some(pair)).collect(),
        );
        let (all, learned) = (confusion(pairs), confusion(decide(&self.train).0));
        let [accuracy, precision, recall, f1, unseen, learned] =
            [all.accuracy(), sides.precision, sides.recall, sides.f1, unseen.accuracy(), learned.accuracy()]
                .map(|share| share * 100.0);
        [
            accuracy,
            precision,
            recall,
            f1,
            all.true_class_averages().f1,
            unseen,
            learned,
            mean_cost,
            train_seconds,
        ]
    }
}
