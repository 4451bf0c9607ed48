//! Payload images as a table, for other tools to use.

use gannet_io::{Source, Table};
use gannet_net::{Input, ReadOptions, Stream};

use super::payload::{IMAGE_BYTES, pixel_name};
use super::{PayloadColumns, Speaker};
use crate::{Cell, DataOptions, Error, Result};

/// Rows that are handed on together.
const BATCH: usize = 64;

/// One payload, with its row's label or its flow's Community ID.
pub struct ImageRow {
    payload: Vec<u8>,
    note: Option<String>,
}

type Batches = Box<dyn Iterator<Item = Result<Vec<ImageRow>>> + Send>;

impl ImageRow {
    /// The payload repeated until it fills an image, or zeros if it is empty; then the label or ID.
    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        let image = self.payload.iter().copied().cycle().chain(std::iter::repeat(0)).take(IMAGE_BYTES);
        image.map(|byte| Cell::Feature(byte.into())).chain(self.note.as_deref().map(Cell::Text))
    }
}

/// The names of the columns, and the rows: one for each row of a table, or for each flow of a capture
/// that carries a payload. A flow gives the responder's bytes, as in the paper, or failing any the originator's.
pub fn payload_images(source: Source, data: &DataOptions) -> Result<(Vec<String>, Batches)> {
    let (note, rows) =
        if source.is_capture() { of_capture(source) } else { of_table(Table::new(source)?, data)? };
    let batches = rows.flat_map(|rows| match rows {
        Ok(mut rows) => std::iter::from_fn(|| {
            (!rows.is_empty()).then(|| Ok(rows.drain(..BATCH.min(rows.len())).collect()))
        })
        .collect(),
        Err(error) => vec![Err(error)],
    });
    Ok(((0..IMAGE_BYTES).map(pixel_name).chain(note).collect(), Box::new(batches)))
}

fn of_capture(source: Source) -> (Option<String>, Batches) {
    let options = ReadOptions { payload: IMAGE_BYTES, ..ReadOptions::default() };
    let mut stream = Some(Stream::new(Input::Sources(vec![source]), options));
    let row = |flow: gannet_net::Flow| {
        let payload = Speaker::Responder.or_other(&flow)?.1.to_vec();
        Some(ImageRow { payload, note: Some(flow.ends.community_id().unwrap_or_default()) })
    };
    let next = move || match stream.as_mut()?.next() {
        Some(records) => Some(Ok(records.flows.into_iter().filter_map(row).collect())),
        None => stream.take()?.finish().err().map(|error| Err(error.into())),
    };
    (Some("community_id".into()), Box::new(std::iter::from_fn(next)))
}

fn of_table(table: Table, data: &DataOptions) -> Result<(Option<String>, Batches)> {
    let columns = PayloadColumns::find(&table, &data.payload)?;
    data.label.iter().try_for_each(|name| table.require(name).map(drop))?;
    let (label, file, names) =
        (crate::data::find_label(&table, data, None).ok(), table.name().to_owned(), table.columns().to_vec());
    let label_name = label.map(|column| names[column].clone());
    let rows = table.map(move |batch| {
        let batch = batch?;
        let refuse =
            |row: usize, cause: String| Error::in_file(&file, format!("line {}: {cause}", batch.line(row)));
        if let Some((row, fault)) = batch.faults().first() {
            return Err(refuse(*row, fault.clone()));
        }
        let read = |row: usize| match columns.read(&batch, row, |column| column) {
            Ok(payload) => {
                Ok(ImageRow { payload, note: label.map(|column| batch.text(row, column).into_owned()) })
            }
            Err((column, cause)) => Err(refuse(row, format!("column `{}` {cause}", names[column]))),
        };
        (0..batch.rows()).map(read).collect()
    });
    Ok((label_name, Box::new(rows)))
}
