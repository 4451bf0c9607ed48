//! Turns packets and sensor logs into flows and names, and those into windows of host behaviour.
//!
//! ```no_run
//! let source = gannet_io::Source::open("capture.pcap")?;
//! let (flows, counts) = gannet_net::flows(source, Default::default())?;
//! println!("{} packets in {} flows", counts.packets, flows.len());
//! # Ok::<(), gannet_io::Error>(())
//! ```

mod columns;
mod kdd;
mod live;
mod logs;
mod packets;
mod record;
mod service;
mod stream;
pub mod windows;

pub use columns::{CONN_COLUMNS, Field};
pub use kdd::{KDD_COLUMNS, Kdd};
pub use live::Interface;
pub use record::{Ends, Flow, History, Label, Name, NameKind, Records, SECOND, Side, State, Time, protocol};
pub use service::Service;
pub use stream::{Counts, Input, LONGEST_PAYLOAD, ReadOptions, Stream, flows, is_traffic};
