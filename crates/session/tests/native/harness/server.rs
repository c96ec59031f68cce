use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use thinwire_native::wire::{
    Capabilities, ClientMessage, CloseCode, Op, Refusal, RefusalCode, ResumeToken, ServerMessage,
    Settings, Welcome,
};
use thinwire_native::{Effect, GameSpec, GameText, NativeRoom, Request, Role, Save, StartOptions};
use thinwire_rollback::{
    Action, Fault, Frame, Holds, PlayerId, Report, Runner, SimulationRequest, Step, frame_at,
};
use thinwire_rooms::{ClientId, Control, TestHarness, User, earliest};

use super::{Checksum, OutcomeStore, ms, rules_for};

/// One room, with the game thread and the store that a server would give it.
pub struct Server {
    pub harness: TestHarness<NativeRoom>,
    /// Every frame that is final, with the state after it.
    pub history: Vec<(Step, Checksum)>,
    /// How long the game takes to answer.
    pub game_lag: Duration,
    /// What it says that a frame costs. With none, it is sent each frame as that becomes final.
    pub cpu_per_frame: Option<Duration>,
    pub stored: Option<Vec<u8>>,
    pub outcomes: OutcomeStore,
    /// The effects that are neither for the game nor for the store.
    pub effects: Vec<Effect>,
    /// The operator's limits, from the next restore on.
    pub max_holds: Holds,
    pub is_down: bool,
    pub is_game_loaded: bool,
    runner: Runner,
    reports: VecDeque<(Instant, Result<Report, Fault>)>,
    /// Those whom [`Server::wait`] keeps from falling silent.
    pinging: Vec<ClientId>,
    entropy: u64,
}

/// A seated client whose messages the test writes.
#[derive(Debug)]
pub struct Member {
    pub client: ClientId,
    pub player: PlayerId,
    pub welcome: Welcome,
    /// What came before and after the welcome, at once.
    pub greeting: Vec<ServerMessage<'static>>,
    name: String,
    stamp: Frame,
}

pub fn user(name: &str) -> User {
    User { id: format!("id-{name}"), name: name.into(), privileged: false }
}

impl Server {
    pub fn new(declaration: &str) -> Self {
        Self::with(declaration, Settings::default()).unwrap()
    }

    pub fn with(declaration: &str, settings: Settings) -> Result<Self, Refusal> {
        Self::with_source(declaration, None, settings)
    }

    /// The source is only looked at. The declaration chooses the rules that run.
    pub fn with_source(
        declaration: &str,
        source: Option<&str>,
        settings: Settings,
    ) -> Result<Self, Refusal> {
        let (declaration, source) = (declaration.into(), source.map(Into::into));
        let text = GameText { name: "test".into(), declaration, source };
        let (now, game) = (Instant::now(), Arc::new(GameSpec::new(text).unwrap()));
        let (options, runner) = (StartOptions::new(now, 1), Runner::new(rules_for(&game)));
        Ok(Self {
            harness: TestHarness::new(
                now,
                NativeRoom::new(now, "CODE".into(), game, settings, &Default::default(), options)?,
            ),
            history: Vec::new(),
            game_lag: Duration::ZERO,
            cpu_per_frame: None,
            stored: None,
            outcomes: OutcomeStore::default(),
            effects: Vec::new(),
            max_holds: Holds::LONGEST,
            is_down: false,
            is_game_loaded: false,
            runner,
            reports: VecDeque::new(),
            pinging: Vec::new(),
            entropy: 1,
        })
    }

    /// The oldest frame still open, by the room's clock.
    pub fn oldest_open_frame(&self) -> Frame {
        let (room, now) = (&self.harness.room, self.harness.now);
        let frame_rate = room.game().declaration().frame_rate;
        frame_at(room.time(now), frame_rate).saturating_sub(frame_rate.div_ceil(2).into())
    }

    /// The first frame that the game has not run. Without batches, that is the oldest still open.
    pub fn horizon(&self) -> Frame {
        self.history.len() as Frame
    }

    /// The present, at 30 frames a second.
    pub fn present(&self) -> Frame {
        self.horizon() + 15
    }

    pub fn state(&self, frame: Frame) -> Checksum {
        frame.checked_sub(1).map(|last| self.history[last as usize].1).unwrap_or_default()
    }

    /// What a player has done on final frames.
    pub fn actions(&self, player: PlayerId) -> impl Iterator<Item = (Frame, &Action)> {
        let events = self.history.iter().flat_map(|(step, _)| &step.events);
        events.filter(move |event| event.player == player).map(|event| (event.frame, &event.action))
    }

    pub fn input_on(&self, frame: Frame, player: PlayerId) -> &[u8] {
        &self.history[frame as usize].0.players[&player].input
    }

    pub fn deadline(&self) -> Option<Instant> {
        let report = self.reports.front().map(|(due, _)| *due);
        earliest(earliest(self.harness.deadline(), self.outcomes.deadline()), report)
            .filter(|_| !self.is_down)
    }

    pub fn advance_to(&mut self, end: Instant) {
        while let Some(next) = self.deadline().filter(|next| *next <= end) {
            self.harness.advance(next.saturating_duration_since(self.harness.now));
            self.serve_effects();
        }
        self.harness.now = end;
    }

    /// Lets time pass, while the members ping.
    pub fn wait(&mut self, duration: Duration) {
        let end = self.harness.now + duration;
        while self.harness.now + ms(2000) < end {
            self.advance_to(self.harness.now + ms(2000));
            for client in self.pinging.clone() {
                self.play(client, ClientMessage::Ping(0).encode());
            }
        }
        self.advance_to(end);
    }

    pub fn request(&mut self, client: ClientId, request: Request) -> Result<(), Refusal> {
        let answer = self.harness.request(client, request);
        self.serve_effects();
        answer
    }

    pub fn play(&mut self, client: ClientId, bytes: Vec<u8>) {
        // Only a room that has finished refuses a message.
        let _ = self.request(client, Request::Play(bytes.into()));
    }

    pub fn control(&mut self, control: Control) {
        self.harness.control(control);
        self.serve_effects();
    }

    pub fn disconnect(&mut self, client: ClientId) {
        self.pinging.retain(|other| *other != client);
        self.harness.disconnect(client);
        self.serve_effects();
    }

    /// Starts a new process on whatever the store holds.
    pub fn restore(&mut self) {
        let save = Save::from_bytes(self.stored.as_ref().expect("the room was saved")).unwrap();
        let now = self.harness.now;
        let options =
            StartOptions { max_holds: self.max_holds, ..StartOptions::new(now, self.entropy()) };
        let room = NativeRoom::restore(now, save, self.harness.room.game().clone(), options);
        self.harness = TestHarness::new(now, room.unwrap());
        self.runner = Runner::new(rules_for(self.harness.room.game()));
        self.outcomes.crash();
        (self.reports, self.pinging, self.is_down, self.is_game_loaded) = Default::default();
        self.advance_to(now);
    }

    pub fn join_request(&mut self, name: &str, role: Role, password: &str) -> Request {
        let key = u128::from(self.entropy()).to_be_bytes();
        Request::Join {
            user: user(name),
            role,
            password: password.into(),
            key,
            former_key: None,
            saved: None,
            capabilities: Capabilities::default(),
        }
    }

    pub fn join(&mut self, name: &str) -> Member {
        self.join_as(name, Role::Player, "").unwrap()
    }

    pub fn join_as(
        &mut self,
        name: &str,
        role: Role,
        password: &str,
    ) -> Result<Member, RefusalCode> {
        let request = self.join_request(name, role, password);
        self.seat(name, request)
    }

    /// Joins as a page that was reloaded, and remembers its seat's key.
    pub fn reload(&mut self, member: &Member) -> Result<Member, RefusalCode> {
        let mut request = self.join_request(&member.name, Role::Player, "");
        if let Request::Join { former_key, .. } = &mut request {
            *former_key = Some(member.welcome.key.clone());
        }
        self.seat(&member.name, request)
    }

    /// Resumes as a client that has heard nothing since its welcome.
    pub fn resume(&mut self, member: &Member) -> Result<Member, RefusalCode> {
        self.resume_with(&member.name, member.token())
    }

    pub fn resume_with(&mut self, name: &str, token: ResumeToken) -> Result<Member, RefusalCode> {
        self.seat(
            name,
            Request::Resume { user: user(name), token, capabilities: Capabilities::default() },
        )
    }

    pub fn send(&mut self, member: &Member, message: ClientMessage) {
        self.play(member.client, message.encode());
    }

    pub fn ask(&mut self, member: &Member, op: Op) {
        self.send(member, ClientMessage::Request(op));
    }

    pub fn input(&mut self, member: &mut Member, frame: Frame, input: &[u8]) {
        let stamp = member.stamp(frame);
        self.send(member, ClientMessage::Input { stamp, input });
    }

    pub fn command(&mut self, member: &mut Member, frame: Frame, index: u32, argument: &str) {
        let stamp = member.stamp(frame);
        self.send(member, ClientMessage::Command { stamp, index, argument });
    }

    /// All that has been written to a client since the last call.
    pub fn received(&mut self, client: ClientId) -> Vec<ServerMessage<'static>> {
        let messages = self.harness.received(client).into_iter();
        messages.map(|bytes| ServerMessage::decode(bytes.leak()).unwrap()).collect()
    }

    /// The same once prompt messages have had time to go out, without the periodic ones.
    pub fn news(&mut self, member: &Member) -> Vec<ServerMessage<'static>> {
        use ServerMessage::{Ack, Notice, Pong};
        self.wait(ms(4));
        let mut messages = self.received(member.client);
        messages.retain(|message| !matches!(message, Ack(_) | Notice { .. } | Pong { .. }));
        messages
    }

    /// The code of the `Close` that has ended a member's connection.
    pub fn close_code(&mut self, member: &Member) -> Option<CloseCode> {
        let Some(ServerMessage::Close(closing)) = self.news(member).pop() else { return None };
        assert_eq!(self.harness.closed(member.client), Some(closing.frame()));
        Some(closing.code)
    }

    pub fn seat(&mut self, name: &str, request: Request) -> Result<Member, RefusalCode> {
        let client = self.harness.connect();
        self.request(client, request).map_err(|refusal| refusal.code)?;
        self.pinging.push(client);
        self.wait(ms(4));
        let greeting = self.received(client);
        let welcome = greeting.iter().find_map(|message| match message {
            ServerMessage::Welcome(welcome) => Some(Welcome::clone(welcome)),
            _ => None,
        });
        let welcome = welcome.expect("a seat comes with a welcome");
        Ok(Member {
            client,
            player: welcome.player,
            welcome,
            greeting,
            name: name.into(),
            stamp: 0,
        })
    }

    fn serve_effects(&mut self) {
        loop {
            for effect in std::mem::take(&mut self.harness.effects) {
                match effect {
                    Effect::Game(orders) => orders.into_iter().for_each(|order| self.run(order)),
                    Effect::Save(save) => {
                        self.stored = Some(save.to_bytes());
                        self.outcomes.handle_stored(self.harness.now, &save);
                    }
                    Effect::Departure { user, is_settled } => {
                        self.outcomes.depart(user, is_settled)
                    }
                    Effect::DeleteSave => self.stored = None,
                    effect => self.effects.push(effect),
                }
            }
            let now = self.harness.now;
            if let Some(number) = self.outcomes.poll(now) {
                self.harness.request(ClientId(0), Request::Applied(number)).unwrap();
                continue;
            }
            let Some((_, report)) = self.reports.pop_front_if(|(due, _)| *due <= now) else {
                return;
            };
            self.harness.report(report);
        }
    }

    fn run(&mut self, order: SimulationRequest) {
        match &order {
            SimulationRequest::Step(step) => {
                assert_eq!(step.frame, self.horizon(), "frames are run in order");
                self.history.push((step.clone(), self.state(step.frame).after(step)));
            }
            // A restored room starts with a report of the frame that it has gone back to.
            SimulationRequest::Report { frame, .. } => self.history.truncate(*frame as usize),
            SimulationRequest::Start { .. } => self.is_game_loaded = true,
            SimulationRequest::Stop => self.is_game_loaded = false,
        }
        let due = self.harness.now + self.game_lag;
        let measured = |report| Report { cpu_per_frame: self.cpu_per_frame, ..report };
        self.reports.extend(
            self.runner.run_keeping_outcomes(order).map(|report| (due, report.map(measured))),
        );
    }

    fn entropy(&mut self) -> u64 {
        self.entropy += 1;
        self.entropy
    }
}

impl Member {
    pub fn token(&self) -> ResumeToken {
        let Welcome { room, player, key, epoch, heard, received, .. } = self.welcome.clone();
        ResumeToken { room: room.code, player, key, epoch, confirmed: received, heard }
    }

    fn stamp(&mut self, frame: Frame) -> i64 {
        frame.wrapping_sub(std::mem::replace(&mut self.stamp, frame)) as i64
    }
}
