//! Keeps a client inside one of the server's token buckets.
//!
//! "Staying inside the limits" in `docs/internals/protocol.md` specifies it.

use std::time::Instant;

use thinwire_native::wire::{
    CONTROL_BURST, CONTROL_PER_SECOND, NUMBERED_BURST, NUMBERED_PER_SECOND,
};
use thinwire_rooms::TokenBucket;

/// The share of the server's rate that a client uses, in case its clock runs fast.
const RATE_SHARE: f64 = 0.99;

/// A stalled link delivers its messages all at once, so the time of sending proves nothing. A
/// message therefore reserves a token while it is in flight, and is charged only when the server
/// has confirmed it.
#[derive(Debug)]
pub(super) struct RateLimit(TokenBucket);

impl RateLimit {
    /// For numbered messages. The margin on the burst is for inputs, which are exempt.
    pub fn messages(now: Instant) -> Self {
        Self(TokenBucket::new(now, RATE_SHARE * NUMBERED_PER_SECOND, NUMBERED_BURST - 48.0))
    }

    /// For control messages. The margin on the burst is for pings and a leave, which are never held
    /// back.
    pub fn control(now: Instant) -> Self {
        Self(TokenBucket::new(now, RATE_SHARE * CONTROL_PER_SECOND, CONTROL_BURST - 6.0))
    }

    /// Whether there are tokens for this many messages in flight.
    pub fn allows(&self, now: Instant, messages: u64) -> bool {
        self.0.clone().take(now, messages as f64)
    }

    pub fn charge(&mut self, now: Instant, messages: u64) {
        self.0.borrow(now, messages as f64);
    }
}
