//! What happens on a timeline, and how one frame's events become one step of the game.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;

/// A frame number. The events of frame `n` turn state `n` into state `n + 1`.
pub type Frame = u64;

/// A player's number, which its room never gives out again.
pub type PlayerId = u32;

/// Something that one player does on one frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// The frame on which it takes effect.
    pub frame: Frame,
    /// Who does it.
    pub player: PlayerId,
    /// What they do.
    pub action: Action,
}

/// The kinds of event, in the order that they take within a frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// The player enters the game, with an empty input.
    Join {
        /// The name that others see.
        name: Arc<str>,
        /// What else the rules learn of the player: okayworld's config, or a native user's id.
        profile: Arc<str>,
    },
    /// What the rules saved for this user earlier, as a JSON object. It is on the frame of their
    /// join, unless there is nothing.
    Saved(Arc<str>),
    /// The player owns the room from now on. See [`Step::owner`].
    Owner,
    /// Something that happens once, such as a shot.
    Command {
        /// One of the game's commands.
        name: Arc<str>,
        /// Any text in okayworld. In a native game it is JSON, or empty for none.
        argument: Arc<str>,
        /// The number by which okayworld orders a frame's commands. Native games leave it 0.
        serial: u64,
    },
    /// What the player holds, such as keys, until their next input. It is UTF-8 text in okayworld,
    /// and packed fields in a native game.
    Input(Bytes),
    /// The player leaves the game, after taking part in this frame.
    Leave,
}

impl Action {
    /// Where this kind comes in a frame: joins, commands, inputs, leaves. Saved data and the owner
    /// rank with commands, after the joins that they refer to.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Join { .. } => 0,
            Self::Saved(_) | Self::Owner | Self::Command { .. } => 1,
            Self::Input(_) => 2,
            Self::Leave => 3,
        }
    }
}

/// Orders the events of one frame. Ties keep their order of arrival.
pub type EventOrder = fn(&Event, &Event) -> Ordering;

/// The order of native games: by kind, then by player.
pub fn canonical_order(a: &Event, b: &Event) -> Ordering {
    (a.action.rank(), a.player).cmp(&(b.action.rank(), b.player))
}

/// Someone in the game, as of some frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Player {
    /// The name that they joined with.
    pub name: Arc<str>,
    /// The profile that they joined with.
    pub profile: Arc<str>,
    /// The input that they hold.
    pub input: Bytes,
    /// Whether they have had an [`Action::Owner`].
    pub made_owner: bool,
}

impl Player {
    /// Someone who has not been made the owner.
    pub fn new(name: Arc<str>, profile: Arc<str>, input: Bytes) -> Self {
        Self { name, profile, input, made_owner: false }
    }
}

/// Everyone in the game, as of some frame.
pub type Players = BTreeMap<PlayerId, Player>;

/// All that the rules need to turn state `frame` into state `frame + 1`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// The frame to run.
    pub frame: Frame,
    /// The frame's events, in order.
    pub events: Vec<Event>,
    /// Everyone who takes part, joiners and leavers included, with the input that each holds.
    pub players: Players,
}

impl Step {
    /// Builds the step for `frame` from its events in order of arrival, and moves `players` on to
    /// the next frame.
    pub fn take(
        frame: Frame,
        mut events: Vec<Event>,
        order: EventOrder,
        players: &mut Players,
    ) -> Self {
        events.sort_by(order);
        for event in &events {
            if let Action::Join { name, profile } = &event.action {
                let player = Player::new(name.clone(), profile.clone(), Bytes::new());
                players.insert(event.player, player);
            }
        }
        for event in &events {
            match (&event.action, players.get_mut(&event.player)) {
                (Action::Input(input), Some(player)) => player.input = input.clone(),
                (Action::Owner, Some(player)) => player.made_owner = true,
                _ => {}
            }
        }
        let step = Self { frame, events, players: players.clone() };
        for event in step.events.iter().filter(|event| event.action == Action::Leave) {
            players.remove(&event.player);
        }
        step
    }

    /// The room's owner, or 0 if nobody is in the game.
    ///
    /// An owner stays one until they leave. It is nearly always the player who has been there the
    /// longest, so only another needs an [`Action::Owner`].
    pub fn owner(&self) -> PlayerId {
        let made_owner = self.players.iter().find(|(_, player)| player.made_owner);
        made_owner.or(self.players.first_key_value()).map_or(0, |(id, _)| *id)
    }
}

/// A game as of one frame, with every event known for that frame and later ones. A new client
/// starts from one, and so does a restored room.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    /// The frame of `state` and `players`.
    pub frame: Frame,
    /// The state, as [`Simulation::save`](crate::Simulation::save) wrote it.
    pub state: Arc<str>,
    /// Who is in the game before this frame's events.
    pub players: Players,
    /// The events, by frame and then in order of arrival.
    pub events: Vec<Event>,
}
