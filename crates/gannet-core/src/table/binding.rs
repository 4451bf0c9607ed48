//! Finding a model's columns in a table, by name.

use foldhash::HashMap;
use gannet_io::{Batch, Table, Value};
use gannet_learn::Matrix;

use super::TableSchema;
use super::typing::number_category;
use crate::Result;
use crate::error::excerpt;

pub(crate) struct Binding(Vec<Bound>);

struct Bound {
    name: String,
    position: usize,
    codes: Option<HashMap<String, f32>>,
}

impl Binding {
    pub fn new(schema: &TableSchema, table: &Table) -> Result<Self> {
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
        Ok(Self(bound.collect()))
    }

    /// The features of a batch, and for each row what is wrong with it, if anything.
    pub fn read(&self, batch: &Batch) -> (Matrix, Vec<Option<String>>) {
        let mut faults = vec![None; batch.rows()];
        batch.faults().iter().for_each(|(row, fault)| faults[*row] = Some(fault.clone()));
        let mut column = |Bound { name, position, codes }: &Bound| {
            let value =
                |(row, fault): (usize, &mut Option<String>)| match (batch.value(row, *position), codes) {
                    (Value::Missing, _) => None,
                    (Value::Number(number), None) => Some(number as f32),
                    (Value::Number(number), Some(codes)) => {
                        codes.get(&number_category(number as f32)).copied()
                    }
                    (Value::Text(text), Some(codes)) => {
                        codes.get(text).or_else(|| codes.get(&gannet_io::folded(text))).copied()
                    }
                    (Value::Text(text), None) => {
                        fault.get_or_insert_with(|| {
                            format!("column `{name}`: `{}` is text in a column of numbers", excerpt(text, 40))
                        });
                        None
                    }
                };
            faults.iter_mut().enumerate().map(value).map(|value| value.unwrap_or(f32::NAN)).collect()
        };
        (Matrix::from_columns(self.0.iter().map(&mut column).collect()), faults)
    }
}
