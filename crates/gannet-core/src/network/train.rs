//! Training network models.

use foldhash::HashMap;
use gannet_learn::calibration::Platt;
use gannet_learn::{Dataset, Explainer, Learner, holdout};
use gannet_net::windows::{Behaviour, FEATURES, Unit};

use super::NetworkModel;
use super::examples::{Answer, Example, examples};
use super::labels::recordings;
use super::measure::{benign, outcomes, scored};
use super::model::{NetworkSchema, Thresholds, feature_names, matrix};
use crate::data::Classes;
use crate::decision::Calibration;
use crate::detector::Kind;
use crate::drift::{PROFILED_ROWS, Profile, Sight};
use crate::table::{costs, with_weights};
use crate::{DataOptions, Detector, Error, Progress, Result, TrainOptions, Trained};

const DEFAULT_HOLDOUT: f64 = 0.2;
/// Naming the wrong behaviour matters less than a false alarm.
const WEIGHT_ELSEWHERE: f32 = 0.3;

/// An actor with many windows of one kind counts as the square root of their number.
pub(super) fn dataset(examples: &[Example]) -> Dataset {
    let kin =
        |example: &Example| (example.recording, example.actor, example.view as u8, example.answer as u8);
    let mut counts: HashMap<_, f32> = HashMap::default();
    examples.iter().for_each(|example| *counts.entry(kin(example)).or_default() += 1.0);
    let weight = |example: &Example| {
        example.weight / counts[&kin(example)].sqrt()
            * if example.answer == Answer::Elsewhere { WEIGHT_ELSEWHERE } else { 1.0 }
    };
    Dataset {
        features: matrix(examples.iter().map(|example| &example.features)),
        categorical: FEATURES.iter().map(|feature| matches!(feature.1, Unit::Category(_))).collect(),
        labels: examples.iter().map(|example| (example.answer == Answer::Threat).into()).collect(),
        classes: 2,
        weights: examples.iter().map(weight).collect(),
        groups: Some(examples.iter().map(|example| example.group).collect()),
    }
}

/// The learner with any weights to start from, and any costs of features.
fn equipped(learner: &Learner, options: &TrainOptions) -> Result<Learner> {
    let learner = with_weights(learner.clone(), options.weights.as_deref())?;
    let groups = match &options.costs {
        Some(file) => costs::read(file, &feature_names(), &[])?,
        None if learner.name() == "costly" => costs::singly(&feature_names(), |_| 1.0),
        None => return Ok(learner),
    };
    Ok(learner.with_costs(groups)?)
}

/// What `gannet drift` compares traffic with.
fn profile<'e>(model: &NetworkModel, examples: impl ExactSizeIterator<Item = &'e Example>) -> Profile {
    let step = examples.len().div_ceil(PROFILED_ROWS).max(1);
    let examples: Vec<_> =
        examples.step_by(step).filter(|example| example.answer != Answer::Elsewhere).collect();
    let is_threat: Vec<bool> = examples.iter().map(|example| example.answer == Answer::Threat).collect();
    let sight = Sight::new(&model.learner, matrix(examples.iter().map(|example| &example.features)));
    Profile::new(&sight, &is_threat, |_| false)
}

pub(crate) fn train(
    files: &[String],
    learner: &Learner,
    options: &TrainOptions,
    progress: &dyn Progress,
) -> Result<Trained> {
    let DataOptions { weight, group, drop, .. } = &options.data;
    if weight.is_some() || group.is_some() || !drop.is_empty() {
        return Err(Error::Refused(
            "--weight, --group and --drop name a table's columns, and this is traffic".into(),
        ));
    }
    let learner = &equipped(learner, options)?;
    let recordings = recordings(files, &options.data)?;
    let examples = examples(&recordings, &options.data, None, progress)?;
    let threats = |behaviour| {
        examples
            .iter()
            .filter(move |example| example.answer == Answer::Threat && example.view.behaviour() == behaviour)
    };
    let counts =
        Behaviour::ALL.map(|behaviour| format!("{} {}", threats(behaviour).count(), behaviour.name()));
    progress.note(&format!(
        "using network traffic: {} host windows, with these threats: {}",
        examples.len(),
        counts.join(", ")
    ));

    let (mut data, mut held) = (dataset(&examples), Vec::new());
    let (typical, classes) = (data.typical_row(), Classes::of_urls());
    let share = options.holdout.unwrap_or(DEFAULT_HOLDOUT);
    if share > 0.0 {
        let fitted;
        (fitted, held) = holdout::split(&data, share, options.data.seed);
        // With a few recordings, holding some back can take a whole class away.
        if (0..2).all(|class| fitted.iter().any(|&row| data.labels[row as usize] == class)) {
            data.retain(&fitted);
        } else {
            held.clear();
        }
    }
    let (data, platt) = options.resampled(data, &classes, progress)?;
    progress.stage(&format!("fitting {}", learner.name()));
    let schema =
        NetworkSchema { features: feature_names(), typical, classes, thresholds: Thresholds::default() };
    let search = learner.search(&data, options.data.seed)?;
    search.iter().for_each(|search| progress.note(&format!("the search chose {}", search.chosen)));
    let learner = search.as_ref().map_or(learner, |search| &search.best);
    let mut model = NetworkModel { schema, learner: learner.fit(&data, options.data.seed)? };

    let (mut calibration, mut held_back) = (Calibration { platt, ..Calibration::default() }, None);
    if share > 0.0 {
        let scored = scored(&model, held.iter().map(|&row| &examples[row as usize]));
        let (is_threat, margins): (Vec<bool>, Vec<f32>) =
            scored.iter().map(|&(example, margin)| (example.answer == Answer::Threat, margin)).unzip();
        (calibration.platt, calibration.benign) = (Platt::fit(&margins, &is_threat), benign(&scored, None));
        calibration.set_budget(options.fpr, progress)?;
        // Most windows are plainly benign, and a budget is not spent on flagging those.
        let floor = if options.fpr.is_some() { f32::MIN } else { 0.0 };
        let overall = calibration.thresholds(None)?.map_or(0.0, |thresholds| thresholds.usual);
        model.schema.thresholds = Behaviour::ALL.map(|behaviour| {
            let own = calibration.fpr.and_then(|fpr| benign(&scored, Some(behaviour)).threshold(fpr));
            own.unwrap_or(overall).max(floor)
        });
        held_back =
            outcomes(&model, &scored, model.schema.thresholds, calibration.platt, &recordings, None, None)
                .evaluate(calibration.fpr, None);
    }
    let importance = Explainer::new(&model.learner, &model.schema.typical).importance(&data.sample(200));
    let profile = match held.is_empty() {
        true => profile(&model, examples.iter()),
        false => profile(&model, held.iter().map(|&row| &examples[row as usize])),
    };
    let provenance = options.provenance(examples.len(), feature_names().into_iter().zip(importance));
    Ok(Trained {
        detector: Detector::new(Kind::Network(Box::new(model)), calibration, provenance)
            .with_profile(Some(profile)),
        held_back,
    })
}
