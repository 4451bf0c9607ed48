//! A fitted model that pays for the features it reads.

use serde::{Deserialize, Serialize};

use super::agent::{Agent, Game};
use super::market::{Group, Market};
use super::rivals::Stage;
use super::shopping::{Shopper, Shopping};
use super::specialists::Specialist;
use crate::error::consistent;
use crate::trees::Forest;
use crate::{Matrix, Result};

/// A policy that decides, row by row, which groups of features are worth their cost.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Buyer {
    pub(super) market: Market,
    /// What an error on each class costs.
    pub(super) stakes: Vec<f32>,
    pub(super) policy: Policy,
    pub(super) price: f32,
    /// Prices, falling, each with the mean cost that it gave on rows unseen by the judge.
    pub(super) demand: Vec<(f32, f32)>,
    pub(super) history: Vec<Check>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Policy {
    Agent(Box<Agent>),
    /// A fixed subset is a cascade of one stage.
    Cascade(Vec<Stage>),
    Advised(Box<Agent>, Vec<Specialist>),
}

impl Policy {
    pub fn advised_by(self, specialists: Vec<Specialist>) -> Self {
        match self {
            Self::Agent(agent) if !specialists.is_empty() => Self::Advised(agent, specialists),
            other => other,
        }
    }

    pub fn shopper(&self) -> Shopper<'_> {
        match self {
            Self::Cascade(stages) => Shopper::Cascade(stages),
            Self::Agent(agent) | Self::Advised(agent, _) => {
                Shopper::Agent(&agent.layout, &agent.stack, &agent.judges)
            }
        }
    }

    pub fn specialists(&self) -> &[Specialist] {
        if let Self::Advised(_, specialists) = self { specialists } else { &[] }
    }
}

/// How a policy did at one point of its training, on rows that its verdicts were not learned from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// The updates made so far.
    pub update: u32,
    /// The mean reward of an episode.
    pub reward: f32,
    /// The share of rows given their own class.
    pub accuracy: f32,
    /// The mean cost of a row.
    pub cost: f32,
}

impl Buyer {
    /// The groups that it can buy.
    pub fn groups(&self) -> &[Group] {
        &self.market.groups
    }

    /// What one unit of cost counts for, in errors.
    pub fn price(&self) -> f32 {
        self.price
    }

    /// The price at which it spends `budget` a row, on average over rows like those it learned from.
    /// A network alone and a fixed subset know one price only.
    pub fn price_for(&self, budget: f32) -> f32 {
        let within = self.demand.iter().take_while(|&&(_, cost)| cost <= budget).count();
        match (within.checked_sub(1).map(|last| self.demand[last]), self.demand.get(within)) {
            (Some((dear, less)), Some(&(cheap, more))) => {
                dear * (cheap / dear).powf((budget - less) / (more - less))
            }
            (Some((price, _)), None) | (None, Some(&(price, _))) => price,
            (None, None) => self.price,
        }
    }

    /// The value of the `policy` setting that gives its kind.
    pub fn policy(&self) -> &'static str {
        match self.policy.shopper() {
            Shopper::Agent(layout, ..) if layout.is_over_trees => "trees",
            Shopper::Agent(..) => "network",
            Shopper::Cascade([_]) => "subset",
            Shopper::Cascade(_) => "cascade",
        }
    }

    /// Each stage of a cascade as a fixed subset.
    pub fn subsets(&self) -> Vec<Self> {
        let Policy::Cascade(stages) = &self.policy else { return Vec::new() };
        let subset = |last: usize| {
            let groups = stages[..=last].iter().flat_map(|stage| stage.groups.clone()).collect();
            let policy = Policy::Cascade(vec![Stage { groups, ..stages[last].clone() }]);
            let (market, stakes) = (self.market.clone(), self.stakes.clone());
            Self { market, stakes, policy, price: self.price, demand: Vec::new(), history: Vec::new() }
        };
        (0..stages.len()).map(subset).collect()
    }

    /// The course of its training.
    pub fn history(&self) -> &[Check] {
        &self.history
    }

    /// Starts buying for every row of `features`, at a `price`.
    pub fn shop(&self, features: &Matrix, price: f32) -> Shopping<'_> {
        Shopping::new(self, (0..features.rows() as u32).map(|row| self.market.cart(features, row, price)))
    }

    /// Buys from a table that already holds every value, reading only what it pays for.
    pub fn shop_through(&self, features: &Matrix, price: f32) -> Shopping<'_> {
        let mut shopping = self.shop(features, price);
        while !shopping.step(features).is_empty() {}
        shopping
    }

    pub(crate) fn outputs(&self) -> usize {
        if self.stakes.len() == 2 { 1 } else { self.stakes.len() }
    }

    pub(crate) fn margins(&self, features: &Matrix) -> Vec<f32> {
        self.shop_through(features, self.price).margins().to_vec()
    }

    /// The boosters that give its verdicts.
    pub fn forests(&self) -> Vec<&Forest> {
        let specialists = self.policy.specialists().iter().map(|specialist| &specialist.forest);
        match self.policy.shopper() {
            Shopper::Agent(.., judges) => {
                judges.masked.iter().chain(&judges.strong).chain(specialists).collect()
            }
            Shopper::Cascade(stages) => stages.iter().map(|stage| &stage.forest).collect(),
        }
    }

    pub(crate) fn describe(&self) -> String {
        let policy = match &self.policy {
            Policy::Cascade(stages) if stages.len() == 1 => {
                format!("a fixed subset of {}", stages[0].groups.len())
            }
            Policy::Cascade(stages) => format!("a cascade of {} stages", stages.len()),
            Policy::Agent(agent) | Policy::Advised(agent, _) => match &agent.judges.masked {
                Some(judge) => format!("an agent over {}", judge.describe()),
                None => format!("an agent with {}", agent.stack.describe()),
            },
        };
        format!("{policy}, buying from {} groups at a price of {:.2e}", self.market.groups.len(), self.price)
    }

    pub(crate) fn validate(&self, width: usize) -> Result<()> {
        let is_positive = |number: &f32| number.is_finite() && *number > 0.0;
        let prices = self.demand.iter().map(|(price, _)| price);
        let are_priced = self.stakes.iter().chain(prices).all(is_positive) && self.price >= 0.0;
        consistent(
            self.market.is_sound(width) && self.stakes.len() > 1 && are_priced,
            "its costs are unsound",
        )?;
        for forest in self.forests() {
            forest.validate(width)?;
            consistent(forest.outputs() == self.outputs(), "its boosters differ in their classes")?;
        }
        match &self.policy {
            Policy::Cascade(stages) => {
                let mut groups = stages.iter().flat_map(|stage| &stage.groups);
                let are_known = groups.all(|&group| (group as usize) < self.market.groups.len());
                consistent(!stages.is_empty() && are_known, "its stages are unsound")
            }
            Policy::Agent(agent) | Policy::Advised(agent, _) => {
                let Agent { layout, stack, judges } = &**agent;
                layout.encoder.validate(width)?;
                let fits = layout.classes == self.stakes.len()
                    && (layout.is_over_trees, layout.has_strong)
                        == (judges.masked.is_some(), judges.strong.is_some());
                consistent(fits, "its agent does not fit its boosters")?;
                let game = Game::new(layout, &self.market);
                stack.validate(game.inputs())?;
                consistent(stack.outputs() == game.actions() + 1, "its agent does not fit its groups")
            }
        }
    }
}
