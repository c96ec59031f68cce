//! The server's side of a native room.
//!
//! This file has its lifecycle. `entry` has the ways into a seat and `members` the ways out,
//! `messages` what seated clients send, `sleep` a room with nobody connected, and `outcomes` what
//! its rules save, score and report. All that depends on the kind of room is behind a trait in
//! `kind`.

mod api;
mod entry;
mod kind;
mod log;
mod members;
mod messages;
mod outcomes;
mod save;
mod seat;
mod sleep;

use std::sync::Arc;
use std::time::{Duration, Instant};

use thinwire_rollback::{Fault, Holds, Options, PlayerId, Report};
use thinwire_rooms::{
    ClientId, Control, DrainStep, DrainTimer, JoinPolicy, Listing, Output, Room, WriteHooks,
    earliest,
};

pub use self::api::{
    DesyncReport, Effect, LateCounts, RecordingEntry, Request, Role, StartOptions,
};
use self::kind::{RoomKind, Setup};
use self::log::{Audience, MessageLog};
use self::outcomes::{Ending, OutcomeQueue};
pub use self::save::{Save, SaveError};
use self::seat::Roster;
use self::sleep::Wakefulness;
use crate::game::{GameSpec, listed_options};
use crate::wire::{self, CloseCode, Closing, Refusal, RefusalCode, ServerMessage, Settings};

/// One timer serves saves, acks and every timeout, so that a room of any size wakes once for them.
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

/// A sweep that is overdue by this much counts as a pause of the server. Less is ordinary timer
/// lateness.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);

/// How long a new room waits for its first member.
const FIRST_JOIN_WAIT: Duration = Duration::from_secs(10);

type Out = Output<Effect>;

/// A room of the native protocol, of any kind.
pub struct NativeRoom {
    code: String,
    game: Arc<GameSpec>,
    /// Every declared option, with defaults filled in. They never change.
    game_options: Options,
    title: String,
    unlisted: bool,
    roster: Roster,
    /// The owner's player number, or 0 while there is no member.
    owner: PlayerId,
    /// The player number that was given out last.
    last_player: PlayerId,
    /// What the game declares, within the operator's limits.
    holds: Holds,
    wakefulness: Wakefulness,
    log: MessageLog,
    kind: Box<dyn RoomKind>,
    seed: u32,
    /// A random number that changes each time the room is restored.
    epoch: u32,
    /// The earlier epochs that ended in a hand-over, so that their clients have lost nothing.
    lossless_epochs: Vec<u32>,
    /// As a Unix time.
    first_opened: Option<Duration>,
    started: Instant,
    next_sweep: Instant,
    /// Whether a save would differ from the last one.
    unsaved: bool,
    drain: Option<DrainTimer>,
    outcomes: OutcomeQueue,
    finished: bool,
    ending: Option<Ending>,
}

impl NativeRoom {
    /// A new, empty room, which clients know by `code`. It ends unless someone soon joins it.
    pub fn new(
        now: Instant,
        code: String,
        game: Arc<GameSpec>,
        settings: Settings,
        chosen: &Options,
        options: StartOptions,
    ) -> Result<Self, Refusal> {
        let seed = (options.entropy >> 32) as u32;
        let game_options = game.complete_options(chosen)?;
        let setup = Setup { now, game: &game, seed, game_options: &game_options, options };
        let kind = (kind::of(&game).create)(&setup);
        let mut room = Self { game_options, ..Self::empty(now, code, game, kind, seed, options) };
        room.configure(settings)?;
        Ok(room)
    }

    /// The version of the game that it plays.
    pub fn game(&self) -> &Arc<GameSpec> {
        &self.game
    }

    /// The room's time, to which clients synchronise their clocks.
    pub fn time(&self, now: Instant) -> Duration {
        self.kind.time(now)
    }

    fn empty(
        now: Instant,
        code: String,
        game: Arc<GameSpec>,
        kind: Box<dyn RoomKind>,
        seed: u32,
        options: StartOptions,
    ) -> Self {
        let entry = game.entry();
        let policy =
            JoinPolicy { capacity: entry.max_players, password: String::new(), locked: false };
        Self {
            code,
            holds: game.holds().within(options.max_holds),
            game,
            game_options: Options::new(),
            title: entry.title,
            unlisted: false,
            roster: Roster::new(policy),
            owner: 0,
            last_player: 0,
            first_opened: None,
            wakefulness: Wakefulness::Awake { grace_ends: now },
            log: MessageLog::default(),
            kind,
            seed,
            epoch: options.entropy as u32,
            lossless_epochs: Vec::new(),
            started: now,
            next_sweep: now,
            unsaved: false,
            drain: None,
            outcomes: OutcomeQueue::new(now, options.wall_clock),
            finished: false,
            ending: None,
        }
    }

    /// Wraps every event: the game catches up before it, and an empty room closes after it. Returns
    /// none, without running the event, if the room has finished.
    fn turn<T>(
        &mut self,
        now: Instant,
        out: &mut Out,
        event: impl FnOnce(&mut Self, &mut Out) -> T,
    ) -> Option<T> {
        if self.finished {
            return None;
        }
        self.discount_pause(now);
        self.kind.advance(now, out);
        let result = event(self, out);
        self.update_wakefulness(now, out);
        let awaited = self.last_player == 0 && now < self.started + FIRST_JOIN_WAIT;
        if self.roster.is_empty() && !awaited && !self.finished {
            self.end(now, &Closing::new(CloseCode::Closed, "the room is empty"), out);
        }
        Some(result)
    }

    /// An overdue sweep means that the server was not running. No client could have been heard or
    /// reconnected meanwhile, so this extends every timeout by the pause.
    fn discount_pause(&mut self, now: Instant) {
        let pause = now.saturating_duration_since(self.next_sweep);
        if pause >= SHORTEST_PAUSE {
            self.roster.iter_mut().for_each(|seat| seat.data.postpone_timeouts(now, pause));
            self.wakefulness.postpone(pause);
            self.started += pause;
            self.next_sweep = now;
        }
    }

    fn sweep(&mut self, now: Instant, out: &mut Out) {
        self.next_sweep = self.kind.align_sweep(now + SWEEP_INTERVAL);
        self.sweep_seats(now, out);
        self.kind.sweep(now, &self.roster, out);
        self.sweep_sleep(now, out);
        if std::mem::take(&mut self.unsaved) && !self.roster.is_empty() {
            out.effects.push(Effect::Save(Box::new(self.periodic_save(now))));
        }
    }

    fn continue_drain(&mut self, now: Instant, out: &mut Out) {
        let Some(timer) = &mut self.drain else { return };
        // The grace period counts from the start of the drain, however late the last player left.
        let playing = self.roster.iter().any(|seat| !seat.spectator && seat.client().is_some());
        timer.set_idle_since((!playing).then_some(timer.started()));
        let deserted =
            !self.roster.is_empty() && self.roster.iter().all(|seat| seat.data.is_expired(now));
        match if deserted { Some(DrainStep::Close) } else { timer.poll(now) } {
            Some(DrainStep::Close) => self.hand_over(now, out),
            Some(DrainStep::Warn { remaining }) => {
                let seconds = remaining.as_secs_f64().ceil();
                self.announce(&format!("The server will restart within {seconds} seconds."), out);
            }
            None => {}
        }
    }

    fn announce(&mut self, text: &str, out: &mut Out) {
        let chat = |serial| ServerMessage::Chat { serial, from: 0, name: "", text };
        self.log.post(Audience::All, chat, &mut self.roster, out);
    }

    /// Saves the room without loss and ends it here. Its clients resume wherever it is restored.
    fn hand_over(&mut self, now: Instant, out: &mut Out) {
        let closing = Closing::new(CloseCode::Restart, "the server is restarting");
        if self.roster.is_empty() {
            return self.end(now, &closing, out);
        }
        out.effects.push(Effect::Save(Box::new(self.final_save(now))));
        self.close_members(&closing, out);
    }

    fn fail(&mut self, now: Instant, fault: Fault, out: &mut Out) {
        let closing = Closing::new(CloseCode::Fault, fault.for_players());
        out.effects.push(Effect::Fault(fault));
        if !self.finished {
            self.close_members(&closing, out);
        }
        self.store_last_outcomes(now, out);
    }

    /// Ends the room for good. Its members go at once, and its game then runs the frames that are
    /// left.
    fn end(&mut self, now: Instant, closing: &Closing, out: &mut Out) {
        let last_frame = self.kind.run_to_end(now, &self.roster, out);
        self.close_members(closing, out);
        match last_frame {
            Some(frame) => self.ending = Some(Ending::LastReport(frame)),
            None => self.store_last_outcomes(now, out),
        }
    }

    fn close_members(&mut self, closing: &Closing, out: &mut Out) {
        self.kind.finish(out);
        members::close(self.roster.present(), closing, out);
        self.roster.remove_where(|_| true, out);
        self.finished = true;
    }
}

impl Room for NativeRoom {
    type Request = Request;
    type Answer = Result<(), Refusal>;
    type Effect = Effect;
    type Report = Result<Report, Fault>;

    const WRITE_HOOKS: WriteHooks = wire::WRITE_HOOKS;

    /// A `Tick` cannot wait: whether it is in time depends on when the room sees it.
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
        if let Request::Applied(number) = request {
            self.handle_applied(now, number, out);
            return Ok(());
        }
        let answer =
            self.turn(now, out, |room, out| match (request, room.roster.slot_of(client)) {
                (Request::Play(bytes), Some(slot)) => {
                    room.handle_message(now, slot, &bytes, out);
                    Ok(())
                }
                (Request::Play(_), None) | (Request::Applied(_), _) => {
                    out.ignored += 1;
                    Ok(())
                }
                (_, Some(_)) => Err(members::already_seated()),
                (
                    Request::Join { user, role, password, key, former_key, saved, capabilities },
                    None,
                ) => {
                    room.require(&capabilities)?;
                    let key = format!("{:032x}", u128::from_be_bytes(key));
                    let resume_point =
                        match room.seat_to_reclaim(&user, role, former_key.as_deref()) {
                            Some(slot) => room.reclaim(now, client, slot, user, key, out),
                            None => {
                                room.admit(now, &user, role, &password, out)?;
                                let joined = room.join(now, client, user, role, key, out);
                                if let Some(json) = saved.filter(|_| role != Role::Spectator) {
                                    room.kind.add_saved(&room.roster[joined.slot], json, out);
                                }
                                joined
                            }
                        };
                    room.welcome(now, resume_point, &capabilities, out);
                    Ok(())
                }
                (Request::Resume { user, token, capabilities }, None) => {
                    room.require(&capabilities)?;
                    let resume_point = room.resume(now, client, &user, &token, out)?;
                    room.welcome(now, resume_point, &capabilities, out);
                    Ok(())
                }
            });
        // The room may have been handed over, so the refusal is one after which clients retry.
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
            Control::Close(reason) => room.end(now, &Closing::new(CloseCode::Closed, reason), out),
            Control::Drain(drain) => {
                room.drain.get_or_insert(DrainTimer::new(now, drain));
                room.next_sweep = room.next_sweep.min(now + SWEEP_INTERVAL);
                out.relist = true;
                room.continue_drain(now, out);
            }
            Control::Shutdown => room.hand_over(now, out),
        });
    }

    fn handle_report(&mut self, now: Instant, report: Self::Report, out: &mut Out) {
        let report =
            report.unwrap_or_else(|fault| Report { fault: Some(fault), ..Report::default() });
        if matches!(self.ending, Some(Ending::LastReport(_))) {
            return self.collect_outcomes(now, report, out);
        }
        self.turn(now, out, |room, out| {
            if report.fault.is_none() {
                room.unsaved |= room.kind.handle_report(now, &report, &room.roster, out);
                room.expel_outdated(now, out);
            }
            room.collect_outcomes(now, report, out);
        });
    }

    fn handle_timeout(&mut self, now: Instant, out: &mut Out) {
        self.turn(now, out, |room, out| {
            if now >= room.next_sweep {
                room.sweep(now, out);
            }
            room.kind.handle_timeout(now, &room.roster, out);
            room.continue_drain(now, out);
        });
    }

    fn deadline(&self) -> Option<Instant> {
        // The sweep comes often enough for a drain's warnings and for its grace period.
        let drop_dead = self.drain.as_ref().and_then(DrainTimer::drop_dead_at);
        let next = earliest(earliest(self.kind.deadline(), drop_dead), Some(self.next_sweep));
        next.filter(|_| !self.finished)
    }

    fn listing(&self) -> Listing {
        let shown = self.kind.game_listing();
        Listing {
            options: listed_options(&self.game_options),
            details: shown.map(ToString::to_string).unwrap_or_default(),
            closed_to_matches: shown.is_some_and(|it| !it.is_open()),
            name: self.title.clone(),
            game: self.game.text().name.clone(),
            rules: Some(self.game.hash().to_owned()),
            unlisted: self.unlisted || self.drain.is_some() || !self.wakefulness.is_listed(),
            slow_motion: self.kind.is_in_slow_motion(),
            ..self.roster.listing(self.slot_of_player(self.owner))
        }
    }

    fn first_opened(&mut self, now: Duration) -> Duration {
        *self.first_opened.get_or_insert(now)
    }

    fn replay_bytes(&self) -> usize {
        self.log.bytes()
    }

    fn trim_replay(&mut self, bytes: usize) {
        self.log.trim(bytes, &mut self.roster);
    }

    fn is_finished(&self) -> bool {
        self.finished
    }

    fn is_settling(&self) -> bool {
        self.ending.is_some()
    }
}
