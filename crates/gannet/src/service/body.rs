//! Reading the body of a request within limits of size, time and shared memory.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body as _, Incoming};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use super::reply::{Refusal, Reply};

/// How long a client may keep the service waiting, at any point of a request or its response.
pub const PATIENCE: Duration = Duration::from_secs(10);
/// Each of these bytes earns a body a second more.
const SLOWEST_RATE: usize = 32 << 10;
/// Bodies up to this size need no share of the memory, so large ones cannot crowd them out.
const SMALL: usize = 16 << 10;

/// How large one body may be, and all that are held at once.
pub struct Allowance {
    largest: usize,
    bytes: Arc<Semaphore>,
}

/// A body, which keeps its share of the memory until it is dropped.
pub struct Body {
    bytes: Vec<u8>,
    share: Option<OwnedSemaphorePermit>,
}

impl AsRef<[u8]> for Body {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Allowance {
    pub fn mebibytes(each: usize, together: usize) -> Self {
        Self { largest: each << 20, bytes: Arc::new(Semaphore::new(together << 20)) }
    }

    pub async fn read(&self, mut incoming: Incoming) -> Reply<Body> {
        let (mut body, start) = (Body { bytes: Vec::new(), share: None }, Instant::now());
        loop {
            if (body.bytes.len() as u64).saturating_add(incoming.size_hint().lower()) > self.largest as u64 {
                return Err(Refusal::too_large(format!(
                    "the body is larger than the limit of {} MiB",
                    self.largest >> 20
                )));
            }
            let earned = start + Duration::from_secs((body.bytes.len() / SLOWEST_RATE) as u64);
            let Ok(frame) = timeout_at(earned.min(Instant::now()) + PATIENCE, incoming.frame()).await else {
                return Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly"));
            };
            let Some(frame) = frame.transpose().map_err(Refusal::malformed)? else { return Ok(body) };
            let data = frame.into_data().unwrap_or_default();
            if body.bytes.len() + data.len() > SMALL {
                let more = self
                    .bytes
                    .clone()
                    .try_acquire_many_owned(data.len() as u32)
                    .map_err(|_| Refusal::overloaded())?;
                match &mut body.share {
                    Some(share) => share.merge(more),
                    none => *none = Some(more),
                }
            }
            body.bytes.extend_from_slice(&data);
        }
    }
}
