//! Features as a table, for other tools to use.

use gannet_io::Source;
use gannet_url::{Extractor, FEATURES, Lexicon, Url, Vrbancic};
use rayon::prelude::*;

use crate::detector::Kind;
use crate::{Cell, DataOptions, Detector, Error, Records, Result, Scanner};

/// A set of features of URLs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FeatureSet {
    /// gannet's own named features.
    Lexical,
    /// The lexical columns of the Vrbančič phishing table.
    Vrbancic,
}

/// The features of the URLs in an input, with its label column if it has one.
pub struct FeatureTable<'d> {
    /// The names of the columns: `url`, the features, and the label.
    pub columns: Vec<String>,
    lexicon: &'d Lexicon,
    vrbancic: Option<Vrbancic>,
    label: Option<usize>,
}

/// One row of a [`FeatureTable`].
pub struct FeatureRow<'r> {
    pub(crate) url: std::borrow::Cow<'r, str>,
    values: Vec<f32>,
    label: Option<std::borrow::Cow<'r, str>>,
}

impl FeatureRow<'_> {
    /// Its cells, in the order of the columns.
    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        [Cell::Text(&self.url)]
            .into_iter()
            .chain(self.values.iter().copied().map(Cell::Feature))
            .chain(self.label.as_deref().map(Cell::Text))
    }
}

impl<'d> FeatureTable<'d> {
    /// Opens `input`, with the tables of a URL model. Returns the table and the records to fill it from.
    pub fn open(
        detector: &'d Detector,
        set: FeatureSet,
        input: &str,
        data: &DataOptions,
    ) -> Result<(Self, impl Iterator<Item = Result<Records>> + Send + use<>)> {
        let Kind::Url(model) = &detector.kind else {
            return Err(Error::Refused("features of URLs need a URL model".into()));
        };
        let mut label = None;
        let records =
            Scanner::without_reasons(detector, None)?.open_with(Source::open(input)?, None, |table| {
                label = crate::data::find_label(table, data, None)
                    .ok()
                    .map(|column| (column, table.columns()[column].clone()));
                data.label.iter().try_for_each(|name| table.require(name).map(drop))
            })?;
        let vrbancic = (set == FeatureSet::Vrbancic).then(|| Vrbancic::new(Vrbancic::LISTS));
        let names = if vrbancic.is_some() {
            Vrbancic::names()
        } else {
            FEATURES.iter().map(|&(name, _)| name.to_owned()).collect()
        };
        let (label, label_name) = label.unzip();
        let columns = ["url".to_owned()].into_iter().chain(names).chain(label_name).collect();
        Ok((Self { columns, lexicon: &model.lexicon, vrbancic, label }, records))
    }

    /// A row for each record, or `None` where it holds no URL.
    pub fn rows<'r>(&self, records: &'r Records) -> Vec<Option<FeatureRow<'r>>> {
        records
            .urls()
            .into_par_iter()
            .enumerate()
            .map_init(Extractor::default, |extractor, (row, text)| {
                let url = Url::parse(&text.text).ok().filter(|_| text.fault.is_none())?;
                let values =
                    self.vrbancic.as_ref().map(|vrbancic| vrbancic.features(&text.text)).unwrap_or_else(
                        || {
                            let mut values = vec![0.0; FEATURES.len()];
                            extractor.extract(self.lexicon, &url.target().unwrap_or(url), false, &mut values);
                            values
                        },
                    );
                Some(FeatureRow {
                    url: text.text,
                    values,
                    label: records.batch().zip(self.label).map(|(batch, column)| batch.text(row, column)),
                })
            })
            .collect()
    }
}
