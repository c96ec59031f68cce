//! The native dialect, which `docs/protocol.md` specifies.
//!
//! [`wire`] holds its messages. The server answers `Hello` and the lobby's requests itself, and
//! hands all that a seated client sends to its [`NativeRoom`]. [`Session`] is the other end.

mod game;
mod room;
mod session;
pub mod wire;

pub use game::{GameSpec, GameText};
pub use room::{
    DesyncReport, Effect, LateCounts, Launch, NativeRoom, Record, Request, Role, Save, SaveError,
};
pub use session::{Failure, Loader, Seat, SendError, SendId, Session, SessionEvent, Transmit};
