//! Trying an uploaded workbook or Parquet file in a process of its own.
//!
//! The libraries behind these formats take as much memory as a file claims, and a failed allocation
//! ends the process. So the service reads only what a process with capped memory has read before it.

use std::io::Seek;
use std::process::Command;

use gannet_io::{Source, Table};
use rlimit::Resource;

use super::reply::{Refusal, Reply};

const MOST_MEMORY: u64 = 3 << 30;
const MOST_SECONDS: u64 = 60;

/// Refuses a `source` that cannot be read within the limits.
pub(super) fn try_out(source: &Source) -> Reply<()> {
    let Some(mut file) = source.binary_table() else { return Ok(()) };
    // This path still leads to the running program after an upgrade has replaced its file.
    let mut trial = Command::new("/proc/self/exe");
    trial.args(["try-table", "--threads=1"]);
    let outcome =
        file.rewind().and_then(|()| trial.stdin(file.try_clone()?).output()).map_err(Refusal::internal)?;
    match outcome.status.code() {
        Some(0) => Ok(()),
        Some(_) => {
            let said = String::from_utf8_lossy(&outcome.stderr);
            Err(Refusal::unusable(said.trim().replacen("gannet: standard input", source.name(), 1)))
        }
        None => Err(Refusal::too_large(
            "reading the file takes more than the limit of 3 GiB or 60 seconds; save it as CSV",
        )),
    }
}

/// The trial itself, on standard input.
pub fn read_table_under_limits() -> anyhow::Result<()> {
    for (resource, most) in
        [(Resource::DATA, MOST_MEMORY), (Resource::CPU, MOST_SECONDS), (Resource::CORE, 0)]
    {
        let most = most.min(resource.get_soft()?);
        resource.set(most, most)?;
    }
    Ok(Table::open("-")?.try_for_each(|batch| batch.map(drop))?)
}
