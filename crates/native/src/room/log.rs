//! The latest messages and chat, kept so that a member who resumes gets those that they missed.
//!
//! Each has a *serial*, which counts up across the room. A client resumes with the last it got.

use std::collections::VecDeque;

use bytes::Bytes;
use thinwire_rollback::PlayerId;
use thinwire_rooms::{Class, Message};

use super::Out;
use super::seat::{Roster, Seat};
use crate::wire::ServerMessage;

const MAX_ENTRIES: usize = 4096;
const MAX_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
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

#[derive(Debug)]
struct Entry {
    serial: u64,
    audience: Audience,
    payload: Bytes,
}

#[derive(Debug, Default)]
pub(super) struct MessageLog {
    /// The serial of the latest entry.
    serial: u64,
    entries: VecDeque<Entry>,
    bytes: usize,
}

impl MessageLog {
    /// An empty log whose first message will get the serial after this one.
    pub fn starting_after(serial: u64) -> Self {
        Self { serial, ..Self::default() }
    }

    pub fn serial(&self) -> u64 {
        self.serial
    }

    /// The memory that the entries take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The serial just before the oldest entry.
    pub fn start(&self) -> u64 {
        self.serial - self.entries.len() as u64
    }

    /// A log that continues this one's serials, but has no entries.
    pub fn emptied(&self) -> Self {
        Self::starting_after(self.serial)
    }

    /// Each entry's audience and payload, oldest first.
    pub fn entries(&self) -> impl Iterator<Item = (Audience, &Bytes)> {
        self.entries.iter().map(|entry| (entry.audience, &entry.payload))
    }

    /// Keeps a payload under the next serial, without sending it.
    pub fn append(&mut self, audience: Audience, payload: Bytes) {
        self.serial += 1;
        self.bytes += payload.len();
        self.entries.push_back(Entry { serial: self.serial, audience, payload });
    }

    /// Gives a message its serial, sends it to those present, and keeps it for the others.
    pub fn post<'a>(
        &mut self,
        audience: Audience,
        message: impl FnOnce(u64) -> ServerMessage<'a>,
        roster: &mut Roster,
        out: &mut Out,
    ) {
        let payload = Bytes::from(message(self.serial + 1).encode());
        // A game's broadcasts can be batched with movement, which clients play back with a delay.
        let paced = matches!(audience, Audience::AllBut(_));
        let class = if paced { Class::Paced } else { Class::Prompt };
        let to =
            roster.select(|seat| seat.client().is_some() && audience.includes(seat.data.player));
        out.send(to, Message::binary(class, payload.clone()));

        self.append(audience, payload);
        self.trim(MAX_BYTES, roster);
    }

    /// Forgets the oldest entries until the rest fit, and notes which seats would miss them.
    pub fn trim(&mut self, max_bytes: usize, roster: &mut Roster) {
        while self.entries.len() > MAX_ENTRIES || self.bytes > max_bytes {
            let Some(oldest) = self.entries.pop_front() else { break };
            self.bytes -= oldest.payload.len();
            for seat in roster.iter_mut().filter(|seat| oldest.audience.includes(seat.data.player))
            {
                seat.data.lost_through = oldest.serial;
            }
        }
    }

    /// Sends a seat its messages with serials after `heard`.
    pub fn replay(&self, seat: &Seat, heard: u64, out: &mut Out) {
        let missed = self.entries.iter().filter(|entry| entry.serial > heard);
        for entry in missed.filter(|entry| entry.audience.includes(seat.data.player)) {
            out.send(seat.slot, Message::binary(Class::Prompt, entry.payload.clone()));
        }
    }
}
