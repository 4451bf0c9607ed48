//! JSON Lines. Nested objects become columns with dotted names.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, Read};

use serde_json::{Map, Value};

use super::delimited::LONGEST_ROW;
use super::number::Notation;
use super::{BATCH_BYTES, BATCH_ROWS, Batch, Opened};
use crate::error::Fault;
use crate::source::Text;

/// Names and texts.
type Cells = Vec<(String, String)>;
type Row = (u64, Result<Cells, String>);

pub(super) fn starts(head: &[u8]) -> bool {
    let head = head.trim_ascii_start();
    head.strip_prefix(b"[").unwrap_or(head).trim_ascii_start().starts_with(b"{")
}

struct Objects {
    text: Text,
    line: u64,
    bytes: Vec<u8>,
    /// The length of the last row's column names, each of which repeats the keys above it.
    name_bytes: usize,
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
        let mut cells = Vec::new();
        self.name_bytes = 0;
        let read = serde_json::from_str(&String::from_utf8_lossy(&self.bytes))
            .map_err(|cause| format!("the line is not a JSON object, at character {}", cause.column()))
            .and_then(|object| self.flatten("", object, &mut cells));
        Ok(Some((self.line, read.map(|()| cells))))
    }

    fn flatten(&mut self, prefix: &str, object: Map<String, Value>, cells: &mut Cells) -> Result<(), String> {
        cells.reserve(object.len());
        for (key, value) in object {
            let name = if prefix.is_empty() { key } else { format!("{prefix}.{key}") };
            self.name_bytes += name.len();
            match value {
                _ if self.name_bytes > LONGEST_ROW => {
                    return Err("the line's dotted names are longer than the limit of 16 MiB".into());
                }
                Value::Object(inner) => self.flatten(&name, inner, cells)?,
                Value::Null => cells.push((name, String::new())),
                Value::String(text) => cells.push((name, text)),
                other => cells.push((name, other.to_string())),
            }
        }
        Ok(())
    }
}

/// The columns are the keys of the first rows; a key that first appears later is passed over.
pub(super) fn open(text: Text) -> Result<Opened, Fault> {
    let mut objects = Objects { text, line: 0, bytes: Vec::new(), name_bytes: 0 };
    let (mut sample, mut bytes) = (VecDeque::new(), 0);
    while sample.len() < BATCH_ROWS
        && bytes < 4 * BATCH_BYTES
        && let Some(row) = objects.next()?
    {
        bytes += objects.bytes.len().max(objects.name_bytes);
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
        let cause = sample.into_iter().find_map(|(_, cells)| cells.err()).unwrap_or("it has no keys".into());
        let advice = "`jq -c '.[]'` converts an array";
        return Err(format!(
            "it is not JSON Lines, which has one whole object on each line ({cause}); {advice}"
        )
        .into());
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
