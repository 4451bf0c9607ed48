//! The HTTP service. Every queue in it is bounded, and what does not fit is refused at once.

mod body;
mod connections;
mod corrections;
mod drift;
mod guard;
mod judging;
mod metrics;
mod reply;
mod routes;
#[cfg(target_os = "linux")]
pub mod trial;
mod uploads;

use std::sync::Arc;

use tokio::sync::Semaphore;

use crate::live::Live;
use body::Allowance;
pub use corrections::Corrections;
use metrics::Metrics;

pub struct Service {
    live: Arc<Live>,
    token: Option<String>,
    corrections: Option<Corrections>,
    metrics: Metrics,
    json: Allowance,
    uploads: Allowance,
    /// For batches that are being judged, or that wait for a thread.
    batch_slots: Arc<Semaphore>,
    upload_slots: Arc<Semaphore>,
    /// For reloads and corrections, which wait for the disk.
    disk_slots: Arc<Semaphore>,
}

impl Service {
    pub fn new(
        live: Arc<Live>,
        token: Option<String>,
        corrections: Option<Corrections>,
    ) -> anyhow::Result<Self> {
        let (threads, slots) = (rayon::current_num_threads(), |count| Arc::new(Semaphore::new(count)));
        Ok(Self {
            live,
            token,
            corrections,
            metrics: Metrics::new()?,
            json: Allowance::mebibytes(8, 128),
            uploads: Allowance::mebibytes(256, 512),
            batch_slots: slots(64 * threads),
            upload_slots: slots(2 * threads),
            disk_slots: slots(128),
        })
    }
}
