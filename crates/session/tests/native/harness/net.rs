use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bytes::Bytes;
use thinwire_datagram::Mode;
use thinwire_native::wire::{Accepted, ClientMessage, Login, Op, ServerMessage, UserInfo, Welcome};
use thinwire_native::{Request, Role};
use thinwire_rollback::{Fault, Frame, Random};
use thinwire_rooms::{ClientId, Control, earliest};
use thinwire_session::{Seat, Session, SessionEvent, Transmit};

use super::pair::{Pair, Udp, Way};
use super::{Checksum, Server, ms, user};

type TestSession = Session<fn(&Welcome) -> Result<Checksum, Fault>>;

/// How much longer than a round trip TCP waits before it sends a packet again.
const RETRANSMISSION: Duration = ms(200);

/// One direction between a client and the server.
#[derive(Clone, Copy, Debug, Default)]
pub struct Link {
    pub delay: Duration,
    pub jitter: Duration,
    pub stalled_until: Option<Instant>,
    /// What it does to datagrams. TCP has the same rate of loss, which there is a delay.
    pub udp: Udp,
}

/// A real session on a machine of its own.
pub struct Peer {
    pub session: TestSession,
    pub events: Vec<SessionEvent>,
    pub up: Link,
    pub down: Link,
    /// How fast its clock runs, and how far that has leapt.
    pub speed: f64,
    pub leapt: Duration,
    /// Without a timer, it is woken only by messages and calls.
    pub has_timer: bool,
    /// Which of its next connections use datagrams, if it has WebTransport.
    pub datagrams: Option<Mode>,
    /// The size of each message that it has sent.
    pub sent: Vec<usize>,
    /// How many of its final states were checked, and the frames of those unlike the server's.
    pub compared: usize,
    pub wrong_states: Vec<Frame>,
    name: String,
}

/// An input or a command, as it reached the server.
pub struct Arrival {
    pub peer: usize,
    pub stamp: Frame,
    pub horizon: Frame,
    /// Whether it is the first on a resumed connection.
    pub resumes: bool,
    pub bytes: Vec<u8>,
}

pub(super) enum Packet {
    Open,
    Data(Vec<u8>),
    Close,
}

/// One TCP connection. Each end may give it up without the other knowing.
#[derive(Default)]
pub(super) struct Connection {
    pub peer: usize,
    pub pair: Option<Pair>,
    at_client: bool,
    at_server: Option<ClientId>,
    is_cut: bool,
    up: VecDeque<(Instant, Packet)>,
    down: VecDeque<(Instant, Packet)>,
    stamp: Frame,
    has_resumed: bool,
}

pub struct Net {
    pub server: Server,
    pub peers: Vec<Peer>,
    pub arrivals: Vec<Arrival>,
    /// Breaks the server on purpose: it counts a late event, and ignores it.
    pub drops_late_events: bool,
    pub(super) connections: Vec<Connection>,
    pub(super) random: Random,
    origin: Instant,
}

impl Net {
    pub fn new(declaration: &str, seed: u32) -> Self {
        let server = Server::new(declaration);
        let (origin, random) = (server.harness.now, Random::for_setup(seed));
        let (peers, arrivals, connections) = Default::default();
        Self { server, peers, arrivals, drops_late_events: false, connections, random, origin }
    }

    /// A room that so many peers have joined, 20 ms from the server, with their clocks settled.
    pub fn with_peers(declaration: &str, count: usize) -> Self {
        let mut net = Self::new(declaration, 0);
        let link = Link { delay: ms(20), ..Link::default() };
        for _ in 0..count {
            net.add(link, link, false);
        }
        net.run(ms(2000));
        net.peers.iter_mut().for_each(|peer| peer.events.clear());
        net
    }

    pub fn now(&self) -> Instant {
        self.server.harness.now
    }

    /// What a peer's own clock reads.
    pub fn local(&self, peer: usize) -> Instant {
        let Peer { speed, leapt, .. } = self.peers[peer];
        self.origin + (self.now() - self.origin).mul_f64(speed) + leapt
    }

    /// Starts a peer, which asks for a seat.
    pub fn add(&mut self, up: Link, down: Link, spectate: bool) -> usize {
        self.add_with(None, [up, down], spectate)
    }

    /// The same for one that may have WebTransport.
    pub fn add_with(&mut self, datagrams: Option<Mode>, links: [Link; 2], spectate: bool) -> usize {
        let [up, down] = links;
        let (peer, name) = (self.peers.len(), format!("peer{}", self.peers.len()));
        let session = TestSession::new(self.now(), Login::guest(&name), |_| Ok(Checksum(0)));
        let (events, leapt, sent, compared, wrong_states) = Default::default();
        let speed = 1.0;
        self.peers.push(Peer {
            session,
            events,
            up,
            down,
            speed,
            leapt,
            has_timer: true,
            datagrams,
            sent,
            compared,
            wrong_states,
            name,
        });
        let join =
            Op::Join { room: "CODE".into(), password: String::new(), spectate, former: None };
        self.act(peer, |session, now| session.request(now, join).unwrap());
        peer
    }

    pub fn seat(&mut self, peer: usize) -> &mut Seat<Checksum> {
        self.peers[peer].session.seat_mut().expect("the peer has joined")
    }

    /// The connection that the server has for a peer.
    pub fn client(&self, peer: usize) -> ClientId {
        self.connections.iter().rfind(|it| it.peer == peer).and_then(|it| it.at_server).unwrap()
    }

    /// How many connections have been tried.
    pub fn connection_count(&self) -> usize {
        self.connections.len()
    }

    pub fn take_events(&mut self, peer: usize) -> Vec<SessionEvent> {
        std::mem::take(&mut self.peers[peer].events)
    }

    pub fn set_input(&mut self, peer: usize, packed: &[u8]) {
        let packed = Bytes::copy_from_slice(packed);
        self.act(peer, |session, now| session.set_packed_input(now, packed)).unwrap();
    }

    /// Calls a peer's session, and carries out what that asks for.
    pub fn act<T>(&mut self, peer: usize, call: impl FnOnce(&mut TestSession, Instant) -> T) -> T {
        let local = self.local(peer);
        let result = call(&mut self.peers[peer].session, local);
        while let Some(transmit) = self.peers[peer].session.poll_transmit() {
            if transmit == Transmit::Connect {
                let pair = self.peers[peer].datagrams.map(|mode| self.new_pair(mode));
                let connection = Connection { peer, pair, at_client: true, ..Default::default() };
                self.connections.push(connection);
            }
            let current = self.connections.iter().position(|it| it.peer == peer && it.at_client);
            let Some(at) = current else { continue };
            match transmit {
                Transmit::Connect => self.post(at, Way::Up, Packet::Open),
                Transmit::Send(bytes) => {
                    self.peers[peer].sent.push(bytes.len());
                    self.send(at, Way::Up, bytes);
                }
                Transmit::Disconnect => {
                    self.connections[at].at_client = false;
                    self.with_pair(at, |pair, now| pair.stop(now, Way::Up));
                    self.post(at, Way::Up, Packet::Close);
                }
            }
        }
        let Peer { session, events, .. } = &mut self.peers[peer];
        events.extend(std::iter::from_fn(|| session.poll_event()));
        result
    }

    /// Loses all that is on a peer's connection. Each end finds out after so long, or never.
    pub fn cut(&mut self, peer: usize, client: Option<Duration>, server: Option<Duration>) {
        let now = self.now();
        let notice = |after: Option<Duration>| after.map(|after| (now + after, Packet::Close));
        for it in self.connections.iter_mut().filter(|it| it.peer == peer && !it.is_cut) {
            it.is_cut = true;
            it.down = notice(client).into_iter().collect();
            it.up = notice(server).into_iter().collect();
        }
    }

    /// Stops the server, in good order or not, until the test restores it.
    pub fn stop_server(&mut self, in_good_order: bool) {
        if in_good_order {
            self.server.control(Control::Shutdown);
            self.collect_writes();
        } else {
            (0..self.peers.len()).for_each(|peer| self.cut(peer, Some(ms(50)), None));
        }
        for at in 0..self.connections.len() {
            self.connections[at].at_server = None;
            self.with_pair(at, |pair, now| pair.stop(now, Way::Down));
        }
        self.server.is_down = true;
    }

    pub fn run(&mut self, duration: Duration) {
        let end = self.now() + duration;
        loop {
            self.collect_writes();
            let next = self.next_event().filter(|next| *next <= end);
            self.server.advance_to(next.unwrap_or(end).max(self.now()));
            if next.is_none() {
                return;
            }
            let now = self.now();
            for at in 0..self.connections.len() {
                while let Some((_, packet)) = self.connections[at].up.pop_front_if(|it| it.0 <= now)
                {
                    self.reach_server(at, packet);
                }
                while let Some((_, packet)) =
                    self.connections[at].down.pop_front_if(|it| it.0 <= now)
                {
                    self.reach_client(at, packet);
                }
                self.run_datagrams(at);
            }
            for peer in 0..self.peers.len() {
                if self.wake_time(peer).is_some_and(|wake| wake <= now) {
                    self.act(peer, |session, now| session.handle_timeout(now));
                }
            }
        }
    }

    fn next_event(&self) -> Option<Instant> {
        let mut next = earliest(self.server.deadline(), self.datagram_deadline());
        for Connection { up, down, .. } in &self.connections {
            next = earliest(next, earliest(up.front().map(|it| it.0), down.front().map(|it| it.0)));
        }
        (0..self.peers.len()).fold(next, |next, peer| earliest(next, self.wake_time(peer)))
    }

    /// A timer fires a little late, as real ones do.
    fn wake_time(&self, peer: usize) -> Option<Instant> {
        let Peer { session, speed, leapt, has_timer, .. } = &self.peers[peer];
        let since_origin = session
            .deadline()
            .filter(|_| *has_timer)?
            .saturating_duration_since(self.origin + *leapt);
        Some(self.origin + since_origin.div_f64(*speed) + Duration::from_micros(100))
    }

    pub(super) fn post(&mut self, at: usize, way: Way, packet: Packet) {
        let (now, connection) = (self.now(), &mut self.connections[at]);
        let peer = &self.peers[connection.peer];
        let (link, queue) = match way {
            _ if connection.is_cut => return,
            Way::Up => (peer.up, &mut connection.up),
            Way::Down => (peer.down, &mut connection.down),
        };
        let start = link.stalled_until.map_or(now, |until| until.max(now));
        let mut arrival = start + link.delay + link.jitter.mul_f64(self.random.fraction());
        if link.udp.loss > 0.0 && self.random.fraction() < link.udp.loss {
            arrival += RETRANSMISSION + 2 * link.delay;
        }
        queue.push_back((arrival, packet));
    }

    fn collect_writes(&mut self) {
        for at in 0..self.connections.len() {
            let Some(client) = self.connections[at].at_server else { continue };
            for bytes in self.server.harness.received(client) {
                self.send(at, Way::Down, bytes);
            }
            if self.server.harness.closed(client).is_some() {
                self.with_pair(at, |pair, now| pair.stop(now, Way::Down));
                self.post(at, Way::Down, Packet::Close);
                self.reach_server(at, Packet::Close);
            }
        }
    }

    fn reach_server(&mut self, at: usize, packet: Packet) {
        match (packet, self.connections[at].at_server) {
            (Packet::Open, _) if self.server.is_down => self.post(at, Way::Down, Packet::Close),
            (Packet::Open, _) => {
                self.connections[at].at_server = Some(self.server.harness.connect());
                self.post(at, Way::Down, Packet::Open);
            }
            (Packet::Data(bytes), Some(_)) => self.receive(at, Way::Up, bytes),
            (Packet::Close, Some(client)) => {
                self.connections[at].at_server = None;
                self.with_pair(at, |pair, now| pair.stop(now, Way::Down));
                self.server.disconnect(client);
            }
            (_, None) => {}
        }
    }

    /// Does the lobby's part, and hands the rest to the room.
    fn serve(
        &mut self,
        at: usize,
        client: ClientId,
        bytes: Vec<u8>,
    ) -> Option<ServerMessage<'static>> {
        let name = &self.peers[self.connections[at].peer].name;
        let request = match ClientMessage::decode(&bytes).unwrap() {
            ClientMessage::Hello { .. } => {
                let user = UserInfo { id: user(name).id, name: name.clone() };
                return Some(ServerMessage::Accepted(Accepted { token: name.clone(), user }));
            }
            ClientMessage::Request(Op::Join { spectate, .. }) => {
                let role = if spectate { Role::Spectator } else { Role::Player };
                self.server.join_request(name, role, "")
            }
            ClientMessage::Request(Op::Resume(token)) => {
                self.connections[at].has_resumed = true;
                Request::Resume { user: user(name), token, capabilities: Default::default() }
            }
            ClientMessage::Input { stamp, .. } | ClientMessage::Command { stamp, .. } => {
                Request::Play(self.note_arrival(at, stamp, bytes).into())
            }
            _ => Request::Play(bytes.into()),
        };
        self.server.request(client, request).err().map(ServerMessage::Refusal)
    }

    /// Returns what the room is to get for an event.
    fn note_arrival(&mut self, at: usize, delta: i64, mut bytes: Vec<u8>) -> Vec<u8> {
        let (connection, horizon) = (&mut self.connections[at], self.server.oldest_open_frame());
        connection.stamp = connection.stamp.strict_add_signed(delta);
        let (peer, stamp) = (connection.peer, connection.stamp);
        if self.drops_late_events && stamp < horizon {
            // Repeating the input in force takes a number and does nothing.
            let mut earlier = self.arrivals.iter().rev().filter(|it| it.peer == peer);
            let input = earlier.find_map(Arrival::input).unwrap_or_default();
            bytes = ClientMessage::Input { stamp: delta, input }.encode();
        }
        let resumes = std::mem::take(&mut connection.has_resumed);
        self.arrivals.push(Arrival { peer, stamp, horizon, resumes, bytes: bytes.clone() });
        bytes
    }

    fn reach_client(&mut self, at: usize, packet: Packet) {
        let Connection { peer, at_client: true, .. } = self.connections[at] else { return };
        match packet {
            Packet::Open => self.act(peer, |session, now| session.handle_open(now)),
            Packet::Close => self.act(peer, |session, now| session.handle_close(now, "cut")),
            Packet::Data(bytes) => self.receive(at, Way::Down, bytes),
        }
    }

    /// Hands a message to the end that it has reached, if that still has the connection.
    pub(super) fn deliver(&mut self, at: usize, way: Way, bytes: Vec<u8>) {
        match (way, &self.connections[at]) {
            (Way::Up, &Connection { at_server: Some(client), .. }) => {
                if let Some(answer) = self.serve(at, client, bytes) {
                    self.send(at, Way::Down, answer.encode());
                }
            }
            (Way::Down, &Connection { peer, at_client: true, .. }) => {
                self.act(peer, |session, now| session.handle_message(now, &bytes));
                // Only a notice or a snapshot changes the final state.
                if matches!(bytes[0], 0x18 | 0x1c) {
                    self.compare_final_state(peer);
                }
            }
            _ => {}
        }
    }

    fn compare_final_state(&mut self, peer: usize) {
        let peer = &mut self.peers[peer];
        let Some(predictor) = peer.session.seat_mut().and_then(Seat::predictor) else { return };
        let frame = predictor.final_frame();
        peer.compared += 1;
        if *predictor.final_state() != self.server.state(frame) {
            peer.wrong_states.push(frame);
        }
    }
}

impl Arrival {
    pub fn input(&self) -> Option<&[u8]> {
        let Ok(ClientMessage::Input { input, .. }) = ClientMessage::decode(&self.bytes) else {
            return None;
        };
        Some(input)
    }

    pub fn argument(&self) -> Option<&str> {
        let Ok(ClientMessage::Command { argument, .. }) = ClientMessage::decode(&self.bytes) else {
            return None;
        };
        Some(argument)
    }
}
