//! A reliable, ordered stream of messages between two nodes, over NATS, which may drop any packet.
//!
//! This is go-back-N: after a gap the receiver discards everything, and the sender starts again
//! from what was last acknowledged. It knows no socket and no clock.

use std::time::{Duration, Instant};

use bytes::{Buf, BufMut, Bytes, BytesMut};

use crate::wire::Segment;

/// The most bytes in flight. It is far below what makes NATS drop a slow subscriber.
const WINDOW_BYTES: usize = 4 << 20;

/// The most bytes queued. A peer that falls further behind is given up.
const MAX_QUEUED_BYTES: usize = 2 << 30;

/// An idle channel sends a segment this often, to acknowledge bytes and show that the node is
/// alive.
pub const KEEPALIVE: Duration = Duration::from_millis(100);
const RESEND_AFTER: Duration = Duration::from_millis(400);

/// A peer is given up after this silence, which is before its rooms can come back elsewhere.
const SILENCE: Duration = Duration::from_secs(4);

/// Buffers that grew past this give the memory back when they empty.
const IDLE_BYTES: usize = 1 << 20;

const LENGTH_BYTES: usize = size_of::<u32>();

pub struct Channel {
    /// All that is not yet acknowledged, of which the first `sent` bytes are in flight.
    queue: BytesMut,
    sent: usize,
    acknowledged: u64,
    /// When the retransmission timer for the bytes in flight was last started.
    waiting_since: Instant,
    wrote_at: Option<Instant>,
    inbox: BytesMut,
    received: u64,
    reported: u64,
    heard_at: Instant,
}

/// Bytes before a segment went missing. They will be sent again.
#[derive(Debug, PartialEq, Eq)]
pub struct Gap;

impl Channel {
    pub fn new(now: Instant) -> Self {
        Self {
            queue: BytesMut::new(),
            sent: 0,
            acknowledged: 0,
            waiting_since: now,
            wrote_at: None,
            inbox: BytesMut::new(),
            received: 0,
            reported: 0,
            heard_at: now,
        }
    }

    pub fn send(&mut self, message: &[u8]) {
        self.queue.put_u32(message.len() as u32);
        self.queue.put_slice(message);
    }

    /// The next segment to send, of at most `most` bytes.
    pub fn poll_segment(&mut self, now: Instant, most: usize) -> Option<Segment> {
        if self.sent == 0 || now >= self.waiting_since + RESEND_AFTER {
            (self.sent, self.waiting_since) = (0, now);
        }
        let end = self.queue.len().min(WINDOW_BYTES).min(self.sent + most);
        let ack_due = self.received - self.reported >= WINDOW_BYTES as u64 / 4;
        if end == self.sent && !ack_due && self.wrote_at.is_some_and(|last| now < last + KEEPALIVE)
        {
            return None;
        }
        let offset = self.acknowledged + self.sent as u64;
        let bytes = Bytes::copy_from_slice(&self.queue[self.sent..end]);
        (self.sent, self.reported, self.wrote_at) = (end, self.received, Some(now));
        Some(Segment { received: self.received, offset, bytes })
    }

    pub fn handle_segment(&mut self, now: Instant, segment: &Segment) -> Result<(), Gap> {
        self.heard_at = now;
        let newly =
            (segment.received.saturating_sub(self.acknowledged) as usize).min(self.queue.len());
        if newly > 0 {
            let oversized = self.queue.capacity() > IDLE_BYTES || newly > IDLE_BYTES / 2;
            self.queue.advance(newly);
            if self.queue.is_empty() && oversized {
                self.queue = BytesMut::new();
            }
            self.acknowledged += newly as u64;
            (self.sent, self.waiting_since) = (self.sent.saturating_sub(newly), now);
        }
        let repeated = self.received.checked_sub(segment.offset).ok_or(Gap)?;
        let fresh = segment.bytes.get(repeated as usize..).unwrap_or_default();
        self.inbox.put_slice(fresh);
        self.received += fresh.len() as u64;
        Ok(())
    }

    /// The next message that has arrived whole.
    pub fn poll_message(&mut self) -> Option<Bytes> {
        let length = u32::from_be_bytes(*self.inbox.first_chunk()?) as usize;
        if self.inbox.len() < LENGTH_BYTES + length {
            return None;
        }
        self.inbox.advance(LENGTH_BYTES);
        let message = self.inbox.split_to(length).freeze();
        if length > IDLE_BYTES {
            self.inbox = BytesMut::from(&self.inbox[..]);
        }
        Some(message)
    }

    /// Whether all that was sent has arrived.
    pub fn is_acknowledged(&self) -> bool {
        self.queue.is_empty()
    }

    /// Whether anything has arrived within the last ten keepalives.
    pub fn is_alive(&self, now: Instant) -> bool {
        now < self.heard_at + 10 * KEEPALIVE
    }

    /// Why the peer should be given up, if so.
    pub fn failure(&self, now: Instant) -> Option<&'static str> {
        let silent = (now >= self.heard_at + SILENCE).then_some("it has fallen silent");
        silent.or((self.queue.len() > MAX_QUEUED_BYTES).then_some("it has fallen too far behind"))
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn every_message_arrives_once_and_in_order_whatever_is_dropped() {
        let mut gaps = 0;
        for seed in 0..200 {
            let (mut random, mut now) = (SmallRng::seed_from_u64(seed), Instant::now());
            let mut ends = [Channel::new(now), Channel::new(now)];
            let (mut sent, mut got) = ([vec![], vec![]], [vec![], vec![]]);
            for step in 0..600 {
                now += Duration::from_millis(20);
                for (from, to) in [(0, 1), (1, 0)] {
                    if step < 300 {
                        sent[from].push(Bytes::from(vec![step as u8; random.random_range(0..300)]));
                        ends[from].send(sent[from].last().unwrap());
                    }
                    while let Some(segment) = ends[from].poll_segment(now, 100) {
                        if step >= 300 || random.random_bool(0.9) {
                            gaps += u32::from(ends[to].handle_segment(now, &segment).is_err());
                        }
                    }
                    got[from].extend(std::iter::from_fn(|| ends[to].poll_message()));
                }
            }
            assert!(sent == got && ends.iter().all(Channel::is_acknowledged), "seed {seed}");
        }
        assert!(gaps > 0);
    }

    #[test]
    fn no_more_than_the_window_is_in_flight() {
        let now = Instant::now();
        let mut channel = Channel::new(now);
        channel.send(&vec![0; 2 * WINDOW_BYTES]);
        let segments = std::iter::from_fn(|| channel.poll_segment(now, 1 << 18));
        assert_eq!(segments.map(|segment| segment.bytes.len()).sum::<usize>(), WINDOW_BYTES);
    }

    #[test]
    fn keepalives_keep_a_peer_and_silence_loses_it() {
        let start = Instant::now();
        let (mut ours, mut theirs) = (Channel::new(start), Channel::new(start));
        let later = start + SILENCE;
        assert!(ours.failure(later).is_some() && !ours.is_alive(later));
        ours.handle_segment(later, &theirs.poll_segment(later, 100).unwrap()).unwrap();
        assert_eq!(ours.failure(later), None);
        assert!(ours.is_alive(later));
    }
}
