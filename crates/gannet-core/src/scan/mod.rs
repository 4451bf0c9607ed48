//! Scoring records and giving verdicts.

mod alerts;
mod finding;
mod follow;
mod formats;
mod groups;
mod input;
mod links;
mod lists;
mod logs;
mod mail;
mod parts;
mod records;
mod row;
mod tables;
mod urls;

pub use finding::{Context, Finding, MessageFacts, Severity};
pub use follow::{Bookmark, Follower};
pub use formats::InputFormat;
pub use groups::{Group, GroupField, Groups, Names};
pub use lists::Lists;
pub use parts::UrlPart;
pub use records::Records;
pub(crate) use row::Detail;
pub use row::{Purchase, Reason, Row, Verdict};
pub use urls::Refiner;

use std::sync::OnceLock;

use gannet_url::Vrbancic;

use crate::detector::Kind;
use crate::{Detector, Error, Result};
use finding::ModelId;
use logs::Memo;
use records::{Content, UrlText};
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
    /// Of the models that score URLs and table rows. Measuring needs no findings, and has none.
    ids: [Option<ModelId<'d>>; 2],
    keeps_places: bool,
    memo: OnceLock<Memo>,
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
        let mut ids = [None, None];
        for detector @ Detector { kind, calibration, .. } in detectors {
            let id = || (detail != Detail::None).then(|| ModelId::new(detector));
            let thresholds = calibration.thresholds(fpr)?;
            match kind {
                Kind::Url(model) if native.is_none() => {
                    (native, ids[0]) = (Some(Scorer::Native(model, calibration, thresholds)), id())
                }
                Kind::Table(model) if table.is_none() => {
                    let judge = || TableJudge::new(model, calibration, thresholds, detail);
                    let columns = model.url_lists.as_ref().zip(model.schema.vrbancic_places());
                    by_columns = columns.map(|(lists, places)| {
                        Scorer::Columns(Box::new(judge()), Vrbancic::new(&lists.0), places)
                    });
                    (table, ids) = (Some(judge()), [ids[0].take().or(id()), id()]);
                }
                _ => return Err(Error::Refused("give at most one model for URLs and one for tables".into())),
            }
        }
        match native.or(by_columns) {
            None if !lists.is_empty() => Err(Error::Refused(
                "allow, block and protect lists apply to URLs, and no URL model is in use".into(),
            )),
            scorer => Ok(Self {
                urls: scorer.map(|scorer| UrlJudge::new(scorer, lists, detail)),
                table,
                ids,
                keeps_places: false,
                memo: OnceLock::new(),
            }),
        }
    }

    /// Makes every row of a list or a table tell its place, time, user and client, as far as they are known.
    pub fn keeping_places(self) -> Self {
        Self { keeps_places: true, ..self }
    }

    /// Lets `refiner` change every batch of URL rows.
    pub fn refined_by(mut self, refiner: &'d dyn Refiner) -> Self {
        self.urls.iter_mut().for_each(|judge| judge.refiner = Some(refiner));
        self
    }

    /// The registrable domain of `host`, which is the host itself if that is an address.
    pub fn domain<'h>(&self, host: &'h str) -> &'h str {
        let is_name = !host.starts_with('[') && host.parse::<std::net::Ipv4Addr>().is_err();
        self.urls
            .as_ref()
            .filter(|_| is_name)
            .map_or(host, |judge| judge.lexicon.suffixes().site(host).domain)
    }

    fn url_judge(&self) -> Result<&UrlJudge<'d>> {
        self.urls.as_ref().ok_or(Error::Refused("the model scores table rows, not URLs".into()))
    }

    /// Judges URLs, in order.
    pub fn urls<'t>(&'t self, texts: &[&'t str]) -> Result<Vec<Row<'t>>> {
        let mut rows = self.url_judge()?.judge(texts.iter().map(|&text| UrlText::new(text, None)).collect());
        self.mark_findings(&mut rows);
        Ok(rows)
    }

    /// Judges table rows whose columns are those of [`Detector::fields`], in order.
    pub fn matrix(&self, features: &gannet_learn::Matrix) -> Result<Vec<Row<'d>>> {
        let judge = self.table.as_ref().filter(|judge| judge.model.schema.features.len() == features.width());
        let mut rows = vec![Row::default(); features.rows()];
        judge.ok_or(Error::Refused("no model reads these columns".into()))?.judge(features, rows.iter_mut());
        Ok(rows)
    }

    /// Judges records that this scanner opened, in order. A message gives its own row, and then
    /// one for each of its links.
    pub fn scan<'r>(&'r self, records: &'r Records) -> Vec<Row<'r>> {
        let mut rows = match (&records.content, &self.table, &self.urls) {
            (Content::Rows(batch, binding, _), Some(judge), _) => judge.judge_batch(batch, binding),
            (_, _, Some(judge)) => self.scan_urls(judge, records),
            _ => Vec::new(),
        };
        if let Content::Rows(batch, _, columns) | Content::UrlColumn(batch, _, columns) = &records.content {
            let is_wanted = |row: &Row| self.keeps_places || row.verdict == Verdict::Malicious;
            for (index, row) in rows.iter_mut().enumerate().filter(|(_, row)| is_wanted(row)) {
                columns.fill(batch, index, row);
            }
        }
        rows.iter_mut().filter(|row| row.line.is_some()).for_each(|row| row.file = Some(records.file()));
        self.mark_findings(&mut rows);
        rows
    }

    fn scan_urls<'r>(&'r self, judge: &'r UrlJudge<'d>, records: &'r Records) -> Vec<Row<'r>> {
        match &records.content {
            Content::Page(html) => judge.judge_links(links::in_page(html), None),
            Content::Links(links) => judge.judge_links(links.clone(), None),
            Content::Messages(messages) => messages.iter().flat_map(|raw| judge.judge_message(raw)).collect(),
            Content::Log(chunk, log) => {
                let (urls, contexts) = logs::requests(chunk, log);
                let mut rows = judge.judge_with(urls, Some(self.memo.get_or_init(Memo::new)));
                for (row, (line, context)) in rows.iter_mut().zip(contexts) {
                    (row.line, row.context) = (Some(line), Some(Box::new(context)));
                }
                rows
            }
            _ if self.keeps_places || records.format() == InputFormat::Text => {
                let urls = records.urls();
                let lines: Vec<_> = urls.iter().map(|url| url.line).collect();
                judge.judge(urls).into_iter().zip(lines).map(|(row, line)| Row { line, ..row }).collect()
            }
            _ => judge.judge(records.urls()),
        }
    }

    fn mark_findings<'r>(&'r self, rows: &mut [Row<'r>]) {
        for row in rows.iter_mut().filter(|row| row.verdict == Verdict::Malicious) {
            let model = &self.ids[usize::from(row.url.is_none())];
            row.finding = model.as_ref().map(|model| Finding::of(row, model.get()));
        }
    }

    pub(crate) fn label_of_model(&self) -> Option<&'d str> {
        self.table.as_ref().map(|judge| judge.model.schema.label_column.as_str())
    }
}
