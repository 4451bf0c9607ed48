//! Rebalancing a table, for other tools to use.

use gannet_io::{Batch, Source, Table, Value};
use gannet_learn::sampling::{Resampled, Sampler};

use crate::data::Frame;
use crate::table::{TableSchema, prepare};
use crate::{DataOptions, Error, Progress, Result, Schema};

/// A rebalanced table, with the columns of the original.
pub struct ResampledTable {
    /// The names of the columns.
    pub columns: Vec<String>,
    rows: Resampled,
    schema: TableSchema,
    /// Each column's feature, if it is one.
    features: Vec<Option<usize>>,
    /// Each batch with its first row.
    batches: Vec<(usize, Batch)>,
}

/// A cell of a written table.
pub enum Cell<'a> {
    /// Text, or nothing.
    Text(&'a str),
    /// A number as it was read.
    Number(f64),
    /// A number that was worked out; NaN is nothing.
    Feature(f32),
}

impl ResampledTable {
    /// Applies `sampler` to the table in `file`.
    pub fn new(file: &str, sampler: Sampler, options: &DataOptions, progress: &dyn Progress) -> Result<Self> {
        if !Source::can_reopen(file) {
            return Err(Error::in_file(file, "resampling reads its input twice, so it must be a file"));
        }
        let (files, options) =
            ([file.to_owned()], DataOptions { schema: Some(Schema::Table), ..options.clone() });
        let (schema, data) = prepare(&mut Frame::plan(&files, &options)?.read(progress)?, progress)?;
        progress.stage(&format!("sampling with {}", sampler.name()));
        let rows = sampler.apply(data, &schema.classes.names, options.seed)?;
        let counts = rows.data.class_totals(&vec![1.0; rows.data.rows()]);
        let sizes: Vec<String> = schema
            .classes
            .names
            .iter()
            .zip(counts)
            .map(|(name, count)| format!("{count} of {name}"))
            .collect();
        progress.note(&format!("after {}: {}", sampler.name(), sizes.join(", ")));

        let table = Table::open(file)?;
        let columns = table.columns().to_vec();
        let features = columns
            .iter()
            .map(|name| schema.features.iter().position(|feature| feature.name == *name))
            .collect();
        let mut batches: Vec<(usize, Batch)> = Vec::new();
        for batch in table {
            batches.push((batches.last().map_or(0, |(first, last)| first + last.rows()), batch?));
        }
        Ok(Self { columns, rows, schema, features, batches })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows.origins.len()
    }

    /// Calls `write` with each cell of a row. Real rows keep their cells; a synthetic row takes
    /// those that are not features from the row it came from.
    pub fn write_row(&self, row: usize, mut write: impl FnMut(Cell)) {
        let origin = self.rows.origins[row] as usize;
        let (first, batch) = &self.batches[self.batches.partition_point(|(first, _)| *first <= origin) - 1];
        self.features.iter().enumerate().for_each(|(column, &feature)| {
            let categories = feature.and_then(|feature| self.schema.features[feature].categories.as_ref());
            let made = feature
                .filter(|_| self.rows.is_synthetic[row])
                .map(|feature| self.rows.data.features.columns()[feature][row]);
            match (made, categories, batch.value(origin - first, column)) {
                (Some(code), Some(categories), _) if !code.is_nan() => {
                    let (own, made) = (batch.text(origin - first, column), &categories[code as usize]);
                    write(Cell::Text(if gannet_io::folded(&own) == *made { &own } else { made }))
                }
                (Some(value), ..) => write(Cell::Feature(value)),
                (None, None, Value::Number(number)) if feature.is_some() => write(Cell::Number(number)),
                _ => write(Cell::Text(&batch.text(origin - first, column))),
            }
        })
    }
}
