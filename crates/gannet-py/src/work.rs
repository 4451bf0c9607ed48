//! Running Rust work without the GIL, so that it answers Ctrl-C and survives a fork.
//!
//! Rayon's global pool is never given work, since a forked child has the pool but not its threads.
//! Each call borrows a pool that this process made.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

const SIGNAL_CHECKS: Duration = Duration::from_millis(50);

struct Pool {
    threads: rayon::ThreadPool,
    stop: Arc<AtomicBool>,
    /// The process that made it, and the size asked for.
    key: (u32, usize),
}

/// It is locked only under the GIL, so never across a fork.
static IDLE: Mutex<Vec<Pool>> = Mutex::new(Vec::new());

impl Pool {
    fn take(size: usize) -> PyResult<Self> {
        let (key, mut idle) =
            ((std::process::id(), size), IDLE.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(place) = idle.iter().position(|pool| pool.key == key) {
            return Ok(idle.swap_remove(place));
        }
        let stop = Arc::<AtomicBool>::default();
        let flag = stop.clone();
        let builder =
            rayon::ThreadPoolBuilder::new().start_handler(move |_| gannet_learn::stop::watch(flag.clone()));
        let threads =
            builder.num_threads(size).build().map_err(|cause| PyRuntimeError::new_err(cause.to_string()))?;
        Ok(Self { threads, stop, key })
    }
}

/// Runs `work` on `threads` threads, or one a core for 0.
pub fn run<T: Send>(
    py: Python,
    threads: usize,
    work: impl FnOnce() -> gannet_core::Result<T> + Send,
) -> PyResult<T> {
    let pool = Pool::take(threads)?;
    let outcome = py.detach(|| {
        let (sender, receiver) = channel();
        pool.threads.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(guarded(work))));
            loop {
                match receiver.recv_timeout(SIGNAL_CHECKS) {
                    Ok(outcome) => return outcome,
                    Err(RecvTimeoutError::Disconnected) => {
                        return Err(PyRuntimeError::new_err("the work was lost"));
                    }
                    Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())
                        .inspect_err(|_| pool.stop.store(true, Ordering::Relaxed))?,
                }
            }
        })
    });
    pool.stop.store(false, Ordering::Relaxed);
    IDLE.lock().unwrap_or_else(PoisonError::into_inner).push(pool);
    outcome
}

/// Runs `work` here, and turns its failure into an ordinary exception.
pub fn guarded<T>(work: impl FnOnce() -> gannet_core::Result<T>) -> PyResult<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let cause =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        PyRuntimeError::new_err(format!("internal error in gannet: {}", cause.unwrap_or_default()))
    });
    outcome?.map_err(|error| PyValueError::new_err(error.to_string()))
}
