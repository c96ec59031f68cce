//! One Noita Together room: its state, and where each request goes.

mod members;
mod run;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use bytes::Bytes;
use thinwire_rooms::{
    Batch, Class, ClientId, Control, DrainTimer, FarPositions, JoinPolicy, JoinRefusal, Listing,
    Message, Movement, Relay, Room, Roster, Seats, Slot, User, WriteHooks, earliest,
};

use super::envelope::{PLAYER_MOVES, open_game_action};
use super::movement::Move;
use super::options::{Options, check_update};
use super::pb::{self, lobby_action::Lobby};
use super::relayed::{Relayed, Route};
use super::reply;
use super::request::{MAX_CHAT_CHARS, OwnerRequest, Request};
use super::stats::RunStats;
use members::{Exit, SeatState};
use run::Run;

/// The app replays a batch only if it starts within this many pixels of its own player.
const VIEW_PIXELS: f64 = 400.0;

/// From so many players on, most of a player's bytes can be the positions of those out of view. They
/// only feed the mod's radar and a check that runs once a second, so they are then sent that often.
const MIN_PLAYERS_TO_DEFER_POSITIONS: usize = 16;
const POSITION_PERIOD: Duration = Duration::from_secs(1);

/// The owner is seated first, and the room ends when that seat is freed.
const OWNER: Slot = Slot(0);

type Output = thinwire_rooms::Output<Effect>;

/// What a room needs from the server.
#[derive(Debug)]
pub enum Effect {
    /// Store a finished run's statistics. Report the address at which they can then be read, or
    /// none if they could not be stored.
    Store(RunStats),
    /// Record this entry of `sPlayerMoves`.
    Record(Bytes),
}

/// A room of the Noita Together protocol.
#[derive(Debug)]
pub struct NoitaRoom {
    id: String,
    name: String,
    gamemode: u32,
    roster: Roster<SeatState>,
    /// By user, the connection whose takeover found no seat, until it joins, leaves or ends.
    unseated_takeovers: HashMap<String, ClientId>,
    /// The `sRoomFlagsUpdated` that joiners get.
    flags: Message,
    relay: Relay,
    /// When the relay sends the positions that it has deferred.
    positions_due: Option<Instant>,
    run: Option<Run>,
    drain: Option<DrainTimer>,
    /// Whether the owner has been told `sRoomCreated`.
    opened: bool,
    /// The counter from which chat lines and runs get their ids.
    serial: u64,
    recorded: bool,
}

impl NoitaRoom {
    /// A room that holds a seat for its owner, whose [`Request::Join`] opens it. `entropy` keeps
    /// the ids of its runs from being guessed.
    pub fn new(id: String, entropy: u64, owner: User, options: Options) -> Self {
        let pb::RoomCreate { name, gamemode, max_users, password } = options.0;
        let mut roster = Roster::new(JoinPolicy { capacity: max_users, password, locked: false });
        let state = SeatState::new(&owner);
        roster.add(owner, false, state);
        Self {
            id,
            name,
            gamemode,
            roster,
            unseated_takeovers: HashMap::new(),
            flags: reply::lobby(Lobby::SRoomFlagsUpdated(pb::Flags::default())),
            relay: Relay::new(VIEW_PIXELS),
            positions_due: None,
            run: None,
            drain: None,
            opened: false,
            serial: entropy,
            recorded: false,
        }
    }

    /// Says whether each batch of movement becomes an [`Effect::Record`].
    #[must_use]
    pub fn recorded(self, recorded: bool) -> Self {
        Self { recorded, ..self }
    }

    fn handle_member(&mut self, now: Instant, from: Slot, request: Request, out: &mut Output) {
        let running = self.run.is_some();
        match request {
            Request::Move(batch) if running => self.relay_movement(now, from, batch, out),
            Request::Relay(relayed) if running => self.relay_message(from, relayed, out),
            Request::Chat(line) => self.chat(now, from, line, out),
            Request::Ready(state) => self.set_ready(from, state, out),
            Request::Owner(request) if from == OWNER => self.handle_owner(now, request, out),
            Request::Owner(OwnerRequest::Update(_)) => {
                let reason = reply::text("Only the room's owner can change it.");
                out.send(from, reply::lobby(Lobby::SRoomUpdateFailed(reason)));
            }
            Request::Owner(OwnerRequest::Flags(_)) => {
                let reason = reply::text("Only the room's owner can change its flags.");
                out.send(from, reply::lobby(Lobby::SRoomFlagsUpdateFailed(reason)));
            }
            _ => out.ignored += 1,
        }
    }

    fn relay_movement(&mut self, now: Instant, sender: Slot, batch: Move, out: &mut Output) {
        let Move { whole, position, first, last } = batch;
        out.effects.extend(self.recorded.then(|| Effect::Record(whole.clone())));
        let movement = Movement { sender, whole, position };
        let present = self.roster.present();
        self.relay.relay(Batch { movement, seen_at: [first; 2], last }, present, out);
        if self.far_positions() == FarPositions::Periodic {
            self.positions_due.get_or_insert(now + POSITION_PERIOD);
        }
    }

    fn far_positions(&self) -> FarPositions {
        match self.roster.present().len() {
            ..MIN_PLAYERS_TO_DEFER_POSITIONS => FarPositions::WithEachBatch,
            _ => FarPositions::Periodic,
        }
    }

    fn relay_message(&mut self, from: Slot, relayed: Relayed, out: &mut Output) {
        let everyone = self.roster.present();
        let to = match relayed.route {
            Route::FromHost if from != OWNER => return out.ignored += 1,
            Route::FromHost | Route::ToAll => everyone,
            Route::ToOthers => everyone.without(from),
            Route::ToHost => OWNER.into(),
        };
        let stats = self.run.as_mut().and_then(|run| run.stats.as_mut());
        if let (Some(stats), Some(statistic)) = (stats, relayed.statistic) {
            stats.count(&self.roster[from].user, Some(statistic));
        }
        out.send(to, relayed.message);
    }

    fn chat(&mut self, now: Instant, from: Slot, line: Option<String>, out: &mut Output) {
        let Some(message) = line else {
            let notice = format!("Not sent: chat is limited to {MAX_CHAT_CHARS} characters.");
            return self.notify(from.into(), notice, out);
        };
        if from == OWNER && message.eq_ignore_ascii_case("/endrun") {
            self.end_run(now, out);
        } else if message.is_empty() || from == OWNER && message.starts_with('/') {
            out.ignored += 1;
        } else {
            let User { id: user_id, name, .. } = self.roster[from].user.clone();
            let chat = pb::Chat { id: self.next_id(), user_id, name, message };
            out.send(self.roster.present().without(from), reply::chat(chat));
        }
    }

    fn handle_owner(&mut self, now: Instant, request: OwnerRequest, out: &mut Output) {
        match request {
            OwnerRequest::Update(wanted) => self.update(wanted, out),
            OwnerRequest::Flags(flags) => {
                self.flags = reply::lobby(Lobby::SRoomFlagsUpdated(flags));
                out.send(self.roster.present(), self.flags.clone());
            }
            OwnerRequest::Kick(user_id) => self.expel(&user_id, Exit::Kicked, out),
            OwnerRequest::Ban(user_id) => self.expel(&user_id, Exit::Banned, out),
            OwnerRequest::StartRun => self.start_run(out),
            OwnerRequest::EndRun => self.end_run(now, out),
            OwnerRequest::Delete => self.delete(out),
        }
    }

    fn update(&mut self, wanted: pb::RoomUpdate, out: &mut Output) {
        let update = match check_update(wanted, &self.name, &self.roster[OWNER].user) {
            Ok(update) => update,
            Err(error) => {
                let reason = reply::text(&error.to_string());
                return out.send(OWNER, reply::lobby(Lobby::SRoomUpdateFailed(reason)));
            }
        };
        let public = pb::RoomUpdate { password: None, ..update.clone() };
        out.send(self.roster.present().without(OWNER), reply::lobby(Lobby::SRoomUpdated(public)));
        out.send(OWNER, reply::lobby(Lobby::SRoomUpdated(update.clone())));
        out.relist = true;

        let policy = &mut self.roster.policy;
        policy.capacity = update.max_users.unwrap_or(policy.capacity);
        policy.locked = update.locked.unwrap_or(policy.locked);
        self.gamemode = update.gamemode.unwrap_or(self.gamemode);
        if let Some(password) = update.password {
            policy.password = password;
        }
        if let Some(name) = update.name {
            self.name = name;
        }
    }

    fn delete(&mut self, out: &mut Output) {
        out.send(self.roster.present(), reply::room_deleted(&self.id));
        self.roster.remove_where(|_| true, out);
        self.drain = None;
    }

    /// Sends a line of chat from the server itself.
    fn notify(&mut self, to: Seats, message: String, out: &mut Output) {
        let (user_id, name) = ("-1".to_owned(), "[SYSTEM]".to_owned());
        out.send(to, reply::chat(pb::Chat { id: self.next_id(), user_id, name, message }));
    }

    fn next_id(&mut self) -> String {
        self.serial = self.serial.wrapping_add(1);
        format!("{:016x}", self.serial)
    }
}

impl Room for NoitaRoom {
    type Request = Request;
    type Answer = Result<(), JoinRefusal>;
    type Effect = Effect;
    type Report = Option<String>;

    const WRITE_HOOKS: WriteHooks = WriteHooks {
        movement_prefix: |length, out| open_game_action(PLAYER_MOVES, length, out),
        ..WriteHooks::NONE
    };

    fn can_wait(request: &Request) -> bool {
        match request {
            Request::Move(_) => true,
            Request::Relay(relayed) => relayed.message.class != Class::Prompt,
            _ => false,
        }
    }

    fn handle_request(
        &mut self,
        now: Instant,
        client: ClientId,
        request: Request,
        out: &mut Output,
    ) -> Result<(), JoinRefusal> {
        match (request, self.roster.slot_of(client)) {
            (Request::CheckJoin(user, password), _) => drop(self.admit(&user, &password)?),
            (Request::Join(user, password), _) => self.join(client, user, &password, out)?,
            (Request::TakeOver(user_id), _) => self.take_over(client, &user_id, out),
            (Request::Leave, _) => self.leave(client, out),
            (request, Some(slot)) => self.handle_member(now, slot, request, out),
            (_, None) => out.ignored += 1,
        }
        Ok(())
    }

    fn handle_disconnect(&mut self, _: Instant, client: ClientId, out: &mut Output) {
        self.disconnect(client, out);
    }

    fn handle_control(&mut self, now: Instant, control: Control, out: &mut Output) {
        let everyone = self.roster.present();
        match control {
            Control::Announce(text) => self.notify(everyone, text, out),
            Control::Kick { user, reason } => {
                if let Some(slot) = self.seat_of(&user) {
                    self.notify(slot.into(), reason, out);
                    self.unseat(slot, Exit::Kicked, out);
                }
            }
            Control::Close(reason) => {
                self.notify(everyone, reason, out);
                self.delete(out);
            }
            Control::Drain(drain) => self.begin_drain(now, drain, out),
            Control::Shutdown => self.delete(out),
        }
    }

    fn handle_report(&mut self, _: Instant, address: Option<String>, out: &mut Output) {
        let notice = match address {
            Some(address) => format!("This run's statistics are at {address}"),
            None => "The server could not store this run's statistics.".to_owned(),
        };
        self.notify(self.roster.present(), notice, out);
    }

    fn handle_timeout(&mut self, now: Instant, out: &mut Output) {
        if self.positions_due.take_if(|due| *due <= now).is_some() {
            let before = out.deliveries.len();
            self.relay.send_positions(out);
            // Starting the period with the next batch instead would lengthen it.
            self.positions_due = (out.deliveries.len() > before).then_some(now + POSITION_PERIOD);
        }
        self.continue_drain(now, out);
    }

    fn deadline(&self) -> Option<Instant> {
        earliest(self.positions_due, self.drain.as_ref().and_then(DrainTimer::deadline))
    }

    fn listing(&self) -> Listing {
        Listing {
            name: self.name.clone(),
            game: self.gamemode.to_string(),
            owner: self.roster.iter().next().map(|seat| seat.user.name.clone()).unwrap_or_default(),
            ..self.roster.listing()
        }
    }

    fn is_finished(&self) -> bool {
        self.roster.is_empty()
    }
}
