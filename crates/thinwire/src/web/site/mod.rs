//! The home page, the SDK, what the server's pages share, and each game's files.

mod file;
mod folder;

use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, HeaderValue, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use file::{File, Missing};
use rust_embed::Embed;
use tokio::task::spawn_blocking;

use crate::games::{Examples, Pages};
use crate::node::Node;

#[derive(Embed)]
#[folder = "embedded/sdk"]
#[include = "*.js"]
struct Sdk;

#[derive(Embed)]
#[folder = "web"]
struct Assets;

/// What `thinwire dev` adds to its game's pages. A page's classic scripts run before any module, so
/// their errors are kept for the probe. It is one line, which leaves the page's lines where they were.
const DEV_PROBE: &str = "<script>thinwireErrors = []; \
    for (const type of ['error', 'unhandledrejection']) \
    addEventListener(type, (event) => thinwireErrors.push(event), true)</script>\
    <script type=\"module\" src=\"/assets/dev/probe.js\"></script>";

pub fn routes() -> Router<Arc<Node>> {
    files()
        .route("/", get(home))
        .route("/games/{name}", get(async |uri: Uri| add_slash(&uri)))
        .route("/games/{name}/", get(game))
        .route("/games/{name}/{*path}", get(game))
}

/// The SDK and the assets, which need no running server.
pub fn files<S: Clone + Send + Sync + 'static>() -> Router<S> {
    Router::new()
        .route("/thinwire.js", get(sdk))
        .route("/thinwire/{file}", get(sdk))
        .route("/assets/{*path}", get(asset))
        .route("/favicon.ico", get(async |headers| asset(Path("icon.svg".into()), headers).await))
}

/// A file of the game in `folder`, or else of the example with that name.
pub async fn game_file(name: &str, folder: Option<&FilePath>, path: &str) -> Response {
    let pages = folder.map_or(Pages::Embedded, Pages::Folder);
    respond(open(name, pages, path, Vec::new()).await, &HeaderMap::new())
}

/// A page on any site may import it.
async fn sdk(uri: Uri, headers: HeaderMap) -> Response {
    let mut response = respond(File::embedded::<Sdk>(&uri.path()[1..]), &headers);
    let anywhere = HeaderValue::from_static("*");
    response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, anywhere);
    response
}

async fn asset(Path(path): Path<String>, headers: HeaderMap) -> Response {
    respond(File::embedded::<Assets>(&path), &headers)
}

async fn home(State(node): State<Arc<Node>>, headers: HeaderMap) -> Response {
    let page = if node.games.developed().is_some() { "dev/index.html" } else { "home/index.html" };
    respond(File::embedded::<Assets>(page), &headers)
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
    uri: Uri,
    headers: HeaderMap,
) -> Response {
    let Some(pages) = node.games.pages(&name) else {
        return Missing::NotFound.into_response();
    };
    let key = node.config.tls.as_ref().map(|tls| tls.key.clone());
    let secrets = key.into_iter().chain([node.config.data.clone()]).collect();
    match open(&name, pages, &path, secrets).await {
        Err(Missing::Slash) => add_slash(&uri).into_response(),
        Ok(page) if page.is_html() && node.games.developed() == Some(&name) => {
            respond(page.with_head(DEV_PROBE).await, &headers)
        }
        file => respond(file, &headers),
    }
}

async fn open(
    name: &str,
    pages: Pages<'_>,
    path: &str,
    secrets: Vec<PathBuf>,
) -> Result<File, Missing> {
    let is_index = path.is_empty() || path.ends_with('/');
    let path = if is_index { format!("{path}index.html") } else { path.to_owned() };
    if !path.split('/').all(folder::is_public_name) {
        return Err(Missing::NotFound);
    }
    match pages {
        Pages::Embedded => File::embedded::<Examples>(&format!("{name}/{path}")),
        Pages::Folder(root) => {
            let root = root.to_owned();
            let opened = spawn_blocking(move || folder::open(&root, &path, &secrets)).await;
            opened.unwrap_or(Err(Missing::NotFound))
        }
    }
}

fn respond(file: Result<File, Missing>, request: &HeaderMap) -> Response {
    file.map(|file| file.respond(request)).into_response()
}

/// A page's relative links need the slash after its folder.
fn add_slash(uri: &Uri) -> Redirect {
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    Redirect::temporary(&format!("{}/{query}", uri.path()))
}
