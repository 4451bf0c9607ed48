//! Parquet, column by column. Columns of lists are passed over.

use std::fs::File;

use parquet::basic::{Compression, ConvertedType, LogicalType};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::ColumnDescPtr;

use super::batch::{Column, Texts};
use super::delimited::LONGEST_ROW;
use super::{BATCH_ROWS, Batch, Opened};
use crate::contain::contained;
use crate::error::Fault;

/// What a batch should hold, by the file's own account of its rows.
const USUAL_BYTES: usize = 32 << 20;
/// What it may hold, once a dictionary has repeated its texts.
const MOST_TEXT: usize = 1 << 30;

pub(super) fn open(file: File) -> Result<Opened, Fault> {
    let file = contained(|| Ok(SerializedFileReader::new(file)?))?;
    let all = file.metadata().file_metadata().schema_descr().columns().iter().cloned().enumerate();
    let columns: Vec<(usize, ColumnDescPtr)> =
        all.filter(|(_, column)| column.max_rep_level() == 0).collect();
    let names = columns.iter().map(|(_, column)| column.path().parts().join(".")).collect();
    let (mut groups, mut readers) = (0..file.num_row_groups(), Vec::new());
    let (mut left, mut row, mut batch_rows) = (0, 1, 0);
    let mut read = move || {
        while left == 0
            && let Some(group) = groups.next()
        {
            let group = file.get_row_group(group)?;
            left = usize::try_from(group.metadata().num_rows())?;
            let chunks = columns.iter().map(|&(index, _)| group.metadata().column(index));
            batch_rows = (USUAL_BYTES / row_bytes(chunks, left)?).clamp(1, BATCH_ROWS);
            readers =
                columns.iter().map(|&(index, _)| group.get_column_reader(index)).collect::<Result<_, _>>()?;
        }
        let (rows, mut room) = (left.min(batch_rows), MOST_TEXT);
        let cells = readers.iter_mut().zip(&columns);
        let cells = cells.map(|(reader, (_, column))| read_column(reader, column, rows, &mut room));
        let batch = Batch::by_column(cells.collect::<Result<_, _>>()?, row..row + rows as u64);
        (left, row) = (left - rows, row + rows as u64);
        Ok(batch)
    };
    Ok(Opened { columns: names, has_header: true, read: Box::new(move || contained(&mut read)) })
}

/// The memory that a row of a group takes on average. A group that cannot be read is refused.
fn row_bytes<'c>(chunks: impl Iterator<Item = &'c ColumnChunkMetaData>, rows: usize) -> Result<usize, Fault> {
    let mut bytes = 1usize;
    for chunk in chunks {
        if matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO) {
            return Err("it is compressed with Brotli or LZO; save it with Snappy or zstd".into());
        }
        bytes = bytes.saturating_add(8 + usize::try_from(chunk.uncompressed_size())? / rows.max(1));
    }
    if bytes > LONGEST_ROW { Err("its rows are longer than the limit of 16 MiB".into()) } else { Ok(bytes) }
}

/// The next `rows` cells. Their text is taken out of `room`.
fn read_column(
    reader: &mut ColumnReader,
    column: &ColumnDescPtr,
    rows: usize,
    room: &mut usize,
) -> Result<Column, Fault> {
    use ConvertedType::{DATE, DECIMAL, TIMESTAMP_MICROS, TIMESTAMP_MILLIS, UINT_32, UINT_64};
    let kind = column.converted_type();
    let scale = if kind == DECIMAL { 10f64.powi(column.type_scale()) } else { 1.0 };
    let mut of_bytes = |cells: Vec<Option<ByteArray>>| -> Result<Column, Fault> {
        let length = cells.iter().flatten().map(ByteArray::len).sum();
        *room =
            room.checked_sub(length).ok_or("its repeated texts unpack to more than the limit of 1 GiB")?;
        let half = |bytes| Field::convert_byte_array(column, bytes).map_or_default(|half| half.to_string());
        Ok(match column.logical_type_ref() {
            _ if kind == DECIMAL => numbers(cells.into_iter(), |bytes| big_endian(bytes.data()) / scale),
            Some(LogicalType::Float16) => texts(cells.into_iter(), half),
            _ => texts(cells.into_iter(), |bytes| String::from_utf8_lossy(bytes.data()).into_owned()),
        })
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
            (DECIMAL, values) => numbers(values, |value| value as f64 / scale),
            (UINT_64, values) => whole(values.map(|value| Some(value? as u64)), column, |value| value as f64),
            (_, values) => whole(values, column, |value| value as f64),
        },
        ColumnReader::Int96ColumnReader(reader) => {
            texts(values(reader, column, rows)?, |time| Field::convert_int96(column, time).to_string())
        }
        ColumnReader::ByteArrayColumnReader(reader) => of_bytes(values(reader, column, rows)?.collect())?,
        ColumnReader::FixedLenByteArrayColumnReader(reader) => {
            of_bytes(values(reader, column, rows)?.map(|bytes| bytes.map(Into::into)).collect())?
        }
    })
}

/// A number in two's complement.
fn big_endian(bytes: &[u8]) -> f64 {
    let sign = if bytes.first().is_some_and(|&first| first >= 0x80) { -1.0 } else { 0.0 };
    bytes.iter().fold(sign, |number, &byte| number * 256.0 + f64::from(byte))
}

/// Integers, which may be times in nanoseconds, or identifiers that a float would round.
fn whole<T: Copy + ToString>(
    values: impl Iterator<Item = Option<T>>,
    column: &ColumnDescPtr,
    convert: impl Fn(T) -> f64,
) -> Column {
    let values: Vec<_> = values.collect();
    let numbers: Vec<f64> = values.iter().map(|value| value.map_or(f64::NAN, &convert)).collect();
    let is_time = matches!(column.logical_type_ref(), Some(LogicalType::Timestamp { .. }));
    if !is_time && !numbers.iter().any(|number| number.abs() >= (1u64 << f64::MANTISSA_DIGITS) as f64) {
        return Column::Numbers(numbers);
    }
    let time = |value| Field::TimestampMicros((convert(value) / 1e3).round() as i64).to_string();
    let spell = |value: T| if is_time { time(value) } else { value.to_string() };
    Column::Spelled { numbers, texts: spelled(values.into_iter(), spell), is_time }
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
    Column::Texts(spelled(values, convert))
}

fn spelled<T>(values: impl Iterator<Item = Option<T>>, convert: impl Fn(T) -> String) -> Texts {
    let mut texts = Texts::default();
    values.for_each(|value| texts.push(&value.map_or_default(&convert)));
    texts
}
