//! The crate's tests, as one program so that it links once.

mod conformance;
mod features;
mod finding;
mod lists;
mod parsing;
