//! Parquet, column by column. Columns of lists are passed over.

use std::fs::File;

use parquet::basic::{ConvertedType, LogicalType};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::ColumnDescPtr;

use super::batch::{Column, Texts};
use super::{BATCH_ROWS, Batch, Opened};
use crate::error::Fault;

pub(super) fn open(file: File) -> Result<Opened, Fault> {
    let file = SerializedFileReader::new(file)?;
    let all = file.metadata().file_metadata().schema_descr().columns().iter().cloned().enumerate();
    let columns: Vec<(usize, ColumnDescPtr)> =
        all.filter(|(_, column)| column.max_rep_level() == 0).collect();
    let names = columns.iter().map(|(_, column)| column.path().parts().join(".")).collect();
    let (mut groups, mut readers, mut left, mut row) = (0..file.num_row_groups(), Vec::new(), 0, 1);
    let read = move || {
        while left == 0
            && let Some(group) = groups.next()
        {
            let group = file.get_row_group(group)?;
            left = usize::try_from(group.metadata().num_rows())?;
            readers =
                columns.iter().map(|&(index, _)| group.get_column_reader(index)).collect::<Result<_, _>>()?;
        }
        let rows = left.min(BATCH_ROWS);
        let cells =
            readers.iter_mut().zip(&columns).map(|(reader, (_, column))| read_column(reader, column, rows));
        let batch = Batch::by_column(cells.collect::<Result<_, _>>()?, row..row + rows as u64);
        (left, row) = (left - rows, row + rows as u64);
        Ok(batch)
    };
    Ok(Opened { columns: names, has_header: true, read: Box::new(read) })
}

fn read_column(reader: &mut ColumnReader, column: &ColumnDescPtr, rows: usize) -> Result<Column, Fault> {
    use ConvertedType::{DATE, DECIMAL, TIMESTAMP_MICROS, TIMESTAMP_MILLIS, UINT_32, UINT_64};
    let kind = column.converted_type();
    let scale = if kind == DECIMAL { 10f64.powi(column.type_scale()) } else { 1.0 };
    let is_half = column.logical_type_ref() == Some(&LogicalType::Float16);
    let of_bytes = |bytes: ByteArray| match kind == DECIMAL || is_half {
        true => Field::convert_byte_array(column, bytes).map(|field| field.to_string()).unwrap_or_default(),
        false => String::from_utf8_lossy(bytes.data()).into_owned(),
    };
    Ok(match reader {
        ColumnReader::BoolColumnReader(reader) => numbers(values(reader, column, rows)?, f64::from),
        ColumnReader::FloatColumnReader(reader) => numbers(values(reader, column, rows)?, f64::from),
        ColumnReader::DoubleColumnReader(reader) => numbers(values(reader, column, rows)?, f64::from),
        ColumnReader::Int32ColumnReader(reader) => match (kind, values(reader, column, rows)?) {
            (DATE, days) => texts(days, |day| Field::Date(day).to_string()),
            (UINT_32, values) => numbers(values, |value| f64::from(value as u32)),
            (_, values) => numbers(values, |value| f64::from(value) / scale),
        },
        ColumnReader::Int64ColumnReader(reader) => match (kind, values(reader, column, rows)?) {
            (TIMESTAMP_MILLIS | TIMESTAMP_MICROS, times) => {
                texts(times, |time| Field::convert_int64(column, time).to_string())
            }
            (UINT_64, values) => numbers(values, |value| value as u64 as f64),
            (_, values) => numbers(values, |value| value as f64 / scale),
        },
        ColumnReader::Int96ColumnReader(reader) => {
            texts(values(reader, column, rows)?, |time| Field::convert_int96(column, time).to_string())
        }
        ColumnReader::ByteArrayColumnReader(reader) => texts(values(reader, column, rows)?, of_bytes),
        ColumnReader::FixedLenByteArrayColumnReader(reader) => {
            texts(values(reader, column, rows)?, |bytes| of_bytes(bytes.into()))
        }
    })
}

fn values<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    column: &ColumnDescPtr,
    rows: usize,
) -> Result<impl Iterator<Item = Option<T::T>> + use<T>, Fault> {
    let (mut present, mut levels) = (Vec::new(), Vec::new());
    if reader.read_records(rows, Some(&mut levels), None, &mut present)?.0 != rows {
        return Err(format!("the column `{}` ends early", column.name()).into());
    }
    let (mut present, defined) = (present.into_iter(), column.max_def_level());
    Ok((0..rows).map(move |row| {
        levels.get(row).is_none_or(|&level| level == defined).then(|| present.next()).flatten()
    }))
}

fn numbers<T>(values: impl Iterator<Item = Option<T>>, convert: impl Fn(T) -> f64) -> Column {
    Column::Numbers(values.map(|value| value.map_or(f64::NAN, &convert)).collect())
}

fn texts<T>(values: impl Iterator<Item = Option<T>>, convert: impl Fn(T) -> String) -> Column {
    let mut texts = Texts::default();
    values.for_each(|value| texts.push(&value.map(&convert).unwrap_or_default()));
    Column::Texts(texts)
}
