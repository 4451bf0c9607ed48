//! JSON Lines. Nested objects become columns with dotted names.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, Read};

use serde_json::{Map, Value};

use super::delimited::LONGEST_ROW;
use super::number::Notation;
use super::{BATCH_BYTES, BATCH_ROWS, Batch, Opened};
use crate::error::Fault;
use crate::source::Text;

type Row = (u64, Result<Vec<(String, String)>, String>);

pub(super) fn starts(head: &[u8]) -> bool {
    let head = head.trim_ascii_start();
    head.strip_prefix(b"[").unwrap_or(head).trim_ascii_start().starts_with(b"{")
}

struct Objects {
    text: Text,
    line: u64,
    bytes: Vec<u8>,
}

impl Objects {
    fn next(&mut self) -> Result<Option<Row>, Fault> {
        loop {
            self.bytes.clear();
            self.line += 1;
            match (&mut self.text).take(LONGEST_ROW as u64).read_until(b'\n', &mut self.bytes)? {
                0 => return Ok(None),
                LONGEST_ROW => {
                    self.text.skip_until(b'\n')?;
                    return Ok(Some((self.line, Err("the line is longer than the limit of 16 MiB".into()))));
                }
                _ if self.bytes.trim_ascii().is_empty() => {}
                _ => break,
            }
        }
        let object = serde_json::from_str(&String::from_utf8_lossy(&self.bytes));
        let cells = object
            .map(|object| flatten("", object))
            .map_err(|cause| format!("the line is not a JSON object, at character {}", cause.column()));
        Ok(Some((self.line, cells)))
    }
}

fn flatten(prefix: &str, object: Map<String, Value>) -> Vec<(String, String)> {
    let mut cells = Vec::with_capacity(object.len());
    for (key, value) in object {
        let name = if prefix.is_empty() { key } else { format!("{prefix}.{key}") };
        match value {
            Value::Object(inner) => cells.extend(flatten(&name, inner)),
            Value::Null => cells.push((name, String::new())),
            Value::String(text) => cells.push((name, text)),
            other => cells.push((name, other.to_string())),
        }
    }
    cells
}

/// The columns are the keys of the first rows; a key that first appears later is passed over.
pub(super) fn open(text: Text) -> Result<Opened, Fault> {
    let mut objects = Objects { text, line: 0, bytes: Vec::new() };
    let (mut sample, mut bytes) = (VecDeque::new(), 0);
    while sample.len() < BATCH_ROWS
        && bytes < 4 * BATCH_BYTES
        && let Some(row) = objects.next()?
    {
        bytes += objects.bytes.len();
        sample.push_back(row);
    }
    let (mut columns, mut positions) = (Vec::new(), HashMap::new());
    for (name, _) in sample.iter().flat_map(|(_, cells)| cells).flatten() {
        if !positions.contains_key(name) {
            positions.insert(name.clone(), columns.len());
            columns.push(name.clone());
        }
    }
    if columns.is_empty() {
        return Err(
            "it is not JSON Lines, which has one whole object on each line; `jq -c '.[]'` converts an array"
                .into(),
        );
    }
    let read = move || {
        let mut batch = Batch::by_row(positions.len(), Notation::Point);
        while !batch.is_full()
            && let Some((line, cells)) =
                sample.pop_front().map_or_else(|| objects.next(), |row| Ok(Some(row)))?
        {
            let mut ordered = vec![""; positions.len()];
            for (name, text) in cells.iter().flatten() {
                if let Some(&position) = positions.get(name) {
                    ordered[position] = text;
                }
            }
            batch.push(line, &ordered.into(), cells.as_ref().err().cloned());
        }
        Ok(batch)
    };
    Ok(Opened { columns, has_header: true, read: Box::new(read) })
}
