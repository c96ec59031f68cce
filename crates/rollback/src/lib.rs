//! Rollback netcode: the server's timeline, and the client's predictor and clock.
//!
//! A game advances in numbered frames, and players send *events* stamped with a frame. The server
//! runs the game only up to the *past horizon*, half a second behind the present, so that an event
//! which is a little late still gets its frame. Frames before the horizon are *final*. A client
//! predicts the present from the final state and the events that it knows, and rolls back when it
//! learns of another. A *notice* tells it how far the horizon has moved.
//!
//! Nothing here touches a socket, a thread or a clock, or knows a wire format. To write a game in
//! Rust, read [`Game`]. To follow the server, read [`Event`], then [`Timeline`] and the
//! [`SimulationRequest`]s that it makes of a [`Simulation`], then [`PlacementCursor`] for late
//! events. To follow the client, read [`Predictor`] and [`Clock`].
//!
//! This crate is a part of Thinwire. Only what `thinwire` and `thinwire-client` export from it is
//! kept compatible, and the rest may change with any release.

mod clock;
mod declaration;
mod event;
mod frame_clock;
mod game;
mod hash;
mod input;
mod placement;
mod predictor;
mod random;
mod simulation;
mod slow_motion;
mod state_size;
mod timeline;

pub use clock::Clock;
pub use declaration::{
    CommandDeclaration, Declaration, DeclarationError, Holds, Play, RelayDeclaration,
    RollbackDeclaration,
};
pub use event::{
    Action, Event, EventOrder, Frame, Player, PlayerId, Players, Snapshot, Step, canonical_order,
};
pub use frame_clock::{frame_at, start_of};
pub use game::{Game, GameRules, GameSimulation, Participant, Tick};
pub use hash::{
    ArrayHasher, Difference, ObjectHasher, first_difference, hash, hash_number, hash_utf16,
};
pub use input::{InputError, InputLayout};
pub use placement::{FrameWindow, PlacementCursor, Unplaced};
pub use predictor::Predictor;
pub use random::Random;
pub use simulation::{Digest, Fault, Report, Rules, Runner, Simulation, SimulationRequest};
pub use state_size::{MAX_STATE_BYTES, StateSize};
pub use timeline::{Timeline, TimelineConfig};
