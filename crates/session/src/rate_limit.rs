//! Keeps a client inside one of the server's token buckets.
//!
//! "Staying inside the limits" in `docs/internals/protocol.md` specifies it.

use std::time::Instant;

use thinwire_rooms::TokenBucket;

/// A stalled link delivers its messages all at once, so the time of sending proves nothing. A
/// message therefore reserves a token while it is in flight, and is charged only when the server
/// has confirmed it.
#[derive(Debug)]
pub(super) struct RateLimit(TokenBucket);

impl RateLimit {
    /// The server allows 300 messages a second, in bursts of 2,048 numbered ones. The margins are
    /// for clock drift and for inputs, which are exempt.
    pub fn messages(now: Instant) -> Self {
        Self(TokenBucket::new(now, 297.0, 2000.0))
    }

    /// Pings, requests and desync reports are control messages. The server allows 20 a second, in
    /// bursts of 100. The margin is for pings and a leave, which are never held back.
    pub fn control(now: Instant) -> Self {
        Self(TokenBucket::new(now, 19.8, 94.0))
    }

    /// Whether there are tokens for this many messages in flight.
    pub fn allows(&self, now: Instant, messages: u64) -> bool {
        self.0.clone().take(now, messages as f64)
    }

    pub fn charge(&mut self, now: Instant, messages: u64) {
        self.0.borrow(now, messages as f64);
    }
}
