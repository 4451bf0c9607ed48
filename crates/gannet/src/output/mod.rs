//! Printing results. Records are attackers' text, and stay text in every format.

mod aligned;
mod cells;
mod csv;
mod evaluation;
mod events;
mod json;
mod ordered;
mod printer;
mod terminal;

use std::io::Write;
use std::path::Path;

use gannet_core::network::Alert;
use gannet_core::{Finding, Purchase, Reason, Row};

pub use self::csv::CsvWriter;
pub use evaluation::describe_evaluation;
pub use json::{print_json, write_json_line};
pub use ordered::in_order;
pub use printer::{Format, Printer};
pub use terminal::{grid, printable};

/// Writes to standard output, or to a file, whole or not at all.
pub fn write_to(
    path: Option<&Path>,
    write: impl FnOnce(&mut (dyn Write + Send)) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let Some(path) = path else { return write(&mut std::io::stdout()) };
    Ok(gannet_io::write_atomically(path, |out| write(out).map_err(std::io::Error::other))?)
}

/// A network alert in JSON, with what every finding has.
#[derive(serde::Serialize)]
pub struct AlertRow<'a> {
    #[serde(flatten)]
    pub alert: &'a Alert,
    #[serde(flatten)]
    pub finding: Option<Finding<'a>>,
}

/// Reasons on one line, each with its contribution.
fn describe_reasons(reasons: &[Reason]) -> String {
    let described = reasons.iter().map(|Reason { text, contribution, .. }| match contribution {
        0.0 => text.clone(),
        _ => format!("{text} ({contribution:+.2})"),
    });
    described.collect::<Vec<_>>().join("; ")
}

/// What was bought for a row, each with its cost and what it found.
fn purchases<'r>(row: &'r Row) -> impl Iterator<Item = String> + 'r {
    row.bought.iter().flatten().map(|Purchase { group, cost, found }| match found {
        Some(found) => format!("asked {group} ({cost}): {found}"),
        None => format!("bought {group} ({cost})"),
    })
}
