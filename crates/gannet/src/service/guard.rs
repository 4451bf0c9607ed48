//! Who may call the service.

use std::net::IpAddr;

use hyper::header::{AUTHORIZATION, HOST, ORIGIN};
use hyper::{HeaderMap, StatusCode};
use subtle::ConstantTimeEq;

use super::reply::{Refusal, Reply};

fn text(headers: &HeaderMap, name: impl hyper::header::AsHeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Without a token, a page could reach the service by pointing its own name at loopback.
pub fn check_host(headers: &HeaderMap) -> Reply<()> {
    let Some(authority) = text(headers, HOST) else { return Ok(()) };
    let host =
        authority.rsplit_once(':').filter(|_| !authority.ends_with(']')).map_or(authority, |(host, _)| host);
    let is_loopback =
        host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    if is_loopback || host.eq_ignore_ascii_case("localhost") {
        return Ok(());
    }
    Err(Refusal::new(
        StatusCode::FORBIDDEN,
        "without a token, the service answers only as localhost or a loopback address",
    ))
}

/// Browsers say where a request comes from, and a page cannot change that.
pub fn check_origin(headers: &HeaderMap) -> Reply<()> {
    let is_own = match (text(headers, "sec-fetch-site"), text(headers, ORIGIN)) {
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            origin.split_once("://").is_some_and(|(_, host)| Some(host) == text(headers, HOST))
        }
        (None, None) => true,
    };
    is_own.ok_or_else(|| Refusal::new(StatusCode::FORBIDDEN, "other sites' pages may not call this service"))
}

pub fn check_token(headers: &HeaderMap, token: &str) -> Reply<()> {
    let given = text(headers, AUTHORIZATION).and_then(|value| value.split_once(' '));
    let is_right = given.is_some_and(|(scheme, given)| {
        scheme.eq_ignore_ascii_case("bearer") && bool::from(given.trim().as_bytes().ct_eq(token.as_bytes()))
    });
    is_right.ok_or_else(|| {
        Refusal::new(StatusCode::UNAUTHORIZED, "send the token as `Authorization: Bearer TOKEN`")
    })
}
