//! A [`Pair`] with a WebSocket and a clock, which keeps track of every message.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use thinwire_datagram::Mode;
use thinwire_rollback::Random;

use crate::pair::{Packet, Pair, Udp, Way};

pub const WAYS: [Way; 2] = [Way::Up, Way::Down];
pub const DELAY: Duration = ms(40);

pub const fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// Something that has reached one of the ends.
pub enum Arrival {
    Socket(Way, Vec<u8>),
    Packet(Way, Packet),
    Timeout,
}

#[derive(Default)]
pub struct Direction {
    /// The probability that TCP has to retransmit a message.
    pub tcp_loss: f64,
    pub stalled_until: Option<Instant>,
    /// Every message that the WebSocket has been given.
    pub on_socket: Vec<Vec<u8>>,
    /// How long each message took.
    pub delays: Vec<Duration>,
    /// The messages that have yet to be delivered, with when they were sent.
    pub owed: VecDeque<(Instant, Vec<u8>)>,
    in_flight: VecDeque<(Instant, Vec<u8>)>,
}

pub struct Harness {
    pub pair: Pair,
    pub now: Instant,
    pub directions: [Direction; 2],
    pub random: Random,
    serial: u32,
}

impl Harness {
    pub fn new(mode: Mode, loss: f64, seed: u32) -> Self {
        let now = Instant::now();
        let (pair, random) = (Pair::new(now, mode, seed), Random::for_frame(seed, 1));
        let mut harness = Self { pair, now, directions: Default::default(), random, serial: 0 };
        harness.set_udp(Udp { delay: DELAY, ..Udp::default() });
        harness.set_loss(loss);
        harness
    }

    /// A pair whose session is open, and has been tested.
    pub fn attached(loss: f64) -> Self {
        let mut harness = Self::new(Mode::Always, loss, 1);
        harness.run(ms(3000));
        assert_eq!(harness.are_carrying(), [true; 2]);
        harness
    }

    pub fn set_udp(&mut self, udp: Udp) {
        self.pair.ends.iter_mut().for_each(|end| end.udp = udp);
    }

    /// For UDP and TCP alike.
    pub fn set_loss(&mut self, loss: f64) {
        self.pair.ends.iter_mut().for_each(|end| end.udp.loss = loss);
        self.directions.iter_mut().for_each(|direction| direction.tcp_loss = loss);
    }

    pub fn direction(&mut self, way: Way) -> &mut Direction {
        &mut self.directions[way as usize]
    }

    pub fn are_carrying(&self) -> [bool; 2] {
        [self.pair.client.channel.is_carrying(), self.pair.server.channel.is_carrying()]
    }

    pub fn datagrams_sent(&self) -> usize {
        self.pair.ends.iter().map(|end| end.datagrams.len()).sum()
    }

    /// Sends a message of five bytes or more, which is unlike any other, and returns it.
    pub fn send(&mut self, way: Way, length: usize) -> Vec<u8> {
        self.serial += 1;
        let body = self.serial.to_le_bytes().into_iter().cycle();
        let message: Vec<_> = [0x11].into_iter().chain(body).take(length).collect();
        self.directions[way as usize].owed.push_back((self.now, message.clone()));
        self.pair.send(self.now, way, message.clone());
        self.collect();
        message
    }

    /// Sends a small message each way, four times a second on average.
    pub fn play(&mut self, duration: Duration) {
        let end = self.now + duration;
        while self.now < end {
            for way in WAYS {
                self.send(way, 5);
                let pause = ms(self.random.below(250).into());
                self.run(pause);
            }
        }
    }

    pub fn run(&mut self, duration: Duration) {
        let end = self.now + duration;
        while self.step(end).is_some() {}
    }

    /// Goes on to the next thing that happens before `end`.
    pub fn step(&mut self, end: Instant) -> Option<Arrival> {
        self.collect();
        let on_socket = self.directions.iter().filter_map(|it| Some(it.in_flight.front()?.0));
        let next = on_socket.chain(self.pair.deadline()).min().filter(|next| *next <= end);
        self.now = next.unwrap_or(end).max(self.now);
        next?;
        let now = self.now;
        let due = |way| Some((way, self.direction(way).in_flight.pop_front_if(|it| it.0 <= now)?));
        let arrival = match WAYS.into_iter().find_map(due) {
            Some((way, (_, message))) => {
                self.pair.handle_socket(now, way, message.clone());
                Arrival::Socket(way, message)
            }
            None => self.pair.step(now).map_or(Arrival::Timeout, |it| Arrival::Packet(it.0, it.1)),
        };
        self.collect();
        Some(arrival)
    }

    /// Lets everything arrive. Each delivery was checked to be the next that was owed.
    pub fn assert_all_arrives(&mut self) {
        self.run(ms(20_000));
        assert_eq!(self.directions.each_ref().map(|it| it.owed.len()), [0, 0]);
    }

    fn collect(&mut self) {
        for way in WAYS {
            let direction = &mut self.directions[way as usize];
            for message in self.pair.sender(way).written.drain(..) {
                let is_lost = self.random.fraction() < direction.tcp_loss;
                let start = direction.stalled_until.map_or(self.now, |until| until.max(self.now));
                let arrival = start + DELAY + if is_lost { ms(300) } else { ms(0) };
                direction.on_socket.push(message.clone());
                direction.in_flight.push_back((arrival, message));
            }
            for message in self.pair.receiver(way).delivered.drain(..) {
                let (sent_at, owed) = direction.owed.pop_front().expect("it came twice");
                assert_eq!(message, owed, "it came out of turn");
                direction.delays.push(self.now - sent_at);
            }
        }
    }
}
