//! The rows of a scan, in each format.

use std::io::{self, Write};

use gannet_core::{Cell, Row, Verdict};

use super::json::write_json_line;
use super::{CsvWriter, printable};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// Aligned text
    Table,
    /// One JSON object a line
    Jsonl,
    /// Comma-separated values
    Csv,
}

impl Format {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Table => "VERDICT    SCORE   RECORD\n",
            Self::Jsonl => "",
            Self::Csv => "url,host,judged,score,verdict,class,list,reasons,error,file,line\n",
        }
    }

    pub fn write(self, rows: &[Row], is_coloured: bool, out: &mut Vec<u8>) -> io::Result<()> {
        out.reserve(rows.len() * 192);
        match self {
            Self::Table => rows.iter().try_for_each(|row| write_aligned(row, is_coloured, out)),
            Self::Jsonl => rows.iter().try_for_each(|row| write_json_line(row, out)),
            Self::Csv => {
                let mut csv = CsvWriter::default();
                rows.iter().for_each(|row| write_cells(row, &mut csv));
                out.write_all(&csv.finish())
            }
        }
    }
}

fn write_cells(row: &Row, csv: &mut CsvWriter) {
    let reasons = row
        .evidence()
        .iter()
        .map(|reason| format!("{} ({:+.2})", reason.text, reason.contribution))
        .collect::<Vec<_>>()
        .join("; ");
    let before = [row.url.as_deref(), row.host.as_deref(), row.judged.as_deref()];
    let after =
        [Some(row.verdict.name()), row.class, row.list, Some(&reasons), row.error.as_deref(), row.file];
    before.into_iter().for_each(|text| csv.cell(Cell::Text(text.unwrap_or_default())));
    csv.cell(Cell::Number(row.score.unwrap_or(f64::NAN)));
    after.into_iter().for_each(|text| csv.cell(Cell::Text(text.unwrap_or_default())));
    csv.cell(Cell::Number(row.line.map_or(f64::NAN, |line| line as f64)));
    csv.end_row();
}

fn write_aligned(row: &Row, is_coloured: bool, out: &mut Vec<u8>) -> io::Result<()> {
    let (colour, plain) = match row.verdict {
        Verdict::Malicious if is_coloured => ("\x1b[1;31m", "\x1b[0m"),
        Verdict::Invalid if is_coloured => ("\x1b[33m", "\x1b[0m"),
        _ => ("", ""),
    };
    let score = row.score.map_or(String::new(), |score| format!("{score:.4}"));
    let place = row.line.map(|line| format!("{} line {line}", row.file.unwrap_or_default()));
    let class = row.class.map(|class| format!("({class})"));
    let record: Vec<&str> =
        [row.url.as_deref(), place.as_deref().filter(|_| row.url.is_none()), class.as_deref()]
            .into_iter()
            .flatten()
            .collect();
    writeln!(out, "{colour}{:<9}{plain}  {score:<6}  {}", row.verdict.name(), printable(&record.join(" ")))?;

    let mut detail = |weight: &str, text: &str| writeln!(out, "{weight:>17}  {}", printable(text));
    if let Some(judged) = &row.judged {
        detail("", &format!("it forwards to {judged}, which is what was judged"))?;
    }
    if let Some(error) = &row.error {
        detail(
            "",
            &place.filter(|_| row.url.is_some()).map_or(error.clone(), |place| format!("{place}: {error}")),
        )?;
    }
    for reason in
        row.evidence().iter().filter(|reason| row.list.is_some() || reason.contribution.abs() >= 0.05)
    {
        detail(
            &if row.list.is_some() { String::new() } else { format!("{:+.1}", reason.contribution) },
            &reason.text,
        )?;
    }
    Ok(())
}
