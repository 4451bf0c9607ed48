//! The URL model: n-gram scores and lexical features under one learner.

mod corpus;
mod folds;
mod gram_table;
mod lexical;
mod reasons;
mod recipe;
mod train;
mod update;
mod weights;

use std::sync::OnceLock;

use gannet_learn::trees::Attribution;
use gannet_learn::{Matrix, Model};
use gannet_url::{Extractor, FEATURES, Findings, Grams, Lexicon, Tables, Url};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use gram_table::{GRAM_FEATURES, GramTable, PartScores};
pub(crate) use lexical::lexical_table;
pub(crate) use reasons::describe_brand;
pub(crate) use recipe::Recipe;
pub(crate) use train::train;

use crate::data::Classes;
use crate::decision::Thresholds;
use crate::drift::Sight;
use crate::file::{Fault, Reader, Section, Writer};

/// URLs scored together: one block of the tree engine.
const BLOCK: usize = 256;

#[derive(Debug, Clone)]
pub(crate) struct UrlModel {
    pub lexicon: Lexicon,
    pub learner: Model,
    pub schema: UrlSchema,
    grams: Option<GramTable>,
    remembered: update::Remembered,
    attribution: OnceLock<Option<Attribution>>,
}

/// The version of this section also stands for how every URL feature is worked out.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct UrlSchema {
    pub features: Vec<String>,
    pub typical: Vec<f32>,
    pub classes: Classes,
}

impl Section for UrlSchema {
    const NAME: &str = "url-features";
}

impl Section for Tables {
    const NAME: &str = "url-tables";
}

pub(crate) fn builtin_lexicon() -> crate::Result<Lexicon> {
    match crate::Detector::load("builtin:url")?.kind {
        crate::detector::Kind::Url(builtin) => Ok(builtin.lexicon),
        _ => unreachable!("the built-in URL model scores URLs"),
    }
}

fn feature_names(with_grams: bool) -> Vec<String> {
    let grams = GRAM_FEATURES.iter().filter(|_| with_grams).map(|&(name, _)| name);
    FEATURES.iter().map(|&(name, _)| name).chain(grams).map(str::to_owned).collect()
}

/// The one path from a URL to its row of features, in training and in scoring.
#[derive(Default)]
struct Featurizer {
    extractor: Extractor,
    grams: Grams,
}

impl Featurizer {
    fn write<'a>(
        &'a mut self,
        lexicon: &'a Lexicon,
        table: Option<&GramTable>,
        url: &'a Url,
        hide_popularity: bool,
        row: &mut [f32],
    ) -> (Findings<'a>, PartScores) {
        let findings = self.extractor.extract(lexicon, url, hide_popularity, row, &mut self.grams);
        (
            findings,
            table
                .map(|table| table.write_features(&self.grams, &mut row[FEATURES.len()..]))
                .unwrap_or_default(),
        )
    }
}

impl UrlModel {
    pub fn is_in(file: &Reader) -> bool {
        file.has::<UrlSchema>()
    }

    pub fn read(file: &Reader) -> Result<Self, Fault> {
        let (lexicon, grams) =
            rayon::join(|| file.get::<Tables>().map(Lexicon::from), || file.optional::<GramTable>());
        let (schema, learner, grams): (UrlSchema, Model, _) = (file.get()?, file.get()?, grams?);
        learner.validate(schema.features.len())?;
        let fits = schema.features == feature_names(grams.is_some())
            && schema.typical.len() == schema.features.len();
        if !fits
            || learner.outputs() != 1
            || !schema.classes.is_sound()
            || grams.as_ref().is_some_and(|grams| !grams.is_sound())
        {
            return Err("its URL features do not fit its learner".into());
        }
        Ok(Self {
            lexicon: lexicon?,
            learner,
            schema,
            grams,
            remembered: file.optional()?.unwrap_or_default(),
            attribution: OnceLock::new(),
        })
    }

    pub fn write(&self, file: &mut Writer) {
        file.add(&self.schema);
        file.add(self.lexicon.tables());
        file.add(&self.learner);
        self.grams.iter().for_each(|grams| file.add(grams));
        if !self.remembered.is_empty() {
            file.add(&self.remembered);
        }
    }

    /// The features of `urls`. `inspect` sees what else is found about each.
    fn features(&self, urls: &[Url], mut inspect: impl FnMut(&Url, Findings, PartScores)) -> Matrix {
        let width = self.schema.features.len();
        let (mut rows, mut featurizer) = (vec![0.0; urls.len() * width], Featurizer::default());
        for (url, row) in urls.iter().zip(rows.chunks_exact_mut(width)) {
            let (findings, scores) = featurizer.write(&self.lexicon, self.grams.as_ref(), url, false, row);
            inspect(url, findings, scores);
        }
        Matrix::from_rows(&rows, width)
    }

    pub fn sight(&self, urls: &[Url]) -> Sight {
        Sight::new(&self.learner, self.features(urls, |_, _, _| ()))
    }

    /// Raw scores: log-odds before calibration.
    pub fn margins(&self, urls: &[Url]) -> Vec<f32> {
        if let [url] = urls {
            let mut row = vec![0.0; self.schema.features.len()];
            Featurizer::default().write(&self.lexicon, self.grams.as_ref(), url, false, &mut row);
            return self
                .remembered
                .margin(url)
                .map_or_else(|| self.learner.row_margins(&row), |margin| vec![margin]);
        }
        urls.par_chunks(BLOCK)
            .flat_map_iter(|urls| {
                let margins = self.learner.margins(&self.features(urls, |_, _, _| ()));
                urls.iter().zip(margins).map(|(url, margin)| self.remembered.margin(url).unwrap_or(margin))
            })
            .collect()
    }
}

/// Whether a raw score passes the threshold for its kind of URL, or even odds without a budget.
pub(crate) fn is_malicious(margin: f32, url: &Url, thresholds: Option<Thresholds>) -> bool {
    margin
        > thresholds.map_or(0.0, |thresholds| if url.is_bare() { thresholds.hosts } else { thresholds.usual })
}
