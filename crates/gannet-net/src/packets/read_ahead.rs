//! Reading and unpacking on a thread of its own, which costs as much as all the rest.

use std::io::{ErrorKind, Read, Result};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel, sync_channel};
use std::time::Duration;

/// Small enough to stay in the processor's cache until it is parsed.
const READ: usize = 256 << 10;
/// Room before each read for the start of a packet that the last one cut.
const HEADROOM: usize = 16 << 10;
/// A silent pipe is not waited on for longer, so that open flows can be looked at.
const PATIENCE: Duration = Duration::from_millis(500);

/// A buffer, with the end of its bytes.
type Filled = (Vec<u8>, usize);

pub(super) struct ReadAhead {
    receive: Box<dyn FnMut() -> std::result::Result<Result<Filled>, RecvTimeoutError>>,
    spare: Sender<Vec<u8>>,
    current: Filled,
}

impl ReadAhead {
    /// If it `takes_turns` with its caller, it needs no thread.
    pub fn new(mut reader: Box<dyn Read + Send>, takes_turns: bool) -> Self {
        let (spare, returned) = channel();
        let mut reads = std::iter::from_fn(move || {
            let mut buffer: Vec<u8> = returned.try_recv().unwrap_or_default();
            buffer.resize(HEADROOM + READ, 0);
            loop {
                match reader.read(&mut buffer[HEADROOM..]) {
                    Ok(0) => return None,
                    Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                    read => return Some(read.map(|length| (buffer, HEADROOM + length))),
                }
            }
        });
        let receive: Box<dyn FnMut() -> _> = if takes_turns {
            Box::new(move || reads.next().ok_or(RecvTimeoutError::Disconnected))
        } else {
            let (sender, filled) = sync_channel(8);
            std::thread::spawn(move || reads.try_for_each(|read| sender.send(read)));
            Box::new(move || filled.recv_timeout(PATIENCE))
        };
        Self { receive, spare, current: (Vec::new(), 0) }
    }

    /// The last `left` bytes of the previous call, and what has come since. `None` at the end.
    pub fn next(&mut self, left: usize) -> Result<Option<&[u8]>> {
        let kept = self.current.1 - left..self.current.1;
        let (mut buffer, end) = match (self.receive)() {
            Ok(read) => read?,
            Err(RecvTimeoutError::Timeout) => return Ok(Some(&self.current.0[kept])),
            Err(RecvTimeoutError::Disconnected) => return Ok(None),
        };
        let (kept, length) = (&self.current.0[kept], left + end - HEADROOM);
        let next = if left <= HEADROOM {
            buffer[HEADROOM - left..HEADROOM].copy_from_slice(kept);
            (buffer, end)
        } else {
            ([kept, &buffer[HEADROOM..end]].concat(), length)
        };
        // The thread may have ended, and then needs no buffer.
        let _ = self.spare.send(std::mem::replace(&mut self.current, next).0);
        Ok(Some(&self.current.0[self.current.1 - length..self.current.1]))
    }
}
