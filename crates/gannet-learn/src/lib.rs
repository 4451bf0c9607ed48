//! Learners and metrics over numeric matrices.
//!
//! A [`Learner`] holds checked settings, fits a [`Dataset`] and gives an immutable [`Model`].
//! The same seed and data give the same model at any thread count.

pub mod calibration;
pub mod costly;
mod dataset;
pub mod ensemble;
mod error;
mod explain;
pub mod holdout;
pub mod knn;
mod learner;
pub mod linear;
pub mod metrics;
mod model;
mod neighbours;
pub mod network;
pub mod preprocess;
mod q;
pub mod random;
pub mod sampling;
mod search;
mod settings;
pub mod simd;
pub mod stop;
pub mod svm;
pub mod trees;
pub mod update;

pub use dataset::{Dataset, Matrix};
pub use error::{Error, Result};
pub use explain::{Contributions, Explainer};
pub use learner::{Learner, Preset};
pub use model::{Model, probabilities};
pub use search::Search;
pub use settings::Settings;
