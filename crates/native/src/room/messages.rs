//! What a seated client sends.

use std::time::Instant;

use thinwire_rollback::PlayerId;
use thinwire_rooms::{Class, Message, Slot};

use super::log::Audience;
use super::seat::refuse;
use super::{Mode, NativeRoom, Out, members};
use crate::wire::{
    self, ClientMessage, CloseCode, Closing, Op, Refusal, RefusalCode, Rejection, ServerMessage,
    Settings, Target, WireAction, WireError,
};

const MAX_TITLE_CHARS: usize = 64;
const MAX_PASSWORD_CHARS: usize = 128;

impl NativeRoom {
    pub(super) fn handle_message(&mut self, now: Instant, slot: Slot, bytes: &[u8], out: &mut Out) {
        let message = ClientMessage::decode(bytes).map_err(Closing::from);
        if let Err(closing) = message.and_then(|message| self.dispatch(now, slot, message, out)) {
            self.expel(now, slot, &closing, out);
        }
    }

    fn dispatch(
        &mut self,
        now: Instant,
        slot: Slot,
        message: ClientMessage,
        out: &mut Out,
    ) -> Result<(), Closing> {
        use ClientMessage::{Batch, Chat, Command, Desync, Hello, Input, Ping, Request};
        let misplaced = |why| Err(WireError::Misplaced(why).into());
        let present = self.roster.present();
        let seat = &mut self.roster[slot];
        let link = seat.data.link();
        link.last_heard = now;
        if matches!(message, Ping(_) | Request(_) | Desync { .. }) && !link.requests.take(now, 1.0)
        {
            return Err(Closing::new(CloseCode::Flood, "too many pings and requests"));
        }
        self.unsaved |= !matches!(message, Ping(_) | Batch(_));
        match (message, &mut self.mode) {
            (Hello { .. }, _) => return misplaced("the client has already said hello"),
            (Ping(id), _) => {
                out.send(
                    slot,
                    Message::binary(Class::Lazy, wire::pong_template(id, self.time(now))).timed(),
                );
            }
            (Request(op), _) => {
                if let Err(refusal) = self.handle_op(now, slot, op, out) {
                    out.send(slot, ServerMessage::Refusal(refusal).to_message());
                }
            }
            (Chat(text), _) => self.chat(now, slot, text, out)?,
            (Desync { frame, state }, Mode::Rollback(play)) => {
                play.handle_desync(now, seat, frame, state, out);
            }
            _ if seat.spectator => return misplaced("a spectator may only chat"),
            (ClientMessage::Message { to, json }, _) => self.forward(now, slot, to, json, out)?,
            (Input { stamp, input }, Mode::Rollback(play)) => {
                play.handle_event(now, seat, stamp, WireAction::Input(input), out)?;
            }
            (Command { stamp, index, argument }, Mode::Rollback(play)) => {
                play.handle_event(now, seat, stamp, WireAction::Command { index, argument }, out)?;
            }
            (Batch(batch), Mode::Relay(play)) => {
                play.handle_batch(now, seat, batch, present, out)?
            }
            (Batch(_), Mode::Rollback(_)) => return misplaced("a rollback room takes no batches"),
            (_, Mode::Relay(_)) => {
                return misplaced("a relay room has no inputs, commands or state");
            }
        }
        Ok(())
    }

    fn chat(&mut self, now: Instant, slot: Slot, text: &str, out: &mut Out) -> Result<(), Closing> {
        let seat = &mut self.roster[slot];
        seat.data.count(now)?;
        if seat.data.link().chat.take(now, 1.0) {
            let (from, name) = (seat.data.player, &seat.user.name.clone());
            let chat = |serial| ServerMessage::Chat { serial, from, name, text };
            self.log.post(Audience::All, chat, &mut self.roster, out);
        } else {
            refuse(seat, Rejection::TooFast, out);
        }
        Ok(())
    }

    fn forward(
        &mut self,
        now: Instant,
        slot: Slot,
        to: Target,
        json: &str,
        out: &mut Out,
    ) -> Result<(), Closing> {
        wire::check_json(json)?;
        self.roster[slot].data.count(now)?;
        let from = self.roster[slot].data.player;
        let audience = match to {
            Target::Others => Audience::AllBut(from),
            Target::Owner => Audience::Only(self.owner),
            Target::Player(player) if self.slot_of_player(player).is_some() => {
                Audience::Only(player)
            }
            Target::Player(_) => {
                refuse(&mut self.roster[slot], Rejection::NoPlayer, out);
                return Ok(());
            }
        };
        let message = |serial| ServerMessage::Message { serial, from, json };
        self.log.post(audience, message, &mut self.roster, out);
        Ok(())
    }

    fn handle_op(
        &mut self,
        now: Instant,
        slot: Slot,
        op: Op,
        out: &mut Out,
    ) -> Result<(), Refusal> {
        let is_owner = self.roster[slot].data.player == self.owner;
        match op {
            Op::Leave => self.expel(now, slot, &Closing::new(CloseCode::Left, "you left"), out),
            Op::Snapshot => match &mut self.mode {
                Mode::Rollback(play) => play.request_snapshot(slot),
                Mode::Relay(_) => return Err(invalid("a relay room has no snapshots")),
            },
            Op::Kick { .. } | Op::Ban { .. } | Op::Configure(_) if !is_owner => {
                return Err(Refusal::new(RefusalCode::NotOwner, "only the owner may do that"));
            }
            Op::Kick { player } => {
                let closing = Closing::new(CloseCode::Kicked, "the owner removed you");
                self.expel(now, self.other_member(player)?, &closing, out);
            }
            Op::Ban { player } => {
                let user = self.roster[self.other_member(player)?].user.id.clone();
                if user == self.roster[slot].user.id {
                    return Err(invalid("you cannot ban yourself"));
                }
                self.roster.ban(&user);
                let closing = Closing::new(CloseCode::Banned, "the owner banned you");
                self.expel_user(now, &user, &closing, out);
            }
            Op::Configure(settings) => {
                self.configure(settings)?;
                self.tell_of_room(self.roster.present(), out);
            }
            Op::List { .. }
            | Op::Create { .. }
            | Op::Join { .. }
            | Op::Match { .. }
            | Op::Resume(_) => {
                return Err(members::already_seated());
            }
        }
        Ok(())
    }

    fn other_member(&self, player: PlayerId) -> Result<Slot, Refusal> {
        let slot = self.slot_of_player(player).filter(|_| player != self.owner);
        slot.ok_or_else(|| invalid(format!("no other member is player {player}")))
    }

    /// Applies all of the settings, or none.
    pub(super) fn configure(&mut self, settings: Settings) -> Result<(), Refusal> {
        let Settings { title, password, max_players, locked, unlisted } = settings;
        let most = self.game.declaration().max_players;
        let over = |text: &String, limit| text.chars().count() > limit;
        if title
            .as_ref()
            .is_some_and(|it| over(it, MAX_TITLE_CHARS) || it.contains(char::is_control))
        {
            return Err(invalid(format!(
                "a title is one line of up to {MAX_TITLE_CHARS} characters"
            )));
        }
        if password.as_ref().is_some_and(|password| over(password, MAX_PASSWORD_CHARS)) {
            return Err(invalid(format!("a password has up to {MAX_PASSWORD_CHARS} characters")));
        }
        if max_players.is_some_and(|players| !(1..=most).contains(&players)) {
            return Err(invalid(format!("maxPlayers must be from 1 to {most} in this game")));
        }
        let policy = &mut self.roster.policy;
        policy.capacity = max_players.unwrap_or(policy.capacity);
        policy.locked = locked.unwrap_or(policy.locked);
        self.unlisted = unlisted.unwrap_or(self.unlisted);
        if let Some(password) = password {
            policy.password = password;
        }
        if let Some(title) = title.filter(|title| !title.trim().is_empty()) {
            self.title = title;
        }
        Ok(())
    }
}

fn invalid(message: impl std::fmt::Display) -> Refusal {
    Refusal::new(RefusalCode::Invalid, message)
}
