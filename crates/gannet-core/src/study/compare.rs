//! Learners, samplers and class ratios side by side on the same splits.

use std::collections::BTreeMap;

use gannet_learn::random::mix;
use gannet_learn::sampling::{Sampler, thinned};
use gannet_learn::{Explainer, Learner, Preset, Settings};

use super::comparison::summarise;
use super::{Comparison, Contender, Study, Tradeoff, tradeoffs};
use crate::{DataOptions, Error, Progress, Result};

/// What to compare. Every learner meets every sampler at every ratio.
#[derive(Debug, Clone, Default)]
pub struct CompareOptions {
    /// How to read the data.
    pub data: DataOptions,
    /// The learners.
    pub learners: Vec<String>,
    /// The family of default settings.
    pub preset: Preset,
    /// `KEY=VALUE` for every learner that has the key, or `LEARNER.KEY=VALUE` for one.
    pub settings: Vec<String>,
    /// The samplers; none unless given.
    pub samplers: Vec<Sampler>,
    /// Ratios of minority to majority that the training rows are thinned to.
    pub imbalances: Vec<f64>,
    /// The number of random splits.
    pub repeats: usize,
    /// The share of rows tested on in each.
    pub test_share: f64,
    /// The measure that ranks and is tested; G-mean, or macro F1 with more than two classes.
    pub measure: Option<String>,
    /// For `costly`: a table of `feature,cost,group`. Without it, every feature costs 1.
    pub costs: Option<String>,
}

/// Fits and measures every contender on the same random splits.
pub fn compare(files: &[String], options: &CompareOptions, progress: &dyn Progress) -> Result<Comparison> {
    let is_share = |share: f64| share > 0.0 && share < 1.0;
    if options.repeats == 0
        || !is_share(options.test_share)
        || !options.imbalances.iter().all(|&ratio| is_share(ratio) || ratio == 1.0)
    {
        return Err(Error::Refused(
            "there must be at least one repeat, and the test share and ratios lie between 0 and 1".into(),
        ));
    }
    let settings = Settings::parse(&options.settings)?;
    let mut learners = options
        .learners
        .iter()
        .map(|name| Learner::new(name, options.preset, &settings))
        .collect::<gannet_learn::Result<Vec<_>>>()?;
    settings.finish()?;
    let study = Study::load(files, &options.data, progress)?;
    let (mut groups, mut tradeoffs) = (Vec::new(), Vec::new());
    if let Some(learner) = learners.iter_mut().find(|learner| learner.name() == "costly") {
        groups = crate::table::priced(
            &study.schema,
            options.costs.as_deref(),
            gannet_io::Table::open(&files[0])?.columns(),
        )?;
        *learner = learner.clone().with_costs(groups.clone())?;
    } else if options.costs.is_some() {
        return Err(Error::Refused(
            "only `costly` pays for features, and it is not among the learners".into(),
        ));
    }
    let measure =
        options.measure.clone().unwrap_or(if study.data.classes == 2 { "g_mean" } else { "macro_f1" }.into());
    let samplers = if options.samplers.is_empty() { &[Sampler::NONE][..] } else { &options.samplers };
    let ratios: Vec<Option<f64>> = if options.imbalances.is_empty() {
        vec![None]
    } else {
        options.imbalances.iter().copied().map(Some).collect()
    };

    let mut results: Vec<Contender> = Vec::new();
    for repeat in 0..options.repeats {
        let seed = mix(options.data.seed, repeat as u64);
        let (all_train, test, test_rows) = study.split(options.test_share, seed);
        for (variant, (&imbalance, sampler)) in
            ratios.iter().flat_map(|ratio| samplers.iter().map(move |sampler| (ratio, sampler))).enumerate()
        {
            let train = imbalance.map_or_else(
                || all_train.clone(),
                |ratio| all_train.select(&thinned(&all_train, ratio, seed)),
            );
            let train = sampler.apply(train, &study.schema.classes.names, seed)?.data;
            for (learner, index) in learners.iter().zip(variant * learners.len()..) {
                progress.stage(&format!(
                    "split {} of {}: {} with sampler {}",
                    repeat + 1,
                    options.repeats,
                    learner.name(),
                    sampler.name()
                ));
                let trial = study.trial(learner, &train, (&test, &test_rows), seed)?;
                let mut measures = trial.evaluation.headline();
                if !measures.contains_key(&measure) {
                    let known = measures.into_keys().collect::<Vec<_>>().join(", ");
                    return Err(Error::Refused(format!(
                        "unknown measure `{measure}`; the measures here are {known}"
                    )));
                }
                measures.extend([
                    ("train_seconds".into(), trial.train_seconds),
                    ("score_seconds".into(), trial.score_seconds),
                ]);
                if repeat == 0 && tradeoffs.is_empty() {
                    let rival = |policy: &str| {
                        Ok(tradeoffs::learner(policy, options.preset, &options.settings, &groups)?
                            .fit(&train, seed)?)
                    };
                    tradeoffs = Tradeoff::with_rivals(&trial.model, rival, &test, progress)?;
                }
                if repeat == 0 {
                    let importance = match study.schema.payload {
                        Some(_) => Vec::new(),
                        None => {
                            Explainer::new(&trial.model, &study.schema.typical).importance(&train.sample(32))
                        }
                    };
                    results.push(Contender {
                        learner: learner.name().into(),
                        resample: sampler.name(),
                        importance: study
                            .schema
                            .features
                            .iter()
                            .map(|feature| feature.name.clone())
                            .zip(importance)
                            .collect(),
                        evaluation: trial.evaluation,
                        means: BTreeMap::new(),
                        intervals: BTreeMap::new(),
                        values: BTreeMap::new(),
                        is_best: false,
                        p_value: None,
                        imbalance,
                    });
                }
                measures
                    .into_iter()
                    .for_each(|(name, value)| results[index].values.entry(name).or_default().push(value));
            }
        }
    }
    results
        .chunks_mut(samplers.len() * learners.len().max(1))
        .for_each(|rivals| summarise(rivals, &measure, options.test_share));
    Ok(Comparison {
        rows: study.data.rows(),
        repeats: options.repeats,
        test_share: options.test_share,
        measure,
        results,
        tradeoffs,
    })
}
