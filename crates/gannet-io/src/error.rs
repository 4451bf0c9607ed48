use std::fmt::Display;

/// A file that cannot be read or written, and why.
#[derive(Debug, thiserror::Error)]
#[error("{file}: {cause}")]
pub struct Error {
    /// The file as the user named it.
    pub file: String,
    /// What is wrong, with its place in the file where that is known.
    pub cause: String,
}

/// The result of a fallible call in this crate.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// A fault in `file`.
    pub fn new(file: impl Display, cause: impl Display) -> Self {
        Self { file: file.to_string(), cause: cause.to_string() }
    }
}

/// A fault that does not yet know its file.
pub(crate) type Fault = Box<dyn std::error::Error + Send + Sync>;

/// The XML reader's own message names no cause.
pub(crate) fn xml_cause(error: quick_xml::Error) -> String {
    std::error::Error::source(&error).unwrap_or(&error).to_string()
}
