//! From a frame to a data set.

use std::mem::take;

use gannet_learn::{Dataset, Matrix};
use rayon::prelude::*;

use super::{Feature, PayloadColumns, TableSchema, View, screen, typing};
use crate::data::{Column, Frame};
use crate::{Error, Progress, Result};

const MOST_PAYLOAD_VALUES: usize = 4 << 30;
/// A column that alone reaches this balanced accuracy is pointed out.
const NEARLY_SOLVES: f64 = 0.95;

enum Screened {
    Dropped(String, &'static str),
    Kept(Feature, Vec<f32>, f64),
}

/// Takes the frame's columns, dropping and reporting those that would flatter a model.
pub(crate) fn prepare(frame: &mut Frame, progress: &dyn Progress) -> Result<(TableSchema, Dataset)> {
    if frame.roles.payload.is_some() {
        return prepare_payloads(frame, View::Grams, progress);
    }
    progress.stage("checking the columns");
    let columns = take(&mut frame.columns);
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
    let categorical = features.iter().map(|feature| feature.categories.is_some()).collect();
    let data = Dataset { categorical, ..frame.labelled(Matrix::from_columns(values)) };
    Ok((frame.schema(features, data.typical_row(), None), data))
}

pub(crate) fn prepare_payloads(
    frame: &mut Frame,
    view: View,
    progress: &dyn Progress,
) -> Result<(TableSchema, Dataset)> {
    let (payloads, rows) = (take(&mut frame.payloads), frame.rows());
    if rows * view.width_for(&payloads) > MOST_PAYLOAD_VALUES {
        let most = MOST_PAYLOAD_VALUES / view.width_for(&payloads);
        return Err(Error::Refused(format!(
            "{rows} payloads of these sizes exceed the limit of 16 GiB; give at most {most}"
        )));
    }
    let mut columns = frame.roles.payload.iter().flat_map(PayloadColumns::positions).collect::<Vec<_>>();
    if let Some(PayloadColumns::Pixels(_)) = frame.roles.payload {
        columns.truncate(1);
    }
    let features =
        columns.iter().map(|&column| Feature { name: frame.names[column].clone(), categories: None });
    let schema = frame.schema(features.collect(), vec![0.0; view.width()], Some(view));
    let form = if view == View::Image { "images" } else { "n-grams" };
    progress.note(&format!("using {rows} payloads from `{}`, as {form}", schema.names().join("`, `")));
    Ok((schema, frame.labelled(view.matrix(&payloads))))
}

impl Frame {
    fn labelled(&mut self, features: Matrix) -> Dataset {
        let (labels, weights) = (take(&mut self.labels), take(&mut self.weights));
        Dataset {
            classes: self.classes.names.len(),
            groups: self.groups.take(),
            weights,
            ..Dataset::new(features, labels)
        }
    }

    fn schema(&self, features: Vec<Feature>, typical: Vec<f32>, payload: Option<View>) -> TableSchema {
        TableSchema {
            features,
            typical,
            label_column: self.label_column.clone(),
            classes: self.classes.clone(),
            payload,
        }
    }
}
