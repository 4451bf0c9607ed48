//! JSON Lines. Nested objects become columns with dotted names.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, Read};
use std::sync::Arc;

use super::delimited::LONGEST_ROW;
use super::number::Notation;
use super::{BATCH_BYTES, BATCH_ROWS, Batch, Opened};
use crate::JsonObject;
use crate::error::Fault;
use crate::source::Text;

const DEEPEST: usize = 128;

/// Names and texts.
type Cells<'t> = Vec<(Cow<'t, str>, Cow<'t, str>)>;
/// A line's number, and its text unless it is too long.
type Line = (u64, Option<String>);

pub(super) fn starts(head: &[u8]) -> bool {
    let head = head.trim_ascii_start();
    head.trim_prefix(b"[").trim_ascii_start().starts_with(b"{")
}

fn next_line(text: &mut Text, number: &mut u64) -> Result<Option<Line>, Fault> {
    loop {
        let mut bytes = Vec::new();
        *number += 1;
        match text.take(LONGEST_ROW as u64).read_until(b'\n', &mut bytes)? {
            0 => return Ok(None),
            LONGEST_ROW => {
                text.skip_until(b'\n')?;
                return Ok(Some((*number, None)));
            }
            _ if bytes.trim_ascii().is_empty() => {}
            _ => return Ok(Some((*number, Some(crate::lines::text_of(bytes))))),
        }
    }
}

fn cells_of(line: &Option<String>) -> Result<Cells<'_>, String> {
    let object = JsonObject::parse(line.as_deref().ok_or("the line is longer than the limit of 16 MiB")?)
        .map_err(|cause| format!("the line is not a JSON object, at character {}", cause.column()))?;
    let mut cells = Vec::with_capacity(object.0.len());
    flatten("", object, 0, &mut 0, &mut cells).map(|()| cells)
}

/// `name_bytes` sums the column names, each of which repeats the keys above it.
fn flatten<'t>(
    prefix: &str,
    object: JsonObject<'t>,
    depth: usize,
    name_bytes: &mut usize,
    cells: &mut Cells<'t>,
) -> Result<(), String> {
    for (key, value) in object.0 {
        let name = if prefix.is_empty() { key } else { format!("{prefix}.{key}").into() };
        *name_bytes += name.len();
        if *name_bytes > LONGEST_ROW {
            return Err("the line's dotted names are longer than the limit of 16 MiB".into());
        }
        if let Some(text) = value.scalar() {
            cells.push((name, text));
            continue;
        }
        match value.object() {
            Some(_) if depth == DEEPEST => {
                return Err("the line nests deeper than the limit of 128".into());
            }
            Some(inner) => flatten(&name, inner, depth + 1, name_bytes, cells)?,
            _ if value.is_null() => cells.push((name, "".into())),
            // An array is one category, however it is spaced.
            _ => {
                let array = serde_json::from_str::<serde_json::Value>(value.written());
                cells.push((name, array.map_or(value.written().into(), |array| array.to_string().into())));
            }
        }
    }
    Ok(())
}

#[derive(Default)]
struct Columns {
    names: Vec<String>,
    positions: HashMap<String, usize>,
}

impl Columns {
    /// Most rows have their keys in the `usual` order.
    fn position(&self, name: &str, usual: usize) -> Option<usize> {
        let is_in_order = self.names.get(usual).is_some_and(|own| own == name);
        if is_in_order { Some(usual) } else { self.positions.get(name).copied() }
    }

    fn parse(&self, lines: &[Line]) -> Batch {
        let (mut batch, mut record) =
            (Batch::by_row(self.names.len(), Notation::Point), csv::StringRecord::new());
        for (line, content) in lines {
            let (cells, mut ordered) = (cells_of(content), vec![""; self.names.len()]);
            for (usual, (name, text)) in cells.iter().flatten().enumerate() {
                self.position(name, usual).into_iter().for_each(|position| ordered[position] = text);
            }
            record.clear();
            record.extend(ordered);
            batch.push(*line, &record, cells.err());
        }
        batch
    }
}

/// The columns are the keys of the first rows; a key that first appears later is passed over.
pub(super) fn open(mut text: Text) -> Result<Opened, Fault> {
    let (mut sample, mut bytes, mut number) = (VecDeque::new(), 0, 0);
    let mut columns = Columns::default();
    while sample.len() < BATCH_ROWS
        && bytes < 4 * BATCH_BYTES
        && let Some(line) = next_line(&mut text, &mut number)?
    {
        let mut name_bytes = 0;
        for (usual, (name, _)) in cells_of(&line.1).unwrap_or_default().into_iter().enumerate() {
            name_bytes += name.len();
            if columns.position(&name, usual).is_none() {
                columns.positions.insert(name.to_string(), columns.names.len());
                columns.names.push(name.into_owned());
            }
        }
        bytes += line.1.as_ref().map_or(LONGEST_ROW, String::len).max(name_bytes);
        sample.push_back(line);
    }
    if columns.names.is_empty() {
        let cause =
            sample.iter().find_map(|(_, line)| cells_of(line).err()).unwrap_or("it has no keys".into());
        let advice = "`jq -c '.[]'` converts an array";
        return Err(format!(
            "it is not JSON Lines, which has one whole object on each line ({cause}); {advice}"
        )
        .into());
    }
    let (names, columns) = (columns.names.clone(), Arc::new(columns));
    let read = move || {
        let (mut lines, mut bytes, columns) = (Vec::new(), 0, columns.clone());
        while lines.len() < BATCH_ROWS
            && bytes < BATCH_BYTES
            && let Some(line) =
                sample.pop_front().map_or_else(|| next_line(&mut text, &mut number), |line| Ok(Some(line)))?
        {
            bytes += line.1.as_ref().map_or(0, String::len) + columns.names.len();
            lines.push(line);
        }
        Ok(Batch::deferred(lines.iter().map(|line| line.0).collect(), move || columns.parse(&lines)))
    };
    Ok(Opened { columns: names, has_header: true, read: Box::new(read) })
}
