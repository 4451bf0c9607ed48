use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::{Error, Result};

/// Writes a file whole or not at all: an existing file stays as it was until the new one is on disk.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> Result<()> {
    replace(path, write).map_err(|cause| Error::new(path.display(), cause))
}

fn replace(path: &Path, write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>) -> io::Result<()> {
    let write_to = |file: &std::fs::File| {
        let mut buffered = BufWriter::with_capacity(1 << 16, file);
        write(&mut buffered).and_then(|()| buffered.flush())
    };
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        // A device or a pipe cannot be replaced.
        return write_to(&std::fs::File::create(path)?);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let create = |draft: &Path| std::fs::File::create_new(draft);
    let draft =
        tempfile::Builder::new().prefix(".gannet-").make_in(path.parent().unwrap_or(&path), create)?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    write_to(draft.as_file())?;
    draft.as_file().sync_all()?;
    draft.persist(&path).map(drop).map_err(|failure| failure.error)
}
