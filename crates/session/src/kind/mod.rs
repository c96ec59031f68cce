//! The kinds of room that a session can play in.
//!
//! A new kind needs a module that implements [`ClientKind`], and a line in the `kinds!` table.

mod relay;
mod rollback;

use std::time::Instant;

use bytes::Bytes;
use serde_json::{Map, Value};
use thinwire_motion::Schema;
use thinwire_rollback::{Declaration, Frame, Predictor, Simulation};

pub(super) use self::relay::Outgoing;
use thinwire_native::wire::{self, Capabilities, Closing, ServerMessage, Welcome};

use crate::api::{Loader, Output, SendError};
use crate::send_buffer::{Payload, SendBuffer};
use crate::uplink::Uplink;

/// The part of a seat that depends on the room's kind. A kind overrides only what it supports.
pub(super) trait ClientKind<S> {
    /// Sets the kind up from the first welcome, which it then also gets as a message.
    fn new(
        now: Instant,
        welcome: &Welcome,
        declaration: &Declaration,
        loader: &mut impl Loader<Simulation = S>,
    ) -> Result<Self, Closing>
    where
        Self: Sized;

    /// Gets every message of the room. It may return an encoded control message to send in reply.
    fn handle_message(
        &mut self,
        message: &ServerMessage,
        output: &mut Output,
    ) -> Result<Option<Vec<u8>>, Closing>;

    /// Whether all that play needs has arrived since the latest welcome.
    fn is_ready(&self) -> bool;

    /// Prepares the unconfirmed messages for being sent again on a new connection.
    fn resume(&mut self, _present: Frame, _buffer: &mut SendBuffer) {}

    /// Learns the number that one of its inputs or commands was given.
    fn handle_sent(&mut self, _number: u64, _payload: Payload) {}

    fn pack_input(&self, _fields: &Map<String, Value>) -> Result<Bytes, SendError> {
        Err(SendError::WrongKind)
    }

    fn set_input(&mut self, _packed: Bytes) -> Result<(), SendError> {
        Err(SendError::WrongKind)
    }

    fn has_unsent_input(&self) -> bool {
        false
    }

    /// The input to send, unless it is unchanged or one has been sent in this frame.
    fn poll_input(&mut self, _present: Frame) -> Option<Payload> {
        None
    }

    fn command(&mut self, _present: Frame, _name: &str, _json: &str) -> Result<Payload, SendError> {
        Err(SendError::WrongKind)
    }

    fn watch_effects(&mut self) -> Result<(), SendError> {
        Err(SendError::WrongKind)
    }

    /// Whether to call [`poll_effects`](Self::poll_effects) on every frame.
    fn watches_effects(&self) -> bool {
        false
    }

    fn poll_effects(&mut self, _present: Frame, _output: &mut Output) {}

    /// Adds a frame of movement, and returns a batch when one is due.
    fn push_motion(
        &mut self,
        _: Instant,
        _: &Uplink,
        _frame: &[f64],
    ) -> Result<Option<Outgoing>, SendError> {
        Err(SendError::WrongKind)
    }

    /// When to call [`poll_batch`](Self::poll_batch).
    fn deadline(&self, _: &Uplink) -> Option<Instant> {
        None
    }

    /// What to send for a tick whose time has come.
    fn poll_batch(&mut self, _now: Instant, _: &Uplink) -> Option<Outgoing> {
        None
    }

    /// The pending frames, to send just before leaving.
    fn last_batch(&mut self, _now: Instant) -> Option<Outgoing> {
        None
    }

    /// When the next batch is due, and how many frames it should have.
    fn next_batch(&self, _now: Instant, _: &Uplink) -> Option<(Instant, usize)> {
        None
    }

    fn schema(&self) -> Option<&Schema> {
        None
    }

    fn predictor(&mut self) -> Option<&mut Predictor<S>> {
        None
    }

    fn last_rollback(&self) -> Frame {
        0
    }
}

/// Defines [`AnyKind`] and [`capabilities`] from a table of kinds.
macro_rules! kinds {
    ($($name:path => $variant:ident($kind:ty),)+) => {
        /// A `Box<dyn ClientKind>` would not do: a session must be `Send` whenever its simulation
        /// is.
        pub(super) enum AnyKind<S> {
            $($variant(Box<$kind>),)+
        }

        impl<S: Simulation> AnyKind<S> {
            /// Returns `None` if the room is of a kind that is not in the table.
            pub fn new(
                now: Instant,
                welcome: &Welcome,
                loader: &mut impl Loader<Simulation = S>,
            ) -> Result<Option<(Self, Declaration)>, Closing> {
                match name(welcome) {
                    $($name => {
                        let declaration = Declaration::from_server(&welcome.declaration);
                        let declaration = declaration.map_err(Closing::malformed)?;
                        let kind = <$kind as ClientKind<S>>::new(now, welcome, &declaration, loader)?;
                        Ok(Some((Self::$variant(Box::new(kind)), declaration)))
                    })+
                    _ => Ok(None),
                }
            }

            pub fn get(&self) -> &dyn ClientKind<S> {
                match self { $(Self::$variant(kind) => &**kind,)+ }
            }

            pub fn get_mut(&mut self) -> &mut dyn ClientKind<S> {
                match self { $(Self::$variant(kind) => &mut **kind,)+ }
            }
        }

        /// What `Hello` says that we support.
        pub(super) fn capabilities() -> Capabilities {
            [wire::DEFLATE, wire::RULES_2, $($name),+].into_iter().collect()
        }
    };
}

kinds! {
    wire::RELAY => Relay(relay::Relay),
    wire::ROLLBACK => Rollback(rollback::Rollback<S>),
}

/// A server that names no kind has only these two, and `motion` tells them apart.
pub(super) fn name(welcome: &Welcome) -> &str {
    match &welcome.kind {
        Some(kind) => kind,
        None if welcome.declaration.get("motion").is_some() => wire::RELAY,
        None => wire::ROLLBACK,
    }
}
