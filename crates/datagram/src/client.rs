//! The client's end, which opens and closes sessions as the server says. `sdk/thinwire/datagrams`
//! is the JavaScript equivalent.

use std::time::{Duration, Instant};

use crate::channel::Channel;
use crate::wire::{Control, Malformed, Offer};

/// A round trip that is this much longer than the last has probably waited for TCP to retransmit,
/// which takes 200 ms or more for the lost packet itself.
const STALL: Duration = Duration::from_millis(100);

/// The tags of a request and of `Desync`. They always go on the WebSocket, since a client may close
/// right after either.
const PLAIN_TAGS: [u8; 2] = [0x02, 0x16];

/// The client's end of one connection.
#[derive(Default)]
pub struct ClientLink {
    /// Carries its messages.
    pub channel: Channel,
    offer: Option<Offer>,
    is_opening: bool,
    /// Whether the server has found the link clean, and has not been told of a stall since.
    reports_stall: bool,
    last_round_trip: Option<Duration>,
}

impl ClientLink {
    /// An offer to take up, in place of any other. Call [`handle_open`](Self::handle_open) or
    /// [`handle_close`](Self::handle_close) with the result.
    pub fn poll_offer(&mut self) -> Option<Offer> {
        self.offer.take()
    }

    /// Whether the session, or the attempt to open one, is still needed. If not, drop it.
    pub fn wants_session(&self) -> bool {
        self.is_opening || self.channel.is_open()
    }

    /// When to call [`handle_timeout`](Self::handle_timeout).
    pub fn deadline(&self) -> Option<Instant> {
        self.channel.deadline()
    }

    /// Does what is due.
    pub fn handle_timeout(&mut self, now: Instant) {
        self.channel.handle_timeout(now);
    }

    /// Takes a message, or leaves it to the caller as [`Channel::send`] does.
    #[must_use]
    pub fn send(&mut self, now: Instant, message: &[u8]) -> bool {
        if message.first().is_some_and(|tag| PLAIN_TAGS.contains(tag)) {
            self.channel.bypass();
            return false;
        }
        self.channel.send(now, &[message])
    }

    /// The session is open.
    pub fn handle_open(&mut self, now: Instant) {
        if std::mem::take(&mut self.is_opening) {
            self.channel.open(now);
        }
    }

    /// The session has ended, or could not be opened. The server will make another offer.
    pub fn handle_close(&mut self) {
        self.is_opening = false;
        self.channel.close();
    }

    /// A datagram has arrived.
    pub fn handle_datagram(&mut self, now: Instant, datagram: &[u8]) -> Result<(), Malformed> {
        self.channel.handle_datagram(now, datagram)
    }

    /// A WebSocket message has arrived. Returns whether it was this layer's.
    pub fn handle_socket(&mut self, now: Instant, message: &[u8]) -> Result<bool, Malformed> {
        match Control::decode(message)? {
            None | Some(Control::Stall) => return Ok(false),
            Some(Control::Segment { offset, bytes }) => {
                self.channel.handle_segment(now, offset, bytes)?;
            }
            Some(Control::Offer(offer)) => {
                self.handle_close();
                (self.offer, self.is_opening, self.reports_stall) = (Some(offer), true, false);
            }
            Some(Control::Detach) => {
                self.handle_close();
                self.reports_stall = true;
            }
        }
        Ok(true)
    }

    /// Takes the latest ping's round trip. A sudden rise is a client's only sign of packet loss on
    /// a WebSocket.
    pub fn handle_round_trip(&mut self, round_trip: Duration) {
        let last = self.last_round_trip.replace(round_trip);
        if self.reports_stall && last.is_some_and(|last| round_trip > last + STALL) {
            self.reports_stall = false;
            self.channel.send_control(&Control::Stall);
        }
    }
}
