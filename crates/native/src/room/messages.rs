//! What a seated client sends. Messages about the game itself go on to the room's kind.

use std::time::Instant;

use thinwire_rollback::PlayerId;
use thinwire_rooms::Slot;

use super::log::Audience;
use super::seat::{refuse, require_player};
use super::{NativeRoom, Out, members};
use crate::wire::{
    self, ClientMessage, CloseCode, Closing, Op, Refusal, RefusalCode, Rejection, ServerMessage,
    Settings, Target, WireError,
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
        use ClientMessage::{Batch, Chat, Desync, Hello, Ping, Request, Tick};
        let present = self.roster.present();
        let seat = &mut self.roster[slot];
        let connection = seat.data.connection();
        connection.last_heard = now;
        let is_control = match message {
            Tick { ping, batch, .. } => ping.is_some() || batch.is_empty(),
            _ => matches!(message, Ping(_) | Request(_) | Desync { .. }),
        };
        if is_control && !connection.request_limit.take(now, 1.0) {
            return Err(Closing::new(CloseCode::Flood, "too many pings and requests"));
        }
        self.unsaved |= !matches!(message, Ping(_) | Batch(_) | Tick { .. });
        match message {
            Hello { .. } => {
                return Err(WireError::Misplaced("the client has already said hello").into());
            }
            Ping(id) => out.send(slot, wire::pong(id, self.kind.time(now))),
            Request(op) => {
                if let Err(refusal) = self.handle_op(now, slot, op, out) {
                    out.send(slot, ServerMessage::Refusal(refusal).to_message());
                }
            }
            Chat(text) => self.chat(now, slot, text, out)?,
            ClientMessage::Message { to, json } => {
                require_player(seat)?;
                self.forward(now, slot, to, json, out)?;
            }
            _ => self.kind.handle_message(now, seat, &message, present, out)?,
        }
        Ok(())
    }

    fn chat(&mut self, now: Instant, slot: Slot, text: &str, out: &mut Out) -> Result<(), Closing> {
        let seat = &mut self.roster[slot];
        seat.data.count_numbered(now)?;
        if seat.data.connection().chat_limit.take(now, 1.0) {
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
        self.roster[slot].data.count_numbered(now)?;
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
            Op::Leave => self.leave(now, slot, false, out),
            Op::Cancel => {
                let was_held = self.roster[slot].data.connection().reclaimed;
                self.leave(now, slot, was_held, out);
            }
            Op::Snapshot => self.kind.request_snapshot(slot)?,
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
                self.send_room_update(self.roster.present(), out);
            }
            Op::List { .. }
            | Op::Leaderboard { .. }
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
