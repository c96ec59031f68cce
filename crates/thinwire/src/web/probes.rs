//! What monitoring asks for: readiness and metrics.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;

use super::admin::Admin;
use crate::config::Config;
use crate::metrics::Figures;
use crate::node::Node;

pub fn routes(config: &Config) -> Router<Arc<Node>> {
    let routes = Router::new()
        .route("/metrics", get(async |_: Admin, node| metrics(node).await))
        .route("/ready", get(ready));
    match config.noita.api_path.as_str() {
        "" => routes,
        api => routes.route(&format!("{api}/ready"), get(ready)),
    }
}

/// The routes of the metrics listener, which asks for no credentials.
pub fn open_metrics() -> Router<Arc<Node>> {
    Router::new().route("/metrics", get(metrics)).route("/ready", get(ready))
}

async fn metrics(State(node): State<Arc<Node>>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, Figures::OPEN_METRICS)], Figures::of(&node).into_open_metrics())
}

async fn ready(State(node): State<Arc<Node>>) -> impl IntoResponse {
    let ready = node.is_ready();
    let status = if ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    (status, Json(json!({ "ready": ready })))
}
