//! Finds URLs, parses them as browsers do, forgives what people paste, and turns them into features.
//!
//! Nothing here opens or resolves a URL.

/// A table with one entry for each byte, worked out at compile time.
macro_rules! byte_table {
    (|$byte:ident| $entry:expr) => {{
        let (mut table, mut index) = ([0; 256], 0);
        while index < 256 {
            let $byte = index as u8;
            table[index] = $entry;
            index += 1;
        }
        table
    }};
}

mod brands;
mod counts;
mod derive;
mod features;
mod find;
mod grams;
mod lexicon;
mod lists;
pub mod lookup;
mod page;
mod parse;
mod parts;
mod paste;
mod popularity;
mod protect;
mod suffix;
mod vrbancic;
mod words;
mod wrapper;

pub use brands::{BrandMatch, Likeness};
pub use features::{Extractor, FEATURES, Findings, Topic};
pub use find::{Link, links_in_text};
pub use grams::Grams;
pub use lexicon::{Lexicon, Platform, Tables};
pub use lists::UrlList;
pub use page::{MOST_PAGE_LINKS, links_in_page};
pub use parse::{Invalid, LONGEST_URL, Url};
pub use parts::Part;
pub use protect::{Guard, Protected};
pub use suffix::{Site, SuffixList};
pub use vrbancic::Vrbancic;
