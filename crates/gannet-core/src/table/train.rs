//! Fitting and calibrating a table model.

use std::mem::take;

use gannet_learn::calibration::{Platt, Quantiles};
use gannet_learn::costly::Group;
use gannet_learn::random::uniform;
use gannet_learn::{Dataset, Explainer, Learner, Matrix, Search, holdout};

use super::{TableModel, TableSchema, View, costs, prepare, prepare_payloads, weights};
use crate::data::Frame;
use crate::decision::Calibration;
use crate::detector::Kind;
use crate::drift::{PROFILED_ROWS, Profile};
use crate::eval::{Outcome, Outcomes};
use crate::{Detector, Error, Progress, Result, TrainOptions, Trained};

const DEFAULT_HOLDOUT: f64 = 0.2;

/// The groups of a cost `file`, or else every feature at a cost of 1. `columns` are all that the data has.
pub(crate) fn priced(schema: &TableSchema, file: Option<&str>, columns: &[String]) -> Result<Vec<Group>> {
    if schema.payload.is_some() {
        return Err(Error::Refused("`costly` buys a table's columns, and a payload has none".into()));
    }
    file.map_or_else(
        || Ok(costs::singly(&schema.names(), |_| 1.0)),
        |file| costs::read(file, &schema.names(), columns),
    )
}

pub(crate) fn with_weights(learner: Learner, file: Option<&str>) -> Result<Learner> {
    let Some(file) = file else { return Ok(learner) };
    Ok(learner.with_base(weights::read(file)?)?)
}

/// Takes out the columns that are not to be had, so that scoring does not ask for them.
fn drop_unobtainable(groups: &mut Vec<Group>, schema: &mut TableSchema, data: &mut Dataset) {
    let gone: Vec<u32> =
        groups.extract_if(.., |group| group.cost.is_infinite()).flat_map(|group| group.columns).collect();
    fn without<T>(items: Vec<T>, gone: &[u32]) -> Vec<T> {
        items
            .into_iter()
            .zip(0..)
            .filter(|(_, column)| !gone.contains(column))
            .map(|(item, _)| item)
            .collect()
    }
    for column in groups.iter_mut().flat_map(|group| &mut group.columns) {
        *column -= gone.iter().filter(|&gone| gone < column).count() as u32;
    }
    (schema.features, schema.typical) =
        (without(take(&mut schema.features), &gone), without(take(&mut schema.typical), &gone));
    data.categorical = without(take(&mut data.categorical), &gone);
    data.features = Matrix::from_columns(without(take(&mut data.features).into_columns(), &gone));
}

pub(crate) fn train(
    mut frame: Frame,
    learner: &Learner,
    options: &TrainOptions,
    progress: &dyn Progress,
) -> Result<Trained> {
    let mut learner = with_weights(learner.clone(), options.weights.as_deref())?;
    let (mut schema, mut data) = if frame.roles.payload.is_some() && learner.name() == "vgg19" {
        if options.resample.is_some_and(|sampler| sampler.name() != "none") {
            return Err(Error::Refused(
                "samplers do not take payload images; set class_weights instead".into(),
            ));
        }
        learner = learner.on_bytes()?;
        prepare_payloads(&mut frame, View::Image, progress)?
    } else {
        prepare(&mut frame, progress)?
    };
    if options.costs.is_some() || learner.name() == "costly" {
        let unused: Vec<String> =
            frame.names.iter().filter(|&name| *name != frame.label_column).cloned().collect();
        let mut groups = priced(&schema, options.costs.as_deref(), &unused)?;
        drop_unobtainable(&mut groups, &mut schema, &mut data);
        learner = learner.with_costs(groups)?;
    }
    let share = options.holdout.unwrap_or(DEFAULT_HOLDOUT);
    let mut held = None;
    if share > 0.0 {
        let (fitted_rows, held_rows) = holdout::split(&data, share, options.data.seed);
        held = Some((data.select(&held_rows), held_rows));
        data.retain(&fitted_rows);
    }
    let (data, platt) = options.resampled(data, &schema.classes, progress)?;
    progress.stage(&format!("fitting {}", learner.name()));
    let search = learner.search(&data, options.data.seed)?;
    if let Some(Search { trials, chosen, .. }) = &search {
        trials.iter().for_each(|(settings, measure)| progress.note(&format!("{measure:.4} with {settings}")));
        progress.note(&format!("the search chose {chosen}"));
    }
    let learner = search.as_ref().map_or(&learner, |search| &search.best);
    let model = TableModel::new(schema, learner.fit(&data, options.data.seed)?);

    let (mut calibration, mut held_back) = (Calibration { platt, ..Calibration::default() }, None);
    let profile = model.profile(held.as_ref().map_or(&data, |held| &held.0));
    if let Some((held, rows)) = held {
        progress.stage("calibrating");
        let (classes, (margins, costs)) =
            (&model.schema.classes, model.learner.margins_and_costs(&held.features));
        let is_threat: Vec<bool> =
            held.labels.iter().map(|&label| classes.is_threat[label as usize]).collect();
        let threat_margins: Vec<f32> =
            margins.chunks(held.outputs()).map(|row| classes.judge(row, &calibration, None).margin).collect();
        let benign = (0..held.rows())
            .filter(|&row| !is_threat[row] && held.weights[row] > 0.0)
            .map(|row| (threat_margins[row], held.weights[row]));
        calibration = Calibration {
            platt: Platt::fit(&threat_margins, &is_threat),
            benign: Quantiles::new(benign.collect()),
            benign_hosts: None,
            fpr: options.fpr,
        };
        let mut outcomes = model.schema.outcomes(&held, &margins, &calibration, |row| {
            format!("line {}", frame.line(rows[row] as usize))
        })?;
        outcomes.costs = costs.unwrap_or_default();
        held_back = outcomes.evaluate(calibration.fpr, None);
    }
    let importance = match model.schema.payload {
        Some(_) => vec![1.0 / model.schema.features.len() as f32; model.schema.features.len()],
        None => Explainer::new(&model.learner, &model.schema.typical).importance(&data.sample(200)),
    };
    let mut provenance = options.provenance(frame.rows(), model.schema.names().into_iter().zip(importance));
    provenance.settings.extend(search.iter().flat_map(|search| search.chosen.split(' ').map(String::from)));
    let detector =
        Detector::new(Kind::Table(Box::new(model)), calibration, provenance).with_profile(Some(profile));
    Ok(Trained { detector, held_back })
}

impl TableModel {
    pub fn profile(&self, data: &Dataset) -> Profile {
        // Scoring one row in ten of a slow learner's is little beside fitting it.
        let most = (data.rows() / 10).clamp(5000, PROFILED_ROWS);
        let rows: Vec<u32> = (0..data.rows() as u32)
            .filter(|&row| uniform(0, row.into()) * (data.rows() as f64) < most as f64)
            .collect();
        let is_threat: Vec<bool> = rows
            .iter()
            .map(|&row| self.schema.classes.is_threat[data.labels[row as usize] as usize])
            .collect();
        Profile::new(&self.sight(data.features.select(&rows)), &is_threat, |_| false)
    }
}

impl TableSchema {
    /// What raw scores make of labelled rows. `name` names a row that is decided wrongly.
    pub fn outcomes(
        &self,
        data: &Dataset,
        margins: &[f32],
        calibration: &Calibration,
        name: impl Fn(usize) -> String,
    ) -> Result<Outcomes> {
        let thresholds = calibration.thresholds(None)?;
        let mut outcomes = Outcomes::new(self.classes.names.clone());
        for (row, (margins, &class)) in margins.chunks(data.outputs()).zip(&data.labels).enumerate() {
            let judged = self.classes.judge(margins, calibration, thresholds);
            let is_threat = self.classes.is_threat[class as usize];
            outcomes.push(
                Outcome {
                    class,
                    is_threat,
                    decided: judged.class as u32,
                    is_flagged: judged.is_flagged,
                    score: judged.score,
                },
                None,
                || name(row),
            );
        }
        Ok(outcomes)
    }
}
