//! Thinwire's rollback: the server's timeline, and the client's predictor and clock.
//!
//! The server keeps one state, at the *past horizon*, half a second behind the present. Frames
//! before it are final. Clients predict the present from that state and the events they know.
//!
//! Nothing here touches a socket, a thread or a clock. To write a game in Rust, read [`Game`]. To
//! follow the machinery, read [`Event`], then [`Timeline`] and the [`Order`]s that it gives to a
//! [`Simulation`], then [`Cursor`] and [`Predictor`].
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
mod timeline;

pub use clock::Clock;
pub use declaration::{
    CommandDeclaration, Declaration, DeclarationError, Play, RelayDeclaration, RollbackDeclaration,
};
pub use event::{
    Action, Event, EventOrder, Frame, Player, PlayerId, Players, Snapshot, Step, canonical_order,
};
pub use frame_clock::{frame_at, start_of};
pub use game::{Game, GameRules, GameSimulation, Participant, Tick};
pub use hash::{Difference, first_difference, hash};
pub use input::{InputError, InputLayout};
pub use placement::{Cursor, Unplaced, Window};
pub use predictor::Predictor;
pub use random::Random;
pub use simulation::{Digest, Fault, Order, Report, Rules, Runner, Simulation};
pub use timeline::{Pace, Timeline};
