//! The routes of the main listener.

mod admin;
mod api;
mod failure;
mod guard;
mod login;
mod page;
mod probes;
mod site;
mod stats;

use std::sync::Arc;

use axum::Router;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};
use axum::middleware::from_fn_with_state;
use failure::Failure;
pub use probes::open_metrics;

use crate::config::Config;
use crate::dialect::{native, noita};
use crate::node::Node;

pub fn routes(config: &Config) -> Router<Arc<Node>> {
    let confined = api::routes(config)
        .merge(login::routes(config))
        .merge(admin::routes())
        .merge(probes::routes(config))
        .route_layer(from_fn_with_state(config.limits.handshake, guard::confine));
    site::routes().merge(confined).merge(noita::routes(config)).merge(native::routes())
}

/// The server's address for links: the public URL, or else what this request reached it by.
pub fn own_origin(config: &Config, headers: &HeaderMap) -> String {
    if let Some(url) = &config.public_url {
        return url.clone();
    }
    let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let plain = |c: char| c.is_ascii_alphanumeric() || ".-:[]".contains(c);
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
