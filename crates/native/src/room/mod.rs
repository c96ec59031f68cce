//! A native room. This file holds its life from start to end; `members` has its comings and
//! goings, `messages` what seated clients send, and `rollback` and `relay` the two kinds of play.

mod api;
mod log;
mod members;
mod messages;
mod relay;
mod rollback;
mod save;
mod seat;

use std::sync::Arc;
use std::time::{Duration, Instant};

use thinwire_rollback::{Fault, Pace, Play, PlayerId, Report, Timeline};
use thinwire_rooms::{
    ClientId, Control, Drain, JoinPolicy, Listing, Output, Room, WriteHooks, earliest,
};

pub use self::api::{DesyncReport, Effect, LateCounts, Launch, Record, Request, Role};
use self::log::{Audience, Log};
use self::relay::RelayPlay;
use self::rollback::RollbackPlay;
pub use self::save::{Save, SaveError};
use self::seat::Roster;
use super::GameSpec;
use super::wire::{self, CloseCode, Closing, Refusal, RefusalCode, ServerMessage, Settings};

/// One timer serves saves, acks and every timeout, so that a room of any size wakes once for them.
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

/// How long a new room waits for its first member.
const FIRST_JOIN_WAIT: Duration = Duration::from_secs(10);

type Out = Output<Effect>;

enum Mode {
    Rollback(Box<RollbackPlay>),
    Relay(RelayPlay),
}

/// A room of the native dialect, of either kind.
pub struct NativeRoom {
    code: String,
    game: Arc<GameSpec>,
    title: String,
    unlisted: bool,
    roster: Roster,
    /// 0 until someone has joined.
    owner: PlayerId,
    /// The number of the latest seat.
    last_player: PlayerId,
    log: Log,
    mode: Mode,
    seed: u32,
    epoch: u32,
    /// The epochs that led to this one by hand-overs, with nothing lost.
    continues: Vec<u32>,
    started: Instant,
    next_sweep: Instant,
    /// Whether a save would differ from the last one.
    unsaved: bool,
    draining: Option<Draining>,
    finished: bool,
}

struct Draining {
    since: Instant,
    timetable: Drain,
    next_notice: Instant,
}

impl NativeRoom {
    /// A new, empty room, which clients know by `code`. It ends unless someone soon joins it.
    pub fn new(
        now: Instant,
        code: String,
        game: Arc<GameSpec>,
        settings: Settings,
        launch: Launch,
    ) -> Result<Self, Refusal> {
        let seed = (launch.entropy >> 32) as u32;
        let timeline = |pace| Timeline::new(pace, seed);
        let mode = Mode::new(now, &game, Duration::ZERO, seed, launch, timeline);
        let mut room = Self::empty(now, code, game, mode, seed, launch);
        room.configure(settings)?;
        if let Mode::Rollback(play) = &mut room.mode {
            play.timeline.resume(now);
        }
        Ok(room)
    }

    /// The version of the game that it plays.
    pub fn game(&self) -> &Arc<GameSpec> {
        &self.game
    }

    fn empty(
        now: Instant,
        code: String,
        game: Arc<GameSpec>,
        mode: Mode,
        seed: u32,
        launch: Launch,
    ) -> Self {
        let entry = game.entry();
        let policy =
            JoinPolicy { capacity: entry.max_players, password: String::new(), locked: false };
        Self {
            code,
            game,
            title: entry.title,
            unlisted: false,
            roster: Roster::new(policy),
            owner: 0,
            last_player: 0,
            log: Log::default(),
            mode,
            seed,
            epoch: launch.entropy as u32,
            continues: Vec::new(),
            started: now,
            next_sweep: now,
            unsaved: false,
            draining: None,
            finished: false,
        }
    }

    fn time(&self, now: Instant) -> Duration {
        match &self.mode {
            Mode::Rollback(play) => play.timeline.time(now),
            Mode::Relay(play) => play.time(now),
        }
    }

    /// Wraps every event: frames are closed before it, and an empty room is closed after it.
    fn turn<T>(
        &mut self,
        now: Instant,
        out: &mut Out,
        event: impl FnOnce(&mut Self, &mut Out) -> T,
    ) -> Option<T> {
        if let (Mode::Rollback(play), false) = (&mut self.mode, self.finished) {
            match play.timeline.advance(now) {
                Ok(()) => play.flush_orders(out),
                Err(fault) => self.fail(fault, out),
            }
        }
        if self.finished {
            return None;
        }
        let result = event(self, out);
        let awaited = self.last_player == 0 && now < self.started + FIRST_JOIN_WAIT;
        if self.roster.is_empty() && !awaited && !self.finished {
            self.end(&Closing::new(CloseCode::Closed, "the room is empty"), out);
        }
        Some(result)
    }

    fn sweep(&mut self, now: Instant, out: &mut Out) {
        self.next_sweep = now + SWEEP_INTERVAL;
        self.sweep_seats(now, out);
        self.count_late(out);
        if std::mem::take(&mut self.unsaved) && !self.roster.is_empty() {
            out.effects.push(Effect::Save(Box::new(self.save(now, false))));
        }
    }

    fn count_late(&mut self, out: &mut Out) {
        if let Mode::Rollback(play) = &mut self.mode
            && play.late != LateCounts::default()
        {
            out.effects.push(Effect::Late(std::mem::take(&mut play.late)));
        }
    }

    fn drain(&mut self, now: Instant, out: &mut Out) {
        let Some(Draining { since, timetable, next_notice }) = &mut self.draining else { return };
        let playing = self.roster.iter().any(|seat| !seat.spectator && seat.client().is_some());
        let stay =
            if playing { timetable.drop_dead } else { timetable.grace.min(timetable.drop_dead) };
        let left = stay.saturating_sub(now.duration_since(*since));
        if left.is_zero() {
            self.hand_over(now, out);
        } else if now >= *next_notice {
            *next_notice = now + timetable.notify_interval;
            let seconds = left.as_secs_f64().ceil();
            self.announce(&format!("The server will restart within {seconds} seconds."), out);
        }
    }

    fn announce(&mut self, text: &str, out: &mut Out) {
        let chat = |serial| ServerMessage::Chat { serial, from: 0, name: "", text };
        self.log.post(Audience::All, chat, &mut self.roster, out);
    }

    /// Saves the room exactly, and asks its clients to find it again.
    fn hand_over(&mut self, now: Instant, out: &mut Out) {
        let closing = Closing::new(CloseCode::Restart, "the server is restarting");
        if self.roster.is_empty() {
            return self.end(&closing, out);
        }
        out.effects.push(Effect::Save(Box::new(self.save(now, true))));
        self.finish(&closing, out);
    }

    fn fail(&mut self, fault: Fault, out: &mut Out) {
        let closing = Closing::new(CloseCode::Fault, &fault);
        out.effects.push(Effect::Fault(fault));
        self.end(&closing, out);
    }

    /// Ends the room for good.
    fn end(&mut self, closing: &Closing, out: &mut Out) {
        out.effects.push(Effect::Forget);
        self.finish(closing, out);
    }

    fn finish(&mut self, closing: &Closing, out: &mut Out) {
        self.count_late(out);
        members::close(self.roster.present(), closing, out);
        self.roster.remove_where(|_| true, out);
        self.finished = true;
    }
}

impl Mode {
    /// The play of `game`: a relay room at `time`, or a rollback room on the `timeline` given.
    fn new(
        now: Instant,
        game: &GameSpec,
        time: Duration,
        seed: u32,
        launch: Launch,
        timeline: impl FnOnce(Pace) -> Timeline,
    ) -> Self {
        let declaration = game.declaration();
        match &declaration.play {
            Play::Rollback(rollback) => {
                let timeline = timeline(Pace::native(declaration.frame_rate));
                let play = RollbackPlay::new(timeline, rollback.clone(), seed, launch.record);
                Self::Rollback(Box::new(play))
            }
            Play::Relay(relay) => {
                let schema = game.schema.clone().expect("a relay game has a schema");
                Self::Relay(RelayPlay::new(now, time, schema, relay.view, launch.record))
            }
        }
    }
}

impl Room for NativeRoom {
    type Request = Request;
    type Answer = Result<(), Refusal>;
    type Effect = Effect;
    type Report = Result<Report, Fault>;

    const WRITE_HOOKS: WriteHooks = wire::WRITE_HOOKS;

    fn can_wait(request: &Request) -> bool {
        matches!(request, Request::Play(bytes) if bytes.first() == Some(&wire::BATCH))
    }

    fn handle_request(
        &mut self,
        now: Instant,
        client: ClientId,
        request: Request,
        out: &mut Out,
    ) -> Self::Answer {
        let answer =
            self.turn(now, out, |room, out| match (request, room.roster.slot_of(client)) {
                (Request::Play(bytes), Some(slot)) => {
                    room.handle_message(now, slot, &bytes, out);
                    Ok(())
                }
                (Request::Play(_), None) => {
                    out.ignored += 1;
                    Ok(())
                }
                (_, Some(_)) => Err(members::already_seated()),
                (Request::Join { user, role, password, key }, None) => {
                    room.admit(&user, role, &password)?;
                    room.join(now, client, user, role, key, out);
                    Ok(())
                }
                (Request::Resume { user, ticket }, None) => {
                    room.resume(now, client, &user, &ticket, out)
                }
            });
        // A room that was handed over is about to be found elsewhere.
        answer.unwrap_or_else(|| Err(Refusal::new(RefusalCode::Unavailable, "the room is closing")))
    }

    fn handle_disconnect(&mut self, now: Instant, client: ClientId, out: &mut Out) {
        self.turn(now, out, |room, out| {
            if let Some(slot) = room.roster.slot_of(client) {
                room.hold(now, slot, out);
            }
        });
    }

    fn handle_control(&mut self, now: Instant, control: Control, out: &mut Out) {
        self.turn(now, out, |room, out| match control {
            Control::Announce(text) => room.announce(&text, out),
            Control::Kick { user, reason } => {
                room.expel_user(now, &user, &Closing::new(CloseCode::Kicked, reason), out);
            }
            Control::Close(reason) => room.end(&Closing::new(CloseCode::Closed, reason), out),
            Control::Drain(timetable) => {
                room.draining.get_or_insert(Draining { since: now, timetable, next_notice: now });
                out.relist = true;
                room.drain(now, out);
            }
            Control::Shutdown => room.hand_over(now, out),
        });
    }

    fn handle_report(&mut self, now: Instant, report: Self::Report, out: &mut Out) {
        self.turn(now, out, |room, out| match (report, &mut room.mode) {
            (Ok(report), Mode::Rollback(play)) => {
                room.unsaved |= play.handle_report(&report, &room.roster, out);
            }
            (Ok(_), Mode::Relay(_)) => {}
            (Err(fault), _) => room.fail(fault, out),
        });
    }

    fn handle_timeout(&mut self, now: Instant, out: &mut Out) {
        self.turn(now, out, |room, out| {
            if now >= room.next_sweep {
                room.sweep(now, out);
            }
            room.drain(now, out);
        });
    }

    fn deadline(&self) -> Option<Instant> {
        let frame = match &self.mode {
            Mode::Rollback(play) => play.timeline.deadline(),
            Mode::Relay(_) => None,
        };
        let drop_dead =
            self.draining.as_ref().and_then(|it| it.since.checked_add(it.timetable.drop_dead));
        earliest(earliest(frame, drop_dead), Some(self.next_sweep)).filter(|_| !self.finished)
    }

    fn listing(&self) -> Listing {
        let owner = self.roster.iter().find(|seat| seat.data.player == self.owner);
        Listing {
            name: self.title.clone(),
            game: self.game.text().name.clone(),
            owner: owner.map(|seat| seat.user.name.clone()).unwrap_or_default(),
            unlisted: self.unlisted || self.draining.is_some(),
            ..self.roster.listing()
        }
    }

    fn is_finished(&self) -> bool {
        self.finished
    }
}
