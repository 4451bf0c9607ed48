//! Updating a detector from new labelled rows, without the data that it was made from.

use gannet_io::{Batch, Source};
use gannet_learn::update::Update;
use gannet_learn::{Dataset, Matrix, Model, Preset, Settings};
use gannet_url::Url;

use crate::data::find_label;
use crate::detector::Kind;
use crate::table::{TableModel, View};
use crate::{DataOptions, Detector, Error, InputFormat, Progress, Records, Result, Scanner, TrainOptions};

/// A learner that leans on its n-grams less than this would not heed a change in their weights.
const LEAST_GRAM_IMPORTANCE: f32 = 0.2;

/// New rows, with their classes and weights.
#[derive(Default)]
struct NewRows {
    urls: Vec<Url<'static>>,
    columns: Vec<Vec<f32>>,
    labels: Vec<u32>,
    weights: Vec<f32>,
}

impl Detector {
    /// A copy that has learned from the labelled rows of `files` too, which may be few and of one
    /// class. Its features, classes and thresholds stay.
    pub fn update(&self, files: &[String], options: &TrainOptions, progress: &dyn Progress) -> Result<Self> {
        let TrainOptions { learner, preset, resample, holdout, popular, costs, weights, data, .. } = options;
        let given = [learner, popular, costs, weights, &data.group].iter().any(|option| option.is_some());
        if given || resample.is_some() || holdout.is_some_and(|share| share > 0.0) || *preset != Preset::Best
        {
            let cause = "an update keeps the model's learner and learns from every new row, so it takes only --set, --fpr, --weight and the label options";
            return Err(Error::Refused(cause.into()));
        }
        let (settings, mut calibration) = (Settings::parse(&options.settings)?, self.calibration.clone());
        calibration.fpr = options.fpr.or(calibration.fpr);
        let thresholds = calibration.thresholds(None)?;
        let correct = |learner: &Model, typical: &[f32], rows: &Dataset| {
            let profile = self.profile.as_ref().filter(|_| typical.len() == self.profiled_names().len());
            let usual = |column: usize, share: f64| {
                profile.map_or(typical[column], |own| own.value_at(column, share))
            };
            let update = Update::new(&settings)?;
            settings.finish()?;
            Ok::<_, Error>(update.fit(learner, rows, usual, data.seed)?)
        };
        let (kind, rows) = match &self.kind {
            Kind::Url(model) => {
                let NewRows { urls, labels, weights, .. } = self.read_new_rows(files, data, progress)?;
                let of_grams =
                    self.provenance.importance.iter().filter(|(name, _)| name.starts_with("ngrams_"));
                let mut updated = if of_grams.map(|(_, share)| share).sum::<f32>() >= LEAST_GRAM_IMPORTANCE {
                    model.with_new_grams(&urls, &labels, &weights, &settings)?
                } else {
                    let rows = Dataset::new(model.sight(&urls).features, labels.clone());
                    let rows = Dataset { weights: weights.clone(), ..rows };
                    model.with_learner(correct(&model.learner, &model.schema.typical, &rows)?)
                };
                if let wrong @ 1.. = updated.remember(&urls, &labels, &weights, thresholds) {
                    progress.note(&format!(
                        "{wrong} of the new URLs did not sway it enough, and are remembered one by one"
                    ));
                }
                (Kind::Url(Box::new(updated)), urls.len())
            }
            Kind::Table(model) if model.schema.payload == Some(View::Image) => {
                return Err(Error::Refused(
                    "a model of payload images cannot be updated; train it anew".into(),
                ));
            }
            Kind::Table(model) => {
                let NewRows { columns, labels, weights, .. } = self.read_new_rows(files, data, progress)?;
                let mut rows = Dataset { weights, ..Dataset::new(Matrix::from_columns(columns), labels) };
                let kinds = rows.categorical.iter_mut().zip(&model.schema.features);
                kinds.for_each(|(is_categorical, feature)| *is_categorical = feature.categories.is_some());
                let learner = correct(&model.learner, &model.schema.typical, &rows)?;
                (Kind::Table(Box::new(TableModel { learner, ..(**model).clone() })), rows.rows())
            }
            Kind::Network(model) => {
                let (mut updated, rows) =
                    (model.clone(), crate::network::labelled_windows(files, data, progress)?);
                updated.learner = correct(&model.learner, &model.schema.typical, &rows)?;
                (Kind::Network(updated), rows.rows())
            }
        };
        progress.note(&format!(
            "learned from {rows} new rows; the thresholds stay, so check them with `gannet eval --against`"
        ));
        let mut provenance = self.provenance.clone();
        provenance.settings.push(format!("from={}", self.summary().id));
        (provenance.rows, provenance.held_back_rows) = (provenance.rows + rows as u64, 0);
        provenance.held_back.clear();
        Ok(Self::new(kind, calibration, provenance).with_profile(self.profile.clone()))
    }

    fn read_new_rows(
        &self,
        files: &[String],
        options: &DataOptions,
        progress: &dyn Progress,
    ) -> Result<NewRows> {
        let (scanner, mut rows) = (Scanner::without_reasons(self, None)?, NewRows::default());
        for file in files {
            progress.stage(&format!("reading {file}"));
            let (mut label, mut weight, mut options) = (0, None, options.clone());
            let inputs = scanner.open_with(Source::open(file)?, Some(InputFormat::Table), |table| {
                label = find_label(table, &options, scanner.label_of_model())?;
                weight = options.weight.as_deref().map(|name| table.require(name)).transpose()?;
                options.label = Some(table.columns()[label].clone());
                Ok(())
            })?;
            let mut reader = self.label_reader(&options);
            let known = reader.classes.names.len();
            for records in inputs {
                rows.append(&records?, |batch, row| {
                    let class = reader.read(&batch.text(row, label))?.0;
                    if class as usize >= known {
                        return Err(format!(
                            "the model has no class `{}`, and an update cannot add one",
                            batch.text(row, label)
                        ));
                    }
                    let weight = weight.map_or(Some(1.0), |column| batch.text(row, column).parse().ok());
                    Ok((
                        class,
                        weight
                            .filter(|weight| (0.0..1e12).contains(weight))
                            .ok_or("its weight is not a number from 0 to 1e12")?,
                    ))
                })?;
            }
        }
        match rows.weights.iter().any(|&weight| weight > 0.0) {
            true => Ok(rows),
            false => Err(Error::Refused("there are no new rows to learn from".into())),
        }
    }
}

impl NewRows {
    /// Adds a batch. `judge` gives a row's class and weight.
    fn append(
        &mut self,
        records: &Records,
        mut judge: impl FnMut(&Batch, usize) -> std::result::Result<(u32, f32), String>,
    ) -> Result<()> {
        let Some(batch) = records.batch() else { return Ok(()) };
        let refuse = |row: usize, cause: String| {
            Error::in_file(records.file(), format!("line {}: {cause}", batch.line(row)))
        };
        if let Some(reading) = records.reading() {
            if let Some((row, fault)) =
                reading.faults.into_iter().enumerate().find_map(|(row, fault)| Some((row, fault?)))
            {
                return Err(refuse(row, fault));
            }
            self.columns.resize(reading.features.width(), Vec::new());
            self.columns
                .iter_mut()
                .zip(reading.features.into_columns())
                .for_each(|(column, more)| column.extend(more));
        }
        for (row, url) in records.urls().into_iter().enumerate() {
            let parsed = url.fault.map_or(Url::parse(&url.text).map_err(|cause| cause.to_string()), Err);
            let parsed = parsed.map_err(|cause| refuse(row, cause))?;
            self.urls.push(parsed.target().unwrap_or_else(|| parsed.into_owned()));
        }
        for row in 0..batch.rows() {
            let (class, weight) = judge(batch, row).map_err(|cause| refuse(row, cause))?;
            self.labels.push(class);
            self.weights.push(weight);
        }
        Ok(())
    }
}
