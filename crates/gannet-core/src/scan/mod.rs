//! Scoring records and giving verdicts.

mod input;
mod lists;
mod row;
mod tables;
mod urls;

pub use input::{InputFormat, Records};
pub use lists::Lists;
pub(crate) use row::Detail;
pub use row::{Purchase, Reason, Row, Verdict};

use gannet_url::Vrbancic;

use crate::detector::Kind;
use crate::{Detector, Error, Result};
use input::{Content, UrlText};
use tables::TableJudge;
use urls::{Scorer, UrlJudge};

/// How to scan.
#[derive(Debug, Clone, Default)]
pub struct ScanOptions {
    /// A false-alarm budget in place of the model's own rule.
    pub fpr: Option<f64>,
    /// Give every row all its reasons. Otherwise findings get their main ones.
    pub explain: bool,
    /// The user's lists.
    pub lists: Lists,
}

/// Detectors made ready to score. It can be shared between threads.
pub struct Scanner<'d> {
    urls: Option<UrlJudge<'d>>,
    table: Option<TableJudge<'d>>,
}

impl<'d> Scanner<'d> {
    /// Takes at most one detector of each kind.
    pub fn new(detectors: &'d [Detector], options: ScanOptions) -> Result<Self> {
        Self::with_detail(
            detectors,
            options.fpr,
            options.lists,
            if options.explain { Detail::Full } else { Detail::Main },
        )
    }

    pub(crate) fn without_reasons(detector: &'d Detector, fpr: Option<f64>) -> Result<Self> {
        Self::with_detail(std::slice::from_ref(detector), fpr, Lists::default(), Detail::None)
    }

    fn with_detail(
        detectors: &'d [Detector],
        fpr: Option<f64>,
        lists: Lists,
        detail: Detail,
    ) -> Result<Self> {
        let (mut native, mut table, mut by_columns) = (None, None, None);
        for Detector { kind, calibration, .. } in detectors {
            let thresholds = calibration.thresholds(fpr)?;
            match kind {
                Kind::Url(model) if native.is_none() => {
                    native = Some(Scorer::Native(model, calibration, thresholds))
                }
                Kind::Table(model) if table.is_none() => {
                    let judge = || TableJudge::new(model, calibration, thresholds, detail);
                    let columns = model.url_lists.as_ref().zip(model.schema.vrbancic_places());
                    by_columns = columns.map(|(lists, places)| {
                        Scorer::Columns(Box::new(judge()), Vrbancic::new(&lists.0), places)
                    });
                    table = Some(judge());
                }
                _ => return Err(Error::Refused("give at most one model for URLs and one for tables".into())),
            }
        }
        match native.or(by_columns) {
            None if !lists.is_empty() => Err(Error::Refused(
                "allow, block and protect lists apply to URLs, and no URL model is in use".into(),
            )),
            scorer => Ok(Self { urls: scorer.map(|scorer| UrlJudge::new(scorer, lists, detail)), table }),
        }
    }

    fn url_judge(&self) -> Result<&UrlJudge<'d>> {
        self.urls.as_ref().ok_or(Error::Refused("the model scores table rows, not URLs".into()))
    }

    /// Judges URLs, in order.
    pub fn urls<'t>(&'t self, texts: &[&'t str]) -> Result<Vec<Row<'t>>> {
        Ok(self.url_judge()?.judge(
            texts.iter().map(|&text| UrlText { text: text.into(), line: None, fault: None }).collect(),
        ))
    }

    /// Judges records that this scanner opened, in order.
    pub fn scan<'r>(&'r self, records: &'r Records) -> Vec<Row<'r>> {
        let mut rows = match (&records.content, &self.table, &self.urls) {
            (Content::Rows(batch, binding), Some(judge), _) => judge.judge_batch(batch, binding),
            (_, _, Some(judge)) => judge.judge(records.urls()),
            _ => Vec::new(),
        };
        rows.iter_mut().filter(|row| row.line.is_some()).for_each(|row| row.file = Some(records.file()));
        rows
    }

    pub(crate) fn label_of_model(&self) -> Option<&'d str> {
        self.table.as_ref().map(|judge| judge.model.schema.label_column.as_str())
    }
}
