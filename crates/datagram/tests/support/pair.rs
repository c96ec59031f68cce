//! Both ends of a connection's datagram layer, with UDP between them that misbehaves as a seed says.
//! Whoever uses it supplies the WebSocket and the clock.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use thinwire_datagram::{Channel, ClientLink, Mode, Offer, ServerLink};
use thinwire_rollback::Random;

/// Which way something travels. It is also the index of its sender in [`Pair::ends`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Up,
    Down,
}

/// What one direction does to datagrams. Each fraction is a probability.
#[derive(Clone, Copy, Debug, Default)]
pub struct Udp {
    pub delay: Duration,
    pub loss: f64,
    /// That the one after a lost one is lost too.
    pub burst: f64,
    pub duplication: f64,
    /// That one is held back, by up to half a second.
    pub reordering: f64,
    pub blocked_until: Option<Instant>,
}

#[derive(Default)]
pub struct End {
    /// What happens to its datagrams.
    pub udp: Udp,
    pub is_congested: bool,
    /// What it has written to the WebSocket.
    pub written: VecDeque<Vec<u8>>,
    /// The messages that it has passed on to its session.
    pub delivered: VecDeque<Vec<u8>>,
    /// Every datagram that it has sent.
    pub datagrams: Vec<Vec<u8>>,
    /// The number of its session, or of the offer that it has made or is taking up.
    session: Option<u32>,
    is_in_burst: bool,
    has_stopped: bool,
}

#[derive(Clone)]
pub enum Packet {
    /// Either half of QUIC's, which only a blockage stops.
    Handshake,
    Datagram(Vec<u8>),
    Close,
}

pub struct Pair {
    pub client: ClientLink,
    pub server: ServerLink,
    pub ends: [End; 2],
    pub may_offer: bool,
    pub offers: u32,
    /// By arrival, each with its way and its session.
    in_flight: BTreeMap<(Instant, usize), (Way, u32, Packet)>,
    packets: usize,
    random: Random,
}

impl Pair {
    pub fn new(now: Instant, mode: Mode, seed: u32) -> Self {
        let (client, ends, offers, in_flight, packets) = Default::default();
        let (server, random) = (ServerLink::new(now, mode), Random::for_setup(seed));
        Self { client, server, ends, may_offer: true, offers, in_flight, packets, random }
    }

    pub fn sender(&mut self, way: Way) -> &mut End {
        &mut self.ends[way as usize]
    }

    pub fn receiver(&mut self, way: Way) -> &mut End {
        &mut self.ends[1 - way as usize]
    }

    /// Makes one write.
    pub fn send(&mut self, now: Instant, way: Way, message: Vec<u8>) {
        let is_taken = match way {
            Way::Up => self.client.send(now, &message),
            Way::Down => self.server.channel.send(now, &[&message]),
        };
        self.transmit(now);
        self.sender(way).written.extend((!is_taken).then_some(message));
    }

    /// A WebSocket message has come all this way.
    pub fn handle_socket(&mut self, now: Instant, way: Way, message: Vec<u8>) {
        let is_own = match way {
            Way::Up => self.server.handle_socket(now, &message),
            Way::Down => self.client.handle_socket(now, &message),
        };
        self.receiver(way).delivered.extend((!is_own.unwrap()).then_some(message));
        self.transmit(now);
    }

    /// The end that sends this way is about to close its WebSocket, or has lost it.
    pub fn stop(&mut self, now: Instant, way: Way) {
        self.sending_channel(way).close();
        self.transmit(now);
        self.drop_session(now, way);
        self.sender(way).has_stopped = true;
    }

    pub fn deadline(&self) -> Option<Instant> {
        let timers = [self.client.deadline(), self.server.deadline()].into_iter().zip(&self.ends);
        let timers = timers.filter_map(|(deadline, end)| deadline.filter(|_| !end.has_stopped));
        timers.chain(self.in_flight.keys().next().map(|(at, _)| *at)).min()
    }

    /// Delivers one packet that is due and returns it, or else runs the timers.
    pub fn step(&mut self, now: Instant) -> Option<(Way, Packet)> {
        let due = self.in_flight.first_entry().filter(|entry| entry.key().0 <= now);
        let Some((way, session, packet)) = due.map(|entry| entry.remove()) else {
            self.run_timers(now);
            return None;
        };
        if self.receiver(way).session != Some(session) {
            return None;
        }
        match (way, &packet) {
            (Way::Up, Packet::Handshake) => {
                self.server.handle_open(now);
                self.post(now, Way::Down, Packet::Handshake);
            }
            (Way::Down, Packet::Handshake) => self.client.handle_open(now),
            (Way::Up, Packet::Datagram(bytes)) => self.server.handle_datagram(now, bytes).unwrap(),
            (Way::Down, Packet::Datagram(bytes)) => {
                self.client.handle_datagram(now, bytes).unwrap()
            }
            (Way::Up, Packet::Close) => self.server.handle_close(now),
            (Way::Down, Packet::Close) => self.client.handle_close(),
        }
        self.transmit(now);
        Some((way, packet))
    }

    /// Carries out what either end has asked for.
    pub fn transmit(&mut self, now: Instant) {
        if let Some(offer) = self.client.poll_offer() {
            self.drop_session(now, Way::Up);
            self.sender(Way::Up).session = offer.token.parse().ok();
            self.post(now, Way::Up, Packet::Handshake);
        }
        let wants_session = [self.client.wants_session(), self.server.wants_session()];
        for way in [Way::Up, Way::Down] {
            let is_congested = self.sender(way).is_congested;
            let channel = self.sending_channel(way);
            let delivered: Vec<_> =
                std::iter::from_fn(|| channel.poll_message().unwrap()).collect();
            let written: Vec<_> = std::iter::from_fn(|| channel.poll_socket()).collect();
            let datagrams = channel.poll_datagrams(now, is_congested);
            let end = self.sender(way);
            end.delivered.extend(delivered);
            end.written.extend(written);
            end.datagrams.extend(datagrams.clone());
            datagrams.into_iter().for_each(|bytes| self.post(now, way, Packet::Datagram(bytes)));
            if !wants_session[way as usize] {
                self.drop_session(now, way);
            }
        }
    }

    fn run_timers(&mut self, now: Instant) {
        let [client, server] = &mut self.ends;
        if !client.has_stopped {
            self.client.handle_timeout(now);
        }
        if !server.has_stopped {
            self.server.handle_timeout(now, || {
                self.offers += u32::from(self.may_offer);
                server.session = self.may_offer.then_some(self.offers);
                let token = server.session.ok_or(Duration::from_millis(500))?.to_string();
                Ok(Offer { host: None, port: 1, token, hash: None })
            });
        }
        self.transmit(now);
    }

    fn sending_channel(&mut self, way: Way) -> &mut Channel {
        match way {
            Way::Up => &mut self.client.channel,
            Way::Down => &mut self.server.channel,
        }
    }

    fn drop_session(&mut self, now: Instant, way: Way) {
        self.post(now, way, Packet::Close);
        self.sender(way).session = None;
    }

    fn post(&mut self, now: Instant, way: Way, packet: Packet) {
        let End { udp, session: Some(session), is_in_burst, .. } = &mut self.ends[way as usize]
        else {
            return;
        };
        let is_reliable = matches!(packet, Packet::Handshake);
        let mut happens = |probability| !is_reliable && self.random.fraction() < probability;
        *is_in_burst = happens(if *is_in_burst { udp.burst.max(udp.loss) } else { udp.loss });
        if *is_in_burst || udp.blocked_until > Some(now) {
            return;
        }
        let is_held = [happens(udp.reordering), happens(udp.reordering)];
        for is_held in &is_held[..1 + usize::from(happens(udp.duplication))] {
            let held =
                Duration::from_millis(if *is_held { self.random.below(500).into() } else { 0 });
            self.packets += 1;
            let arrival = (now + udp.delay + held, self.packets);
            self.in_flight.insert(arrival, (way, *session, packet.clone()));
        }
    }
}
