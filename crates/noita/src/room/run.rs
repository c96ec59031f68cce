//! A run from its start to its end.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use thinwire_rooms::{Message, Seat, Slot};

use super::{Effect, NoitaRoom, Output};
use crate::bank::Bank;
use crate::event::{Event, RunEnd};
use crate::stats::{MAX_RUN_PLAYERS, RunStats};
use crate::{pb, reply};

const CO_OP: u32 = 0;

#[derive(Debug)]
pub(super) struct Run {
    /// Only co-op runs have statistics.
    pub stats: Option<RunStats>,
    /// The hash of each user's mods at the start. Someone who restarts their game with the same
    /// ones may go straight back in.
    mods: HashMap<String, u64>,
    /// In a kept room, the ids of those whose game was let in and has not ended, with a seat or
    /// without.
    pub unfinished: BTreeSet<String>,
    /// When the run ends, unless an unfinished player opens their game first.
    pub ends_at: Option<Instant>,
}

impl Run {
    pub fn new(stats: Option<RunStats>) -> Self {
        Self { stats, mods: HashMap::new(), unfinished: BTreeSet::new(), ends_at: None }
    }

    /// Adds a player to `unfinished`, and returns whether they were added.
    fn let_in(&mut self, user_id: &str) -> bool {
        self.unfinished.len() < MAX_RUN_PLAYERS && self.unfinished.insert(user_id.to_owned())
    }
}

/// A member's ready state, in a form that takes no more memory than it did on the wire. Decoded, a
/// list of empty names would take twelve times that, and a run would keep a copy for each user.
#[derive(Debug)]
pub(super) struct Readiness {
    pub is_ready: bool,
    /// The `sUserReadyState` that announces it.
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
        match self.settings.keep_runs {
            Some(_) if state.is_ready => self.catch_up(from, out),
            None if state.is_ready && at_start == Some(&state.mods_hash) => {
                out.send(from, reply::host_start())
            }
            _ => {}
        }
        let player = &mut self.roster[from].data;
        (player.has_new_game, player.ready) = (state.is_ready, state);
    }

    /// Brings a game that has just opened into a kept room's run, whatever its mods.
    fn catch_up(&mut self, slot: Slot, out: &mut Output) {
        self.report_missed_exits(slot, out);
        let Some(run) = &mut self.run else { return };
        let Seat { user, data: player, .. } = &self.roster[slot];
        if let Some(stats) = &mut run.stats {
            stats.count(user, None);
        }
        if !player.has_finished && run.let_in(&user.id) {
            self.saves.mark_changed();
        }
        self.send_bank(slot.into(), out);
        if player.has_finished {
            let notice = "You have finished this run. The host's Start Run lets you in again.";
            self.notify(slot.into(), notice.to_owned(), out);
        } else {
            out.send(slot, reply::host_start());
        }
    }

    /// Starts a run, or brings newcomers into this one. Neither changes the bank.
    pub(super) fn start_run(&mut self, out: &mut Output) {
        if self.run.is_none() && self.drain.is_some() {
            let notice = "No new run can start: this server is about to stop. Restart the app.";
            return self.notify(self.host.into(), notice.to_owned(), out);
        }
        let stats = (self.gamemode == CO_OP).then(|| {
            let (id, room_id) = (self.next_id(), self.id.clone());
            RunStats { id, room_id, name: String::new(), rows: Vec::new() }
        });
        let (present, is_kept) = (self.roster.present(), self.is_kept());
        let run = self.run.get_or_insert_with(|| {
            out.effects.push(Effect::Log(Event::RunStarted(present.len())));
            out.relist = true;
            Run::new(stats)
        });
        if run.mods.len() > MAX_RUN_PLAYERS {
            run.mods.clear();
        }
        for seat in self.roster.iter_mut().filter(|seat| !(is_kept && seat.data.dropped)) {
            seat.data.has_finished &= !seat.data.has_new_game;
            if is_kept && seat.data.ready.is_ready && !seat.data.has_finished {
                run.let_in(&seat.user.id);
            }
            run.mods.insert(seat.user.id.clone(), seat.data.ready.mods_hash);
            if let Some(stats) = &mut run.stats {
                stats.count(&seat.user, None);
            }
        }
        self.send_bank(self.playing(), out);
        out.send(present, reply::host_start());
        self.saves.mark_changed();
    }

    /// Records in a kept room that a player has won or died. The host's app cannot be relied on to
    /// end the run: it reports that only after another player's death, and it may be away.
    pub(super) fn mark_player_finished(
        &mut self,
        now: Instant,
        slot: Slot,
        has_won: bool,
        out: &mut Output,
    ) {
        let Some(run) = &mut self.run else { return };
        let Seat { user, data: player, .. } = &mut self.roster[slot];
        run.unfinished.remove(&user.id);
        self.saves.mark_changed();
        (player.has_finished, player.has_new_game) = (true, false);
        if !has_won && self.gamemode == CO_OP && self.flags.death_ends_run {
            self.end_run(now, RunEnd::Death, out);
        }
    }

    /// Ends a run in which some have finished, once each of the others has left, or has been
    /// without a game for the grace time. A player who has finished must be connected, and the
    /// grace time starts again after the room has stood empty, so that the others may go on another
    /// day.
    pub(super) fn watch_finish(&mut self, now: Instant, grace: Duration, out: &mut Output) {
        let Some(run) = &mut self.run else { return };
        let is_empty = self.roster.present().is_empty();
        for seat in self.roster.iter_mut() {
            let is_idle = !is_empty && (seat.client().is_none() || !seat.data.ready.is_ready);
            seat.data.idle_since = is_idle.then(|| seat.data.idle_since.unwrap_or(now));
        }
        let mut unfinished = self.roster.iter().filter(|seat| !seat.data.has_finished);
        let last_grace_ends =
            unfinished.try_fold(now, |last, seat| Some(last.max(seat.data.idle_since? + grace)));
        let is_awaited = self.roster.iter().any(|it| it.data.has_finished && it.client().is_some());
        run.ends_at = last_grace_ends.filter(|_| is_awaited);
        if run.ends_at.is_some_and(|due| due <= now) {
            let end =
                if run.unfinished.is_empty() { RunEnd::AllFinished } else { RunEnd::OthersAway };
            self.end_run(now, end, out);
        }
    }

    pub(super) fn end_run_for_admin(&mut self, now: Instant, out: &mut Output) {
        if self.run.is_some() {
            self.notify(self.roster.present(), "An admin has ended the run.".to_owned(), out);
            self.end_run(now, RunEnd::Admin, out);
        }
    }

    pub(super) fn end_run(&mut self, now: Instant, end: RunEnd, out: &mut Output) {
        let Some(run) = self.run.take() else { return out.ignored += 1 };
        out.effects.push(Effect::Log(Event::RunEnded(end)));
        out.relist = true;
        let stats = run.stats.map(|stats| RunStats { name: self.name.clone(), ..stats });
        out.effects.extend(stats.map(Effect::Store));
        self.relay.clear();
        if !self.is_kept() {
            self.roster.remove_where(|seat| seat.data.dropped, out);
        }
        for seat in self.roster.iter_mut() {
            (seat.data.has_finished, seat.data.idle_since) = (false, None);
        }
        self.cancel_withdrawals(out);
        // The apps empty their banks when their games end. In these cases some games have not, and
        // may be continued in a later run.
        if !matches!(end, RunEnd::Command | RunEnd::Admin | RunEnd::OthersAway) {
            self.bank = Bank::default();
        }
        self.saves.mark_changed();
        if let Some(timer) = &mut self.drain {
            timer.set_idle_since(Some(now));
            timer.warn_at(now);
        }
    }
}
