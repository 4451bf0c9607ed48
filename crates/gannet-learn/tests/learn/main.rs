//! The crate's tests, as one program so that it links once.

mod contract;
mod references;
mod samplers;
mod toy;
mod trees;
