//! What every Q-learner shares: exploration, replay, the target network and its targets.

use rand::RngExt;

use crate::network::{Inputs, Stack};

/// The chance of a random action, falling in a straight line to a floor.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Exploration {
    pub floor: f64,
    pub updates: usize,
}

impl Exploration {
    pub fn chance(self, update: usize) -> f64 {
        1.0 - (1.0 - self.floor) * (update as f64 / self.updates as f64).min(1.0)
    }
}

/// The latest experiences, sampled uniformly.
pub(crate) struct Replay<T> {
    items: Vec<T>,
    capacity: usize,
    added: usize,
}

impl<T> Replay<T> {
    pub fn new(capacity: usize) -> Self {
        Self { items: Vec::with_capacity(capacity), capacity, added: 0 }
    }

    pub fn push(&mut self, item: T) {
        match self.items.get_mut(self.added % self.capacity) {
            Some(oldest) => *oldest = item,
            None => self.items.push(item),
        }
        self.added += 1;
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn draw(&self, random: &mut impl RngExt) -> &T {
        &self.items[random.random_range(0..self.items.len() as u32) as usize]
    }

    pub fn sample(&self, count: usize, random: &mut impl RngExt) -> Vec<T>
    where
        T: Copy,
    {
        (0..count).map(|_| *self.draw(random)).collect()
    }
}

/// The logarithm, up to a constant, of a share that action values imply. It is bent softly where
/// the estimate falls to zero and below.
pub(crate) fn soft_log(share: f64) -> f64 {
    const SHARPNESS: f64 = 30.0;
    let x = SHARPNESS * share;
    if x < -30.0 { x } else { (x.max(0.0) + (-x.abs()).exp().ln_1p()).ln() }
}

/// A frozen copy of the network. As it does not change between copies, each state's values are
/// worked out at most once, and in bulk.
pub(super) struct Target {
    stack: Stack,
    values: Vec<f32>,
    is_known: Vec<bool>,
}

impl Target {
    pub fn new(online: &Stack, states: usize) -> Self {
        Self {
            stack: online.clone(),
            values: vec![0.0; states * online.outputs()],
            is_known: vec![false; states],
        }
    }

    pub fn copy_from(&mut self, online: &Stack) {
        self.stack.clone_from(online);
        self.is_known.fill(false);
    }

    /// Makes the values of `states` known.
    pub fn prepare(&mut self, inputs: &Inputs, states: impl Iterator<Item = u32>) {
        let unknown: Vec<u32> =
            states.filter(|&state| !std::mem::replace(&mut self.is_known[state as usize], true)).collect();
        let actions = self.stack.outputs();
        for (&state, values) in unknown.iter().zip(self.stack.predict(inputs, &unknown).chunks(actions)) {
            self.values[state as usize * actions..][..actions].copy_from_slice(values);
        }
    }

    /// The worth of a prepared `state`. Double Q-learning values the action that the online network
    /// chose; plain Q-learning, given no choice, takes the highest value and so overrates it.
    pub fn worth(&self, state: u32, online_choice: Option<usize>) -> f32 {
        let values = &self.values[state as usize * self.stack.outputs()..][..self.stack.outputs()];
        values[online_choice.unwrap_or_else(|| crate::metrics::argmax(values))]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::generator;

    #[test]
    fn replay_forgets_the_oldest() {
        let mut replay = Replay::new(3);
        (0..5).for_each(|item| replay.push(item));
        let mut seen = replay.sample(200, &mut generator(0));
        seen.sort_unstable();
        seen.dedup();
        assert_eq!(seen, [2, 3, 4]);
    }

    #[test]
    fn exploration_falls_to_its_floor() {
        let exploration = Exploration { floor: 0.5, updates: 100 };
        assert_eq!([0, 50, 100, 900].map(|update| exploration.chance(update)), [1.0, 0.75, 0.5, 0.5]);
    }

    #[test]
    fn double_q_values_the_online_choice() {
        let mut target = Target::new(&Stack::dense(1, &[], 0.0, 3, 0).unwrap(), 1);
        target.values = vec![0.2, 0.9, -0.4];
        assert_eq!((target.worth(0, None), target.worth(0, Some(2))), (0.9, -0.4));
    }
}
