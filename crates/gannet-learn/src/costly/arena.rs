//! Many environments at once, which play episodes for the replay.

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rand_pcg::Pcg64Mcg;

use super::agent::{Action, Game, Judges};
use super::judge::{Cases, Opinions};
use super::market::Cart;

use crate::network::{Inputs, Stack};
use crate::q::Replay;
use crate::simd::place_of_highest;

/// How far a judge's reward is the error that it expects, which is steady, and not the error that
/// it makes, which is true.
const TRUST: f32 = 0.5;

/// What was done in one state.
#[derive(Debug, Clone, Copy)]
pub(super) struct Move {
    pub action: u32,
    /// The chance that it had of being played.
    pub chance: f32,
    /// One where there is no judge.
    pub risk: f32,
    /// The reward for stopping, where there is a judge.
    pub stop_reward: f32,
}

#[derive(Debug, Clone)]
pub(super) struct Episode {
    /// As it was at the start.
    pub cart: Cart,
    pub moves: Vec<Move>,
    /// The judge's opinion before each move.
    pub summaries: Vec<f32>,
}

/// What all arenas of one training share.
pub(super) struct World<'a> {
    pub game: Game<'a>,
    pub cases: &'a Cases,
    pub encoded: Inputs,
    /// For each row, the reward for asking a strong classifier that has not learned it.
    pub strong_rewards: Vec<f32>,
    /// The range that each episode's price is drawn from.
    pub prices: [f32; 2],
}

/// Environments over some rows, with judges that have not learned those rows.
pub(super) struct Arena<'a> {
    judges: &'a Judges,
    rows: &'a [u32],
    frequencies: WeightedIndex<f64>,
    playing: Vec<(Cart, Episode)>,
}

impl<'a> Arena<'a> {
    pub fn new(
        world: &World,
        judges: &'a Judges,
        rows: &'a [u32],
        count: usize,
        random: &mut Pcg64Mcg,
    ) -> Self {
        let weights = rows.iter().map(|&row| f64::from(world.cases.data.weights[row as usize]));
        let frequencies = WeightedIndex::new(weights).expect("an arena has rows, and all have weight");
        let mut arena = Self { judges, rows, frequencies, playing: Vec::new() };
        arena.playing = (0..count).map(|_| arena.deal(world, random)).collect();
        arena
    }

    pub fn deal(&self, world: &World, random: &mut Pcg64Mcg) -> (Cart, Episode) {
        let [cheapest, dearest] = world.prices;
        let price =
            if cheapest < dearest { cheapest * (dearest / cheapest).powf(random.random()) } else { dearest };
        let row = self.rows[random.sample(&self.frequencies)];
        let cart = world.game.market.cart(&world.cases.data.features, row, price);
        (cart.clone(), Episode { cart, moves: Vec::new(), summaries: Vec::new() })
    }

    /// Takes one step in every environment: a random one with the chance `epsilon`, else the best.
    pub fn step(
        &mut self,
        world: &World,
        stack: &Stack,
        epsilon: f32,
        random: &mut Pcg64Mcg,
        replay: &mut Replay<Episode>,
    ) {
        let World { game, cases, .. } = world;
        let opinions = self.judges.masked.as_ref().map(|judge| {
            let carts: Vec<&Cart> = self.playing.iter().map(|(cart, _)| cart).collect();
            Opinions::new(judge, &game.market.seen(&cases.data.features, &carts))
        });
        let mut states = Inputs::zeros(self.playing.len(), game.inputs());
        for (at, ((cart, episode), state)) in self.playing.iter_mut().zip(states.rows_mut()).enumerate() {
            let (mut next, told) =
                (Move { action: 0, chance: 1.0, risk: 1.0, stop_reward: 0.0 }, episode.summaries.len());
            if let Some(opinion) = opinions.as_ref().map(|opinions| opinions.get(at, &cases.stakes)) {
                game.summarise(&opinion, cart.price, &mut episode.summaries);
                next.risk = opinion.risk;
                next.stop_reward =
                    (1.0 - TRUST) * cases.reward(cart.row, opinion.class) - TRUST * opinion.risk;
            }
            game.observe(world.encoded.row(cart.row), cart, &episode.summaries[told..], state);
            episode.moves.push(next);
        }

        let (mut outputs, mut tolls) = (stack.predict_all(&states), vec![0.0; game.actions()]);
        for (at, outputs) in outputs.chunks_mut(stack.outputs()).enumerate() {
            let (cart, episode) = &mut self.playing[at];
            let next = episode.moves.last_mut().expect("a move was just begun");
            game.tolls(cart, &mut tolls);
            let best = place_of_highest(game.values(outputs, &tolls, next.risk));
            let mut open = (0..tolls.len()).filter(|&action| tolls[action].is_finite());
            let choices = tolls.iter().filter(|&&toll| toll > f32::MIN).count();
            let explored = (random.random::<f32>() < epsilon)
                .then(|| open.nth(random.random_range(0..choices as u32) as usize));
            let action = explored.flatten().unwrap_or(best);
            (next.action, next.chance) = (action as u32, chance(epsilon, choices, action == best));
            match game.action(action) {
                Action::Buy(group) => game.market.buy(cart, group),
                _ => {
                    let fresh = self.deal(world, random);
                    replay.push(std::mem::replace(&mut self.playing[at], fresh).1);
                }
            }
        }
    }
}

/// The chance of one of `choices` actions under an ε-greedy policy.
pub(super) fn chance(epsilon: f32, choices: usize, is_best: bool) -> f32 {
    epsilon / choices as f32 + if is_best { 1.0 - epsilon } else { 0.0 }
}
