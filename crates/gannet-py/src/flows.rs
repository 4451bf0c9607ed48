//! The flows of a capture or a sensor's log, by column.

use gannet_core::DataOptions;
use gannet_core::network::{Field, FlowRow, FlowSchema, FlowTable};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::rows::{Numbers, Texts};
use crate::work::run;

/// One column of a batch. It becomes a dictionary whose one key tells its kind.
#[derive(IntoPyObject)]
pub enum Cells {
    Counts { counts: Numbers<f64> },
    Numbers { numbers: Numbers<f64> },
    Texts { texts: Texts },
    Missing { missing: usize },
}

impl Cells {
    fn new<'f>(fields: impl ExactSizeIterator<Item = &'f Field> + Clone) -> Self {
        let number = |field: &Field| match *field {
            Field::Count(count) => count as f64,
            Field::Number(number) => number,
            _ => f64::NAN,
        };
        let text = |field: &'f Field| if let Field::Text(text) = field { Some(&**text) } else { None };
        match fields.clone().find(|field| !matches!(field, Field::Missing)) {
            Some(Field::Count(_)) => Self::Counts { counts: Numbers(fields.map(number).collect()) },
            Some(Field::Number(_)) => Self::Numbers { numbers: Numbers(fields.map(number).collect()) },
            Some(_) => Self::Texts { texts: fields.map(text).collect() },
            None => Self::Missing { missing: fields.len() },
        }
    }
}

/// The names of the columns, the batches, and any warnings.
type Flows = (Vec<String>, Vec<Vec<Cells>>, Vec<String>);

#[pyfunction]
pub fn flows(py: Python, file: &str, schema: &str) -> PyResult<Flows> {
    let schema = match schema {
        "conn" => FlowSchema::Conn,
        "kdd" => FlowSchema::Kdd,
        other => return Err(PyValueError::new_err(format!("the schema is `conn` or `kdd`, not `{other}`"))),
    };
    run(py, 0, || {
        let mut table = FlowTable::open(gannet_io::Source::open(file)?, schema, &DataOptions::default());
        let columns = table.columns.clone();
        let by_column = |rows: Vec<FlowRow>| {
            gannet_learn::stop::check();
            let rows: Vec<Vec<Field>> = rows.into_par_iter().map(FlowRow::into_fields).collect();
            (0..columns.len())
                .into_par_iter()
                .map(|column| Cells::new(rows.iter().map(|row| &row[column])))
                .collect()
        };
        let batches = table.by_ref().map(by_column).collect();
        let tally = table.finish()?;
        if tally.is_empty() {
            return Err(gannet_io::Error::new(file, "it holds no valid packet or row").into());
        }
        Ok((columns, batches, tally.warnings()))
    })
}
