//! NumPy arrays of any layout as a matrix of columns.

use std::ops::Range;

use gannet_core::Result;
use gannet_core::arrays::Matrix;
use numpy::PyReadonlyArray2;
use numpy::ndarray::{ArrayView2, aview_mut1, s};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rayon::prelude::*;

/// Rows are turned into columns this many at a time, which stay in the cache meanwhile.
const CHUNK: usize = 256;

/// Some neighbouring columns of a table.
#[derive(FromPyObject)]
pub enum Block<'py> {
    Single(PyReadonlyArray2<'py, f32>),
    Double(PyReadonlyArray2<'py, f64>),
    Integer(PyReadonlyArray2<'py, i64>),
}

enum View<'a> {
    Single(ArrayView2<'a, f32>),
    Double(ArrayView2<'a, f64>),
    Integer(ArrayView2<'a, i64>),
}

pub struct Columns<'a> {
    pub rows: usize,
    width: usize,
    views: Vec<View<'a>>,
}

impl<'a> Columns<'a> {
    pub fn new(blocks: &'a [Block]) -> PyResult<Self> {
        let view = |block: &'a Block| match block {
            Block::Single(block) => (block.as_array().dim(), View::Single(block.as_array())),
            Block::Double(block) => (block.as_array().dim(), View::Double(block.as_array())),
            Block::Integer(block) => (block.as_array().dim(), View::Integer(block.as_array())),
        };
        let (shapes, views): (Vec<_>, _) = blocks.iter().map(view).unzip();
        let rows =
            shapes.first().map(|shape| shape.0).filter(|&rows| shapes.iter().all(|shape| shape.0 == rows));
        let rows = rows.ok_or_else(|| PyValueError::new_err("a table needs columns, all of one length"))?;
        Ok(Self { rows, width: shapes.iter().map(|shape| shape.1).sum(), views })
    }

    fn copy(&self, rows: Range<usize>, mut columns: &mut [&mut [f32]]) {
        let rows = s![rows, ..];
        for view in &self.views {
            columns = match view {
                View::Single(view) => copy(view.slice(rows), columns, |value| value),
                View::Double(view) => copy(view.slice(rows), columns, |value| value as f32),
                View::Integer(view) => copy(view.slice(rows), columns, |value| value as f32),
            };
        }
    }

    /// A copy of some rows, in the memory of `spare`.
    pub fn part(&self, rows: Range<usize>, spare: Matrix) -> Matrix {
        let mut values = spare.into_columns();
        values.resize(self.width, Vec::new());
        values.iter_mut().for_each(|column| column.resize(rows.len(), 0.0));
        self.copy(rows, &mut values.iter_mut().map(Vec::as_mut_slice).collect::<Vec<_>>());
        Matrix::from_columns(values)
    }

    pub fn whole(&self) -> Matrix {
        let mut values: Vec<Vec<f32>> = (0..self.width).map(|_| vec![0.0; self.rows]).collect();
        let mut chunks: Vec<Vec<&mut [f32]>> = (0..self.rows.div_ceil(CHUNK)).map(|_| Vec::new()).collect();
        for column in &mut values {
            chunks.iter_mut().zip(column.chunks_mut(CHUNK)).for_each(|(chunk, part)| chunk.push(part));
        }
        let rows = |chunk: usize| chunk * CHUNK..self.rows.min((chunk + 1) * CHUNK);
        chunks.into_par_iter().enumerate().for_each(|(chunk, mut parts)| self.copy(rows(chunk), &mut parts));
        Matrix::from_columns(values)
    }

    /// Lets `write` fill the `width` values a row of `out`, for a chunk of rows at a time.
    pub fn fill<T: Send>(
        &self,
        out: &mut [T],
        width: usize,
        write: impl Fn(&Matrix, &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        out.par_chunks_mut(CHUNK * width).enumerate().try_for_each_init(
            Matrix::default,
            |part, (chunk, out)| {
                gannet_learn::stop::check();
                *part = self.part(chunk * CHUNK..chunk * CHUNK + out.len() / width, std::mem::take(part));
                write(part, out)
            },
        )
    }
}

/// Copies a block into the first of `columns`, and returns the others.
fn copy<'c, 'v, T: Copy>(
    block: ArrayView2<T>,
    columns: &'c mut [&'v mut [f32]],
    cast: impl Fn(T) -> f32,
) -> &'c mut [&'v mut [f32]] {
    // A tile fills a cache line of each column.
    const TILE: usize = 16;
    let (own, others) = columns.split_at_mut(block.ncols());
    let (width, mut done) = (own.len(), 0);
    // Rows that lie end to end are read in order, a few at a time.
    if let Some(values) = block.as_slice().filter(|_| width > 1) {
        for (tile, rows) in values.chunks_exact(TILE * width).enumerate() {
            let rows: [&[T]; TILE] = std::array::from_fn(|row| &rows[row * width..][..width]);
            for (place, column) in own.iter_mut().enumerate() {
                for (out, row) in column.as_chunks_mut::<TILE>().0[tile].iter_mut().zip(&rows) {
                    *out = cast(row[place]);
                }
            }
        }
        done = block.nrows() / TILE * TILE;
    }
    for (column, values) in own.iter_mut().zip(block.slice(s![done.., ..]).columns()) {
        aview_mut1(&mut column[done..]).zip_mut_with(&values, |out, &value| *out = cast(value));
    }
    others
}
