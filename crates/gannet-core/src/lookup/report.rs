//! How a policy did on the rows held out.

use gannet_learn::metrics::Ranking;
use serde::Serialize;

/// How one way of deciding did on the rows held out.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Measures {
    /// The mean cost of a URL.
    pub mean_cost: f64,
    /// The share of URLs with any look-up.
    pub looked_up: f64,
    /// Wrong verdicts.
    pub errors: usize,
    /// The malicious URLs among those with a wrong verdict.
    pub misses: usize,
    /// The recall when the threshold is moved to 1% false alarms.
    pub recall_at_1_percent: f64,
}

/// The policy at one budget.
#[derive(Debug, Clone, Serialize)]
pub struct Trial {
    /// The budget.
    pub budget: f32,
    /// The agent, deciding at even odds.
    pub agent: Measures,
    /// A confidence cascade under the same judge, which spends as much.
    pub cascade: Measures,
    /// Whether the policy leaves this budget to the cascade, which did better here and above.
    pub by_cascade: bool,
    /// The policy under the URL model's own false-alarm budget, as `scan` runs it.
    pub scan: Measures,
}

/// A cross-validation by registered domain.
#[derive(Debug, Clone, Serialize)]
pub struct PolicyReport {
    /// The rows, each of which was held out once.
    pub rows: usize,
    /// How many are malicious.
    pub malicious: usize,
    /// The look-up columns that were learned from.
    pub columns: Vec<String>,
    /// The same booster refitted without look-ups, deciding at even odds.
    pub offline: Measures,
    /// The URL model under its own false-alarm budget.
    pub offline_scan: Measures,
    /// The policy at rising budgets, the last of which buys everything.
    pub trials: Vec<Trial>,
}

/// A row's lead over its threshold, what was spent on it, and whether it is malicious.
pub(super) type Outcome = (f32, f32, bool);

impl Measures {
    pub(super) fn new(outcomes: &[Outcome]) -> Self {
        let count = |is_so: fn(&Outcome) -> bool| outcomes.iter().filter(|outcome| is_so(outcome)).count();
        let ranking =
            Ranking::new(outcomes.iter().map(|&(lead, _, is_malicious)| (lead.into(), is_malicious)));
        Self {
            mean_cost: spent(outcomes) / outcomes.len() as f64,
            looked_up: count(|&(_, cost, _)| cost > 0.0) as f64 / outcomes.len() as f64,
            errors: count(|&(lead, _, is_malicious)| (lead > 0.0) != is_malicious),
            misses: count(|&(lead, _, is_malicious)| lead <= 0.0 && is_malicious),
            recall_at_1_percent: ranking.map_or(f64::NAN, |ranking| ranking.recall_at(0.01).recall),
        }
    }
}

pub(super) fn spent(outcomes: &[Outcome]) -> f64 {
    outcomes.iter().map(|&(_, cost, _)| f64::from(cost)).sum()
}
