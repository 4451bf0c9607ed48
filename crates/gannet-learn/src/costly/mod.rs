//! Classification with costly features: policies that choose, row by row, what is worth reading.
//!
//! A verdict loses 1 when it is wrong, and each purchase loses its cost times a price. The agent
//! learns that game by Q-learning, either naming the class itself or leaving that to a booster.

mod agent;
mod arena;
mod buyer;
mod judge;
mod lesson;
mod market;
mod rivals;
mod shopping;
mod specialists;
mod training;
mod trial;

pub use buyer::{Buyer, Check};
pub use market::Group;
pub use shopping::{Shopping, Want};

use crate::learner::Task;
use crate::trees::{Algorithm, Boosting};
use crate::{Error, Preset, Result, Settings};
use buyer::Policy;
use judge::Cases;
use market::{Market, Owner};
use training::Training;

/// The rows on which prices are matched with mean costs.
const PRICED_ROWS: usize = 12_000;
/// The share of a budget that is aimed at, as new rows cost a few percent more or less.
const AIM: f32 = 0.95;

#[derive(Debug, Clone)]
pub(crate) struct Costly {
    kind: Kind,
    pub groups: Option<Vec<Group>>,
    lambda: Option<f32>,
    budget: Option<f32>,
    cap: f32,
    hides_missing: bool,
    judges: Boosters,
    specialists: usize,
}

#[derive(Debug, Clone)]
enum Kind {
    Agent(Box<Training>),
    Cascade,
    Subset,
}

/// What one fit works from.
struct Course {
    cases: Cases,
    market: Market,
    seed: u64,
}

impl Course {
    fn rows(&self) -> Vec<u32> {
        (0..self.cases.data.rows() as u32).collect()
    }
}

fn too_few_rows<E>(_: E) -> Error {
    Error::Data("there are too few rows of each class for `costly` to hold some back".into())
}

/// One algorithm's settings for two classes, and for more, where each round grows a tree for every class.
#[derive(Debug, Clone)]
struct Boosters([Boosting; 2]);

impl Boosters {
    fn new(name: &str, settings: &Settings) -> Result<Self> {
        let algorithm = Algorithm::named(name).filter(|&algorithm| algorithm != Algorithm::AdaBoost);
        let algorithm = algorithm.ok_or_else(|| {
            Error::Setting(format!(
                "`{name}` cannot judge; take depthwise, leafwise, oblivious, gbm or logitboost"
            ))
        })?;
        let booster = |defaults| Boosting::new(algorithm, Preset::Best, &settings.within(name).or(defaults));
        Ok(Self([
            booster(&[("trees", "500"), ("leaves", "127"), ("column_sample", "0.4")])?,
            booster(&[("trees", "60"), ("rate", "0.2"), ("leaves", "31"), ("column_sample", "0.5")])?,
        ]))
    }

    fn suited_to(&self, cases: &Cases) -> &Boosting {
        &self.0[usize::from(cases.data.classes > 2)]
    }
}

impl Costly {
    pub fn new(preset: Preset, settings: &Settings) -> Result<Self> {
        let amount = |key| settings.text(key).map(|_| settings.number(key, 0.0, 0.0..=1e12)).transpose();
        let (lambda, budget, cap) = (amount("lambda")?, amount("budget")?, amount("cap")?);
        if lambda.is_some() && budget.is_some() {
            return Err(Error::Setting(
                "give `lambda` or `budget`, not both: a budget sets the price".into(),
            ));
        }
        let agent =
            |is_over_trees| Training::new(is_over_trees, preset, settings).map(|own| Kind::Agent(own.into()));
        let usual = if preset == Preset::Paper { "network" } else { "trees" };
        let kind = match settings.choice(
            "policy",
            usual,
            &["trees", "network", "cascade", "subset"].map(|name| (name, name)),
        )? {
            "cascade" => Kind::Cascade,
            "subset" => Kind::Subset,
            form => agent(form == "trees")?,
        };
        Ok(Self {
            judges: Boosters::new(settings.text("judge").unwrap_or("leafwise"), settings)?,
            hides_missing: settings.flag("hide_missing", preset == Preset::Paper)?,
            specialists: settings.number("specialists", 6, 0..=16)?,
            cap: cap.unwrap_or(f32::INFINITY),
            groups: None,
            kind,
            lambda,
            budget,
        })
    }

    pub fn fit(&self, task: Task) -> Result<Buyer> {
        let market =
            Market::new(self.groups.as_deref(), task.data.features.width(), self.cap, self.hides_missing)?;
        self.check_limits(&market)?;
        let course = Course { cases: Cases::new(task), market, seed: task.seed };
        let mut buyer = match &self.kind {
            Kind::Agent(training) => training.fit(self, &course)?,
            Kind::Subset => self.fit_subset(&course)?,
            Kind::Cascade => self.fit_cascade(&course)?,
        };
        buyer.price = self.budget.map_or(buyer.price, |budget| buyer.price_for(AIM * budget));
        if matches!(&self.kind, Kind::Agent(training) if training.is_over_trees) {
            let specialists = self.fit_specialists(&course, &buyer)?;
            buyer.policy = buyer.policy.advised_by(specialists);
        }
        Ok(buyer)
    }

    fn check_limits(&self, market: &Market) -> Result<()> {
        let (cheapest, total) = (market.cheapest(), market.total());
        let has_free = market.owners().contains(&Owner::Free);
        let limits = [("budget", self.budget.unwrap_or(f32::MAX)), ("cap", self.cap)];
        let fault = if market.groups.is_empty() {
            "no feature has a cost between 0 and inf, so there is nothing to buy".into()
        } else if let Some((key, limit)) = limits.iter().find(|(_, limit)| *limit < cheapest && !has_free) {
            format!("`{key}={limit}` is impossible: no feature is free, and the cheapest costs {cheapest}")
        } else if let Some(budget) = self.budget.filter(|&budget| budget > total.min(self.cap) * (1.0 + 1e-6))
        {
            format!("`budget={budget}` is impossible: no row can spend more than {}", total.min(self.cap))
        } else {
            return Ok(());
        };
        Err(Error::Setting(fault))
    }

    fn buyer(&self, Course { cases, market, .. }: &Course, policy: Policy) -> Buyer {
        let (stakes, price) = (cases.stakes.clone(), self.price(market));
        Buyer { market: market.clone(), stakes, policy, price, demand: Vec::new(), history: Vec::new() }
    }

    /// Unless told, buying everything counts for three errors in a hundred rows; under a cap alone,
    /// for just enough that nothing is wasted.
    fn price(&self, market: &Market) -> f32 {
        let is_capped = self.cap.is_finite() && self.budget.is_none();
        self.lambda.unwrap_or(if is_capped { 0.003 } else { 0.03 } / market.total())
    }

    /// The prices that one policy learns to serve: from buying nearly all to buying nearly nothing.
    fn prices(&self, market: &Market) -> [f32; 2] {
        let price = self.price(market).max(1e-6 / market.total());
        [price.min(5e-4 / market.total()), price.max(0.5 / market.cheapest())]
    }

    fn demand(&self, market: &Market, mean_cost: impl Fn(f32) -> f32) -> Vec<(f32, f32)> {
        let [cheapest, dearest] = self.prices(market);
        // At the first price, no purchase can pay.
        trial::demand([cheapest, 4.0 * dearest], self.budget.map(|budget| AIM * budget), mean_cost)
    }

    /// A budget raises the price while it is overspent and lowers it while it is not, ever more gently.
    fn moved_price(&self, price: f32, cost: f32, progress: f32) -> f32 {
        let excess = |budget: f32| ((cost + 1e-6) / (AIM * budget + 1e-6)).ln().clamp(-0.7, 0.7);
        self.budget.map_or(price, |budget| price * (excess(budget) * (1.2 - progress)).exp())
    }

    /// What snapshots are compared by. Any within the budget beats any beyond it.
    fn shortfall(&self, check: Check, price: f32) -> f64 {
        f64::from(match self.budget {
            Some(budget) if check.cost > budget => 1e3 + check.cost,
            Some(_) => -check.reward - price * check.cost,
            None => -check.reward,
        })
    }
}
