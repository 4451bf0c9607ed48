//! Reading and unpacking on a thread of its own, which costs as much as all the rest.

use std::io::{ErrorKind, Read, Result};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel, sync_channel};
use std::time::Duration;

/// Small enough to stay in the processor's cache until it is parsed.
const READ: usize = 256 << 10;
/// Room before each read for the start of a packet that the last one cut.
const HEADROOM: usize = 16 << 10;
/// A silent pipe is not waited on for longer, so that open flows can be looked at.
const PATIENCE: Duration = Duration::from_millis(500);

pub(super) struct ReadAhead {
    /// Buffers, each with the end of its bytes.
    filled: Receiver<Result<(Vec<u8>, usize)>>,
    spare: Sender<Vec<u8>>,
    current: (Vec<u8>, usize),
}

impl ReadAhead {
    pub fn new(mut reader: Box<dyn Read + Send>) -> Self {
        let ((sender, filled), (spare, returned)) = (sync_channel(8), channel());
        std::thread::spawn(move || {
            loop {
                let mut buffer: Vec<u8> = returned.try_recv().unwrap_or_default();
                buffer.resize(HEADROOM + READ, 0);
                let read = match reader.read(&mut buffer[HEADROOM..]) {
                    Ok(0) => return,
                    Err(cause) if cause.kind() == ErrorKind::Interrupted => continue,
                    read => read.map(|length| (buffer, HEADROOM + length)),
                };
                if sender.send(read).is_err() {
                    return;
                }
            }
        });
        Self { filled, spare, current: (Vec::new(), 0) }
    }

    /// The last `left` bytes of the previous call, and what has come since. `None` at the end.
    pub fn next(&mut self, left: usize) -> Result<Option<&[u8]>> {
        let kept = self.current.1 - left..self.current.1;
        let (mut buffer, end) = match self.filled.recv_timeout(PATIENCE) {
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
