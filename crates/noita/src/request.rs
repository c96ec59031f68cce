//! What the app asks for.

use prost::Message as _;
use thinwire_rooms::{JoinRefusal, Message, User};

use super::bank::messages::Transaction;
use super::envelope::{GAME_ACTION, LOBBY_ACTION};
use super::movement::Move;
use super::pb::{self, lobby_action::Lobby};
use super::relayed::Relayed;
use super::reply;
use super::wire::{self, Malformed};

const PLAYER_MOVE: u32 = 1;
const UPDATE_INVENTORY: u32 = 5;
const CHAT: u32 = 27;

/// Lobby messages are decoded and some are kept, so they are bounded. A list of 200 mods is 8 KiB.
const MAX_LOBBY_BYTES: usize = 64 << 10;
pub(super) const MAX_CHAT_CHARS: usize = 2000;

/// A message from the app, sorted by whether the lobby or a room handles it.
#[derive(Debug)]
pub enum Inbound {
    /// A heartbeat, or an inventory, which no app reads.
    Nothing,
    /// The lobby: list the rooms.
    List,
    /// The lobby: make a room.
    Create(pb::RoomCreate),
    /// The lobby: find this room.
    Join(pb::JoinRoom),
    /// The sender's room, if they are in one.
    Room(Request),
}

/// What a connection asks of a room.
#[derive(Debug)]
pub enum Request {
    /// Check that this user could join with this password, and change nothing. The session asks
    /// first, so that a refused user stays in their current room.
    CheckJoin(User, String),
    /// Seat this user, or give them back their seat. It is ignored while another connection of
    /// theirs has the seat, or has asked to take it over.
    Join(User, String),
    /// The user with this id has opened this new connection. It takes control of their seat, but
    /// receives nothing from the room until it joins. The connection in the seat is closed.
    TakeOver(String),
    /// Give up the seat. An owner's room goes with it, unless it is kept.
    Leave,
    /// A batch of movement.
    Move(Move),
    /// Any other game message.
    Relay(Relayed),
    /// A line of chat, or none if it was too long.
    Chat(Option<String>),
    /// The sender's readiness.
    Ready(pb::ReadyState),
    /// Something that only the owner may ask.
    Owner(OwnerRequest),
    /// An admin's order to make the user with this id the host of a kept room.
    HandOver(String),
    /// An admin's order to end the run, as the host's `/endrun` does.
    EndRun,
}

/// Why a room did not do what a connection asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// It may not join.
    #[error(transparent)]
    Join(#[from] JoinRefusal),
    /// It had been removed already, so the app has had no answer.
    #[error("you are no longer in the room")]
    NotInRoom,
}

impl Request {
    /// The reply for a request that raced with the app's removal from its room. The app shows a
    /// spinner until it gets the one kind of reply that it listens for.
    pub fn late_reply(&self, user_id: &str) -> Option<Message> {
        let action = match self {
            Self::Leave => Lobby::SUserLeftRoom(reply::text(user_id)),
            Self::Owner(OwnerRequest::Update(_)) => {
                Lobby::SRoomUpdateFailed(reply::text("You are no longer in the room."))
            }
            Self::Owner(OwnerRequest::Kick(id)) => Lobby::SUserKicked(reply::text(id)),
            Self::Owner(OwnerRequest::Ban(id)) => Lobby::SUserBanned(reply::text(id)),
            Self::Owner(OwnerRequest::Delete) => Lobby::SRoomDeleted(reply::text("")),
            _ => return None,
        };
        Some(reply::lobby(action))
    }
}

/// The messages that return a deposit, or fail a withdrawal, when no room has handled it. There are
/// none for any other game message.
pub fn bank_refusal(relayed: &Relayed, user_id: &str) -> Vec<Message> {
    Transaction::read(relayed).map(|it| it.refusal(user_id)).unwrap_or_default()
}

/// What only a room's owner may ask.
#[derive(Debug)]
pub enum OwnerRequest {
    /// Change the options.
    Update(pb::RoomUpdate),
    /// Replace the game's flags.
    Flags(pb::Flags),
    /// Remove the user with this id.
    Kick(String),
    /// Remove the user with this id for good.
    Ban(String),
    /// Start a run, or bring newcomers into this one.
    StartRun,
    /// End the run.
    EndRun,
    /// End the room.
    Delete,
}

impl Inbound {
    /// Reads an `Envelope`. Game messages get `user_id` as their sender, ready to be relayed.
    pub fn parse(envelope: &[u8], user_id: &str) -> Result<Self, Malformed> {
        match wire::choice(envelope)? {
            None if envelope.is_empty() => Ok(Self::Nothing),
            Some((GAME_ACTION, action)) => game_action(action, user_id),
            Some((LOBBY_ACTION, action)) => lobby_action(action),
            _ => Err(Malformed("an envelope holds no action")),
        }
    }

    /// How many messages this counts as against the flood limit. A new room is announced to every
    /// user, a list holds every room, and each run that starts leads to a write to the store.
    pub fn weight(&self) -> f64 {
        match self {
            Self::Create(_) | Self::Room(Request::Owner(OwnerRequest::StartRun)) => 20.0,
            Self::List | Self::Join(_) => 5.0,
            _ => 1.0,
        }
    }
}

fn game_action(action: &[u8], user_id: &str) -> Result<Inbound, Malformed> {
    let (number, body) = wire::choice(action)?.ok_or(Malformed("an empty game action"))?;
    Ok(Inbound::Room(match number {
        UPDATE_INVENTORY => return Ok(Inbound::Nothing),
        PLAYER_MOVE => Request::Move(Move::new(body, user_id)?),
        CHAT if body.len() > MAX_LOBBY_BYTES => Request::Chat(None),
        CHAT => {
            let text = pb::Text::decode(body).map_err(|_| Malformed("chat does not decode"))?.text;
            Request::Chat((text.chars().count() <= MAX_CHAT_CHARS).then_some(text))
        }
        _ => Request::Relay(Relayed::new(number, body, user_id)?),
    }))
}

fn lobby_action(action: &[u8]) -> Result<Inbound, Malformed> {
    if action.len() > MAX_LOBBY_BYTES {
        return Err(Malformed("a lobby action is over 64 KiB"));
    }
    let action = pb::LobbyAction::decode(action);
    let manage = match action.map_err(|_| Malformed("a lobby action does not decode"))?.lobby {
        Some(Lobby::CRequestRoomList(_)) => return Ok(Inbound::List),
        Some(Lobby::CRoomCreate(options)) => return Ok(Inbound::Create(options)),
        Some(Lobby::CJoinRoom(join)) => return Ok(Inbound::Join(join)),
        Some(Lobby::CLeaveRoom(_)) => return Ok(Inbound::Room(Request::Leave)),
        Some(Lobby::CReadyState(state)) => return Ok(Inbound::Room(Request::Ready(state))),
        Some(Lobby::CRoomUpdate(update)) => OwnerRequest::Update(update),
        Some(Lobby::CRoomFlagsUpdate(flags)) => OwnerRequest::Flags(flags),
        Some(Lobby::CKickUser(id)) => OwnerRequest::Kick(id.text),
        Some(Lobby::CBanUser(id)) => OwnerRequest::Ban(id.text),
        Some(Lobby::CStartRun(_)) => OwnerRequest::StartRun,
        Some(Lobby::CRunOver(_)) => OwnerRequest::EndRun,
        Some(Lobby::CRoomDelete(_)) => OwnerRequest::Delete,
        _ => return Err(Malformed("not a client's lobby action")),
    };
    Ok(Inbound::Room(Request::Owner(manage)))
}
