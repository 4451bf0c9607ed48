//! Parallel work on a stream, with results in the stream's order and in bounded memory.

use std::sync::{Condvar, Mutex};

struct Turns<F, E> {
    next: usize,
    deliver: F,
    failure: Option<E>,
}

/// Each thread takes an item, works on it alone, and waits for its turn to deliver the result.
/// The first failure to deliver ends the stream.
pub fn in_order<T, R, E: Send>(
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> R + Sync,
    deliver: impl FnMut(R) -> Result<(), E> + Send,
) -> Result<(), E> {
    let items = Mutex::new(items.fuse().enumerate());
    let (turns, turn_ended) = (Mutex::new(Turns { next: 0, deliver, failure: None }), Condvar::new());
    let take_turns = || {
        while let Some((index, item)) = items.lock().ok().and_then(|mut items| items.next()) {
            let result = work(item);
            let is_waiting = |turns: &mut Turns<_, E>| turns.next != index && turns.failure.is_none();
            let Some(mut turns) = turns
                .lock()
                .and_then(|turns| turn_ended.wait_while(turns, is_waiting))
                .ok()
                .filter(|turns| turns.failure.is_none())
            else {
                return;
            };
            turns.failure = (turns.deliver)(result).err();
            turns.next += 1;
            turn_ended.notify_all();
            if turns.failure.is_some() {
                return;
            }
        }
    };
    // A pool of one keeps the parallel calls inside `work` on their own thread, and its caches warm.
    std::thread::scope(|scope| {
        for _ in 0..rayon::current_num_threads() {
            scope.spawn(|| {
                match rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build() {
                    Ok(pool) => pool.install(take_turns),
                    Err(_) => take_turns(),
                }
            });
        }
    });
    turns.into_inner().ok().and_then(|turns| turns.failure).map_or(Ok(()), Err)
}
