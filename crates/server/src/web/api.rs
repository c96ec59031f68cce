//! The HTTP API that Noita Together's website reads.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};

use thinwire_host::AnyDirectory;
use thinwire_store::Store;

use super::stats;
use crate::Protocol;
use crate::config::Config;

pub fn routes(config: Arc<Config>, store: Store, rooms: Arc<dyn AnyDirectory>) -> Router {
    let api = &config.noita.api_path;
    let origin = HeaderValue::from_str(&config.noita.webface_origin).expect("it is a checked URL");
    let preflight = async || StatusCode::NO_CONTENT;
    let health = get(health).options(preflight).with_state((config.clone(), rooms));
    // `thinwire noita connect` reads this. No setting can move it, or take its prefix.
    let is_open = config.login.is_open(Protocol::Noita);
    let about = json!({ "wsPath": config.noita.ws_path, "apiPath": api, "loginOpen": is_open });
    Router::new()
        .route("/thinwire/noita.json", get(Json(about)))
        .route(&format!("{api}/health"), health)
        .route(&format!("{api}/stats/{{room}}/{{run}}"), get(stats::json).options(preflight))
        .route(&format!("{api}/stats/{{room}}/{{run}}/html"), get(stats::html))
        .with_state(store)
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

async fn health(
    State((config, rooms)): State<(Arc<Config>, Arc<dyn AnyDirectory>)>,
) -> Json<Value> {
    let (settings, traffic) = (&config.noita, &rooms.connections().traffic);
    Json(json!({
        "env": settings.env_name,
        "color": settings.color_name,
        "rooms": rooms.count(),
        "users": traffic.connections.get(),
        "ignored": traffic.ignored.get(),
    }))
}
