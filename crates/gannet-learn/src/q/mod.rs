//! Deep Q-learning: the core, and the environment that makes classifying a game.

mod classifier;
mod core;
mod environment;
mod retrace;

pub(crate) use classifier::{QLearning, ValueScale};
pub(crate) use core::{Exploration, Replay, soft_log};
pub(crate) use retrace::{Dueling, Traced, retrace};
