//! Spreadsheets: xlsx, xls and ods.

use std::fmt::Write;
use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read, Seek};
use std::ops::Range;

use calamine::{Data, DataType, Reader, SheetType, SheetVisible, Sheets};
use csv::StringRecord;
use quick_xml::events::Event;

use super::{Opened, check_width, grid};
use crate::contain::contained;
use crate::error::{Fault, xml_cause};
use crate::unpack::choose;

const MOST_TEXT: usize = 1 << 30;
const TOO_MUCH_TEXT: &str = "the workbook holds more than the limit of 1 GiB of text; save it as CSV";

/// A cell that holds something.
struct Cell {
    row: u32,
    column: u32,
    /// Where it lies in the text of the workbook.
    text: Range<u32>,
}

/// The cells of a sheet, in reading order.
type Cells = Vec<Cell>;

fn rows(cells: &Cells) -> impl Iterator<Item = &[Cell]> {
    cells.chunk_by(|a, b| a.row == b.row)
}

pub(super) fn open(mut file: File, sheet: Option<&str>) -> Result<Opened, Fault> {
    let (mut bytes, mut text) = (Vec::new(), String::new());
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    let cells = contained(|| chosen_cells(&bytes, sheet, &mut text))?;
    let columns = cells.iter().map(|cell| cell.column as usize);
    let (left, right) = (columns.clone().min().unwrap_or(0), columns.max().unwrap_or(0));
    check_width(right - left + 1)?;

    // A stray cell far from the table widens its own row alone.
    let ends = rows(&cells).filter(|row| row.len() > 1).filter_map(<[_]>::last);
    let width = ends.map(|cell| cell.column as usize - left + 1).max().unwrap_or(1);
    let mut cells = cells.into_iter().peekable();
    let next = move |record: &mut StringRecord| {
        let Some(&Cell { row, .. }) = cells.peek() else { return Ok(None) };
        record.clear();
        while let Some(cell) = cells.next_if(|cell| cell.row == row) {
            (record.len()..cell.column as usize - left).for_each(|_| record.push_field(""));
            record.push_field(&text[cell.text.start as usize..cell.text.end as usize]);
        }
        (record.len()..width).for_each(|_| record.push_field(""));
        Ok(Some(u64::from(row) + 1))
    };
    grid::open(next, false)
}

fn chosen_cells(bytes: &[u8], wanted: Option<&str>, text: &mut String) -> Result<Cells, Fault> {
    if let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(bytes))
        && let Ok(content) = archive.by_name("content.xml")
        && repeated_text(BufReader::new(content))? > MOST_TEXT as f64
    {
        return Err(TOO_MUCH_TEXT.into());
    }
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(
        |_| "the workbook is damaged or encrypted, or spans more than the limit of 100 million cells",
    )?;
    let all = workbook.sheets_metadata().to_vec();
    let names: Vec<&str> = all.iter().map(|sheet| sheet.name.as_str()).collect();
    if wanted.is_some() {
        return cells_of(&mut workbook, choose(&names, wanted, "")?, text);
    }
    let mut sheets = Vec::new();
    for sheet in
        all.iter().filter(|own| own.visible == SheetVisible::Visible && own.typ == SheetType::WorkSheet)
    {
        sheets.push((sheet.name.as_str(), cells_of(&mut workbook, &sheet.name, text)?));
    }
    // A sheet of one row, or a "Read me", is a note, unless there is no other.
    let worth = |(name, cells): &(&str, Cells)| {
        let rows = rows(cells).take(2).count();
        if name.to_lowercase().replace(' ', "").starts_with("readme") { rows.min(1) } else { rows }
    };
    let most = sheets.iter().map(worth).max().unwrap_or(0).max(1);
    sheets.retain(|sheet| worth(sheet) == most);
    choose(&sheets.iter().map(|&(name, _)| name).collect::<Vec<_>>(), None, "WORKBOOK::SHEET")?;
    Ok(sheets.remove(0).1)
}

/// The bytes of text in an ods file once its rows and cells are repeated, as the library would do unasked.
fn repeated_text(content: impl BufRead) -> Result<f64, Fault> {
    let (mut xml, mut buffer) = (quick_xml::Reader::from_reader(content), Vec::new());
    let (mut rows, mut columns, mut total) = (1.0, 1.0, 0.0);
    loop {
        buffer.clear();
        let bytes = match xml.read_event_into(&mut buffer).map_err(xml_cause)? {
            Event::Eof => return Ok(total),
            Event::Start(tag) | Event::Empty(tag) => {
                let value = |name: &str| Some(tag.try_get_attribute(name).ok()??.value);
                let count = |name| value(name).and_then(|digits| digits.parse::<u64>().ok());
                match tag.local_name().as_ref() {
                    "table-row" => rows = count("table:number-rows-repeated").unwrap_or(1) as f64,
                    "table-cell" | "covered-table-cell" => {
                        columns = count("table:number-columns-repeated").unwrap_or(1) as f64
                    }
                    _ => {}
                }
                let texts =
                    ["office:string-value", "office:date-value", "office:time-value", "table:formula"];
                let spaces = count("text:c").unwrap_or(0) as f64;
                spaces + texts.into_iter().filter_map(value).map(|text| text.len() as f64).sum::<f64>()
            }
            Event::Text(text) => text.trim_ascii().len() as f64,
            Event::End(tag) if tag.local_name().as_ref() == "table-row" => {
                (rows, columns) = (1.0, 1.0);
                0.0
            }
            _ => 0.0,
        };
        total += bytes * rows * columns;
    }
}

/// Their contents are added to `text`.
fn cells_of(workbook: &mut Sheets<Cursor<&[u8]>>, sheet: &str, text: &mut String) -> Result<Cells, Fault> {
    let mut cells = Cells::new();
    let mut add = |(row, column), content: &Data| -> Result<(), Fault> {
        let start = text.len() as u32;
        write_content(content, text)?;
        cells.push(Cell { row, column, text: start..text.len() as u32 });
        if text.len() > MOST_TEXT { Err(TOO_MUCH_TEXT.into()) } else { Ok(()) }
    };
    if let Sheets::Xlsx(workbook) = workbook {
        // A range would hold every empty cell up to the farthest.
        let mut reader = workbook.worksheet_cells_reader(sheet)?;
        while let Some(cell) = reader.next_cell()? {
            if !cell.get_value().is_empty() {
                add(cell.get_position(), &cell.get_value().clone().into())?;
            }
        }
    } else {
        let range = workbook.worksheet_range(sheet)?;
        let (top, left) = range.start().unwrap_or_default();
        for (row, column, content) in range.used_cells() {
            add((top + row as u32, left + column as u32), content)?;
        }
    }
    cells.sort_unstable_by_key(|cell| (cell.row, cell.column, cell.text.start));
    cells.dedup_by_key(|cell| (cell.row, cell.column));
    Ok(cells)
}

fn write_content(content: &Data, text: &mut String) -> std::fmt::Result {
    match *content {
        Data::DateTime(_) => match contained(|| Ok(content.as_datetime())) {
            Ok(Some(time)) => write!(text, "{time}"),
            _ => Ok(()),
        },
        // Without a decimal mark, no text cell elsewhere can change how the number is read.
        Data::Float(number) if number.is_finite() && number.fract() != 0.0 => {
            let mut buffer = ryu::Buffer::new();
            let written = buffer.format(number);
            let (digits, power) = written.split_once(['e']).unwrap_or((written, "0"));
            let (whole, fraction) = digits.split_once(['.']).unwrap_or((digits, ""));
            text.extend([whole, fraction, "e"]);
            write!(text, "{}", power.parse().unwrap_or(0) - fraction.len() as i32)
        }
        _ => write!(text, "{content}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_written_exactly_and_with_no_decimal_mark() {
        for number in [0.5, -1234.567, 1e-7, -1.25e-300, 0.1 + 0.2, 4e15 + 0.5, 3.0, 1e21] {
            let mut text = String::new();
            write_content(&Data::Float(number), &mut text).unwrap();
            assert!(text.parse() == Ok(number) && !text.contains('.'), "{text}");
        }
    }
}
