//! Finding columns that would flatter a model: identifiers, and the label under another name.

use foldhash::HashMap;
use gannet_io::plain_name;

use super::Feature;
use super::typing::is_amount;
use crate::data::{Column, day_number};

const IDENTIFIERS: &[&str] = &[
    "id",
    "index",
    "idx",
    "uid",
    "uuid",
    "row",
    "row_id",
    "rowid",
    "unnamed:_0",
    "__index_level_0__",
    "flow_id",
];
const TIMES: &[&str] = &[
    "timestamp",
    "ts",
    "date",
    "datetime",
    "stime",
    "ltime",
    "starthour",
    "startminute",
    "stophour",
    "stopminute",
];
const ADDRESSES: &[&str] = &["sourcenumber", "destinationnumber"];
/// Columns of public data sets that are worked out from the label.
const KNOWN_LEAKS: &[&str] = &["attack_cat", "attack_category", "attack_type", "attempted_category"];
/// Fewer rows than this show no pattern reliably.
const FEWEST_ROWS: usize = 20;

/// Why a column is of no use on new data, judging by its name and its raw cells.
pub(super) fn unfit(column: &Column, is_kdd: bool) -> Option<&'static str> {
    let name = plain_name(&column.name);
    let texts = &column.dictionary.texts;
    let rows = column.numbers.len();
    let mostly = |is_fit: fn(&str) -> bool| {
        column.texts.len() * 2 > rows
            && texts.iter().take(100).filter(|text| is_fit(text)).count() * 2 > texts.len().min(100)
    };
    Some(if IDENTIFIERS.contains(&name.as_str()) || counts_rows(&column.numbers) {
        "it identifies rows"
    } else if KNOWN_LEAKS.contains(&name.as_str()) || (is_kdd && name.starts_with("difficulty")) {
        "it is worked out from the label"
    } else if TIMES.contains(&name.as_str()) || mostly(is_time) {
        "it tells when a row was collected"
    } else if name.contains("payloadas") {
        "it holds payloads, which --schema payload learns from"
    } else if ADDRESSES.contains(&name.as_str()) || mostly(|text| text.parse::<std::net::IpAddr>().is_ok()) {
        "it holds addresses, which belong to one network"
    } else if texts.len() >= FEWEST_ROWS && texts.len() * 2 > rows && !mostly(is_amount) {
        "nearly every row has its own text"
    } else if texts.is_empty() && column.numbers.iter().all(|number| number.is_nan()) {
        "it is empty"
    } else {
        return None;
    })
}

fn is_time(text: &str) -> bool {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let is_number = |field: &&str| field.parse::<u16>().is_ok();
    let fields: Vec<&str> =
        text.split([' ', 'T']).next().unwrap_or_default().split(['-', '/', '.']).collect();
    if fields.len() == 3 && fields.iter().all(is_number) {
        return day_number(text).is_some() || fields[2].len() == 4;
    }
    // As in `13 Jun 2010` and `June 13, 2010`.
    let words: Vec<&str> =
        text.split([' ', '-', '/', ',', ':']).filter(|word| !word.is_empty()).take(3).collect();
    let is_month = |word: &&str| word.get(..3).is_some_and(|start| MONTHS.contains(&&*start.to_lowercase()));
    matches!(&words[..], [a, b, year] if year.len() == 4 && is_number(year)
        && ((is_month(a) && is_number(b)) || (is_number(a) && is_month(b))))
}

/// Whether the numbers are each of a run of whole numbers, once.
fn counts_rows(numbers: &[f32]) -> bool {
    let low = numbers.iter().copied().fold(f32::INFINITY, f32::min);
    let mut seen = vec![false; numbers.len()];
    let is_new = |number: &f32| {
        number.fract() == 0.0
            && seen.get_mut((number - low) as usize).is_some_and(|seen| !std::mem::replace(seen, true))
    };
    numbers.len() >= FEWEST_ROWS && numbers.iter().all(is_new)
}

/// Whether a column's few values each stand for one side of the label.
pub(super) fn copies_label(feature: &Feature, values: &[f32], is_threat: &[bool]) -> bool {
    let mut sides: HashMap<u32, bool> = HashMap::default();
    let most = (values.len() / 10).min(256);
    let is_pure = values
        .iter()
        .zip(is_threat)
        .all(|(value, &side)| *sides.entry(value.to_bits()).or_insert(side) == side && sides.len() <= most);
    // A count that a threshold separates is pure too, but spreads over several values on both sides.
    let threats = sides.values().filter(|&&side| side).count();
    is_pure && (feature.categories.is_some() || threats == 1 || threats + 1 == sides.len())
}

/// The balanced accuracy of a look-up table on this column alone, fitted on half of a sample and
/// tried on the other half.
pub(super) fn accuracy_alone(feature: &Feature, values: &[f32], is_threat: &[bool]) -> f64 {
    let step = values.len().div_ceil(20_000);
    let draw = |index: usize| gannet_learn::random::mix(0, index as u64) as usize;
    let mut sample: Vec<(f32, bool, bool)> = (0..values.len() / step)
        .map(|index| index * step + draw(index) % step)
        .map(|row| (values[row], is_threat[row], draw(row) >> 40 & 1 == 0))
        .collect();
    sample.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let cell_rows = if feature.categories.is_some() { 1 } else { (sample.len() / 64).max(10) };
    let mut cells = vec![[[0.0; 2]; 2]];
    for run in sample.chunk_by(|a, b| a.0.to_bits() == b.0.to_bits()) {
        if run.len() >= cell_rows
            || cells[cells.len() - 1].as_flattened().iter().sum::<f64>() >= cell_rows as f64
        {
            cells.push(Default::default());
        }
        let last = cells.len() - 1;
        run.iter().for_each(|&(_, side, half)| cells[last][usize::from(half)][usize::from(side)] += 1.0);
    }
    let total = |half: usize, side: usize| cells.iter().map(|cell| cell[half][side]).sum::<f64>().max(1.0);
    let [fitted, tried] = [0, 1].map(|half| [total(half, 0), total(half, 1)]);
    let found = |cell: &[[f64; 2]; 2]| {
        let side = usize::from(cell[0][1] / fitted[1] > cell[0][0] / fitted[0]);
        cell[1][side] / tried[side] / 2.0
    };
    cells.iter().map(found).sum()
}

#[cfg(test)]
mod tests {
    use super::is_time;

    #[test]
    fn dates_are_told_from_other_text() {
        for date in
            ["2010-06-13T10:00", "13/06/2010 10:00", "13 Jun 2010", "June 13, 2010 10:00", "13-Jun-2010"]
        {
            assert!(is_time(date), "{date}");
        }
        assert!(!["1.2.3", "Mozilla 5 2010", "13 Jun", "tcp"].into_iter().any(is_time));
    }
}
