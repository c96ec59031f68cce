//! The latest messages and chat, kept for members who drop and come back.

use std::collections::VecDeque;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use thinwire_rollback::PlayerId;
use thinwire_rooms::{Class, Message};

use super::Out;
use super::seat::{Roster, Seat};
use crate::wire::ServerMessage;

const MAX_ENTRIES: usize = 4096;
const MAX_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Audience {
    All,
    AllBut(PlayerId),
    Only(PlayerId),
}

impl Audience {
    fn includes(self, player: PlayerId) -> bool {
        match self {
            Self::All => true,
            Self::AllBut(other) => player != other,
            Self::Only(one) => player == one,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entry {
    serial: u64,
    audience: Audience,
    payload: Bytes,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Log {
    /// The serial of the latest entry.
    serial: u64,
    entries: VecDeque<Entry>,
    bytes: usize,
}

impl Log {
    pub fn serial(&self) -> u64 {
        self.serial
    }

    /// The serial just before the oldest entry.
    pub fn start(&self) -> u64 {
        self.serial - self.entries.len() as u64
    }

    /// The same numbering with no entries, for a save that clients will have got ahead of.
    pub fn emptied(&self) -> Self {
        Self { serial: self.serial, ..Self::default() }
    }

    /// Gives a message its serial, sends it to those present, and keeps it for the others.
    pub fn post<'a>(
        &mut self,
        audience: Audience,
        message: impl FnOnce(u64) -> ServerMessage<'a>,
        roster: &mut Roster,
        out: &mut Out,
    ) {
        self.serial += 1;
        let payload = Bytes::from(message(self.serial).encode());
        // A game's broadcasts go with its movement, which is played back with a delay anyway.
        let paced = matches!(audience, Audience::AllBut(_));
        let class = if paced { Class::Paced } else { Class::Prompt };
        let to =
            roster.select(|seat| seat.client().is_some() && audience.includes(seat.data.player));
        out.send(to, Message::binary(class, payload.clone()));

        self.bytes += payload.len();
        self.entries.push_back(Entry { serial: self.serial, audience, payload });
        while self.entries.len() > MAX_ENTRIES || self.bytes > MAX_BYTES {
            let Some(oldest) = self.entries.pop_front() else { break };
            self.bytes -= oldest.payload.len();
            for seat in roster.iter_mut().filter(|seat| oldest.audience.includes(seat.data.player))
            {
                seat.data.lost_through = oldest.serial;
            }
        }
    }

    /// Sends a seat again what came after serial `heard`.
    pub fn replay(&self, seat: &Seat, heard: u64, out: &mut Out) {
        let missed = self.entries.iter().filter(|entry| entry.serial > heard);
        for entry in missed.filter(|entry| entry.audience.includes(seat.data.player)) {
            out.send(seat.slot, Message::binary(Class::Prompt, entry.payload.clone()));
        }
    }
}
