//! Measuring network models on labelled traffic, and calibrating them on benign traffic.

use gannet_learn::calibration::{Platt, Quantiles};
use gannet_net::windows::Behaviour;

use super::NetworkModel;
use super::examples::{Answer, Example, examples, of_site};
use super::labels::{Recording, recordings};
use super::model::{Thresholds, matrix};
use crate::data::Classes;
use crate::decision::{Calibration, DEFAULT_FPR};
use crate::drift::Sight;
use crate::error::file_name;
use crate::eval::{Outcome, Outcomes};
use crate::{Changes, DataOptions, Error, EvalOptions, Evaluation, Progress, Result};

/// Examples with their raw scores, without those that are neither right nor wrong to flag.
pub(super) fn scored<'e>(
    model: &NetworkModel,
    examples: impl Iterator<Item = &'e Example>,
) -> Vec<(&'e Example, f32)> {
    let examples: Vec<&Example> = examples.filter(|example| example.answer != Answer::Elsewhere).collect();
    let margins = model.margins(examples.iter().map(|example| &example.features));
    examples.into_iter().zip(margins).collect()
}

/// The quantiles of benign windows, of one behaviour or of all.
pub(super) fn benign(scored: &[(&Example, f32)], only: Option<Behaviour>) -> Quantiles {
    let is_wanted = |example: &Example| {
        example.answer == Answer::Benign && only.is_none_or(|only| example.view.behaviour() == only)
    };
    Quantiles::new(
        scored.iter().filter(|(example, _)| is_wanted(example)).map(|&(_, margin)| (margin, 1.0)).collect(),
    )
}

pub(super) fn outcomes(
    model: &NetworkModel,
    scored: &[(&Example, f32)],
    thresholds: Thresholds,
    platt: Platt,
    recordings: &[Recording],
    by: Option<&str>,
    changes: Option<Changes>,
) -> Outcomes {
    let mut outcomes = Outcomes::new(Classes::of_urls().names).against(changes);
    if model.learner.buyer().is_some() && !scored.is_empty() {
        let rows = matrix(scored.iter().map(|(example, _)| &example.features));
        outcomes.costs = model.learner.margins_and_costs(&rows).1.unwrap_or_default();
    }
    for &(example, margin) in scored {
        let (behaviour, file) = (example.view.behaviour(), file_name(recordings[example.recording].name()));
        let (is_threat, is_flagged) =
            (example.answer == Answer::Threat, margin > thresholds[behaviour as usize]);
        let (class, decided, score) = (is_threat.into(), is_flagged.into(), platt.probability(margin));

        let slice = by.map(|by| if by == "kind" { behaviour.name() } else { file });
        let name = || format!("{} of {} in {file}", behaviour.name(), example.actor);
        outcomes.push(Outcome { class, is_threat, decided, is_flagged, score }, slice, name);
    }
    outcomes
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
            self,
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

    /// A copy whose thresholds refer to a site's benign `traffic`, and how that traffic looks. A
    /// behaviour with too few windows to measure the budget keeps its threshold, raised above all of them.
    pub(crate) fn calibrate(
        &self,
        calibration: &Calibration,
        traffic: &[String],
        fpr: Option<f64>,
        data: &DataOptions,
        progress: &dyn Progress,
    ) -> Result<(Self, Calibration, Sight)> {
        let examples = of_site(traffic, data, progress)?;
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
        let features = matrix(scored.iter().map(|(example, _)| &example.features));
        Ok((model, site, Sight { features, margins: scored.iter().map(|&(_, margin)| margin).collect() }))
    }
}
