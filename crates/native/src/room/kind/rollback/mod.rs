//! Rollback rooms: the server owns the state. Each event is given a frame and relayed at once,
//! and the game runs that frame later, when the past horizon passes it.

mod recent_effects;
pub(in crate::room) mod save;
mod state_compressor;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use serde_json::value::RawValue;
use thinwire_rollback::{
    Action, Digest, Event, Frame, FrameWindow, GameListing, PlacementCursor, Play, Report,
    RollbackDeclaration, SimulationRequest, Timeline, TimelineConfig, first_difference,
};
use thinwire_rooms::{Seats, Slot, earliest};

use self::recent_effects::RecentEffects;
use self::state_compressor::{Coding, StateCompressor};
use super::{PerSeat, Registration, RoomKind, Setup};
use crate::room::seat::{Roster, Seat, refuse, require_player};
use crate::room::{DesyncReport, Effect, LateCounts, Out, RecordingEntry};
use crate::wire::{
    self, ClientMessage, CloseCode, Closing, Refusal, ServerMessage, WireAction, WireError,
    WireEvent, WireSnapshot,
};

pub(super) const KIND: Registration = Registration {
    name: wire::ROLLBACK,
    create: |setup| Box::new(RollbackKind::new(setup, Timeline::new(config(setup), setup.seed))),
    restore: |setup, saved, roster| Ok(Box::new(save::read(setup, saved, roster)?)),
};

/// How many hashed states are kept. There is one a second, so a `Desync` that a five-second stall
/// has delayed can still be compared with the server's state.
const HASHED_STATES: usize = 8;

/// A larger state is not kept, since a `Desync` could not carry the client's copy to compare.
const MAX_HASHED_STATE_BYTES: usize = 2 * wire::MAX_DESYNC_STATE_BYTES;

/// Rules that are not deterministic desync every second, so the reports are rate-limited.
const DESYNC_REPORT_INTERVAL: Duration = Duration::from_secs(10);

/// How long the game runs on with nobody connected. That makes the last events final, and keeps a
/// string of short connections from piling events onto a clock that never moves.
const PAUSE_AFTER: Duration = Duration::from_secs(1);

/// How long the game stays loaded with nobody connected. Loading it again costs as much as many
/// frames, so a connection that comes and goes must not cause that each time.
const UNLOAD_AFTER: Duration = Duration::from_secs(5);

/// The rules run only while someone is connected.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Activity {
    /// Nobody has connected since the room was made or restored, so the game is sent no requests.
    NotStarted,
    Running,
    Deserted {
        since: Instant,
    },
    Paused {
        since: Instant,
    },
    Unloaded,
}

struct RollbackKind {
    timeline: Timeline,
    activity: Activity,
    connected: Seats,
    declaration: RollbackDeclaration,
    senders: PerSeat<Sender>,
    late: LateCounts,
    /// The frame of the last notice. Frames on the wire are offsets from it.
    notice: Frame,
    /// The seats that have had a snapshot, and so get events and notices.
    subscribed: Seats,
    /// The seats that get a snapshot with the game's next report.
    awaiting_snapshot: Seats,
    /// The seats in `awaiting_snapshot` that get it as soon as the state is deflated.
    awaiting_deflate: Seats,
    compressor: StateCompressor,
    recent_effects: RecentEffects,
    /// The clock's speed, as the subscribed seats know it.
    announced_speed_percent: u8,
    /// The latest states whose hashes were sent to clients.
    hashed: VecDeque<(Frame, Arc<str>)>,
    listing: Option<GameListing>,
    needs_rules_2: bool,
    record: bool,
    /// A recording's first entry, kept until the room first has an output to put it in.
    first_entry: Option<RecordingEntry>,
}

/// What is needed to place one seat's events.
#[derive(Default)]
struct Sender {
    cursor: PlacementCursor,
    /// Whether the latest input is other than empty, so that a disconnect must release it.
    holds_keys: bool,
    /// The connection's previous stamp. The next is sent as a difference from it.
    stamp: Frame,
    last_desync_report: Option<Instant>,
    /// Whether the connection has asked for a snapshot, as one does that cannot run the rules.
    needs_effects: bool,
    /// The first frame whose effects are still to be sent. It starts at the frame of connecting.
    next_effects: Frame,
}

fn config(setup: &Setup) -> TimelineConfig {
    TimelineConfig::native(setup.game.declaration().frame_rate)
}

impl RollbackKind {
    /// Takes a timeline that has not yet run.
    fn new(setup: &Setup, timeline: Timeline) -> Self {
        let Play::Rollback(declaration) = &setup.game.declaration().play else {
            unreachable!("only a rollback game has this kind");
        };
        let frame = timeline.horizon();
        let first_entry = setup.options.record.then(|| RecordingEntry::Start {
            seed: setup.seed,
            options: setup.game_options.clone(),
            frame,
            state: timeline.state().map(|(_, state)| state.clone()),
            players: timeline.players().clone(),
        });
        Self {
            timeline: timeline.with_options(setup.game_options.clone()),
            activity: Activity::NotStarted,
            connected: Seats::NONE,
            declaration: declaration.clone(),
            senders: PerSeat::new(),
            late: LateCounts::default(),
            notice: frame,
            subscribed: Seats::NONE,
            awaiting_snapshot: Seats::NONE,
            awaiting_deflate: Seats::NONE,
            compressor: StateCompressor::new(setup.now),
            recent_effects: RecentEffects::new(config(setup).state_frames),
            announced_speed_percent: 100,
            hashed: VecDeque::new(),
            listing: None,
            needs_rules_2: setup.game.needs_rules_2(),
            record: setup.options.record,
            first_entry,
        }
    }

    /// Places an input or a command and relays it. The sender is told if it was moved or refused.
    fn handle_event(
        &mut self,
        now: Instant,
        seat: &mut Seat,
        stamp: i64,
        act: WireAction,
        out: &mut Out,
    ) -> Result<(), Closing> {
        let action = act.resolve(&self.declaration)?;
        let window = self.window();
        let sender = &mut self.senders[seat.slot];
        let stamp = read_stamp(&mut sender.stamp, stamp, &window)?;
        seat.data.count_numbered(now)?;
        let (placed, moved) = if let WireAction::Command { index, .. } = act {
            let per_frame = self.declaration.commands[index as usize].per_frame;
            let placed = sender.cursor.place_command(stamp, index as usize, per_frame, &window);
            (placed, &mut self.late.moved_commands)
        } else {
            sender.holds_keys = act != WireAction::Input(&[]);
            (Ok(sender.cursor.place_input(stamp, &window)), &mut self.late.moved_inputs)
        };
        match placed {
            Ok(frame) if frame == stamp => self.late.in_time += 1,
            Ok(frame) => {
                *moved += 1;
                let number = seat.data.received;
                out.send(seat.slot, ServerMessage::Moved { number, frame }.to_message());
            }
            Err(reason) => {
                self.late.refused_commands += 1;
                refuse(seat, reason.into(), out);
            }
        }
        if let Ok(frame) = placed {
            self.publish(seat, frame, action, out);
        }
        Ok(())
    }

    /// Schedules a fresh snapshot for the client, and reports how its state differed.
    fn handle_desync(
        &mut self,
        now: Instant,
        seat: &Seat,
        frame: Frame,
        state: &str,
        out: &mut Out,
    ) {
        self.schedule_snapshot(seat.slot);
        let last_report = &mut self.senders[seat.slot].last_desync_report;
        if last_report.is_some_and(|last| now < last + DESYNC_REPORT_INTERVAL) {
            return;
        }
        *last_report = Some(now);
        let ours = self.hashed.iter().find(|(hashed, _)| *hashed == frame);
        let parse = |state: &str| serde_json::from_str(state).ok();
        let difference = ours.and_then(|(_, ours)| first_difference(&parse(ours)?, &parse(state)?));
        let (player, name) = (seat.data.player, seat.user.name.clone());
        out.effects.push(Effect::Desync(DesyncReport { player, name, frame, difference }));
    }

    fn window(&self) -> FrameWindow {
        FrameWindow::of(&self.timeline, self.declaration.max_lateness)
    }

    /// Adds an event to the timeline, and sends it to everyone but the seat that it belongs to.
    fn publish(&mut self, seat: &Seat, frame: Frame, action: Action, out: &mut Out) {
        let event = Event { frame, player: seat.data.player, action };
        self.send_event(self.subscribed.without(seat.slot), event, out);
    }

    fn send_event(&mut self, to: Seats, event: Event, out: &mut Out) {
        let message = ServerMessage::Event(WireEvent::new(&event, self.notice, &self.declaration));
        out.send(to, message.to_message());
        self.timeline.push(event);
    }

    /// Waiting for the game's next report limits how many snapshots a client can make us send.
    fn schedule_snapshot(&mut self, slot: Slot) {
        self.awaiting_snapshot = self.awaiting_snapshot.with(slot);
    }

    /// Does nothing in a new room whose game has not yet reported a state.
    fn send_snapshot(&mut self, now: Instant, seat: &Seat, out: &mut Out) {
        let Some(snapshot) = self.timeline.snapshot() else { return };
        let connection = seat.data.connection.as_ref();
        let inflates = connection.is_some_and(|it| it.inflates);
        let coding =
            if inflates { self.compressor.poll(now, &snapshot.state) } else { Coding::Plain };
        let wire = || {
            let wire =
                WireSnapshot::new(&snapshot, self.notice, seat.data.received, &self.declaration);
            if connection.is_some_and(|it| it.has_rules_2) { wire } else { wire.for_rules_1() }
        };
        match coding {
            Coding::Plain => out.send(seat.slot, ServerMessage::Snapshot(wire()).to_message()),
            Coding::Deflated(state) => out.send(seat.slot, state.snapshot(wire())),
            Coding::NotYet => {
                self.awaiting_deflate = self.awaiting_deflate.with(seat.slot);
                return;
            }
        }
        let sender = &mut self.senders[seat.slot];
        if sender.needs_effects {
            let effects = self.recent_effects.messages(sender.next_effects..snapshot.frame);
            effects.for_each(|effect| out.send(seat.slot, effect));
            sender.next_effects = sender.next_effects.max(snapshot.frame);
        }
        self.announce_speed(out);
        if self.announced_speed_percent != 100 {
            out.send(seat.slot, ServerMessage::Speed(self.announced_speed_percent).to_message());
        }
        self.subscribed = self.subscribed.with(seat.slot);
        self.awaiting_snapshot = self.awaiting_snapshot.without(seat.slot);
        self.awaiting_deflate = self.awaiting_deflate.without(seat.slot);
    }

    fn announce_speed(&mut self, out: &mut Out) {
        let percent = self.timeline.speed_percent();
        if std::mem::replace(&mut self.announced_speed_percent, percent) != percent {
            out.send(self.subscribed, ServerMessage::Speed(percent).to_message());
        }
    }

    fn forget_connection(&mut self, slot: Slot) {
        self.connected = self.connected.without(slot);
        self.subscribed = self.subscribed.without(slot);
        self.awaiting_deflate = self.awaiting_deflate.without(slot);
        self.awaiting_snapshot = self.awaiting_snapshot.without(slot);
    }

    /// Passes the timeline's requests on to the game, and their events to the recording.
    fn flush_requests(&mut self, out: &mut Out) {
        out.effects.extend(self.first_entry.take().map(Effect::Record));
        let requests = self.timeline.take_requests();
        for request in &requests {
            if let SimulationRequest::Step(step) = request
                && self.record
                && !step.events.is_empty()
            {
                out.effects.push(Effect::Record(RecordingEntry::Events(step.events.clone())));
            }
        }
        if !requests.is_empty() {
            out.effects.push(Effect::Game(requests));
        }
    }

    fn flush_late_counts(&mut self, out: &mut Out) {
        if self.late != LateCounts::default() {
            out.effects.push(Effect::Late(std::mem::take(&mut self.late)));
        }
    }
}

impl RoomKind for RollbackKind {
    fn time(&self, now: Instant) -> Duration {
        self.timeline.time(now)
    }

    fn deadline(&self) -> Option<Instant> {
        let next_slice = self.compressor.deadline().filter(|_| !self.awaiting_deflate.is_empty());
        // With nobody connected, `advance` has to see when it is time to pause.
        let timeline = match self.connected.is_empty() {
            true => self.timeline.next_frame_at(),
            false => self.timeline.deadline(),
        };
        earliest(timeline, next_slice)
    }

    fn advance(&mut self, now: Instant, out: &mut Out) {
        let was_slow = self.is_in_slow_motion();
        match self.activity {
            Activity::NotStarted => return,
            Activity::Running if self.connected.is_empty() => {
                self.activity = Activity::Deserted { since: now };
            }
            Activity::Deserted { since } if now >= since + PAUSE_AFTER => {
                self.timeline.pause();
                self.activity = Activity::Paused { since };
            }
            Activity::Paused { since } if now >= since + UNLOAD_AFTER => {
                self.timeline.suspend();
                self.activity = Activity::Unloaded;
            }
            _ => {}
        }
        self.timeline.advance(now);
        out.relist |= was_slow != self.is_in_slow_motion();
        self.announce_speed(out);
        self.flush_requests(out);
    }

    fn is_in_slow_motion(&self) -> bool {
        self.timeline.is_in_slow_motion()
    }

    fn game_listing(&self) -> Option<&GameListing> {
        self.listing.as_ref()
    }

    fn needs_rules_2(&self) -> bool {
        self.needs_rules_2
    }

    fn add_seat(&mut self, _: Instant, seat: &Seat, out: &mut Out) {
        self.senders.insert(seat.slot, Sender::default());
        if !seat.spectator {
            let frame = self.timeline.present();
            self.senders[seat.slot].cursor = PlacementCursor::joining_on(frame);
            let (name, profile) = (seat.user.name.as_str().into(), seat.user.id.as_str().into());
            self.publish(seat, frame, Action::Join { name, profile }, out);
        }
    }

    fn add_saved(&mut self, seat: &Seat, json: Arc<str>, out: &mut Out) {
        self.publish(seat, self.timeline.present(), Action::Saved(json), out);
    }

    /// The rules assume that the player with the lowest id is the owner, so only another owner
    /// needs an event.
    fn set_owner(&mut self, owner: &Seat, roster: &Roster, out: &mut Out) {
        let is_older = |seat: &Seat| !seat.spectator && seat.data.player < owner.data.player;
        if !owner.spectator && roster.iter().any(is_older) {
            let (frame, player) = (self.timeline.present(), owner.data.player);
            self.send_event(self.subscribed, Event { frame, player, action: Action::Owner }, out);
        }
    }

    fn connect(&mut self, now: Instant, seat: &Seat, out: &mut Out) {
        (self.activity, self.connected) = (Activity::Running, self.connected.with(seat.slot));
        self.timeline.resume(now);
        self.flush_requests(out);
        let sender = &mut self.senders[seat.slot];
        (sender.stamp, sender.last_desync_report) = (0, None);
        (sender.needs_effects, sender.next_effects) = (false, self.timeline.present());
        self.schedule_snapshot(seat.slot);
        self.send_snapshot(now, seat, out);
    }

    /// Releases the player's keys, or their character would keep running while they are away.
    fn disconnect(&mut self, seat: &Seat, out: &mut Out) {
        self.forget_connection(seat.slot);
        let (window, sender) = (self.window(), &mut self.senders[seat.slot]);
        if std::mem::take(&mut sender.holds_keys) {
            let frame = sender.cursor.place_input(sender.cursor.after_last(&window), &window);
            self.publish(seat, frame, Action::Input(Bytes::new()), out);
        }
    }

    fn remove_seat(&mut self, _: Instant, seat: &Seat, _: Seats, out: &mut Out) {
        self.forget_connection(seat.slot);
        if !seat.spectator {
            let frame = self.senders[seat.slot].cursor.after_last(&self.window());
            self.publish(seat, frame, Action::Leave, out);
        }
    }

    fn handle_message(
        &mut self,
        now: Instant,
        seat: &mut Seat,
        message: &ClientMessage,
        _: Seats,
        out: &mut Out,
    ) -> Result<(), Closing> {
        // Spectators run the game too, so they can desync.
        if let ClientMessage::Desync { frame, state } = *message {
            self.handle_desync(now, seat, frame, state, out);
            return Ok(());
        }
        require_player(seat)?;
        let (stamp, act) = match *message {
            ClientMessage::Input { stamp, input } => (stamp, WireAction::Input(input)),
            ClientMessage::Command { stamp, index, argument } => {
                (stamp, WireAction::Command { index, argument })
            }
            _ => return Err(WireError::Misplaced("a rollback room takes no batches").into()),
        };
        self.handle_event(now, seat, stamp, act, out)
    }

    fn request_snapshot(&mut self, slot: Slot) -> Result<(), Refusal> {
        self.senders[slot].needs_effects = true;
        self.schedule_snapshot(slot);
        Ok(())
    }

    /// Sends the notices and snapshots that were waiting for this report.
    fn handle_report(
        &mut self,
        now: Instant,
        report: &Report,
        roster: &Roster,
        out: &mut Out,
    ) -> bool {
        self.needs_rules_2 |= report.needs_rules_2;
        if self.listing != report.listing {
            (self.listing, out.relist) = (report.listing.clone(), true);
        }
        let before = self.timeline.state().map(|(_, state)| state.clone());
        let hash = match report.hash {
            Some(Digest::Word(hash)) => Some(hash),
            Some(Digest::Json(_)) | None => None,
        };
        // A pause reports a state between two notices. Send a notice for it too, since a snapshot
        // must not be newer than the last notice.
        if self.timeline.handle_report(now, report) || report.frame > self.notice {
            let offset = (report.frame - self.notice) as u32;
            self.notice = report.frame;
            for seat in roster.iter().filter(|seat| self.subscribed.contains(seat.slot)) {
                let notice = ServerMessage::Notice { offset, count: seat.data.received, hash };
                out.send(seat.slot, notice.to_message());
            }
        }
        if let (Some(hash), Some(state)) = (hash, &report.state) {
            if self.hashed.len() == HASHED_STATES {
                self.hashed.pop_front();
            }
            if state.len() <= MAX_HASHED_STATE_BYTES {
                self.hashed.push_back((report.frame, state.clone()));
            }
            if self.record {
                out.effects
                    .push(Effect::Record(RecordingEntry::Hash { frame: report.frame, hash }));
            }
        }
        self.announce_speed(out);
        if let Some(state) = &report.state {
            self.compressor.retain(state);
        }
        self.recent_effects.add(report, self.timeline.state().map_or(0, |(frame, _)| frame));
        for slot in self.awaiting_snapshot.iter() {
            self.send_snapshot(now, &roster[slot], out);
        }
        report.state.is_some() && report.state != before
    }

    fn handle_timeout(&mut self, now: Instant, roster: &Roster, out: &mut Out) {
        for slot in self.awaiting_deflate.iter() {
            self.send_snapshot(now, &roster[slot], out);
        }
    }

    fn sweep(&mut self, _: Instant, _: &Roster, out: &mut Out) {
        self.flush_late_counts(out);
    }

    fn last_event_frame(&self) -> Option<Frame> {
        self.timeline.last_event_frame()
    }

    fn run_to_end(&mut self, now: Instant, roster: &Roster, out: &mut Out) -> Option<Frame> {
        self.subscribed = Seats::NONE;
        roster.iter().for_each(|seat| self.remove_seat(now, seat, Seats::NONE, out));
        let end = self.timeline.run_to_end(now)?;
        self.flush_requests(out);
        Some(end)
    }

    fn finish(&mut self, out: &mut Out) {
        // The recording must have every final frame.
        if self.activity != Activity::NotStarted {
            self.timeline.end_batch();
            self.flush_requests(out);
        }
        self.flush_late_counts(out);
    }

    fn save(&self, _: Instant, roster: &Roster) -> Box<RawValue> {
        save::write(self, roster)
    }
}

/// Decodes a stamp that was sent as `delta` from the connection's `previous` one, and updates that.
fn read_stamp(previous: &mut Frame, delta: i64, window: &FrameWindow) -> Result<Frame, Closing> {
    let stamp = (previous.checked_add_signed(delta))
        .ok_or_else(|| Closing::new(CloseCode::Malformed, "a stamp is before frame 0"))?;
    if stamp > window.newest {
        let ahead = stamp - window.present;
        return Err(Closing::new(CloseCode::Ahead, format!("a stamp is {ahead} frames ahead")));
    }
    *previous = stamp;
    Ok(stamp)
}
