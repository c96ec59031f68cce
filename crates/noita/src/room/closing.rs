//! How a room ends: by an order, by standing empty, or because the server drains or stops.

use std::time::{Duration, Instant};

use thinwire_rooms::{Drain, DrainStep, DrainTimer};

use super::{Effect, NoitaRoom, Output};
use crate::event::{Event, RoomEnd, RunEnd};
use crate::reply;

/// How long a kept room waits with nobody connected, if it has no run and nothing in its bank.
const KEEP_UNUSED: Duration = Duration::from_secs(600);

impl NoitaRoom {
    /// Ends the room for good. Each member's app shows the reason, if one is given.
    pub(super) fn close(&mut self, end: RoomEnd, reason: Option<&str>, out: &mut Output) {
        out.effects
            .extend(self.run.take().map(|_| Effect::Log(Event::RunEnded(RunEnd::RoomClosed))));
        out.effects.extend(self.settings.keep_runs.map(|_| Effect::DeleteSave));
        self.dismiss_members(end, reason, out);
    }

    /// Closes the room at its host's request. Only a kept room gives the others a reason, since the
    /// original server gives none.
    pub(super) fn delete(&mut self, out: &mut Output) {
        if self.is_kept() {
            out.send(self.host, reply::room_deleted(&self.id));
            self.roster.detach(self.host, out);
        }
        let reason = self.settings.keep_runs.map(|_| "The host has closed the room.");
        self.close(RoomEnd::Deleted, reason, out);
    }

    /// Ends the room on this node, because that is stopping. A kept room comes back from its save.
    pub(super) fn stop(&mut self, now: Instant, out: &mut Output) {
        if !self.is_kept() {
            return self.close(RoomEnd::ServerStopping, Some("The server is stopping."), out);
        }
        self.cancel_withdrawals(out);
        self.save(now, out);
        let reason = "The server is stopping, and keeps the room. \
            Once it is back, start the app again and join the room.";
        self.dismiss_members(RoomEnd::ServerStopping, Some(reason), out);
    }

    fn dismiss_members(&mut self, end: RoomEnd, reason: Option<&str>, out: &mut Output) {
        let present = self.roster.present();
        out.send(present, reply::room_deleted(&self.id));
        reason
            .inspect(|reason| present.iter().for_each(|slot| self.show_dialog(slot, reason, out)));
        self.roster.remove_where(|_| true, out);
        self.drain = None;
        out.effects.push(Effect::Log(Event::Closed(end)));
    }

    /// Ends a kept room that has stood empty for long enough. One that is empty in a drain is saved
    /// at once, since nobody can come back to this node.
    pub(super) fn watch_emptiness(&mut self, now: Instant, out: &mut Output) {
        if !self.roster.present().is_empty() {
            self.expires_at = None;
            return;
        }
        let expires_at = self.expires_at.unwrap_or(now + self.time_kept_empty());
        self.expires_at = Some(expires_at);
        if expires_at <= now {
            self.close(RoomEnd::Expired, None, out);
        } else if self.drain.is_some() {
            self.stop(now, out);
        }
    }

    pub(super) fn time_kept_empty(&self) -> Duration {
        let longest = self.settings.keep_runs.map_or(Duration::ZERO, |keep| keep.keep_empty);
        if self.run.is_none() && self.bank.is_empty() { longest.min(KEEP_UNUSED) } else { longest }
    }

    pub(super) fn begin_drain(&mut self, now: Instant, drain: Drain, out: &mut Output) {
        if self.drain.is_none() {
            let timer = self.drain.insert(DrainTimer::new(now, drain));
            timer.set_idle_since(self.run.is_none().then_some(now));
            self.continue_drain(now, out);
        }
    }

    pub(super) fn continue_drain(&mut self, now: Instant, out: &mut Output) {
        let left = match self.drain.as_mut().and_then(|timer| timer.poll(now)) {
            Some(DrainStep::Warn { remaining }) => reply::in_words(remaining),
            Some(DrainStep::Close) => return self.stop(now, out),
            None => return,
        };
        let advice = match self.settings.keep_runs {
            Some(_) => "It is saved, so restart the app then and join it again.",
            None => "Restart the app after your run.",
        };
        let notice = format!("This server is stopping, and the room closes in {left}. {advice}");
        self.notify(self.roster.present(), notice, out);
    }
}
