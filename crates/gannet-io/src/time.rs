//! Moments, as logs and mail give them.

use std::fmt;

use chrono::{DateTime, NaiveDateTime, SecondsFormat};

/// A moment in UTC, to the microsecond. It is shown as RFC 3339.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    /// The present.
    pub fn now() -> Self {
        Self(std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64 * 1000))
    }

    /// The moment `seconds` after the start of 1970, if it lies before the year 10000.
    pub fn from_seconds(seconds: f64) -> Option<Self> {
        (0.0..253_402_300_800.0).contains(&seconds).then(|| Self((seconds * 1e6).round() as i64))
    }

    /// The microseconds since the start of 1970.
    pub fn micros(self) -> i64 {
        self.0
    }

    /// Reads Unix seconds or milliseconds, a date and time written year first (in UTC unless it
    /// has an offset), or the time of the Common Log Format.
    pub fn parse(text: &str) -> Option<Self> {
        if let Ok(number) = text.parse::<f64>() {
            return Self::from_seconds(if number > 1e11 { number / 1e3 } else { number })
                .filter(|_| number > 1e8);
        }
        let local = || {
            text.replacen(' ', "T", 1).replace('/', "-").parse::<NaiveDateTime>().map(|time| time.and_utc())
        };
        let zoned = || text.parse().or_else(|_| DateTime::parse_from_str(text, "%d/%b/%Y:%T %z"));
        let time = local().or_else(|_| zoned().map(|time| time.to_utc()));
        Self::from_seconds(time.ok()?.timestamp_micros() as f64 / 1e6)
    }

    fn utc(self) -> DateTime<chrono::Utc> {
        DateTime::from_timestamp_micros(self.0).unwrap_or_default()
    }

    /// The moment as Suricata writes it.
    pub fn as_suricata(self) -> String {
        self.utc().format("%FT%T%.6f%z").to_string()
    }
}

impl fmt::Display for Time {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.utc().to_rfc3339_opts(SecondsFormat::AutoSi, true))
    }
}

impl serde::Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
