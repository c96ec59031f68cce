//! The routes for static files: the home page, the SDK, the assets and each game's files.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use axum::routing::get;
use thinwire_assets::{GameFiles, add_slash, asset, not_found};

use crate::games::Pages;
use crate::node::Node;

/// What `thinwire dev` adds to its game's pages. A page's classic scripts run before any module, so
/// their errors are kept for the probe. It is one line, which leaves the page's lines where they were.
const DEV_PROBE: &str = "<script>thinwireErrors = []; \
    for (const type of ['error', 'unhandledrejection']) \
    addEventListener(type, (event) => thinwireErrors.push(event), true)</script>\
    <script type=\"module\" src=\"/assets/dev/probe.js\"></script>";

pub fn routes() -> Router<Arc<Node>> {
    thinwire_assets::routes()
        .route("/", get(home))
        .route("/games/{name}", get(async |uri: Uri| add_slash(&uri)))
        .route("/games/{name}/", get(game))
        .route("/games/{name}/{*path}", get(game))
}

async fn home(State(node): State<Arc<Node>>, headers: HeaderMap) -> Response {
    let page = if node.games.developed().is_some() { "dev/index.html" } else { "home/index.html" };
    asset(page, &headers).await
}

#[derive(serde::Deserialize)]
struct GamePath {
    name: String,
    #[serde(default)]
    path: String,
}

async fn game(
    State(node): State<Arc<Node>>,
    Path(GamePath { name, path }): Path<GamePath>,
    request: Parts,
) -> Response {
    let mut files = match node.games.pages(&name) {
        Some(Pages::Embedded) => GameFiles::example(&name),
        Some(Pages::Folder(root)) => GameFiles::folder(root),
        None => return not_found(),
    };
    if node.games.developed() == Some(&name) {
        files = files.inject(DEV_PROBE);
    }
    let key = node.config.tls.as_ref().map(|tls| tls.key.clone());
    files.hide(key).hide([node.config.data.clone()]).serve(&path, &request).await
}
