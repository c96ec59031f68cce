//! A room on a harness, driven with the bytes that the app would send.

use std::time::{Duration, Instant};

use proptest::test_runner::{Config, RngSeed};
use prost::Message;
use thinwire_motion::compact::{Coder, CompactPlayerFrames, Frame};
use thinwire_noita::pb::{self, envelope::Kind, game_action::Game, lobby_action::Lobby};
use thinwire_noita::{
    Effect, Event, GAME_ACTION, Inbound, KeepRuns, NoitaRoom, Options, PLAYER_MOVES, Refusal,
    Report, Request, Save, Settings, wire,
};
use thinwire_rooms::{ClientId, TestHarness, User};

pub const MOVE: u32 = 1;
pub const ADD_GOLD: u32 = 13;
pub const CHAT: u32 = 27;
pub const DEATH: u32 = 29;

pub const GRACE: Duration = Duration::from_secs(180);
pub const DAY: Duration = Duration::from_secs(86_400);
pub const KEPT: Settings = Settings {
    max_players: 30,
    record: false,
    keep_runs: Some(KeepRuns { host_grace: GRACE, keep_empty: DAY, max_bank_bytes: 64 << 10 }),
};

#[derive(Clone, PartialEq, Message)]
pub struct PlayerMoves {
    #[prost(message, repeated, tag = "1")]
    pub user_frames: Vec<CompactPlayerFrames>,
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn nested(number: u32, body: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    wire::put_nested(number, body, &mut out);
    out
}

pub fn game(action: u32, body: &[u8]) -> Vec<u8> {
    nested(GAME_ACTION, &nested(action, body))
}

pub fn lobby(action: Lobby) -> Vec<u8> {
    pb::Envelope { kind: Some(Kind::Lobby(pb::LobbyAction { lobby: Some(action) })) }
        .encode_to_vec()
}

/// A batch that has a frame at each `x`.
pub fn batch(xs: &[f64]) -> Vec<u8> {
    let frames: Vec<_> = xs.iter().map(|&x| Frame { x, ..Frame::default() }).collect();
    Coder::default().encode(&frames).unwrap().encode_to_vec()
}

/// The number and body of a game action.
pub fn game_action(envelope: &[u8]) -> Option<(u32, &[u8])> {
    let (kind, action) = wire::choice(envelope).unwrap()?;
    wire::choice(action).unwrap().filter(|_| kind == GAME_ACTION)
}

/// A connection, and the id of its user.
#[derive(Clone, Copy)]
pub struct App(pub ClientId, pub &'static str);

pub struct Table(pub TestHarness<NoitaRoom>);

impl Table {
    /// A room for four or all of these users, which the first of them owns, with nothing left to hear.
    pub fn of<const N: usize>(ids: [&'static str; N]) -> (Self, [App; N]) {
        Self::with(Settings::default(), ids)
    }

    pub fn with<const N: usize>(settings: Settings, ids: [&'static str; N]) -> (Self, [App; N]) {
        let wanted = pb::RoomCreate {
            name: "room".into(),
            max_users: N.max(4) as u32,
            ..Default::default()
        };
        let options = Options::new(&wanted, &user(ids[0]), 30).unwrap();
        let room = NoitaRoom::new("id".into(), 0, user(ids[0]), options, settings);
        let mut table = Self(TestHarness::new(Instant::now(), room));
        let apps = ids.map(|id| table.join(id).unwrap());
        table.hush(&apps);
        (table, apps)
    }

    /// The same, in a run.
    pub fn running<const N: usize>(ids: [&'static str; N]) -> (Self, [App; N]) {
        let (mut table, apps) = Self::of(ids);
        table.start(apps[0]);
        table.hush(&apps);
        (table, apps)
    }

    /// A kept room in a run, with every game open and all of that stored.
    pub fn kept<const N: usize>(ids: [&'static str; N]) -> (Self, [App; N]) {
        let (mut table, apps) = Self::with(KEPT, ids);
        apps.iter().for_each(|app| table.ready(*app, true));
        table.start(apps[0]);
        table.store();
        table.hush(&apps);
        (table, apps)
    }

    /// A kept room as it comes back from these stored bytes.
    pub fn restored(stored: &[u8]) -> Self {
        let (now, save) = (Instant::now(), Save::decode(stored).unwrap());
        Self(TestHarness::new(now, NoitaRoom::restore(now, "id".into(), 0, save, KEPT).unwrap()))
    }

    /// The stored form of the last save that the room has asked for since the last call.
    pub fn take_save(&mut self) -> Option<Vec<u8>> {
        let saves = self.0.effects.extract_if(.., |effect| matches!(effect, Effect::Save(_)));
        let Effect::Save(save) = saves.last()? else { unreachable!("only saves were taken") };
        Some(save.encode("http://origin"))
    }

    /// Stores saves until the room has no more changes, and returns the last.
    pub fn store(&mut self) -> Option<Vec<u8>> {
        let mut last = None;
        loop {
            self.0.advance(Duration::from_millis(100));
            let Some(save) = self.take_save() else { return last };
            last = Some(save);
            self.0.report(Report::Saved);
        }
    }

    /// Takes the effects so far, and returns what they log.
    pub fn log(&mut self) -> Vec<Event> {
        let logged = self.0.effects.drain(..).filter_map(|effect| match effect {
            Effect::Log(event) => Some(event),
            _ => None,
        });
        logged.collect()
    }

    pub fn ready(&mut self, app: App, ready: bool) {
        self.ask(app, Lobby::CReadyState(pb::ReadyState { ready, ..Default::default() }));
    }

    pub fn say(&mut self, app: App, line: &str) {
        self.act(app, CHAT, &nested(1, line.as_bytes()));
    }

    pub fn join(&mut self, id: &'static str) -> Result<App, Refusal> {
        let app = App(self.0.connect(), id);
        self.0.request(app.0, Request::Join(user(id), String::new())).map(|()| app)
    }

    /// Returns whether the bytes were a request for the room.
    pub fn send(&mut self, App(client, id): App, envelope: &[u8]) -> bool {
        let Ok(Inbound::Room(request)) = Inbound::parse(envelope, id) else { return false };
        let _ = self.0.request(client, request);
        true
    }

    pub fn ask(&mut self, app: App, action: Lobby) {
        assert!(self.send(app, &lobby(action)));
    }

    pub fn act(&mut self, app: App, action: u32, body: &[u8]) {
        assert!(self.send(app, &game(action, body)));
    }

    pub fn walk(&mut self, app: App, xs: &[f64]) {
        self.act(app, MOVE, &batch(xs));
    }

    pub fn start(&mut self, owner: App) {
        self.ask(owner, Lobby::CStartRun(pb::Start::default()));
    }

    pub fn end(&mut self, owner: App) {
        self.ask(owner, Lobby::CRunOver(pb::Nothing {}));
    }

    /// Drops what these have been sent, and leaves the room quiet.
    pub fn hush(&mut self, apps: &[App]) {
        self.0.advance(Duration::from_millis(500));
        apps.iter().for_each(|app| drop(self.0.received(app.0)));
    }

    /// The envelopes that reach an app within the longest wait.
    pub fn received(&mut self, app: App) -> Vec<Vec<u8>> {
        self.0.advance(Duration::from_millis(250));
        self.0.received(app.0)
    }

    /// The lobby actions among them.
    pub fn lobby_actions(&mut self, app: App) -> Vec<Lobby> {
        let read = |envelope: &Vec<u8>| match pb::Envelope::decode(&envelope[..]).unwrap().kind? {
            Kind::Lobby(action) => action.lobby,
            Kind::Game(_) => None,
        };
        self.received(app).iter().filter_map(read).collect()
    }

    /// All of them in short, one line a message.
    pub fn heard(&mut self, app: App) -> Vec<String> {
        self.received(app).iter().map(|envelope| describe(envelope)).collect()
    }
}

pub fn user(id: &str) -> User {
    User { id: id.into(), name: id.into(), privileged: false }
}

/// Movement reads `ann@100x2` for two frames from x = 100, and `ann@100` for a position.
pub fn describe(envelope: &[u8]) -> String {
    match (game_action(envelope), pb::Envelope::decode(envelope).unwrap().kind) {
        (Some((PLAYER_MOVES, body)), _) => {
            let entry = |batch: &CompactPlayerFrames| match batch.arm_r.len() {
                0 => format!("{}@{}", batch.user_id(), batch.x_init()),
                frames => format!("{}@{}x{frames}", batch.user_id(), batch.x_init()),
            };
            let moves = PlayerMoves::decode(body).unwrap();
            moves.user_frames.iter().map(entry).collect::<Vec<_>>().join(" ")
        }
        (_, Some(Kind::Game(pb::GameAction { game: Some(Game::SChat(chat)) }))) => {
            format!("{}: {}", chat.name, chat.message)
        }
        (Some((action, _)), _) => format!("action {action}"),
        (_, Some(Kind::Lobby(pb::LobbyAction { lobby: Some(action) }))) => {
            format!("{action:?}").split('(').next().unwrap().to_owned()
        }
        _ => panic!("an envelope with no action: {envelope:?}"),
    }
}
