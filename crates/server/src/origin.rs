//! The server's own address.

use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};

use crate::config::Config;

/// The server's address for links: the public URL, or else what this request reached it by.
pub fn own_origin(config: &Config, headers: &HeaderMap) -> String {
    config.public_url.clone().unwrap_or_else(|| requested_origin(config, headers))
}

/// The address in a request's `Host` header, if that is safe in a link and in a shell.
pub fn requested_origin(config: &Config, headers: &HeaderMap) -> String {
    let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let plain = |c: char| c.is_ascii_alphanumeric() || ".-_:[]".contains(c);
    let host = host
        .as_ref()
        .map(Authority::as_str)
        .filter(|host| host.len() <= 260 && host.chars().all(plain));
    format!(
        "{}://{}",
        if config.tls.is_some() { "https" } else { "http" },
        host.unwrap_or("localhost")
    )
}
