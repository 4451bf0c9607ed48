//! Training, measuring and calibrating network models.

use foldhash::HashMap;
use gannet_learn::calibration::{Platt, Quantiles};
use gannet_learn::{Dataset, Explainer, Learner, holdout};
use gannet_net::windows::{Behaviour, FEATURES, Unit};

use super::NetworkModel;
use super::examples::{Answer, Example, examples};
use super::labels::{Recording, Truth, recordings};
use super::model::{NetworkSchema, Thresholds, feature_names, matrix};
use crate::data::Classes;
use crate::decision::{Calibration, DEFAULT_FPR};
use crate::detector::Kind;
use crate::eval::{Outcome, Outcomes};
use crate::{
    Changes, DataOptions, Detector, Error, EvalOptions, Evaluation, Progress, Result, TrainOptions, Trained,
};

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

/// Examples with their raw scores, without those that are neither right nor wrong to flag.
fn scored<'e>(model: &NetworkModel, examples: impl Iterator<Item = &'e Example>) -> Vec<(&'e Example, f32)> {
    let examples: Vec<&Example> = examples.filter(|example| example.answer != Answer::Elsewhere).collect();
    let margins = model.margins(examples.iter().map(|example| &example.features));
    examples.into_iter().zip(margins).collect()
}

/// The quantiles of benign windows, of one behaviour or of all.
fn benign(scored: &[(&Example, f32)], only: Option<Behaviour>) -> Quantiles {
    let is_wanted = |example: &Example| {
        example.answer == Answer::Benign && only.is_none_or(|only| example.view.behaviour() == only)
    };
    Quantiles::new(
        scored.iter().filter(|(example, _)| is_wanted(example)).map(|&(_, margin)| (margin, 1.0)).collect(),
    )
}

fn outcomes(
    scored: &[(&Example, f32)],
    thresholds: Thresholds,
    platt: Platt,
    recordings: &[Recording],
    by: Option<&str>,
    changes: Option<Changes>,
) -> Outcomes {
    let mut outcomes = Outcomes::new(Classes::of_urls().names).against(changes);
    for &(example, margin) in scored {
        let (behaviour, path) = (example.view.behaviour(), &recordings[example.recording].path);
        let (is_threat, is_flagged) =
            (example.answer == Answer::Threat, margin > thresholds[behaviour as usize]);
        let (class, decided, score) = (is_threat.into(), is_flagged.into(), platt.probability(margin));
        let file = path.rsplit(['/', '\\']).next().unwrap_or(path);
        let slice = by.map(|by| if by == "kind" { behaviour.name() } else { file });
        let name = || format!("{} of {} in {file}", behaviour.name(), example.actor);
        outcomes.push(Outcome { class, is_threat, decided, is_flagged, score }, slice, name);
    }
    outcomes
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
        held_back = outcomes(&scored, model.schema.thresholds, calibration.platt, &recordings, None, None)
            .evaluate(calibration.fpr, None);
    }
    let importance = Explainer::new(&model.learner, &model.schema.typical).importance(&data.sample(200));
    let provenance = options.provenance(examples.len(), feature_names().into_iter().zip(importance));
    Ok(Trained {
        detector: Detector::new(Kind::Network(Box::new(model)), calibration, provenance),
        held_back,
    })
}

impl NetworkModel {
    /// Measures window by window.
    pub(crate) fn evaluate(
        &self,
        calibration: &Calibration,
        file: &str,
        options: &EvalOptions,
        changes: Option<Changes>,
        progress: &dyn Progress,
    ) -> Result<Evaluation> {
        if options.by.as_deref().is_some_and(|by| !matches!(by, "kind" | "capture")) {
            return Err(Error::Refused("a network model is measured --by kind or --by capture".into()));
        }
        let thresholds = self.thresholds(calibration, options.fpr)?;
        let recordings = recordings(&[file.to_owned()], &options.data)?;
        let examples = examples(&recordings, &options.data, None, progress)?;
        outcomes(
            &scored(self, examples.iter()),
            thresholds,
            calibration.platt,
            &recordings,
            options.by.as_deref(),
            changes,
        )
        .evaluate(options.fpr.or(calibration.fpr), options.prevalence)
        .ok_or_else(|| Error::in_file(file, "it has no windows that can be scored"))
    }

    /// A copy whose thresholds refer to a site's benign `traffic`. A behaviour with too few windows
    /// to measure the budget keeps its threshold, raised above all of them.
    pub(crate) fn calibrate(
        &self,
        calibration: &Calibration,
        traffic: &[String],
        fpr: Option<f64>,
        data: &DataOptions,
        progress: &dyn Progress,
    ) -> Result<(Self, Calibration)> {
        let recordings: Vec<_> =
            traffic.iter().map(|path| Recording { path: path.clone(), truth: None, weight: 1.0 }).collect();
        let examples = examples(&recordings, data, Some(Truth::Benign), progress)?;
        let scored = scored(self, examples.iter().filter(|example| example.answer == Answer::Benign));
        let budget = fpr.or(calibration.fpr).unwrap_or(DEFAULT_FPR);
        let mut site = Calibration { benign: benign(&scored, None), ..calibration.clone() };
        if let Err(refusal) = site.set_budget(Some(budget), progress) {
            fpr.map_or(Ok(()), |_| Err(refusal))?;
            progress.note(&format!(
                "{} benign windows are too few to measure the budget, so thresholds only rise",
                scored.len()
            ));
            site = calibration.clone();
        }
        let mut model = self.clone();
        for (threshold, behaviour) in model.schema.thresholds.iter_mut().zip(Behaviour::ALL) {
            let own = scored
                .iter()
                .filter(|(example, _)| example.view.behaviour() == behaviour)
                .map(|&(_, margin)| margin);
            let floor = if fpr.is_some() { f32::MIN } else { 0.0 };
            *threshold = match benign(&scored, Some(behaviour)).threshold(budget) {
                Some(measured) => measured.max(floor),
                None => own.fold(*threshold, f32::max),
            };
        }
        Ok((model, site))
    }
}
