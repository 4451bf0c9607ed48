//! Deep Q-learning: the core, and the environment that makes classifying a game.

mod classifier;
mod core;
mod environment;

pub(crate) use classifier::{QLearning, ValueScale};
