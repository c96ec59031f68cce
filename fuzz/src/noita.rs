//! Whatever two apps send in a run, all that the room says decodes, under its true sender.

use std::time::{Duration, Instant};

use prost::Message;
use thinwire_motion::compact::{Coder, CompactPlayerFrames, Frame};
use thinwire_noita::pb::{self, envelope::Kind, lobby_action::Lobby};
use thinwire_noita::{
    Effect, GAME_ACTION, Inbound, KeepRuns, NoitaRoom, Options, OwnerRequest, PLAYER_MOVES, Report,
    Request, Save, Settings, wire,
};
use thinwire_rooms::{Room, TestHarness, User};

use crate::input::{scripts, steps};

pub const PLAYER_MOVE: u32 = 1;

/// The last only listens.
const USERS: [&str; 3] = ["ann", "bob", "cat"];

#[derive(Message)]
struct PlayerMoves {
    #[prost(message, repeated, tag = "1")]
    user_frames: Vec<CompactPlayerFrames>,
}

pub fn check(input: &[u8]) {
    let (host_grace, keep_empty) = (Duration::from_millis(300), Duration::from_secs(2));
    let kept = KeepRuns { host_grace, keep_empty, max_bank_bytes: 1 << 10 };
    for keep_runs in [None, Some(kept)] {
        play(input, Settings { keep_runs, ..Settings::default() });
    }
}

fn play(input: &[u8], settings: Settings) {
    let wanted = pb::RoomCreate { name: "den".into(), max_users: 4, ..Default::default() };
    let options = Options::new(&wanted, &user(0), 30).unwrap();
    let mut harness = TestHarness::new(
        Instant::now(),
        NoitaRoom::new("id".into(), 0, user(0), options, settings),
    );
    let mut apps = [0, 1, 2].map(|who| {
        let app = harness.connect();
        harness.request(app, Request::Join(user(who), String::new())).unwrap();
        app
    });
    harness.request(apps[0], Request::Owner(OwnerRequest::StartRun)).unwrap();

    for step in steps(input) {
        let app = &mut apps[step.who];
        if step.drops {
            harness.disconnect(*app);
            *app = harness.connect();
        }
        if step.rejoins && !harness.room.is_finished() {
            let _ = harness.request(*app, Request::Join(user(step.who), String::new()));
        }
        if harness.room.is_finished() {
            break;
        }
        match Inbound::parse(step.message, USERS[step.who]) {
            Ok(Inbound::Room(request)) => drop(harness.request(*app, request)),
            Ok(Inbound::Create(wanted)) => drop(Options::new(&wanted, &user(step.who), 30)),
            Ok(Inbound::Nothing | Inbound::List | Inbound::Join(_)) | Err(_) => {}
        }
        harness.advance(Duration::from_millis(step.wait_ms));
        store_saves(&mut harness, settings);
        assert!(harness.room.listing().members.len() <= USERS.len());
    }
    harness.advance(Duration::from_millis(250));
    apps.iter().flat_map(|app| harness.received(*app)).for_each(|envelope| check_said(&envelope));
}

/// Every save can be restored.
fn store_saves(harness: &mut TestHarness<NoitaRoom>, settings: Settings) {
    for effect in std::mem::take(&mut harness.effects) {
        let Effect::Save(save) = effect else { continue };
        let save = Save::decode(&save.encode("")).unwrap();
        NoitaRoom::restore(harness.now, "id".into(), 0, save, settings).unwrap();
        if !harness.room.is_finished() {
            harness.report(Report::Saved);
        }
    }
}

fn check_said(envelope: &[u8]) {
    pb::Envelope::decode(envelope).unwrap();
    let Some((GAME_ACTION, action)) = wire::choice(envelope).unwrap() else { return };
    let (number, body) = wire::choice(action).unwrap().unwrap();
    pb::Nothing::decode(body).unwrap();
    if number == PLAYER_MOVES {
        for batch in PlayerMoves::decode(body).unwrap().user_frames {
            assert!(USERS[..2].contains(&batch.user_id()));
            assert!(batch.arm_r.is_empty() || Coder::default().decode(&batch).is_ok());
        }
    }
}

/// Only the owner is privileged, so that both sets of rules for options are reached.
fn user(who: usize) -> User {
    User { id: USERS[who].into(), name: USERS[who].into(), privileged: who == 0 }
}

fn nested(number: u32, body: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    wire::put_nested(number, body, &mut out);
    out
}

pub fn game_action(number: u32, body: &[u8]) -> Vec<u8> {
    nested(GAME_ACTION, &nested(number, body))
}

pub fn seeds() -> Vec<Vec<u8>> {
    let text = |text: &str| pb::Text { text: text.into() };
    let walk = |x| {
        let frames = [Frame { x, ..Frame::default() }, Frame { anim: 3, ..Frame::default() }];
        game_action(PLAYER_MOVE, &Coder::default().encode(&frames).unwrap().encode_to_vec())
    };
    let say = |line: &[u8]| game_action(27, &nested(1, line));
    let mut messages = vec![walk(0.0), walk(5000.0), say(b"/endrun"), say(b"/host bob")];

    // For each of the app's game actions, those of these bodies that have its shape.
    let (word, number, float) = (nested(1, b"BOMB"), vec![0x08, 1], vec![0x0d, 0, 0, 0x80, 0x3f]);
    let wand = [word.clone(), nested(2, &word), nested(3, &word)].concat();
    let flask = [word.clone(), nested(2, &float), nested(3, &number)].concat();
    let (bank, deposit) = ([nested(1, &wand), nested(3, &flask)].concat(), nested(1, &wand));
    let bodies = [nested(1, &number), nested(2, &deposit), bank, word, number, float];
    for action in (3..40).step_by(2) {
        let envelopes = bodies.iter().map(|body| game_action(action, body));
        messages.extend(envelopes.filter(|envelope| Inbound::parse(envelope, "ann").is_ok()));
    }

    let flag = pb::Flag { flag: "sync".into(), int_val: Some(1), ..Default::default() };
    let (name, password) = (Some("den".into()), Some("sesame".into()));
    let lobby = [
        Lobby::CRoomCreate(pb::RoomCreate {
            name: "den".into(),
            max_users: 8,
            ..Default::default()
        }),
        Lobby::CJoinRoom(pb::JoinRoom::default()),
        Lobby::CReadyState(pb::ReadyState {
            ready: true,
            mods: vec!["mod".into()],
            ..Default::default()
        }),
        Lobby::CRoomUpdate(pb::RoomUpdate { name, password, ..Default::default() }),
        Lobby::CRoomFlagsUpdate(pb::Flags { flags: vec![flag] }),
        Lobby::CRunOver(pb::Nothing {}),
        Lobby::CStartRun(pb::Start::default()),
        Lobby::CKickUser(text("bob")),
        Lobby::CBanUser(text("cat")),
        Lobby::CLeaveRoom(text("")),
        Lobby::CRoomDelete(text("id")),
    ];
    let envelope =
        |action| pb::Envelope { kind: Some(Kind::Lobby(pb::LobbyAction { lobby: action })) };
    messages.extend(lobby.map(|action| envelope(Some(action)).encode_to_vec()));
    scripts(&messages)
}
