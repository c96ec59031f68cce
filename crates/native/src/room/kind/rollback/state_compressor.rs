//! Decides when a room deflates its state for snapshots.
//!
//! A room runs on a thread that also serves sockets. So it deflates a state only when a client
//! waits for one, a slice at a time, and within a budget that no client can raise.

use std::sync::Arc;
use std::time::{Duration, Instant};

use thinwire_rooms::TokenBucket;

use crate::wire::{DeflatedState, MIN_DEFLATED_BYTES};

/// A slice takes about a millisecond, and 3 MB are ready in a tenth of a second.
const SLICE_BYTES: usize = 64 << 10;
const SLICE_INTERVAL: Duration = Duration::from_millis(2);

/// A client that keeps asking for a changing state costs about 0.2% of a core at this rate.
const BYTES_PER_SECOND: f64 = (128 << 10) as f64;

/// Enough for the joiners of five different seconds in a room with a state of 3 MB.
const BURST_BYTES: f64 = (16 << 20) as f64;

/// How a snapshot can be sent to a client that reads compressed ones.
pub(super) enum Coding<'a> {
    /// The state is small, or the budget is spent.
    Plain,
    Deflated(&'a DeflatedState),
    /// Ask again at the deadline.
    NotYet,
}

pub(super) struct StateCompressor {
    latest: Option<DeflatedState>,
    budget: TokenBucket,
    next_slice: Instant,
}

impl StateCompressor {
    pub fn new(now: Instant) -> Self {
        let budget = TokenBucket::new(now, BYTES_PER_SECOND, BURST_BYTES);
        Self { latest: None, budget, next_slice: now }
    }

    /// When to poll again, if a client is waiting.
    pub fn deadline(&self) -> Option<Instant> {
        self.latest.as_ref().filter(|latest| !latest.is_finished()).map(|_| self.next_slice)
    }

    /// Drops the deflated data, unless it is of this state.
    pub fn retain(&mut self, state: &Arc<str>) {
        self.latest.take_if(|latest| !latest.is_of(state));
    }

    /// Deflates another slice of the state, if one is due.
    pub fn poll(&mut self, now: Instant, state: &Arc<str>) -> Coding<'_> {
        self.retain(state);
        // A state larger than the burst takes all of it, and leaves a debt.
        let (size, upfront) = (state.len() as f64, (state.len() as f64).min(BURST_BYTES));
        if self.latest.is_none()
            && state.len() >= MIN_DEFLATED_BYTES
            && self.budget.take(now, upfront)
        {
            self.budget.borrow(now, size - upfront);
            self.latest = Some(DeflatedState::new(state.clone()));
        }
        let Some(latest) = &mut self.latest else { return Coding::Plain };
        if !latest.is_finished() && now >= self.next_slice {
            latest.advance(SLICE_BYTES);
            self.next_slice = now + SLICE_INTERVAL;
        }
        if latest.is_finished() { Coding::Deflated(latest) } else { Coding::NotYet }
    }
}
