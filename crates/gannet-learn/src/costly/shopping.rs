//! Buying as a step function, so that a caller can fetch many rows' features together.

use super::agent::{Action, Game, Judges, Layout, margins_of};
use super::buyer::Buyer;
use super::judge::Opinions;
use super::market::{Cart, Market, Stock};
use super::rivals::Stage;
use super::specialists::Specialist;
use crate::Matrix;
use crate::metrics::argmax;
use crate::network::{Inputs, Stack};
use crate::simd::place_of_highest;

/// A row's request for a group.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Want {
    /// The row.
    pub row: usize,
    /// The group's position in [`Buyer::groups`].
    pub group: usize,
}

/// A policy as borrowed parts, so that training can try one with other judges.
#[derive(Clone, Copy)]
pub(super) enum Shopper<'b> {
    Agent(&'b Layout, &'b Stack, &'b Judges),
    Cascade(&'b [Stage]),
}

/// Rows on their way to a verdict.
///
/// ```
/// # use gannet_learn::{Dataset, Learner, Matrix, Model};
/// let truth = Matrix::from_columns(vec![(0..400).map(|row| row as f32).collect()]);
/// let data = Dataset::new(truth.clone(), (0..400).map(|row| u32::from(row >= 200)).collect());
/// let Model::Buyer(buyer) = Learner::with("costly", &["policy=cascade"])?.fit(&data, 0)? else { panic!() };
///
/// let mut known = Matrix::from_columns(vec![vec![f32::NAN; 400]]);
/// let mut shopping = buyer.shop(&known, buyer.price());
/// while let wants = shopping.step(&known) && !wants.is_empty() {
///     wants.iter().for_each(|want| known.set(want.row, 0, truth.row(want.row)[0]));
/// }
/// assert!(shopping.margins()[0] < 0.0 && shopping.margins()[399] > 0.0);
/// # Ok::<(), gannet_learn::Error>(())
/// ```
pub struct Shopping<'b> {
    shopper: Shopper<'b>,
    specialists: &'b [Specialist],
    market: &'b Market,
    stakes: &'b [f32],
    pub(super) carts: Vec<Cart>,
    /// The carts without a verdict.
    open: Vec<usize>,
    /// For each cart, the booster that gives its verdict, unless the network does.
    deciders: Vec<Option<usize>>,
    steps: usize,
    margins: Vec<f32>,
}

/// Rows that one pass takes, which bounds the memory of a step.
const PASS: usize = 8192;

impl<'b> Shopping<'b> {
    pub(super) fn new(buyer: &'b Buyer, carts: impl Iterator<Item = Cart>) -> Self {
        let shopping = Self::by(buyer.policy.shopper(), &buyer.market, &buyer.stakes, carts.collect());
        Self { specialists: buyer.policy.specialists(), ..shopping }
    }

    pub(super) fn by(shopper: Shopper<'b>, market: &'b Market, stakes: &'b [f32], carts: Vec<Cart>) -> Self {
        let (rows, outputs) = (carts.len(), if stakes.len() == 2 { 1 } else { stakes.len() });
        let (open, deciders, margins) = ((0..rows).collect(), vec![None; rows], vec![0.0; rows * outputs]);
        Self { shopper, specialists: &[], market, stakes, carts, open, deciders, steps: 0, margins }
    }

    /// Takes a group off sale for one row. Its columns stay missing there.
    pub fn withhold(&mut self, row: usize, group: usize) {
        let stock = &mut self.carts[row].shelf[group];
        *stock = if *stock == Stock::Bought { Stock::Bought } else { Stock::Withheld };
    }

    /// Returns what rows want next, or nothing once all have a verdict. Before the next step,
    /// `features` must get the wanted columns; one that cannot be had stays NaN.
    pub fn step(&mut self, features: &Matrix) -> Vec<Want> {
        let mut wants = Vec::new();
        while wants.is_empty() && !self.open.is_empty() {
            for pass in std::mem::take(&mut self.open).chunks(PASS) {
                let before: Vec<usize> = pass.iter().map(|&at| self.carts[at].bought.len()).collect();
                match self.shopper {
                    Shopper::Agent(layout, stack, judges) => self.act(features, pass, layout, stack, judges),
                    Shopper::Cascade(stages) => self.descend(features, pass, stages),
                }
                for (&row, before) in pass.iter().zip(before) {
                    let new = &self.carts[row].bought[before..];
                    wants.extend(new.iter().map(|&group| Want { row, group: group as usize }));
                }
            }
            self.steps += 1;
        }
        wants
    }

    /// Raw scores, row after row, once every row has its verdict.
    pub fn margins(&self) -> &[f32] {
        &self.margins
    }

    /// The groups that a row has bought, in order.
    pub fn bought(&self, row: usize) -> impl Iterator<Item = usize> {
        self.carts[row].bought.iter().map(|&group| group as usize)
    }

    /// What a row has spent.
    pub fn cost(&self, row: usize) -> f32 {
        self.carts[row].spent
    }

    /// The class of a row's verdict.
    pub fn class(&self, row: usize) -> usize {
        match self.stakes.len() {
            2 => usize::from(self.margins[row] > 0.0),
            classes => argmax(&self.margins[row * classes..][..classes]),
        }
    }

    /// Which of [`Buyer::forests`] gave a row's verdict.
    pub(crate) fn decider(&self, row: usize) -> Option<usize> {
        self.deciders[row]
    }

    /// For each column, whether a row has seen it.
    pub(crate) fn sight(&self, row: usize) -> Vec<bool> {
        self.market.owners().iter().map(|owner| owner.is_seen(|group| self.carts[row].has(group))).collect()
    }

    fn seen(&self, features: &Matrix, pass: &[usize]) -> Matrix {
        self.market.seen(features, &pass.iter().map(|&at| &self.carts[at]).collect::<Vec<_>>())
    }

    fn verdict(&mut self, at: usize) -> &mut [f32] {
        let outputs = self.margins.len() / self.carts.len();
        &mut self.margins[at * outputs..][..outputs]
    }

    fn decide(&mut self, at: usize, decider: usize, opinions: &Opinions, position: usize) {
        self.deciders[at] = Some(decider);
        let verdict = self.verdict(at);
        verdict.copy_from_slice(&opinions.margins[position * verdict.len()..][..verdict.len()]);
    }

    fn act(&mut self, features: &Matrix, pass: &[usize], layout: &Layout, stack: &Stack, judges: &Judges) {
        let strong_place = usize::from(judges.masked.is_some());
        let (paid_up, pass): (Vec<usize>, Vec<usize>) =
            pass.iter().partition(|&&at| self.deciders[at].is_some());
        if let Some(strong) = judges.strong.as_ref().filter(|_| !paid_up.is_empty()) {
            let opinions = Opinions::new(strong, &self.seen(features, &paid_up));
            paid_up
                .iter()
                .enumerate()
                .for_each(|(position, &at)| self.decide(at, strong_place, &opinions, position));
        }

        let (game, seen) = (Game::new(layout, self.market), self.seen(features, &pass));
        let opinions = judges.masked.as_ref().map(|judge| Opinions::new(judge, &seen));
        let encoded = Inputs::new(&layout.encoder, &seen);
        let (mut states, mut risks) = (Inputs::zeros(pass.len(), game.inputs()), vec![1.0; pass.len()]);
        let mut summary = Vec::new();
        for (position, (&at, state)) in pass.iter().zip(states.rows_mut()).enumerate() {
            summary.clear();
            if let Some(opinion) = opinions.as_ref().map(|opinions| opinions.get(position, self.stakes)) {
                game.summarise(&opinion, self.carts[at].price, &mut summary);
                risks[position] = opinion.risk;
            }
            game.observe(encoded.row(position as u32), &self.carts[at], &summary, state);
        }
        let (mut outputs, mut tolls) = (stack.predict_all(&states), vec![0.0; game.actions()]);
        for (position, (&at, outputs)) in pass.iter().zip(outputs.chunks_mut(stack.outputs())).enumerate() {
            game.tolls(&self.carts[at], &mut tolls);
            let values = game.values(outputs, &tolls, risks[position]);
            // Only the answers are sure to be open, should the values be NaN.
            let best = Some(place_of_highest(values)).filter(|&best| tolls[best].is_finite()).unwrap_or(0);
            match (game.action(best), &opinions) {
                (Action::Answer(_), Some(opinions)) => self.decide(at, 0, opinions, position),
                (Action::Answer(_), None) => margins_of(&values[..game.answers()], self.verdict(at)),
                (Action::Buy(group), _) => self.buy(at, [group]),
                (Action::Strong, _) => {
                    self.deciders[at] = Some(strong_place);
                    self.buy(at, 0..self.market.groups.len() as u32);
                }
            }
        }
        self.consult(features, &pass, strong_place + usize::from(judges.strong.is_some()));
    }

    /// Lets the specialists, which are the deciders from `first` on, overrule the masked judge.
    fn consult(&mut self, features: &Matrix, pass: &[usize], first: usize) {
        for (specialist, decider) in self.specialists.iter().zip(first..) {
            let is_own = |&at: &usize| self.deciders[at] == Some(0) && specialist.suits(&self.carts[at]);
            let own: Vec<usize> = pass.iter().copied().filter(is_own).collect();
            let opinions = Opinions::new(&specialist.forest, &self.seen(features, &own));
            own.iter().enumerate().for_each(|(position, &at)| self.decide(at, decider, &opinions, position));
        }
    }

    /// Buys those of `groups` that are on offer, and keeps the cart open.
    fn buy(&mut self, at: usize, groups: impl IntoIterator<Item = u32>) {
        for group in groups {
            if self.market.can_buy(&self.carts[at], group as usize) {
                self.market.buy(&mut self.carts[at], group);
            }
        }
        self.open.push(at);
    }

    fn descend(&mut self, features: &Matrix, pass: &[usize], stages: &[Stage]) {
        let Some(reached) = self.steps.checked_sub(1) else {
            return pass.iter().for_each(|&at| self.buy(at, stages[0].groups.iter().copied()));
        };
        let opinions = Opinions::new(&stages[reached].forest, &self.seen(features, pass));
        for (position, &at) in pass.iter().enumerate() {
            let (risk, cart) = (opinions.get(position, self.stakes).risk, &self.carts[at]);
            let is_worth = |next: &&Stage| {
                risk * next.promise > cart.price
                    && next.groups.iter().any(|&group| self.market.can_buy(cart, group as usize))
            };
            match stages.get(reached + 1).filter(is_worth) {
                Some(next) => self.buy(at, next.groups.iter().copied()),
                None => self.decide(at, reached, &opinions, position),
            }
        }
    }
}
