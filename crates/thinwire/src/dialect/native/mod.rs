//! The native dialect, at `/play`.

mod host;
mod lobby;
mod session;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::response::Response;
use axum::routing::get;
pub use lobby::revive_all;
use thinwire_native::{NativeRoom, wire};
use thinwire_rooms::Room;

use crate::host::{Hosted, Rooms};
use crate::net::{Link, Terms, Upgrade};
use crate::node::{Dialect, Node};

/// A sender who waits for a stalled receiver is not read, and after ten seconds would count as silent.
const LONGEST_STALL: Duration = Duration::from_secs(7);

impl Hosted for NativeRoom {
    const DIALECT: Dialect = Dialect::Native;
    const LASTING: bool = true;

    type Host = host::NativeHost;

    fn rooms(node: &Node) -> &Rooms<Self> {
        &node.native
    }

    fn abandon(_: &str, member: &Link) {
        let closing =
            wire::Closing::new(wire::CloseCode::Restart, "the server lost touch with the room");
        let close = closing.frame();
        member.send(wire::ServerMessage::Close(closing).to_message(), None);
        member.close(close);
    }
}

pub fn routes() -> Router<Arc<Node>> {
    Router::new().route("/play", get(connect))
}

/// Any site's page may connect. A login is never a cookie, so no page can borrow another's.
async fn connect(State(node): State<Arc<Node>>, upgrade: Upgrade) -> Response {
    let terms = Terms {
        dialect: Dialect::Native,
        framing: NativeRoom::WRITE_HOOKS,
        max_message_bytes: wire::MAX_CLIENT_BYTES,
        idle: node.config.limits.idle,
        stall: node.config.pacing.stall.min(LONGEST_STALL),
    };
    upgrade.accept(terms, session::run)
}
