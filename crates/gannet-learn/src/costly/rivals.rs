//! The agent's plain rivals: the best fixed subset, and a cascade that goes on while it is unsure.
//! Both pick groups by forward selection, and each of their boosters learns its own groups only.

use serde::{Deserialize, Serialize};

use super::buyer::{Buyer, Policy};
use super::judge::{Cases, Opinions};
use super::market::Market;
use super::shopping::Shopper;
use super::trial::{Sample, try_out};
use super::{Costly, Course};
use crate::trees::Forest;
use crate::{Result, holdout};

const HELD_BACK: f64 = 0.25;
const TRIED_ROWS: usize = 3000;
/// Each stage of a cascade costs at least this many times the one before, with all earlier ones.
const GROWTH: f32 = 1.5;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Stage {
    /// What it buys beyond the stages before it.
    pub groups: Vec<u32>,
    pub forest: Forest,
    /// The share of a row's risk that going on to it removes, for each unit of cost.
    pub promise: f32,
}

/// Ranks groups by what they add, as a masked judge sees it on rows held back.
struct Selection<'a> {
    cases: &'a Cases,
    market: &'a Market,
    judge: Forest,
    sample: Sample,
}

impl<'a> Selection<'a> {
    fn new(costly: &Costly, course: &'a Course, (fitted, held): &(Vec<u32>, Vec<u32>)) -> Result<Self> {
        let Course { cases, market, seed } = course;
        let appeals = cases.appeals(costly.judges.suited_to(cases), market)?;
        let judge = cases.fit_masked(costly.judges.suited_to(cases), market, fitted, &appeals, *seed)?;
        Ok(Self { cases, market, judge, sample: Sample::new(cases, held, TRIED_ROWS) })
    }

    /// The weighted sum of what `measure` makes of a judge's opinion of each row, given `groups`.
    fn total(
        &self,
        judge: &Forest,
        groups: &[u32],
        measure: impl Fn(super::judge::Opinion, u32) -> f32,
    ) -> f32 {
        let Sample { rows, weights } = &self.sample;
        let seen = self.market.masked(&self.cases.data.features, rows, |_, group| groups.contains(&group));
        let opinions = Opinions::new(judge, &seen);
        let part = |(at, (&row, weight))| weight * measure(opinions.get(at, &self.cases.stakes), row);
        rows.iter().zip(weights).enumerate().map(part).sum()
    }

    fn log_loss(&self, groups: &[u32]) -> f32 {
        self.total(&self.judge, groups, |opinion, row| {
            let own = opinion.probabilities[self.cases.data.labels[row as usize] as usize];
            -self.cases.stake(row) * (own + 1e-4).ln() as f32
        })
    }

    fn cost(&self, groups: &[u32]) -> f32 {
        groups.iter().map(|&group| self.market.groups[group as usize].cost).sum()
    }

    /// Groups in order of gain over cost to the power `thrift`, as many as fit in `budget`. Gains
    /// seldom grow as groups are added, so only the leading candidates are tried again.
    fn order(&self, budget: f32, thrift: i32) -> Vec<u32> {
        const RETRIED: usize = 10;
        let (mut chosen, mut candidates): (Vec<u32>, Vec<(f32, u32)>) =
            (Vec::new(), (0..self.market.groups.len() as u32).map(|group| (0.0, group)).collect());
        loop {
            candidates
                .retain(|&(_, group)| self.cost(&chosen) + self.cost(&[group]) <= budget * (1.0 + 1e-6));
            let retried = if chosen.len() < RETRIED { candidates.len() } else { RETRIED };
            let before = self.log_loss(&chosen);
            for (gain, group) in candidates.iter_mut().take(retried) {
                let after = self.log_loss(&[&chosen[..], &[*group]].concat());
                *gain = (before - after) / self.cost(&[*group]).powi(thrift);
            }
            let fresh = retried.min(candidates.len());
            let Some(best) = (0..fresh).min_by(|&a, &b| candidates[b].0.total_cmp(&candidates[a].0)) else {
                return chosen;
            };
            chosen.push(candidates.remove(best).1);
            candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        }
    }

    /// The errors of a judge, as the mean of those it makes and those it expects.
    fn errors(&self, judge: &Forest, groups: &[u32]) -> f32 {
        self.total(judge, groups, |opinion, row| (opinion.risk - self.cases.reward(row, opinion.class)) / 2.0)
    }
}

impl Costly {
    pub(super) fn fit_subset(&self, course: &Course) -> Result<Buyer> {
        let Course { cases, market, seed } = course;
        let selection = Selection::new(self, course, &holdout::split(&cases.data, HELD_BACK, *seed))?;
        let budget = self.budget.unwrap_or(f32::MAX).min(market.cap);
        let mut subsets = vec![selection.order(budget, 1)];
        if market.groups.iter().any(|group| group.cost != market.cheapest()) {
            subsets.push(selection.order(budget, 0));
        }
        let weight: f32 = selection.sample.weights.iter().sum();
        let loss = |groups: &[u32]| match self.budget {
            Some(_) => selection.log_loss(groups),
            None => {
                selection.errors(&selection.judge, groups)
                    + weight * self.price(market) * selection.cost(groups)
            }
        };
        let prefixes = subsets.iter().flat_map(|order| (0..=order.len()).map(|length| &order[..length]));
        let best = prefixes.map(|groups| (loss(groups), groups)).min_by(|a, b| a.0.total_cmp(&b.0));
        let groups = best.map_or(Vec::new(), |(_, groups)| groups.to_vec());
        let forest = cases.fit_fixed(self.judges.suited_to(cases), market, &course.rows(), |group| {
            groups.contains(&group)
        })?;
        Ok(self.buyer(course, Policy::Cascade(vec![Stage { groups, forest, promise: 0.0 }])))
    }

    pub(super) fn fit_cascade(&self, course: &Course) -> Result<Buyer> {
        let Course { cases, market, seed } = course;
        let split = holdout::split(&cases.data, HELD_BACK, *seed);
        let selection = Selection::new(self, course, &split)?;
        let order = selection.order(market.cap, 1);
        let mut ends = vec![0];
        for end in 1..=order.len() {
            if end == order.len()
                || selection.cost(&order[..end]) >= GROWTH * selection.cost(&order[..ends[ends.len() - 1]])
            {
                ends.push(end);
            }
        }
        let fit = |rows: &[u32], end: usize| {
            cases.fit_fixed(self.judges.suited_to(cases), market, rows, |group| order[..end].contains(&group))
        };
        let forests: Vec<Forest> = ends.iter().map(|&end| fit(&split.0, end)).collect::<Result<_>>()?;
        let marks: Vec<(f32, f32)> = (forests.iter().zip(&ends))
            .map(|(forest, &end)| (selection.errors(forest, &order[..end]), selection.cost(&order[..end])))
            .collect();
        let stage = |(index, forest): (usize, Forest)| {
            let earlier = index.saturating_sub(1);
            let (errors, cost) = marks[earlier];
            // A stage that adds little may still be the way to a later one that adds much.
            let rates = marks[earlier + 1..].iter().map(|later| (1.0 - later.0 / errors) / (later.1 - cost));
            let promise = rates.fold(0.01 / market.total(), f32::max);
            Stage { groups: order[ends[earlier]..ends[index]].to_vec(), forest, promise }
        };
        let mut stages: Vec<Stage> = forests.into_iter().enumerate().map(stage).collect();
        let sample = Sample::new(cases, &split.1, super::PRICED_ROWS);
        let demand = self.demand(market, |price| {
            try_out(cases, market, &[(Shopper::Cascade(&stages), &sample)], price).cost
        });
        for (stage, &end) in stages.iter_mut().zip(&ends) {
            stage.forest = fit(&course.rows(), end)?;
        }
        Ok(Buyer { demand, ..self.buyer(course, Policy::Cascade(stages)) })
    }
}
