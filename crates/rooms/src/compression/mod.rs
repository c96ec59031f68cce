//! Compresses a room's writes, once for each distinct message.
//!
//! A compressor for each receiver would cost more CPU than all else. But the receivers of one round
//! of writes mostly get the same messages. So a [`Round`] first *stages* their writes and finds the
//! equal messages, the [`Compressor`] deflates each with the history that its receivers share, and
//! then the compressed frames take the place of the plain ones.
//!
//! A plain message is always valid and leaves a client's history alone. So every unusual case is
//! sent uncompressed: a write to a full socket, a message too large for one write, and any write
//! that a connection makes itself. A lobby's reply is compressed only if it shares a room's write.

mod history;
mod round;

use std::time::{Duration, Instant};

use crate::websocket::{self, COMPRESSED};
use crate::{Compression, Seats, Slot, TokenBucket};
use history::History;
pub(crate) use round::Round;
use round::SharedMessage;

/// With this many compressing members, it pays to align their writes and echo their own movement,
/// so that more of their messages are identical.
const CROWD_MEMBERS: usize = 16;

/// A message is compressed only if its length times its receivers reaches this. Below it, the bytes
/// saved are not worth a deflate call, which costs as much CPU as a write.
const MIN_TOTAL_BYTES: usize = 1200;

/// Loading a dictionary costs CPU in proportion to its length, so the length grows with the number
/// of receivers.
const DICTIONARY_BYTES_PER_RECEIVER: usize = 512;

/// In a room of 90, doubling this saves only another 4% of the bytes.
const MAX_DICTIONARY_BYTES: usize = 8 << 10;

/// Enough for one message to each member with the position of every other, in a room of 90.
const HISTORY_BYTES_PER_MEMBER: usize = 2 << 10;

/// The history is freed when nothing has been compressed for this long.
const IDLE: Duration = Duration::from_secs(10);

/// A room's compression budget per member, several times what normal play needs. Messages beyond it
/// are sent uncompressed.
const WORK_BYTES_PER_SECOND: f64 = (32 << 10) as f64;

/// The fixed cost of a deflate call, charged to the budget on top of the message's length.
const WORK_BYTES_PER_CALL: usize = 256;
/// This many bytes of a dictionary are charged as one byte of a message.
const DICTIONARY_BYTES_PER_WORK_BYTE: usize = 8;

/// A longer message gets the fastest level, so that one sender's large events cannot spend the
/// whole budget at the slowest level.
const MAX_SLOW_LEVEL_BYTES: usize = 8 << 10;

/// What one room keeps to compress for its members on this node.
#[derive(Debug)]
pub(crate) struct Compressor {
    members: Seats,
    /// The members whose messages may refer back to earlier ones.
    with_history: Seats,
    history: History,
    /// When the history is freed. None while there is none.
    expiry: Option<Instant>,
    work: TokenBucket,
    paced_wait: Duration,
    next_alignment: Instant,
}

impl Compressor {
    pub fn new(now: Instant, paced_wait: Duration) -> Self {
        Self {
            members: Seats::NONE,
            with_history: Seats::NONE,
            history: History::default(),
            expiry: None,
            work: TokenBucket::new(now, WORK_BYTES_PER_SECOND, 2.0 * WORK_BYTES_PER_SECOND),
            paced_wait,
            next_alignment: now,
        }
    }

    /// The slots whose clients have agreed to compression.
    pub fn members(&self) -> Seats {
        self.members
    }

    /// Resets a slot for a new client. `compression` is none if the slot is now empty, or its
    /// client does not compress.
    pub fn attach(&mut self, slot: Slot, compression: Option<Compression>) {
        self.forget(slot);
        self.members = self.members.without(slot);
        self.with_history = self.with_history.without(slot);
        if compression.is_some() {
            self.members = self.members.with(slot);
        }
        if compression == Some(Compression::FULL) {
            self.with_history = self.with_history.with(slot);
        }
    }

    /// Drops a slot's history, because its client did not get what was compressed for it.
    pub fn forget(&mut self, slot: Slot) {
        self.history.forget(slot);
    }

    /// Whether to echo a batch to its sender, given the receivers that get it `whole`. The sender's
    /// message and history then match the others'. In a small group the extra writes would cost
    /// more than that saves.
    pub fn echoes(&self, sender: Slot, whole: Seats) -> bool {
        self.is_crowd()
            && self.members.contains(sender)
            && (whole & self.members).len() >= self.members.len() / 2
    }

    /// Receivers share messages only if they are written to together. So once per paced delay, a
    /// round also makes the writes that would fall due before the next such round. Returns the
    /// latest deadline that this round covers.
    pub fn align(&mut self, now: Instant) -> Instant {
        if !self.is_crowd() || now < self.next_alignment {
            return now;
        }
        self.next_alignment = now + self.paced_wait;
        self.next_alignment
    }

    /// When to call [`Compressor::expire`].
    pub fn expiry(&self) -> Option<Instant> {
        self.expiry
    }

    /// Frees the history if it has been idle.
    pub fn expire(&mut self, now: Instant) {
        if self.expiry.take_if(|expiry| *expiry <= now).is_some() {
            self.history = History::default();
        }
    }

    pub fn history_bytes(&self) -> usize {
        self.history.bytes()
    }

    /// Compresses the messages of a round that are worth it, in the order of their arrival.
    pub fn compress(&mut self, now: Instant, round: &mut Round) {
        for message in round.messages() {
            if message.payload.len() * message.receivers.len() < MIN_TOTAL_BYTES {
                continue;
            }
            let (core, frame) = self.deflate(now, message, message.receivers, true);
            message.frames.extend(frame.map(|frame| (core, frame)));
            // Compress for the rest too, however few, or their history would never catch up.
            if core != message.receivers {
                let (rest, frame) = self.deflate(now, message, message.receivers - core, false);
                message.frames.extend(frame.map(|frame| (rest, frame)));
            }

            let inflaters = message.frames.iter().fold(Seats::NONE, |all, (some, _)| all | *some);
            if inflaters.meets(self.with_history) {
                let limit_bytes = self.members.len() * HISTORY_BYTES_PER_MEMBER;
                let payload = std::mem::take(&mut message.payload);
                self.history.push(inflaters & self.with_history, payload, limit_bytes);
                self.expiry = Some(now + IDLE);
            }
        }
    }

    /// Compresses a message for `receivers`, or for a majority of them if `may_split`. Returns
    /// those that it covered, and their frame, which is none if they get the message uncompressed.
    fn deflate(
        &mut self,
        now: Instant,
        SharedMessage { opcode, payload, receivers: all, .. }: &SharedMessage,
        receivers: Seats,
        may_split: bool,
    ) -> (Seats, Option<Vec<u8>>) {
        let most_bytes = (receivers.len() * DICTIONARY_BYTES_PER_RECEIVER)
            // Make it long enough to reach the previous similar message, past a few small ones.
            .max(payload.len() + payload.len() / 4)
            .min(MAX_DICTIONARY_BYTES);
        let (receivers, dictionary) = self.history.dictionary(receivers, most_bytes, may_split);
        let work =
            WORK_BYTES_PER_CALL + payload.len() + dictionary.len() / DICTIONARY_BYTES_PER_WORK_BYTE;
        if !self.work.take(now, work as f64 / self.members.len() as f64) {
            return (receivers, None);
        }
        let deflated = websocket::deflate(level(all.len(), payload.len()), &dictionary, payload);
        let is_shorter = deflated.len() < payload.len();
        (receivers, is_shorter.then(|| websocket::frame(opcode | COMPRESSED, &deflated)))
    }

    fn is_crowd(&self) -> bool {
        self.members.len() >= CROWD_MEMBERS
    }
}

/// The zlib level for a message, which is higher the more receivers gain by it. Level 1 builds no
/// Huffman codes, which for a short message are most of the work.
fn level(receivers: usize, payload_bytes: usize) -> i32 {
    match receivers {
        _ if payload_bytes > MAX_SLOW_LEVEL_BYTES => 1,
        ..4 => 1,
        4..CROWD_MEMBERS => 2,
        _ => 6,
    }
}
