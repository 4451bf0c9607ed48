//! The libraries behind the binary formats panic on some damaged files.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::error::Fault;

thread_local!(static IS_CONTAINED: Cell<bool> = const { Cell::new(false) });

/// Runs such a library, and makes a fault of its panic. The program's panic hook, which may end
/// it, hears only of other panics.
pub(crate) fn contained<T>(read: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    static WRAP_HOOK: Once = Once::new();
    WRAP_HOOK.call_once(|| {
        let hook = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_CONTAINED.get() {
                hook(panic);
            }
        }));
    });
    let before = IS_CONTAINED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_CONTAINED.set(before);
    outcome.unwrap_or_else(|_| Err("the file is damaged".into()))
}
