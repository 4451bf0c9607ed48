//! Work on the items of a stream ahead of their turn.

use std::collections::VecDeque;
use std::sync::mpsc::channel;

/// Beyond this many threads, reading the file is what takes the time.
const MOST_THREADS: usize = 8;

/// `work` on each item, in order. One thread takes an item only when its result is asked for.
///
/// The pool is its own, as the caller's may be waiting for these results.
pub(super) fn map<T: Send + 'static, R: Send + 'static>(
    items: impl Iterator<Item = T>,
    threads: usize,
    work: fn(T) -> R,
) -> impl Iterator<Item = R> {
    let threads = threads.min(MOST_THREADS);
    // A panic reaches the caller as a result that never comes.
    let builder = rayon::ThreadPoolBuilder::new().num_threads(threads).panic_handler(drop);
    let pool = (threads > 1).then(|| builder.build().ok()).flatten();
    let (mut items, mut pending) = (items.fuse(), VecDeque::new());
    std::iter::from_fn(move || {
        let Some(pool) = &pool else { return items.next().map(work) };
        for item in items.by_ref().take(4 * threads - pending.len()) {
            let (sender, receiver) = channel();
            pool.spawn_fifo(move || drop(sender.send(work(item))));
            pending.push_back(receiver);
        }
        Some(pending.pop_front()?.recv().expect("the work gives a result"))
    })
}
