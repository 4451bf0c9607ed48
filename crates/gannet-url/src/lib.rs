//! Parses URLs as browsers do, forgives what people paste, and turns them into features.
//!
//! Nothing here opens or resolves a URL.

mod brands;
mod counts;
mod derive;
mod features;
mod grams;
mod lexicon;
mod lists;
mod parse;
mod paste;
mod popularity;
mod protect;
mod suffix;
mod words;
mod wrapper;

pub use brands::{BrandMatch, Likeness};
pub use features::{Extractor, FEATURES, Findings, Part, Topic};
pub use grams::Grams;
pub use lexicon::{Lexicon, Platform, Tables};
pub use lists::UrlList;
pub use parse::{Invalid, LONGEST_URL, Url};
pub use protect::{Guard, Protected};
pub use suffix::{Site, SuffixList};
