//! Reading a log as it grows, until it is rotated.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use same_file::Handle;

const POLL: Duration = Duration::from_millis(100);
/// The bytes kept to tell that the file was emptied and has grown again.
const REMEMBERED: usize = 256;

/// A reader that waits at the end of its file. It ends when the file is truncated, or when another
/// file has taken its name and been written to. It gives only whole lines until then.
pub struct Tail {
    path: PathBuf,
    file: Handle,
    offset: u64,
    /// What stands just before `offset`.
    recent: Vec<u8>,
    is_replaced: bool,
    rotation: Rotation,
}

/// Tells, once a [`Tail`] has ended, whether it read all of its file.
#[derive(Clone, Default)]
pub struct Rotation(Arc<AtomicBool>);

impl Rotation {
    /// Whether the file was truncated, so that its last lines may be in a copy alone.
    pub fn was_truncated(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl Tail {
    /// Starts at the beginning of the file at `path`.
    pub fn open(path: &Path) -> io::Result<(Self, Rotation)> {
        let (file, rotation) = (Handle::from_file(File::open(path)?)?, Rotation::default());
        if !file.as_file().metadata()?.is_file() {
            return Err(io::Error::other("only a regular file can be followed"));
        }
        let (path, recent) = (path.to_owned(), Vec::new());
        Ok((Self { path, file, offset: 0, recent, is_replaced: false, rotation: rotation.clone() }, rotation))
    }

    /// Goes on into each file that takes the name, as if all were one.
    pub fn endless(self) -> impl Read + Send {
        Endless(self)
    }

    /// The files beside `path` that rotation may have made of it, the oldest first.
    pub fn rotated(path: &Path) -> io::Result<Vec<PathBuf>> {
        let path = std::path::absolute(path)?;
        let [name, stem] =
            [path.file_name(), path.file_stem()].map(|name| name.unwrap_or_default().to_string_lossy());
        let is_rotated = |other: &str| {
            let mark = other.strip_prefix(&*name).or_else(|| other.strip_prefix(&*stem));
            let mark = mark.and_then(|mark| mark.strip_prefix(['.', '-', '_']));
            mark.is_some_and(|mark| mark == "old" || mark.starts_with(|c: char| c.is_ascii_digit()))
        };
        let mut found = Vec::new();
        for entry in path.parent().unwrap_or(&path).read_dir()? {
            let entry = entry?;
            if entry.path() != path
                && is_rotated(&entry.file_name().to_string_lossy())
                && let Ok(metadata) = entry.metadata()
                && metadata.is_file()
            {
                // Within one tick of the clock, `.2` is older than `.1`.
                found.push((metadata.modified()?, std::cmp::Reverse(entry.path())));
            }
        }
        found.sort();
        Ok(found.into_iter().map(|(_, path)| path.0).collect())
    }

    /// Reads on, and gives `None` if what was read before is no longer there.
    fn read_on(&mut self, buffer: &mut [u8]) -> io::Result<Option<usize>> {
        let (mut file, mut before) = (self.file.as_file(), Vec::with_capacity(REMEMBERED));
        file.seek(SeekFrom::Start(self.offset))?;
        let length = file.read(buffer)?;
        file.seek(SeekFrom::Start(self.offset - self.recent.len() as u64))?;
        file.take(self.recent.len() as u64).read_to_end(&mut before)?;
        Ok((before == self.recent).then_some(length))
    }

    fn has_successor(&self) -> bool {
        let is_written = |other: &Handle| other.as_file().metadata().is_ok_and(|found| found.len() > 0);
        Handle::from_path(&self.path).is_ok_and(|other| other != self.file && is_written(&other))
    }
}

impl Read for Tail {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.rotation.was_truncated() && !buffer.is_empty() {
            let Some(length) = self.read_on(buffer)? else {
                self.rotation.0.store(true, Ordering::Relaxed);
                break;
            };
            let length = match memchr::memrchr(b'\n', &buffer[..length]) {
                _ if self.is_replaced || length == buffer.len() => length,
                end => end.map_or(0, |end| end + 1),
            };
            if length > 0 || self.is_replaced {
                self.offset += length as u64;
                self.recent.extend(&buffer[length.saturating_sub(REMEMBERED)..length]);
                self.recent.drain(..self.recent.len().saturating_sub(REMEMBERED));
                return Ok(length);
            }
            // The wait comes between seeing the successor and the last read, for a slow writer.
            self.is_replaced = self.has_successor();
            std::thread::sleep(POLL);
        }
        Ok(0)
    }
}

struct Endless(Tail);

impl Read for Endless {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(buffer)? {
                0 if !buffer.is_empty() => self.0 = Tail::open(&self.0.path)?.0,
                length => return Ok(length),
            }
        }
    }
}
