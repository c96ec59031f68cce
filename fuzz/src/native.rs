//! The native protocol: a room against its clients, a session against its server, and saves.

#[allow(dead_code, unused_imports, reason = "the protocol's tests use the rest")]
#[path = "../../crates/session/tests/native/harness/mod.rs"]
mod harness;

use std::sync::Arc;
use std::time::Instant;

use harness::{Net, RELAY, ROLLBACK, ms, user};
use thinwire_native::wire::{Capabilities, ClientMessage, ResumeToken, ServerMessage, inflate};
use thinwire_native::{GameSpec, GameText, NativeRoom, Request, Role, Save, StartOptions};
use thinwire_rooms::{ClientId, Control, Room, TestHarness};

use crate::input::{all_bytes, join, scripts, split, steps, variants, vectors};

/// A room of the kind that `variant` picks, with one honest session in it.
fn room(variant: u8) -> Net {
    // Without the command that faults the game on purpose.
    Net::with_peers(&[ROLLBACK, RELAY][usize::from(variant & 1)].replace("crash", "wait"), 1)
}

/// Whatever two clients send, it decodes again once encoded, and an honest third keeps its seat and
/// the server's states.
pub fn check_room(input: &[u8]) {
    let Some((&variant, script)) = input.split_first() else { return };
    let mut net = room(variant);
    let mut clients = ["ann", "bob"].map(|name| Client::join(&mut net, name, Role::Player));
    for step in steps(script) {
        if let Ok(message) = ClientMessage::decode(step.message) {
            assert_eq!(ClientMessage::decode(&message.encode()), Ok(message));
        }
        let client = &mut clients[step.who];
        if step.drops {
            net.server.disconnect(client.id);
        }
        match (step.drops, step.rejoins) {
            (true, true) => client.resume(&mut net),
            (false, true) => *client = Client::join(&mut net, client.name, Role::Spectator),
            (_, false) => {}
        }
        net.server.play(client.id, step.message.into());
        net.run(ms(step.wait_ms));
    }
    net.run(ms(1100));
    assert!(!net.server.harness.room.is_finished() && net.seat(0).is_live());
    assert_eq!(net.peers[0].wrong_states, [0; 0]);
}

struct Client {
    name: &'static str,
    id: ClientId,
    token: Option<ResumeToken>,
}

impl Client {
    fn join(net: &mut Net, name: &'static str, role: Role) -> Self {
        let (id, request) = (net.server.harness.connect(), net.server.join_request(name, role, ""));
        let _ = net.server.request(id, request);
        net.run(ms(4));
        let token = net.server.harness.received(id).iter().find_map(|bytes| {
            let ServerMessage::Welcome(welcome) = ServerMessage::decode(bytes).unwrap() else {
                return None;
            };
            let (room, key) = (welcome.room.code, welcome.key);
            Some(ResumeToken {
                room,
                key,
                player: welcome.player,
                epoch: welcome.epoch,
                confirmed: 0,
                heard: 0,
            })
        });
        Self { name, id, token }
    }

    fn resume(&mut self, net: &mut Net) {
        let Some(token) = self.token.clone() else { return };
        self.id = net.server.harness.connect();
        let (user, capabilities) = (user(self.name), Capabilities::default());
        let _ = net.server.request(self.id, Request::Resume { user, token, capabilities });
    }
}

pub fn room_seeds() -> Vec<Vec<u8>> {
    let mut batch = Vec::new();
    let declaration: serde_json::Value = serde_json::from_str(RELAY).unwrap();
    let schema = thinwire_motion::Schema::from_json(&declaration["motion"]).unwrap();
    thinwire_motion::dense::encode(&schema, &[1.0, 2.0, 3.0, 5.0], &mut batch).unwrap();
    let fitting = [
        ClientMessage::Input { stamp: 76, input: &[1] },
        ClientMessage::Command { stamp: 77, index: 1, argument: "[1]" },
        ClientMessage::Desync { frame: 60, state: r#"{"world":{"sum":1}}"# },
        ClientMessage::Batch(&batch),
        ClientMessage::Tick { number: 21, ping: Some(1), batch: &batch },
    ];
    let mut messages: Vec<_> = fitting.iter().map(ClientMessage::encode).collect();
    messages.extend(all_bytes(&vectors("native-messages.json")["client"]));
    variants(2, &scripts(&messages))
}

/// Whatever a server says, it decodes again once encoded, and a session plays on or ends.
pub fn check_session(input: &[u8]) {
    let Some((&variant, script)) = input.split_first() else { return };
    let mut net = room(variant);
    for step in steps(script) {
        if let Ok(whole) = inflate(step.message)
            && let Ok(message) = ServerMessage::decode(&whole)
        {
            assert_eq!(ServerMessage::decode(&message.encode()), Ok(message));
        }
        // From here on only the input speaks for the server, so the session's own clock moves.
        net.peers[0].leapt += ms(step.wait_ms);
        let now = net.local(0);
        let session = &mut net.peers[0].session;
        if step.drops {
            session.handle_close(now, "cut");
        }
        if step.rejoins {
            let _ = session.set_packed_input(now, vec![step.who as u8 + 1].into());
        }
        if session.deadline().is_some_and(|deadline| deadline <= now) {
            session.handle_timeout(now);
        }
        while let Some(transmit) = session.poll_transmit() {
            if transmit == thinwire_session::Transmit::Connect {
                session.handle_open(now);
            }
        }
        session.handle_message(now, step.message);
        if let Some(seat) = session.seat_mut() {
            let present = seat.present(now);
            let _ = seat.predictor().map(|predictor| predictor.predict(present).is_ok());
        }
    }
}

/// The shared vectors, and what a room really says to a newcomer.
pub fn session_seeds() -> Vec<Vec<u8>> {
    let shared = vectors("native-messages.json");
    let mut seeds = scripts(&all_bytes(&shared["server"]));
    seeds.extend(scripts(&all_bytes(&shared["compressed"])));
    for variant in 0..2 {
        let mut net = room(variant);
        let (id, request) =
            (net.server.harness.connect(), net.server.join_request("ann", Role::Player, ""));
        net.server.request(id, request).unwrap();
        let _ = net.act(0, |session, now| session.set_packed_input(now, vec![1].into()));
        net.run(ms(1100));
        seeds.extend(scripts(&net.server.harness.received(id)));
    }
    variants(2, &seeds)
}

/// A save, with its game's rules, is refused or makes a room that runs and can be saved.
///
/// An input is a save and then a rules record. A version 1 save holds its own rules.
pub fn check_save(input: &[u8]) {
    let (save, record) = split(input);
    let rules = GameText::from_rules("test", record).ok();
    if let Some(rules) = &rules {
        assert_eq!(&GameText::from_rules("test", &rules.rules_to_bytes()).unwrap(), rules);
    }
    let Ok(save) = Save::from_bytes(save) else { return };
    let stored = save.to_bytes();
    assert_eq!(Save::from_bytes(&stored).unwrap().to_bytes(), stored);

    let (save, rules) = match (save.embedded_game().cloned(), rules) {
        (Some(embedded), _) => (save, embedded),
        (None, Some(rules)) => (with_rules_hash(&stored, &rules), rules),
        (None, None) => return,
    };
    let Ok(game) = GameSpec::new(rules) else { return };
    let now = Instant::now();
    let options = StartOptions { record: true, ..StartOptions::new(now, 1) };
    let Ok(room) = NativeRoom::restore(now, save, Arc::new(game), options) else { return };
    let mut harness = TestHarness::new(now, room);
    harness.advance(ms(300));
    harness.control(Control::Shutdown);
}

/// Points a version 2 save at `rules`. The fuzzer cannot guess a hash, so without this no mutated
/// rules record would ever reach a room.
fn with_rules_hash(stored: &[u8], rules: &GameText) -> Save {
    let mut save: serde_json::Value = serde_json::from_slice(stored).unwrap();
    save["game"]["rules"] = rules.hash().into();
    Save::from_bytes(save.to_string().as_bytes()).unwrap()
}

/// A new save, and the released saves of each kind, both in version 1 and migrated to version 2.
pub fn save_seeds() -> Vec<Vec<u8>> {
    let mut net = room(0);
    net.set_input(0, &[1]);
    Client::join(&mut net, "ann", Role::Spectator);
    net.run(ms(1100));
    net.set_input(0, &[2]);
    net.run(ms(100));
    net.stop_server(true);
    let rules = net.server.harness.room.game().text().rules_to_bytes();
    let stored = net.server.stored.expect("a room saves itself at a shutdown");
    let mut seeds = vec![join(&[stored, rules])];

    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/released/4c872d6/saves");
    for name in ["rollback", "rollback-periodic", "relay", "relay-periodic"] {
        let version_1 = std::fs::read(format!("{folder}/{name}.json")).expect("the save is there");
        let save = Save::from_bytes(&version_1).unwrap();
        let rules = save.embedded_game().expect("version 1 holds its rules").rules_to_bytes();
        seeds.extend([version_1, join(&[save.to_bytes(), rules])]);
    }
    seeds
}
