//! One end of a connection's two streams, and when it sends what.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::loss::{DatagramCounts, LossMeter};
use crate::receiver::Receiver;
use crate::sender::Sender;
use crate::wire::{Control, Datagram, MAX_CHUNK_BYTES, Malformed};

/// The time between repeats, and so what one lost datagram adds to a message's delay.
const REPEAT_INTERVAL: Duration = Duration::from_millis(20);

/// Transmissions this close together are one round, and count as one copy of their bytes. Otherwise
/// a burst of writes would use up its own repeats at once.
const ROUND: Duration = Duration::from_millis(10);

/// The longest that an acknowledgement is delayed to share a datagram with data. Repeats run on
/// their own timer, so it can be long.
const ACK_DELAY: Duration = Duration::from_millis(150);

/// Bytes that are unacknowledged for this long, or at most twice as long, go on the WebSocket too.
/// It allows for a round trip of 250 ms.
const ACK_TIMEOUT: Duration = ACK_DELAY.saturating_add(Duration::from_millis(250));

/// A session that answers nothing for this long is given up.
const SILENCE: Duration = Duration::from_secs(3);

/// Proxies and NATs drop a TCP connection that is idle for long, often after a minute.
const KEEP_ALIVE: Duration = Duration::from_secs(20);

/// What lasts as long as one WebTransport session.
struct Session {
    loss: LossMeter,
    /// When the latest round of transmissions began.
    round_at: Instant,
    /// When an acknowledgement or an answer to a probe is due, even with no data to send.
    answer_at: Option<Instant>,
    wants_probe: bool,
    /// When we first sent something that calls for an answer, since we last heard a datagram.
    unanswered_since: Option<Instant>,
    keep_alive_at: Instant,
}

/// One end of a connection. It outlasts any number of WebTransport sessions.
///
/// After any call, write what [`poll_socket`](Self::poll_socket) and
/// [`poll_datagrams`](Self::poll_datagrams) give, and wake the link again at its deadline. Drain
/// [`poll_message`](Self::poll_message) before handling the next datagram or WebSocket message.
#[derive(Default)]
pub struct Channel {
    sender: Sender,
    receiver: Receiver,
    session: Option<Session>,
    /// A stream offset and a deadline. If the stream is not safe up to that offset by then, its
    /// unacknowledged bytes are sent on the WebSocket.
    flush_at: Option<(u64, Instant)>,
    for_socket: VecDeque<Vec<u8>>,
    /// The totals of the sessions that have ended.
    earlier_counts: DatagramCounts,
}

impl Channel {
    /// Whether it has a session.
    pub fn is_open(&self) -> bool {
        self.session.is_some()
    }

    /// Whether messages go in datagrams. They do once one has arrived from the peer.
    pub fn is_carrying(&self) -> bool {
        self.loss().is_some_and(|loss| loss.counts().received > 0)
    }

    /// The totals of all its sessions.
    pub fn counts(&self) -> DatagramCounts {
        let (earlier, now) = (self.earlier_counts, self.loss().map(LossMeter::counts));
        let now = now.unwrap_or_default();
        DatagramCounts {
            sent: earlier.sent + now.sent,
            received: earlier.received + now.received,
            lost_in: earlier.lost_in + now.lost_in,
            lost_out: earlier.lost_out + now.lost_out,
        }
    }

    /// Whether its session has yet to show either a loss or a clean link.
    pub fn is_testing(&self) -> bool {
        self.loss().is_some_and(|loss| !loss.has_lost_any() && !loss.is_clean())
    }

    /// Takes the messages of one write. If it returns false, they are left to the caller, who sends
    /// them as plain WebSocket messages after those of [`poll_socket`](Self::poll_socket).
    #[must_use]
    pub fn send(&mut self, now: Instant, messages: &[&[u8]]) -> bool {
        if !self.is_carrying() || !self.sender.has_room_for(messages) {
            self.bypass();
            return false;
        }
        self.flush_if_due(now);
        self.for_socket.extend(self.sender.barrier());
        messages.iter().for_each(|message| self.sender.push(message));
        self.flush_at.get_or_insert((self.sender.end(), now + ACK_TIMEOUT));
        // The session may be dead. Copy to the WebSocket now, so that each message does not wait
        // for its own timeout.
        if self.unanswered_since().is_some_and(|since| now >= since + ACK_TIMEOUT) {
            self.flush();
        }
        true
    }

    /// Call this before sending a plain WebSocket message. It copies the unacknowledged bytes to
    /// the WebSocket, so that the message cannot overtake the stream.
    pub fn bypass(&mut self) {
        self.flush();
        self.sender.pause();
    }

    /// Ends the session. What it may not have delivered goes on the WebSocket.
    pub fn close(&mut self) {
        self.bypass();
        self.earlier_counts = self.counts();
        self.session = None;
    }

    /// Whether [`poll_socket`](Self::poll_socket) has anything.
    pub fn wants_socket(&self) -> bool {
        !self.for_socket.is_empty()
    }

    /// The next message for the WebSocket.
    pub fn poll_socket(&mut self) -> Option<Vec<u8>> {
        self.for_socket.pop_front()
    }

    /// The datagrams to send now. Repeats are skipped while the session `is_congested`, which means
    /// that its congestion control still holds earlier datagrams back.
    pub fn poll_datagrams(&mut self, now: Instant, is_congested: bool) -> Vec<Vec<u8>> {
        let is_due = |at: Option<Instant>| at.is_some_and(|at| at <= now);
        let is_repeat_due = is_due(self.repeat_at());
        let Some(session) = &mut self.session else { return Vec::new() };
        let is_probe = std::mem::take(&mut session.wants_probe);
        let is_needed =
            is_probe || is_due(session.answer_at) || self.sender.has_bytes_sent_at_most(0);
        if !is_needed && !is_repeat_due {
            return Vec::new();
        }
        let starts_round = now >= session.round_at + ROUND;
        if starts_round {
            session.round_at = now;
        }
        let repeats = if is_congested { 0 } else { session.loss.repeats() };
        let (start, bytes) = self.sender.transmit(repeats, starts_round);
        if !is_needed && is_congested {
            return Vec::new();
        }
        session.answer_at = None;
        if is_probe || !bytes.is_empty() {
            session.unanswered_since.get_or_insert(now);
        }
        let datagram = |from: usize| {
            let DatagramCounts { sent: sequence, lost_in: missed, .. } = session.loss.counts();
            session.loss.count_sent();
            let (ack, offset) = (self.receiver.received(), start + from as u64);
            let bytes = &bytes[from..bytes.len().min(from + MAX_CHUNK_BYTES)];
            Datagram { is_probe, sequence, missed, ack, offset, bytes }.encode()
        };
        (0..bytes.len().max(1)).step_by(MAX_CHUNK_BYTES).map(datagram).collect()
    }

    /// The next message of the peer's stream.
    pub fn poll_message(&mut self) -> Result<Option<Vec<u8>>, Malformed> {
        self.receiver.poll_message()
    }

    pub(crate) fn open(&mut self, now: Instant) {
        self.session = Some(Session {
            loss: LossMeter::new(),
            round_at: now,
            answer_at: None,
            wants_probe: false,
            unanswered_since: None,
            keep_alive_at: now + KEEP_ALIVE,
        });
    }

    pub(crate) fn is_clean(&self) -> bool {
        self.loss().is_some_and(LossMeter::is_clean)
    }

    pub(crate) fn send_probe(&mut self) {
        if let Some(session) = &mut self.session {
            session.wants_probe = true;
        }
    }

    pub(crate) fn send_control(&mut self, message: &Control) {
        self.for_socket.push_back(message.encode());
    }

    /// A datagram that was under way when its session closed still counts towards the stream.
    pub(crate) fn handle_datagram(&mut self, now: Instant, bytes: &[u8]) -> Result<(), Malformed> {
        let datagram = Datagram::decode(bytes)?;
        self.sender.handle_ack(datagram.ack)?;
        let (safe, end) = (self.sender.safe(), self.sender.end());
        if self.flush_at.is_some_and(|(offset, _)| offset <= safe) {
            self.flush_at = (safe < end).then_some((end, now + ACK_TIMEOUT));
        }
        if let Some(session) = &mut self.session {
            session.loss.count_received(&datagram)?;
            session.unanswered_since = None;
            if datagram.is_probe {
                session.answer_at = Some(now);
            }
        }
        self.receive(now, datagram.offset, datagram.bytes)
    }

    /// The WebSocket keeps its order, so a segment never leaves a gap.
    pub(crate) fn handle_segment(
        &mut self,
        now: Instant,
        offset: u64,
        bytes: &[u8],
    ) -> Result<(), Malformed> {
        if offset > self.receiver.received() {
            return Err(Malformed::Offset);
        }
        self.receive(now, offset, bytes)
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        let session = self.session.as_ref()?;
        let flush_at = self.flush_at.map(|(_, at)| at);
        let give_up_at = session.unanswered_since.map(|since| since + SILENCE);
        [flush_at, give_up_at, self.repeat_at(), session.answer_at, Some(session.keep_alive_at)]
            .into_iter()
            .flatten()
            .min()
    }

    pub(crate) fn handle_timeout(&mut self, now: Instant) {
        self.flush_if_due(now);
        if self.unanswered_since().is_some_and(|since| now >= since + SILENCE) {
            self.close();
        }
        if let Some(session) = self.session.as_mut().filter(|it| it.keep_alive_at <= now) {
            session.keep_alive_at = now + KEEP_ALIVE;
            self.send_control(&Control::Segment { offset: self.sender.safe(), bytes: &[] });
        }
    }

    fn receive(&mut self, now: Instant, offset: u64, bytes: &[u8]) -> Result<(), Malformed> {
        if let Some(session) = self.session.as_mut().filter(|_| !bytes.is_empty()) {
            session.answer_at.get_or_insert(now + ACK_DELAY);
        }
        self.receiver.insert(offset, bytes)
    }

    fn flush_if_due(&mut self, now: Instant) {
        if self.flush_at.is_some_and(|(_, at)| at <= now) {
            self.flush();
            // This flush may be late because the process was paused. Do not count that time as
            // silence from the peer.
            if let Some(since) = self.session.as_mut().and_then(|it| it.unanswered_since.as_mut()) {
                *since = (now - ACK_TIMEOUT).max(*since);
            }
        }
    }

    fn flush(&mut self) {
        self.flush_at = None;
        if self.sender.safe() < self.sender.end() {
            self.for_socket.push_back(self.sender.flush());
        }
    }

    fn repeat_at(&self) -> Option<Instant> {
        let session = self.session.as_ref()?;
        let is_owed = self.sender.has_bytes_sent_at_most(session.loss.repeats());
        is_owed.then_some(session.round_at + REPEAT_INTERVAL)
    }

    fn loss(&self) -> Option<&LossMeter> {
        self.session.as_ref().map(|session| &session.loss)
    }

    fn unanswered_since(&self) -> Option<Instant> {
        self.session.as_ref()?.unanswered_since
    }
}
