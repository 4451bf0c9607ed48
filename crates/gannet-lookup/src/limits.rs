//! Caching, deadlines and politeness.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use quick_cache::sync::Cache;
use tokio::sync::OnceCell;
use tokio::time::{Instant, sleep_until};

use crate::failure::{Failure, Outcome};

const ENTRIES: usize = 100_000;
/// A failure is tried again this soon.
const FAILURE_LIFE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 3600);
pub(crate) const HOUR: Duration = Duration::from_secs(3600);

/// Remembers outcomes, and lets concurrent askers of one key share one look-up.
pub(crate) struct Memo<T> {
    entries: Cache<String, Arc<OnceCell<(Instant, T)>>>,
    life: Duration,
    is_good: fn(&T) -> bool,
}

impl<T: Clone> Memo<T> {
    pub fn new(life: Duration, is_good: fn(&T) -> bool) -> Self {
        Self { entries: Cache::new(ENTRIES), life, is_good }
    }

    pub async fn get(&self, key: &str, work: impl Future<Output = T>) -> T {
        self.entries.remove_if(key, |cell| cell.get().is_some_and(|(expiry, _)| *expiry <= Instant::now()));
        let cell = entry(&self.entries, key);
        let fill = async || {
            let value = work.await;
            (Instant::now() + if (self.is_good)(&value) { self.life } else { FAILURE_LIFE }, value)
        };
        cell.get_or_init(fill).await.1.clone()
    }
}

fn entry<T: Default>(cache: &Cache<String, Arc<T>>, key: &str) -> Arc<T> {
    let Ok(entry) = cache.get_or_insert_with(key, || Ok::<_, !>(Arc::default()));
    entry
}

/// Spaces the requests to each server, and keeps the pauses that servers ask for.
pub(crate) struct Pacer {
    servers: Cache<String, Arc<Server>>,
    gap: Duration,
    patience: Duration,
}

#[derive(Default)]
struct Server {
    /// Its lock is the queue.
    next_turn: tokio::sync::Mutex<Option<Instant>>,
    pause_end: Mutex<Option<Instant>>,
}

impl Pacer {
    /// At most `rate` requests a second, or any number for 0. A pause longer than `patience` is not
    /// waited for.
    pub fn new(rate: f64, patience: Duration) -> Self {
        let gap = Duration::try_from_secs_f64(rate.recip()).unwrap_or_default().min(LONGEST_PAUSE);
        Self { servers: Cache::new(ENTRIES), gap, patience }
    }

    pub async fn turn(&self, server: &str) -> Outcome<()> {
        let server = entry(&self.servers, server);
        let mut next_turn = server.next_turn.lock().await;
        loop {
            let (now, pause_end) = (Instant::now(), *server.pause_end.lock().expect("no holder panics"));
            match pause_end.max(*next_turn).filter(|&start| start > now) {
                _ if pause_end > Some(now + self.patience) => return Err(Failure::Paused),
                Some(start) => sleep_until(start).await,
                None => {
                    *next_turn = Some(now + self.gap);
                    return Ok(());
                }
            }
        }
    }

    pub fn pause(&self, server: &str, length: Duration) {
        let server = entry(&self.servers, server);
        let mut end = server.pause_end.lock().expect("no holder panics");
        *end = end.max(Some(Instant::now() + length.min(LONGEST_PAUSE)));
    }
}

pub(crate) async fn within<T>(deadline: Duration, work: impl Future<Output = Outcome<T>>) -> Outcome<T> {
    tokio::time::timeout(deadline, work).await.unwrap_or(Err(Failure::Deadline))
}
