//! A running instance: a lasting rollback room, from its first login until it is idle again.

use std::cmp::Ordering;
use std::sync::Arc;
use std::time::{Duration, Instant};

use thinwire_rollback::{Action, Event, Fault, Frame, Pace, PlayerId, Report, Timeline};
use thinwire_rooms::{
    Class, ClientId, Close, Control, JoinPolicy, Listing, MAX_SEATS, Output, Room, Roster, Seats,
    Slot, User, WriteHooks, earliest,
};

use super::controller::Controller;
use super::{Effect, Limits, Play, Refused, Request, Settings, Violation, World, encode, reply};

pub(super) const FRAME_RATE: u32 = 30;
const SAVE_FRAMES: Frame = FRAME_RATE as Frame;

/// How long a new instance waits for the login that it was started for.
const FIRST_LOGIN_WAIT: Duration = Duration::from_secs(5);

type Out = Output<Effect>;

/// How far a seated client has come.
#[derive(Debug)]
enum Presence {
    /// It has had `W`, and its user's last controller may still be in a game.
    Waiting,
    /// It gets `S` as soon as the game has reported a fresh state.
    Entering { controller: PlayerId, config: String },
    /// It has had `S`, and gets every event and notice.
    Playing(Controller),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// Nobody has logged in yet.
    Unused {
        until: Instant,
    },
    Running,
    /// Time has stopped, and the game owes its last state. A login may restart an idle instance.
    Stopping(Stop),
    Finished,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stop {
    Idle,
    Closed,
    Abandoned,
}

/// A controller whose `d` has yet to pass the horizon.
#[derive(Debug)]
struct Leaver {
    frame: Frame,
    user: String,
    controller: PlayerId,
}

/// One okayworld instance.
///
/// With nobody in it and no event pending, it saves its world and [finishes](Room::is_finished).
/// The next login starts a new one from that world. [`Control::Close`] and [`Control::Shutdown`]
/// also save, after running every event that was accepted.
#[derive(Debug)]
pub struct Instance {
    name: String,
    limits: Limits,
    settings: Arc<Settings>,
    timeline: Timeline,
    roster: Roster<Presence>,
    leavers: Vec<Leaver>,
    /// What the store has.
    saved: World,
    /// Whether the game has reported a state. The stored one may be hand-written, or unreadable.
    loaded: bool,
    phase: Phase,
    /// When a drain closes the instance.
    drop_dead: Option<Instant>,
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
        limits: Limits,
        settings: Arc<Settings>,
    ) -> Self {
        let pace = Pace {
            frame_rate: FRAME_RATE,
            past_frames: 15,
            future_frames: 45,
            notice_frames: settings.frame_broadcast_interval.into(),
            hash_frames: settings.hash_sync_interval.into(),
            state_frames: SAVE_FRAMES,
            order: event_order,
        };
        let policy =
            JoinPolicy { capacity: MAX_SEATS as u32, password: String::new(), locked: false };
        Self {
            name,
            limits,
            settings,
            // Playsets have no random source to seed.
            timeline: Timeline::restore(pace, 0, world.to_snapshot()),
            roster: Roster::new(policy),
            leavers: Vec::new(),
            saved: world,
            loaded: false,
            phase: Phase::Unused { until: now + FIRST_LOGIN_WAIT },
            drop_dead: None,
        }
    }

    fn login(
        &mut self,
        now: Instant,
        client: ClientId,
        (user, elapsed): (User, Duration),
        out: &mut Out,
    ) -> Result<(), Refused> {
        if self.is_closing() {
            return Err(Refused::Closing);
        }
        if self.roster.slot_of(client).is_some() {
            return Err(Refused::OutOfTurn);
        }
        self.roster.admit(&user, "", false).map_err(|_| Refused::Full)?;
        self.phase = Phase::Running;
        self.timeline.resume(now);
        let slot = self.roster.add(user, false, Presence::Waiting);
        self.roster.attach(slot, client, out);
        out.send(slot, encode::wait(self.timeline.time(now), elapsed));
        Ok(())
    }

    fn enter(&mut self, client: ClientId, entering: Presence) -> Result<(), Refused> {
        match self.roster.slot_of(client).map(|slot| &mut self.roster[slot].data) {
            Some(presence @ Presence::Waiting) => *presence = entering,
            _ => return Err(if self.is_closing() { Refused::Closing } else { Refused::OutOfTurn }),
        }
        Ok(())
    }

    /// Sends `S` to those who wait for it. Their own `c` is inside it, and all later events follow.
    fn admit_entering(&mut self, out: &mut Out) {
        for slot in self.entering().iter() {
            let seat = &self.roster[slot];
            let Presence::Entering { controller, ref config } = seat.data else { continue };
            let (name, profile) = (seat.user.name.as_str().into(), config.as_str().into());
            let frame = self.timeline.present();
            let action = Action::Join { name, profile };
            self.publish(Event { frame, player: controller, action }, out);
            let snapshot = self.timeline.snapshot().expect("a restored timeline has a state");
            out.send(
                slot,
                encode::start(&self.saved.playset, controller, &snapshot, &self.settings),
            );
            self.roster[slot].data = Presence::Playing(Controller::new(controller, frame));
        }
    }

    fn play(
        &mut self,
        now: Instant,
        slot: Slot,
        play: Play,
        out: &mut Out,
    ) -> Result<(), Violation> {
        let seat = &mut self.roster[slot];
        let Presence::Playing(controller) = &mut seat.data else {
            return Err(Violation::NotInGame);
        };
        let (timeline, limits) = (&self.timeline, &self.limits);
        match play {
            Play::Input { frame, input } => {
                let accepted = controller.input(frame.into(), input, timeline, limits)?;
                let Some((event, changed)) = accepted else { return Ok(()) };
                let class = if changed { Class::Prompt } else { Class::Lazy };
                out.send(slot, encode::echo(class, &event, timeline.time(now)));
                if changed {
                    out.send(self.playing().without(slot), encode::event(&event));
                }
                self.timeline.push(event);
            }
            Play::Command { frame, name, argument, serial } => {
                let command = (name, argument, serial);
                if let Some(event) = controller.command(frame.into(), command, timeline, limits)? {
                    self.publish(event, out);
                }
            }
            Play::Chat(line) => {
                controller.chat(now, &line, &self.settings)?;
                out.effects.push(Effect::Chat(encode::chat(controller.id, &seat.user.name, &line)));
            }
        }
        Ok(())
    }

    fn publish(&mut self, event: Event, out: &mut Out) {
        out.send(self.playing(), encode::event(&event));
        self.timeline.push(event);
    }

    /// Says something in the chat, as a controller and a user that cannot sign up.
    fn announce(&self, text: &str, out: &mut Out) {
        out.send(self.playing(), encode::chat(0, "[server]", &text.into()));
    }

    /// Ends these clients' connections with an `E`.
    fn expel(&mut self, seats: Seats, reason: &str, close: Close, out: &mut Out) {
        out.send(seats, reply::error(reason));
        out.close(seats, close);
        self.unseat(seats, out);
    }

    fn unseat(&mut self, seats: Seats, out: &mut Out) {
        let seats: Vec<_> = seats.iter().map(|slot| self.roster.remove(slot, out)).collect();
        for seat in seats {
            let user = seat.user.id;
            match seat.data {
                Presence::Waiting => {}
                Presence::Entering { controller, .. } => {
                    out.effects.push(Effect::Released { user, controller });
                }
                Presence::Playing(controller) => {
                    let event = controller.leave(&self.timeline);
                    self.leavers.push(Leaver {
                        frame: event.frame,
                        user,
                        controller: controller.id,
                    });
                    self.publish(event, out);
                }
            }
        }
    }

    fn stop(&mut self, now: Instant, stop: Stop, (reason, close): (&str, Close), out: &mut Out) {
        if self.is_closing() {
            return;
        }
        if let Phase::Unused { .. } = self.phase {
            return self.finish(out);
        }
        self.expel(self.roster.present(), reason, close, out);
        // Clients have seen these events accepted, so the saved world includes them.
        if let (Stop::Closed, Some(last)) = (stop, self.timeline.pending().last()) {
            self.timeline.skip_to(last.frame + 1, now);
        }
        self.timeline.suspend();
        self.phase = Phase::Stopping(stop);
    }

    /// Ends the instance without a save, so that the next one starts from before the fault.
    fn fail(&mut self, fault: Fault, out: &mut Out) {
        let reason = format!("the game has stopped: {}", fault.message);
        self.expel(self.roster.present(), &reason, Close::fixed(1011, "the game has stopped"), out);
        out.effects.push(Effect::Failed(fault));
        self.finish(out);
    }

    fn finish(&mut self, out: &mut Out) {
        self.phase = Phase::Finished;
        self.release(Frame::MAX, out);
    }

    fn release(&mut self, horizon: Frame, out: &mut Out) {
        let gone = self.leavers.extract_if(.., |leaver| leaver.frame < horizon);
        let released = |Leaver { user, controller, .. }| Effect::Released { user, controller };
        out.effects.extend(gone.map(released));
    }

    /// Moves the horizon up to `now`. Every event starts with this.
    fn catch_up(&mut self, now: Instant, out: &mut Out) {
        if !self.is_finished()
            && let Err(fault) = self.timeline.advance(now)
        {
            self.fail(fault, out);
        }
        self.release(self.timeline.horizon(), out);
    }

    /// Takes every step that has become possible. Every event ends with this.
    fn settle(&mut self, out: &mut Out) {
        if self.is_finished() {
            return;
        }
        if self.phase == Phase::Running && self.roster.is_empty() && self.timeline.is_idle() {
            self.timeline.suspend();
            self.phase = Phase::Stopping(Stop::Idle);
        }
        let fresh = self.timeline.state().is_some_and(|(at, _)| at == self.timeline.horizon());
        if fresh && self.loaded {
            self.admit_entering(out);
        } else if !self.entering().is_empty() {
            self.timeline.request_state();
        }
        out.effects.extend(std::iter::from_fn(|| self.timeline.poll_order()).map(Effect::Run));
        if let (Phase::Stopping(stop), true) = (self.phase, fresh) {
            let keep = if stop == Stop::Abandoned { Effect::Dump } else { Effect::Save };
            out.effects.push(keep(self.world()));
            self.finish(out);
        }
    }

    fn take_report(&mut self, report: &Report, out: &mut Out) {
        if self.timeline.handle_report(report) {
            out.send(self.playing(), encode::notice(report));
        }
        if report.state.is_none() {
            return;
        }
        self.loaded = true;
        self.admit_entering(out);
        if self.phase == Phase::Running && report.frame.is_multiple_of(SAVE_FRAMES) {
            let world = self.world();
            if world.differs_from(&self.saved) {
                self.saved = world.clone();
                out.effects.push(Effect::Save(world));
            }
        }
    }

    fn world(&self) -> World {
        let snapshot = self.timeline.snapshot().expect("a restored timeline has a state");
        World::from_snapshot(self.saved.playset.clone(), snapshot)
    }

    fn is_closing(&self) -> bool {
        matches!(self.phase, Phase::Stopping(Stop::Closed | Stop::Abandoned) | Phase::Finished)
    }

    fn entering(&self) -> Seats {
        self.roster.select(|seat| matches!(seat.data, Presence::Entering { .. }))
    }

    fn playing(&self) -> Seats {
        self.roster.select(|seat| matches!(seat.data, Presence::Playing(_)))
    }
}

impl Room for Instance {
    type Request = Request;
    type Answer = Result<(), Refused>;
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
        self.catch_up(now, out);
        let mut answer = Ok(());
        match request {
            Request::Login { user, elapsed } => {
                answer = self.login(now, client, (user, elapsed), out)
            }
            Request::Enter { controller, config } => {
                answer = self.enter(client, Presence::Entering { controller, config });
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
            Request::Abandon(why) => self.stop(now, Stop::Abandoned, (&why, Close::SHUTDOWN), out),
        }
        self.settle(out);
        answer
    }

    fn handle_disconnect(&mut self, now: Instant, client: ClientId, out: &mut Out) {
        self.catch_up(now, out);
        self.unseat(self.roster.slot_of(client).into_iter().collect(), out);
        self.settle(out);
    }

    fn handle_control(&mut self, now: Instant, control: Control, out: &mut Out) {
        self.catch_up(now, out);
        match control {
            Control::Announce(text) => self.announce(&text, out),
            Control::Kick { user, reason } => {
                let seats = self.roster.select(|seat| seat.user.id == user);
                self.expel(seats, &reason, reply::FAILED, out);
            }
            Control::Close(reason) => self.stop(now, Stop::Closed, (&reason, Close::DONE), out),
            Control::Drain(drain) => {
                self.drop_dead = now.checked_add(drain.drop_dead);
                let seconds = drain.drop_dead.as_secs();
                self.announce(&format!("The server will stop within {seconds} seconds."), out);
            }
            Control::Shutdown => {
                self.stop(now, Stop::Closed, (&Close::SHUTDOWN.reason, Close::SHUTDOWN), out);
            }
        }
        self.settle(out);
    }

    fn handle_report(&mut self, now: Instant, report: Self::Report, out: &mut Out) {
        match report {
            _ if self.is_finished() => return,
            Ok(report) => self.take_report(&report, out),
            Err(fault) => self.fail(fault, out),
        }
        self.catch_up(now, out);
        self.settle(out);
    }

    fn handle_timeout(&mut self, now: Instant, out: &mut Out) {
        if self.drop_dead.take_if(|at| *at <= now).is_some() {
            return self.handle_control(now, Control::Shutdown, out);
        }
        if matches!(self.phase, Phase::Unused { until } if until <= now) {
            return self.finish(out);
        }
        self.catch_up(now, out);
        // A timeout comes with every frame, which is often enough for tokens.
        for seat in self.roster.iter_mut() {
            while let Presence::Playing(controller) = &mut seat.data
                && controller.regain_token(now)
            {
                out.send(seat.slot, encode::chat_token());
            }
        }
        self.settle(out);
    }

    fn deadline(&self) -> Option<Instant> {
        match self.phase {
            Phase::Unused { until } => Some(until),
            Phase::Running | Phase::Stopping(_) => {
                earliest(self.timeline.deadline(), self.drop_dead)
            }
            Phase::Finished => None,
        }
    }

    fn listing(&self) -> Listing {
        let (name, game) = (self.name.clone(), self.saved.playset.clone());
        Listing { name, game, ..self.roster.listing() }
    }

    fn is_finished(&self) -> bool {
        self.phase == Phase::Finished
    }
}
