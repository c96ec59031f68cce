//! Membership: the steps of a login, and leaving.

use std::time::{Duration, Instant};

use thinwire_rollback::{Action, Event, Frame, PlayerId};
use thinwire_rooms::{ClientId, Close, Seats, User};

use super::lifecycle::Phase;
use super::{Instance, Out};
use crate::controller::Controller;
use crate::request::{Effect, EntryError};
use crate::{encode, reply};

/// How far a seated client's login has got.
#[derive(Debug)]
pub(super) enum LoginStage {
    /// It has been told to wait (`W`), since its user's last controller may still be in a game.
    Waiting,
    /// It gets the starting state (`S`) as soon as the game has reported a fresh state.
    Entering { controller: PlayerId, config: String },
    /// It has had `S`, and gets every event and notice.
    Playing(Controller),
}

/// A controller whose disconnect event (`d`) is not yet final. Its user cannot enter until it is.
#[derive(Debug)]
pub(super) struct PendingLeave {
    frame: Frame,
    user: String,
    controller: PlayerId,
}

impl Instance {
    pub(super) fn login(
        &mut self,
        now: Instant,
        client: ClientId,
        (user, elapsed): (User, Duration),
        out: &mut Out,
    ) -> Result<(), EntryError> {
        if self.is_closing() {
            return Err(EntryError::Closing);
        }
        if self.roster.slot_of(client).is_some() {
            return Err(EntryError::OutOfTurn);
        }
        self.roster.admit(&user, "", false).map_err(|_| EntryError::Full)?;
        self.phase = Phase::Running;
        self.timeline.resume(now);
        let slot = self.roster.add(user, false, LoginStage::Waiting);
        self.roster.attach(slot, client, out);
        out.send(slot, encode::wait(self.timeline.time(now), elapsed));
        Ok(())
    }

    pub(super) fn enter(
        &mut self,
        client: ClientId,
        entering: LoginStage,
    ) -> Result<(), EntryError> {
        match self.roster.slot_of(client).map(|slot| &mut self.roster[slot].data) {
            Some(stage @ LoginStage::Waiting) => *stage = entering,
            _ => {
                return Err(if self.is_closing() {
                    EntryError::Closing
                } else {
                    EntryError::OutOfTurn
                });
            }
        }
        Ok(())
    }

    /// Sends the starting state (`S`) to those who wait for it. It includes their own connect
    /// event (`c`), and all later events follow it.
    pub(super) fn admit_entering(&mut self, out: &mut Out) {
        for slot in self.entering().iter() {
            let seat = &self.roster[slot];
            let LoginStage::Entering { controller, ref config } = seat.data else { continue };
            let (name, profile) = (seat.user.name.as_str().into(), config.as_str().into());
            let frame = self.timeline.present();
            let action = Action::Join { name, profile };
            self.publish(Event { frame, player: controller, action }, out);
            let snapshot = self.timeline.snapshot().expect("a restored timeline has a state");
            out.send(
                slot,
                encode::start(&self.saved.playset, controller, &snapshot, &self.settings),
            );
            self.roster[slot].data = LoginStage::Playing(Controller::new(controller, frame));
        }
    }

    /// Ends these clients' connections with an error message (`E`).
    pub(super) fn expel(&mut self, seats: Seats, reason: &str, close: Close, out: &mut Out) {
        out.send(seats, reply::error(reason));
        out.close(seats, close);
        self.unseat(seats, out);
    }

    pub(super) fn unseat(&mut self, seats: Seats, out: &mut Out) {
        let seats: Vec<_> = seats.iter().map(|slot| self.roster.remove(slot, out)).collect();
        for seat in seats {
            let user = seat.user.id;
            match seat.data {
                LoginStage::Waiting => {}
                LoginStage::Entering { controller, .. } => {
                    out.effects.push(Effect::Released { user, controller });
                }
                LoginStage::Playing(controller) => {
                    let event = controller.leave(&self.timeline);
                    self.pending_leaves.push(PendingLeave {
                        frame: event.frame,
                        user,
                        controller: controller.id,
                    });
                    self.publish(event, out);
                }
            }
        }
    }

    /// Lets the users whose disconnects are before `horizon` enter a game again.
    pub(super) fn release(&mut self, horizon: Frame, out: &mut Out) {
        let gone = self.pending_leaves.extract_if(.., |leave| leave.frame < horizon);
        let released =
            |PendingLeave { user, controller, .. }| Effect::Released { user, controller };
        out.effects.extend(gone.map(released));
    }

    pub(super) fn entering(&self) -> Seats {
        self.roster.select(|seat| matches!(seat.data, LoginStage::Entering { .. }))
    }

    pub(super) fn playing(&self) -> Seats {
        self.roster.select(|seat| matches!(seat.data, LoginStage::Playing(_)))
    }
}
