//! One gradient update: replayed episodes as a batch, and its loss against Retrace targets.

use std::ops::Range;

use rand::RngExt;
use rayon::prelude::*;

use super::agent::Action;
use super::arena::{Episode, World, chance};
use super::market::Cart;

use crate::network::{Inputs, Stack, Tiles};
use crate::q::{Replay, Traced, retrace};
use crate::random::{generator, mix};
use crate::simd::place_of_highest;

/// One replayed state.
#[derive(Debug, Clone, Copy, Default)]
struct Turn {
    row: u32,
    action: u32,
    chance: f32,
    risk: f32,
    stop_reward: f32,
    sequel: Sequel,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum Sequel {
    #[default]
    Ends,
    Follows,
    /// The episode goes on outside the batch, so this state only lends its value to those before.
    Cut,
}

/// A batch in shards. No episode crosses from one shard to the next, so a shard's one forward pass
/// serves both for choosing each next action and for the gradient.
pub(super) struct Lesson {
    pub states: Inputs,
    turns: Vec<Turn>,
    tolls: Vec<f32>,
    shard: usize,
    /// The target network's outputs for the states that follow another, and where each one's lie.
    frozen: Vec<f32>,
    frozen_at: Vec<u32>,
}

/// What the loss depends on besides the batch.
#[derive(Clone, Copy)]
pub(super) struct Teaching {
    /// The target policy's chance of a random action.
    pub epsilon: f32,
    /// Whether every state teaches all answers, whose rewards are known without trying them.
    pub all_answers: bool,
}

impl Lesson {
    pub fn new(world: &World, rows: usize, shard: usize) -> Self {
        Self {
            states: Inputs::zeros(rows, world.game.inputs()),
            turns: vec![Turn::default(); rows],
            tolls: vec![0.0; rows * world.game.actions()],
            shard,
            frozen: Vec::new(),
            frozen_at: vec![0; rows],
        }
    }

    /// Fills the batch with whole episodes where they fit. `price` replaces the episodes' own.
    pub fn replay(
        &mut self,
        world: &World,
        replay: &Replay<Episode>,
        price: Option<f32>,
        target: &Stack,
        seed: u64,
    ) {
        let (game, told) = (&world.game, world.game.summary_width());
        self.fill(world, seed, |random, room, write| {
            let Episode { cart, moves, summaries } = replay.draw(random);
            let first = random.random_range(0..=moves.len().saturating_sub(room) as u32) as usize;
            let mut cart = Cart { price: price.unwrap_or(cart.price), ..cart.clone() };
            for (index, played) in moves.iter().enumerate().take(first + room) {
                let sequel = match index + 1 {
                    next if next == moves.len() => Sequel::Ends,
                    next if next == first + room => Sequel::Cut,
                    _ => Sequel::Follows,
                };
                if index >= first {
                    let super::arena::Move { action, chance, risk, stop_reward } = *played;
                    let turn = Turn { row: cart.row, action, chance, risk, stop_reward, sequel };
                    write(&cart, &summaries[index * told..][..told], turn);
                }
                if let Action::Buy(group) = game.action(played.action as usize) {
                    game.market.buy(&mut cart, group);
                }
            }
        });
        let following: Vec<u32> = (1..self.turns.len() as u32)
            .filter(|&at| self.turns[at as usize - 1].sequel == Sequel::Follows)
            .collect();
        following.iter().zip(0..).for_each(|(&at, place)| self.frozen_at[at as usize] = place);
        self.frozen = target.predict(&self.states, &following);
    }

    /// Fills the batch with rows under random masks, for pre-training the answers.
    pub fn mask(&mut self, world: &World, deal: impl Fn(&mut rand_pcg::Pcg64Mcg) -> Cart + Sync, seed: u64) {
        let market = world.game.market;
        self.fill(world, seed, |random, _, write| {
            let (mut cart, share) = (deal(random), random.random::<f32>().powi(3));
            for group in 0..market.groups.len() {
                if random.random::<f32>() < share && market.can_buy(&cart, group) {
                    market.buy(&mut cart, group as u32);
                }
            }
            write(&cart, &[], Turn { row: cart.row, risk: 1.0, ..Turn::default() });
        });
    }

    /// Calls `more` with the room that is left in a shard, until every shard is full.
    fn fill(
        &mut self,
        world: &World,
        seed: u64,
        more: impl Fn(&mut rand_pcg::Pcg64Mcg, usize, &mut dyn FnMut(&Cart, &[f32], Turn)) + Sync,
    ) {
        let (width, actions) = (world.game.inputs(), world.game.actions());
        let parts = self.states.values_mut().par_chunks_mut(self.shard * width);
        let parts = parts.zip(self.tolls.par_chunks_mut(self.shard * actions));
        parts.zip(self.turns.par_chunks_mut(self.shard)).enumerate().for_each(
            |(shard, ((states, tolls), turns))| {
                let (mut random, mut at) = (generator(mix(seed, shard as u64)), 0);
                while at < turns.len() {
                    more(&mut random, turns.len() - at, &mut |cart, summary, turn| {
                        world.game.observe(
                            world.encoded.row(cart.row),
                            cart,
                            summary,
                            &mut states[at * width..][..width],
                        );
                        world.game.tolls(cart, &mut tolls[at * actions..][..actions]);
                        turns[at] = turn;
                        at += 1;
                    });
                }
            },
        );
    }

    /// The reward of an `action` in the state `at`.
    fn reward(&self, world: &World, at: usize, action: usize) -> f32 {
        let turn = &self.turns[at];
        self.tolls[at * world.game.actions() + action]
            + match world.game.action(action) {
                Action::Answer(_) if world.game.layout.is_over_trees => turn.stop_reward,
                Action::Answer(class) => world.cases.reward(turn.row, class),
                Action::Strong => world.strong_rewards[turn.row as usize],
                Action::Buy(_) => 0.0,
            }
    }

    /// The squared error of one shard, whose slopes it writes.
    pub fn loss(&self, world: &World, teaching: Teaching, shard: Range<usize>, tiles: Tiles) -> f32 {
        let (game, actions) = (&world.game, world.game.actions());
        let (mut outputs, mut frozen) = (tiles.outputs(), vec![0.0; actions + 1]);
        let raw = if game.layout.dueling == crate::q::Dueling::Max { outputs.clone() } else { Vec::new() };
        let trace = |(at, outputs): (usize, &mut [f32])| {
            let (turn, tolls) = (&self.turns[at], &self.tolls[at * actions..][..actions]);
            let (action, online) = (turn.action as usize, game.values(outputs, tolls, turn.risk));
            let goes_on = turn.sequel == Sequel::Follows;
            let mut traced = Traced { reward: self.reward(world, at, action), goes_on, ..Traced::default() };
            if at > shard.start && self.turns[at - 1].sequel == Sequel::Follows {
                frozen.copy_from_slice(
                    &self.frozen[self.frozen_at[at] as usize * (actions + 1)..][..actions + 1],
                );
                // Double Q-learning: the online network chooses, and the target network values.
                let (best, values) = (place_of_highest(online), game.values(&mut frozen, tolls, turn.risk));
                let (choices, sum) = open_total(values);
                traced.expected =
                    (1.0 - teaching.epsilon) * values[best] + teaching.epsilon * sum / choices as f32;
                traced.taken = values[action];
                if turn.sequel != Sequel::Cut {
                    traced.ratio = chance(teaching.epsilon, choices, action == best) / turn.chance;
                }
            }
            traced
        };
        let steps: Vec<Traced> = shard.clone().zip(outputs.chunks_mut(actions + 1)).map(trace).collect();

        let (mut slopes, mut loss) = (vec![0.0; outputs.len()], 0.0);
        let rows = outputs.chunks(actions + 1).zip(slopes.chunks_mut(actions + 1));
        for ((at, target), (outputs, slopes)) in shard.clone().zip(retrace(&steps)).zip(rows) {
            let turn = &self.turns[at];
            // Dividing by the risk lets sure rows count for less, but not for nothing.
            let scale = 2.0 / self.turns.len() as f32;
            let mut teach = |action: usize, target: f32, share: f32| {
                let error = outputs[action + 1] - target;
                slopes[action + 1] = scale * share * error;
                loss += scale * share * error * error / turn.risk;
            };
            if teaching.all_answers {
                let share = 1.0 / (game.answers() as f32).sqrt();
                (0..game.answers()).for_each(|answer| teach(answer, self.reward(world, at, answer), share));
            }
            if turn.sequel != Sequel::Cut && (turn.action as usize >= game.answers() || !teaching.all_answers)
            {
                teach(turn.action as usize, target, 1.0);
            }
            let first = (at - shard.start) * (actions + 1);
            game.layout.dueling.spread(raw.get(first..first + actions + 1).unwrap_or(outputs), slopes);
        }
        tiles.set_slopes(&slopes);
        loss
    }
}

/// How many actions are open, and the sum of their values. It sets the others to zero.
fn open_total(values: &mut [f32]) -> (usize, f32) {
    let count = values.iter().filter(|&&value| value > f32::MIN).count();
    values
        .iter_mut()
        .for_each(|value| *value = f32::from_bits(value.to_bits() * u32::from(*value > f32::MIN)));
    (count, crate::simd::sum(values))
}
