//! Thinwire's rollback: the server's timeline, and the client's predictor and clock.
//!
//! The server keeps one state, at the *past horizon*, half a second behind the present. Frames
//! before it are final. Clients predict the present from that state and the events they know.
//!
//! Nothing here touches a socket, a thread or a clock. Read [`Event`] first, then [`Timeline`] and
//! the [`Order`]s that it gives to a [`Simulation`].

mod event;
mod frame_clock;
mod simulation;
mod timeline;

pub use event::{
    Action, Event, EventOrder, Frame, Player, PlayerId, Players, Snapshot, Step, canonical_order,
};
pub use frame_clock::{frame_at, start_of};
pub use simulation::{Digest, Fault, Order, Report, Rules, Runner, Simulation};
pub use timeline::{Pace, Timeline};
