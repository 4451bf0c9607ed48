//! Spreadsheets: xlsx, xls and ods.

use std::fs::File;
use std::io::{Cursor, Read, Seek};

use calamine::{Data, DataType, Reader, SheetVisible};
use csv::StringRecord;

use super::{Opened, grid};
use crate::error::Fault;
use crate::source::choose;

pub(super) fn open(mut file: File, sheet: Option<&str>) -> Result<Opened, Fault> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(&bytes[..]))?;
    let mut sheets = Vec::new();
    for own in workbook.sheets_metadata().to_vec() {
        if sheet == Some(&own.name) || own.visible == SheetVisible::Visible {
            sheets.push((workbook.worksheet_range(&own.name)?, own.name));
        }
    }
    sheets.retain(|(cells, _)| cells.height() > 1);
    let names: Vec<&str> = sheets.iter().map(|(_, name)| name.as_str()).collect();
    let chosen = choose(&names, sheet, "WORKBOOK::SHEET")?.to_owned();
    let (cells, _) = sheets.into_iter().find(|(_, name)| *name == chosen).ok_or("the sheet is gone")?;

    let mut rows = 0..cells.height();
    grid::open(move |record: &mut StringRecord| {
        let Some(row) = rows.next() else { return Ok(None) };
        *record = cells[row].iter().map(text).collect();
        Ok(Some(u64::from(cells.start().map_or(0, |(top, _)| top)) + row as u64 + 1))
    })
}

fn text(cell: &Data) -> String {
    match cell {
        Data::DateTime(_) => cell.as_datetime().map(|time| time.to_string()).unwrap_or_default(),
        // Without a decimal mark, no text cell elsewhere can change how the number is read.
        Data::Float(number) if number.fract() != 0.0 => {
            let written = number.to_string();
            format!("{}e-{}", written.replace('.', ""), written.rsplit('.').next().map_or(0, str::len))
        }
        other => other.to_string(),
    }
}
