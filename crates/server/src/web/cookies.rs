//! Reads and sets the server's cookies.

use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, header};
use cookie::{Cookie, CookieBuilder};

use crate::config::Config;
use crate::origin::own_origin;

/// Other programs on the same host set cookies too. Theirs need not be UTF-8, and must not hide ours.
pub fn read(request: &HeaderMap, name: &str) -> Option<String> {
    let lines = request.get_all(header::COOKIE).iter();
    lines
        .flat_map(|line| Cookie::split_parse(String::from_utf8_lossy(line.as_bytes())).flatten())
        .find(|cookie| cookie.name() == name)
        .map(|cookie| cookie.value().to_owned())
}

/// The header that sets a cookie which scripts cannot read.
pub fn set(
    config: &Config,
    request: &HeaderMap,
    cookie: CookieBuilder,
    lifetime: Duration,
) -> [(HeaderName, String); 1] {
    // Prefer the origin that the browser reports: a proxy may add TLS, and a tunnel may bypass it.
    let origin = request.get(header::ORIGIN).and_then(|origin| origin.to_str().ok());
    let origin = origin.map_or_else(|| own_origin(config, request), str::to_owned);
    let cookie = cookie.max_age(lifetime.try_into().expect("no cookie lasts over a year"));
    [(header::SET_COOKIE, cookie.http_only(true).secure(origin.starts_with("https:")).to_string())]
}
