//! The crate's tests, as one program so that it links once.

mod baselines;
mod contract;
mod costly;
mod references;
mod samplers;
mod toy;
mod trees;
