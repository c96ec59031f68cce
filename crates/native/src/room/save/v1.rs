//! Version 1 of a room's save, which held the game's source, and its migration to version 2.
//!
//! Release 4c872d6 wrote this format, so no name here may change. Fields that version 2 does not
//! need are left out.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::to_raw_value;

use super::SaveError;
use super::v2::{self, Base64};
use crate::game::GameText;
use crate::room::kind::SavedRelay;
use crate::room::kind::rollback_save::{
    SavedAction, SavedEvent, SavedPlayer, SavedRollback, SavedSender, SavedState,
};
use crate::wire;

pub(super) const VERSION: u32 = 1;

#[derive(Deserialize)]
struct RoomV1 {
    code: String,
    game: GameV1,
    title: String,
    unlisted: bool,
    roster: RosterV1,
    owner: u32,
    last_player: u32,
    log: LogV1,
    seed: u32,
    handed_over: Vec<u32>,
    time: Duration,
    horizon: u64,
    snapshot: Option<SnapshotV1>,
    /// The events of a game that had not yet reported a state, and so has no snapshot.
    first_events: Vec<EventV1>,
}

#[derive(Deserialize)]
struct GameV1 {
    name: String,
    declaration: Arc<str>,
    source: Option<Arc<str>>,
}

#[derive(Deserialize)]
struct RosterV1 {
    door: JoinPolicyV1,
    seats: Vec<SeatV1>,
    banned: Vec<String>,
}

#[derive(Deserialize)]
struct JoinPolicyV1 {
    capacity: u32,
    password: String,
    locked: bool,
}

#[derive(Deserialize)]
struct SeatV1 {
    user: UserV1,
    spectator: bool,
    data: SeatDataV1,
}

#[derive(Deserialize)]
struct UserV1 {
    id: String,
    name: String,
    privileged: bool,
}

#[derive(Deserialize)]
struct SeatDataV1 {
    player: u32,
    key: String,
    received: u64,
    refusals: Vec<(u64, RejectionV1)>,
    lost_through: u64,
    cursor: CursorV1,
    holds_keys: bool,
}

#[derive(Deserialize)]
enum RejectionV1 {
    TooLate,
    NoRoom,
    NoPlayer,
    TooFast,
}

#[derive(Deserialize)]
struct CursorV1 {
    input: u64,
    command: u64,
    used: Vec<u8>,
}

#[derive(Deserialize)]
struct LogV1 {
    serial: u64,
    entries: Vec<LogEntryV1>,
}

#[derive(Deserialize)]
struct LogEntryV1 {
    audience: AudienceV1,
    payload: Vec<u8>,
}

#[derive(Deserialize)]
enum AudienceV1 {
    All,
    AllBut(u32),
    Only(u32),
}

#[derive(Deserialize)]
struct SnapshotV1 {
    frame: u64,
    state: Arc<str>,
    players: BTreeMap<u32, PlayerV1>,
    events: Vec<EventV1>,
}

#[derive(Deserialize)]
struct PlayerV1 {
    name: Arc<str>,
    profile: Arc<str>,
    input: Vec<u8>,
}

#[derive(Deserialize)]
struct EventV1 {
    frame: u64,
    player: u32,
    action: ActionV1,
}

#[derive(Deserialize)]
enum ActionV1 {
    Join { name: Arc<str>, profile: Arc<str> },
    Command { name: Arc<str>, argument: Arc<str> },
    Input(Vec<u8>),
    Leave,
}

/// Reads a version 1 save, and splits it into a version 2 save and its game.
pub(super) fn migrate(bytes: &[u8]) -> Result<(v2::SavedRoom, GameText), SaveError> {
    let old: RoomV1 = serde_json::from_slice(bytes)?;
    let GameV1 { name, declaration, source } = old.game;
    let game = GameText { name, declaration, source };
    // Version 1 did not name the kind. A relay game was one that declared `motion`.
    let declared: BTreeMap<String, IgnoredAny> = serde_json::from_str(&game.declaration)?;
    let (kind, state) = if declared.contains_key("motion") {
        (wire::RELAY, to_raw_value(&SavedRelay { time_ns: old.time.as_nanos() as u64 })?)
    } else {
        let senders = old.roster.seats.iter().map(|seat| sender(&seat.data)).collect();
        let (base, events) = old.snapshot.map(snapshot).unzip();
        let events = events.into_iter().flatten().chain(old.first_events).map(event).collect();
        let saved = SavedRollback { horizon: old.horizon, base, events, senders, listing: None };
        (wire::ROLLBACK, to_raw_value(&saved)?)
    };
    let RosterV1 { door: JoinPolicyV1 { capacity, password, locked }, seats, banned } = old.roster;
    let seats = seats.into_iter().map(|it| seat(it, old.log.serial)).collect();
    let entries = old.log.entries.into_iter().map(log_entry).collect();
    let room = v2::SavedRoom {
        version: v2::VERSION,
        code: old.code,
        game: v2::SavedGame { name: game.name.clone(), rules: game.hash() },
        options: Default::default(),
        outcomes: Default::default(),
        ended: false,
        title: old.title,
        unlisted: old.unlisted,
        roster: v2::SavedRoster { capacity, password, locked, banned, seats },
        owner: old.owner,
        last_player: old.last_player,
        log: v2::SavedLog { serial: old.log.serial, entries },
        seed: old.seed,
        lossless_epochs: old.handed_over,
        opened_ms: None,
        slept_ms: 0,
        kind: v2::SavedKind { name: kind.into(), state },
    };
    Ok((room, game))
}

fn seat(SeatV1 { user, spectator, data }: SeatV1, serial: u64) -> v2::SavedSeat {
    let refusal = |(number, reason)| match reason {
        RejectionV1::TooLate => (number, v2::SavedRejection::TooLate),
        RejectionV1::NoRoom => (number, v2::SavedRejection::NoRoom),
        RejectionV1::NoPlayer => (number, v2::SavedRejection::NoPlayer),
        RejectionV1::TooFast => (number, v2::SavedRejection::TooFast),
    };
    v2::SavedSeat {
        player: data.player,
        user: user.id,
        name: user.name,
        privileged: user.privileged,
        spectator,
        key: data.key,
        received: data.received,
        refusals: data.refusals.into_iter().map(refusal).collect(),
        lost_through: data.lost_through,
        away_after: serial,
        rejoins: 0,
    }
}

fn log_entry(LogEntryV1 { audience, payload }: LogEntryV1) -> v2::SavedLogEntry {
    let audience = match audience {
        AudienceV1::All => v2::SavedAudience::All,
        AudienceV1::AllBut(player) => v2::SavedAudience::AllBut(player),
        AudienceV1::Only(player) => v2::SavedAudience::Only(player),
    };
    v2::SavedLogEntry { audience, payload: Base64(payload.into()) }
}

fn sender(data: &SeatDataV1) -> (u32, SavedSender) {
    let sender = SavedSender {
        input_frame: data.cursor.input,
        command_frame: data.cursor.command,
        command_counts: data.cursor.used.clone(),
        holds_keys: data.holds_keys,
    };
    (data.player, sender)
}

fn snapshot(
    SnapshotV1 { frame, state, players, events }: SnapshotV1,
) -> (SavedState, Vec<EventV1>) {
    let player = |(id, PlayerV1 { name, profile, input })| {
        (id, SavedPlayer { name, user: profile, input: Base64(input.into()), made_owner: false })
    };
    (SavedState { frame, state, players: players.into_iter().map(player).collect() }, events)
}

fn event(EventV1 { frame, player, action }: EventV1) -> SavedEvent {
    let action = match action {
        ActionV1::Join { name, profile } => SavedAction::Join { name, user: profile },
        ActionV1::Command { name, argument } => SavedAction::Command { name, argument },
        ActionV1::Input(input) => SavedAction::Input(Base64(input.into())),
        ActionV1::Leave => SavedAction::Leave,
    };
    SavedEvent { frame, player, action }
}
