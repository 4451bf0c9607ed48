//! The rows of a scan as Arrow's buffers, which Python wraps without copying.

use gannet_core::Row;
use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

/// A column of optional texts: a validity bitmap, offsets and bytes.
pub struct Texts {
    present: Vec<u8>,
    offsets: Vec<i64>,
    bytes: Vec<u8>,
}

impl<'t> FromIterator<Option<&'t str>> for Texts {
    fn from_iter<I: IntoIterator<Item = Option<&'t str>>>(texts: I) -> Self {
        let mut column = Self { present: Vec::new(), offsets: vec![0], bytes: Vec::new() };
        for (row, text) in texts.into_iter().enumerate() {
            column.present.resize(row / 8 + 1, 0);
            column.present[row / 8] |= u8::from(text.is_some()) << (row % 8);
            column.bytes.extend_from_slice(text.unwrap_or_default().as_bytes());
            column.offsets.push(column.bytes.len() as i64);
        }
        column
    }
}

impl<'py> IntoPyObject<'py> for Texts {
    type Target = PyTuple;
    type Output = Bound<'py, PyTuple>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        (self.present.into_pyarray(py), self.offsets.into_pyarray(py), self.bytes.into_pyarray(py))
            .into_pyobject(py)
    }
}

/// A column of numbers, which becomes a NumPy array.
pub struct Numbers<T>(pub Vec<T>);

impl<'py, T: numpy::Element> IntoPyObject<'py> for Numbers<T> {
    type Target = numpy::PyArray1<T>;
    type Output = Bound<'py, Self::Target>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Ok(self.0.into_pyarray(py))
    }
}

/// Some rows by column. It becomes a dictionary.
#[derive(IntoPyObject)]
pub struct Batch {
    host: Texts,
    judged: Texts,
    score: Numbers<f64>,
    verdict: Texts,
    class: Texts,
    list: Texts,
    raw_score: Numbers<f32>,
    unresolved: Numbers<bool>,
    error: Texts,
    /// Where each row's reasons start, with their texts and contributions.
    reasons: (Numbers<i32>, Texts, Numbers<f32>),
    /// The same for what was bought.
    bought: (Numbers<i32>, Texts, Numbers<f32>),
    cost: Numbers<f32>,
}

impl Batch {
    pub fn new(rows: &[Row]) -> Self {
        Self {
            host: rows.iter().map(|row| row.host.as_deref()).collect(),
            judged: rows.iter().map(|row| row.judged.as_deref()).collect(),
            score: Numbers(rows.iter().map(|row| row.score.unwrap_or(f64::NAN)).collect()),
            verdict: rows.iter().map(|row| Some(row.verdict.name())).collect(),
            class: rows.iter().map(|row| row.class).collect(),
            list: rows.iter().map(|row| row.list).collect(),
            raw_score: Numbers(rows.iter().map(|row| row.raw_score.unwrap_or(f32::NAN)).collect()),
            unresolved: Numbers(rows.iter().map(|row| row.unresolved).collect()),
            error: rows.iter().map(|row| row.error.as_deref()).collect(),
            reasons: lists(
                rows.iter().map(|row| row.reasons.iter().map(|reason| (&*reason.text, reason.contribution))),
            ),
            bought: lists(
                rows.iter()
                    .map(|row| row.bought.iter().flatten().map(|purchase| (purchase.group, purchase.cost))),
            ),
            cost: Numbers(rows.iter().map(|row| row.cost.unwrap_or(f32::NAN)).collect()),
        }
    }
}

fn lists<'t>(
    rows: impl Iterator<Item = impl Iterator<Item = (&'t str, f32)>>,
) -> (Numbers<i32>, Texts, Numbers<f32>) {
    let (mut offsets, mut items) = (vec![0], Vec::new());
    for row in rows {
        items.extend(row);
        offsets.push(items.len() as i32);
    }
    let numbers = items.iter().map(|&(_, number)| number).collect();
    (Numbers(offsets), items.into_iter().map(|(text, _)| Some(text)).collect(), Numbers(numbers))
}
