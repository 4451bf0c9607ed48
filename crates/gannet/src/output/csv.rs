//! CSV in which no cell is a formula to a spreadsheet.

use gannet_core::Cell;

use super::printable;

const IN_MEMORY: &str = "rows of one width can always be written to memory";

/// Rows of one width, gathered in memory.
pub struct CsvWriter(csv::Writer<Vec<u8>>);

impl Default for CsvWriter {
    fn default() -> Self {
        Self(csv::Writer::from_writer(Vec::new()))
    }
}

impl CsvWriter {
    pub fn heading(names: &[impl AsRef<str>]) -> Vec<u8> {
        let mut csv = Self::default();
        names.iter().for_each(|name| csv.cell(Cell::Text(name.as_ref())));
        csv.end_row();
        csv.finish()
    }

    /// Writes a number as the shortest text that reads back the same, and NaN as nothing.
    pub fn cell(&mut self, cell: Cell) {
        let mut digits = ryu::Buffer::new();
        let number = match cell {
            Cell::Number(number) => digits.format(number),
            Cell::Feature(number) => digits.format(number),
            Cell::Text("") => "",
            Cell::Text(text) => {
                let text = printable(text);
                let is_formula = text.trim_start().starts_with(['=', '+', '-', '@'])
                    && text.len() > 1
                    && text.parse::<f64>().is_err();
                return if is_formula {
                    self.0.write_field(format!("'{text}"))
                } else {
                    self.0.write_field(&*text)
                }
                .expect(IN_MEMORY);
            }
        };
        self.0
            .write_field(if number == "NaN" { "" } else { number.strip_suffix(".0").unwrap_or(number) })
            .expect(IN_MEMORY);
    }

    pub fn end_row(&mut self) {
        self.0.write_record(None::<&str>).expect(IN_MEMORY);
    }

    pub fn finish(self) -> Vec<u8> {
        self.0.into_inner().expect(IN_MEMORY)
    }
}
