//! Training a detector from labelled files.

use gannet_learn::calibration::Platt;
use gannet_learn::sampling::Sampler;
use gannet_learn::{Dataset, Learner, Preset, Settings};

use crate::data::{Classes, DataOptions, Frame};
use crate::detector::Provenance;
use crate::{Detector, Error, Evaluation, Progress, Result, network, table, url};

/// How to train.
#[derive(Debug, Clone, Default)]
pub struct TrainOptions {
    /// How to read the data.
    pub data: DataOptions,
    /// The learner; `leafwise` unless given.
    pub learner: Option<String>,
    /// The family of default settings.
    pub preset: Preset,
    /// `KEY=VALUE` settings.
    pub settings: Vec<String>,
    /// A sampler for the training rows.
    pub resample: Option<Sampler>,
    /// The false-alarm budget.
    pub fpr: Option<f64>,
    /// The share of rows held back to calibrate and report.
    pub holdout: Option<f64>,
    /// For URLs: a table of popular origins and their ranks, in place of the built-in model's.
    pub popular: Option<String>,
    /// For `costly`: a table of `feature,cost,group`. Without it, every feature costs 1.
    pub costs: Option<String>,
    /// For `vgg19`: a safetensors file of trained weights to start from.
    pub weights: Option<String>,
}

/// What training gives.
#[derive(Debug)]
pub struct Trained {
    /// The detector.
    pub detector: Detector,
    /// How it did on the rows held back, if any were.
    pub held_back: Option<Evaluation>,
}

/// Trains on raw URLs, on traffic or on a table's columns, whichever the files hold.
pub fn train(files: &[String], options: &TrainOptions, progress: &dyn Progress) -> Result<Trained> {
    if let Some(share) = options.holdout.filter(|share| !(0.0..=0.9).contains(share)) {
        return Err(Error::Refused(format!(
            "the share held back lies between 0 and 0.9, and {share} does not"
        )));
    }
    if options.fpr.is_some() && options.holdout == Some(0.0) {
        return Err(Error::Refused(
            "a false-alarm budget needs rows to calibrate on, and none are held back".into(),
        ));
    }
    let is_traffic =
        options.data.schema.is_none() && files.first().is_some_and(|file| network::is_labelled_traffic(file));
    let plan = (!is_traffic).then(|| Frame::plan(files, &options.data)).transpose()?;
    if options.popular.is_some() && !plan.as_ref().is_some_and(|plan| plan.is_urls()) {
        return Err(Error::Refused("--popular applies to raw URLs, and these are none".into()));
    }
    // Settings are checked before the data is read, which can take long.
    let mut trained = match plan {
        None => network::train(files, &options.checked_learner()?, options, progress)?,
        Some(plan) if plan.is_urls() => {
            if options.costs.is_some() || options.weights.is_some() {
                return Err(Error::Refused(
                    "--costs and --weights apply to tables, and these are raw URLs".into(),
                ));
            }
            let recipe = url::Recipe::new(options, plan.roles.schema)?;
            url::train(plan.read(progress)?, &recipe, options, progress)?
        }
        Some(plan) => {
            let learner = options.checked_learner()?;
            table::train(plan.read(progress)?, &learner, options, progress)?
        }
    };
    if let Some(evaluation) = &trained.held_back {
        trained.detector.provenance.held_back_rows = evaluation.rows;
        trained.detector.provenance.held_back = evaluation.headline();
    }
    Ok(trained)
}

impl TrainOptions {
    pub(crate) fn learner_name(&self) -> &str {
        self.learner.as_deref().unwrap_or("leafwise")
    }

    fn checked_learner(&self) -> Result<Learner> {
        let settings = Settings::parse(&self.settings)?;
        let learner = Learner::new(self.learner_name(), self.preset, &settings)?;
        Ok(settings.finish().map(|()| learner)?)
    }

    /// Applies the sampler, if there is one. The curve that comes with the rows takes scores back to
    /// the true class ratio, for when no rows are held back to calibrate on.
    pub(crate) fn resampled(
        &self,
        data: Dataset,
        classes: &Classes,
        progress: &dyn Progress,
    ) -> Result<(Dataset, Platt)> {
        let Some(sampler) = self.resample else { return Ok((data, Platt::IDENTITY)) };
        progress.stage(&format!("sampling with {}", sampler.name()));
        let log_odds = |data: &Dataset| {
            let mut sides = [f64::MIN_POSITIVE; 2];
            data.class_totals(&data.weights)
                .iter()
                .zip(&classes.is_threat)
                .for_each(|(total, &side)| sides[usize::from(side)] += total);
            sides[1].ln() - sides[0].ln()
        };
        let (rows, before) = (data.rows(), log_odds(&data));
        let data = sampler.apply(data, &classes.names, self.data.seed)?.data;
        progress.note(&format!("{} turned {rows} training rows into {}", sampler.name(), data.rows()));
        let platt = Platt { slope: 1.0, intercept: before - log_odds(&data) };
        Ok((data, platt))
    }

    pub(crate) fn provenance(
        &self,
        rows: usize,
        importance: impl Iterator<Item = (String, f32)>,
    ) -> Provenance {
        let mut importance: Vec<_> = importance.collect();
        importance.sort_by(|a, b| b.1.total_cmp(&a.1));
        let preset = (self.preset == Preset::Paper).then(|| "preset=paper".to_owned());
        Provenance {
            gannet: env!("CARGO_PKG_VERSION").into(),
            learner: self.learner_name().into(),
            settings: preset
                .into_iter()
                .chain(self.resample.map(|sampler| format!("resample={}", sampler.name())))
                .chain(self.settings.clone())
                .collect(),
            seed: self.data.seed,
            rows: rows as u64,
            importance,
            ..Provenance::default()
        }
    }
}
