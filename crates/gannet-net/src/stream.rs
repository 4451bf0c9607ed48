//! Reading any source of traffic, on a thread of its own.

use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread::JoinHandle;
use std::time::Duration;

use gannet_io::{Error, Result, Source};
use serde::Serialize;

use crate::packets::{Meter, read_capture};
use crate::{Flow, Interface, Records, logs};

/// The most payload that can be kept for each direction of a flow.
pub const LONGEST_PAYLOAD: usize = 7500;

/// What to read besides flows.
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    /// Give DNS names, TLS server names and HTTP URLs.
    pub names: bool,
    /// Keep this many payload bytes of each direction of a flow, up to [`LONGEST_PAYLOAD`].
    pub payload: usize,
    /// Give the open flows every two seconds.
    pub live: bool,
    /// The column of a log that holds labels; `label` unless given.
    pub label: Option<String>,
}

/// What was read, and what was wrong with it.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Counts {
    /// Every whole packet of the captures.
    pub packets: u64,
    /// Packets that hold no IP, such as ARP.
    pub not_ip: u64,
    /// The valid rows of logs.
    pub rows: u64,
    /// Packets and rows that could not be read.
    pub malformed: u64,
    /// Flows that were ended early, to stay within memory.
    pub evicted: u64,
    /// Packets that the kernel dropped before they were read.
    pub dropped: u64,
    /// Truncations and the first malformed record of each source, in words.
    #[serde(skip)]
    pub faults: Vec<String>,
}

impl Counts {
    /// All that a user should be told, one line each.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.faults.clone();
        if self.evicted > 0 {
            warnings.push(format!(
                "{} flows were evicted from the full flow table, and ended early",
                self.evicted
            ));
        }
        if self.dropped > 0 {
            warnings.push(format!("{} packets were dropped before they could be read", self.dropped));
        }
        warnings
    }
}

/// Whether `source` is a packet capture, a Zeek conn, http, ssl or dns log, or Suricata's EVE.
pub fn is_traffic(source: &Source) -> bool {
    source.is_capture() || source.head().is_some_and(logs::is_log)
}

/// Where traffic comes from.
pub enum Input {
    /// Captures and logs. Flows go on from one capture into the next, if time does.
    Sources(Vec<Source>),
    /// A network interface.
    Interface(Interface),
}

/// Where a reader sends its batches.
pub(crate) struct Outlet {
    batches: SyncSender<Records>,
    /// Whether the reader and its consumer may not work at once.
    pub takes_turns: bool,
    /// How many threads the reader may use.
    pub threads: usize,
}

impl Outlet {
    /// Hands `records` over. False once nobody listens.
    pub fn send(&self, records: &mut Records) -> bool {
        let send = |records| self.batches.send(records).is_ok();
        // In turns, an empty batch is taken only when the consumer is done with the full one.
        (records.is_empty() && records.open.is_none())
            || (send(std::mem::take(records)) && (!self.takes_turns || send(Records::default())))
    }
}

/// Batches of records, read ahead of their consumer.
pub struct Stream {
    batches: Receiver<Records>,
    reader: JoinHandle<Result<Counts>>,
}

impl Stream {
    /// Starts reading. With a pool of one thread, files are read only while the consumer waits.
    pub fn new(input: Input, options: ReadOptions) -> Self {
        let threads = rayon::current_num_threads();
        let takes_turns = threads == 1 && !options.live && matches!(input, Input::Sources(_));
        let (sender, batches) = sync_channel(if takes_turns { 0 } else { 64 });
        let read = move || {
            let (mut meter, outlet) =
                (Meter::new(&options), Outlet { batches: sender, takes_turns, threads });
            match input {
                Input::Interface(interface) => interface.read(&mut meter, &outlet)?,
                Input::Sources(sources) => {
                    for source in sources {
                        match source.is_capture() {
                            true => read_capture(source, &mut meter, &outlet)?,
                            false => logs::read(source, &options, &mut meter.counts, &outlet)?,
                        }
                    }
                }
            }
            meter.end_all(&outlet);
            Ok(meter.counts)
        };
        Self { batches, reader: std::thread::spawn(read) }
    }

    /// The next batch, or an empty one if none comes within `patience`. `None` at the end.
    pub fn next_within(&mut self, patience: Duration) -> Option<Records> {
        match self.batches.recv_timeout(patience) {
            Err(RecvTimeoutError::Timeout) => Some(Records::default()),
            received => received.ok(),
        }
    }

    /// After the last batch: what was read, or why reading stopped.
    pub fn finish(self) -> Result<Counts> {
        drop(self.batches);
        self.reader.join().unwrap_or_else(|_| Err(Error::new("traffic", "its reader failed")))
    }
}

impl Iterator for Stream {
    type Item = Records;

    fn next(&mut self) -> Option<Records> {
        self.batches.recv().ok()
    }
}

/// All the flows of a capture or a log, by start time.
pub fn flows(source: Source, options: ReadOptions) -> Result<(Vec<Flow>, Counts)> {
    let mut stream = Stream::new(Input::Sources(vec![source]), options);
    let mut flows: Vec<Flow> = stream.by_ref().flat_map(|records| records.flows).collect();
    flows.sort_by_key(|flow| (flow.start, flow.ends));
    Ok((flows, stream.finish()?))
}
