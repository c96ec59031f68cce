//! The routes for static files: the home page, the SDK, the assets and each game's files.

use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Uri};
use axum::response::{Redirect, Response};
use axum::routing::get;
use thinwire_assets::{GameFiles, add_slash, asset, not_found};
use thinwire_catalog::{Catalog, Pages};

use crate::config::{Config, FriendsPage};

/// What `thinwire dev` adds to its game's pages. It is one line, which leaves the page's lines where
/// they were.
const DEV_PROBE: &str = "<script src=\"/assets/dev/early-errors.js\"></script>\
    <script type=\"module\" src=\"/assets/dev/probe.js\"></script>";

struct Site {
    games: Arc<Catalog>,
    /// What is never served, even if it lies in a game's folder.
    secrets: Vec<PathBuf>,
}

pub fn routes(config: &Config, games: Arc<Catalog>) -> Router {
    let key = config.tls.as_ref().map(|tls| tls.key.clone());
    let secrets = key.into_iter().chain([config.data.clone()]).collect();
    let to_friends_page = get(async || Redirect::temporary(FriendsPage::PATH));
    thinwire_assets::routes()
        .route("/", if config.friends_page.is_home { to_friends_page } else { get(home) })
        .route("/games/{name}", get(async |uri: Uri| add_slash(&uri)))
        .route("/games/{name}/", get(game))
        .route("/games/{name}/{*path}", get(game))
        .with_state(Arc::new(Site { games, secrets }))
}

async fn home(State(site): State<Arc<Site>>, headers: HeaderMap) -> Response {
    let page = if site.games.developed().is_some() { "dev/index.html" } else { "home/index.html" };
    asset(page, &headers).await
}

#[derive(serde::Deserialize)]
struct GamePath {
    name: String,
    #[serde(default)]
    path: String,
}

async fn game(
    State(site): State<Arc<Site>>,
    Path(GamePath { name, path }): Path<GamePath>,
    request: Parts,
) -> Response {
    let mut files = match site.games.pages(&name) {
        Some(Pages::Embedded) => GameFiles::example(&name),
        Some(Pages::Folder(root)) => GameFiles::folder(root),
        None => return not_found(),
    };
    if site.games.developed() == Some(&name) {
        files = files.inject(DEV_PROBE);
    }
    files.hide(site.secrets.clone()).serve(&path, &request).await
}
