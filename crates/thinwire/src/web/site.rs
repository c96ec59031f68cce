//! The files that pages need.

use std::sync::Arc;

use axum::Router;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use rust_embed::Embed;

use crate::node::Node;

#[derive(Embed)]
#[folder = "embedded/sdk"]
#[include = "*.js"]
struct Sdk;

pub fn routes() -> Router<Arc<Node>> {
    Router::new().route("/thinwire.js", get(sdk)).route("/thinwire/{file}", get(sdk))
}

/// A page on any site may import it.
async fn sdk(uri: Uri) -> Response {
    let Some(file) = Sdk::get(&uri.path()[1..]) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let headers = [
        (header::CONTENT_TYPE, "text/javascript; charset=utf-8"),
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
    ];
    (headers, file.data).into_response()
}
