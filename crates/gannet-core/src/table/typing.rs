//! Deciding whether a column holds numbers or categories.

use super::Feature;
use crate::Result;
use crate::data::{Column, Frame};
use crate::error::excerpt;

/// The category that a number stands for in a column of categories.
pub(crate) fn number_category(number: f32) -> String {
    (number + 0.0).to_string()
}

/// Text such as `1,234`, `$5` or `12 %`, which is surely an amount, but not plainly which.
pub(super) fn is_amount(text: &str) -> bool {
    let digits = text.trim_matches(|c: char| "$€£¥%()+- \u{a0}".contains(c));
    let is_numeral = digits.starts_with(|c: char| c.is_ascii_digit())
        && digits.chars().all(|c| c.is_ascii_digit() || ".,".contains(c));
    is_numeral && (digits.contains(',') || digits.matches('.').count() < 2)
}

/// Turns a column into a feature and its values. Categories are coded commonest first.
pub(super) fn settle(mut column: Column, frame: &Frame) -> Result<(Feature, Vec<f32>)> {
    let is_asked = frame.roles.categorical.contains(&column.position);
    let name = std::mem::take(&mut column.name);
    if column.texts.is_empty() && !is_asked {
        return Ok((Feature { name, categories: None }, column.numbers));
    }
    let numbers = column.numbers.iter().filter(|number| !number.is_nan()).count();
    let amounts: Vec<bool> = column.dictionary.texts.iter().map(|text| is_amount(text)).collect();
    let words = column.texts.iter().filter(|&&(_, code)| !amounts[code as usize]).count();
    if !is_asked && words <= numbers + column.texts.len() - words {
        let (row, code) = column.texts[0];
        let text = excerpt(&column.dictionary.texts[code as usize], 40);
        return Err(frame.error(
            row as usize,
            format!(
                ", column `{name}`: `{text}` is text in a column of numbers; write it as a plain number, \
             or name the column with --categorical or --drop"
            ),
        ));
    }

    Ok(categorise(name, column))
}

/// Codes a column's cells as categories.
pub(crate) fn categorise(name: String, column: Column) -> (Feature, Vec<f32>) {
    let mut categories = crate::data::Dictionary::default();
    let of_text: Vec<u32> =
        column.dictionary.texts.iter().map(|text| categories.code(&gannet_io::folded(text))).collect();
    let mut codes: Vec<Option<u32>> = column
        .numbers
        .iter()
        .map(|&number| (!number.is_nan()).then(|| categories.code(&number_category(number))))
        .collect();
    column.texts.iter().for_each(|&(row, code)| codes[row as usize] = Some(of_text[code as usize]));
    let mut ranked: Vec<(usize, usize, String)> =
        categories.texts.into_iter().enumerate().map(|(code, text)| (0, code, text)).collect();
    codes.iter().flatten().for_each(|&code| ranked[code as usize].0 += 1);
    ranked.sort_unstable_by(|a, b| b.0.cmp(&a.0).then_with(|| a.2.cmp(&b.2)));
    let mut rank_of = vec![0.0; ranked.len()];
    ranked.iter().enumerate().for_each(|(rank, &(_, code, _))| rank_of[code] = rank as f32);
    let values = codes.iter().map(|code| code.map_or(f32::NAN, |code| rank_of[code as usize])).collect();
    (Feature { name, categories: Some(ranked.into_iter().map(|(_, _, text)| text).collect()) }, values)
}
