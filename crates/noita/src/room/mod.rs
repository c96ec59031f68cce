//! One Noita Together room: its state, and where each request goes.

mod banking;
mod closing;
mod host_role;
mod joining;
mod leaving;
mod members;
mod run;
mod saving;

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use bytes::Bytes;
use thinwire_rooms::{
    Batch, Class, ClientId, Control, DrainTimer, FarPositions, JoinPolicy, Listing, Movement,
    Relay, Room, Roster, Seats, Slot, User, WriteHooks,
};

use super::bank::Bank;
use super::bank::messages::Transaction;
use super::envelope::{PLAYER_MOVES, open_game_action};
use super::event::{Event, RoomEnd, RunEnd};
use super::flags::GameFlags;
use super::movement::Move;
use super::options::{Options, check_update};
use super::pb::{self, lobby_action::Lobby};
use super::relayed::{Relayed, Route};
use super::reply;
use super::request::{MAX_CHAT_CHARS, OwnerRequest, Refusal, Request};
use super::save::Save;
use super::settings::{KeepRuns, Settings};
use super::stats::{RunStats, Statistic};
use banking::PendingWithdrawal;
use leaving::{Exit, FormerMember};
use members::SeatState;
use run::Run;
use saving::SaveSchedule;

/// The app replays a batch only if it starts within this many pixels of its own player.
const VIEW_PIXELS: f64 = 400.0;

/// With this many players or more, positions of players out of view can be most of the traffic.
/// They only feed the mod's radar and a check that runs once a second, so they are then sent once a
/// second.
const MIN_PLAYERS_TO_DEFER_POSITIONS: usize = 16;
const POSITION_PERIOD: Duration = Duration::from_secs(1);

type Output = thinwire_rooms::Output<Effect>;

/// What a room needs from the server.
#[derive(Debug)]
pub enum Effect {
    /// Store a finished run's statistics, and report [`Report::Stats`].
    Store(RunStats),
    /// Record this entry of `sPlayerMoves`.
    Record(Bytes),
    /// Replace the room's save, and report [`Report::Saved`] once the store has it.
    Save(Save),
    /// Delete the room's save.
    DeleteSave,
    /// Tell the operator.
    Log(Event),
}

/// The result of an [`Effect`].
#[derive(Debug)]
pub enum Report {
    /// The address at which the statistics can be read, or none if they could not be stored.
    Stats(Option<String>),
    /// The last save is stored.
    Saved,
}

/// A room of the Noita Together protocol.
#[derive(Debug)]
pub struct NoitaRoom {
    id: String,
    name: String,
    gamemode: u32,
    settings: Settings,
    roster: Roster<SeatState>,
    /// The owner's seat. It stays in the roster until the room is empty.
    host: Slot,
    /// Whether the host's app has joined as the host, and was not promoted afterwards.
    host_has_buttons: bool,
    /// By user, the connection whose takeover found no seat, until it joins, leaves or ends.
    unseated_takeovers: HashMap<String, ClientId>,
    /// The last users whose seats were freed.
    departed: VecDeque<FormerMember>,
    flags: GameFlags,
    relay: Relay,
    /// When the relay sends the positions that it has deferred.
    positions_due: Option<Instant>,
    run: Option<Run>,
    drain: Option<DrainTimer>,
    /// Whether its creator has been told `sRoomCreated`.
    has_told_creator: bool,
    /// As a Unix time.
    first_opened: Option<Duration>,
    /// The counter from which chat lines and runs get their ids.
    serial: u64,

    // Only a kept room uses the rest.
    bank: Bank,
    withdrawals: Vec<PendingWithdrawal>,
    saves: SaveSchedule,
    /// When the role of a host who is away passes on.
    hand_over_at: Option<Instant>,
    /// When a new host gets the flags a second time.
    repeat_flags_at: Option<Instant>,
    /// When the room ends, unless somebody connects.
    expires_at: Option<Instant>,
}

impl NoitaRoom {
    /// A room that holds a seat for its owner, whose [`Request::Join`] opens it. `entropy` keeps
    /// the ids of its runs from being guessed.
    pub fn new(
        id: String,
        entropy: u64,
        owner: User,
        options: Options,
        settings: Settings,
    ) -> Self {
        let pb::RoomCreate { name, gamemode, max_users, password } = options.0;
        let mut roster = Roster::new(JoinPolicy { capacity: max_users, password, locked: false });
        let state = SeatState::new(&owner);
        let host = roster.add(owner, false, state);
        Self { gamemode, ..Self::with_roster(id, entropy, name, roster, host, settings) }
    }

    fn with_roster(
        id: String,
        entropy: u64,
        name: String,
        roster: Roster<SeatState>,
        host: Slot,
        settings: Settings,
    ) -> Self {
        Self {
            id,
            name,
            gamemode: 0,
            settings,
            roster,
            host,
            host_has_buttons: true,
            unseated_takeovers: HashMap::new(),
            departed: VecDeque::new(),
            flags: GameFlags::new(pb::Flags::default()),
            relay: Relay::new(VIEW_PIXELS),
            positions_due: None,
            run: None,
            drain: None,
            has_told_creator: false,
            first_opened: None,
            serial: entropy,
            bank: Bank::default(),
            withdrawals: Vec::new(),
            saves: SaveSchedule::default(),
            hand_over_at: None,
            repeat_flags_at: None,
            expires_at: None,
        }
    }

    /// Brings a kept room's timers and its save up to date with the event that it has just handled.
    fn follow_up(&mut self, now: Instant, out: &mut Output) {
        let Some(keep) = self.settings.keep_runs.filter(|_| !self.is_finished()) else { return };
        self.watch_finish(now, keep.host_grace, out);
        self.watch_host(now, keep.host_grace, out);
        self.watch_emptiness(now, out);
        // Everything in a listing is in the save too, so a changed listing needs a new save.
        if out.relist {
            self.saves.mark_changed();
        }
        if !self.is_finished() {
            self.save_if_due(now, out);
        }
    }

    fn handle_member(&mut self, now: Instant, from: Slot, request: Request, out: &mut Output) {
        match request {
            Request::Move(batch) if self.run.is_some() => {
                self.relay_movement(now, from, batch, out)
            }
            Request::Relay(relayed) => match self.settings.keep_runs {
                Some(keep) => self.handle_kept(now, from, relayed, keep, out),
                None => self.relay_message(from, relayed, out),
            },
            Request::Chat(line) => self.chat(now, from, line, out),
            Request::Ready(state) => self.set_ready(from, state, out),
            Request::Owner(request) if from == self.host => self.handle_owner(now, request, out),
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
        out.effects.extend(self.settings.record.then(|| Effect::Record(whole.clone())));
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

    /// Handles a game message in a kept room, where the server keeps the bank and ends the run in
    /// place of the host's app.
    fn handle_kept(
        &mut self,
        now: Instant,
        from: Slot,
        relayed: Relayed,
        keep: KeepRuns,
        out: &mut Output,
    ) {
        if let Some(transaction) = Transaction::read(&relayed) {
            return self.transact(now, from, transaction, keep, out);
        }
        // The host's app sends its copy of the bank with every start, and that copy may be stale.
        if relayed.route == Route::FromHost {
            return;
        }
        let (ends_game, has_won) = (relayed.ends_game(), relayed.statistic == Some(Statistic::Win));
        self.relay_message(from, relayed, out);
        if ends_game {
            self.mark_player_finished(now, from, has_won, out);
        }
    }

    fn relay_message(&mut self, from: Slot, relayed: Relayed, out: &mut Output) {
        let Some(run) = &mut self.run else { return out.ignored += 1 };
        let everyone = self.roster.present();
        let to = match relayed.route {
            Route::FromHost if from != self.host => return out.ignored += 1,
            Route::FromHost | Route::ToAll => everyone,
            Route::ToOthers => everyone.without(from),
            Route::ToHost => self.host.into(),
        };
        if let (Some(stats), Some(statistic)) = (&mut run.stats, relayed.statistic) {
            stats.count(&self.roster[from].user, Some(statistic));
            self.saves.mark_changed();
        }
        out.send(to, relayed.message);
    }

    fn chat(&mut self, now: Instant, from: Slot, line: Option<String>, out: &mut Output) {
        let Some(message) = line else {
            let notice = format!("Not sent: chat is limited to {MAX_CHAT_CHARS} characters.");
            return self.notify(from.into(), notice, out);
        };
        if from == self.host && message.starts_with('/') {
            self.handle_command(now, &message, out);
        } else if message.is_empty() {
            out.ignored += 1;
        } else {
            let User { id: user_id, name, .. } = self.roster[from].user.clone();
            let chat = pb::Chat { id: self.next_id(), user_id, name, message };
            out.send(self.roster.present().without(from), reply::chat(chat));
        }
    }

    fn handle_command(&mut self, now: Instant, line: &str, out: &mut Output) {
        let (command, argument) = line.split_once(' ').unwrap_or((line, ""));
        if line.eq_ignore_ascii_case("/endrun") {
            self.end_run(now, RunEnd::Command, out);
        } else if command.eq_ignore_ascii_case("/host") && self.is_kept() {
            self.hand_over_to_named(now, argument, out);
        } else {
            out.ignored += 1;
        }
    }

    fn handle_owner(&mut self, now: Instant, request: OwnerRequest, out: &mut Output) {
        match request {
            OwnerRequest::Update(wanted) => self.update(wanted, out),
            OwnerRequest::Flags(flags) => {
                self.flags = GameFlags::new(flags);
                out.send(self.roster.present(), self.flags.message.clone());
                self.saves.mark_changed();
            }
            OwnerRequest::Kick(user_id) => self.expel(now, &user_id, Exit::Kicked, out),
            OwnerRequest::Ban(user_id) => self.expel(now, &user_id, Exit::Banned, out),
            OwnerRequest::StartRun => self.start_run(out),
            OwnerRequest::EndRun => self.end_run(now, RunEnd::RunOver, out),
            OwnerRequest::Delete => self.delete(out),
        }
    }

    fn update(&mut self, wanted: pb::RoomUpdate, out: &mut Output) {
        let (host, max_players) = (self.host, self.settings.max_players);
        let update = match check_update(wanted, &self.name, &self.roster[host].user, max_players) {
            Ok(update) => update,
            Err(error) => {
                let reason = reply::text(&error.to_string());
                return out.send(host, reply::lobby(Lobby::SRoomUpdateFailed(reason)));
            }
        };
        let public = pb::RoomUpdate { password: None, ..update.clone() };
        out.send(self.roster.present().without(host), reply::lobby(Lobby::SRoomUpdated(public)));
        out.send(host, reply::lobby(Lobby::SRoomUpdated(update.clone())));
        out.relist = true;

        // Free the held seats too. The host cannot see them, and means the lock or password to keep
        // their users out.
        if update.locked == Some(true) || update.password.as_ref().is_some_and(|it| !it.is_empty())
        {
            self.evictable_seats().iter().for_each(|slot| self.free_seat(slot, out));
        }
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

    /// Sends a line of chat from the server itself.
    fn notify(&mut self, to: Seats, message: String, out: &mut Output) {
        let (user_id, name) = (reply::SYSTEM_ID.to_owned(), reply::SYSTEM_NAME.to_owned());
        out.send(to, reply::chat(pb::Chat { id: self.next_id(), user_id, name, message }));
    }

    /// Whether the room outlasts its host and the server, as under `--keep-runs`.
    fn is_kept(&self) -> bool {
        self.settings.keep_runs.is_some()
    }

    fn next_id(&mut self) -> String {
        self.serial = self.serial.wrapping_add(1);
        format!("{:016x}", self.serial)
    }
}

impl Room for NoitaRoom {
    type Request = Request;
    type Answer = Result<(), Refusal>;
    type Effect = Effect;
    type Report = Report;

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
    ) -> Result<(), Refusal> {
        let mut answer = Ok(());
        match (request, self.roster.slot_of(client)) {
            (Request::CheckJoin(user, password), _) => drop(self.admit(&user, &password)?),
            (Request::Join(user, password), _) => self.join(client, user, &password, out)?,
            (Request::TakeOver(user_id), _) => self.take_over(client, &user_id, out),
            (Request::Leave, _) => answer = self.leave(now, client, out),
            (Request::HandOver(user_id), _) => self.hand_over_to_user(now, &user_id, out),
            (Request::EndRun, _) => self.end_run_for_admin(now, out),
            (request, Some(slot)) => self.handle_member(now, slot, request, out),
            (_, None) => {
                out.ignored += 1;
                answer = Err(Refusal::NotInRoom);
            }
        }
        self.follow_up(now, out);
        answer
    }

    fn handle_disconnect(&mut self, now: Instant, client: ClientId, out: &mut Output) {
        self.disconnect(now, client, out);
        self.follow_up(now, out);
    }

    fn handle_control(&mut self, now: Instant, control: Control, out: &mut Output) {
        let everyone = self.roster.present();
        match control {
            Control::Announce(text) => self.notify(everyone, text, out),
            Control::Kick { user, reason } => {
                if let Some(slot) = self.seat_of(&user) {
                    self.notify(slot.into(), reason.clone(), out);
                    self.unseat(now, slot, Exit::Kicked, Some(&reason), out);
                }
            }
            Control::Close(reason) => {
                self.notify(everyone, reason.clone(), out);
                self.close(RoomEnd::Admin, Some(&reason), out);
            }
            Control::Drain(drain) => self.begin_drain(now, drain, out),
            Control::Shutdown => self.stop(now, out),
        }
        self.follow_up(now, out);
    }

    fn handle_report(&mut self, now: Instant, report: Report, out: &mut Output) {
        match report {
            Report::Stats(address) => {
                let notice = match address {
                    Some(address) => format!("This run's statistics are at {address}"),
                    None => "The server could not store this run's statistics.".to_owned(),
                };
                self.notify(self.roster.present(), notice, out);
            }
            Report::Saved => self.handle_saved(out),
        }
        self.follow_up(now, out);
    }

    fn handle_timeout(&mut self, now: Instant, out: &mut Output) {
        if self.positions_due.take_if(|due| *due <= now).is_some() {
            let before = out.deliveries.len();
            self.relay.send_positions(out);
            // Start the next period now. Waiting for the next batch would lengthen it.
            self.positions_due = (out.deliveries.len() > before).then_some(now + POSITION_PERIOD);
        }
        self.continue_drain(now, out);
        self.follow_up(now, out);
    }

    fn deadline(&self) -> Option<Instant> {
        let deadlines = [
            self.positions_due,
            self.drain.as_ref().and_then(DrainTimer::deadline),
            self.run.as_ref().and_then(|run| run.ends_at),
            self.saves.deadline(),
            self.hand_over_at,
            self.repeat_flags_at,
            self.expires_at,
        ];
        deadlines.into_iter().flatten().min().filter(|_| !self.is_finished())
    }

    fn listing(&self) -> Listing {
        Listing {
            name: self.name.clone(),
            game: self.gamemode.to_string(),
            has_run: self.run.is_some(),
            // Until its creator has joined, their held seat is what the lobby counts.
            kept: self.is_kept() && self.has_told_creator,
            ..self.roster.listing(Some(self.host))
        }
    }

    fn first_opened(&mut self, now: Duration) -> Duration {
        *self.first_opened.get_or_insert(now)
    }

    fn is_finished(&self) -> bool {
        self.roster.is_empty()
    }
}
