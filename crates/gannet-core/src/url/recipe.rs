//! The settings of a URL model, and one fit with them.
//!
//! The learner must not trust n-gram scores more than new URLs deserve, so each training row gets
//! its scores from tables that never saw it.

use std::sync::OnceLock;

use gannet_learn::calibration::Platt;
use gannet_learn::linear::sparse::SparseLogistic;
use gannet_learn::random::uniform;
use gannet_learn::{Dataset, Explainer, Learner, Matrix, Preset, Settings};
use gannet_url::{Extractor, Lexicon};
use rayon::prelude::*;

use super::corpus::{self, Example};
use super::gram_table::{GramRecipe, GramTable};
use super::screen::{self, Screen};
use super::weights::Weighting;
use super::{UrlModel, UrlSchema, feature_names, folds, write_row};
use crate::data::Classes;
use crate::{Progress, Result, Schema, TrainOptions};

/// From this many rows on, the learner's defaults are those that measured best on a large corpus.
pub(super) const LARGE: usize = 100_000;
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
    pub(super) weighting: Weighting,
    folds: usize,
    popularity_mask: f64,
    /// The chance of a threat below which the screen clears a URL. At 0 there is none.
    screen: f32,
    harden: bool,

    pub(super) refit: bool,
    seed: u64,
}

pub(super) struct Fitted {
    pub model: UrlModel,
    pub importance: Vec<f32>,
    /// What undoes the sampler's change to the class ratio.
    pub platt: Platt,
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
        Matrix::from_row_writer(examples.len(), width, Extractor::default, |extractor, index, row| {
            write_row(
                extractor,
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
            screen: if schema == Schema::Url { settings.number("screen", 0.0, 0.0..=0.5)? } else { 0.0 },
            harden: settings.flag("harden", false)?,

            refit: settings.flag("refit", true)?,
            seed: options.data.seed,
        };
        settings.finish()?;
        Ok(recipe)
    }

    pub(super) fn fit(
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
        let is_large = examples.len() >= LARGE;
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
        let is_odd = |scratch: &mut Vec<u8>, example: &&Example| {
            screen::is_odd(&example.url, &lexicon.site(&example.url), &lexicon, scratch)
        };
        let fit_screen = || {
            let odd: Vec<bool> = examples.par_iter().map_init(Vec::new, is_odd).collect();
            Screen::fit(&mut data, &odd, self.screen, self.seed)
        };
        let screen = (self.screen > 0.0).then(fit_screen).transpose()?;
        let (data, platt) = options.resampled(data, classes, progress)?;

        progress.stage(&format!("fitting {}", self.learner.name()));
        let learner = if is_large { &self.large_learner } else { &self.learner }.fit(&data, self.seed)?;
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
            screen,
            is_hardened: self.harden,
            remembered: Default::default(),
            attribution: OnceLock::new(),
        };
        Ok(Fitted { model, importance, platt })
    }
}
