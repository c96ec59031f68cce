//! The messages of both directions, as `docs/internals/protocol.md` gives them.

mod capabilities;
mod client;
mod codec;
mod compression;
mod control;
mod event;
mod failure;
mod leaderboard;
mod server;
mod tick;

use std::time::Duration;

use serde_json::Value;
use thinwire_rollback::PlayerId;
use thinwire_rooms::{Class, Message, WriteHooks};

pub(crate) use self::capabilities::lacking;
pub use self::capabilities::{Capabilities, DEFLATE, RELAY, ROLLBACK, RULES_2};
pub(crate) use self::client::BATCH;
pub use self::client::{ClientMessage, Target};
pub use self::codec::WireError;
pub(crate) use self::codec::{Reader, Writer};
pub(crate) use self::compression::{DeflatedSource, DeflatedState, MIN_DEFLATED_BYTES};
pub use self::compression::{MAX_INFLATED_BYTES, inflate};
pub use self::control::{
    Accepted, Directory, FormerSeat, GameEntry, GameKind, Gone, GoneReason, Login, MemberInfo, Op,
    ResumeToken, RoomEntry, RoomInfo, RoomUpdate, Settings, UserInfo, Welcome,
};
pub use self::event::{WireAction, WireEvent, WirePlayer, WireSnapshot};
pub use self::failure::{CloseCode, Closing, Refusal, RefusalCode};
pub use self::leaderboard::{Leaderboard, LeaderboardEntry};
pub use self::server::{Rejection, ServerMessage};
pub use self::tick::TickInfo;
pub use self::tick::{TICK_NUMBERS, TickSchedule};

/// The version in `Hello`.
pub const VERSION: u64 = 1;

/// The largest line of chat.
pub const MAX_CHAT_BYTES: usize = 1 << 10;
/// The largest JSON value in a `Message`.
pub const MAX_MESSAGE_BYTES: usize = 16 << 10;
/// The largest `Hello` or request.
pub const MAX_REQUEST_BYTES: usize = 8 << 10;
/// The largest state in a `Desync`.
pub const MAX_DESYNC_STATE_BYTES: usize = 1 << 20;
/// The largest WebSocket message that a client has reason to send: a `Desync`.
pub const MAX_CLIENT_BYTES: usize = MAX_DESYNC_STATE_BYTES + 16;

/// How many numbered messages a client may have unconfirmed.
pub const WINDOW: u64 = 1024;
/// Enough for an input on every frame at 120 frames a second, and 180 commands besides.
pub const NUMBERED_PER_SECOND: f64 = 300.0;
/// A client that resumes may resend a full window at once, and keeps playing meanwhile.
pub const NUMBERED_BURST: f64 = 2.0 * WINDOW as f64;
/// How many control messages (pings, requests and desync reports) a client may send.
pub const CONTROL_PER_SECOND: f64 = 20.0;
/// How many of them may come at once.
pub const CONTROL_BURST: f64 = 100.0;
/// Either side closes a connection after this much silence. That tolerates a stall of five seconds
/// which begins just before a ping is due.
pub const SILENCE: Duration = Duration::from_secs(10);

const MAX_JSON_DEPTH: usize = 32;

/// How an outbox finishes `Motion` and `Pong`.
pub(crate) const WRITE_HOOKS: WriteHooks = WriteHooks {
    movement_prefix: |_, out| out.push(server::MOTION),
    finish_timed: |template, held, out| {
        *out = Writer(std::mem::take(out)).rest(template).micros(held).finish();
    },
};

/// A `Pong` that may wait for other messages. The outbox adds its last field as it writes.
pub(crate) fn pong(id: u64, arrived: Duration) -> Message {
    let template = Writer::tag(server::PONG).uint(id).micros(arrived).finish();
    Message::binary(Class::Lazy, template).timed()
}

/// Takes the sender of the next batch off the front of a `Motion`'s entries.
pub fn take_sender(entries: &mut &[u8]) -> Result<PlayerId, WireError> {
    let mut reader = Reader(entries);
    let sender = reader.uint()?;
    *entries = reader.0;
    Ok(sender)
}

/// Checks that a client's JSON is something that every receiver can parse.
pub fn check_json(text: &str) -> Result<(), WireError> {
    fn depth(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            Value::Object(entries) => 1 + entries.values().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }
    let value =
        serde_json::from_str(text).map_err(|_| WireError::json::<Value>(text.as_bytes()))?;
    if depth(&value) > MAX_JSON_DEPTH { Err(WireError::TooDeep) } else { Ok(()) }
}
