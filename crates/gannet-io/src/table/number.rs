//! Reading numbers as people write them, and never by guessing.

use super::Value;

const NOTHING: &[&str] = &["", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "none", "?", "-", "–", "—"];

/// How one file writes the decimal mark.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Notation {
    /// `1,234` is text, as nothing shows what the comma means.
    Point,
    /// `1,234.5`.
    GroupedPoint,
    /// `1.234,5`.
    Comma,
    /// `1.234` is text too, as it may well be a thousand.
    Unclear,
}

/// Whether `text` is a number in which `mark` can only be the decimal mark.
fn shows_decimal(text: &str, mark: char, grouping: char) -> bool {
    let Some((whole, fraction)) = text.split_once(mark) else { return false };
    let whole = whole.trim_start_matches(['-', '+']);
    let could_be_grouping = fraction.len() == 3 && whole.len() <= 3 && !whole.starts_with('0');
    !could_be_grouping && written(text, mark, Some(grouping)).is_some()
}

impl Notation {
    /// The notation that a file's first cells show.
    pub fn of<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> Self {
        let with_commas = cells.clone().filter(|cell| cell.bytes().any(|byte| byte == b','));
        let commas = with_commas.filter(|cell| shows_decimal(cell.trim(), ',', '.')).count();
        let points = cells.filter(|cell| shows_decimal(cell.trim(), '.', ',')).take(commas + 1).count();
        match (points, commas) {
            (0, 0) => Self::Point,
            _ if commas > points => Self::Comma,
            _ => Self::GroupedPoint,
        }
    }

    /// Whether a column mixes numbers below a thousand with those like `1.234`.
    pub fn hints_at_grouping<'a>(mut column: impl Iterator<Item = &'a str> + Clone) -> bool {
        let is_grouped = |cell: &str| cell.contains('.') && written(cell, ',', Some('.')).is_some();
        column.clone().any(is_grouped) && column.any(|cell| cell.parse().is_ok_and(|small: u16| small < 1000))
    }

    #[inline]
    pub fn read(self, text: &str) -> Value<'_> {
        let is_plain = matches!(self, Self::Point | Self::GroupedPoint) || !text.contains('.');
        let plain = is_plain.then(|| fast_float2::parse::<f64, _>(text).ok());
        plain
            .flatten()
            .filter(|number| !number.is_nan())
            .map_or_else(|| self.read_slowly(text.trim()), Value::Number)
    }

    fn read_slowly(self, text: &str) -> Value<'_> {
        let is = |word: &str| text.eq_ignore_ascii_case(word);
        if NOTHING.iter().any(|word| is(word)) {
            return Value::Missing;
        }
        let number = match self {
            _ if is("true") || is("false") => Some(f64::from(is("true"))),
            _ if text.starts_with(char::is_alphabetic) && !is("inf") && !is("infinity") => None,
            Self::Unclear if !shows_decimal(text, '.', ',') && text.contains('.') => None,
            Self::Point | Self::Unclear => written(text, '.', None),
            Self::GroupedPoint => written(text, '.', Some(',')),
            Self::Comma => written(text, ',', Some('.')),
        };
        number.map_or(Value::Text(text), Value::Number)
    }
}

/// Reads a number whose thousands may be set apart by `grouping`, spaces or apostrophes.
fn written(text: &str, mark: char, grouping: Option<char>) -> Option<f64> {
    let (sign, digits) = text.strip_prefix(['-', '−']).map_or(("", text), |digits| ("-", digits));
    let (whole, fraction) =
        digits.split_once(mark).map_or((digits, None), |(whole, fraction)| (whole, Some(fraction)));
    let groups: Vec<&str> = whole
        .split(|c| Some(c) == grouping || matches!(c, ' ' | '\u{a0}' | '\u{202f}' | '\'' | '’'))
        .collect();
    // Four groups of three could as well be an IP address.
    let is_address = groups.len() == 4 && grouping == Some('.') && fraction.is_none();
    let starts_well = (1..=3).contains(&groups[0].len()) && !groups[0].starts_with('0') && !is_address;
    if groups.len() > 1 && !(starts_well && groups[1..].iter().all(|group| group.len() == 3)) {
        return None;
    }
    let plain =
        format!("{sign}{}{}{}", groups.concat(), fraction.map_or("", |_| "."), fraction.unwrap_or_default());
    fast_float2::parse(plain).ok().filter(|number: &f64| !number.is_nan())
}
