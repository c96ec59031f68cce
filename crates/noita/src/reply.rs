//! The messages that the server composes itself, rather than relays.

use std::time::Duration;

use prost::Message as _;
use thinwire_rooms::{Class, Close, Listing, Message};

use super::pb::{self, envelope::Kind, game_action::Game, lobby_action::Lobby};

/// How a user's connection ends when they open another.
pub const SUPERSEDED: Close = Close::fixed(1011, "you have connected from somewhere else");

/// The sender of what the server says itself.
pub(crate) const SYSTEM_ID: &str = "-1";
pub(crate) const SYSTEM_NAME: &str = "[SYSTEM]";

/// The answer to `cRequestRoomList`. The app shows one page, so all rooms are on it.
pub fn room_list<'a>(rooms: impl Iterator<Item = (&'a str, &'a Listing)>) -> Message {
    let rooms = rooms.map(|(id, listing)| listed(id, listing)).collect();
    lobby(Lobby::SRoomList(pb::RoomList { rooms, pages: 0 }))
}

/// The last line of chat for a banned user, and how their connection then ends. The app reports a
/// close frame's reason to a third party, so only the chat says why.
pub fn banned(reason: &str) -> (Message, Close) {
    let [id, user_id, name, message] =
        ["banned", SYSTEM_ID, SYSTEM_NAME, reason].map(str::to_owned);
    let close = Close::fixed(1008, "you are banned from this server");
    (chat(pb::Chat { id, user_id, name, message }), close)
}

/// Tells everyone else of a new room.
pub fn room_added(id: &str, listing: &Listing) -> Message {
    lobby_as(Class::Lazy, Lobby::SRoomAddToList(pb::RoomAdded { room: listed(id, listing) }))
}

/// Says that a room is gone. The app ignores the id and leaves its current room, so this must not
/// reach a member of another room.
pub fn room_deleted(id: &str) -> Message {
    lobby(Lobby::SRoomDeleted(text(id))).barrier()
}

/// Refuses `cRoomCreate`.
pub fn create_failed(reason: &str) -> Message {
    lobby(Lobby::SRoomCreateFailed(text(reason)))
}

/// Refuses `cJoinRoom`.
pub fn join_failed(reason: &str) -> Message {
    lobby(Lobby::SJoinRoomFailed(text(reason)))
}

pub(super) fn user_joined(user_id: &str, name: &str) -> Message {
    let joined = pb::UserJoined { user_id: user_id.to_owned(), name: name.to_owned() };
    lobby(Lobby::SUserJoinedRoom(joined)).barrier()
}

pub(super) fn chat(chat: pb::Chat) -> Message {
    envelope(Class::Prompt, Kind::Game(pb::GameAction { game: Some(Game::SChat(chat)) }))
}

pub(super) fn ready_state(user_id: &str, state: &pb::ReadyState) -> Message {
    let pb::ReadyState { ready, seed, mods, version, beta } = state.clone();
    let user_id = user_id.to_owned();
    lobby(Lobby::SUserReadyState(pb::UserReadyState { user_id, ready, seed, mods, version, beta }))
}

pub(super) fn host_start() -> Message {
    lobby(Lobby::SHostStart(pb::Start { forced: false })).barrier()
}

pub(super) fn lobby(action: Lobby) -> Message {
    lobby_as(Class::Prompt, action)
}

pub(super) fn text(text: &str) -> pb::Text {
    pb::Text { text: text.to_owned() }
}

/// A duration for a line of chat.
pub(super) fn in_words(duration: Duration) -> String {
    match duration.as_secs_f64().round() as u64 {
        0 | 1 => "a second".to_owned(),
        seconds @ 2..120 => format!("{seconds} seconds"),
        seconds => format!("{} minutes", (seconds + 30) / 60),
    }
}

fn lobby_as(class: Class, action: Lobby) -> Message {
    envelope(class, Kind::Lobby(pb::LobbyAction { lobby: Some(action) }))
}

fn envelope(class: Class, kind: Kind) -> Message {
    Message::binary(class, pb::Envelope { kind: Some(kind) }.encode_to_vec())
}

fn listed(id: &str, listing: &Listing) -> pb::ListedRoom {
    pb::ListedRoom {
        id: id.to_owned(),
        name: listing.name.clone(),
        gamemode: listing.game.parse().unwrap_or_default(),
        cur_users: listing.players(),
        max_users: listing.capacity,
        protected: listing.protected,
        owner: listing.owner.clone(),
        locked: listing.locked,
    }
}
