//! Columns as learners other than trees need them: numbers on one scale, categories one-hot, and
//! no missing values.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::consistent;
use crate::{Dataset, Matrix, Result};

/// Categories beyond the commonest this many are encoded like a missing one.
const MOST_CATEGORIES: u32 = 128;

/// How numbers are brought to one scale.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scaling {
    None,
    Standard,
    /// A signed logarithm, then standardised: tames counts with long tails.
    Log,
    MinMax,
}

impl Scaling {
    pub const NAMED: &[(&str, Self)] =
        &[("none", Self::None), ("standard", Self::Standard), ("log", Self::Log), ("minmax", Self::MinMax)];
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Code {
    /// `flag_missing` adds a column that is 1 where the value is missing.
    Number {
        log: bool,
        center: f32,
        scale: f32,
        fill: f32,
        flag_missing: bool,
    },
    OneHot(u32),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Encoder(Vec<Code>);

impl Encoder {
    pub fn fit(data: &Dataset, weights: &[f32], scaling: Scaling) -> Self {
        let code = |(column, &categorical): (&Vec<f32>, &bool)| {
            let seen =
                column.iter().zip(weights).filter(|&(_, &weight)| weight > 0.0).map(|(&value, _)| value);
            match categorical {
                true => Code::OneHot((seen.fold(0.0, f32::max) as u32).min(MOST_CATEGORIES - 1) + 1),
                false => Code::number(seen, scaling),
            }
        };
        Self(data.features.columns().par_iter().zip(&data.categorical).map(code).collect())
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(Code::width).sum()
    }

    /// For each encoded column, the column that it comes from.
    pub fn sources(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(|(column, code)| std::iter::repeat_n(column, code.width()))
    }

    /// For each encoded column, whether it marks a category or a missing value.
    pub fn indicators(&self) -> Vec<bool> {
        self.0
            .iter()
            .flat_map(|code| (0..code.width()).map(move |at| at > 0 || matches!(code, Code::OneHot(_))))
            .collect()
    }

    /// What each numeric column that varies is divided by.
    pub fn spreads(&self) -> impl Iterator<Item = f32> {
        self.0.iter().filter_map(|code| {
            if let Code::Number { scale, .. } = *code { (scale > 0.0).then(|| 1.0 / scale) } else { None }
        })
    }

    /// Encodes the rows from `first` on into `out`, which holds zeros, laying them end to end.
    pub fn encode(&self, features: &Matrix, first: usize, out: &mut [f32]) {
        let (width, mut offset) = (self.width(), 0);
        for (code, column) in self.0.iter().zip(features.columns()) {
            for (row, &value) in out.chunks_exact_mut(width).zip(&column[first..]) {
                code.write(value, &mut row[offset..]);
            }
            offset += code.width();
        }
    }

    /// Every row encoded, laid end to end.
    pub fn encode_all(&self, features: &Matrix) -> Vec<f32> {
        const CHUNK: usize = 256;
        let mut encoded = vec![0.0; features.rows() * self.width()];
        encoded
            .par_chunks_mut(CHUNK * self.width())
            .enumerate()
            .for_each(|(chunk, out)| self.encode(features, chunk * CHUNK, out));
        encoded
    }

    pub fn validate(&self, width: usize) -> Result<()> {
        let is_sound = |code: &Code| match *code {
            Code::Number { center, scale, fill, .. } => [center, scale, fill].iter().all(|n| n.is_finite()),
            Code::OneHot(count) => (1..=MOST_CATEGORIES).contains(&count),
        };
        consistent(
            width > 0 && self.0.len() == width && self.0.iter().all(is_sound),
            "the column encoding is unsound",
        )
    }
}

impl Code {
    fn number(values: impl Iterator<Item = f32>, scaling: Scaling) -> Self {
        let log = scaling == Scaling::Log;
        let (mut count, mut sum, mut sum_of_squares, mut flag_missing) = (0.0, 0.0, 0.0, false);
        let (mut first, mut low, mut high) = (None, f64::MAX, f64::MIN);
        for value in values {
            if !value.is_finite() {
                flag_missing = true;
                continue;
            }
            let value = f64::from(if log { signed_log(value) } else { value });
            // Sums around one of the values keep their precision.
            let offset = value - *first.get_or_insert(value);
            (count, sum, sum_of_squares) = (count + 1.0, sum + offset, sum_of_squares + offset * offset);
            (low, high) = (if value < low { value } else { low }, if value > high { value } else { high });
        }
        let (mean, squares) =
            (first.map_or(0.0, |first| first + sum / count), sum_of_squares - sum * sum / count);
        let (center, spread) = match scaling {
            Scaling::None => (0.0, 1.0),
            Scaling::MinMax if count > 0.0 => (low, high - low),
            _ => (mean, (squares / count).sqrt()),
        };
        // A constant column teaches nothing, so it must say nothing when it varies later.
        let scale = if spread > 1e-30 { (1.0 / spread) as f32 } else { 0.0 };
        Self::Number { log, center: center as f32, scale, fill: (mean - center) as f32 * scale, flag_missing }
    }

    fn width(&self) -> usize {
        match *self {
            Self::Number { flag_missing, .. } => 1 + usize::from(flag_missing),
            Self::OneHot(count) => count as usize,
        }
    }

    #[inline]
    fn write(&self, value: f32, out: &mut [f32]) {
        match *self {
            Self::Number { log, center, scale, .. } if value.is_finite() => {
                let value = if log { signed_log(value) } else { value };
                out[0] = (value * scale - center * scale).clamp(-1e12, 1e12);
            }
            Self::Number { fill, flag_missing: true, .. } => out[..2].copy_from_slice(&[fill, 1.0]),
            Self::Number { fill, .. } => out[0] = fill,
            Self::OneHot(count) if value >= 0.0 && value < count as f32 => out[value as usize] = 1.0,
            Self::OneHot(_) => {}
        }
    }
}

fn signed_log(value: f32) -> f32 {
    value.abs().ln_1p().copysign(value)
}
