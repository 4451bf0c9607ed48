use std::ops::Range;
use std::path::PathBuf;

use gannet_core::arrays::Matrix;
use gannet_core::{Error, Lists, ScanOptions, Scanner};
use gannet_learn::stop;
use numpy::{PyReadonlyArray1, PyReadwriteArray1};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::columns::{Block, Columns};
use crate::rows::{Batch, Numbers};
use crate::work::{guarded, run};

/// Rows scanned together, which become one Arrow batch.
const BATCH: usize = 8192;

#[pyclass(frozen, module = "gannet._native")]
pub struct Detector(pub gannet_core::Detector);

/// The options of a scan, with its lists read.
#[pyclass(frozen, module = "gannet._native")]
pub struct Rules(ScanOptions);

#[pymethods]
impl Rules {
    #[new]
    fn new(py: Python, fpr: Option<f64>, explain: bool, lists: [Vec<String>; 3]) -> PyResult<Self> {
        let lists = run(py, 1, || Lists::read(&lists[0], &lists[1], &lists[2]))?;
        Ok(Self(ScanOptions { fpr, explain, lists }))
    }
}

impl Detector {
    fn scan(
        &self,
        rows: usize,
        rules: &Rules,
        judge: impl Fn(&Scanner, Range<usize>) -> gannet_core::Result<Batch> + Sync,
    ) -> gannet_core::Result<Vec<Batch>> {
        let scanner = Scanner::new(std::slice::from_ref(&self.0), rules.0.clone())?;
        let batch = |batch: usize| {
            stop::check();
            judge(&scanner, batch * BATCH..rows.min((batch + 1) * BATCH))
        };
        (0..rows.div_ceil(BATCH).max(1)).into_par_iter().with_max_len(1).map(batch).collect()
    }
}

#[pymethods]
impl Detector {
    #[new]
    fn new(py: Python, bytes: &[u8]) -> PyResult<Self> {
        run(py, 1, || gannet_core::Detector::from_bytes(bytes).map(Self))
    }

    #[staticmethod]
    fn load(py: Python, name: &str) -> PyResult<Self> {
        run(py, 1, || gannet_core::Detector::load(name).map(Self))
    }

    fn __getnewargs__(&self, py: Python) -> PyResult<(Vec<u8>,)> {
        run(py, 1, || Ok((self.0.to_bytes(),)))
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        run(py, 1, || self.0.save(&path))
    }

    fn summary(&self, py: Python) -> PyResult<String> {
        run(py, 1, || Ok(serde_json::json!(self.0.summary()).to_string()))
    }

    /// Each column's name and whether it is categorical; none for a URL model.
    fn fields(&self) -> PyResult<Vec<(String, bool)>> {
        let fields = if self.0.is_url() { Vec::new() } else { guarded(|| self.0.fields())? };
        Ok(fields.into_iter().map(|field| (field.name, field.categories.is_some())).collect())
    }

    fn codes(&self, column: usize, texts: Vec<String>) -> PyResult<Numbers<f32>> {
        guarded(|| self.0.codes(column, &texts).map(Numbers))
    }

    fn score(&self, py: Python, url: &str) -> PyResult<f64> {
        // Handing a few microseconds of work to another thread would cost more than the work.
        if self.0.scores_in_place() {
            guarded(|| self.0.score(url))
        } else {
            run(py, 1, || self.0.score(url))
        }
    }

    fn scan_urls(
        &self,
        py: Python,
        offsets: PyReadonlyArray1<i64>,
        bytes: PyReadonlyArray1<u8>,
        rules: &Rules,
        threads: usize,
    ) -> PyResult<Vec<Batch>> {
        let (offsets, bytes) = (offsets.as_slice()?, bytes.as_slice()?);
        let text = |row: usize| {
            std::str::from_utf8(bytes.get(offsets[row] as usize..offsets[row + 1] as usize)?).ok()
        };
        let judge = |scanner: &Scanner, rows: Range<usize>| {
            let texts: Option<Vec<&str>> = rows.map(text).collect();
            Ok(Batch::new(&scanner.urls(&texts.ok_or_else(|| Error::Refused("a URL is not UTF-8".into()))?)?))
        };
        run(py, threads, || self.scan(offsets.len().saturating_sub(1), rules, judge))
    }

    fn scan_rows(
        &self,
        py: Python,
        blocks: Vec<Block>,
        rules: &Rules,
        threads: usize,
    ) -> PyResult<Vec<Batch>> {
        let columns = Columns::new(&blocks)?;
        let judge = |scanner: &Scanner, rows| {
            Ok(Batch::new(&scanner.matrix(&columns.part(rows, Matrix::default()))?))
        };
        run(py, threads, || self.scan(columns.rows, rules, judge))
    }

    /// Fills `out` with the probabilities of the given `classes`, row after row.
    fn probabilities(
        &self,
        py: Python,
        blocks: Vec<Block>,
        classes: Vec<usize>,
        mut out: PyReadwriteArray1<f64>,
        threads: usize,
    ) -> PyResult<()> {
        let (columns, out, width) = (Columns::new(&blocks)?, out.as_slice_mut()?, classes.len());
        let fill = |part: &Matrix, out: &mut [f64]| {
            for (out, row) in out.chunks_exact_mut(width).zip(self.0.probabilities(part)?.chunks_exact(width))
            {
                out.iter_mut().zip(&classes).for_each(|(out, &class)| *out = row[class]);
            }
            Ok(())
        };
        run(py, threads, || columns.fill(out, width, fill))
    }

    /// Fills `out` with the entry of `codes` for each row's likeliest class.
    fn classes(
        &self,
        py: Python,
        blocks: Vec<Block>,
        codes: Vec<i64>,
        mut out: PyReadwriteArray1<i64>,
        threads: usize,
    ) -> PyResult<()> {
        let (columns, out) = (Columns::new(&blocks)?, out.as_slice_mut()?);
        let fill = |part: &Matrix, out: &mut [i64]| {
            out.iter_mut().zip(self.0.classes(part)?).for_each(|(out, class)| *out = codes[class]);
            Ok(())
        };
        run(py, threads, || columns.fill(out, 1, fill))
    }
}
