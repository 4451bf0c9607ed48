/// Why a call failed. Every message names the cause and, where there is one, the place.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file cannot be read or written, or holds something that cannot be used.
    #[error(transparent)]
    File(#[from] gannet_io::Error),
    /// A learner refused its settings or its data.
    #[error(transparent)]
    Learner(#[from] gannet_learn::Error),
    /// What was asked cannot be done with this data or this model.
    #[error("{0}")]
    Refused(String),
}

/// The result of a fallible call in this crate.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn in_file(file: impl std::fmt::Display, cause: impl std::fmt::Display) -> Self {
        gannet_io::Error::new(file, cause).into()
    }
}

/// At most `most` characters of `text`, for quoting.
pub(crate) fn excerpt(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// A file's name without its folders, which what is passed on should not reveal.
pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// A rate as a percentage of at most three figures.
pub(crate) fn percent(rate: f64) -> String {
    let rounded: f64 = format!("{:.2e}", rate * 100.0).parse().unwrap_or(rate * 100.0);
    format!("{rounded}%")
}
