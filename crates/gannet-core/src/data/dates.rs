//! Dates, as precisely as ordering and ageing rows needs them.

/// Roughly the days since the year 0, for a year, a month or a day written year first, or for Unix
/// time. Dates written day or month first are refused, as the two cannot be told apart.
pub(crate) fn day_number(text: &str) -> Option<u32> {
    const UNIX_EPOCH: f64 = 1970.0 * 365.25;
    let mut fields = text.split(|c: char| !c.is_ascii_digit());
    let first = fields.next()?;
    let number = |digits: &str| digits.parse::<u64>().ok();
    let [year, month, day] = match first.len() {
        4 => {
            [number(first)?, fields.next().map_or(Some(7), number)?, fields.next().map_or(Some(15), number)?]
        }
        8 => [number(&first[..4])?, number(&first[4..6])?, number(&first[6..])?],
        // Seconds, milliseconds, microseconds or nanoseconds.
        10 | 13 | 16 | 19 => return Some((UNIX_EPOCH + number(&first[..10])? as f64 / 86_400.0) as u32),
        _ => return None,
    };
    let is_real = (1..=12).contains(&month) && (1..=31).contains(&day);
    is_real.then(|| (year as f64 * 365.25 + (month - 1) as f64 * 30.4375 + (day - 1) as f64 * 0.98) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_a_day_agrees_and_days_keep_their_order() {
        let mut before = 0;
        for seconds in (1_000_000_000..2_000_000_000).step_by(86_400 * 7) {
            let text = jiff::Timestamp::from_second(seconds).unwrap().to_string();
            let day = day_number(&text).unwrap();
            assert!(day > std::mem::replace(&mut before, day), "{text}");
            assert_eq!(day_number(&text[..10].replace('-', "")), Some(day));
            assert!(day_number(&format!("{seconds}000")).unwrap().abs_diff(day) <= 3, "{text}");
        }
    }
}
