//! From a frame to a data set, and from there to a table model.

use gannet_learn::calibration::{Platt, Quantiles};
use gannet_learn::{Dataset, Explainer, Learner, Matrix, holdout};
use rayon::prelude::*;

use super::{Feature, TableModel, TableSchema, screen, typing};
use crate::data::{Column, Frame};
use crate::decision::Calibration;
use crate::detector::Kind;
use crate::eval::{Outcome, Outcomes};
use crate::{Detector, Error, Progress, Result, TrainOptions, Trained};

const DEFAULT_HOLDOUT: f64 = 0.2;
/// A column that alone reaches this balanced accuracy is pointed out.
const NEARLY_SOLVES: f64 = 0.95;

enum Screened {
    Dropped(String, &'static str),
    Kept(Feature, Vec<f32>, f64),
}

/// Takes the frame's columns, dropping and reporting those that would flatter a model.
pub(crate) fn prepare(frame: &mut Frame, progress: &dyn Progress) -> Result<(TableSchema, Dataset)> {
    progress.stage("checking the columns");
    let columns = std::mem::take(&mut frame.columns);
    let has_urls = columns
        .iter()
        .any(|column| Some(column.position) == frame.roles.url && column.name.eq_ignore_ascii_case("url"));
    let is_kdd = columns.iter().any(|column| column.name == "dst_host_srv_count");
    let is_threat: Vec<bool> =
        frame.labels.iter().map(|&label| frame.classes.is_threat[label as usize]).collect();
    let url_columns = gannet_url::Vrbancic::names();
    let screen = |column: Column| -> Result<Screened> {
        let is_kept = frame.roles.kept.contains(&column.position);
        if let Some(cause) = screen::unfit(&column, is_kdd).filter(|_| !is_kept) {
            return Ok(Screened::Dropped(column.name, cause));
        }
        let (feature, values) = typing::settle(column, frame)?;
        // What is worked out from a URL cannot be the label, however well it predicts it.
        if !is_kept
            && !url_columns.contains(&feature.name)
            && screen::copies_label(&feature, &values, &is_threat)
        {
            return Ok(Screened::Dropped(feature.name, "it gives the label away"));
        }
        let accuracy = screen::accuracy_alone(&feature, &values, &is_threat);
        Ok(Screened::Kept(feature, values, accuracy))
    };

    let (mut features, mut values, mut best_alone) = (Vec::new(), Vec::new(), (0.0, 0));
    for screened in columns.into_par_iter().map(screen).collect::<Vec<_>>() {
        match screened? {
            Screened::Dropped(name, cause) => {
                progress.note(&format!("dropped the column `{name}`: {cause} (--keep overrides this)"))
            }
            Screened::Kept(feature, column, accuracy) => {
                if accuracy > best_alone.0 {
                    best_alone = (accuracy, features.len());
                }
                features.push(feature);
                values.push(column);
            }
        }
    }
    if features.is_empty() {
        return Err(Error::Refused("no feature columns are left to learn from".into()));
    }
    if best_alone.0 >= NEARLY_SOLVES {
        let (name, accuracy) = (&features[best_alone.1].name, best_alone.0 * 100.0);
        progress.note(&format!("the column `{name}` alone nearly solves the task ({accuracy:.1}% balanced accuracy); check that it is no leak"));
    }
    let threats = is_threat.iter().filter(|&&is_threat| is_threat).count();
    progress.note(&format!(
        "using a table's columns: {} rows, {threats} of them threats, {} features, {} classes in `{}`{}",
        frame.rows(),
        features.len(),
        frame.classes.names.len(),
        frame.label_column,
        if has_urls { " (--schema url learns from its raw URLs instead)" } else { "" },
    ));
    let data = Dataset {
        features: Matrix::from_columns(values),
        categorical: features.iter().map(|feature| feature.categories.is_some()).collect(),
        labels: std::mem::take(&mut frame.labels),
        classes: frame.classes.names.len(),
        weights: std::mem::take(&mut frame.weights),
        groups: frame.groups.take(),
    };
    let schema = TableSchema {
        features,
        typical: data.typical_row(),
        label_column: frame.label_column.clone(),
        classes: frame.classes.clone(),
    };
    Ok((schema, data))
}

pub(crate) fn train(
    mut frame: Frame,
    learner: &Learner,
    options: &TrainOptions,
    progress: &dyn Progress,
) -> Result<Trained> {
    let (schema, mut data) = prepare(&mut frame, progress)?;
    let share = options.holdout.unwrap_or(DEFAULT_HOLDOUT);
    let mut held = None;
    if share > 0.0 {
        let (fitted_rows, held_rows) = holdout::split(&data, share, options.data.seed);
        held = Some((data.select(&held_rows), held_rows));
        data.retain(&fitted_rows);
    }
    let (data, platt) = options.resampled(data, &schema.classes, progress)?;
    progress.stage(&format!("fitting {}", learner.name()));
    let model = TableModel::new(schema, learner.fit(&data, options.data.seed)?);

    let (mut calibration, mut held_back) = (Calibration { platt, ..Calibration::default() }, None);
    if let Some((held, rows)) = held {
        progress.stage("calibrating");
        let (classes, margins) = (&model.schema.classes, model.learner.margins(&held.features));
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
        let outcomes = model.schema.outcomes(&held, &margins, &calibration, |row| {
            format!("line {}", frame.line(rows[row] as usize))
        })?;
        held_back = outcomes.evaluate(calibration.fpr, None);
    }
    let importance = Explainer::new(&model.learner, &model.schema.typical).importance(&data.sample(200));
    let provenance = options.provenance(
        frame.rows(),
        model.schema.features.iter().map(|feature| feature.name.clone()).zip(importance),
    );
    Ok(Trained { detector: Detector::new(Kind::Table(Box::new(model)), calibration, provenance), held_back })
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
