//! Noita Together's lobby: who is connected, and which rooms they hear of.

mod host;
mod session;

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use axum::Router;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
pub use host::stats_key;
use session::Session;
use thinwire_noita::{NoitaRoom, SUPERSEDED, reply};
use thinwire_rooms::{QueuedMessage, Room};

use crate::config::Config;
use crate::host::{Change, Hosted, Rooms};
use crate::identity::{LoginError, TokenKind};
use crate::net::{Link, Terms, Upgrade};
use crate::node::{Dialect, Node};
use crate::web;

impl Hosted for NoitaRoom {
    const DIALECT: Dialect = Dialect::Noita;
    const LASTING: bool = false;

    type Host = host::NoitaHost;

    fn rooms(node: &Node) -> &Rooms<Self> {
        &node.noita
    }

    /// The app goes back to the lobby, from where it could not reconnect.
    fn abandon(id: &str, member: &Link) {
        member.send(reply::room_deleted(id), None);
    }

    fn announce(node: &Node, id: &str, change: Change) {
        let (message, creator) = match change {
            Change::Opened(listing) => (reply::room_added(id, listing), listing.members.first()),
            Change::Closed => (reply::room_deleted(id), None),
        };
        let queued = QueuedMessage::new(Instant::now(), message, None);
        let others = node.links.select(|dialect, who| {
            dialect == Dialect::Noita && creator.is_none_or(|creator| creator.id != who.user.id)
        });
        for (_, link) in others {
            link.send_if(&queued, |outbox| {
                matches!(change, Change::Opened(_)) || !outbox.is_seated()
            });
        }
    }
}

pub fn routes(config: &Config) -> Router<Arc<Node>> {
    let path = &config.noita.ws_path;
    let routes = Router::new().route(&format!("{path}/{{token}}"), get(connect));
    match path.as_str() {
        "" => routes,
        _ => routes.route(path, get(connect)).route(&format!("{path}/"), get(connect)),
    }
}

/// Closes the connections that a user had before the one made `at` this time.
pub fn supersede(node: &Node, user: &str, at: SystemTime) {
    let older = node
        .links
        .select(|dialect, who| dialect == Dialect::Noita && who.since < at && who.user.id == user);
    older.iter().for_each(|(_, link)| link.close(SUPERSEDED));
}

async fn connect(
    State(node): State<Arc<Node>>,
    token: Result<Path<String>, PathRejection>,
    headers: HeaderMap,
    upgrade: Upgrade,
) -> Response {
    let admitted = async {
        let holder = node
            .identity
            .tokens
            .verify(&token.map_err(|_| LoginError::Token)?, TokenKind::Access)?;
        node.identity.admit(holder, Dialect::Noita).await
    };
    let user = match admitted.await {
        Ok(user) => user,
        Err(error) => {
            let status = match error {
                LoginError::Banned(_) => StatusCode::FORBIDDEN,
                _ if error.is_transient() => StatusCode::SERVICE_UNAVAILABLE,
                _ => StatusCode::UNAUTHORIZED,
            };
            return (status, format!("{error}\n")).into_response();
        }
    };
    let terms = Terms {
        dialect: Dialect::Noita,
        framing: NoitaRoom::WRITE_HOOKS,
        max_message_bytes: node.config.limits.max_message_bytes,
        idle: node.config.limits.idle,
        stall: node.config.pacing.stall,
    };
    let origin = web::own_origin(&node.config, &headers);
    upgrade.accept(terms, |connection| Session::new(connection, user, origin).run())
}
