//! Boosters for the commonest sets of purchases. On its own columns each is a little more often
//! right than the one booster for every mask, so it has the last word on a row that ends there.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::buyer::Buyer;
use super::market::Cart;
use super::trial::Sample;
use super::{Costly, Course, PRICED_ROWS};
use crate::Result;
use crate::trees::Forest;

/// With more groups, rows end in too many ways.
const MOST_GROUPS: usize = 4;

/// The share of rows that must end with a set for it to get a booster.
const LEAST_SHARE: f32 = 0.005;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Specialist {
    pub groups: Vec<u32>,
    pub forest: Forest,
}

impl Specialist {
    pub fn suits(&self, cart: &Cart) -> bool {
        cart.bought.len() == self.groups.len() && cart.bought.iter().all(|group| self.groups.contains(group))
    }
}

impl Costly {
    pub(super) fn fit_specialists(&self, course: &Course, buyer: &Buyer) -> Result<Vec<Specialist>> {
        let Course { cases, market, .. } = course;
        if market.groups.len() > MOST_GROUPS {
            return Ok(Vec::new());
        }
        let rows = course.rows();
        let sample = cases.data.features.select(&Sample::new(cases, &rows, PRICED_ROWS).rows);
        let mut counts = BTreeMap::<Vec<u32>, usize>::new();
        // The judge is surer of these rows than it will be of new ones, so it needs a lower price to buy as much.
        for mut cart in buyer.shop_through(&sample, buyer.price / 4.0).carts {
            cart.bought.sort_unstable();
            *counts.entry(cart.bought).or_default() += 1;
        }
        let mut common: Vec<_> = counts
            .into_iter()
            .filter(|(_, count)| *count as f32 >= LEAST_SHARE * sample.rows() as f32)
            .collect();
        common.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let fit = |(groups, _): (Vec<u32>, usize)| {
            let forest = cases
                .fit_fixed(self.judges.suited_to(cases), market, &rows, |group| groups.contains(&group))?;
            Ok(Specialist { groups, forest })
        };
        common.into_iter().take(self.specialists).map(fit).collect()
    }
}
