//! A running instance: a persistent rollback room, from its first login until it is idle again.
//!
//! This file routes each event. `members` has logins and leaves, `play` what players send, and
//! `lifecycle` running, saving and stopping the game.

mod lifecycle;
mod members;
mod play;

use std::cmp::Ordering;
use std::sync::Arc;
use std::time::{Duration, Instant};

use thinwire_rollback::{Action, Event, Fault, Frame, Report, Timeline, TimelineConfig};
use thinwire_rooms::{
    ClientId, Close, Control, DrainTimer, JoinPolicy, Listing, MAX_SEATS, Output, Room, Roster,
    WriteHooks, earliest,
};

use self::lifecycle::{Phase, StopReason};
use self::members::{LoginStage, PendingLeave};
use crate::controller::PlaysetLimits;
use crate::request::{Effect, EntryError, Request};
use crate::settings::{FRAME_RATE, Settings};
use crate::world::World;
use crate::{encode, reply};

/// A changed world is saved once a second.
const SAVE_FRAMES: Frame = FRAME_RATE as Frame;

/// How long a new instance waits for the login that it was started for.
const FIRST_LOGIN_WAIT: Duration = Duration::from_secs(5);

/// The client cannot follow a clock that is set back by seconds: it would be closed for running
/// ahead, and cannot resume. So the frames that a pause of the server has missed are run.
const MAX_CATCH_UP: Duration = Duration::from_secs(60);

type Out = Output<Effect>;

/// One okayworld instance.
///
/// With nobody in it and no event pending, it saves its world and [finishes](Room::is_finished).
/// The next login starts a new one from that world. [`Control::Close`] and [`Control::Shutdown`]
/// also save, after running every event that was accepted.
#[derive(Debug)]
pub struct Instance {
    name: String,
    limits: PlaysetLimits,
    settings: Arc<Settings>,
    timeline: Timeline,
    roster: Roster<LoginStage>,
    pending_leaves: Vec<PendingLeave>,
    /// When the next spent chat token comes back. Its controller may have left since.
    next_token: Option<Instant>,
    /// The world as it was last stored.
    saved: World,
    /// Whether the game has reported a state. The stored one may be hand-written, or unreadable.
    loaded: bool,
    phase: Phase,
    drain: Option<DrainTimer>,
}

/// The order in which the client applies a frame's events. Ties stay in order of arrival.
fn event_order(a: &Event, b: &Event) -> Ordering {
    match (&a.action, &b.action) {
        (Action::Join { name: a, .. }, Action::Join { name: b, .. }) => {
            a.encode_utf16().cmp(b.encode_utf16())
        }
        (Action::Command { serial: a, .. }, Action::Command { serial: b, .. }) => a.cmp(b),
        (a, b) => a.rank().cmp(&b.rank()),
    }
}

impl Instance {
    /// An instance that goes on from a stored world, under the limits of that world's playset.
    pub fn new(
        now: Instant,
        name: String,
        world: World,
        limits: PlaysetLimits,
        settings: Arc<Settings>,
    ) -> Self {
        let config = TimelineConfig {
            frame_rate: FRAME_RATE,
            past_frames: 15,
            future_frames: 45,
            notice_frames: settings.frame_broadcast_interval.into(),
            hash_frames: settings.hash_sync_interval.into(),
            state_frames: SAVE_FRAMES,
            max_catch_up: MAX_CATCH_UP,
            order: event_order,
        };
        let policy =
            JoinPolicy { capacity: MAX_SEATS as u32, password: String::new(), locked: false };
        Self {
            name,
            limits,
            settings,
            // Playsets have no random source to seed.
            timeline: Timeline::restore(config, 0, world.to_snapshot()),
            roster: Roster::new(policy),
            pending_leaves: Vec::new(),
            next_token: None,
            saved: world,
            loaded: false,
            phase: Phase::Unused { until: now + FIRST_LOGIN_WAIT },
            drain: None,
        }
    }
}

impl Room for Instance {
    type Request = Request;
    type Answer = Result<(), EntryError>;
    type Effect = Effect;
    type Report = Result<Report, Fault>;

    const WRITE_HOOKS: WriteHooks =
        WriteHooks { finish_timed: encode::finish_timed, ..WriteHooks::NONE };

    fn handle_request(
        &mut self,
        now: Instant,
        client: ClientId,
        request: Request,
        out: &mut Out,
    ) -> Self::Answer {
        self.begin_turn(now, out);
        let mut answer = Ok(());
        match request {
            Request::Login { user, elapsed } => {
                answer = self.login(now, client, (user, elapsed), out)
            }
            Request::Enter { controller, config } => {
                answer = self.enter(client, LoginStage::Entering { controller, config });
            }
            Request::Play(play) => match self.roster.slot_of(client) {
                Some(slot) => {
                    if let Err(violation) = self.play(now, slot, play, out) {
                        self.expel(slot.into(), &violation.to_string(), reply::FAILED, out);
                    }
                }
                None => out.ignored += 1,
            },
            Request::Chat(line) => out.send(self.playing(), line),
            Request::Abandon(why) => {
                self.stop(now, StopReason::Abandoned, (&why, Close::SHUTDOWN), out)
            }
        }
        self.end_turn(out);
        answer
    }

    fn handle_disconnect(&mut self, now: Instant, client: ClientId, out: &mut Out) {
        self.begin_turn(now, out);
        self.unseat(self.roster.slot_of(client).into_iter().collect(), out);
        self.end_turn(out);
    }

    fn handle_control(&mut self, now: Instant, control: Control, out: &mut Out) {
        self.begin_turn(now, out);
        match control {
            Control::Announce(text) => self.announce(&text, out),
            Control::Kick { user, reason } => {
                let seats = self.roster.select(|seat| seat.user.id == user);
                self.expel(seats, &reason, reply::FAILED, out);
            }
            Control::Close(reason) => {
                self.stop(now, StopReason::Closed, (&reason, Close::DONE), out)
            }
            // An instance that opens just as the drain begins is told twice.
            Control::Drain(_) if self.drain.is_some() => {}
            Control::Drain(drain) => {
                // An instance with nobody in it ends by itself, so it needs no grace period.
                self.drain = Some(DrainTimer::new(now, drain));
                let seconds = drain.drop_dead.as_secs();
                self.announce(&format!("The server will stop within {seconds} seconds."), out);
            }
            Control::Shutdown => {
                self.stop(now, StopReason::Closed, (&Close::SHUTDOWN.reason, Close::SHUTDOWN), out);
            }
        }
        self.end_turn(out);
    }

    fn handle_report(&mut self, now: Instant, report: Self::Report, out: &mut Out) {
        match report {
            _ if self.is_finished() => return,
            Ok(report) => self.apply_report(now, &report, out),
            Err(fault) => self.fail(fault, out),
        }
        self.begin_turn(now, out);
        self.end_turn(out);
    }

    fn handle_timeout(&mut self, now: Instant, out: &mut Out) {
        if self.drain.take_if(|timer| timer.is_expired(now)).is_some() {
            return self.handle_control(now, Control::Shutdown, out);
        }
        if matches!(self.phase, Phase::Unused { until } if until <= now) {
            return self.finish(out);
        }
        self.begin_turn(now, out);
        self.refill_tokens(now, out);
        self.end_turn(out);
    }

    fn deadline(&self) -> Option<Instant> {
        match self.phase {
            Phase::Unused { until } => Some(until),
            Phase::Running | Phase::Stopping(_) => {
                let drop_dead = self.drain.as_ref().and_then(DrainTimer::drop_dead_at);
                // A leave can become final, or the instance idle, in mid-batch, so then wake on
                // every frame.
                let is_waiting = !self.pending_leaves.is_empty() || self.roster.is_empty();
                let timeline = &self.timeline;
                let next = if is_waiting { timeline.next_frame_at() } else { timeline.deadline() };
                earliest(next, earliest(self.next_token, drop_dead))
            }
            Phase::Finished => None,
        }
    }

    fn listing(&self) -> Listing {
        let (name, game) = (self.name.clone(), self.saved.playset.clone());
        let slow_motion = self.timeline.is_in_slow_motion();
        Listing { name, game, slow_motion, ..self.roster.listing(None) }
    }

    fn is_finished(&self) -> bool {
        self.phase == Phase::Finished
    }
}
