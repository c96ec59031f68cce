//! Drives one connection's [`ServerLink`] with a WebTransport session and a timer.

use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use thinwire_datagram::{DatagramCounts, MAX_DATAGRAM_BYTES, Malformed, ServerLink};
use thinwire_rooms::websocket::{self, BINARY};
use thinwire_rooms::{Close, TokenBucket, WriteStats};
use tokio::time::{Sleep, sleep_until};

use crate::Traffic;
use crate::offers::{Attachment, Offers, OpenOffer};

/// The packets allowed for each message of the rate limit: the original datagram, two repeats and a
/// fallback segment on the WebSocket. A segment counts as the datagrams that it would fill.
const PACKETS_PER_MESSAGE: f64 = 4.0;

/// Acknowledgements and the answers to probes come on top.
const EXTRA_PACKETS_PER_SECOND: f64 = 20.0;

/// An honest client can exceed the packet limit with large messages, so at first it only loses its
/// WebTransport session. It is closed for flooding once its debt would take this long to repay.
const LONGEST_DEBT: Duration = Duration::from_secs(10);

enum Transport {
    None,
    Offered(OpenOffer),
    Open(Attachment),
}

pub(crate) struct DatagramLink {
    link: ServerLink,
    offers: Arc<Offers>,
    subscriber: IpAddr,
    has_turn: bool,
    transport: Transport,
    timer: Pin<Box<Sleep>>,
    flood: TokenBucket,
    traffic: Arc<Traffic>,
    /// The counts that have already been added to `traffic`.
    reported: Report,
}

#[derive(Default, Clone, Copy, PartialEq)]
struct Report {
    counts: DatagramCounts,
    failures: u64,
    is_carrying: bool,
}

impl DatagramLink {
    pub fn new(
        offers: Arc<Offers>,
        subscriber: IpAddr,
        messages_per_second: f64,
        traffic: Arc<Traffic>,
    ) -> Self {
        let now = Instant::now();
        let rate = PACKETS_PER_MESSAGE * messages_per_second + EXTRA_PACKETS_PER_SECOND;
        Self {
            link: ServerLink::new(now, offers.settings.mode),
            offers,
            subscriber,
            has_turn: false,
            transport: Transport::None,
            timer: Box::pin(sleep_until(now.into())),
            flood: TokenBucket::new(now, rate, 10.0 * rate),
            traffic,
            reported: Report::default(),
        }
    }

    /// Whether the link has messages that [`divert`](Self::divert) must add to a WebSocket write.
    pub fn wants_socket(&self) -> bool {
        self.link.channel.wants_socket()
    }

    /// Moves a write's messages into datagrams if it can, and leaves in `frames` what must go on
    /// the WebSocket. `frames` must start at a frame boundary.
    pub fn divert(&mut self, now: Instant, frames: &mut Vec<u8>) {
        let channel = &mut self.link.channel;
        if channel.is_carrying() && !frames.is_empty() {
            match binary_payloads(frames).map(|messages| channel.send(now, &messages)) {
                Some(true) => frames.clear(),
                _ => channel.bypass(),
            }
        }
        if channel.wants_socket() {
            let own = std::iter::from_fn(|| channel.poll_socket());
            frames.splice(..0, own.flat_map(|message| websocket::frame(BINARY, &message)));
        }
    }

    /// Sends the datagrams that are due, and adds them to `stats`. A room's task calls this too, so
    /// it sets the timer, which wakes the connection's task for the repeats.
    pub fn transmit(&mut self, now: Instant, stats: &mut WriteStats) {
        let Transport::Open((session, _)) = &self.transport else { return };
        for datagram in self.link.channel.poll_datagrams(now, session.is_congested()) {
            stats.writes += 1;
            stats.bytes += datagram.len() as u64;
            session.send(&datagram);
        }
        self.set_timer();
    }

    /// Handles expired timers and any pending offer, and registers a wake-up for the next deadline.
    pub fn poll_timers(&mut self, cx: &mut Context) {
        if !self.link.wants_session() && self.link.deadline().is_none() {
            return self.tidy();
        }
        loop {
            let now = Instant::now();
            self.link.handle_timeout(now, || {
                let (offer, open) = self.offers.make(now, self.subscriber, &mut self.has_turn)?;
                self.transport = Transport::Offered(open);
                Ok(offer)
            });
            self.poll_offer(cx, now);
            let mut stats = WriteStats::default();
            self.transmit(now, &mut stats);
            self.traffic.writes.inc_by(stats.writes);
            self.traffic.bytes_out.inc_by(stats.bytes);
            self.tidy();
            if !self.set_timer() || self.timer.as_mut().poll(cx).is_pending() {
                return;
            }
        }
    }

    /// The next message of the client's stream, which must be handled before its WebSocket is read.
    pub fn poll_message(&mut self, cx: &mut Context) -> Poll<Result<Vec<u8>, Close>> {
        loop {
            if let Some(message) = self.link.channel.poll_message().map_err(refuse)? {
                return Poll::Ready(Ok(message));
            }
            let Transport::Open((session, _)) = &mut self.transport else {
                return Poll::Pending;
            };
            let Some(datagram) = ready!(session.poll_datagram(cx)) else {
                self.close_session(Instant::now());
                return Poll::Pending;
            };
            let now = Instant::now();
            self.traffic.bytes_in.inc_by(datagram.len() as u64);
            self.charge(now, &datagram)?;
            self.link.handle_datagram(now, &datagram).map_err(refuse)?;
        }
    }

    /// Returns whether a WebSocket message was for the link itself.
    pub fn handle_socket(&mut self, now: Instant, message: &[u8]) -> Result<bool, Close> {
        let is_own = self.link.handle_socket(now, message).map_err(refuse)?;
        if is_own {
            self.charge(now, message)?;
        }
        Ok(is_own)
    }

    /// Ends the WebTransport session for good. All later messages use the WebSocket.
    pub fn close(&mut self) {
        self.link.channel.close();
        self.transport = Transport::None;
        self.tidy();
    }

    fn poll_offer(&mut self, cx: &mut Context, now: Instant) {
        let Transport::Offered(offer) = &mut self.transport else { return };
        match Pin::new(&mut offer.session).poll(cx) {
            Poll::Pending => {}
            Poll::Ready(Ok(attachment)) => {
                self.transport = Transport::Open(attachment);
                self.link.handle_open(now);
                // Poll again, so that the new session registers a waker for its datagrams.
                cx.waker().wake_by_ref();
            }
            Poll::Ready(Err(_)) => self.close_session(now),
        }
    }

    /// Returns whether there is a deadline.
    fn set_timer(&mut self) -> bool {
        let Some(deadline) = self.link.deadline().map(Into::into) else { return false };
        if self.timer.deadline() != deadline {
            self.timer.as_mut().reset(deadline);
        }
        true
    }

    /// Drops a session that is no longer wanted, and brings the metrics up to date.
    fn tidy(&mut self) {
        if !self.link.wants_session() {
            self.transport = Transport::None;
        }
        let now = Report {
            counts: self.link.channel.counts(),
            failures: self.link.failures(),
            is_carrying: self.link.channel.is_carrying(),
        };
        let before = std::mem::replace(&mut self.reported, now);
        if now != before {
            let (totals, counts) = (&self.traffic.datagrams, now.counts);
            totals.connections.inc_by(i64::from(now.is_carrying) - i64::from(before.is_carrying));
            totals.failures.inc_by(now.failures - before.failures);
            totals.sent.inc_by(counts.sent - before.counts.sent);
            totals.received.inc_by(counts.received - before.counts.received);
            totals.lost_in.inc_by(counts.lost_in - before.counts.lost_in);
            totals.lost_out.inc_by(counts.lost_out - before.counts.lost_out);
        }
    }

    fn charge(&mut self, now: Instant, packet: &[u8]) -> Result<(), Close> {
        let weight = packet.len().div_ceil(MAX_DATAGRAM_BYTES).max(1);
        let debt = self.flood.borrow(now, weight as f64);
        if !debt.is_zero() {
            self.close_session(now);
        }
        (debt <= LONGEST_DEBT).then_some(()).ok_or(Close::FLOOD)
    }

    fn close_session(&mut self, now: Instant) {
        self.transport = Transport::None;
        self.link.handle_close(now);
    }
}

impl Drop for DatagramLink {
    fn drop(&mut self) {
        self.close();
    }
}

/// The payloads of a write, if it is whole binary messages and nothing else.
fn binary_payloads(mut frames: &[u8]) -> Option<Vec<&[u8]>> {
    let mut payloads = Vec::new();
    while !frames.is_empty() {
        let (opcode, payload) = websocket::split_frame(&mut frames)?;
        payloads.push((opcode == BINARY).then_some(payload)?);
    }
    Some(payloads)
}

fn refuse(error: Malformed) -> Close {
    Close::new(1002, error.to_string())
}
