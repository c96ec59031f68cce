//! A rollback room's part of a version 2 save: the latest reported state, and every later event.
//!
//! These types are a stored format. Golden files in the crate's tests pin every name in them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use thinwire_rollback::{Action, Event, GameListing, PlacementCursor, Player, Snapshot, Timeline};

use super::{RollbackKind, Sender, config};
use crate::room::SaveError;
use crate::room::kind::Setup;
use crate::room::save::Base64;
use crate::room::seat::{Roster, Seat};

#[derive(Serialize, Deserialize)]
pub(in crate::room) struct SavedRollback {
    /// The past horizon. Frames before it were final, and must stay so.
    pub horizon: u64,
    /// None if the game had not yet reported a state.
    pub base: Option<SavedState>,
    /// The events from the base's frame on, by frame and then in order of arrival.
    pub events: Vec<SavedEvent>,
    /// By player number.
    pub senders: BTreeMap<u32, SavedSender>,
    /// What the game's `listing` gave last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub listing: Option<Box<RawValue>>,
}

#[derive(Serialize, Deserialize)]
pub(in crate::room) struct SavedState {
    pub frame: u64,
    pub state: Arc<str>,
    pub players: BTreeMap<u32, SavedPlayer>,
}

#[derive(Serialize, Deserialize)]
pub(in crate::room) struct SavedPlayer {
    pub name: Arc<str>,
    pub user: Arc<str>,
    pub input: Base64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub made_owner: bool,
}

#[derive(Serialize, Deserialize)]
pub(in crate::room) struct SavedEvent {
    pub frame: u64,
    pub player: u32,
    pub action: SavedAction,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::room) enum SavedAction {
    Join { name: Arc<str>, user: Arc<str> },
    Saved(Arc<str>),
    Owner,
    Command { name: Arc<str>, argument: Arc<str> },
    Input(Base64),
    Leave,
}

#[derive(Serialize, Deserialize)]
pub(in crate::room) struct SavedSender {
    pub input_frame: u64,
    pub command_frame: u64,
    pub command_counts: Vec<u8>,
    pub holds_keys: bool,
}

pub(super) fn write(kind: &RollbackKind, roster: &Roster) -> Box<RawValue> {
    let player = |(id, Player { name, profile, input, made_owner })| {
        (id, SavedPlayer { name, user: profile, input: Base64(input), made_owner })
    };
    let base = kind.timeline.snapshot().map(|Snapshot { frame, state, players, .. }| SavedState {
        frame,
        state,
        players: players.into_iter().map(player).collect(),
    });
    let saved = SavedRollback {
        horizon: kind.timeline.horizon(),
        base,
        events: kind.timeline.events().cloned().map(SavedEvent::from).collect(),
        senders: (roster.iter())
            .map(|seat: &Seat| (seat.data.player, SavedSender::from(&kind.senders[seat.slot])))
            .collect(),
        listing: kind.listing.as_ref().and_then(|it| RawValue::from_string(it.to_string()).ok()),
    };
    to_raw_value(&saved).expect("its maps have integer keys")
}

pub(super) fn read(
    setup: &Setup,
    saved: &RawValue,
    roster: &Roster,
) -> Result<RollbackKind, SaveError> {
    let SavedRollback { horizon, base, events, mut senders, listing } =
        serde_json::from_str(saved.get())?;
    let timeline = match base {
        Some(base) => Timeline::restore(config(setup), setup.seed, base.into()),
        None => Timeline::new(config(setup), setup.seed),
    };
    let mut kind = RollbackKind::new(setup, timeline);
    if let Some(listing) = listing {
        let listing = GameListing::new(serde_json::from_str(listing.get())?);
        kind.listing = Some(listing.map_err(|fault| SaveError::damaged(&fault.message))?);
    }
    for event in events.into_iter().map(Event::from) {
        if event.frame < kind.timeline.horizon() {
            return Err(SaveError::damaged("an event is older than the saved state"));
        }
        if let Action::Command { name, .. } = &event.action
            && kind.declaration.command_index(name).is_none()
        {
            return Err(SaveError::damaged("an event has a command that the game does not"));
        }
        kind.timeline.push(event);
    }
    for seat in roster.iter() {
        let sender = senders.remove(&seat.data.player);
        let sender = sender.ok_or_else(|| SaveError::damaged("a seat has no sender"))?;
        kind.senders.insert(seat.slot, sender.into());
    }
    kind.timeline.skip_to(horizon, setup.now);
    kind.timeline.pause();
    Ok(kind)
}

impl From<SavedState> for Snapshot {
    fn from(SavedState { frame, state, players }: SavedState) -> Self {
        let player = |(id, SavedPlayer { name, user, input, made_owner })| {
            (id, Player { name, profile: user, input: input.0, made_owner })
        };
        Self {
            frame,
            state,
            players: players.into_iter().map(player).collect(),
            events: Vec::new(),
        }
    }
}

impl From<Event> for SavedEvent {
    fn from(Event { frame, player, action }: Event) -> Self {
        let action = match action {
            Action::Join { name, profile } => SavedAction::Join { name, user: profile },
            Action::Command { name, argument, .. } => SavedAction::Command { name, argument },
            Action::Input(input) => SavedAction::Input(Base64(input)),
            Action::Saved(json) => SavedAction::Saved(json),
            Action::Owner => SavedAction::Owner,
            Action::Leave => SavedAction::Leave,
        };
        Self { frame, player, action }
    }
}

impl From<SavedEvent> for Event {
    fn from(SavedEvent { frame, player, action }: SavedEvent) -> Self {
        let action = match action {
            SavedAction::Join { name, user } => Action::Join { name, profile: user },
            SavedAction::Command { name, argument } => {
                Action::Command { name, argument, serial: 0 }
            }
            SavedAction::Input(input) => Action::Input(input.0),
            SavedAction::Saved(json) => Action::Saved(json),
            SavedAction::Owner => Action::Owner,
            SavedAction::Leave => Action::Leave,
        };
        Self { frame, player, action }
    }
}

impl From<&Sender> for SavedSender {
    fn from(Sender { cursor, holds_keys, .. }: &Sender) -> Self {
        let PlacementCursor { input_frame, command_frame, command_counts } = cursor.clone();
        Self { input_frame, command_frame, command_counts, holds_keys: *holds_keys }
    }
}

impl From<SavedSender> for Sender {
    fn from(saved: SavedSender) -> Self {
        let SavedSender { input_frame, command_frame, command_counts, holds_keys } = saved;
        let cursor = PlacementCursor { input_frame, command_frame, command_counts };
        Self { cursor, holds_keys, ..Self::default() }
    }
}
