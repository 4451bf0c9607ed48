//! Trying a policy on rows that its judges have not learned from.

use super::buyer::Check;
use super::judge::Cases;
use super::market::Market;
use super::shopping::{Shopper, Shopping};
use crate::random::mix;

/// Rows that stand for a larger set, each with the weight that it stands for.
pub(super) struct Sample {
    pub rows: Vec<u32>,
    pub weights: Vec<f32>,
}

impl Sample {
    /// About `most` of `rows`. One that is heavy enough is always taken.
    pub fn new(cases: &Cases, rows: &[u32], most: usize) -> Self {
        let heft = |row: u32| f64::from(cases.weight(row)).sqrt();
        let unit = if rows.len() > most {
            rows.iter().map(|&row| heft(row)).sum::<f64>() / most as f64
        } else {
            0.0
        };
        let draw = |&row: &u32| {
            let chance = (heft(row) / unit).min(1.0);
            let is_taken = (mix(0, row.into()) as f64) < chance * u64::MAX as f64;
            is_taken.then(|| (row, cases.data.weights[row as usize] / chance as f32))
        };
        let (rows, weights) = rows.iter().filter_map(draw).unzip();
        Self { rows, weights }
    }
}

/// How shoppers do at a `price`, each on its own sample.
pub(super) fn try_out(cases: &Cases, market: &Market, parts: &[(Shopper, &Sample)], price: f32) -> Check {
    let (mut sums, features) = ([0.0f64; 4], &cases.data.features);
    for &(shopper, Sample { rows, weights }) in parts {
        let carts = rows.iter().map(|&row| market.cart(features, row, price)).collect();
        let mut shopping = Shopping::by(shopper, market, &cases.stakes, carts);
        while !shopping.step(features).is_empty() {}
        for (at, (&row, &weight)) in rows.iter().zip(weights).enumerate() {
            let (reward, cost) = (cases.reward(row, shopping.class(at)), shopping.cost(at));
            let parts = [1.0, reward - price * cost, f32::from(reward == 0.0), cost];
            sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += f64::from(weight * part));
        }
    }
    let [_, reward, accuracy, cost] = sums.map(|sum| (sum / sums[0].max(1e-30)) as f32);
    Check { update: 0, reward, accuracy, cost }
}

/// Falling prices from `dearest` to `cheapest`, each with its `mean_cost`, made never to fall. They
/// lie closest together around the `budget`.
pub(super) fn demand(
    [cheapest, dearest]: [f32; 2],
    budget: Option<f32>,
    mean_cost: impl Fn(f32) -> f32,
) -> Vec<(f32, f32)> {
    const PRICES: i32 = 14;
    const HALVINGS: usize = 4;
    let ratio = (cheapest / dearest).powf(1.0 / (PRICES - 1) as f32);
    let prices = (0..PRICES).map(|step| dearest * ratio.powi(step));
    let mut demand: Vec<(f32, f32)> = prices.map(|price| (price, mean_cost(price))).collect();
    for budget in budget.iter().cycle().take(HALVINGS) {
        if let Some(over @ 1..) = demand.iter().position(|(_, cost)| cost > budget) {
            let price = (demand[over - 1].0 * demand[over].0).sqrt();
            demand.insert(over, (price, mean_cost(price)));
        }
    }
    (1..demand.len()).for_each(|at| demand[at].1 = demand[at].1.max(demand[at - 1].1));
    demand
}
