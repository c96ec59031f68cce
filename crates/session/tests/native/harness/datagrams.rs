//! Puts the datagram layer between a connection's two ends, for peers that have WebTransport.

use std::time::Instant;

use thinwire_datagram::Mode;

use super::net::{Net, Packet};
use super::pair::{Pair, Way};

impl Net {
    /// Whether any connection has lost a datagram.
    pub fn has_lost_datagrams(&self) -> bool {
        self.pairs().any(|pair| pair.server.channel.counts().lost_in > 0)
    }

    /// Whether any connection has lost its session, and got another.
    pub fn has_reopened_a_session(&self) -> bool {
        let is_reopened =
            |pair: &Pair| pair.server.failures() > 0 && pair.server.channel.is_carrying();
        self.pairs().any(is_reopened)
    }

    /// Whether any connection has gone back to its WebSocket, because the link was clean.
    pub fn has_detached(&self) -> bool {
        self.pairs().any(|pair| !pair.server.wants_session() && pair.server.deadline().is_none())
    }

    /// A server makes no offer before the client has a seat.
    pub(super) fn new_pair(&mut self, mode: Mode) -> Pair {
        let mut pair = Pair::new(self.now(), mode, self.random.below(u32::MAX));
        pair.may_offer = false;
        pair
    }

    pub(super) fn datagram_deadline(&self) -> Option<Instant> {
        self.pairs().filter_map(Pair::deadline).min()
    }

    /// Sends a message by whichever transport the connection uses.
    pub(super) fn send(&mut self, at: usize, way: Way, bytes: Vec<u8>) {
        match self.connections[at].pair {
            Some(_) => self.with_pair(at, |pair, now| pair.send(now, way, bytes)),
            None => self.post(at, way, Packet::Data(bytes)),
        }
    }

    /// Takes a message off the WebSocket.
    pub(super) fn receive(&mut self, at: usize, way: Way, bytes: Vec<u8>) {
        match self.connections[at].pair {
            Some(_) => self.with_pair(at, |pair, now| pair.handle_socket(now, way, bytes)),
            None => self.deliver(at, way, bytes),
        }
    }

    pub(super) fn run_datagrams(&mut self, at: usize) {
        let now = self.now();
        let is_due = |pair: &Pair| pair.deadline().is_some_and(|deadline| deadline <= now);
        while self.connections[at].pair.as_ref().is_some_and(is_due) {
            self.with_pair(at, |pair, now| drop(pair.step(now)));
        }
    }

    /// Calls a connection's datagram layer if it has one, and carries out what that asks for.
    pub(super) fn with_pair(&mut self, at: usize, call: impl FnOnce(&mut Pair, Instant)) {
        let (now, connection) = (self.now(), &mut self.connections[at]);
        let (Some(pair), peer) = (&mut connection.pair, &self.peers[connection.peer]) else {
            return;
        };
        pair.may_offer |= peer.session.seat().is_some_and(|seat| seat.is_live());
        for (end, link) in pair.ends.iter_mut().zip([peer.up, peer.down]) {
            let blocked_until = link.udp.blocked_until.max(link.stalled_until);
            end.udp = super::Udp { delay: link.delay, blocked_until, ..link.udp };
        }
        call(pair, now);
        for way in [Way::Up, Way::Down] {
            while let Some(bytes) = self.pair(at).sender(way).written.pop_front() {
                self.post(at, way, Packet::Data(bytes));
            }
        }
        for way in [Way::Up, Way::Down] {
            while let Some(bytes) = self.pair(at).receiver(way).delivered.pop_front() {
                self.deliver(at, way, bytes);
            }
        }
    }

    fn pair(&mut self, at: usize) -> &mut Pair {
        self.connections[at].pair.as_mut().expect("the connection has datagrams")
    }

    fn pairs(&self) -> impl Iterator<Item = &Pair> {
        self.connections.iter().filter_map(|connection| connection.pair.as_ref())
    }
}
