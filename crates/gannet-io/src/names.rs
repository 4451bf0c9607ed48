//! The forms in which two spellings of a word are equal.

use unicode_normalization::UnicodeNormalization;

/// `text` in lower case and one Unicode form, without control characters or blanks around it.
pub fn folded(text: &str) -> String {
    text.nfkc().filter(|c| !c.is_control()).collect::<String>().trim().to_lowercase()
}

/// A [`folded`] name with `_` between its words.
pub fn plain_name(name: &str) -> String {
    folded(name).replace([' ', '-'], "_")
}
