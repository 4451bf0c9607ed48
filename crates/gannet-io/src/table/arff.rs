//! Weka's ARFF, in its dense form.

use std::io::{BufRead, Read};

use csv::{ReaderBuilder, StringRecord, Trim};

use super::delimited::{LONGEST_ROW, rows};
use super::number::Notation;
use super::{Opened, grid};
use crate::error::Fault;
use crate::source::Text;

fn after_keyword<'a>(line: &'a str, keyword: &str) -> Option<&'a str> {
    let (start, rest) = line.trim().split_at_checked(keyword.len())?;
    start.eq_ignore_ascii_case(keyword).then_some(rest.trim())
}

pub(super) fn starts(head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(head);
    let first = head.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('%'));
    first.is_some_and(|line| after_keyword(line, "@relation").is_some())
}

pub(super) fn open(mut text: Text) -> Result<Opened, Fault> {
    let (mut columns, mut lines, mut bytes) = (Vec::new(), 0, Vec::new());
    let mut header = (&mut text).take(LONGEST_ROW as u64);
    while after_keyword(&String::from_utf8_lossy(&bytes), "@data").is_none() {
        bytes.clear();
        if header.read_until(b'\n', &mut bytes)? == 0 {
            return Err("the ARFF header has no @data line within the limit of 16 MiB".into());
        }
        lines += 1;
        if let Some(declaration) = after_keyword(&String::from_utf8_lossy(&bytes), "@attribute") {
            let name = match declaration.strip_prefix(['\'', '"']) {
                Some(quoted) => quoted.split(&declaration[..1]).next(),
                None => declaration.split([' ', '\t', '{']).next(),
            };
            columns.push(name.unwrap_or_default().to_owned());
        }
    }
    let mut format = ReaderBuilder::new();
    format.quote(b'\'').escape(Some(b'\\')).comment(Some(b'%')).trim(Trim::Fields);
    let mut next = rows(format, &bytes, text, lines);
    let dense = move |record: &mut StringRecord| match next(record)? {
        Some(line) if record.as_slice().starts_with('{') => {
            Err(format!("line {line}: sparse ARFF is not supported; save it dense").into())
        }
        line => {
            if record.as_slice().contains(['"', '\'']) {
                *record = record.iter().map(|cell| cell.trim_matches(['"', '\''])).collect();
            }
            Ok(line)
        }
    };
    Ok(grid::with_columns(columns, Notation::Point, dense))
}
