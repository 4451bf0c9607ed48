/// Hears what long work is doing and what it decides.
pub trait Progress: Sync {
    /// A new step has begun.
    fn stage(&self, _stage: &str) {}

    /// Something that the user should know, such as a column that was dropped.
    fn note(&self, _note: &str) {}
}

/// Ignores all progress.
pub struct Quiet;

impl Progress for Quiet {}
