//! The one tree engine behind all six boosters.
//!
//! Values are binned to bytes once. Each round turns the loss's derivatives into integer pairs,
//! sums them into histograms and grows a tree under one of three policies. Integer sums do not
//! depend on their order, which keeps models identical at any thread count.

mod binned;
mod binner;
mod boost;
mod bundles;
mod explain;
mod forest;
mod gradients;
mod grow;
mod histogram;
mod loss;
mod oblivious;
mod params;
mod partition;
mod scores;
mod split;
mod target_statistics;
mod tree;
mod walk;

pub(crate) use binned::SharedBins;
pub use explain::Attribution;
pub(crate) use explain::PathCredits;
pub use forest::Forest;
pub(crate) use loss::logitboost_derivatives;
pub(crate) use params::{Algorithm, Boosting};

/// Rows that pass through a tree together.
pub(crate) const BLOCK: usize = 256;
/// A block with no more rows than this leaves its other lanes idle.
const SHORT_BLOCK: usize = 64;
/// Fewer rows than this are cheaper one at a time than as a block.
pub(crate) const FEW_ROWS: usize = 10;
