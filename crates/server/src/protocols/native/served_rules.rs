//! Serves a room's rules as a JavaScript module, for pages whose Content-Security-Policy allows
//! neither `data:` nor `blob:` scripts.
//!
//! A module has no login, so anyone who knows a version's hash may fetch it. Only versions that are
//! current or being played are served. Any other hash costs no read of the store, and a version
//! that was found is answered from memory.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use bytes::Bytes;
use parking_lot::Mutex;
use thinwire_assets::immutable_module;
use thinwire_native::GameText;
use thinwire_store::RecordKind;
use tokio::time::sleep;

use super::NativeService;

/// The headers of a module that any site may import, and that changes with the server's version.
pub(super) const UNVERSIONED_MODULE: [(HeaderName, &str); 3] = [
    (header::CONTENT_TYPE, "text/javascript; charset=utf-8"),
    (header::CACHE_CONTROL, "no-cache"),
    (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
];

/// The globals that the SDK's stand-ins/globals.js shadows. Browsers cache a game's module as
/// immutable, so changing this list needs a new URL path.
const SHADOWED: &str =
    "Math,Date,performance,WeakRef,FinalizationRegistry,Intl,crypto,setTimeout,setInterval";

/// A new room on another node is listed here a moment later, and stores its rules with its first
/// save. A browser may not repeat an import that failed, so a request waits up to five seconds.
const RETRY: Duration = Duration::from_millis(250);
const MAX_POLLS: usize = 20;

struct ServedRules {
    service: Arc<NativeService>,
    /// By hash. Adding one drops those that are no longer current or played.
    modules: Mutex<HashMap<String, Bytes>>,
    /// Held while a module is made, so that a crowd asking for one reads the store once.
    loading: tokio::sync::Mutex<()>,
}

pub fn routes(service: Arc<NativeService>) -> Router {
    let rules = ServedRules { service, modules: Mutex::default(), loading: Default::default() };
    Router::new()
        .route("/play/rules/{hash}/stand-ins.js", get(stand_ins))
        .route("/play/rules/{hash}/game.js", get(game))
        .with_state(Arc::new(rules))
}

/// Serves the stand-ins under any hash, since the SDK blames a failure here on the page's
/// Content-Security-Policy.
async fn stand_ins() -> impl IntoResponse {
    (UNVERSIONED_MODULE, thinwire_script::stand_ins())
}

async fn game(
    State(rules): State<Arc<ServedRules>>,
    Path(hash): Path<String>,
    request: HeaderMap,
) -> Response {
    let refusal = match rules.find(&hash).await {
        Ok(Some(module)) => return immutable_module(module, &request).await,
        Ok(None) => (StatusCode::NOT_FOUND, "No game or room has those rules.\n"),
        Err(error) => {
            tracing::debug!(%error, hash, "cannot serve stored rules");
            (StatusCode::SERVICE_UNAVAILABLE, "The server cannot read those rules just now.\n")
        }
    };
    ([(header::CACHE_CONTROL, "no-store")], refusal).into_response()
}

/// What the SDK's `importRules` would make of `source`.
fn confined(source: &str) -> Bytes {
    let start = format!(
        "import{{open as thinwire$open}}from\"./stand-ins.js\";\
         export const thinwire$=thinwire$open();const{{{SHADOWED}}}=thinwire$.globals;"
    );
    format!("{start}{source}\n;thinwire$.loaded()\n//# sourceURL=game.js").into()
}

impl ServedRules {
    async fn find(&self, hash: &str) -> anyhow::Result<Option<Bytes>> {
        for _ in 0..MAX_POLLS {
            if self.is_in_use(hash)
                && let Some(module) = self.load(hash).await?
            {
                return Ok(Some(module));
            }
            sleep(RETRY).await;
        }
        Ok(None)
    }

    /// Returns none if the rules are not stored yet.
    async fn load(&self, hash: &str) -> anyhow::Result<Option<Bytes>> {
        let cached = || self.modules.lock().get(hash).cloned();
        if let Some(module) = cached() {
            return Ok(Some(module));
        }
        let _turn = self.loading.lock().await;
        if let Some(module) = cached() {
            return Ok(Some(module));
        }
        let text = match self.current(hash) {
            Some(text) => text,
            None => match self.service.hosting.store.get(RecordKind::Rules, hash).await? {
                Some(record) => GameText::from_rules("", &record.value)?,
                None => return Ok(None),
            },
        };
        // Rules in Rust have no source, and their module exports nothing.
        let module = confined(text.source.as_deref().unwrap_or_default());
        let mut modules = self.modules.lock();
        modules.retain(|hash, _| self.is_in_use(hash));
        modules.insert(hash.into(), module.clone());
        Ok(Some(module))
    }

    fn current(&self, hash: &str) -> Option<GameText> {
        let mut versions = self.service.games.versions();
        versions.find(|game| game.spec.hash() == hash).map(|game| game.spec.text().clone())
    }

    fn is_in_use(&self, hash: &str) -> bool {
        self.current(hash).is_some()
            || self.service.rooms.find_by(|room| room.rules.as_deref() == Some(hash)).is_some()
    }
}
