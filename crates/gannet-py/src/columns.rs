//! NumPy arrays of any layout as a matrix of columns.

use std::ops::Range;

use gannet_core::arrays::Matrix;
use numpy::PyReadonlyArray2;
use numpy::ndarray::{ArrayView1, ArrayView2, s};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rayon::prelude::*;

/// Rows are turned into columns this many at a time, which stay in the cache meanwhile.
pub const CHUNK: usize = 512;

/// Some neighbouring columns of a table.
#[derive(FromPyObject)]
pub enum Block<'py> {
    Single(PyReadonlyArray2<'py, f32>),
    Double(PyReadonlyArray2<'py, f64>),
    Integer(PyReadonlyArray2<'py, i64>),
}

enum Column<'a> {
    Single(ArrayView1<'a, f32>),
    Double(ArrayView1<'a, f64>),
    Integer(ArrayView1<'a, i64>),
}

pub struct Columns<'a> {
    pub rows: usize,
    columns: Vec<Column<'a>>,
}

impl<'a> Columns<'a> {
    pub fn new(blocks: &'a [Block]) -> PyResult<Self> {
        let (mut columns, mut lengths) = (Vec::new(), Vec::new());
        for block in blocks {
            lengths.push(match block {
                Block::Single(block) => split(block.as_array(), Column::Single, &mut columns),
                Block::Double(block) => split(block.as_array(), Column::Double, &mut columns),
                Block::Integer(block) => split(block.as_array(), Column::Integer, &mut columns),
            });
        }
        lengths.dedup();
        match lengths[..] {
            [rows] => Ok(Self { rows, columns }),
            _ => Err(PyValueError::new_err("a table needs columns, all of one length")),
        }
    }

    /// A copy of some rows, in the memory of `spare`.
    pub fn part(&self, rows: Range<usize>, spare: Matrix) -> Matrix {
        let mut values = spare.into_columns();
        values.resize(self.columns.len(), Vec::new());
        for (column, values) in self.columns.iter().zip(&mut values) {
            values.resize(rows.len(), 0.0);
            column.copy(rows.start, values);
        }
        Matrix::from_columns(values)
    }

    pub fn whole(&self) -> Matrix {
        let mut values: Vec<Vec<f32>> = self.columns.iter().map(|_| vec![0.0; self.rows]).collect();
        let mut chunks: Vec<Vec<&mut [f32]>> = (0..self.rows.div_ceil(CHUNK)).map(|_| Vec::new()).collect();
        for column in &mut values {
            chunks.iter_mut().zip(column.chunks_mut(CHUNK)).for_each(|(chunk, part)| chunk.push(part));
        }
        chunks.into_par_iter().enumerate().for_each(|(chunk, parts)| {
            self.columns.iter().zip(parts).for_each(|(column, part)| column.copy(chunk * CHUNK, part))
        });
        Matrix::from_columns(values)
    }
}

fn split<'a, T>(
    block: ArrayView2<'a, T>,
    kind: fn(ArrayView1<'a, T>) -> Column<'a>,
    into: &mut Vec<Column<'a>>,
) -> usize {
    into.extend((0..block.ncols()).map(|column| kind(block.slice_move(s![.., column]))));
    block.nrows()
}

impl Column<'_> {
    fn copy(&self, start: usize, out: &mut [f32]) {
        let (rows, mut out) = (s![start..start + out.len()], numpy::ndarray::aview_mut1(out));
        match self {
            Self::Single(column) => out.assign(&column.slice(rows)),
            Self::Double(column) => out.zip_mut_with(&column.slice(rows), |out, &value| *out = value as f32),
            Self::Integer(column) => out.zip_mut_with(&column.slice(rows), |out, &value| *out = value as f32),
        }
    }
}
