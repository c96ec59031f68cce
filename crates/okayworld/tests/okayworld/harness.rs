//! A real instance and real outboxes, with a game that writes down what it is told.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::value::RawValue;
use serde_json::{Value, json};
use thinwire_okayworld::{
    ClientMessage, Effect, EntryError, Instance, PlaysetLimits, Request, Settings, World, parse,
};
use thinwire_rollback::{
    Action, Digest, Fault, Options, Report, Rules, Runner, Simulation, SimulationRequest, Step,
};
use thinwire_rooms::{ClientId, TestHarness, User};

/// Its state is a word for each event but inputs. Its hash is the number of frames that it has run.
#[derive(Default)]
struct Diary {
    words: String,
    frames: u32,
}

impl Rules for Diary {
    fn start(
        &self,
        _: u32,
        _: &Options,
        state: Option<&str>,
    ) -> Result<Box<dyn Simulation>, Fault> {
        let mut diary = Self::default();
        diary.load(state.unwrap())?;
        Ok(Box::new(diary))
    }
}

impl Simulation for Diary {
    fn step(&mut self, step: &Step) -> Result<(), Fault> {
        self.frames += 1;
        for event in &step.events {
            self.words += &match &event.action {
                Action::Join { name, .. } => format!("+{name} "),
                Action::Command { name, .. } if &**name == "fail" => {
                    return Err(Fault::new("boom"));
                }
                Action::Command { serial, .. } => format!("{}:{serial} ", event.player),
                Action::Saved(_) | Action::Owner | Action::Input(_) => continue,
                Action::Leave => format!("-{} ", event.player),
            };
        }
        Ok(())
    }

    fn save(&mut self) -> Result<String, Fault> {
        Ok(json!(self.words).to_string())
    }

    fn load(&mut self, state: &str) -> Result<(), Fault> {
        self.words = serde_json::from_str(state).unwrap_or_else(|_| "handwritten ".into());
        Ok(())
    }

    fn hash(&mut self) -> Result<Option<Digest>, Fault> {
        Ok(Some(Digest::Word(self.frames)))
    }
}

pub fn world(state: &str) -> World {
    World::new("diary".into(), serde_json::from_str::<&RawValue>(state).unwrap())
}

pub struct Table {
    pub harness: TestHarness<Instance>,
    /// While set, the game does nothing and its orders pile up.
    pub stuck: bool,
    pub saves: Vec<World>,
    pub dumps: Vec<World>,
    pub released: Vec<u32>,
    pub faults: Vec<Fault>,
    orders: VecDeque<SimulationRequest>,
    runner: Runner,
    started: Instant,
}

impl Table {
    pub fn new() -> Self {
        Self::with(world(r#""""#), Settings::default())
    }

    pub fn with(world: World, settings: Settings) -> Self {
        let commands = [("fire", 2), ("fail", 1), ("spam", u32::MAX)];
        let commands = commands.map(|(name, limit)| (name.to_owned(), limit)).into();
        let limits = PlaysetLimits { commands, input: 4, argument: 1000 };
        let now = Instant::now();
        let instance = Instance::new(now, "den".into(), world, limits, Arc::new(settings));
        Self {
            harness: TestHarness::new(now, instance),
            stuck: false,
            saves: Vec::new(),
            dumps: Vec::new(),
            released: Vec::new(),
            faults: Vec::new(),
            orders: VecDeque::new(),
            runner: Runner::new(Arc::new(Diary::default())),
            started: now,
        }
    }

    pub fn request(&mut self, client: ClientId, request: Request) -> Result<(), EntryError> {
        let answer = self.harness.request(client, request);
        self.serve();
        answer
    }

    /// Logs in after a password check of `millis`.
    pub fn login(&mut self, name: &str, millis: u64) -> Result<ClientId, EntryError> {
        let client = self.harness.connect();
        let user = User { id: format!("id-{name}"), name: name.into(), privileged: false };
        let elapsed = Duration::from_millis(millis);
        self.request(client, Request::Login { user, elapsed }).map(|()| client)
    }

    pub fn enter(&mut self, client: ClientId, controller: u32) -> Result<(), EntryError> {
        self.request(client, Request::Enter { controller, config: "red".into() })
    }

    pub fn join(&mut self, name: &str, controller: u32) -> ClientId {
        let client = self.login(name, 0).unwrap();
        self.enter(client, controller).unwrap();
        client
    }

    /// Controllers 1 and 2, who connect on frame 16 and have read all that came of it. The horizon
    /// is still at frame 1.
    pub fn pair() -> (Self, ClientId, ClientId) {
        let mut table = Self::new();
        let clients = [table.join("ann", 1), table.join("bob", 2)];
        table.wait(10);
        clients.into_iter().for_each(|client| drop(table.read(client)));
        (table, clients[0], clients[1])
    }

    pub fn send(&mut self, client: ClientId, message: impl ToString) {
        for message in parse(message.to_string().as_bytes()).unwrap() {
            let ClientMessage::Play(play) = message else {
                panic!("not for an instance: {message:?}")
            };
            self.request(client, Request::Play(play)).unwrap();
        }
    }

    pub fn disconnect(&mut self, client: ClientId) {
        self.harness.disconnect(client);
        self.serve();
    }

    pub fn wait(&mut self, millis: u64) {
        for _ in 0..millis {
            self.serve();
            self.harness.advance(Duration::from_millis(1));
        }
        self.serve();
    }

    /// Waits until the horizon of a world that started at frame 1 has just reached `frame`.
    pub fn wait_for_horizon(&mut self, frame: u64) {
        let elapsed = (self.harness.now - self.started).as_millis() as u64;
        self.wait((frame - 1) * 1000 / 30 + 1 - elapsed);
    }

    /// The messages that have reached a client since the last call.
    pub fn read(&mut self, client: ClientId) -> Vec<Value> {
        let messages = self.harness.received(client);
        messages.iter().map(|bytes| serde_json::from_slice(bytes).unwrap()).collect()
    }

    /// Those of one kind, once prompt messages have had time to arrive.
    pub fn read_kind(&mut self, client: ClientId, kind: &str) -> Vec<Value> {
        self.wait(4);
        self.read(client).into_iter().filter(|message| message["k"] == kind).collect()
    }

    /// The `E` with which a client was closed.
    pub fn error(&mut self, client: ClientId) -> String {
        self.wait(4);
        assert!(self.harness.closed(client).is_some(), "the client is still connected");
        let last = self.read(client).pop().unwrap();
        assert_eq!(last["k"], "E");
        last["e"].as_str().unwrap().to_owned()
    }

    /// Does the server's part, until the instance wants nothing more.
    pub fn serve(&mut self) {
        loop {
            if !self.harness.effects.is_empty() {
                match self.harness.effects.remove(0) {
                    Effect::Game(orders) => self.orders.extend(orders),
                    Effect::Save(world) => self.saves.push(World::decode(&world.encode()).unwrap()),
                    Effect::Dump(world) => self.dumps.push(world),
                    Effect::Released { controller, .. } => self.released.push(controller),
                    Effect::Fault(fault) => self.faults.push(fault),
                    Effect::Chat(line) => {
                        self.harness.request(ClientId(0), Request::Chat(line)).unwrap();
                    }
                }
            } else if let Some(order) = self.orders.pop_front_if(|_| !self.stuck) {
                let Some(report) = self.runner.run(order) else { continue };
                // So cheap a game gets its frames in the largest batches.
                let cpu_per_frame = Some(Duration::ZERO);
                self.harness.report(report.map(|report| Report { cpu_per_frame, ..report }));
            } else {
                return;
            }
        }
    }
}

pub fn input(frame: u64, input: &str) -> Value {
    json!({ "k": "f", "f": frame, "i": input })
}

pub fn command(frame: u64, name: &str, serial: u32) -> Value {
    json!({ "k": "o", "f": frame, "o": name, "a": "", "s": serial })
}

/// Each message's `k`, joined.
pub fn kinds(messages: &[Value]) -> String {
    messages.iter().map(|message| message["k"].as_str().unwrap()).collect()
}
