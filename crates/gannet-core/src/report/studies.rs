//! The reports on comparisons and on the papers' tables.

use maud::{Html, html};

use super::charts::{Axis, Bar, Series, bars, lines};
use super::evaluation::{confusion, curves, details};
use super::{card, page, table, wide_card};
use crate::error::file_name;
use crate::{Comparison, DdqnRun, DdqnStudy, EnsembleStudy};

impl Comparison {
    /// A report on the comparison, for the file `data`, whose folders it leaves out.
    pub fn report(&self, data: &str) -> String {
        let named: Vec<_> =
            self.results.iter().map(|contender| (contender.name(), &contender.evaluation)).collect();
        let times: Vec<Bar> = self
            .results
            .iter()
            .enumerate()
            .map(|(index, own)| seconds(own.name(), own.means["train_seconds"], index))
            .collect();
        let sections = html! {
            (wide_card("Results", table(&self.cells())))
            (super::costs::tradeoffs(&self.tradeoffs))
            (curves(&named))
            @if let Some(best) = self.results.iter().find(|contender| contender.is_best) {
                (details(&best.evaluation, &best.importance, &format!(": {}", best.name())))
            }
            (wide_card("Training time", bars(&times)))
        };
        page(
            &format!("Learners on {}", file_name(data)),
            &format!("{} Curves and errors are from the first split.", self.method()),
            sections,
        )
    }
}

fn seconds(name: String, value: f64, colour: usize) -> Bar {
    Bar { name, value, colour, shown: format!("{value:.2} s") }
}

impl EnsembleStudy {
    /// The paper's table beside ours, with our curves.
    pub fn report(&self) -> String {
        let named: Vec<_> =
            self.results.iter().map(|row| (row.learner.to_owned(), &row.evaluation)).collect();
        let times: Vec<Bar> = self
            .results
            .iter()
            .enumerate()
            .map(|(index, row)| seconds(row.learner.into(), row.ours[6], index))
            .collect();
        let sections = html! { (wide_card("Table 2", table(&self.cells()))) (curves(&named)) (card("Training time", bars(&times)))
        @for row in self.results.iter().filter(|row| matches!(row.learner, "oblivious" | "stack")) {
            (card(&format!("Confusion matrix: {}", row.learner), confusion(&row.evaluation)))
        } };
        page("Boosting, voting and stacking for malicious URLs", &self.method, sections)
    }
}

impl DdqnStudy {
    /// The paper's tables beside ours, with its charts and its ranking.
    pub fn report(&self) -> String {
        let sections = html! {
            @for (runs, number) in self.by_ratio().zip(5..) { (wide_card(&format!("Table {number}"), table(&self.cells(runs)))) }
            (wide_card("Robustness: each learner at its best sampler", table(&self.ranking())))
            @for runs in self.by_ratio() {
                (card(&format!("Our measures at ρ = {}", runs[0].ratio), self.parallel_coordinates(runs, |run| run.ours)))
                (card(&format!("The paper's at ρ = {}", runs[0].ratio), self.parallel_coordinates(runs, |run| run.paper)))
            }
            @for runs in self.by_ratio() {
                (card(&format!("Training time at ρ = {}", runs[0].ratio), timings(runs, |run| run.train_seconds)))
                (card(&format!("Testing time at ρ = {}", runs[0].ratio), timings(runs, |run| run.test_seconds)))
            }
        };
        page("Double deep Q-learning for lopsided phishing data", &self.method, sections)
    }

    fn parallel_coordinates(&self, runs: &[DdqnRun], figures: fn(&DdqnRun) -> [f64; 6]) -> Html {
        let line = |run: &DdqnRun| Series {
            name: run.learner.clone(),
            points: (0..).map(f64::from).zip(figures(run)).collect(),
        };
        let names = self.measures.map(|name| name.replace("balanced accuracy", "bal. acc."));
        lines(
            &Axis::named(names.into()),
            &Axis::up_to_one("measure (cut off at 0.5)", 0.5),
            &runs.iter().map(line).collect::<Vec<_>>(),
        )
    }
}

fn timings(runs: &[DdqnRun], time: fn(&DdqnRun) -> f64) -> Html {
    let learners = runs.chunk_by(|a, b| a.learner == b.learner).enumerate();
    bars(
        &learners
            .flat_map(|(colour, runs)| runs.iter().map(move |run| seconds(run.name(), time(run), colour)))
            .collect::<Vec<_>>(),
    )
}
