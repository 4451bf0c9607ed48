//! The URL model: n-gram scores and lexical features under one learner.

mod corpus;
mod folds;
mod gram_table;
mod lexical;
mod reasons;
mod recipe;
mod scoring;
mod screen;
mod train;
mod update;
mod views;
mod weights;

use std::sync::OnceLock;

use gannet_learn::trees::Attribution;
use gannet_learn::{Matrix, Model};
use gannet_url::{Extractor, FEATURES, Findings, Lexicon, Tables, Url};

use serde::{Deserialize, Serialize};

use gram_table::{GRAM_FEATURES, GramTable, PartScores};
pub(crate) use lexical::lexical_table;
pub(crate) use reasons::describe_brand;
pub(crate) use recipe::Recipe;
use screen::Screen;
pub(crate) use train::train;

use crate::data::Classes;
use crate::decision::Thresholds;
use crate::drift::Sight;
use crate::file::{Fault, Reader, Section, Writer};

#[derive(Debug, Clone)]
pub(crate) struct UrlModel {
    pub lexicon: Lexicon,
    pub learner: Model,
    pub schema: UrlSchema,
    grams: Option<GramTable>,
    screen: Option<Screen>,
    is_hardened: bool,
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
    // From 2, a screen and hardening may apply, which an older reader would pass over.
    const VERSION: u32 = 2;
}

/// Marks a model that scores every view of a URL.
#[derive(Serialize, Deserialize)]
struct Hardened;

impl Section for Hardened {
    const NAME: &str = "url-views";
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

/// Writes the features of `url` as one view. Returns what else is found about it.
fn write_row<'a>(
    extractor: &'a mut Extractor,
    lexicon: &'a Lexicon,
    table: Option<&GramTable>,
    url: &'a Url,
    hide_popularity: bool,
    row: &mut [f32],
) -> (Findings<'a>, PartScores) {
    let sums = table.map(|table| table.sums(extractor.grams(lexicon.site(url), url)));
    sums.inspect(|sums| row[FEATURES.len()..].copy_from_slice(&sums.features()));
    (extractor.extract(lexicon, url, hide_popularity, row), sums.map_or_default(|sums| sums.part_scores()))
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
        let screen: Option<Screen> = file.optional()?;
        screen.iter().try_for_each(Screen::validate)?;
        let fits = schema.features == feature_names(grams.is_some())
            && (screen.is_none() || grams.is_some())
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
            screen,
            is_hardened: file.has::<Hardened>(),
            remembered: file.optional()?.unwrap_or_default(),
            attribution: OnceLock::new(),
        })
    }

    pub fn write(&self, file: &mut Writer) {
        file.add(&self.schema);
        file.add(self.lexicon.tables());
        file.add(&self.learner);
        self.grams.iter().for_each(|grams| file.add(grams));
        self.screen.iter().for_each(|screen| file.add(screen));
        if self.is_hardened {
            file.add(&Hardened);
        }
        if !self.remembered.is_empty() {
            file.add(&self.remembered);
        }
    }

    /// The features of `urls`. `inspect` sees what else is found about each.
    fn features(&self, urls: &[Url], mut inspect: impl FnMut(Findings, PartScores)) -> Matrix {
        let width = self.schema.features.len();
        let (mut rows, mut extractor) = (vec![0.0; urls.len() * width], Extractor::default());
        for (url, row) in urls.iter().zip(rows.chunks_exact_mut(width)) {
            let (findings, scores) =
                write_row(&mut extractor, &self.lexicon, self.grams.as_ref(), url, false, row);
            inspect(findings, scores);
        }
        Matrix::from_rows(&rows, width)
    }

    pub fn sight(&self, urls: &[Url]) -> Sight {
        let margins = self.judge(urls).iter().map(|judgement| judgement.margin).collect();
        Sight { features: self.features(urls, |_, _| ()), margins }
    }
}

/// Whether a raw score passes the threshold for its kind of URL, or even odds without a budget.
pub(crate) fn is_malicious(margin: f32, url: &Url, thresholds: Option<Thresholds>) -> bool {
    margin
        > thresholds.map_or(0.0, |thresholds| if url.is_bare() { thresholds.hosts } else { thresholds.usual })
}
