//! The HTTP API that Noita Together's website reads.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::stats;
use crate::config::Config;
use crate::node::{Dialect, Node};

pub fn routes(config: &Config) -> Router<Arc<Node>> {
    let api = &config.noita.api_path;
    let origin = HeaderValue::from_str(&config.noita.webface_origin).expect("it is a checked URL");
    let preflight = async || StatusCode::NO_CONTENT;
    Router::new()
        .route(&format!("{api}/health"), get(health).options(preflight))
        .route(&format!("{api}/stats/{{room}}/{{run}}"), get(stats::json).options(preflight))
        .route(&format!("{api}/stats/{{room}}/{{run}}/html"), get(stats::html))
        .route_layer(map_response(move |response| {
            std::future::ready(allow(origin.clone(), response))
        }))
}

fn allow(origin: HeaderValue, mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    headers.insert(header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, OPTIONS"));
    response
}

async fn health(State(node): State<Arc<Node>>) -> Json<Value> {
    let (settings, traffic) = (&node.config.noita, node.metrics.traffic(Dialect::Noita));
    Json(json!({
        "env": settings.env_name,
        "color": settings.color_name,
        "rooms": node.rooms(Dialect::Noita).count(),
        "users": traffic.connections.get(),
        "ignored": traffic.ignored.get(),
    }))
}
