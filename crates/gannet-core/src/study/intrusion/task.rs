//! Fitting and measuring every learner on one pair of training and test rows.

use std::collections::BTreeSet;
use std::time::Instant;

use gannet_learn::costly::Check;
use gannet_learn::metrics::{Confusion, argmax};
use gannet_learn::random::uniform;
use gannet_learn::{Dataset, Learner, Model, Preset, Settings};
use serde::Serialize;

use super::splits::Split;
use super::{Entry, IntrusionOptions, MEASURES, paper_lines};
use crate::table::costs;
use crate::{Progress, Result, Tradeoff};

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

impl IntrusionTask {
    pub(super) fn run(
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
