//! When a kept room is saved, what its save holds, and how it comes back from one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use thinwire_rooms::{JoinPolicy, MAX_SEATS, Roster, User};

use super::members::SeatState;
use super::run::Run;
use super::{Effect, NoitaRoom, Output, Settings};
use crate::bank::{Item, ItemKind};
use crate::flags::GameFlags;
use crate::save::{ItemV1, RoomV1, RunV1, Save, SaveError, SeatV1};
use crate::stats::RunStats;

/// A save holds the whole bank, so a busy room may write this much a second, or one full bank if
/// that is more. A save of 50 KiB is followed by a pause of 50 ms.
const SAVE_BYTES_PER_SECOND: usize = 1 << 20;

/// A save that is not stored after this long counts as failing.
const STALLED_AFTER: Duration = Duration::from_secs(3);

/// One save is stored at a time, and it takes in all the changes since the last.
#[derive(Debug, Default)]
pub(super) struct SaveSchedule {
    has_changed: bool,
    storing_since: Option<Instant>,
    paused_until: Option<Instant>,
}

impl SaveSchedule {
    pub fn mark_changed(&mut self) {
        self.has_changed = true;
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.paused_until.filter(|_| self.is_waiting())
    }

    fn is_due(&self, now: Instant) -> bool {
        self.is_waiting() && self.paused_until.is_none_or(|until| until <= now)
    }

    fn is_waiting(&self) -> bool {
        self.has_changed && self.storing_since.is_none()
    }

    pub fn is_stalled(&self, now: Instant) -> bool {
        self.storing_since.is_some_and(|since| now >= since + STALLED_AFTER)
    }
}

impl NoitaRoom {
    /// Restores a room with every seat held. Server downtime counts against no timeout.
    pub fn restore(
        now: Instant,
        id: String,
        entropy: u64,
        Save(save): Save,
        settings: Settings,
    ) -> Result<Self, SaveError> {
        let RoomV1 { name, gamemode, capacity, password, locked, seats, .. } = *save;
        let mut roster = Roster::new(JoinPolicy { capacity, password, locked });
        save.banned.iter().for_each(|user_id| roster.ban(user_id));
        // The games have stayed open, and some of their players may never come back.
        let ids: Arc<[_]> = seats.iter().map(|seat| seat.user_id.clone()).collect();
        let mut host = None;
        for seat in seats.into_iter().take(MAX_SEATS) {
            let user = User { id: seat.user_id, name: seat.name, privileged: seat.privileged };
            let mut state = SeatState::new(&user);
            (state.dropped, state.has_finished) = (true, seat.has_finished);
            state.players_in_game = Some(ids.clone());
            let slot = roster.add(user, false, state);
            host = host.or(seat.is_host.then_some(slot));
        }
        let host = host.ok_or(SaveError::Damaged)?;
        let mut room = Self::with_roster(id, entropy, name, roster, host, settings);
        (room.gamemode, room.has_told_creator) = (gamemode, true);
        room.first_opened = save.opened_ms.map(Duration::from_millis);
        room.flags = GameFlags::decode(&save.flags).ok_or(SaveError::Damaged)?;
        if let Some(RunV1 { stats, unfinished }) = save.run {
            let stats = stats.as_deref().map(RunStats::decode).transpose();
            let run = room.run.insert(Run::new(stats.map_err(|_| SaveError::Damaged)?));
            run.unfinished.extend(unfinished);
        }
        room.bank.add_gold(save.gold);
        for ItemV1 { kind, encoded } in save.items {
            let item = ItemKind::numbered(kind).and_then(|kind| Item::new(kind, &encoded));
            // A limit that has been lowered since takes nothing away.
            room.bank.add_item(&item.ok_or(SaveError::Damaged)?, usize::MAX);
        }
        let left = save.seconds_left.map_or(Duration::MAX, Duration::from_secs);
        room.expires_at = Some(now + left.min(room.time_kept_empty()));
        Ok(room)
    }

    pub(super) fn save_if_due(&mut self, now: Instant, out: &mut Output) {
        if self.saves.is_due(now) {
            self.save(now, out);
        }
    }

    pub(super) fn save(&mut self, now: Instant, out: &mut Output) {
        let save = self.to_save(now);
        let full_bank = self.settings.keep_runs.map_or(0, |keep| keep.max_bank_bytes);
        let rate = SAVE_BYTES_PER_SECOND.max(full_bank);
        let pause = prost::Message::encoded_len(&save.0) as f64 / rate as f64;
        let paused_until = Some(now + Duration::from_secs_f64(pause));
        self.saves = SaveSchedule { has_changed: false, storing_since: Some(now), paused_until };
        self.withdrawals.iter_mut().for_each(|pending| pending.is_in_save = true);
        out.effects.push(Effect::Save(save));
    }

    pub(super) fn handle_saved(&mut self, out: &mut Output) {
        self.saves.storing_since = None;
        self.complete_withdrawals(out);
    }

    fn to_save(&self, now: Instant) -> Save {
        let JoinPolicy { capacity, password, locked } = self.roster.policy.clone();
        let seats = self.roster.iter().map(|seat| SeatV1 {
            user_id: seat.user.id.clone(),
            name: seat.user.name.clone(),
            privileged: seat.user.privileged,
            is_host: seat.slot == self.host,
            has_finished: seat.data.has_finished,
        });
        let run = self.run.as_ref().map(|run| RunV1 {
            stats: run.stats.as_ref().map(RunStats::encode),
            unfinished: run.unfinished.iter().cloned().collect(),
        });
        let (gold, items) = self.bank.unreserved();
        let item = |item: &Item| ItemV1 { kind: item.kind as u32, encoded: item.encoded.clone() };
        Save(Box::new(RoomV1 {
            name: self.name.clone(),
            gamemode: self.gamemode,
            capacity,
            password,
            locked,
            banned: self.roster.banned().map(str::to_owned).collect(),
            flags: self.flags.message.payload.clone(),
            seats: seats.collect(),
            run,
            gold,
            items: items.map(item).collect(),
            seconds_left: self.expires_at.map(|at| at.saturating_duration_since(now).as_secs()),
            opened_ms: self.first_opened.map(|time| time.as_millis() as u64),
            ..RoomV1::default()
        }))
    }
}
