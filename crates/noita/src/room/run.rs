//! A run from its start to its end, and the room's end when the server drains.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use thinwire_rooms::{Drain, DrainStep, DrainTimer, Message, Slot};

use super::{Effect, NoitaRoom, OWNER, Output};
use crate::stats::{MAX_RUN_PLAYERS, RunStats};
use crate::{pb, reply};

const CO_OP: u32 = 0;

#[derive(Debug)]
pub(super) struct Run {
    /// Only co-op runs have statistics.
    pub stats: Option<RunStats>,
    /// The hash of each user's mods at the start. Someone who restarts their game with the same ones may go
    /// straight back in.
    mods: HashMap<String, u64>,
}

/// A member's ready state, in a form that takes no more memory than it did on the wire. Decoded, a
/// list of empty names would take twelve times that, and a run would keep a copy for each user.
#[derive(Debug)]
pub(super) struct Readiness {
    pub is_ready: bool,
    /// What tells the others of it.
    pub message: Message,
    mods_hash: u64,
}

impl Readiness {
    pub fn new(user_id: &str, state: &pb::ReadyState) -> Self {
        let mut mods = DefaultHasher::new();
        state.mods.hash(&mut mods);
        let message = reply::ready_state(user_id, state);
        Self { is_ready: state.ready, message, mods_hash: mods.finish() }
    }
}

impl NoitaRoom {
    pub(super) fn set_ready(&mut self, from: Slot, state: pb::ReadyState, out: &mut Output) {
        let user_id = &self.roster[from].user.id;
        let state = Readiness::new(user_id, &state);
        out.send(self.roster.present(), state.message.clone());
        let at_start = self.run.as_ref().and_then(|run| run.mods.get(user_id));
        if state.is_ready && at_start == Some(&state.mods_hash) {
            out.send(from, reply::host_start());
        }
        self.roster[from].data.ready = state;
    }

    pub(super) fn start_run(&mut self, out: &mut Output) {
        if self.run.is_none() && self.drain.is_some() {
            let notice = "No new run can start: this server is about to stop. Restart the app.";
            return self.notify(OWNER.into(), notice.to_owned(), out);
        }
        let stats = (self.gamemode == CO_OP).then(|| {
            let (id, room_id) = (self.next_id(), self.id.clone());
            RunStats { id, room_id, name: String::new(), rows: Vec::new() }
        });
        let run = self.run.get_or_insert_with(|| Run { stats, mods: HashMap::new() });
        if run.mods.len() > MAX_RUN_PLAYERS {
            run.mods.clear();
        }
        for seat in self.roster.iter() {
            run.mods.insert(seat.user.id.clone(), seat.data.ready.mods_hash);
            if let Some(stats) = &mut run.stats {
                stats.count(&seat.user, None);
            }
        }
        out.send(self.roster.present(), reply::host_start());
    }

    pub(super) fn end_run(&mut self, now: Instant, out: &mut Output) {
        let Some(run) = self.run.take() else { return out.ignored += 1 };
        let stats = run.stats.map(|stats| RunStats { name: self.name.clone(), ..stats });
        out.effects.extend(stats.map(Effect::Store));
        self.relay.clear();
        self.roster.remove_where(|seat| seat.data.dropped, out);
        if let Some(timer) = &mut self.drain {
            timer.set_idle_since(Some(now));
            timer.warn_at(now);
        }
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
            Some(DrainStep::Warn { remaining }) => in_words(remaining),
            Some(DrainStep::Close) => return self.delete(out),
            None => return,
        };
        let notice = format!(
            "This server is stopping, and the room closes in {left}. Restart the app after your run."
        );
        self.notify(self.roster.present(), notice, out);
    }
}

fn in_words(duration: Duration) -> String {
    match duration.as_secs_f64().round() as u64 {
        0 | 1 => "a second".to_owned(),
        seconds @ 2..120 => format!("{seconds} seconds"),
        seconds => format!("{} minutes", (seconds + 30) / 60),
    }
}
