//! What the agent sees of a row, what it may do, and how it values that.

use serde::{Deserialize, Serialize};

use super::judge::Opinion;
use super::market::{Cart, Market, Owner, Stock};
use crate::linear::Encoder;
use crate::network::Stack;
use crate::q::{Dueling, soft_log};
use crate::trees::Forest;

/// A dueling Q-network, with the boosters that it may leave the verdict to.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Agent {
    pub layout: Layout,
    pub stack: Stack,
    pub judges: Judges,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Judges {
    /// Gives the verdict on whatever has been bought. Without it the network names the class.
    pub masked: Option<Forest>,
    /// Gives the verdict when the agent buys everything at once.
    pub strong: Option<Forest>,
}

/// The meaning of the network's inputs and outputs.
///
/// The inputs are the features times the mask, then the mask; over trees, also the price, the risk
/// and the judge's probabilities. The outputs are the state's value and then the actions: the
/// answers (each class, or over trees only "stop"), the strong classifier, and each group.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Layout {
    pub encoder: Encoder,
    pub classes: usize,
    pub is_over_trees: bool,
    pub has_strong: bool,
    pub dueling: Dueling,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Action {
    Answer(usize),
    Strong,
    Buy(u32),
}

/// A layout made ready for one market.
pub(super) struct Game<'a> {
    pub layout: &'a Layout,
    pub market: &'a Market,
    /// For each group, its places among the encoded features.
    places: Vec<Vec<usize>>,
    /// One where an encoded feature is free, else zero.
    free: Vec<f32>,
    costs: Vec<f32>,
}

impl<'a> Game<'a> {
    pub fn new(layout: &'a Layout, market: &'a Market) -> Self {
        let (owners, mut places) = (market.owners(), vec![Vec::new(); market.groups.len()]);
        let owners: Vec<Owner> = layout.encoder.sources().map(|column| owners[column]).collect();
        for (place, owner) in owners.iter().enumerate() {
            if let Owner::Group(group) = *owner {
                places[group as usize].push(place);
            }
        }
        let free = owners.iter().map(|&owner| f32::from(owner == Owner::Free)).collect();
        Self { layout, market, places, free, costs: market.groups.iter().map(|group| group.cost).collect() }
    }

    pub fn answers(&self) -> usize {
        if self.layout.is_over_trees { 1 } else { self.layout.classes }
    }

    fn first_purchase(&self) -> usize {
        self.answers() + usize::from(self.layout.has_strong)
    }

    pub fn actions(&self) -> usize {
        self.first_purchase() + self.places.len()
    }

    pub fn action(&self, index: usize) -> Action {
        match index.checked_sub(self.first_purchase()) {
            Some(group) => Action::Buy(group as u32),
            None if index < self.answers() => Action::Answer(index),
            None => Action::Strong,
        }
    }

    /// The number of inputs that tell the judge's opinion.
    pub fn summary_width(&self) -> usize {
        if self.layout.is_over_trees { self.layout.classes + 3 } else { 0 }
    }

    pub fn inputs(&self) -> usize {
        self.free.len() + self.places.len() + self.summary_width()
    }

    /// Adds the inputs that tell `opinion` at a `price`.
    pub fn summarise(&self, opinion: &Opinion, price: f32, summary: &mut Vec<f32>) {
        // Buying pays about where the risk passes the price, so their ratio is given outright.
        let [risk, price] =
            [opinion.risk, price * self.market.cheapest().min(1e12)].map(|n| n.max(1e-9).ln());
        summary.extend([risk / 2.0 + 2.0, price / 2.0 + 2.5, ((risk - price) / 2.0).clamp(-3.0, 4.0)]);
        summary.extend(opinion.probabilities.iter().map(|p| 2.0 * p.sqrt() as f32));
    }

    /// Writes the state of `cart`, whose row is `encoded`.
    pub fn observe(&self, encoded: &[f32], cart: &Cart, summary: &[f32], state: &mut [f32]) {
        let (features, rest) = state.split_at_mut(self.free.len());
        let (mask, told) = rest.split_at_mut(self.places.len());
        features.iter_mut().zip(encoded).zip(&self.free).for_each(|((out, x), free)| *out = x * free + 0.0);
        mask.fill(0.0);
        for &group in &cart.bought {
            mask[group as usize] = 1.0;
            self.places[group as usize].iter().for_each(|&place| features[place] = encoded[place]);
        }
        told.copy_from_slice(summary);
    }

    /// Writes each action's reward from its cost alone, or minus infinity where it is barred.
    pub fn tolls(&self, cart: &Cart, tolls: &mut [f32]) {
        let (answers, purchases) = tolls.split_at_mut(self.first_purchase());
        answers.fill(0.0);
        if self.layout.has_strong {
            let rest = self.market.rest(cart);
            let is_open = rest <= self.market.spare(cart);
            answers[self.answers()] = if is_open { -cart.price * rest } else { f32::NEG_INFINITY };
        }
        let spare = self.market.spare(cart);
        for ((toll, &cost), &stock) in purchases.iter_mut().zip(&self.costs).zip(&cart.shelf) {
            let is_open = (stock == Stock::Offered) & (cost <= spare);
            *toll = std::hint::select_unpredictable(is_open, -cart.price * cost, f32::NEG_INFINITY);
        }
    }

    /// Turns the network's `outputs` into action values, which it returns.
    ///
    /// Over trees, the costs are known and nothing can be lost or saved beyond the judge's `risk`, so
    /// the network gives only shares of that risk. Its errors then shrink with the stakes.
    pub fn values<'o>(&self, outputs: &'o mut [f32], tolls: &[f32], risk: f32) -> &'o mut [f32] {
        self.layout.dueling.combine(outputs);
        let values = outputs[1..].iter_mut().zip(tolls);
        match self.layout.is_over_trees {
            true => values.for_each(|(value, toll)| *value = toll + risk * (*value - 1.0)),
            false => values.for_each(|(value, &toll)| *value += if toll > f32::MIN { 0.0 } else { toll }),
        }
        &mut outputs[1..]
    }
}

/// Raw scores from the values of naming each class. A value is minus the staked probability of all
/// the other classes, so their sum gives the total, and each one then gives its own share.
pub(super) fn margins_of(values: &[f32], margins: &mut [f32]) {
    let total = -values.iter().sum::<f32>() / (values.len() - 1) as f32;
    let log_share = |class: usize| soft_log(f64::from(values[class] + total)) as f32;
    match margins {
        [margin] => *margin = log_share(1) - log_share(0),
        _ => margins.iter_mut().enumerate().for_each(|(class, margin)| *margin = log_share(class)),
    }
}
