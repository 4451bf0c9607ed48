use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gannet_core::{ResampledTable, Sampler};

use crate::options::{Columns, check_csv_output, sampler};
use crate::output::{CsvWriter, in_order, write_to};
use crate::status::Status;

/// Rows that one thread turns into text at a time.
const CHUNK: usize = 2048;

#[derive(Args)]
#[command(
    after_help = "Resample training rows only: a test set that is resampled with them flatters every model."
)]
pub struct Resample {
    /// A labelled table
    data: String,
    /// The sampler
    #[arg(long, value_name = "NAME", value_parser = sampler())]
    method: Sampler,
    /// The CSV file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    columns: Columns,
}

impl Resample {
    pub fn run(self) -> Result<()> {
        check_csv_output(self.output.as_deref(), std::slice::from_ref(&self.data))?;
        let table = ResampledTable::new(&self.data, self.method, &self.columns.into(), &Status::new())?;
        let render = |first: usize| {
            let mut csv = CsvWriter::default();
            for row in first..table.rows().min(first + CHUNK) {
                table.write_row(row, |cell| csv.cell(cell));
                csv.end_row();
            }
            csv.finish()
        };
        write_to(self.output.as_deref(), |out| {
            out.write_all(&CsvWriter::heading(&table.columns))?;
            Ok(in_order((0..table.rows()).step_by(CHUNK), render, |text| out.write_all(&text))?)
        })
    }
}
