//! The operator's dashboard and its JSON API, which `docs/server/dashboard.md` describes.
//!
//! Every handler but the sign-in takes an [`Admin`], which only valid credentials make. Rooms are
//! reached by their lists and by notices, so all of this works from any node of a cluster.

mod access;
mod actions;
mod pages;
mod recordings;
mod request;
mod results;
mod users;
mod views;

use std::sync::Arc;

pub use access::{Admin, AdminAccess};
use axum::Router;
use axum::http::StatusCode;
use axum::response::Redirect;
use axum::routing::{any, get, post};

use super::HttpError;
use crate::config::Config;
use crate::metrics::Monitor;
use crate::protocols::Protocols;

/// The caller adds an [`AdminAccess`] to every request's extensions.
pub fn routes(config: &Config, protocols: Arc<Protocols>, monitor: Arc<Monitor>) -> Router {
    let recordings = Router::new()
        .route("/admin/api/recordings", get(recordings::list))
        .route("/admin/api/recordings/{name}", get(recordings::download))
        .with_state(config.data.clone());
    let figures = Router::new()
        .route("/admin/api/nodes", get(views::nodes))
        .route("/admin/api/history", get(views::history))
        .with_state(monitor.clone());
    let results = Router::new()
        .route("/admin/api/results", get(results::list))
        .route("/admin/api/user", get(results::user))
        .route("/admin/api/erase", post(results::erase).with_state(protocols.native.clone()))
        .route("/admin/api/resend", post(results::resend))
        .with_state(protocols.native.results.clone());
    let api = Router::new()
        .route("/admin/api/rooms", get(views::rooms))
        .route("/admin/api/bans", get(views::bans).with_state(protocols.hosting.store.clone()))
        .route("/admin/api/users", get(users::list))
        .route("/admin/api/kick", post(actions::kick))
        .route("/admin/api/ban", post(actions::ban))
        .route("/admin/api/unban", post(actions::unban))
        .route("/admin/api/promote", post(actions::promote))
        .route("/admin/api/end-run", post(actions::end_run))
        .route("/admin/api/close", post(actions::close))
        .route("/admin/api/announce", post(actions::announce))
        .route("/admin/api/drain", post(actions::drain).with_state((protocols.clone(), monitor)))
        .with_state(protocols)
        .merge(recordings)
        .merge(results)
        .merge(figures)
        .method_not_allowed_fallback(wrong_method)
        .route("/admin/api/", any(no_route))
        .route("/admin/api/{*rest}", any(no_route));
    api.route("/admin", get(pages::show).post(pages::submit))
        .route("/admin/", get(Redirect::permanent("/admin")))
}

async fn wrong_method(_: Admin) -> HttpError {
    HttpError::new(StatusCode::METHOD_NOT_ALLOWED, "lists take GET, and actions take POST")
}

async fn no_route(_: Admin) -> HttpError {
    HttpError::new(StatusCode::NOT_FOUND, "the admin API has no such route")
}
