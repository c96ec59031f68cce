//! Decides when one connection uses datagrams.
//!
//! QUIC costs a server more CPU than TCP, and gains nothing on a link that loses nothing. So a new
//! session begins with a second of probes. It stays for as long as it shows loss, and is otherwise
//! closed until the client says that its WebSocket has stalled.

use std::time::{Duration, Instant};

use crate::channel::Channel;
use crate::loss::CLEAN_AT_FIRST;
use crate::wire::{Control, Malformed, Offer};

/// The most probes in a session. With their answers they are enough to show a clean link, even
/// while a few are still in flight.
const PROBES: u32 = CLEAN_AT_FIRST / 2 + 8;

/// QUIC would coalesce closer probes into one packet, and they would be lost together.
const PROBE_INTERVAL: Duration = Duration::from_millis(10);

/// How long a client has to take up an offer, or to close its session after `Detach`.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(10);

/// The least time before the next offer. It doubles with each session that fails or is not needed.
const FIRST_BACKOFF: Duration = Duration::from_secs(2);
const LONGEST_BACKOFF: Duration = Duration::from_secs(300);

/// A session that has lasted this long resets the backoff.
const LASTING_SESSION: Duration = Duration::from_secs(15);

/// Which links get datagrams.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Links that show loss.
    OnLoss,
    /// All links. Bytes are not repeated while the link is clean.
    Always,
}

#[derive(Debug, Clone, Copy)]
enum Phase {
    /// The next offer is due at this time.
    Waiting(Instant),
    /// The offer expires at this time.
    Offered(Instant),
    Attached {
        since: Instant,
        probes_sent: u32,
        probe_at: Instant,
    },
    /// The link is clean. Datagrams in flight are read until the client closes, or until this time.
    Detaching(Instant),
    /// There is no session. A stall leads to a new offer, but not before this time.
    Detached(Instant),
}

/// The server's end of one connection.
pub struct ServerLink {
    /// Carries its messages.
    pub channel: Channel,
    mode: Mode,
    phase: Phase,
    backoff: Duration,
    failures: u64,
}

impl ServerLink {
    /// A link whose first offer is due at once.
    pub fn new(now: Instant, mode: Mode) -> Self {
        let (channel, phase) = (Channel::default(), Phase::Waiting(now));
        Self { channel, mode, phase, backoff: FIRST_BACKOFF, failures: 0 }
    }

    /// Whether the latest offer, or the session opened with it, is still needed. If not, drop it.
    pub fn wants_session(&self) -> bool {
        !matches!(self.phase, Phase::Waiting(_) | Phase::Detached(_))
    }

    /// The number of offers that came to nothing, plus sessions that ended unexpectedly.
    pub fn failures(&self) -> u64 {
        self.failures
    }

    /// When to call [`handle_timeout`](Self::handle_timeout).
    pub fn deadline(&self) -> Option<Instant> {
        match self.phase {
            Phase::Waiting(at) | Phase::Offered(at) | Phase::Detaching(at) => Some(at),
            Phase::Attached { .. } => {
                self.channel.deadline().into_iter().chain(self.probe_at()).min()
            }
            Phase::Detached(_) => None,
        }
    }

    /// Does what is due. If that is an offer, `offer` makes it, or says how long to put it off.
    pub fn handle_timeout(
        &mut self,
        now: Instant,
        offer: impl FnOnce() -> Result<Offer, Duration>,
    ) {
        self.channel.handle_timeout(now);
        match self.phase {
            Phase::Waiting(at) if at <= now => match offer() {
                Ok(offer) => {
                    self.channel.send_control(&Control::Offer(offer));
                    self.phase = Phase::Offered(now + CLIENT_TIMEOUT);
                }
                Err(wait) => self.phase = Phase::Waiting(now + wait),
            },
            Phase::Offered(at) | Phase::Detaching(at) if at <= now => self.handle_close(now),
            Phase::Attached { .. } if !self.channel.is_open() => self.handle_close(now),
            Phase::Attached { since, probes_sent, .. }
                if self.probe_at().is_some_and(|at| at <= now) =>
            {
                self.channel.send_probe();
                let (probes_sent, probe_at) = (probes_sent + 1, now + PROBE_INTERVAL);
                self.phase = Phase::Attached { since, probes_sent, probe_at };
            }
            _ => {}
        }
    }

    /// The client has opened the session that it was offered.
    pub fn handle_open(&mut self, now: Instant) {
        if let Phase::Offered(_) = self.phase {
            self.channel.open(now);
            self.phase = Phase::Attached { since: now, probes_sent: 0, probe_at: now };
        }
    }

    /// The session has ended, or could not be opened.
    pub fn handle_close(&mut self, now: Instant) {
        self.leave_session(now);
        self.phase = match self.phase {
            Phase::Waiting(_) | Phase::Detached(_) => return,
            Phase::Detaching(_) => Phase::Detached(self.back_off(now)),
            Phase::Offered(_) | Phase::Attached { .. } => {
                self.failures += 1;
                Phase::Waiting(self.back_off(now))
            }
        };
    }

    /// A datagram has arrived.
    pub fn handle_datagram(&mut self, now: Instant, datagram: &[u8]) -> Result<(), Malformed> {
        self.channel.handle_datagram(now, datagram)?;
        if self.mode == Mode::OnLoss && self.channel.is_clean() {
            self.leave_session(now);
            self.channel.send_control(&Control::Detach);
            self.phase = Phase::Detaching(now + CLIENT_TIMEOUT);
        }
        Ok(())
    }

    /// A WebSocket message has arrived. Returns whether it was this layer's.
    pub fn handle_socket(&mut self, now: Instant, message: &[u8]) -> Result<bool, Malformed> {
        match Control::decode(message)? {
            None => return Ok(false),
            Some(Control::Segment { offset, bytes }) => {
                self.channel.handle_segment(now, offset, bytes)?;
            }
            Some(Control::Stall) => match self.phase {
                Phase::Detached(not_before) => self.phase = Phase::Waiting(not_before),
                // The client has closed its session, but QUIC's close was lost.
                Phase::Detaching(_) => self.phase = Phase::Waiting(self.back_off(now)),
                _ => {}
            },
            Some(Control::Offer(_) | Control::Detach) => return Err(Malformed::Unreadable),
        }
        Ok(true)
    }

    fn probe_at(&self) -> Option<Instant> {
        let Phase::Attached { probes_sent, probe_at, .. } = self.phase else { return None };
        (probes_sent < PROBES && self.channel.is_testing()).then_some(probe_at)
    }

    fn leave_session(&mut self, now: Instant) {
        self.channel.close();
        if matches!(self.phase, Phase::Attached { since, .. } if now >= since + LASTING_SESSION) {
            self.backoff = FIRST_BACKOFF;
        }
    }

    fn back_off(&mut self, now: Instant) -> Instant {
        let longer = (2 * self.backoff).min(LONGEST_BACKOFF);
        now + std::mem::replace(&mut self.backoff, longer)
    }
}
