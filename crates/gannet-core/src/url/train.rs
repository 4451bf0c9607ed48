//! Training the URL model.
//!
//! The learner must not trust n-gram scores more than new URLs deserve, so each training row gets
//! its scores from tables that never saw its domain.

use std::sync::OnceLock;

use foldhash::HashSet;
use gannet_io::{Table, Value};
use gannet_learn::calibration::{Platt, Quantiles};
use gannet_learn::linear::sparse::SparseLogistic;
use gannet_learn::random::uniform;
use gannet_learn::{Dataset, Explainer, Learner, Matrix, Preset, Settings};
use gannet_url::{Lexicon, Url};
use rayon::prelude::*;

use super::corpus::{self, Example};
use super::gram_table::{GramRecipe, GramTable};
use super::weights::{Weighting, weigh};
use super::{Featurizer, UrlModel, UrlSchema, builtin_lexicon, feature_names, folds};
use crate::data::{Classes, Frame, find_url};
use crate::decision::Calibration;
use crate::detector::Kind;
use crate::eval::{Outcome, Outcomes};
use crate::{Detector, Error, Progress, Result, Schema, TrainOptions, Trained};

/// From this many rows on, the learner's defaults are those that measured best on a large corpus.
const LARGE: usize = 100_000;
const LARGE_DEFAULTS: &[&str] = &["trees=400", "leaves=96", "rate=0.08", "l2=200", "column_sample=0.5"];
/// Most popular origins are also benign rows. Hiding the popularity of this share of domains keeps
/// it from becoming an allow list.
pub(super) const POPULARITY_MASK: f64 = 0.3;
/// Feeds list few attacks on popular sites, so each counts this much more.
const POPULAR_ATTACK_WEIGHT: f32 = 4.0;

/// Checked settings for a URL model.
pub(crate) struct Recipe {
    learner: Learner,
    large_learner: Learner,
    grams: Option<GramRecipe>,
    weighting: Weighting,
    folds: usize,
    popularity_mask: f64,
    refit: bool,
    seed: u64,
}

struct Fitted {
    model: UrlModel,
    importance: Vec<f32>,
    /// What undoes the sampler's change to the class ratio.
    platt: Platt,
}

fn is_masked(example: &Example, share: f64, seed: u64) -> bool {
    uniform(seed.wrapping_add(2), example.group) < share
}

/// The features of `examples`, each with the n-gram table that `table_of` gives for its position.
pub(super) fn dataset<'t>(
    examples: &[&Example],
    lexicon: &Lexicon,
    table_of: impl Fn(usize) -> Option<&'t GramTable> + Sync,
    mask: f64,
    seed: u64,
) -> Dataset {
    let width = feature_names(!examples.is_empty() && table_of(0).is_some()).len();
    let features =
        Matrix::from_row_writer(examples.len(), width, Featurizer::default, |featurizer, index, row| {
            featurizer.write(
                lexicon,
                table_of(index),
                &examples[index].url,
                is_masked(examples[index], mask, seed),
                row,
            );
        });
    Dataset {
        classes: 2,
        weights: examples.iter().map(|example| example.weight).collect(),
        groups: Some(examples.iter().map(|example| example.group).collect()),
        ..Dataset::new(features, examples.iter().map(|example| example.is_malicious.into()).collect())
    }
}

impl Recipe {
    pub fn new(options: &TrainOptions, schema: Schema) -> Result<Self> {
        let settings = Settings::parse(&options.settings)?;
        let tuned = LARGE_DEFAULTS
            .iter()
            .filter(|_| options.preset == Preset::Best && options.learner_name() == "leafwise");
        let large = Settings::parse(tuned.copied().chain(options.settings.iter().map(String::as_str)))?;
        let grams = GramRecipe {
            bits: settings.number("ngram_bits", 21, 8..=26)?,
            learner: SparseLogistic {
                epochs: settings.number("ngram_epochs", 2, 1..=100)?,
                rate: settings.number("ngram_rate", 1.4, 1e-3..=100.0)?,
                caution: 0.02,
            },
        };
        let recipe = Self {
            learner: Learner::new(options.learner_name(), options.preset, &settings)?,
            large_learner: Learner::new(options.learner_name(), options.preset, &large)?,
            grams: (schema == Schema::Url).then_some(grams),
            weighting: Weighting {
                source_balance: settings.number("source_balance", 0.15, 0.0..=1.0)?,
                half_life: settings.number("half_life", 200.0, 1.0..=1e9)?,
            },
            folds: settings.number("ngram_folds", 4, 2..=20)?,
            popularity_mask: settings.number("popularity_mask", POPULARITY_MASK, 0.0..=1.0)?,
            refit: settings.flag("refit", true)?,
            seed: options.data.seed,
        };
        settings.finish()?;
        Ok(recipe)
    }

    fn fit(
        &self,
        examples: &[&Example],
        lexicon: Lexicon,
        classes: &Classes,
        options: &TrainOptions,
        progress: &dyn Progress,
    ) -> Result<Fitted> {
        progress.stage("fitting n-grams");
        let is_popular = |example: &Example| lexicon.is_popular(lexicon.site(&example.url).domain);
        let is_familiar = |example: &Example| {
            !example.url.is_bare()
                && !is_masked(example, self.popularity_mask, self.seed)
                && is_popular(example)
        };
        let folds = folds::deal(examples, self.folds, is_familiar, self.seed);
        // The table that leaves out a fold beyond the last has seen every row.
        let table_without = |fold: usize| {
            let recipe = self.grams?;
            let seen: Vec<&Example> = examples
                .iter()
                .zip(&folds)
                .filter(|&(_, &own)| own != fold)
                .map(|(&example, _)| example)
                .collect();
            let bits = recipe.bits.min((examples.len() * 256).max(256).ilog2());
            Some(GramTable::fit(&seen, &lexicon, GramRecipe { bits, ..recipe }, self.seed))
        };
        let mut tables: Vec<Option<GramTable>> =
            (0..=self.folds).into_par_iter().map(table_without).collect();

        progress.stage("working out features");
        let disguised =
            if examples.len() >= LARGE { corpus::disguised_brands(&lexicon, self.seed) } else { Vec::new() };
        let examples: &[&Example] = &examples.iter().copied().chain(&disguised).collect::<Vec<_>>();
        let table_of = |index: usize| tables[folds.get(index).copied().unwrap_or(self.folds)].as_ref();
        let mut data = dataset(examples, &lexicon, table_of, self.popularity_mask, self.seed);
        for (weight, _) in data
            .weights
            .iter_mut()
            .zip(examples)
            .filter(|(_, example)| example.is_malicious && is_popular(example))
        {
            *weight *= POPULAR_ATTACK_WEIGHT;
        }
        let (data, platt) = options.resampled(data, classes, progress)?;

        progress.stage(&format!("fitting {}", self.learner.name()));
        let learner = if examples.len() >= LARGE { &self.large_learner } else { &self.learner }
            .fit(&data, self.seed)?;
        let schema = UrlSchema {
            features: feature_names(self.grams.is_some()),
            typical: data.typical_row(),
            classes: classes.clone(),
        };
        let importance = Explainer::new(&learner, &schema.typical).importance(&data.sample(200));
        let model = UrlModel {
            lexicon,
            learner,
            schema,
            grams: tables.pop().flatten(),
            attribution: OnceLock::new(),
        };
        Ok(Fitted { model, importance, platt })
    }
}

pub(crate) fn train(
    frame: Frame,
    recipe: &Recipe,
    options: &TrainOptions,
    progress: &dyn Progress,
) -> Result<Trained> {
    let lexicon = if options.popular.is_some() { Lexicon::basic() } else { builtin_lexicon()? };
    let mut examples = corpus::examples(&frame, &lexicon, progress)?;
    let malicious = examples.iter().filter(|example| example.is_malicious).count();
    progress.note(&format!("training on raw URLs: {} rows, {malicious} of them malicious", examples.len()));
    weigh(&mut examples, recipe.weighting, &lexicon);
    let share = options.holdout.unwrap_or(if examples.len() >= 3 * LARGE { 0.1 } else { 0.2 });
    let held_groups = corpus::held_back_groups(&examples, share, recipe.seed);
    let (held, mut fitted): (Vec<&Example>, Vec<&Example>) =
        examples.iter().partition(|example| held_groups.contains(&example.group));
    let lexicon = match &options.popular {
        Some(file) => {
            progress.stage("finding brands");
            lexicon.with_origins(
                &origins(file)?,
                fitted.iter().map(|example| (example.url.host_only(), example.is_malicious)),
            )
        }
        None => lexicon,
    };

    let Fitted { mut model, mut importance, platt } =
        recipe.fit(&fitted, lexicon, &frame.classes, options, progress)?;
    let (mut calibration, mut held_back) = (Calibration { platt, ..Calibration::default() }, None);
    if share > 0.0 {
        progress.stage("calibrating");
        let margins = margins(&model, held.iter().map(|example| example.url.clone()));
        calibration.platt =
            Platt::fit(&margins, &held.iter().map(|example| example.is_malicious).collect::<Vec<_>>());
        set_quantiles(&mut calibration, &model, &held);
        calibration.set_budget(options.fpr, progress)?;
        held_back = outcomes(&frame, &held, &margins, &calibration)?.evaluate(calibration.fpr, None);
        if recipe.refit && held.iter().any(|example| example.is_malicious) {
            // The latest attacks teach the most. Benign rows stay out, so thresholds stay honest.
            fitted.extend(held.iter().filter(|example| example.is_malicious));
            Fitted { model, importance, .. } =
                recipe.fit(&fitted, model.lexicon, &frame.classes, options, progress)?;
            set_quantiles(&mut calibration, &model, &held);
        }
    }
    let provenance =
        options.provenance(examples.len(), model.schema.features.iter().cloned().zip(importance));
    Ok(Trained { detector: Detector::new(Kind::Url(Box::new(model)), calibration, provenance), held_back })
}

fn margins<'a>(model: &UrlModel, urls: impl Iterator<Item = Url<'a>>) -> Vec<f32> {
    model.margins(&urls.collect::<Vec<_>>())
}

fn set_quantiles(calibration: &mut Calibration, model: &UrlModel, held: &[&Example]) {
    let benign = held.iter().copied().filter(|example| !example.is_malicious);
    let quantiles = |examples: &[&Example], cut: for<'u> fn(&'u Url) -> Url<'u>| {
        let margins = margins(model, examples.iter().map(|example| cut(&example.url)));
        Quantiles::new(margins.into_iter().zip(examples.iter().map(|example| example.weight)).collect())
    };
    let mut seen = HashSet::default();
    let hosts: Vec<_> = benign.clone().filter(|example| seen.insert(example.url.short_host())).collect();
    let with_paths: Vec<_> = benign.clone().filter(|example| !example.url.is_bare()).collect();
    // Where either kind of row is scarce, one pool serves better than two.
    let is_plenty =
        |examples: &[&Example]| examples.len() >= 3000 || examples.len() * 2 >= benign.clone().count();
    calibration.benign =
        quantiles(&if is_plenty(&with_paths) { with_paths } else { benign.clone().collect() }, |url| {
            url.clone()
        });
    calibration.benign_hosts = is_plenty(&hosts).then(|| quantiles(&hosts, |url| url.host_only()));
}

fn outcomes(
    frame: &Frame,
    held: &[&Example],
    margins: &[f32],
    calibration: &Calibration,
) -> Result<Outcomes> {
    let thresholds = calibration.thresholds(None)?;
    let mut outcomes = Outcomes::new(frame.classes.names.clone());
    for (example, &margin) in held.iter().zip(margins) {
        let is_flagged = super::is_malicious(margin, &example.url, thresholds);
        let outcome = Outcome {
            class: example.is_malicious.into(),
            is_threat: example.is_malicious,
            decided: is_flagged.into(),
            is_flagged,
            score: calibration.platt.probability(margin),
        };
        let source = frame.roles.source.map(|_| frame.source_names.texts[example.source as usize].as_str());
        outcomes.push(outcome, source, || frame.urls.get(example.row as usize).to_owned());
    }
    Ok(outcomes)
}

/// Reads origins and ranks. Without a column of ranks, the rows are in rank order.
fn origins(file: &str) -> Result<Vec<(Url<'static>, u32)>> {
    let table = Table::open(file)?;
    let column = find_url(&table).ok_or_else(|| table.error("no column holds origins or host names"))?;
    let rank_column = (0..table.columns().len()).find(|&own| {
        own != column && (table.columns().len() == 2 || table.columns()[own].to_lowercase().contains("rank"))
    });
    let mut origins = Vec::new();
    for batch in table {
        let batch = batch?;
        for row in 0..batch.rows() {
            let refusal = |cause: String| Error::in_file(file, format!("line {}: {cause}", batch.line(row)));
            let rank = match rank_column.map(|column| batch.value(row, column)) {
                None => origins.len() as u32 + 1,
                Some(Value::Number(rank)) => rank as u32,
                Some(_) => return Err(refusal("the rank is not a number".into())),
            };
            origins.push((
                Url::parse(&batch.text(row, column))
                    .map_err(|cause| refusal(cause.to_string()))?
                    .into_owned(),
                rank,
            ));
        }
    }
    Ok(origins)
}
