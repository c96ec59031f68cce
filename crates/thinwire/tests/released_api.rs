//! The public API of `thinwire` and `thinwire-client` as release 4c872d6 had it.
//!
//! The compiler is the test: nothing here runs. If this file stops compiling, so does some program
//! that was written against the release. Change the crate, and not this file.

#![allow(dead_code)]

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::hash::Hash;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use thinwire::{Running, Server};
use thinwire_client::{
    Channel, Client, CloseCode, Closing, Declaration, DeclarationError, Directory, EncodeError,
    Error, Event, Failure, Fault, Frame, Game, GameEntry, GameKind, GameRules, GoneReason,
    InputError, Kind, Loader, Login, MemberInfo, NoRules, Participant, Play, PlayerId, Random,
    Refusal, RefusalCode, Rejection, Room, RoomEntry, RoomInfo, Schema, Script, SendError, SendId,
    Settings, Stats, Target, Tick, Update, UserInfo,
};

/// Builds each struct from all of its fields, so a new, removed or retyped field is an error.
macro_rules! exhaustive_structs {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {
        $(const _: fn($($type),*) -> $name = |$($field),*| $name { $($field),* };)*
    };
}

exhaustive_structs! {
    Channel { name: String, kind: Kind }
    Closing { code: CloseCode, message: String, resume: bool }
    Declaration { title: Option<String>, max_players: u32, frame_rate: u32, play: Play }
    DeclarationError { field: String, problem: String }
    Directory { games: Vec<GameEntry>, rooms: Vec<RoomEntry> }
    Fault { message: String, file: Option<String>, line: Option<u32> }
    NoRules {}
    Refusal { code: RefusalCode, message: String }
    Script {}
    Settings {
        title: Option<String>,
        password: Option<String>,
        max_players: Option<u32>,
        locked: Option<bool>,
        unlisted: Option<bool>
    }
    UserInfo { id: String, name: String }
}

/// Requires a value to have a type.
fn is<T>(_: T) {}

/// No match here has a wildcard, so a new variant or field is an error.
fn exhaustive_enums(login: Login, target: Target, game: GameKind, kind: Kind, update: Update) {
    match login {
        Login::Token { token } => is::<String>(token),
        Login::Account { account, password } => is::<[String; 2]>([account, password]),
        Login::Guest { guest } => is::<String>(guest),
    }
    match target {
        Target::Others | Target::Owner => {}
        Target::Player(player) => is::<u32>(player),
    }
    let (GameKind::Rollback | GameKind::Relay | GameKind::Other) = game;
    match kind {
        Kind::Position(step) => is::<f64>(step),
        Kind::Angle(steps) => is::<u32>(steps),
        Kind::Flag | Kind::Stable => {}
    }
    match update {
        Update::Frames(values) => is::<Vec<f64>>(values),
        Update::Position(position) => is::<[f64; 3]>(position),
    }
}

fn exhaustive_errors(encode: EncodeError, input: InputError) {
    match encode {
        EncodeError::Value { channel, value } => is::<(String, f64)>((channel, value)),
        EncodeError::FrameCount(count) => is::<usize>(count),
        EncodeError::Shape { values, channels } => is::<[usize; 2]>([values, channels]),
    }
    match input {
        InputError::Unknown(field) => is::<String>(field),
        InputError::Value { field, expected } => is::<[String; 2]>([field, expected]),
    }
}

/// The types inside `Play` were not exported, so a program can only read their fields.
fn play(play: Play) {
    match play {
        Play::Rollback(it) => {
            is::<(u64, u64, Option<usize>)>((
                it.max_lateness,
                it.input_delay,
                it.command_index(""),
            ));
            is::<Vec<&str>>(it.input.names().collect());
            let command = &it.commands[0];
            is::<(&Arc<str>, u8, usize)>((&command.name, command.per_frame, command.max_bytes));
        }
        Play::Relay(it) => is::<(Value, u32, f64)>((it.motion, it.batch, it.view)),
    }
}

/// These structs may gain fields, and must keep the ones that they had.
macro_rules! open_structs {
    ($($name:ty { $($field:ident: $type:ty),* })*) => {
        $($(const _: fn(&$name) -> &$type = |it| &it.$field;)*)*
    };
}

open_structs! {
    GameEntry { name: String, title: String, kind: GameKind, max_players: u32 }
    MemberInfo { player: u32, name: String, user: String, spectator: bool, away: bool }
    Participant<bool> { id: u32, name: Arc<str>, user: Arc<str>, input: bool }
    RoomEntry { room: RoomInfo, players: u32, spectators: u32 }
    RoomInfo { code: String, game: String, title: String, max_players: u32 }
    RoomInfo { password: bool, locked: bool, unlisted: bool }
    Stats { round_trip: Option<Duration>, rollback_frames: u64, hashes_checked: u64 }
    Stats { packets_sent: u64, packets_received: u64, bytes_sent: u64, bytes_received: u64 }
    Tick<Minimal> { frame: u64, dt: f64, random: Random }
    Tick<Minimal> { players: Vec<Participant<bool>>, commands: Vec<(u32, String)> }
}

/// These enums may gain variants, and must keep the ones that they had.
fn open_enums(id: SendId, text: fn() -> String) {
    use {CloseCode as C, GoneReason as G, RefusalCode as R, Rejection as J, SendError as S};

    is([C::Version, C::Login, C::Malformed, C::Flood, C::Left, C::Kicked, C::Banned, C::Replaced]);
    is([C::Closed, C::Fault, C::Ahead, C::Silent, C::Restart, C::Lost, C::Other]);
    is([G::Left, G::Kicked, G::Banned, G::Timeout, G::Error, G::Unknown]);
    is([R::NoGame, R::NoRoom, R::NoSeat, R::Full, R::Locked, R::Password, R::Banned]);
    is([R::NotOwner, R::Invalid, R::Limit, R::Unavailable, R::Other]);
    is([J::TooLate, J::NoRoom, J::NoPlayer, J::TooFast, J::Other]);
    is([Failure::Refused(J::Other), Failure::Undone, Failure::Unconfirmed]);
    is([S::NoSeat, S::NotConnected, S::Spectator, S::WrongKind, S::Busy]);
    is([S::UnknownCommand(text()), S::Value(text())]);
    is::<fn(InputError) -> S>(S::Input);
    is::<fn(EncodeError) -> S>(S::Motion);
    is(S::Malformed);
    is::<fn(String) -> Error>(Error::Address);
    is::<fn(Refusal) -> Error>(Error::Refused);
    is::<fn(Closing) -> Error>(Error::Closed);

    // The variants themselves were exhaustive, so they cannot gain fields.
    is::<fn(MemberInfo) -> Event>(Event::Member);
    is::<fn(Refusal) -> Event>(Event::Refused);
    is::<fn(Closing) -> Event>(Event::Interrupted);
    is([
        Event::Gone { player: 1, reason: G::Left },
        Event::Changed,
        Event::Message { from: 1, value: Value::Null },
        Event::Chat { from: 1, name: text(), text: text() },
        Event::Motion { player: 1, update: Update::Frames(Vec::new()) },
        Event::Input { player: 1, frame: 0, packed: Vec::<u8>::new() },
        Event::Failed { id, failure: Failure::Undone },
        Event::Desync { frame: 0 },
        Event::Resumed { missed: false },
    ]);
}

/// Implements only what `Game` required, so a new item without a default is an error.
struct Minimal;

impl thinwire::Game for Minimal {
    const DECLARATION: &str = "{}";

    type State = u32;
    type Input = bool;
    type Command = String;

    fn setup(&self, random: &mut thinwire::Random) -> u32 {
        is::<[Random; 2]>([Random::for_frame(0, 0), Random::for_setup(0)]);
        is::<f64>(random.fraction());
        random.below(1)
    }

    fn step(&self, state: &mut u32, tick: &mut thinwire::Tick<Self>) {
        is::<(thinwire::Frame, Frame)>((0u64, 0u64));
        is::<(thinwire::PlayerId, PlayerId)>((0u32, 0u32));
        is::<&[thinwire::Participant<bool>]>(&tick.players);
        Game::join(self, state, 1, tick);
        Game::leave(self, state, 1, tick);
    }
}

async fn server() -> Result<(), thinwire::Error> {
    is::<fn() -> ExitCode>(thinwire::main);
    let running: Running = Server::new().set("", "").game("", Minimal).start().await?;
    is::<&str>(running.url());
    running.stop().await;
    running.finished().await;
    Ok(())
}

async fn client() -> Result<(), Error> {
    is::<[Login; 3]>([Login::guest(""), Login::account("", ""), Login::token("")]);
    is::<Client>(Client::connect_trusting("", Login::guest(""), b"").await?);
    let client: Client = Client::connect("", Login::guest("")).await?;
    is::<(&UserInfo, &str)>((client.user(), client.token()));
    is::<Directory>(client.list(Some("")).await?);
    is::<Room>(client.join("", NoRules).await?);
    is::<Room<Script>>(client.create("", Settings::default(), Script).await?);
    is::<Room>(client.enter("", Some(""), NoRules).await?);
    is::<Room>(client.spectate("", Some(""), NoRules).await?);
    Ok(())
}

async fn room<R: Loader>(mut room: Room<R>) {
    is::<Result<Event, Closing>>(room.next_event().await);
    is::<Result<Option<Event>, Closing>>(room.try_event());
    is::<(u32, u32, bool, f64)>((room.me(), room.owner(), room.is_connected(), room.clock()));
    is::<(&RoomInfo, &BTreeMap<u32, MemberInfo>)>((room.info(), room.members()));
    is::<(&Declaration, Option<&Schema>, Stats)>((room.declaration(), room.schema(), room.stats()));
    is::<Vec<(u32, &[f64])>>(room.others().collect());
    is::<[Result<SendId, SendError>; 3]>([
        room.command("", ()),
        room.send(Target::Others, ()),
        room.chat(""),
    ]);
    is::<[Result<(), SendError>; 5]>([
        room.set_input(()),
        room.push_motion(&[0.0]),
        room.configure(Settings::default()),
        room.kick(1),
        room.ban(1),
    ]);
    room.leave().await;
}

fn rules(mut rust: Room<GameRules<Minimal>>, mut script: Room<Script>, schema: &Schema) {
    is::<Result<GameRules<Minimal>, DeclarationError>>(GameRules::new(Minimal));
    is::<Result<&u32, Fault>>(rust.state());
    is::<Result<(u64, &u32), Fault>>(rust.final_state());
    is::<Result<Value, Fault>>(script.state());
    is::<Result<(u64, Value), Fault>>(script.final_state());
    is::<Result<Declaration, DeclarationError>>(Declaration::parse(""));
    is::<Result<Declaration, DeclarationError>>(Declaration::from_server(&Value::Null));
    is::<(&[Channel], Value)>((schema.channels(), schema.to_json()));
    is::<[Option<Schema>; 2]>([
        Schema::new([("", Kind::Flag)]).ok(),
        Schema::from_json(&Value::Null).ok(),
    ]);
    is::<Fault>(Fault::new(""));
    is::<Refusal>(Refusal::new(RefusalCode::Other, ""));
    is::<Closing>(Closing::new(CloseCode::Other, ""));
}

/// Requires each type after the colon to have the bounds before it.
macro_rules! implement {
    ($([$($bounds:tt)+]: $($type:ty),+;)*) => {
        $(const _: () = {
            const fn check<T: $($bounds)+>() {}
            $(check::<$type>();)+
        };)*
    };
}

implement! {
    [Clone + Debug + PartialEq + Send + Sync]:
        Channel, Declaration, EncodeError, Event, Kind, Play, Schema, SendError, Update;
    [Clone + Debug + Eq + Send + Sync]: DeclarationError, Error, Failure, InputError, Stats, Target;
    [Clone + Debug + Eq + Send + Sync + Serialize + DeserializeOwned]:
        CloseCode, Closing, Directory, Fault, GameEntry, GameKind, GoneReason, Login, MemberInfo,
        Refusal, RefusalCode, Rejection, RoomEntry, RoomInfo, Settings, UserInfo;
    [Copy]:
        CloseCode, Failure, GameKind, GoneReason, Kind, NoRules, RefusalCode, Rejection, Script,
        Stats, Target;
    [Copy + Debug + Hash + Ord]: SendId;
    [Clone + Debug + Send + Sync]: Client, Participant<bool>, Random;
    [Clone + Loader]: GameRules<Minimal>, NoRules, Script;
    [Debug + Send]: Room, Room<GameRules<Minimal>>;
    [Default]: Directory, Server, Settings, Stats;
    [Send + Sync]: Running, Server;
    [From<Closing> + From<Refusal>]: Error;
    [std::error::Error + Send + Sync]:
        Closing, DeclarationError, EncodeError, Error, Failure, Fault, InputError, Refusal,
        Rejection, SendError, thinwire::Error;
}
