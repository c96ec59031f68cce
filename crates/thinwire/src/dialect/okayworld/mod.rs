//! The okayworld dialect, on a listener of its own.

mod account;
mod host;
mod instances;
mod session;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
pub use instances::Instances;
use thinwire_okayworld::{Instance, MAX_MESSAGE_BYTES, reply};
use thinwire_rooms::{Close, Room};

use crate::host::{Hosted, Rooms};
use crate::net::{Link, Terms, Upgrade};
use crate::node::{Dialect, Node};

/// Where the store keeps the dialect's settings, and the last controller id given out.
pub const SETTINGS_KEY: &str = "okayworld-settings";
pub const CONTROLLER_COUNTER: &str = "last-controller";

impl Hosted for Instance {
    const DIALECT: Dialect = Dialect::Okayworld;
    const LASTING: bool = true;

    type Host = host::InstanceHost;

    fn rooms(node: &Node) -> &Rooms<Self> {
        &node.okayworld.rooms
    }

    fn abandon(_: &str, member: &Link) {
        const LOST: Close =
            Close::fixed(1012, "the server lost touch with the instance; log in again");
        member.send(reply::error(&LOST.reason), None);
        member.close(LOST);
    }
}

/// For a node that can no longer vouch that its users are not also logged in elsewhere.
pub fn log_out_all(node: &Node) {
    node.links.of(Dialect::Okayworld).iter().for_each(|link| Instance::abandon("", link));
}

pub fn routes() -> Router<Arc<Node>> {
    Router::new().fallback(get(connect))
}

async fn connect(State(node): State<Arc<Node>>, headers: HeaderMap, upgrade: Upgrade) -> Response {
    let origins = node.config.okayworld.as_ref().map_or(&[][..], |settings| &settings.origins);
    let given = headers.get(header::ORIGIN);
    if !origins.is_empty()
        && !origins.iter().any(|origin| given.is_some_and(|given| given == origin))
    {
        return (StatusCode::FORBIDDEN, "This server takes no connections from your site.\n")
            .into_response();
    }
    // The session keeps the dialect's own, shorter, time limit.
    let terms = Terms {
        dialect: Dialect::Okayworld,
        framing: Instance::WRITE_HOOKS,
        max_message_bytes: MAX_MESSAGE_BYTES,
        idle: None,
        stall: node.config.pacing.stall,
    };
    upgrade.accept(terms, session::run)
}
