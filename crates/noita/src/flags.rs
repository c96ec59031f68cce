//! The game's flags, which the host chooses.

use prost::Message as _;
use thinwire_rooms::Message;

use crate::pb::{self, envelope::Kind, lobby_action::Lobby};
use crate::reply;

/// The flags in a form that takes no more memory than they did on the wire.
#[derive(Debug)]
pub(crate) struct GameFlags {
    /// The `sRoomFlagsUpdated` that members get.
    pub message: Message,
    /// Whether the mod ends everyone's co-op game on hearing of a player's death.
    pub death_ends_run: bool,
}

impl GameFlags {
    pub fn new(flags: pb::Flags) -> Self {
        let is_full_respawn = |flag: &pb::Flag| {
            flag.flag == "NT_death_penalty" && flag.str_val() == "full_respawn"
                || flag.flag == "NT_death_penalty_full_respawn"
        };
        let death_ends_run = !flags.flags.iter().any(is_full_respawn);
        Self { message: reply::lobby(Lobby::SRoomFlagsUpdated(flags)), death_ends_run }
    }

    /// Reads the payload of [`Self::message`].
    pub fn decode(envelope: &[u8]) -> Option<Self> {
        match pb::Envelope::decode(envelope).ok()?.kind? {
            Kind::Lobby(pb::LobbyAction { lobby: Some(Lobby::SRoomFlagsUpdated(flags)) }) => {
                Some(Self::new(flags))
            }
            _ => None,
        }
    }
}
