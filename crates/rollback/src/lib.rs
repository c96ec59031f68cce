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

mod calls;
mod clock;
mod declaration;
mod effects;
mod event;
mod fault;
mod frame_clock;
mod game;
mod hash;
mod input;
mod listing;
mod outcomes;
mod placement;
mod predictor;
mod random;
mod simulation;
mod slow_motion;
mod stack_trace;
mod state_size;
mod timeline;
mod timeline_config;

pub use calls::{Call, Emitted, Output};
pub use clock::Clock;
pub use declaration::{
    CommandDeclaration, Declaration, DeclarationError, Features, Holds, OptionSchema, Options,
    OptionsError, Play, Ranking, RelayDeclaration, RollbackDeclaration,
};
pub use effects::{EffectStatus, EffectUpdate, Effects};
pub use event::{
    Action, Event, EventOrder, Frame, Player, PlayerId, Players, Snapshot, Step, canonical_order,
};
pub use fault::Fault;
pub use frame_clock::{frame_at, start_of};
pub use game::{Game, GameRules, GameSimulation, Participant, Tick};
pub use hash::{
    ArrayHasher, Difference, ObjectHasher, first_difference, hash, hash_number, hash_utf16,
};
pub use input::{InputError, InputLayout};
pub use listing::GameListing;
pub use outcomes::{
    GameResult, MAX_SAVED_BYTES, OutcomeCollector, Outcomes, ResultPlayer, Score, UserOutcomes,
};
pub use placement::{FrameWindow, PlacementCursor, Unplaced};
pub use predictor::Predictor;
pub use random::Random;
pub use simulation::{
    Digest, MAX_REPORTED_EFFECTS, Report, Rules, Runner, Simulation, SimulationRequest,
};
pub use state_size::{MAX_STATE_BYTES, StateSize};
pub use timeline::Timeline;
pub use timeline_config::TimelineConfig;
