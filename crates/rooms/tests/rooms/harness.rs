//! A room with no rules, whose messages are words that a test can read.
//!
//! A batch named `a1` travels as `a1;` when whole and as `(a1);` when cut down to a position, so
//! `a1;(b1);` is one merged message.

use std::time::{Duration, Instant};

use proptest::test_runner::{Config, RngSeed};
use thinwire_rooms::{
    Batch, Class, ClientId, Control, JoinPolicy, Listing, Message, Movement, Output, Relay, Room,
    Roster, TestHarness, User, WriteHooks,
};

pub const VIEW: f64 = 400.0;

pub fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn user(id: &str) -> User {
    User { id: id.into(), name: id.into(), privileged: false }
}

pub enum Request {
    Join,
    CatchUp,
    /// To the others.
    Say(Message),
    /// A batch's name, and the `x` of its first and last frames.
    Move(String, f64, f64),
}

pub struct Plain {
    roster: Roster<()>,
    relay: Relay,
}

impl Room for Plain {
    type Request = Request;
    type Answer = ();
    type Effect = ();
    type Report = ();

    const WRITE_HOOKS: WriteHooks = WriteHooks {
        finish_timed: |template, held, out| {
            let text = format!("{} {}", String::from_utf8_lossy(template), held.as_millis());
            out.extend_from_slice(text.as_bytes());
        },
        ..WriteHooks::NONE
    };

    fn handle_request(&mut self, _: Instant, id: ClientId, ask: Request, out: &mut Output<()>) {
        let Some(sender) = self.roster.slot_of(id) else {
            let slot = self.roster.add(user(&id.0.to_string()), false, ());
            return self.roster.attach(slot, id, out);
        };
        match ask {
            Request::Join => {}
            Request::CatchUp => self.relay.catch_up(sender, out),
            Request::Say(message) => out.send(self.roster.present().without(sender), message),
            Request::Move(name, first, last) => {
                let (whole, position) = (format!("{name};").into(), format!("({name});").into());
                let movement = Movement { sender, whole, position };
                let (seen_at, last) = ([[first, 0.0, 0.0]; 2], [last, 0.0, 0.0]);
                self.relay.relay(Batch { movement, seen_at, last }, self.roster.present(), out);
            }
        }
    }

    fn handle_disconnect(&mut self, _: Instant, client: ClientId, out: &mut Output<()>) {
        if let Some(slot) = self.roster.slot_of(client) {
            self.relay.forget(slot);
            self.roster.remove(slot, out);
        }
    }

    fn handle_control(&mut self, _: Instant, _: Control, _: &mut Output<()>) {}

    fn handle_report(&mut self, _: Instant, (): (), _: &mut Output<()>) {}

    fn handle_timeout(&mut self, _: Instant, _: &mut Output<()>) {}

    fn deadline(&self) -> Option<Instant> {
        None
    }

    fn listing(&self) -> Listing {
        self.roster.listing(None)
    }

    fn is_finished(&self) -> bool {
        false
    }
}

pub struct Party(pub TestHarness<Plain>);

impl Party {
    pub fn of<const N: usize>() -> (Self, [ClientId; N]) {
        let policy = JoinPolicy { capacity: 256, password: String::new(), locked: false };
        let room = Plain { roster: Roster::new(policy), relay: Relay::new(VIEW) };
        let mut party = Self(TestHarness::new(Instant::now(), room));
        let clients = std::array::from_fn(|_| party.join());
        (party, clients)
    }

    pub fn join(&mut self) -> ClientId {
        let client = self.0.connect();
        self.0.request(client, Request::Join);
        client
    }

    pub fn say(&mut self, from: ClientId, class: Class, text: &str) {
        self.0.request(from, Request::Say(Message::text(class, text)));
    }

    pub fn barrier(&mut self, from: ClientId, text: &str) {
        self.0.request(from, Request::Say(Message::text(Class::Prompt, text).barrier()));
    }

    pub fn stand(&mut self, from: ClientId, name: &str, x: f64) {
        self.travel(from, name, x, x);
    }

    pub fn travel(&mut self, from: ClientId, name: &str, first: f64, last: f64) {
        self.0.request(from, Request::Move(name.into(), first, last));
    }

    /// Makes a write to `to` just now, so that what follows has to wait.
    pub fn warm_up(&mut self, from: ClientId, to: ClientId) {
        self.settled(to);
        self.0.advance(ms(1000));
        self.say(from, Class::Prompt, "warm");
        assert_eq!(self.heard(to), ["warm"]);
        self.0.stats(to);
    }

    /// What has reached a client by now.
    pub fn heard(&mut self, client: ClientId) -> Vec<String> {
        self.0.received(client).into_iter().map(|text| String::from_utf8(text).unwrap()).collect()
    }

    /// What reaches a client within the longest wait.
    pub fn settled(&mut self, client: ClientId) -> Vec<String> {
        self.0.advance(ms(250));
        self.heard(client)
    }
}
