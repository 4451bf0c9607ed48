//! Finding a model's columns in a table, by name.

use foldhash::HashMap;
use gannet_io::{Batch, Table, Value};
use gannet_learn::Matrix;

use super::typing::number_category;
use super::{PayloadColumns, TableSchema, View};
use crate::Result;
use crate::error::excerpt;

pub(crate) enum Binding {
    Columns(Vec<Bound>),
    Payload(PayloadColumns, View, Vec<String>),
}

/// A batch as a model sees it.
pub(crate) struct Reading {
    pub features: Matrix,
    /// For each row, what is wrong with it, if anything.
    pub faults: Vec<Option<String>>,
    pub payloads: Vec<Vec<u8>>,
}

pub(crate) struct Bound {
    name: String,
    position: usize,
    codes: Option<HashMap<String, f32>>,
}

impl Binding {
    pub fn new(schema: &TableSchema, table: &Table) -> Result<Self> {
        if let Some(view) = schema.payload {
            return Ok(Self::Payload(
                PayloadColumns::find(table, &schema.names())?,
                view,
                table.columns().to_vec(),
            ));
        }
        let positions: Vec<Option<usize>> =
            schema.features.iter().map(|feature| table.position(&feature.name)).collect();
        let missing: Vec<String> = schema
            .features
            .iter()
            .zip(&positions)
            .filter(|(_, position)| position.is_none())
            .map(|(feature, _)| format!("`{}`", feature.name))
            .collect();
        if !missing.is_empty() {
            let more = missing
                .len()
                .checked_sub(11)
                .map_or(String::new(), |beyond| format!(" and {} more", beyond + 1));
            let names = missing[..missing.len().min(10)].join(", ");
            return Err(table
                .error(format!("the model needs the column {names}{more}; {}", table.describe_columns()))
                .into());
        }
        let bound =
            schema.features.iter().zip(positions.into_iter().flatten()).map(|(feature, position)| Bound {
                name: feature.name.clone(),
                codes: feature.categories.as_ref().map(|categories| {
                    categories.iter().cloned().zip((0..).map(|code| code as f32)).collect()
                }),
                position,
            });
        Ok(Self::Columns(bound.collect()))
    }

    pub fn read(&self, batch: &Batch) -> Reading {
        let mut faults = vec![None; batch.rows()];
        batch.faults().iter().for_each(|(row, fault)| faults[*row] = Some(fault.clone()));
        let bound = match self {
            Self::Columns(bound) => bound,
            Self::Payload(columns, view, names) => {
                let payload = |(row, fault): (usize, &mut Option<String>)| {
                    columns.read(batch, row, |column| column).unwrap_or_else(|(column, cause)| {
                        fault.get_or_insert(format!("column `{}` {cause}", names[column]));
                        Vec::new()
                    })
                };
                let payloads: Vec<Vec<u8>> = faults.iter_mut().enumerate().map(payload).collect();
                return Reading { features: view.matrix(&payloads), faults, payloads };
            }
        };
        // Text lies row after row, so a few rows at a time stay in the cache for every column.
        const TILE: usize = 32;
        let mut columns: Vec<Vec<f32>> = bound.iter().map(|_| Vec::with_capacity(batch.rows())).collect();
        for (faults, first) in faults.chunks_mut(TILE).zip((0..).step_by(TILE)) {
            for (column, bound) in columns.iter_mut().zip(bound) {
                let values = faults.iter_mut().zip(first..).map(|(fault, row)| bound.read(batch, row, fault));
                column.extend(values.map(|value| value.unwrap_or(f32::NAN)));
            }
        }
        Reading { features: Matrix::from_columns(columns), faults, payloads: Vec::new() }
    }
}

impl Bound {
    #[inline]
    fn read(&self, batch: &Batch, row: usize, fault: &mut Option<String>) -> Option<f32> {
        match (batch.value(row, self.position), &self.codes) {
            (Value::Missing, _) => None,
            (Value::Number(number), None) => Some(number as f32),
            (Value::Number(number), Some(codes)) => codes.get(&number_category(number as f32)).copied(),
            (Value::Text(text), Some(codes)) => {
                codes.get(text).or_else(|| codes.get(&gannet_io::folded(text))).copied()
            }
            (Value::Text(text), None) => {
                fault.get_or_insert_with(|| {
                    format!("column `{}`: `{}` is text in a column of numbers", self.name, excerpt(text, 40))
                });
                None
            }
        }
    }
}
