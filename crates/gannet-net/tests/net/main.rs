//! Flows, names and windows, from packets and logs that the tests write.

mod flows;
mod logs;
mod references;
mod robustness;
mod windows;
mod wire;

use gannet_io::{Result, Source};
use gannet_net::{Counts, Input, ReadOptions, Records, Stream};

fn source(bytes: impl Into<Vec<u8>>) -> Source {
    Source::from_reader("test", std::io::Cursor::new(bytes.into())).unwrap()
}

/// Everything in `sources`, with the flows by start time.
fn read_all(sources: Vec<Source>) -> Result<(Records, Counts)> {
    let mut stream =
        Stream::new(Input::Sources(sources), ReadOptions { names: true, ..ReadOptions::default() });
    let mut all = Records::default();
    for records in &mut stream {
        all.flows.extend(records.flows);
        all.names.extend(records.names);
        all.refused.extend(records.refused);
    }
    all.flows.sort_by_key(|flow| flow.start);
    Ok((all, stream.finish()?))
}

fn read(bytes: impl Into<Vec<u8>>) -> (Records, Counts) {
    read_all(vec![source(bytes)]).unwrap()
}
