//! What monitoring asks for: readiness and metrics.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;

use thinwire_host::Hosting;

use super::admin::Admin;
use crate::config::Config;
use crate::metrics::{Figures, Monitor};

pub fn routes(config: &Config, hosting: Arc<Hosting>, monitor: Arc<Monitor>) -> Router {
    let metrics = get(async |_: Admin, monitor| metrics(monitor).await).with_state(monitor);
    let routes = Router::new().route("/metrics", metrics).route("/ready", get(ready));
    let routes = match config.noita.api_path.as_str() {
        "" => routes,
        api => routes.route(&format!("{api}/ready"), get(ready)),
    };
    routes.with_state(hosting)
}

/// The routes of the metrics listener, which asks for no credentials.
pub fn open_metrics(hosting: Arc<Hosting>, monitor: Arc<Monitor>) -> Router {
    Router::new()
        .route("/metrics", get(metrics).with_state(monitor))
        .route("/ready", get(ready).with_state(hosting))
}

async fn metrics(State(monitor): State<Arc<Monitor>>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, Figures::OPEN_METRICS)], monitor.figures().into_open_metrics())
}

async fn ready(State(hosting): State<Arc<Hosting>>) -> impl IntoResponse {
    let ready = hosting.is_ready();
    let status = if ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    (status, Json(json!({ "ready": ready })))
}
