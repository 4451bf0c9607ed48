//! DQN and double DQN as classifiers of lopsided data (Maci et al., 2023).

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::core::{Exploration, Replay, Target, soft_log};
use super::environment::{Environment, Step};
use crate::learner::Task;
use crate::linear::{Encoder, Scaling};
use crate::metrics::argmax;
use crate::network::{Inputs, Lanes, Network, Optimizing, Snapshot, Stack, Trainer, validation_split};
use crate::random::{generator, mix};
use crate::{Preset, Result, Settings};

/// Updates whose batches are drawn, and whose target values are worked out, together.
const STRETCH: usize = 100;
const COLLECT_EVERY: usize = 500;
const COLLECTED_STEPS: usize = 2000;
/// A row should be replayed with every action, however few rows there are.
const SMALLEST_REPLAY: usize = 4096;

#[derive(Debug, Clone)]
pub(crate) struct QLearning {
    is_double: bool,
    hidden: Vec<usize>,
    dropout: f32,
    /// Zero chooses by the number of rows.
    updates: usize,
    batch: usize,
    discount: f32,
    widest_gap: f64,
    target_every: usize,
    /// The replay's size, in passes over the rows.
    replay: usize,
    exploration: Exploration,
    validation: f64,
    patience: usize,
    scaling: Scaling,
    optimizing: Optimizing,
}

impl QLearning {
    pub fn new(is_double: bool, preset: Preset, settings: &Settings) -> Result<Self> {
        let is_paper = preset == Preset::Paper;
        let optimizing = if is_paper {
            Optimizing::adam(2.5e-4)
        } else {
            Optimizing { anneal: true, weight_decay: 0.3, ..Optimizing::adam(1e-3) }
        };
        Ok(Self {
            is_double,
            hidden: settings.sizes("hidden", &[256, 256])?,
            dropout: settings.number("dropout", 0.0, 0.0..=0.95)?,
            updates: settings.number("updates", if is_paper { 100_000 } else { 0 }, 1..=1 << 30)?,
            batch: settings.number("batch", 128, 2..=1 << 16)?,
            discount: settings.number("discount", 0.1, 0.0..=0.999)?,
            widest_gap: settings.number("widest_gap", if is_paper { 1e9 } else { 5.0 }, 1.0..=1e9)?,
            target_every: settings.number("target_every", 800, 1..=1 << 30)?,
            replay: settings.number("replay", if is_paper { 1 } else { 8 }, 1..=64)?,
            exploration: Exploration {
                floor: settings.number("epsilon", 0.5, 0.0..=1.0)?,
                updates: settings.number("explore_for", 10_000, 1..=1 << 30)?,
            },
            validation: settings.number("validation", 0.1, 0.0..=0.5)?,
            patience: settings.number("patience", if is_paper { 0 } else { 25 }, 0..=100_000)?,
            scaling: settings.choice(
                "scaling",
                if is_paper { Scaling::MinMax } else { Scaling::Log },
                Scaling::NAMED,
            )?,
            optimizing: Optimizing { clip: 1.0, ..optimizing }.with(settings)?,
        })
    }

    pub fn fit(&self, task: Task) -> Result<Network> {
        const CHECKS: usize = 50;
        let Task { data, weights, seed, .. } = task;
        let encoder = Encoder::fit(data, weights, self.scaling);
        let inputs = Inputs::new(&encoder, &data.features);
        let (rows, watched) = validation_split(task, self.validation);
        let updates = if self.updates > 0 { self.updates } else { (rows.len() / 2).clamp(1000, 100_000) };
        let mut game = Environment::new(data, weights, rows, self.widest_gap);
        let stack = Stack::dense(encoder.width(), &self.hidden, self.dropout, data.classes, seed)?;
        let (mut target, mut trainer) =
            (Target::new(&stack, data.rows()), Trainer::new(stack, self.optimizing, seed));
        let (mut random, mut snapshot) = (generator(mix(seed, 1)), Snapshot::default());
        let capacity = (game.rows() * self.replay).clamp(SMALLEST_REPLAY, 1 << 25);
        let mut replay = Replay::new(capacity);
        let check_every = updates.div_ceil(CHECKS).next_multiple_of(STRETCH);

        let mut update = 0;
        while update < updates {
            if update.is_multiple_of(COLLECT_EVERY) {
                let steps = if update == 0 { capacity } else { COLLECTED_STEPS };
                let chance = self.exploration.chance(update);
                play(&mut game, &trainer.stack, &inputs, steps, chance, &mut random, &mut replay);
            }
            if update.is_multiple_of(self.target_every) {
                target.copy_from(&trainer.stack);
            }
            let end = updates
                .min((update + 1).next_multiple_of(STRETCH))
                .min((update + 1).next_multiple_of(self.target_every));
            let steps = replay.sample((end - update) * self.batch, &mut random);
            if self.discount > 0.0 {
                target.prepare(&inputs, steps.iter().map(|step| step.row));
            }
            let rows: Vec<u32> = steps.iter().map(|step| step.row).collect();
            for (steps, rows) in steps.chunks(self.batch).zip(rows.chunks(self.batch)) {
                trainer.step(&inputs, rows, update as f32 / updates as f32, |tile, values, slopes| {
                    self.loss(&steps[tile], &target, values, slopes)
                })?;
                update += 1;
            }
            if !watched.is_empty() && (update.is_multiple_of(check_every) || update == updates) {
                let values = trainer.stack.predict(&inputs, &watched);
                let earned = watched
                    .iter()
                    .zip(values.chunks(data.classes))
                    .map(|(&row, values)| f64::from(game.reward(row, argmax(values) as u32)));
                if snapshot.is_stale(&trainer.stack, -earned.sum::<f64>(), self.patience) {
                    break;
                }
            }
        }
        let values = ValueScale { stakes: [game.stakes[0], game.stakes[1]] };
        Ok(Network { encoder, stack: snapshot.finish(trainer)?, values: Some(values) })
    }

    /// The squared error of a tile's action values against their targets. Writes its slopes.
    ///
    /// In this game the next row depends on neither the row nor the action, so the next step of the
    /// batch is as true a successor as the one that really followed. Its values are already at
    /// hand, so one forward pass serves both states.
    fn loss(&self, steps: &[Step], target: &Target, values: &[Lanes], slopes: &mut [Lanes]) -> f32 {
        let mut loss = 0.0;
        for (lane, step) in steps.iter().enumerate() {
            let next = (lane + 1) % steps.len();
            let choice = (1..values.len()).fold(0, |best, action| {
                if values[action].0[next] > values[best].0[next] { action } else { best }
            });
            let future = if step.ends_episode {
                0.0
            } else {
                self.discount * target.worth(steps[next].row, self.is_double.then_some(choice))
            };
            let error = values[step.action as usize].0[lane] - (step.reward + future);
            slopes[step.action as usize].0[lane] = 2.0 * error / self.batch as f32;
            loss += error * error / self.batch as f32;
        }
        loss
    }
}

/// Plays `steps` steps, at random with the given `chance` and otherwise as the network would.
///
/// Which row comes next does not depend on the answers, so rows are dealt first and the network
/// sees them all at once.
fn play(
    game: &mut Environment,
    stack: &Stack,
    inputs: &Inputs,
    steps: usize,
    chance: f64,
    random: &mut impl RngExt,
    replay: &mut Replay<Step>,
) {
    let explored = |random: &mut _| {
        RngExt::random_bool(random, chance).then(|| RngExt::random_range(random, 0..stack.outputs() as u32))
    };
    let turns: Vec<(u32, Option<u32>)> =
        (0..steps).map(|_| (game.deal(random), explored(&mut *random))).collect();
    let greedy_rows: Vec<u32> =
        turns.iter().filter(|(_, action)| action.is_none()).map(|&(row, _)| row).collect();
    let values = stack.predict(inputs, &greedy_rows);
    let mut greedy = values.chunks(stack.outputs()).map(|values| argmax(values) as u32);
    for (row, action) in turns {
        replay.push(game.answer(row, action.or_else(|| greedy.next()).unwrap_or_default()));
    }
}

/// Turns action values into raw scores that keep the agent's choice and its ranking.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ValueScale {
    /// The stakes of the first two classes.
    stakes: [f32; 2],
}

impl ValueScale {
    pub fn is_sound(&self) -> bool {
        self.stakes.iter().all(|stake| stake.is_finite() && *stake > 0.0)
    }

    /// With two classes, the gap between the values is linear in the probability of the second, so
    /// that probability follows from it.
    pub fn margins(&self, values: &[f32], actions: usize) -> Vec<f32> {
        if actions > 2 {
            return values.iter().map(|value| 4.0 * value).collect();
        }
        let [first, second] = self.stakes.map(f64::from);
        let log_odds = |gap: f64| {
            let probability = (gap / 2.0 + first) / (first + second);
            soft_log(probability) - soft_log(1.0 - probability)
        };
        values
            .chunks(2)
            .map(|values| (log_odds(f64::from(values[1] - values[0])) - log_odds(0.0)) as f32)
            .collect()
    }
}
