//! Verdicts on table rows.

use gannet_io::Batch;
use gannet_learn::{Explainer, Matrix};

use super::{Detail, Purchase, Reason, Row, Scanner, Verdict};
use crate::decision::{Calibration, Thresholds};
use crate::error::excerpt;
use crate::table::payload::describe_bucket;
use crate::table::{Binding, Feature, Reading, TableModel, View};

pub(super) struct TableJudge<'d> {
    pub model: &'d TableModel,
    calibration: &'d Calibration,
    thresholds: Option<Thresholds>,
    explainer: Explainer<'d>,
    detail: Detail,
}

impl<'d> TableJudge<'d> {
    pub fn new(
        model: &'d TableModel,
        calibration: &'d Calibration,
        thresholds: Option<Thresholds>,
        detail: Detail,
    ) -> Self {
        Self {
            model,
            calibration,
            thresholds,
            explainer: Explainer::new(&model.learner, &model.schema.typical),
            detail,
        }
    }

    pub fn judge_batch(&self, batch: &Batch, binding: &Binding) -> Vec<Row<'d>> {
        let Reading { features, faults, payloads } = binding.read(batch);
        let mut rows: Vec<Row> = faults
            .into_iter()
            .enumerate()
            .map(|(row, error)| Row { line: Some(batch.line(row)), error, ..Row::default() })
            .collect();
        self.judge_with(&features, &payloads, rows.iter_mut());
        rows
    }

    /// Fills in the row for each row of `features`, unless it has an error.
    pub fn judge<'r, 't: 'r>(&self, features: &Matrix, rows: impl Iterator<Item = &'r mut Row<'t>>)
    where
        'd: 't,
    {
        self.judge_with(features, &[], rows);
    }

    fn judge_with<'r, 't: 'r>(
        &self,
        features: &Matrix,
        payloads: &[Vec<u8>],
        rows: impl Iterator<Item = &'r mut Row<'t>>,
    ) where
        'd: 't,
    {
        let TableModel { schema, learner, .. } = self.model;
        let shopping =
            learner.buyer().map(|buyer| (buyer.groups(), buyer.shop_through(features, buyer.price())));
        let margins =
            shopping.as_ref().map_or_else(|| learner.margins(features), |(_, own)| own.margins().to_vec());
        let outputs = learner.outputs();
        let (mut explained, mut questions) = (Vec::new(), Vec::new());
        for (index, (margins, row)) in
            margins.chunks(outputs).zip(rows).enumerate().filter(|(_, (_, row))| row.error.is_none())
        {
            let judged = schema.classes.judge(margins, self.calibration, self.thresholds);
            (row.margin, row.score, row.verdict) =
                (Some(judged.margin), Some(judged.score), Verdict::of(judged.is_flagged));
            (row.class, row.class_index) =
                ((outputs > 1).then(|| schema.classes.names[judged.class].as_str()), judged.class as u32);
            if let Some((groups, shopping)) = &shopping {
                let purchase = |group: usize| Purchase {
                    group: &groups[group].name,
                    cost: groups[group].cost,
                    found: None,
                };
                (row.bought, row.cost) =
                    (Some(shopping.bought(index).map(purchase).collect()), Some(shopping.cost(index)));
            }
            if self.detail.covers(judged.is_flagged) {
                let output = judged.class.min(outputs - 1);
                row.raw_score = Some(margins[output]);
                if schema.payload == Some(View::Image) {
                    let describe = |_| format!("the image of its {} bytes", payloads[index].len());
                    row.reasons = Reason::list(0.0, &[margins[output]], self.detail, None, describe);
                } else {
                    explained.push((row, payloads.get(index)));
                    questions.push((features.row(index), output));
                }
            }
        }
        for (((row, payload), (values, _)), parts) in
            explained.into_iter().zip(&questions).zip(self.explainer.explain(&questions))
        {
            let describe = |feature: usize| match payload {
                Some(payload) => describe_bucket(payload, feature),
                None => describe(&schema.features[feature], values[feature]),
            };
            row.reasons = Reason::list(parts.baseline, &parts.features, self.detail, None, describe);
        }
    }
}

impl<'d> Scanner<'d> {
    /// Judges payloads, in order. It gives no rows unless it has a payload model.
    pub(crate) fn payloads(&self, payloads: &[Vec<u8>]) -> Vec<Row<'d>> {
        let judge = self.table.as_ref().filter(|_| !payloads.is_empty());
        let Some((judge, view)) = judge.and_then(|judge| Some((judge, judge.model.schema.payload?))) else {
            return Vec::new();
        };
        let mut rows = vec![Row::default(); payloads.len()];
        judge.judge_with(&view.matrix(payloads), payloads, rows.iter_mut());
        rows
    }
}

fn describe(Feature { name, categories }: &Feature, value: f32) -> String {
    match categories {
        None if value.is_nan() => format!("{name} is missing"),
        None => format!("{name} is {value}"),
        Some(_) if value.is_nan() => format!("{name} is missing or new"),
        Some(categories) => format!("{name} is {}", excerpt(&categories[value as usize], 48)),
    }
}
