//! Labelled data: which column is what, and what its labels mean.

mod dates;
mod frame;
mod label_words;
mod labels;
mod roles;

pub(crate) use dates::day_number;
pub(crate) use frame::{Column, Dictionary, Frame};
pub(crate) use labels::{Classes, LabelReader};
pub(crate) use roles::{find_label, find_url};

/// What a model's features are made from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Schema {
    /// Raw URLs: lexical features and character n-grams.
    Url,
    /// Raw URLs: lexical features alone.
    Lexical,
    /// The table's own columns.
    Table,
    /// The bytes of a payload: as an image for `vgg19`, as n-grams for other learners.
    Payload,
}

impl Schema {
    pub(crate) fn is_of_urls(self) -> bool {
        matches!(self, Self::Url | Self::Lexical)
    }
}

/// How to read labelled data.
#[derive(Debug, Clone, Default)]
pub struct DataOptions {
    /// The label column; found by its name unless given.
    pub label: Option<String>,
    /// The classes that are threats; known from their names unless given.
    pub positive: Vec<String>,
    /// Merge the classes into benign and malicious.
    pub binary: bool,
    /// Columns to leave out.
    pub drop: Vec<String>,
    /// Columns to use even if they look like identifiers or leaks.
    pub keep: Vec<String>,
    /// Columns to read as categories even if they hold numbers.
    pub categorical: Vec<String>,
    /// A column of row weights.
    pub weight: Option<String>,
    /// A column whose equal values keep rows on one side of every split.
    pub group: Option<String>,
    /// What to make features from; chosen from the columns unless given.
    pub schema: Option<Schema>,
    /// The columns that hold a payload, which are joined by blanks; found by name unless given.
    pub payload: Vec<String>,
    /// The seed of all randomness.
    pub seed: u64,
}
