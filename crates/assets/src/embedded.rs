//! Serves the SDK, and the assets in this crate's `web` folder.

use axum::Router;
use axum::extract::Path;
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use axum::routing::get;
use headers::{AccessControlAllowOrigin, HeaderMapExt};
use rust_embed::{Embed, EmbeddedFile};

use crate::file::File;
use crate::response;

#[derive(Embed)]
#[folder = "web"]
struct Assets;

/// Routes for the SDK (`/thinwire.js`, its extras and their folders), `/assets/…` and
/// `/favicon.ico`.
pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let any_asset = async |Path(path): Path<String>, request| asset(&path, &request).await;
    Router::new()
        .route("/thinwire.js", get(sdk))
        .route("/thinwire/{*file}", get(sdk))
        .route("/thinwire-smooth.js", get(sdk))
        .route("/thinwire-ui.js", get(sdk))
        .route("/thinwire-ui/{file}", get(sdk))
        .route("/assets/{*path}", get(any_asset))
        .route("/favicon.ico", get(async |request| asset("icon.svg", &request).await))
}

/// Answers a GET or HEAD request with the asset at `path`, such as `home/index.html`.
pub async fn asset(path: &str, request: &HeaderMap) -> Response {
    send(path, Assets::get(path), request).await
}

/// A page on any origin may import the SDK.
async fn sdk(uri: Uri, request: HeaderMap) -> Response {
    let path = &uri.path()[1..];
    let mut response = send(path, thinwire_sdk::module(path), &request).await;
    response.headers_mut().typed_insert(AccessControlAllowOrigin::ANY);
    response
}

async fn send(path: &str, file: Option<EmbeddedFile>, request: &HeaderMap) -> Response {
    match file {
        Some(file) => response::send(File::embedded(path, file), request).await,
        None => response::not_found(),
    }
}
