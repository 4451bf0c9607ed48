//! Training the agent: dueling double DQN with Retrace (Janisch et al., 2019; Badr, 2022).

use super::agent::{Agent, Game, Judges, Layout};
use super::arena::{Arena, World};
use super::buyer::{Buyer, Check, Policy};
use super::judge::Opinions;
use super::lesson::{Lesson, Teaching};
use super::shopping::Shopper;
use super::trial::{Sample, try_out};
use super::{Boosters, Costly, Course, PRICED_ROWS, too_few_rows};
use crate::linear::{Encoder, Scaling};
use crate::network::{Inputs, Optimizing, Snapshot, Stack, Trainer};
use crate::q::{Dueling, Exploration, Replay};
use crate::random::{generator, mix};

use crate::{Preset, Result, Settings, holdout};

const CHECKS: usize = 40;
const CHECKED_ROWS: usize = 4000;
/// Checks without a better reward after which a steady rate is cut, and by how much.
const PLATEAU: (usize, f32) = (5, 0.3);
const SOFT_UPDATE: f32 = 0.01;

#[derive(Debug, Clone)]
pub(super) struct Training {
    pub is_over_trees: bool,
    strong: Option<Boosters>,
    dueling: Dueling,
    hidden: Vec<usize>,
    /// Zero chooses by the number of rows.
    updates: usize,
    pretraining: usize,
    batch: usize,
    environments: usize,
    replay: usize,
    epsilon: f64,
    all_answers: bool,
    folds: usize,
    validation: f64,
    scaling: Scaling,
    optimizing: Optimizing,
}

/// Some rows, with judges that learned from the others.
struct Fold {
    judges: Judges,
    played: Vec<u32>,
    watched: Vec<u32>,
}

impl Training {
    pub fn new(is_over_trees: bool, preset: Preset, settings: &Settings) -> Result<Self> {
        let is_paper = preset == Preset::Paper;
        let pick = |paper, best| if is_paper { paper } else { best };
        let optimizing = match is_paper {
            true => Optimizing::adam(5e-4),
            false => Optimizing { anneal: true, weight_decay: 0.1, ..Optimizing::adam(2e-3) },
        };
        let strong = settings.text("strong").map(|name| Boosters::new(name, settings)).transpose()?;
        Ok(Self {
            dueling: settings.choice(
                "dueling",
                Dueling::Mean,
                &[("mean", Dueling::Mean), ("max", Dueling::Max)],
            )?,
            hidden: settings.sizes("hidden", if is_over_trees { &[64, 64] } else { &[128, 128, 128] })?,
            updates: settings.number("updates", pick(10_000, 0), 1..=1 << 30)?,
            pretraining: if is_over_trees { 0 } else { settings.number("pretraining", 1000, 0..=1 << 30)? },
            batch: settings.number("batch", pick(4000, 512), 16..=1 << 18)?,
            environments: settings.number("environments", pick(1000, 256), 1..=1 << 16)?,
            replay: settings.number("replay", 40_000, 1..=1 << 24)?,
            epsilon: settings.number("epsilon", 0.1, 0.001..=1.0)?,
            all_answers: settings.flag("all_answers", !is_paper)?,
            folds: settings.number("folds", 3, 2..=20)?,
            validation: settings.number("validation", if is_over_trees { 0.0 } else { 0.1 }, 0.0..=0.5)?,
            scaling: settings.choice(
                "scaling",
                if is_paper { Scaling::Standard } else { Scaling::Log },
                Scaling::NAMED,
            )?,
            optimizing: Optimizing { clip: 1.0, ..optimizing }.with(settings)?,
            is_over_trees,
            strong,
        })
    }

    /// The fewest updates between checks, each of which plays thousands of episodes.
    fn check_gap(&self) -> usize {
        if self.is_over_trees { 200 } else { 50 }
    }

    fn judges(&self, costly: &Costly, course: &Course, appeals: &[f64], rows: &[u32]) -> Result<Judges> {
        let Course { cases, market, seed } = course;
        let masked = self
            .is_over_trees
            .then(|| cases.fit_masked(costly.judges.suited_to(cases), market, rows, appeals, *seed));
        let strong = self
            .strong
            .as_ref()
            .map(|booster| cases.fit_fixed(booster.suited_to(cases), market, rows, |_| true));
        Ok(Judges { masked: masked.transpose()?, strong: strong.transpose()? })
    }

    /// The agent must meet its judges' verdicts as they are on new rows, so it plays out of fold.
    fn folds(&self, costly: &Costly, course: &Course, appeals: &[f64]) -> Result<Vec<Fold>> {
        let data = &course.cases.data;
        let count = if self.is_over_trees || self.strong.is_some() { self.folds } else { 1 };
        let parts = holdout::deal(data, &vec![1.0 / count as f64; count], course.seed);
        let watches = holdout::deal(data, &[1.0 - self.validation, self.validation], mix(course.seed, 1));
        let fold = |part: u8| {
            let (own, others): (Vec<u32>, Vec<u32>) =
                course.rows().iter().partition(|&&row| parts[row as usize] == part);
            let (played, watched): (Vec<u32>, Vec<u32>) =
                own.iter().partition(|&&row| watches[row as usize] == 0);
            if played.is_empty() {
                return Err(too_few_rows(()));
            }
            let watched = if watched.is_empty() { own } else { watched };
            Ok(Fold { judges: self.judges(costly, course, appeals, &others)?, played, watched })
        };
        (0..count as u8).map(fold).collect()
    }

    pub fn fit(&self, costly: &Costly, course: &Course) -> Result<Buyer> {
        let Course { cases, market, seed } = course;
        let appeals = if self.is_over_trees {
            cases.appeals(costly.judges.suited_to(cases), market)?
        } else {
            Vec::new()
        };
        let folds = self.folds(costly, course, &appeals)?;
        let layout = Layout {
            encoder: Encoder::fit(&cases.data, &cases.data.weights, self.scaling),
            classes: cases.data.classes,
            is_over_trees: self.is_over_trees,
            has_strong: self.strong.is_some(),
            dueling: self.dueling,
        };
        let mut world = World {
            game: Game::new(&layout, market),
            encoded: Inputs::new(&layout.encoder, &cases.data.features),
            strong_rewards: strong_rewards(course, &folds),
            prices: if self.is_over_trees { costly.prices(market) } else { [costly.price(market); 2] },
            cases,
        };
        let trier = |rows: usize| {
            let samples: Vec<Sample> =
                folds.iter().map(|fold| Sample::new(cases, &fold.watched, rows / folds.len())).collect();
            let (folds, layout) = (&folds, &layout);
            move |stack: &Stack, price: f32| {
                let shoppers = folds.iter().map(|fold| Shopper::Agent(layout, stack, &fold.judges));
                try_out(cases, market, &shoppers.zip(&samples).collect::<Vec<_>>(), price)
            }
        };
        let (stack, history) = self.learn(costly, &mut world, &folds, trier(CHECKED_ROWS), *seed)?;

        let check = trier(PRICED_ROWS);
        let (price, demand) = match self.is_over_trees {
            true => (costly.price(market), costly.demand(market, |price| check(&stack, price).cost)),
            false => (world.prices[0], Vec::new()),
        };
        let judges = self.judges(costly, course, &appeals, &course.rows())?;
        let policy = Policy::Agent(Box::new(Agent { layout: layout.clone(), stack, judges }));
        Ok(Buyer { price, demand, history, ..costly.buyer(course, policy) })
    }

    fn learn(
        &self,
        costly: &Costly,
        world: &mut World,
        folds: &[Fold],
        try_out: impl Fn(&Stack, f32) -> Check,
        seed: u64,
    ) -> Result<(Stack, Vec<Check>)> {
        let by_size = (world.cases.data.rows() / if self.is_over_trees { 30 } else { 4 }).clamp(1500, 20_000);
        let updates = if self.updates > 0 { self.updates } else { by_size };
        let stack = Stack::dense(world.game.inputs(), &self.hidden, 0.0, world.game.actions() + 1, seed)?;
        let (mut random, rows) = (generator(mix(seed, 2)), (0..self.batch as u32).collect::<Vec<_>>());
        let mut trainer = Trainer::new(stack, self.optimizing, seed);
        let mut lesson = Lesson::new(world, self.batch, trainer.shard_rows(self.batch));
        let each = self.environments.div_ceil(folds.len());
        let mut arenas: Vec<Arena> = folds
            .iter()
            .map(|fold| Arena::new(world, &fold.judges, &fold.played, each, &mut random))
            .collect();

        for update in 0..self.pretraining {
            lesson.mask(
                world,
                |random| arenas[update % arenas.len()].deal(world, random).0,
                mix(!seed, update as u64),
            );
            let teaching = Teaching { epsilon: 0.0, all_answers: true };
            trainer.step_by_shard(&lesson.states, &rows, 0.0, |shard, tiles| {
                lesson.loss(world, teaching, shard, tiles)
            })?;
        }

        let (mut target, mut replay) = (trainer.stack.clone(), Replay::new(self.replay));
        let (mut snapshot, mut history) = (Snapshot::default(), Vec::new());
        let behaviour = Exploration { floor: self.epsilon, updates: updates.div_ceil(4) };
        let policy = Exploration { floor: 0.0, ..behaviour };
        let (mut price, mut snapshot_price) = (costly.price(world.game.market), world.prices[0]);
        for update in 0..updates {
            loop {
                for arena in &mut arenas {
                    arena.step(
                        world,
                        &trainer.stack,
                        behaviour.chance(update) as f32,
                        &mut random,
                        &mut replay,
                    );
                }
                if replay.len() >= self.replay.min(self.batch / 4) {
                    break;
                }
            }
            lesson.replay(
                world,
                &replay,
                (!self.is_over_trees).then_some(price),
                &target,
                mix(seed, update as u64),
            );
            let teaching =
                Teaching { epsilon: 0.5 * policy.chance(update) as f32, all_answers: self.all_answers };
            let progress = update as f32 / updates as f32;
            trainer.step_by_shard(&lesson.states, &rows, progress, |shard, tiles| {
                lesson.loss(world, teaching, shard, tiles)
            })?;
            target.approach(&trainer.stack, SOFT_UPDATE);

            if (update + 1).is_multiple_of(updates.div_ceil(CHECKS).max(self.check_gap()))
                || update + 1 == updates
            {
                let check = Check { update: update as u32 + 1, ..try_out(&trainer.stack, price) };
                history.push(check);
                if self.validation > 0.0 && update >= behaviour.updates.min(updates - 1) {
                    let loss = costly.shortfall(check, price);
                    if snapshot.is_stale(&trainer.stack, loss, PLATEAU.0) && !self.optimizing.anneal {
                        trainer.scale_rate(PLATEAU.1);
                        snapshot.wait_anew();
                    }
                    snapshot_price = if snapshot.is_newest(loss) { price } else { snapshot_price };
                }
                price = costly.moved_price(price, check.cost, progress);
                world.prices = if self.is_over_trees { world.prices } else { [price; 2] };
            }
        }
        if !self.is_over_trees && self.validation > 0.0 {
            world.prices = [snapshot_price; 2];
        }
        Ok((snapshot.finish(trainer)?, history))
    }
}

fn strong_rewards(Course { cases, market, .. }: &Course, folds: &[Fold]) -> Vec<f32> {
    let mut rewards = vec![0.0; cases.data.rows()];
    for (strong, rows) in folds.iter().filter_map(|fold| Some((fold.judges.strong.as_ref()?, &fold.played))) {
        let opinions = Opinions::new(strong, &market.masked(&cases.data.features, rows, |_, _| true));
        for (at, &row) in rows.iter().enumerate() {
            rewards[row as usize] = cases.reward(row, opinions.get(at, &cases.stakes).class);
        }
    }
    rewards
}
