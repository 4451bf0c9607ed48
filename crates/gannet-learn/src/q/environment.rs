//! The imbalanced-classification game: a state is a row, and an action names its class.

use rand::RngExt;

use crate::Dataset;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Step {
    pub row: u32,
    pub action: u32,
    pub reward: f32,
    pub ends_episode: bool,
}

pub(super) struct Environment<'a> {
    labels: &'a [u32],
    weights: &'a [f32],
    /// What a right answer earns and a wrong one costs, by class, for a row of weight 1.
    pub stakes: Vec<f32>,
    largest_class: u32,
    order: Vec<u32>,
    dealt: usize,
    /// Steps in this episode.
    played: usize,
}

impl<'a> Environment<'a> {
    /// A class's stake is the smallest class's size over its own, so every class weighs the same.
    /// With more than two classes, no stake exceeds another by more than `widest_gap` times, or a
    /// class of a few rows would leave nothing at stake on all the others.
    pub fn new(data: &'a Dataset, weights: &'a [f32], rows: Vec<u32>, widest_gap: f64) -> Self {
        let (mut sizes, mut total_weight) = (vec![0.0; data.classes], 0.0);
        for &row in &rows {
            sizes[data.labels[row as usize] as usize] += 1.0;
            total_weight += f64::from(weights[row as usize]);
        }
        let smallest = sizes.iter().copied().filter(|&size| size > 0.0).fold(f64::MAX, f64::min);
        let largest_class = crate::metrics::argmax(&sizes);
        let smallest =
            if data.classes > 2 { smallest.max(sizes[largest_class] / widest_gap) } else { smallest };
        let stakes = sizes
            .iter()
            .map(|size| (smallest / size.max(smallest) * rows.len() as f64 / total_weight) as f32)
            .collect();
        Self {
            labels: &data.labels,
            weights,
            stakes,
            largest_class: largest_class as u32,
            order: rows,
            dealt: 0,
            played: 0,
        }
    }

    pub fn rows(&self) -> usize {
        self.order.len()
    }

    /// The next row. Episodes are short, so they take turns at one deck, which is shuffled card by
    /// card as it is dealt and begun again when it runs out.
    pub fn deal(&mut self, random: &mut impl RngExt) -> u32 {
        let (place, chosen) = (self.dealt, random.random_range(self.dealt as u32..self.order.len() as u32));
        self.order.swap(place, chosen as usize);
        self.dealt = (place + 1) % self.order.len();
        self.order[place]
    }

    pub fn reward(&self, row: u32, action: u32) -> f32 {
        let class = self.labels[row as usize];
        self.stakes[class as usize] * self.weights[row as usize] * if action == class { 1.0 } else { -1.0 }
    }

    /// Missing a minority row ends the episode, and so does getting through as many rows as there are.
    pub fn answer(&mut self, row: u32, action: u32) -> Step {
        let class = self.labels[row as usize];
        let ends_episode =
            (action != class && class != self.largest_class) || self.played + 1 == self.order.len();
        self.played = if ends_episode { 0 } else { self.played + 1 };
        Step { row, action, reward: self.reward(row, action), ends_episode }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Matrix;
    use crate::random::generator;

    #[test]
    fn rewards_and_endings_follow_the_paper() {
        let data = Dataset::new(Matrix::from_columns(vec![vec![0.0; 5]]), vec![0, 0, 0, 0, 1]);
        let (mut game, mut random) =
            (Environment::new(&data, &data.weights, (0..5).collect(), 1.0), generator(0));
        let mut seen = Vec::new();
        for turn in 0..5 {
            let row = game.deal(&mut random);
            // Always crying wolf is wrong on the majority, which costs a quarter and ends nothing.
            let step = game.answer(row, 1);
            assert_eq!((step.reward, step.ends_episode), (if row == 4 { 1.0 } else { -0.25 }, turn == 4));
            seen.push(row);
        }
        seen.sort_unstable();
        assert_eq!(seen, [0, 1, 2, 3, 4]);
        assert_eq!(game.answer(2, 0), Step { row: 2, action: 0, reward: 0.25, ends_episode: false });
        assert_eq!(game.answer(4, 0), Step { row: 4, action: 0, reward: -1.0, ends_episode: true });
    }
}
