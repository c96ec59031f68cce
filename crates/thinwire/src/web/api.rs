//! The HTTP API that Noita Together's website reads.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};
use thinwire_protocol::noita::Stats;

use crate::config::Config;
use crate::dialect::noita::stats_key;
use crate::node::{Dialect, Node};
use crate::store::Kind;

pub fn routes(config: &Config) -> Router<Arc<Node>> {
    let api = &config.noita.api_path;
    let origin = HeaderValue::from_str(&config.noita.webface_origin).expect("it is a checked URL");
    let preflight = async || StatusCode::NO_CONTENT;
    Router::new()
        .route(&format!("{api}/health"), get(health).options(preflight))
        .route(&format!("{api}/stats/{{room}}/{{run}}"), get(stats).options(preflight))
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

async fn stats(
    State(node): State<Arc<Node>>,
    Path((room, run)): Path<(String, String)>,
) -> Response {
    let failure = |status, error: &str| (status, Json(json!({ "error": error }))).into_response();
    let stats: Stats = match node.store.read(Kind::Stats, &stats_key(&room, &run)).await {
        Ok(Some(stats)) => stats,
        Ok(None) => return failure(StatusCode::NOT_FOUND, "there are no such statistics"),
        Err(error) => return failure(StatusCode::SERVICE_UNAVAILABLE, &error.to_string()),
    };
    let rows: Vec<Vec<Value>> = stats
        .rows
        .iter()
        .map(|row| std::iter::once(json!(row.name)).chain(row.counts.map(Value::from)).collect())
        .collect();
    let Stats { id, room_id, name, .. } = stats;
    Json(json!({ "id": id, "roomId": room_id, "name": name, "headings": Stats::HEADINGS, "rows": rows })).into_response()
}
