//! Finding attacks in packet captures and sensor logs.
//!
//! ```no_run
//! use gannet_core::network::{Monitor, MonitorOptions};
//! use gannet_core::{Detector, Error};
//!
//! let (network, urls) = (Detector::load("builtin:network")?, Detector::load("builtin:url")?);
//! let monitor = Monitor::new(&network, Some(&urls), MonitorOptions::default())?;
//! let tally = monitor.run([gannet_io::Source::open("capture.pcap")?], |alert| {
//!     println!("{}: {}", alert.kind.name(), alert.reasons[0].text);
//!     Ok::<(), Error>(())
//! })?;
//! eprintln!("{tally}");
//! # Ok::<(), Error>(())
//! ```

mod alert;
mod allowed;
mod episodes;
mod evidence;
mod examples;
mod flow_table;
mod labels;
mod measure;
mod model;
mod monitor;
mod names;
mod payloads;
mod train;
mod upkeep;

pub use alert::{Alert, AlertKind, Tally, timestamp};
pub use allowed::Allowed;
pub use flow_table::{FlowRow, FlowSchema, FlowTable};
pub use gannet_net::{
    CONN_COLUMNS, Counts, Field, Flow, Input, Interface, ReadOptions, Stream, flows, is_traffic,
};
pub(crate) use labels::is_labelled_traffic;
pub(crate) use model::NetworkModel;
pub use monitor::{Monitor, MonitorOptions};
pub(crate) use train::train;
pub(crate) use upkeep::labelled_windows;
