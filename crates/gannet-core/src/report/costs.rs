//! Charts of accuracy against cost, and the report on the intrusion paper.

use maud::{Html, html};

use super::charts::{Axis, Bar, Series, bars, lines};
use super::{card, page, table, wide_card};
use crate::{IntrusionStudy, IntrusionTask, Point, Tradeoff};

fn chart(across: &'static str, up: &'static str, series: &[Series]) -> Html {
    let points = || series.iter().flat_map(|line| &line.points);
    lines(
        &Axis::spanning(across, points().map(|point| point.0)),
        &Axis::spanning(up, points().map(|point| point.1)),
        series,
    )
}

pub(super) fn tradeoffs(all: &[Tradeoff]) -> Html {
    let against_cost = |title: &'static str, measure: fn(&Point) -> f64| {
        let line = |own: &Tradeoff| {
            let mut points: Vec<_> =
                own.curve.iter().map(|point| (point.mean_cost, measure(point))).collect();
            // Where nothing is free, guessing blind would squash the rest of the chart.
            let best = points.iter().map(|point| point.1).fold(0.0, f64::max);
            points.retain(|point| point.1 >= 0.85 * best);
            Series { name: own.name().into(), points }
        };
        card(
            &format!("Mean cost and {title}"),
            chart("mean cost", title, &all.iter().map(line).collect::<Vec<_>>()),
        )
    };
    html! {
        @if all.len() > 1 {
            (against_cost("accuracy", |point| point.accuracy))
            (against_cost("macro F1", |point| point.macro_f1))
        }
    }
}

impl IntrusionStudy {
    /// The paper's tables beside ours, with its plots.
    pub fn report(&self) -> String {
        let sections = html! { @for task in &self.tasks { (wide_card(&task.name, table(&task.cells()))) (task.plots()) } };
        page("A dueling Q-network that pays for each feature", &self.method, sections)
    }
}

impl IntrusionTask {
    fn plots(&self) -> Html {
        let line = |across, up, points: Vec<(f64, f64)>| {
            chart(across, up, &[Series { name: String::new(), points }])
        };
        let course = |up, measure: fn(&gannet_learn::costly::Check) -> f32| {
            line(
                "updates",
                up,
                self.history.iter().map(|check| (check.update.into(), measure(check).into())).collect(),
            )
        };
        let explained = self.pca_variance.iter().scan(0.0, |sum, &share| {
            *sum += f64::from(share);
            Some(*sum)
        });
        let counts = |side: usize| {
            let bar = |(name, counts): &(String, [u64; 2])| Bar {
                name: name.clone(),
                value: (counts[side] as f64).ln_1p(),
                shown: counts[side].to_string(),
                colour: side,
            };
            let mut all: Vec<Bar> = self.class_counts.iter().map(bar).filter(|bar| bar.value > 0.0).collect();
            all.sort_by(|a, b| b.value.total_cmp(&a.value));
            bars(&all)
        };
        html! {
            (tradeoffs(&self.tradeoffs))
            @if !self.history.is_empty() {
                (card("The paper's agent: reward", course("validation reward", |check| check.reward)))
                (card("The paper's agent: accuracy", course("validation accuracy", |check| check.accuracy)))
            }
            @if !self.pca_variance.is_empty() {
                (card("PCA: variance explained", line("components", "share of variance", (1..).map(f64::from).zip(explained).collect())))
            }
            (card("Training rows by class (logarithmic)", counts(0)))
            (card("Test rows by class (logarithmic)", counts(1)))
        }
    }
}
