//! Printing results. Records are attackers' text, and stay text in every format.

mod csv;
mod evaluation;
mod json;
mod ordered;
mod rows;
mod terminal;

use std::io::Write;
use std::path::Path;

pub use self::csv::CsvWriter;
pub use evaluation::describe_evaluation;
pub use json::print_json;
pub use ordered::in_order;
pub use rows::Format;
pub use terminal::{grid, printable};

/// Writes to standard output, or to a file, whole or not at all.
pub fn write_to(
    path: Option<&Path>,
    write: impl FnOnce(&mut (dyn Write + Send)) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let Some(path) = path else { return write(&mut std::io::stdout()) };
    Ok(gannet_io::write_atomically(path, |out| write(out).map_err(std::io::Error::other))?)
}
