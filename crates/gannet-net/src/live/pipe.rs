//! Reading a pipe that may fall silent while flows are open.

use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Result};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

/// A reader that gives [`ErrorKind::TimedOut`] where the one inside it would keep waiting.
pub(crate) struct Impatient {
    chunks: Receiver<Result<Vec<u8>>>,
    unread: VecDeque<u8>,
}

impl Impatient {
    pub fn new(mut reader: Box<dyn Read + Send>) -> Self {
        let (sender, chunks) = sync_channel(4);
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            loop {
                let chunk = reader.read(&mut buffer).map(|length| buffer[..length].to_vec());
                if chunk.as_ref().is_ok_and(Vec::is_empty) || sender.send(chunk).is_err() {
                    return;
                }
            }
        });
        Self { chunks, unread: VecDeque::new() }
    }
}

impl Read for Impatient {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        if self.unread.is_empty() {
            match self.chunks.recv_timeout(Duration::from_millis(500)) {
                Ok(chunk) => self.unread = chunk?.into(),
                Err(RecvTimeoutError::Timeout) => return Err(ErrorKind::TimedOut.into()),
                Err(RecvTimeoutError::Disconnected) => {}
            }
        }
        self.unread.read(buffer)
    }
}
