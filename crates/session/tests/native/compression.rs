//! Large rules and states travel compressed, at a cost to the server that no client can raise.

use std::sync::Arc;
use std::time::{Duration, Instant};

use thinwire_native::wire::{self, ClientMessage, Op, ServerMessage, Settings, inflate};
use thinwire_native::{Effect, GameSpec, GameText, NativeRoom, Request, Role, StartOptions};
use thinwire_rollback::{Digest, Report, SimulationRequest};
use thinwire_rooms::{ClientId, TestHarness};

use crate::harness::{ms, user};

const COMPRESSED: u8 = 0x1d;

/// A room whose game reports a state of about `bytes`.
struct World {
    harness: TestHarness<NativeRoom>,
    state: Arc<str>,
    changes: bool,
}

impl World {
    fn new(bytes: usize, changes: bool) -> Self {
        let source = Some("// \"é\"\n".repeat(1000).into());
        let text = GameText { name: "world".into(), declaration: "{}".into(), source };
        let (now, game) = (Instant::now(), Arc::new(GameSpec::new(text).unwrap()));
        let options = StartOptions::new(now, 1);
        let room = NativeRoom::new(
            now,
            "CODE".into(),
            game,
            Settings::default(),
            &Default::default(),
            options,
        );
        let state = format!("[{}0]", "0,".repeat(bytes / 2)).into();
        Self { harness: TestHarness::new(now, room.unwrap()), state, changes }
    }

    fn join(&mut self, capabilities: &[&str]) -> ClientId {
        let (client, capabilities) =
            (self.harness.connect(), capabilities.iter().copied().collect());
        let (user, role, password) = (user("Ann"), Role::Player, String::new());
        let join = Request::Join {
            user,
            role,
            password,
            key: [0; 16],
            former_key: None,
            saved: None,
            capabilities,
        };
        self.harness.request(client, join).unwrap();
        client
    }

    fn wait(&mut self, duration: Duration) {
        for _ in 0..duration.as_millis() {
            self.harness.advance(ms(1));
            let requests = |effect| if let Effect::Game(it) = effect { it } else { Vec::new() };
            for request in std::mem::take(&mut self.harness.effects).into_iter().flat_map(requests)
            {
                let SimulationRequest::Report { frame, hash, state } = request else { continue };
                if state && self.changes {
                    self.state = Arc::from(&*self.state);
                }
                let (hash, state) =
                    (hash.then_some(Digest::Word(0)), state.then(|| self.state.clone()));
                self.harness.report(Ok(Report { frame, hash, state, ..Report::default() }));
            }
        }
    }

    /// The tags of the welcomes and snapshots that a client got. Each must have the right content.
    fn large_messages(&mut self, client: ClientId) -> Vec<u8> {
        let (received, game) = (self.harness.received(client), self.harness.room.game());
        let is_large = |bytes: &&Vec<u8>| {
            match ServerMessage::decode(&inflate(bytes).unwrap()).unwrap() {
                ServerMessage::Welcome(welcome) => assert!(welcome.source == game.text().source),
                ServerMessage::Snapshot(snapshot) => assert!(*snapshot.state == *self.state),
                _ => return false,
            }
            true
        };
        received.iter().filter(is_large).map(|bytes| bytes[0]).collect()
    }

    /// Asks for a snapshot every second, and counts those that came compressed.
    fn count_compressed_snapshots(&mut self, seconds: usize) -> usize {
        let client = self.join(&[wire::ROLLBACK, wire::DEFLATE]);
        for _ in 1..seconds {
            self.wait(ms(1000));
            let ask = ClientMessage::Request(Op::Snapshot).encode();
            self.harness.request(client, Request::Play(ask.into())).unwrap();
        }
        self.wait(ms(1000));
        let snapshots = self.large_messages(client).split_off(1);
        assert_eq!(snapshots.len(), seconds);
        snapshots.iter().filter(|tag| **tag == COMPRESSED).count()
    }
}

#[test]
fn only_a_client_that_asks_gets_compressed_messages_and_they_are_made_in_slices() {
    let mut world = World::new(1 << 20, false);
    let old = world.join(&[wire::ROLLBACK]);
    let new = world.join(&[wire::ROLLBACK, wire::DEFLATE]);
    world.wait(ms(10));
    assert_eq!(world.large_messages(old), [0x05, 0x1c]);
    assert_eq!(world.large_messages(new), [COMPRESSED], "the snapshot is not ready");
    world.wait(ms(100));
    assert_eq!(world.large_messages(new), [COMPRESSED]);

    let later = world.join(&[wire::ROLLBACK, wire::DEFLATE]);
    world.wait(ms(5));
    assert_eq!(world.large_messages(later), [COMPRESSED; 2], "the state is not deflated again");
}

#[test]
fn a_small_state_is_sent_plain() {
    assert_eq!(World::new(1000, false).count_compressed_snapshots(2), 0);
}

#[test]
fn a_client_that_keeps_asking_gets_plain_snapshots_unless_the_state_stays_the_same() {
    assert_eq!(World::new(6 << 20, true).count_compressed_snapshots(4), 2);
    assert_eq!(World::new(6 << 20, false).count_compressed_snapshots(4), 4);
}
