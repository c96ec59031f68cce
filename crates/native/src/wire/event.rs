//! Events and snapshots as they travel: frames are offsets, and commands are indices.

use bytes::Bytes;
use thinwire_rollback::{Action, Event, Frame, Player, PlayerId, RollbackDeclaration, Snapshot};

use super::{Reader, WireError, Writer};

pub(super) const INPUT: u8 = 0x11;
pub(super) const COMMAND: u8 = 0x12;
pub(super) const JOIN: u8 = 0x16;
pub(super) const LEAVE: u8 = 0x17;
pub(super) const SAVED: u8 = 0x1f;
pub(super) const OWNER: u8 = 0x20;

/// An event from the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WireEvent<'a> {
    /// Whose it is.
    pub player: PlayerId,
    /// Its frame, minus that of the last notice, or of the snapshot that holds it.
    pub offset: u32,
    /// What they do.
    pub action: WireAction<'a>,
}

/// The body of a [`WireEvent`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WireAction<'a> {
    /// They enter the game.
    Join {
        /// Their name.
        name: &'a str,
        /// Their user's id.
        user: &'a str,
    },
    /// What the rules saved for their user, as a JSON object.
    Saved(&'a str),
    /// They own the room.
    Owner,
    /// Their whole input, packed.
    Input(&'a [u8]),
    /// A command.
    Command {
        /// Its place among the declared commands.
        index: u32,
        /// JSON, or empty for none.
        argument: &'a str,
    },
    /// They leave the game.
    Leave,
}

impl<'a> WireEvent<'a> {
    /// The wire form of an event that this game's room accepted, on `base` or later.
    pub fn new(event: &'a Event, base: Frame, game: &RollbackDeclaration) -> Self {
        let action = match &event.action {
            Action::Join { name, profile } => WireAction::Join { name, user: profile },
            Action::Saved(json) => WireAction::Saved(json),
            Action::Owner => WireAction::Owner,
            Action::Input(input) => WireAction::Input(input),
            Action::Command { name, argument, .. } => {
                let index = game.command_index(name).expect("only declared commands are accepted");
                WireAction::Command { index: index as u32, argument }
            }
            Action::Leave => WireAction::Leave,
        };
        Self { player: event.player, offset: (event.frame - base) as u32, action }
    }

    /// The event, given the frame that its offset counts from.
    pub fn resolve(&self, base: Frame, game: &RollbackDeclaration) -> Result<Event, WireError> {
        let frame = base + Frame::from(self.offset);
        Ok(Event { frame, player: self.player, action: self.action.resolve(game)? })
    }

    pub(super) fn read(tag: u8, reader: &mut Reader<'a>) -> Result<Self, WireError> {
        let (player, offset) = (reader.uint()?, reader.uint()?);
        let action = match tag {
            INPUT => WireAction::Input(reader.rest()),
            COMMAND => WireAction::Command { index: reader.uint()?, argument: reader.text()? },
            JOIN => WireAction::Join { name: reader.blob_text()?, user: reader.text()? },
            LEAVE => WireAction::Leave,
            SAVED => WireAction::Saved(reader.text()?),
            OWNER => WireAction::Owner,
            _ => return Err(WireError::Tag(tag)),
        };
        Ok(Self { player, offset, action })
    }

    pub(super) fn write(&self) -> Writer {
        let head = |tag| Writer::tag(tag).uint(self.player).uint(self.offset);
        match self.action {
            WireAction::Input(input) => head(INPUT).rest(input),
            WireAction::Command { index, argument } => head(COMMAND).uint(index).rest(argument),
            WireAction::Join { name, user } => head(JOIN).blob(name).rest(user),
            WireAction::Leave => head(LEAVE),
            WireAction::Saved(json) => head(SAVED).rest(json),
            WireAction::Owner => head(OWNER),
        }
    }
}

impl WireAction<'_> {
    /// The action, if it is one that this game allows.
    pub fn resolve(&self, game: &RollbackDeclaration) -> Result<Action, WireError> {
        Ok(match *self {
            Self::Join { name, user } => Action::Join { name: name.into(), profile: user.into() },
            Self::Input(input) if game.input.accepts(input) => {
                Action::Input(Bytes::copy_from_slice(input))
            }
            Self::Input(_) => {
                return Err(WireError::Misplaced("an input does not fit the game's declaration"));
            }
            Self::Command { index, argument } => {
                let command = (game.commands.get(index as usize))
                    .ok_or(WireError::Misplaced("the game declares no such command"))?;
                if argument.len() > command.max_bytes {
                    return Err(WireError::TooLong("a command's argument", command.max_bytes));
                }
                if !argument.is_empty() {
                    super::check_json(argument)?;
                }
                Action::Command { name: command.name.clone(), argument: argument.into(), serial: 0 }
            }
            Self::Leave => Action::Leave,
            Self::Saved(json) => Action::Saved(json.into()),
            Self::Owner => Action::Owner,
        })
    }
}

/// A game as of one frame, with all later events.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WireSnapshot<'a> {
    /// The frame of the state and the players.
    pub frame: Frame,
    /// The frame of the last notice.
    pub notice: Frame,
    /// How many of the receiver's numbered messages it covers.
    pub count: u64,
    /// Who is in the game.
    pub players: Vec<WirePlayer<'a>>,
    /// The events from `frame` on.
    pub events: Vec<WireEvent<'a>>,
    /// The state as JSON.
    pub state: &'a str,
}

/// Someone in a [`WireSnapshot`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WirePlayer<'a> {
    /// Their seat.
    pub player: PlayerId,
    /// Their name.
    pub name: &'a str,
    /// Their user's id.
    pub user: &'a str,
    /// The input that they currently hold.
    pub input: &'a [u8],
}

impl<'a> WireSnapshot<'a> {
    pub(crate) fn new(
        snapshot: &'a Snapshot,
        notice: Frame,
        count: u64,
        game: &RollbackDeclaration,
    ) -> Self {
        let Snapshot { frame, state, players, events } = snapshot;
        // A player's entry has no field for ownership, so send an `Owner` event. Repeating one is
        // harmless.
        let owners = (players.iter().filter(|(_, it)| it.made_owner))
            .map(|(&player, _)| WireEvent { player, offset: 0, action: WireAction::Owner });
        let events = owners.chain(events.iter().map(|event| WireEvent::new(event, *frame, game)));
        let players = players.iter().map(|(&player, Player { name, profile, input, .. })| {
            WirePlayer { player, name, user: profile, input }
        });
        let (players, events) = (players.collect(), events.collect());
        Self { frame: *frame, notice, count, players, events, state }
    }

    /// Leaves out the events that only a client with [`RULES_2`](super::RULES_2) can read in a
    /// snapshot.
    pub(crate) fn for_rules_1(mut self) -> Self {
        self.events.retain(|it| !matches!(it.action, WireAction::Saved(_) | WireAction::Owner));
        self
    }

    /// The snapshot, as a predictor takes it.
    pub fn resolve(&self, game: &RollbackDeclaration) -> Result<Snapshot, WireError> {
        let players = self.players.iter().map(|&WirePlayer { player, name, user, input }| {
            let input = Bytes::copy_from_slice(input);
            (player, Player::new(name.into(), user.into(), input))
        });
        let events = self.events.iter().map(|event| event.resolve(self.frame, game));
        Ok(Snapshot {
            frame: self.frame,
            state: self.state.into(),
            players: players.collect(),
            events: events.collect::<Result<_, _>>()?,
        })
    }

    pub(super) fn read(reader: &mut Reader<'a>) -> Result<Self, WireError> {
        Ok(Self {
            frame: reader.uint()?,
            notice: reader.uint()?,
            count: reader.uint()?,
            players: reader.list(|reader| {
                Ok(WirePlayer {
                    player: reader.uint()?,
                    name: reader.blob_text()?,
                    user: reader.blob_text()?,
                    input: reader.blob()?,
                })
            })?,
            events: reader.list(|reader| {
                let event = &mut Reader(reader.blob()?);
                WireEvent::read(event.byte()?, event)
            })?,
            state: reader.text()?,
        })
    }

    pub(super) fn write(&self, writer: Writer) -> Writer {
        (writer.uint(self.frame).uint(self.notice).uint(self.count))
            .list(&self.players, |writer, it| {
                writer.uint(it.player).blob(it.name).blob(it.user).blob(it.input)
            })
            .list(&self.events, |writer, event| writer.blob(event.write().finish()))
            .rest(self.state)
    }
}
