use rayon::prelude::*;

use crate::random::mix;
use crate::{Error, Result};

/// Feature values by column. NaN is a missing value.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Matrix {
    rows: usize,
    columns: Vec<Vec<f32>>,
}

impl Matrix {
    /// Wraps columns.
    ///
    /// # Panics
    /// If they differ in length.
    pub fn from_columns(columns: Vec<Vec<f32>>) -> Self {
        let rows = columns.first().map_or(0, Vec::len);
        assert!(columns.iter().all(|column| column.len() == rows), "columns differ in length");
        Self { rows, columns }
    }

    /// Copies rows of `width` values laid end to end.
    pub fn from_rows(values: &[f32], width: usize) -> Self {
        let column = |index| values.chunks_exact(width).map(|row| row[index]).collect();
        Self::from_columns((0..width).map(column).collect())
    }

    /// Fills a matrix in parallel. `write` gets a thread's own `tools`, a row's number and the row.
    pub fn from_row_writer<T>(
        rows: usize,
        width: usize,
        tools: impl Fn() -> T + Sync + Send,
        write: impl Fn(&mut T, usize, &mut [f32]) + Sync,
    ) -> Self {
        const CHUNK: usize = 256;
        let mut columns: Vec<Vec<f32>> = (0..width).map(|_| vec![0.0; rows]).collect();
        let mut chunks: Vec<Vec<&mut [f32]>> =
            (0..rows.div_ceil(CHUNK)).map(|_| Vec::with_capacity(width)).collect();
        for column in &mut columns {
            chunks.iter_mut().zip(column.chunks_mut(CHUNK)).for_each(|(chunk, part)| chunk.push(part));
        }
        chunks.into_par_iter().enumerate().for_each_init(tools, |tools, (chunk, parts)| {
            let mut block = vec![0.0; CHUNK.min(rows - chunk * CHUNK) * width];
            block
                .chunks_exact_mut(width)
                .zip(chunk * CHUNK..)
                .for_each(|(row, index)| write(tools, index, row));
            for (column, part) in parts.into_iter().enumerate() {
                part.iter_mut().zip(block.chunks_exact(width)).for_each(|(value, row)| *value = row[column]);
            }
        });
        Self { rows, columns }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// The columns.
    pub fn columns(&self) -> &[Vec<f32>] {
        &self.columns
    }

    /// Gives up the columns.
    pub fn into_columns(self) -> Vec<Vec<f32>> {
        self.columns
    }

    /// Changes one value.
    pub fn set(&mut self, row: usize, column: usize, value: f32) {
        self.columns[column][row] = value;
    }

    /// A copy of one row.
    pub fn row(&self, row: usize) -> Vec<f32> {
        self.columns.iter().map(|column| column[row]).collect()
    }

    /// A copy of the given rows, in the given order.
    pub fn select(&self, rows: &[u32]) -> Self {
        Self { rows: rows.len(), columns: self.columns.par_iter().map(|column| pick(column, rows)).collect() }
    }

    /// The first of each set of equal rows, and for every row where its first lies among those.
    pub fn distinct_rows(&self) -> (Vec<u32>, Vec<u32>) {
        let (mut firsts, mut places) = (Vec::new(), std::collections::HashMap::new());
        let place = |(hash, row)| {
            *places.entry(hash).or_insert_with(|| {
                firsts.push(row);
                firsts.len() as u32 - 1
            })
        };
        let places = self.row_hashes().into_iter().zip(0..).map(place).collect();
        (firsts, places)
    }

    /// One hash a row, equal for rows with equal values.
    pub fn row_hashes(&self) -> Vec<u64> {
        const CHUNK: usize = 4096;
        let mut hashes = vec![0; self.rows];
        hashes.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, hashes)| {
            for column in &self.columns {
                for (hash, value) in hashes.iter_mut().zip(&column[chunk * CHUNK..]) {
                    *hash = mix(*hash, (value + 0.0).to_bits().into());
                }
            }
        });
        hashes
    }
}

/// Labelled rows.
#[derive(Debug, Clone, Default)]
pub struct Dataset {
    /// The feature values.
    pub features: Matrix,
    /// For each column, whether it holds category codes: 0, 1, 2 and so on, commonest first.
    pub categorical: Vec<bool>,
    /// Each row's class, below `classes`.
    pub labels: Vec<u32>,
    /// The number of classes.
    pub classes: usize,
    /// Each row's weight. A row of weight 0 is not learned from.
    pub weights: Vec<f32>,
    /// Rows that share a group stay on one side of every split. Without groups, equal rows do.
    pub groups: Option<Vec<u64>>,
}

impl Dataset {
    /// Numeric columns with equal weights and no groups.
    pub fn new(features: Matrix, labels: Vec<u32>) -> Self {
        Self {
            categorical: vec![false; features.width()],
            classes: labels.iter().max().map_or(0, |&last| last as usize + 1),
            weights: vec![1.0; labels.len()],
            groups: None,
            features,
            labels,
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.labels.len()
    }

    /// A copy of the given rows.
    pub fn select(&self, rows: &[u32]) -> Self {
        Self {
            features: self.features.select(rows),
            categorical: self.categorical.clone(),
            labels: pick(&self.labels, rows),
            classes: self.classes,
            weights: pick(&self.weights, rows),
            groups: self.groups.as_ref().map(|groups| pick(groups, rows)),
        }
    }

    /// Keeps only the given rows, without ever holding two copies of the features.
    pub fn retain(&mut self, rows: &[u32]) {
        let mut features = std::mem::take(&mut self.features);
        features.columns.par_iter_mut().for_each(|column| *column = pick(column, rows));
        *self = Self { features: Matrix { rows: rows.len(), ..features }, ..self.select(rows) };
    }

    /// The number of raw scores a model gives each row: one for two classes, else one a class.
    pub fn outputs(&self) -> usize {
        if self.classes == 2 { 1 } else { self.classes }
    }

    /// The sum of `weights` within each class.
    pub fn class_totals(&self, weights: &[f32]) -> Vec<f64> {
        let mut totals = vec![0.0; self.classes];
        for (&label, &weight) in self.labels.iter().zip(weights) {
            totals[label as usize] += f64::from(weight);
        }
        totals
    }

    /// Up to `most` rows, evenly spread.
    pub fn sample(&self, most: usize) -> Matrix {
        let rows: Vec<u32> = (0..self.rows() as u32).step_by(self.rows().div_ceil(most).max(1)).collect();
        self.features.select(&rows)
    }

    /// Each numeric column's median, and each categorical column's commonest code.
    pub fn typical_row(&self) -> Vec<f32> {
        let typical = |(mut values, &categorical): (Vec<f32>, &bool)| {
            values.retain(|value| value.is_finite());
            values.sort_unstable_by(f32::total_cmp);
            values.get(if categorical { 0 } else { values.len() / 2 }).copied().unwrap_or(0.0)
        };
        self.sample(5000).into_columns().into_iter().zip(&self.categorical).map(typical).collect()
    }

    pub(crate) fn check(&self, weights: &[f32]) -> Result<()> {
        let fault = if self.rows() == 0 {
            "there are no rows to learn from"
        } else if self.features.width() == 0 {
            "there are no feature columns to learn from"
        } else if self.rows() >= 1 << 30 {
            "a learner takes fewer than 2^30 rows"
        } else if self.features.rows() != self.rows()
            || weights.len() != self.rows()
            || self.groups.as_ref().is_some_and(|groups| groups.len() != self.rows())
            || self.categorical.len() != self.features.width()
        {
            "features, labels, weights and groups differ in length"
        } else if self.labels.iter().any(|&label| label as usize >= self.classes) {
            "a label is beyond the number of classes"
        } else if weights.iter().any(|weight| !weight.is_finite() || *weight < 0.0) {
            "weights must be finite and not negative"
        } else if self.class_totals(weights).iter().filter(|&&total| total > 0.0).count() < 2 {
            "the training rows hold one class only; at least two are needed"
        } else {
            return Ok(());
        };
        Err(Error::Data(fault.into()))
    }
}

pub(crate) fn pick<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map(|&row| values[row as usize]).collect()
}
