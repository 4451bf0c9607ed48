//! The crate's tests, as one program so that it links once.

mod conformance;
mod features;
mod lists;
mod parsing;
