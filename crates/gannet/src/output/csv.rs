//! CSV in which no cell is a formula to a spreadsheet.

use gannet_core::Cell;

use super::printable;

/// Rows gathered in memory. Each cell is written with a comma after it.
#[derive(Default)]
pub struct CsvWriter(Vec<u8>);

impl CsvWriter {
    pub fn heading(names: &[impl AsRef<str>]) -> Vec<u8> {
        let mut csv = Self::default();
        names.iter().for_each(|name| csv.cell(Cell::Text(name.as_ref())));
        csv.end_row();
        csv.finish()
    }

    /// Writes a number as the shortest text that reads back the same, and NaN as nothing.
    #[inline]
    pub fn cell(&mut self, cell: Cell) {
        match cell {
            Cell::Text("") => {}
            Cell::Text(text) => self.text(&printable(text)),
            Cell::Number(number) => self.digits(ryu::Buffer::new().format(number)),
            Cell::Feature(number) => self.digits(ryu::Buffer::new().format(number)),
        }
        self.0.push(b',');
    }

    fn digits(&mut self, number: &str) {
        self.0.extend(if number == "NaN" { "" } else { number.trim_suffix(".0") }.as_bytes());
    }

    /// `text` is printable, so it has no line break.
    fn text(&mut self, text: &str) {
        let is_formula = text.trim_start().starts_with(['=', '+', '-', '@'])
            && text.len() > 1
            && text.parse::<f64>().is_err();
        let mark = if is_formula { "'" } else { "" };
        match memchr::memchr2(b',', b'"', text.as_bytes()) {
            Some(_) => self.0.extend(format!("\"{mark}{}\"", text.replace('"', "\"\"")).as_bytes()),
            None => [mark, text].into_iter().for_each(|piece| self.0.extend(piece.as_bytes())),
        }
    }

    pub fn end_row(&mut self) {
        self.0.pop();
        // A row of one empty cell must not pass for a blank line.
        let is_blank = self.0.last().is_none_or(|&last| last == b'\n');
        self.0.extend(if is_blank { "\"\"\n" } else { "\n" }.as_bytes());
    }

    pub fn finish(self) -> Vec<u8> {
        self.0
    }
}
