//! Stopping long work early, for hosts that outlive it, such as Python after Ctrl-C.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local! {
    static FLAG: OnceCell<Arc<AtomicBool>> = const { OnceCell::new() };
}

/// Makes work on this thread stop while `flag` is raised. Call it as each thread of a pool starts.
pub fn watch(flag: Arc<AtomicBool>) {
    FLAG.with(|own| drop(own.set(flag)));
}

/// Unwinds, without a panic message, if this thread's flag is raised. Every long loop calls it.
pub fn check() {
    if FLAG.with(|flag| flag.get().is_some_and(|flag| flag.load(Ordering::Relaxed))) {
        std::panic::resume_unwind(Box::new("stopped"));
    }
}
