//! Verdicts on URLs: the user's lists first, then the model.

use std::borrow::Cow;

use gannet_learn::Matrix;
use gannet_url::{Guard, Invalid, Lexicon, Url, Vrbancic};

use super::logs::Memo;
use super::records::UrlText;
use super::tables::TableJudge;
use super::{Detail, Lists, Row, Verdict};
use crate::decision::{Calibration, Thresholds};
use crate::error::excerpt;
use crate::url::{UrlModel, describe_brand, is_malicious};

/// A second opinion on URLs, such as one from look-ups.
pub trait Refiner: Sync {
    /// Changes the rows of a batch, before findings and the verdicts of messages are made of them.
    fn refine<'t>(&'t self, rows: &mut [Row<'t>]);
}

pub(super) struct UrlJudge<'d> {
    pub refiner: Option<&'d dyn Refiner>,
    scorer: Scorer<'d>,
    pub lexicon: Cow<'d, Lexicon>,
    lists: Lists,
    guard: Option<Guard>,
    detail: Detail,
}

pub(super) enum Scorer<'d> {
    Native(&'d UrlModel, &'d Calibration, Option<Thresholds>),
    /// A table model, with where each of its columns lies among the Vrbančič ones.
    Columns(Box<TableJudge<'d>>, Vrbancic, Vec<usize>),
}

impl<'d> UrlJudge<'d> {
    pub fn new(scorer: Scorer<'d>, lists: Lists, detail: Detail) -> Self {
        let lexicon = if let Scorer::Native(model, ..) = scorer {
            Cow::Borrowed(&model.lexicon)
        } else {
            Cow::Owned(Lexicon::basic())
        };
        let guard = (!lists.protect.is_empty()).then(|| Guard::new(&lists.protect, &lexicon));
        Self { refiner: None, scorer, lexicon, lists, guard, detail }
    }

    pub fn judge<'t>(&self, texts: Vec<UrlText<'t>>) -> Vec<Row<'t>>
    where
        'd: 't,
    {
        self.judge_with(texts, None)
    }

    pub fn judge_with<'t>(&self, texts: Vec<UrlText<'t>>, memo: Option<&Memo>) -> Vec<Row<'t>>
    where
        'd: 't,
    {
        let mut rows = Vec::with_capacity(texts.len());
        let mut urls = Vec::with_capacity(texts.len());
        for UrlText { text, line, fault } in texts {
            let parsed = match &text {
                Cow::Borrowed(text) => Url::parse(text),
                Cow::Owned(text) => Url::parse(text).map(Url::into_owned),
            };
            let text =
                if matches!(parsed, Err(Invalid::TooLong)) { excerpt(&text, 200).into() } else { text };
            let mut row = Row { url: Some(text), ..Row::default() };
            match fault.map_or(parsed.map_err(|cause| cause.to_string()), Err) {
                Err(cause) => (row.error, row.line) = (Some(cause), line),
                Ok(url) => {
                    let target = url.target();
                    (row.host, row.judged) =
                        (Some(url.shared_host()), target.as_ref().map(|target| target.host().to_owned()));
                    row.unresolved = target.as_ref().unwrap_or(&url).hides_target();
                    if !self.decide_by_list(&url, target.as_ref().unwrap_or(&url), &mut row) {
                        urls.push(target.unwrap_or(url));
                    }
                }
            }
            rows.push(row);
        }

        let undecided = rows.iter_mut().filter(|row| row.error.is_none() && row.list.is_none());
        match &self.scorer {
            &Scorer::Native(model, calibration, thresholds) => {
                let (margins, judgements) = match memo {
                    Some(memo) => (memo.margins(&urls, |urls| model.margins(urls)), Vec::new()),
                    None => model.margins_and_judgements(&urls),
                };
                let (mut explained, mut known) = ((Vec::new(), Vec::new()), Vec::new());
                for (index, ((row, url), margin)) in undecided.zip(urls).zip(margins).enumerate() {
                    let is_flagged = is_malicious(margin, &url, thresholds);
                    (row.margin, row.score) = (Some(margin), Some(calibration.platt.probability(margin)));
                    (row.verdict, row.class_index) = (Verdict::of(is_flagged), is_flagged.into());
                    if self.detail.covers(is_flagged) {
                        explained.extend([(row, url)]);
                        known.extend(judgements.get(index));
                    }
                }
                for (row, reasons) in
                    explained.0.into_iter().zip(model.reasons(&explained.1, known, self.detail))
                {
                    (row.raw_score, row.reasons) = (row.margin, reasons);
                }
            }
            Scorer::Columns(judge, vrbancic, places) => {
                let undecided: Vec<&mut Row> = undecided.collect();
                let features = Matrix::from_row_writer(
                    urls.len(),
                    places.len(),
                    || (),
                    |(), index, values| {
                        // These columns count the raw text, which only a wrapper's target has lost.
                        let (row, (path, query)) = (&undecided[index], urls[index].path_and_query());
                        let target = row.judged.as_ref().map(|host| format!("{host}/{path}{query}"));
                        let all =
                            vrbancic.features(target.as_deref().or(row.url.as_deref()).unwrap_or_default());
                        values.iter_mut().zip(places).for_each(|(value, &place)| *value = all[place]);
                    },
                );
                judge.judge(&features, undecided.into_iter());
            }
        }
        self.refiner.inspect(|refiner| refiner.refine(&mut rows));
        rows
    }

    /// Allowing looks only at where a link ends up, so allowing a wrapper never clears its target.
    fn decide_by_list(&self, url: &Url, target: &Url, row: &mut Row) -> bool {
        let (list, text) = if let Some(entry) = self.lists.block.blocking(url) {
            ("block", format!("it is on the block list, as {entry}"))
        } else if let Some(entry) = self.lists.allow.allowing(target) {
            ("allow", format!("it is on the allow list, as {entry}"))
        } else if let Some(brand) =
            self.guard.as_ref().and_then(|guard| guard.imitated(target, &self.lexicon))
        {
            ("protect", format!("{} (a protected brand)", describe_brand(&brand)))
        } else {
            return false;
        };
        let is_flagged = list != "allow";
        (row.list, row.verdict, row.score) =
            (Some(list), Verdict::of(is_flagged), Some(f64::from(is_flagged)));
        row.reasons.extend(self.detail.covers(is_flagged).then_some(text.into()));
        true
    }
}
