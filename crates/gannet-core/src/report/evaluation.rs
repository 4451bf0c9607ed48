//! The report on one evaluation, and its parts that other reports reuse.

use gannet_learn::metrics::Ranking;
use maud::{Html, html};

use super::charts::{Axis, Bar, Series, bars, lines};
use super::{card, page, table, wide_card};
use crate::error::{file_name, percent};
use crate::{Evaluation, Summary};

const FEATURES_SHOWN: usize = 14;

impl Evaluation {
    /// A report on how the model of `summary` did on the file `data`, whose folders it leaves out.
    pub fn report(&self, summary: &Summary, data: &str) -> String {
        let area = |area: Option<f64>| area.map_or("-".into(), |area| format!("{area:.4}"));
        let mut figures = vec![
            ("recall".to_owned(), percent(self.recall)),
            ("false alarms".into(), percent(self.fpr)),
            ("precision".into(), percent(self.precision)),
            (
                format!("precision if {} are threats", percent(self.prevalence)),
                percent(self.precision_at_prevalence),
            ),
            ("accuracy".into(), format!("{:.2}%", self.accuracy * 100.0)),
            ("G-mean".into(), format!("{:.4}", self.g_mean)),
            ("macro F1".into(), format!("{:.4}", self.macro_f1)),
            ("ROC AUC".into(), area(self.roc_auc)),
            ("PR AUC".into(), area(self.pr_auc)),
        ];
        figures.extend(self.recall_at_fpr.iter().map(|at| {
            (
                format!(
                    "recall at {} false alarms ({} to {})",
                    percent(at.fpr),
                    percent(at.low),
                    percent(at.high)
                ),
                percent(at.recall),
            )
        }));
        let sections = html! {
            section.wide.figures { @for (name, value) in &figures { span { b { (value) } (name) } } }
            (curves(&[(summary.learner.clone(), self)]))
            (details(self, &summary.features, ""))
            @if !self.by.is_empty() { (wide_card("By slice", table(&self.slice_cells()))) }
        };
        let subtitle = format!(
            "{} rows, {} of them threats. Model {}, deciding by {}.",
            self.rows,
            self.threats,
            &summary.id[..12],
            self.rule
        );
        page(&format!("{} on {}", summary.learner, file_name(data)), &subtitle, sections)
    }
}

/// The ROC, precision-recall and calibration curves of named evaluations.
pub(super) fn curves(evaluations: &[(String, &Evaluation)]) -> Html {
    let each = |points: &dyn Fn(&Evaluation) -> Vec<(f64, f64)>| -> Vec<Series> {
        evaluations
            .iter()
            .map(|(name, evaluation)| Series { name: name.clone(), points: points(evaluation) })
            .collect()
    };
    let mut calibration = each(&|evaluation| evaluation.reliability.clone());
    calibration.push(Series { name: "perfect".into(), points: vec![(0.0, 0.0), (1.0, 1.0)] });
    html! {
        (card("ROC", lines(&Axis::logarithmic("false alarms"), &Axis::unit("recall"), &each(&|e| e.ranking.iter().flat_map(Ranking::roc_curve).collect()))))
        (card("Precision and recall", lines(&Axis::unit("recall"), &Axis::unit("precision"), &each(&|e| e.ranking.iter().flat_map(Ranking::pr_curve).collect()))))
        (card("Calibration", lines(&Axis::unit("score"), &Axis::unit("share that are threats"), &calibration)))
    }
}

/// Importance, the confusion matrix and the worst errors, with `whose` after each title.
pub(super) fn details(evaluation: &Evaluation, importance: &[(String, f32)], whose: &str) -> Html {
    let bar = |(name, share): &(String, f32)| Bar {
        name: name.clone(),
        value: f64::from(*share),
        shown: format!("{:.1}%", share * 100.0),
        colour: 0,
    };
    let mut features: Vec<Bar> = importance.iter().map(bar).collect();
    features.sort_by(|a, b| b.value.total_cmp(&a.value));
    features.truncate(FEATURES_SHOWN);
    html! {
        (card(&format!("Feature importance{whose}"), bars(&features)))
        (wide_card(&format!("Confusion matrix{whose}"), confusion(evaluation)))
        @for (title, errors) in ["Worst false alarms", "Worst misses"].into_iter().zip(&evaluation.worst) {
            (card(&format!("{title}{whose}"), html! {
                @if errors.is_empty() { "There are none." }
                table.records { @for (score, record) in errors { tr { td { (record.escape_debug()) } td { (format!("{score:.4}")) } } } }
            }))
        }
    }
}

pub(super) fn confusion(Evaluation { classes, confusion, .. }: &Evaluation) -> Html {
    html! {
        table {
            tr { th { "true class" } @for name in classes { th { "as " (name) } } }
            @for (truth, (name, counts)) in classes.iter().zip(confusion.counts()).enumerate() {
                tr {
                    td { (name) }
                    @for (decided, &count) in counts.iter().enumerate() {
                        @let share = count as f64 / counts.iter().sum::<u64>().max(1) as f64;
                        @let hue = if decided == truth { "43,163,107" } else { "214,64,92" };
                        td style=[(count > 0).then(|| format!("background:rgba({hue},{:.2})", 0.08 + share * 0.4))] { (count) }
                    }
                }
            }
        }
    }
}
