//! The sending end of the stream: which of its bytes each transport still has to carry.

use crate::wire::{Control, MAX_CHUNK_BYTES, MAX_WRITE_BYTES, Malformed, WINDOW_BYTES, put};

/// The most times that bytes are repeated after their first datagram.
pub(crate) const MAX_REPEATS: usize = 2;

/// An empty message, which the receiver skips.
const BARRIER: [u8; 1] = [0];

/// The stream is a sequence of messages, each after its length. All positions are offsets in it.
#[derive(Default)]
pub(crate) struct Sender {
    /// What datagrams may still carry. It ends at `end`.
    buffer: Vec<u8>,
    end: u64,
    acked: u64,
    /// Everything before this is acknowledged, or has been sent on the WebSocket.
    safe: u64,
    /// Where the stream ended in the latest round of transmissions, in the one before, and so on.
    transmitted: [u64; MAX_REPEATS + 1],
    /// Whether a barrier has been sent since the last plain WebSocket message.
    has_barrier: bool,
}

impl Sender {
    pub fn end(&self) -> u64 {
        self.end
    }

    pub fn safe(&self) -> u64 {
        self.safe
    }

    /// Whether one write of these messages is small enough, and fits the window.
    pub fn has_room_for(&self, messages: &[&[u8]]) -> bool {
        // A length takes two bytes at most.
        let bytes: usize = messages.iter().map(|message| 2 + message.len()).sum();
        let in_flight = (self.end - self.acked) as usize;
        bytes <= MAX_WRITE_BYTES && in_flight + BARRIER.len() + bytes <= WINDOW_BYTES
    }

    /// Returns a barrier segment, if plain messages may have been sent since the last one. Its byte
    /// travels only on the WebSocket, so the peer cannot read further in the stream until those
    /// messages have arrived.
    pub fn barrier(&mut self) -> Option<Vec<u8>> {
        if std::mem::replace(&mut self.has_barrier, true) {
            return None;
        }
        let segment = Control::Segment { offset: self.end, bytes: &BARRIER }.encode();
        self.end += BARRIER.len() as u64;
        self.safe = self.end;
        Some(segment)
    }

    pub fn push(&mut self, message: &[u8]) {
        let entry = put(&message.len(), message);
        self.end += entry.len() as u64;
        self.buffer.extend(entry);
    }

    /// A segment for the WebSocket, with all that is not safe. Datagrams go on carrying those
    /// bytes, since the segment may be the slower copy.
    pub fn flush(&mut self) -> Vec<u8> {
        let offset = std::mem::replace(&mut self.safe, self.end);
        Control::Segment { offset, bytes: self.from(offset) }.encode()
    }

    /// Notes that plain messages come next. Everything must be safe by now.
    pub fn pause(&mut self) {
        (self.buffer, self.has_barrier) = (Vec::new(), false);
    }

    pub fn handle_ack(&mut self, ack: u64) -> Result<(), Malformed> {
        if ack > self.end {
            return Err(Malformed::NeverSent);
        }
        self.buffer.drain(..ack.saturating_sub(self.start()) as usize);
        self.acked = self.acked.max(ack);
        self.safe = self.safe.max(ack);
        Ok(())
    }

    /// Whether some unacknowledged bytes have been sent in at most `times` rounds.
    pub fn has_bytes_sent_at_most(&self, times: usize) -> bool {
        self.transmitted[times].max(self.start()) < self.end
    }

    /// Returns the offset and the bytes of one transmission: all unacknowledged bytes, if they fit
    /// in one datagram. Otherwise a new round sends those that have not had their `repeats`, and a
    /// later call in the same round only the new ones.
    pub fn transmit(&mut self, repeats: usize, starts_round: bool) -> (u64, &[u8]) {
        let offset = match self.buffer.len() {
            ..=MAX_CHUNK_BYTES => self.start(),
            _ => self.transmitted[if starts_round { repeats } else { 0 }].max(self.start()),
        };
        if starts_round {
            self.transmitted.rotate_right(1);
        }
        self.transmitted[0] = self.end;
        (offset, self.from(offset))
    }

    fn start(&self) -> u64 {
        self.end - self.buffer.len() as u64
    }

    fn from(&self, offset: u64) -> &[u8] {
        &self.buffer[(offset - self.start()) as usize..]
    }
}
