//! Following a log through its rotations, and finding the place where an earlier run stopped.
//!
//! A place is a count of lines and a hash of them all. So it is found again in whichever file
//! starts with those lines, be it renamed, copied or compressed, and in no other.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use gannet_io::{Chunk, Lines, Source, Tail};
use gannet_url::LONGEST_URL;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::input::LineReader;
use super::{InputFormat, Records, Scanner};
use crate::{Error, Progress, Result};

const VERSION: u32 = 1;

/// How far a log has been read. It is stored as JSON.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bookmark {
    version: u32,
    lines: u64,
    hash: u64,
}

impl Bookmark {
    const START: Self = Self { version: VERSION, lines: 0, hash: 0 };

    /// Reads the one stored at `path`, if there is such a file.
    pub fn load(path: &Path) -> Result<Option<Self>> {
        let bytes = match std::fs::read(path) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(|cause| Error::in_file(path.display(), cause))?,
        };
        let stored = serde_json::from_slice::<Self>(&bytes).ok().filter(|stored| stored.version == VERSION);
        stored
            .map(Some)
            .ok_or_else(|| Error::in_file(path.display(), "it is not a state file of this version of gannet"))
    }

    fn pass(&mut self, chunk: &Chunk, last_line: u64) {
        for (number, line) in chunk.lines().take_while(|&(number, _)| number <= last_line) {
            (self.lines, self.hash) = (number, xxh3_64_with_seed(line.as_bytes(), self.hash));
        }
    }

    fn is_in(&self, path: &Path) -> bool {
        let lines = Source::open(&path.to_string_lossy()).and_then(|source| Lines::new(source, LONGEST_URL));
        let mut reached = Self::START;
        for chunk in lines.into_iter().flatten().map_while(|chunk| chunk.ok()) {
            reached.pass(&chunk, self.lines);
            if chunk.lines().last().is_some_and(|(number, _)| number >= self.lines) {
                break;
            }
        }
        reached == *self
    }
}

/// A log being followed.
pub struct Follower<'s> {
    scanner: &'s Scanner<'s>,
    path: PathBuf,
    format: Option<InputFormat>,
    progress: &'s dyn Progress,
    /// Rotated files to read before the live one.
    backlog: VecDeque<PathBuf>,
    /// The lines of the next file that were read before.
    skipped: u64,
}

impl<'s> Follower<'s> {
    /// Starts after `bookmark`, or else at the beginning of the file.
    pub fn new(
        scanner: &'s Scanner<'s>,
        path: &Path,
        format: Option<InputFormat>,
        bookmark: Option<Bookmark>,
        progress: &'s dyn Progress,
    ) -> Result<Self> {
        Tail::open(path).map_err(|cause| Error::in_file(path.display(), cause))?;
        let mut follower =
            Self { scanner, path: path.to_owned(), format, progress, backlog: VecDeque::new(), skipped: 0 };
        match bookmark {
            Some(bookmark) if bookmark.is_in(path) => follower.skipped = bookmark.lines,
            Some(bookmark) => follower.find_among_rotated(bookmark, true)?,
            None => {}
        }
        Ok(follower)
    }

    fn find_among_rotated(&mut self, bookmark: Bookmark, may_have_more: bool) -> Result<()> {
        let mut rotated =
            Tail::rotated(&self.path).map_err(|cause| Error::in_file(self.path.display(), cause))?;
        match rotated.iter().rposition(|path| bookmark.is_in(path)).filter(|_| bookmark.lines > 0) {
            Some(first) => (self.backlog, self.skipped) = (rotated.split_off(first).into(), bookmark.lines),
            None if may_have_more && bookmark.lines > 0 => self.progress.note(&format!(
                "{} was rotated, and its old content is not beside it; any lines after line {} of that were not scanned",
                self.path.display(),
                bookmark.lines
            )),
            None => {}
        }
        Ok(())
    }

    /// Hands over each batch of new records with the place after it, until `deliver` fails.
    pub fn run<E: From<Error>>(
        mut self,
        mut deliver: impl FnMut(&Records, Bookmark) -> std::result::Result<(), E>,
    ) -> std::result::Result<!, E> {
        loop {
            while let Some(path) = self.backlog.pop_front() {
                self.read(Source::open(&path.to_string_lossy()).map_err(Error::from)?, &mut deliver)?;
            }
            let name = self.path.to_string_lossy().into_owned();
            let (tail, rotation) = Tail::open(&self.path).map_err(|cause| Error::in_file(&name, cause))?;
            let reached = self.read(Source::from_reader(&name, tail).map_err(Error::from)?, &mut deliver)?;
            self.find_among_rotated(reached, rotation.was_truncated())?;
        }
    }

    fn read<E: From<Error>>(
        &mut self,
        source: Source,
        deliver: &mut impl FnMut(&Records, Bookmark) -> std::result::Result<(), E>,
    ) -> std::result::Result<Bookmark, E> {
        let format = self.format.unwrap_or_else(|| InputFormat::of(&source, None));
        let mut reader = LineReader::new(self.scanner, source.name(), format)?
            .ok_or_else(|| Error::in_file(source.name(), "--follow reads lists, text and proxy logs"))?;
        let (skipped, mut reached) = (std::mem::take(&mut self.skipped), Bookmark::START);
        for chunk in Lines::new(source, LONGEST_URL).map_err(Error::from)? {
            let (chunk, is_resuming) = (chunk.map_err(Error::from)?, reached.lines < skipped);
            reached.pass(&chunk, u64::MAX);
            let records = reader.records(chunk, is_resuming.then_some(skipped + 1));
            if reached.lines > skipped {
                deliver(&records, reached)?;
            }
        }
        Ok(reached)
    }
}
