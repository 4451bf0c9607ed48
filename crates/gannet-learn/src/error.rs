/// Why a learner refused its settings, its data or a stored model.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A learner or setting is unknown, or a value is out of range.
    #[error("{0}")]
    Setting(String),
    /// The rows cannot be learned from.
    #[error("{0}")]
    Data(String),
    /// A stored model contradicts itself.
    #[error("the model is inconsistent: {0}")]
    Inconsistent(&'static str),
}

/// The result of a fallible call in this crate.
pub type Result<T> = std::result::Result<T, Error>;

pub(crate) fn consistent(holds: bool, fault: &'static str) -> Result<()> {
    holds.ok_or(Error::Inconsistent(fault))
}
