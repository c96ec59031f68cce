//! The limit on the size of a game's state.

use std::fmt;

use crate::Fault;

/// The largest saved state. JavaScript rules seldom reach it, since their heap fills first.
///
/// It leaves room for a snapshot's events in the 64 MiB that clients accept as one message.
pub const MAX_STATE_BYTES: usize = 32 << 20;

/// The size of a saved state in bytes, as faults show it.
#[derive(Clone, Copy, Debug)]
pub struct StateSize(pub usize);

impl StateSize {
    /// Refuses a state over [`MAX_STATE_BYTES`].
    pub fn check(self) -> Result<(), Fault> {
        if self.0 > MAX_STATE_BYTES { Err(Fault::state_too_large(self)) } else { Ok(()) }
    }
}

/// It rounds up, so that a size over the limit never reads as the limit itself.
impl fmt::Display for StateSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} MiB", (self.0 as f64 * 10.0 / f64::from(1 << 20)).ceil() / 10.0)
    }
}

impl Fault {
    /// The fault of a state over [`MAX_STATE_BYTES`]. No file or line is to blame for it.
    pub fn state_too_large(size: impl fmt::Display) -> Self {
        let limit = StateSize(MAX_STATE_BYTES);
        Self::new(format!("the state is {size} as JSON, and the limit is {limit}"))
    }
}
