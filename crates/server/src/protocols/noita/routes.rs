//! The app's WebSocket, whose path holds its token.

use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use thinwire_host::AnyDirectory;
use thinwire_identity::{LoginError, TokenError, TokenKind};
use thinwire_net::Upgrade;

use super::NoitaService;
use super::session::Session;
use crate::Protocol;
use crate::origin::own_origin;

pub fn routes(service: Arc<NoitaService>) -> Router {
    let path = &service.config.noita.ws_path;
    let routes = Router::new().route(&format!("{path}/{{token}}"), get(connect));
    let routes = match path.as_str() {
        "" => routes,
        _ => routes.route(path, get(connect)).route(&format!("{path}/"), get(connect)),
    };
    routes.with_state(service)
}

async fn connect(
    State(service): State<Arc<NoitaService>>,
    token: Result<Path<String>, PathRejection>,
    headers: HeaderMap,
    upgrade: Upgrade,
) -> Response {
    let admitted = async {
        let (identity, token) = (&service.identity, token.map_err(|_| TokenError::Malformed)?);
        let principal = identity.tokens.verify(&token, TokenKind::Access)?;
        identity.admit_to_app(principal, service.config.login.access(Protocol::Noita)).await
    };
    let user = match admitted.await {
        Ok(user) => user,
        Err(error) => {
            service.identity.log_refusal(&error);
            let status = match error {
                LoginError::Banned { .. } => StatusCode::FORBIDDEN,
                _ if error.is_transient() => StatusCode::SERVICE_UNAVAILABLE,
                _ => StatusCode::UNAUTHORIZED,
            };
            return (status, format!("{error}\n")).into_response();
        }
    };
    let (origin, connections) =
        (own_origin(&service.config, &headers), service.rooms.connections());
    upgrade.accept(connections.clone(), |connection| {
        Session::new(service, connection, user, origin).run()
    })
}
