//! The play of a rollback room: events are placed and relayed at once, and the game follows behind.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use thinwire_rollback::{
    Action, Cursor, Digest, Event, Frame, Order, Report, RollbackDeclaration, Timeline, Window,
    first_difference,
};
use thinwire_rooms::{Seats, Slot};

use super::seat::{Roster, Seat, refuse};
use super::{DesyncReport, Effect, LateCounts, Out, Record};
use crate::wire::{CloseCode, Closing, ServerMessage, WireAction, WireEvent, WireSnapshot};

/// One a second, so a `Desync` can still be explained after a stall of five.
const HASHED_STATES: usize = 8;

/// Rules that are not deterministic desync every second, and a few reports say all there is to say.
const DESYNC_REPORT_INTERVAL: Duration = Duration::from_secs(10);

pub(super) struct RollbackPlay {
    pub timeline: Timeline,
    pub late: LateCounts,
    declaration: RollbackDeclaration,
    /// The frame of the last notice, from which offsets count.
    notice: Frame,
    /// Who has had a snapshot, and so gets events and notices.
    following: Seats,
    /// Who gets a snapshot with the next report.
    waiting: Seats,
    hashed: VecDeque<(Frame, Arc<str>)>,
    record: bool,
    /// A recording's first entry, until there is an output to put it in.
    opening: Option<Record>,
}

impl RollbackPlay {
    /// Takes a timeline that has not yet run.
    pub fn new(
        timeline: Timeline,
        declaration: RollbackDeclaration,
        seed: u32,
        record: bool,
    ) -> Self {
        let frame = timeline.horizon();
        let opening = record.then(|| Record::Start {
            seed,
            frame,
            state: timeline.state().map(|(_, state)| state.clone()),
            players: timeline.players().clone(),
        });
        Self {
            timeline,
            late: LateCounts::default(),
            declaration,
            notice: frame,
            following: Seats::NONE,
            waiting: Seats::NONE,
            hashed: VecDeque::new(),
            record,
            opening,
        }
    }

    /// Puts a new player into the game, at the present.
    pub fn add(&mut self, seat: &mut Seat, out: &mut Out) {
        let frame = self.timeline.present();
        seat.data.cursor = Cursor::joining_on(frame);
        let (name, profile) = (seat.user.name.as_str().into(), seat.user.id.as_str().into());
        self.publish(seat, frame, Action::Join { name, profile }, out);
    }

    /// Starts a connection off with a snapshot, as soon as there is one.
    pub fn follow(&mut self, seat: &Seat, out: &mut Out) {
        self.waiting = self.waiting.with(seat.slot);
        self.send_snapshot(seat, out);
    }

    /// Promises a connection another snapshot. Waiting for a report limits how many it can get.
    pub fn request_snapshot(&mut self, slot: Slot) {
        self.waiting = self.waiting.with(slot);
    }

    /// Stops telling a seat of the game, and releases its keys.
    pub fn release(&mut self, seat: &mut Seat, out: &mut Out) {
        self.following = self.following.without(seat.slot);
        self.waiting = self.waiting.without(seat.slot);
        if std::mem::take(&mut seat.data.holds_keys) {
            let (window, cursor) = (self.window(), &mut seat.data.cursor);
            let frame = cursor.place_input(cursor.after_last(&window), &window);
            self.publish(seat, frame, Action::Input(Bytes::new()), out);
        }
    }

    /// Takes a player out of the game.
    pub fn remove(&mut self, seat: &mut Seat, out: &mut Out) {
        // The leave releases their keys well enough.
        seat.data.holds_keys = false;
        self.release(seat, out);
        if !seat.spectator {
            self.publish(seat, seat.data.cursor.after_last(&self.window()), Action::Leave, out);
        }
    }

    /// Places an input or a command, relays it, and tells its sender if it did not get its stamp.
    pub fn handle_event(
        &mut self,
        now: Instant,
        seat: &mut Seat,
        stamp: i64,
        act: WireAction,
        out: &mut Out,
    ) -> Result<(), Closing> {
        let action = act.resolve(&self.declaration)?;
        let window = self.window();
        let stamp = read_stamp(&mut seat.data.link().stamp, stamp, &window)?;
        seat.data.count(now)?;
        let cursor = &mut seat.data.cursor;
        let (placed, moved) = if let WireAction::Command { index, .. } = act {
            let per_frame = self.declaration.commands[index as usize].per_frame;
            let placed = cursor.place_command(stamp, index as usize, per_frame, &window);
            (placed, &mut self.late.moved_commands)
        } else {
            seat.data.holds_keys = act != WireAction::Input(&[]);
            (Ok(cursor.place_input(stamp, &window)), &mut self.late.moved_inputs)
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

    /// Promises the client a fresh state, and reports how its own differed.
    pub fn handle_desync(
        &mut self,
        now: Instant,
        seat: &mut Seat,
        frame: Frame,
        state: &str,
        out: &mut Out,
    ) {
        self.request_snapshot(seat.slot);
        let last_report = &mut seat.data.link().last_desync_report;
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

    /// Sends the notices and snapshots that a report allows. Returns whether the state has changed.
    pub fn handle_report(&mut self, report: &Report, roster: &Roster, out: &mut Out) -> bool {
        let before = self.timeline.state().map(|(_, state)| state.clone());
        let hash = match report.hash {
            Some(Digest::Word(hash)) => Some(hash),
            Some(Digest::Json(_)) | None => None,
        };
        if self.timeline.handle_report(report) {
            let offset = (report.frame - self.notice) as u32;
            self.notice = report.frame;
            for seat in roster.iter().filter(|seat| self.following.contains(seat.slot)) {
                let notice = ServerMessage::Notice { offset, count: seat.data.received, hash };
                out.send(seat.slot, notice.to_message());
            }
        }
        if let (Some(hash), Some(state)) = (hash, &report.state) {
            if self.hashed.len() == HASHED_STATES {
                self.hashed.pop_front();
            }
            self.hashed.push_back((report.frame, state.clone()));
            if self.record {
                out.effects.push(Effect::Record(Record::Hash { frame: report.frame, hash }));
            }
        }
        for slot in self.waiting.iter() {
            self.send_snapshot(&roster[slot], out);
        }
        report.state.is_some() && report.state != before
    }

    /// Hands the timeline's orders to the server.
    pub fn flush_orders(&mut self, out: &mut Out) {
        out.effects.extend(self.opening.take().map(Effect::Record));
        while let Some(order) = self.timeline.poll_order() {
            if let Order::Step(step) = &order
                && self.record
                && !step.events.is_empty()
            {
                out.effects.push(Effect::Record(Record::Events(step.events.clone())));
            }
            out.effects.push(Effect::Game(order));
        }
    }

    fn window(&self) -> Window {
        Window::of(&self.timeline, self.declaration.max_lateness)
    }

    fn publish(&mut self, seat: &Seat, frame: Frame, action: Action, out: &mut Out) {
        let event = Event { frame, player: seat.data.player, action };
        let message = ServerMessage::Event(WireEvent::new(&event, self.notice, &self.declaration));
        out.send(self.following.without(seat.slot), message.to_message());
        self.timeline.push(event);
    }

    fn send_snapshot(&mut self, seat: &Seat, out: &mut Out) {
        let Some(snapshot) = self.timeline.snapshot() else { return };
        let wire = WireSnapshot::new(&snapshot, self.notice, seat.data.received, &self.declaration);
        out.send(seat.slot, ServerMessage::Snapshot(wire).to_message());
        self.following = self.following.with(seat.slot);
        self.waiting = self.waiting.without(seat.slot);
    }
}

/// Moves a connection's `previous` stamp on by `delta`.
fn read_stamp(previous: &mut Frame, delta: i64, window: &Window) -> Result<Frame, Closing> {
    let stamp = (previous.checked_add_signed(delta))
        .ok_or_else(|| Closing::new(CloseCode::Malformed, "a stamp is before frame 0"))?;
    if stamp > window.newest {
        let ahead = stamp - window.present;
        return Err(Closing::new(CloseCode::Ahead, format!("a stamp is {ahead} frames ahead")));
    }
    *previous = stamp;
    Ok(stamp)
}
