//! Flows as a table, for other tools to use.

use std::collections::VecDeque;

use gannet_io::Source;
use gannet_net::{CONN_COLUMNS, Field, Flow, Input, KDD_COLUMNS, Kdd, ReadOptions, Stream};

use super::Tally;
use crate::{Cell, DataOptions, Result};

const BATCH: usize = 2048;
/// KDD's counts need flows in order of their start, and this many wait to be put in it.
const REORDERED: usize = 1 << 19;

/// A set of columns for flows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FlowSchema {
    /// Those of Zeek's `conn.log`, and the Community ID. Rows come as flows end.
    Conn,
    /// Those of KDD Cup 1999. Rows come as flows start.
    Kdd,
}

/// The flows of a capture or a log, batch by batch, with their labels if the log has them.
pub struct FlowTable {
    /// The names of the columns.
    pub columns: Vec<String>,
    stream: Stream,
    kdd: Option<Kdd>,
    waiting: VecDeque<Flow>,
    /// How many of the first waiting flows may go.
    ready: usize,
    has_labels: bool,
    flows: u64,
}

/// One row of a [`FlowTable`].
pub struct FlowRow {
    flow: Flow,
    kdd: Option<Vec<Field>>,
    has_label: bool,
}

impl FlowRow {
    /// Its values, in the order of the columns.
    pub fn into_fields(self) -> Vec<Field> {
        let mut fields = self.kdd.unwrap_or_else(|| self.flow.fields().into());
        let label = || self.flow.label.map_or(Field::Missing, |label| Field::Text(label.0.clone().into()));
        fields.extend(self.has_label.then(label));
        fields
    }
}

impl<'f> From<&'f Field> for Cell<'f> {
    fn from(field: &'f Field) -> Self {
        match *field {
            Field::Missing => Self::Text(""),
            Field::Count(count) => Self::Number(count as f64),
            Field::Number(number) => Self::Number(number),
            Field::Text(ref text) => Self::Text(text),
        }
    }
}

impl FlowTable {
    /// Starts reading `source`. Any fault in it is told by [`Self::finish`].
    pub fn open(source: Source, schema: FlowSchema, data: &DataOptions) -> Self {
        let options = ReadOptions { label: data.label.clone(), ..ReadOptions::default() };
        let stream = Stream::new(Input::Sources(vec![source]), options);
        let (names, kdd) = match schema {
            FlowSchema::Conn => (CONN_COLUMNS.to_vec(), None),
            FlowSchema::Kdd => (KDD_COLUMNS.lines().collect(), Some(Kdd::default())),
        };
        let mut table = Self {
            columns: Vec::new(),
            stream,
            kdd,
            waiting: VecDeque::new(),
            ready: 0,
            has_labels: false,
            flows: 0,
        };
        table.refill();
        table.has_labels = table.waiting.iter().any(|flow| flow.label.is_some());
        table.columns =
            names.into_iter().chain(table.has_labels.then_some("label")).map(str::to_owned).collect();
        table
    }

    fn refill(&mut self) {
        let held = if self.kdd.is_some() { REORDERED } else { 0 };
        let is_full = self.stream.any(|records| {
            self.waiting.extend(records.flows);
            self.waiting.len() > held + held / 2
        });
        if self.kdd.is_some() {
            self.waiting.make_contiguous().sort_by_key(|flow| flow.start);
        }
        self.ready = self.waiting.len() - if is_full { held } else { 0 };
    }

    /// After the last batch: what was read, or why reading stopped.
    pub fn finish(self) -> Result<Tally> {
        Ok(Tally { counts: self.stream.finish()?, flows: self.flows, ..Tally::default() })
    }
}

impl Iterator for FlowTable {
    type Item = Vec<FlowRow>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ready == 0 {
            self.refill();
        }
        let count = self.ready.min(BATCH);
        (self.ready, self.flows) = (self.ready - count, self.flows + count as u64);
        let row = |flow| FlowRow {
            kdd: self.kdd.as_mut().map(|kdd| kdd.fields(&flow)),
            flow,
            has_label: self.has_labels,
        };
        (count > 0).then(|| self.waiting.drain(..count).map(row).collect())
    }
}
