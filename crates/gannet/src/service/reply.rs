//! Responses, and the refusals that become responses.

use std::fmt::Display;

use http_body_util::Full;
use hyper::StatusCode;
use hyper::body::Bytes;
use hyper::header::{self, HeaderValue};

pub type Response = hyper::Response<Full<Bytes>>;
pub type Reply<T = Response> = Result<T, Refusal>;

pub const JSON: &str = "application/json";

pub fn respond(content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

pub fn json(value: &impl serde::Serialize) -> Reply {
    let mut text = Vec::new();
    crate::output::write_json_line(value, &mut text).map_err(Refusal::internal)?;
    Ok(respond(JSON, text))
}

pub struct Refusal(pub StatusCode, pub String);

impl Refusal {
    pub fn new(status: StatusCode, cause: impl Display) -> Self {
        Self(status, format!("{cause:#}"))
    }

    pub fn malformed(cause: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    /// The request is well formed, but what it holds cannot be used.
    pub fn unusable(cause: impl Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, cause)
    }

    pub fn too_large(cause: impl Display) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, cause)
    }

    pub fn overloaded() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the service is busy; try again in a second")
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, cause)
    }
}

impl From<gannet_core::Error> for Refusal {
    fn from(cause: gannet_core::Error) -> Self {
        Self::unusable(cause)
    }
}

impl From<Refusal> for Response {
    fn from(Refusal(status, cause): Refusal) -> Self {
        let mut response = json(&serde_json::json!({ "error": cause })).unwrap_or_default();
        *response.status_mut() = status;
        let header = match status {
            StatusCode::SERVICE_UNAVAILABLE => (header::RETRY_AFTER, "1"),
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::REQUEST_TIMEOUT | StatusCode::PAYLOAD_TOO_LARGE => (header::CONNECTION, "close"),
            _ => return response,
        };
        response.headers_mut().insert(header.0, HeaderValue::from_static(header.1));
        response
    }
}
