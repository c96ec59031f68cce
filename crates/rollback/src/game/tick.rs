//! What rules in Rust are told of a frame.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::Game;
use crate::{Declaration, Frame, Output, PlayerId, Random};

/// What the rules are told of one frame.
#[non_exhaustive]
pub struct Tick<G: Game> {
    /// The frame's number.
    pub frame: Frame,
    /// Its length in seconds.
    pub dt: f64,
    /// Its random source.
    pub random: Random,
    /// Everyone in the game by rising id, this frame's joiners and leavers included.
    pub players: Vec<Participant<G::Input>>,
    /// Its commands in order, each with its sender.
    pub commands: Vec<(PlayerId, G::Command)>,
    /// The room's owner, who is one of the players, or 0 if there are none.
    pub owner: PlayerId,
    /// Takes the frame's effects, saved data, scores and results.
    pub output: Output,
}

impl<G: Game> Tick<G> {
    /// A frame for a unit test, in a room whose seed is 0 and whose first player is the owner. Set
    /// the other fields as the test needs.
    ///
    /// # Panics
    ///
    /// If the game's declaration is not valid.
    pub fn new(frame: Frame, players: Vec<Participant<G::Input>>) -> Self {
        let declaration = Declaration::parse(G::DECLARATION).expect("the declaration is valid");
        Self {
            frame,
            dt: 1.0 / f64::from(declaration.frame_rate),
            random: Random::for_frame(0, frame),
            owner: players.first().map_or(0, |player| player.id),
            players,
            commands: Vec::new(),
            output: Output::default(),
        }
    }

    /// The player with this id, if they take part in the frame.
    pub fn player(&self, id: PlayerId) -> Option<&Participant<G::Input>> {
        self.players.iter().find(|player| player.id == id)
    }
}

/// A player, as the rules see them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Participant<Input> {
    /// Their number in this room.
    pub id: PlayerId,
    /// The name that others see.
    pub name: Arc<str>,
    /// Their user's id, which is the same in every room.
    pub user: Arc<str>,
    /// The input that they currently hold.
    pub input: Input,
    /// On the frame of their join, what the game has [saved](Output::save) for their user. It is
    /// empty on later frames, so copy what is needed into the state.
    pub saved: Map<String, Value>,
}

impl<Input> Participant<Input> {
    /// A player for a unit test, with a name and a user that are made from the id.
    pub fn new(id: PlayerId, input: Input) -> Self {
        let (name, user) = (format!("Player {id}").into(), format!("user{id}").into());
        Self { id, name, user, input, saved: Map::new() }
    }
}
