use std::net::IpAddr;

use gannet_url::lookup::Answer;

/// Why a client cannot be set up.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

/// Why a look-up gave no value.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub(crate) enum Failure {
    #[error("the deadline passed")]
    Deadline,
    #[error("the server asked for a pause")]
    Paused,
    #[error("{0} is not a public address")]
    Address(IpAddr),
    #[error("{0} is an internal name")]
    Internal(String),
    #[error("the certificate is not valid")]
    Certificate,
    #[error("the connection failed")]
    Connection,
    #[error("the server answered {0}")]
    Status(u16),
    #[error("{0}")]
    Other(&'static str),
}

pub(crate) type Outcome<T> = Result<T, Failure>;

impl From<std::io::Error> for Failure {
    fn from(_: std::io::Error) -> Self {
        Self::Connection
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let mut cause: Option<&(dyn std::error::Error + 'static)> = Some(&error);
        while let Some(error) = cause {
            if let Some(own) = error.downcast_ref::<Self>() {
                return own.clone();
            }
            if let Some(rustls::Error::InvalidCertificate(_)) = error.downcast_ref() {
                return Self::Certificate;
            }
            // An I/O error's `source` skips the error that it wraps.
            let wrapped = error.downcast_ref::<std::io::Error>().and_then(std::io::Error::get_ref);
            cause = wrapped.map(|inner| inner as _).or_else(|| error.source());
        }
        if error.is_connect() { Self::Connection } else { Self::Other("the reply broke off or is not HTTP") }
    }
}

impl From<Failure> for Answer {
    fn from(failure: Failure) -> Self {
        Self { found: format!("no answer: {failure}"), ..Self::default() }
    }
}

/// A number with its noun, as in `3 days`.
pub(crate) fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// A stranger's text as one short line.
pub(crate) fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1).take(100).collect()
}
