//! The three ways into a seat: joining, reclaiming and resuming.
//!
//! A client that lost only its connection *resumes*, and goes on where it stopped. One that has
//! started again, as after a reload, asks to join, and *reclaims* the seat that is held for its
//! user.

use std::time::Instant;

use thinwire_rollback::PlayerId;
use thinwire_rooms::{ClientId, JoinRefusal, Slot, User};

use super::members::close;
use super::seat::{Seat, SeatState, describe};
use super::{NativeRoom, Out, Role};
use crate::wire::{
    Capabilities, CloseCode, Closing, DEFLATE, GoneReason, RULES_2, Refusal, RefusalCode,
    ResumeToken, ServerMessage, Welcome,
};

/// The seat of a connection that is about to be welcomed, and where its replay of the message log
/// starts.
pub(super) struct ResumePoint {
    pub slot: Slot,
    /// It gets the messages after this serial.
    heard: u64,
    /// Whether some messages that it should have had are no longer in the log.
    missed: bool,
    /// Whether the room was restored from a save older than what the client has seen.
    rewound: bool,
    /// Whether a new client has taken over a seat that existed.
    reclaimed: bool,
}

impl ResumePoint {
    fn after(slot: Slot, heard: u64) -> Self {
        Self { slot, heard, missed: false, rewound: false, reclaimed: false }
    }
}

impl NativeRoom {
    /// The seat that a joiner gets back: the one whose key they have, or else the last that they
    /// dropped from.
    pub(super) fn seat_to_reclaim(
        &self,
        user: &User,
        role: Role,
        former_key: Option<&str>,
    ) -> Option<Slot> {
        let is_theirs =
            |seat: &&Seat| seat.user.id == user.id && seat.spectator == (role == Role::Spectator);
        let theirs = || self.roster.iter().filter(is_theirs);
        let by_key = former_key.and_then(|key| theirs().find(|seat| seat.data.has_key(key)));
        let held =
            || theirs().filter(|it| it.client().is_none()).max_by_key(|it| it.data.held_until);
        by_key.or_else(held).map(|seat| seat.slot)
    }

    pub(super) fn reclaim(
        &mut self,
        now: Instant,
        client: ClientId,
        slot: Slot,
        user: User,
        key: String,
        out: &mut Out,
    ) -> ResumePoint {
        self.displace(now, slot, out);
        // The user's name may have changed.
        self.roster[slot].user = user;
        self.roster[slot].data.reclaim(key);
        self.roster.attach(slot, client, out);
        self.broadcast_member(slot, out);
        let SeatState { away_after: heard, lost_through, .. } = self.roster[slot].data;
        ResumePoint {
            missed: heard < lost_through,
            reclaimed: true,
            ..ResumePoint::after(slot, heard)
        }
    }

    /// Says whether a newcomer may have a seat. In a full room, it frees seats whose hold has
    /// expired to make space.
    pub(super) fn admit(
        &mut self,
        now: Instant,
        user: &User,
        role: Role,
        password: &str,
        out: &mut Out,
    ) -> Result<(), Refusal> {
        if role == Role::Returning {
            return Err(no_seat());
        }
        if self.drain.is_some() || self.last_player == PlayerId::MAX {
            return Err(Refusal::new(RefusalCode::Unavailable, "the room takes no more members"));
        }
        if role == Role::Creator && self.last_player == 0 {
            return Ok(());
        }
        let spectator = role == Role::Spectator;
        loop {
            let admitted = self.roster.admit(user, password, spectator);
            let expired = (self.roster.iter())
                .filter(|seat| seat.spectator == spectator && seat.data.is_expired(now))
                .min_by_key(|seat| seat.data.held_until)
                .map(|seat| seat.slot);
            let (Err(JoinRefusal::Full), Some(slot)) = (admitted, expired) else {
                return Ok(admitted?);
            };
            self.roster.policy.check(password)?;
            self.free(now, slot, GoneReason::Timeout, out);
        }
    }

    pub(super) fn join(
        &mut self,
        now: Instant,
        client: ClientId,
        user: User,
        role: Role,
        key: String,
        out: &mut Out,
    ) -> ResumePoint {
        self.last_player += 1;
        let state = SeatState::new(self.last_player, key);
        let slot = self.roster.add(user, role == Role::Spectator, state);
        self.roster.attach(slot, client, out);
        self.broadcast_member(slot, out);
        self.kind.add_seat(now, &self.roster[slot], out);
        if self.owner == 0 || role == Role::Creator {
            self.set_owner(self.last_player, self.roster.present().without(slot), out);
        }
        ResumePoint::after(slot, self.log.serial())
    }

    /// Refuses a client that could not play here.
    pub(super) fn require(&self, capabilities: &Capabilities) -> Result<(), Refusal> {
        capabilities.require(self.game.kind())?;
        if self.kind.needs_rules_2() { capabilities.require(RULES_2) } else { Ok(()) }
    }

    pub(super) fn resume(
        &mut self,
        now: Instant,
        client: ClientId,
        user: &User,
        token: &ResumeToken,
        out: &mut Out,
    ) -> Result<ResumePoint, Refusal> {
        let slot = self.slot_of_player(token.player).filter(|slot| {
            let seat = &self.roster[*slot];
            seat.user.id == user.id && seat.data.has_key(&token.key)
        });
        let slot = slot.ok_or_else(no_seat)?;
        self.displace(now, slot, out);
        self.roster.attach(slot, client, out);
        self.broadcast_member(slot, out);

        let state = &self.roster[slot].data;
        for &(number, reason) in state.refusals.iter().filter(|it| it.0 > token.confirmed) {
            out.send(slot, ServerMessage::Refused { number, reason }.to_message());
        }
        let rewound = token.epoch != self.epoch && !self.lossless_epochs.contains(&token.epoch);
        Ok(match rewound {
            // The restored room reuses serials that the client has seen, so replay the whole log.
            true => {
                ResumePoint { missed: true, rewound, ..ResumePoint::after(slot, self.log.start()) }
            }
            false => {
                let heard = token.heard.min(self.log.serial());
                ResumePoint {
                    missed: heard < state.lost_through,
                    ..ResumePoint::after(slot, heard)
                }
            }
        })
    }

    pub(super) fn welcome(
        &mut self,
        now: Instant,
        resume_point: ResumePoint,
        capabilities: &Capabilities,
        out: &mut Out,
    ) {
        let ResumePoint { slot, heard, missed, rewound, reclaimed } = resume_point;
        let inflates = capabilities.contains(DEFLATE);
        self.roster[slot].data.connect(now, capabilities, reclaimed);
        self.unsaved = true;

        let seat = &self.roster[slot];
        let welcome = Welcome {
            room: self.info(),
            owner: self.owner,
            members: self.roster.iter().map(describe).collect(),
            player: seat.data.player,
            key: seat.data.key.clone(),
            epoch: self.epoch,
            kind: Some(self.game.kind().into()),
            declaration: self.game.declaration_json().clone(),
            source: self.game.text().source.clone(),
            rules: self.game.text().source.is_some().then(|| self.game.hash().into()),
            stand_ins: self.game.stand_ins().filter(|_| capabilities.contains(RULES_2)),
            seed: self.seed,
            time: self.kind.time(now).as_micros() as u64,
            tick: self.kind.tick(),
            hold: Some(self.holds.sleep().as_secs() as u32),
            received: seat.data.received,
            heard,
            missed,
            rewound,
        };
        let message = match self.game.deflated_source().filter(|_| inflates) {
            Some(source) => source.welcome(welcome),
            None => ServerMessage::Welcome(Box::new(welcome)).to_message(),
        };
        out.send(slot, message);
        self.log.replay(seat, heard, out);
        self.kind.connect(now, seat, out);
    }

    /// Closes a connection that still looks alive, because another is taking its seat.
    fn displace(&mut self, now: Instant, slot: Slot, out: &mut Out) {
        if self.roster[slot].client().is_some() {
            let closing = Closing::new(CloseCode::Replaced, "another connection took this seat");
            close(slot.into(), &closing, out);
            self.detach(now, slot, out);
        }
    }
}

fn no_seat() -> Refusal {
    Refusal::new(RefusalCode::NoSeat, "the seat is no longer held")
}
