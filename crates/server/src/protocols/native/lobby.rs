//! Answers the requests of a client that has no seat yet.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Instant;

use futures_util::FutureExt;
use thinwire_catalog::GameVersion;
use thinwire_host::{
    AnyDirectory, Found, NewRoomPermit, OpenError, RoomClient, RoomHandle, RoomReservation,
};
use thinwire_native::wire::{
    Capabilities, Directory, FormerSeat, Leaderboard, RULES_2, Refusal, RefusalCode, ResumeToken,
    RoomEntry, Settings,
};
use thinwire_native::{NativeRoom, Request, Role, listed_options};
use thinwire_net::Connection;
use thinwire_results::{BoardId, RecordError};
use thinwire_rollback::Options;
use thinwire_rooms::{ListedRoom, User};
use thinwire_store::retry::MAX_ATTEMPTS;
use thinwire_store::{RecordKind, StoreError};

use super::NativeService;
use super::host::NativeHost;
use super::matchmaking::{Search, rooms_to_return_to};
use super::restore::RestoreError;

/// No vowels, so that a code spells no word, and no characters that are easily confused.
const CODE_LETTERS: &[u8] = b"BCDFGHJKMNPQRSTVWXZ23456789";
const CODE_LENGTH: usize = 6;

/// The most rooms in one listing, the oldest first.
const MAX_LISTED: usize = 500;

type JoinResult = Result<RoomClient<NativeRoom>, Refusal>;

/// What a game has saved for the user, as JSON.
type Saved = Option<Arc<str>>;

/// The lobby, as one logged-in client uses it.
pub struct Lobby<'a> {
    pub service: &'a NativeService,
    pub connection: &'a Connection,
    pub user: &'a User,
    pub capabilities: &'a Capabilities,
}

impl Lobby<'_> {
    /// The games, and the listed rooms of one or all of them.
    pub fn list(&self, game: Option<&str>) -> Directory {
        let rooms = self.service.rooms.list();
        let rooms = rooms
            .iter()
            .filter(|it| !it.listing.unlisted && game.is_none_or(|game| game == it.listing.game));
        let rooms =
            rooms.take(MAX_LISTED).map(|room| RoomEntry::new(&room.id, &room.listing)).collect();
        Directory { games: self.service.games.entries(), rooms }
    }

    pub async fn leaderboard(
        &self,
        game: &str,
        board: &str,
        offset: Option<u32>,
        limit: Option<u32>,
    ) -> Result<Leaderboard, Refusal> {
        let game = self.service.games.current(game).await.ok_or_else(no_game)?;
        let (board, user) = (BoardId::declared(&game.spec, board)?, &self.user.id);
        let limit = limit.unwrap_or(Leaderboard::DEFAULT_LIMIT);
        if limit > Leaderboard::MAX_LIMIT {
            let cause = format!("limit may be {} at most", Leaderboard::MAX_LIMIT);
            return Err(Refusal::new(RefusalCode::Invalid, cause));
        }
        let page = self.service.results.leaderboard(&board, offset.unwrap_or(0), limit, user);
        page.await.map_err(unavailable)
    }

    pub async fn create(&self, game: &str, settings: Settings, options: &Options) -> JoinResult {
        let game = self.playable_game(game).await?;
        let saved = self.saved(game.name()).await?;
        let permit = self.admit().await?;
        let reservation = self.reserve_new_code().await.map_err(unavailable)?;
        self.open_new(game, settings, options, saved, reservation.for_new_room(permit)).await
    }

    async fn admit(&self) -> Result<NewRoomPermit, Refusal> {
        let permit = self.service.rooms.admit(self.connection.address).await;
        permit.map_err(|limit| Refusal::new(RefusalCode::Limit, limit))
    }

    async fn open_new(
        &self,
        game: Arc<GameVersion>,
        settings: Settings,
        options: &Options,
        saved: Saved,
        reservation: RoomReservation<NativeHost>,
    ) -> JoinResult {
        let (code, spec) = (reservation.id().to_owned(), game.spec.clone());
        let start = self.service.start_options();
        let room = NativeRoom::new(Instant::now(), code, spec, settings, options, start)?;
        let seated =
            self.take_seat(reservation.handle(), Role::Creator, String::new(), None, saved);
        self.service.open(reservation, room, game);
        seated.await
    }

    pub async fn join(
        &self,
        code: &str,
        password: String,
        spectate: bool,
        former: Option<FormerSeat>,
    ) -> JoinResult {
        let code = code.trim().to_ascii_uppercase();
        let mut room = self.find(&code).await?;
        let mut saved = None;
        if let Some(listed) = self.service.rooms.listed(&code).filter(|_| !spectate) {
            saved = self.saved(&listed.listing.game).await?;
            // Loading the saved data may take seconds, in which the room may have closed or moved.
            if self.service.rooms.get(&code).is_none_or(|open| !open.is(&room)) {
                room = self.find(&code).await?;
            }
        }
        let role = if spectate { Role::Spectator } else { Role::Player };
        self.take_seat(room, role, password, former.map(|seat| seat.key), saved).await
    }

    /// Clients that find no room take turns to make one, so that they end up together.
    pub async fn quick_match(
        &self,
        game: &str,
        options: Option<Options>,
        former: Option<FormerSeat>,
    ) -> JoinResult {
        let wanted = match &options {
            Some(chosen) => Some(self.playable_game(game).await?.spec.complete_options(chosen)?),
            None => None,
        };
        let listed = wanted.as_ref().map(listed_options);
        if let Some(client) = self.reclaim_any(game, listed.as_deref(), former).await {
            return Ok(client);
        }
        let current = self.playable_game(game).await?;
        let options = wanted.unwrap_or_else(|| current.spec.features().options.defaults());
        let saved = self.saved(game).await?;
        let mut search = Search::new(self.service, &current, listed.as_deref(), &options);
        let mut admitted = None;
        if let Some(client) = self.join_any(&mut search, &saved).await {
            return Ok(client);
        }
        for _ in 0..MAX_ATTEMPTS {
            let mut turn = search.take_turn().await;
            if let Some(client) = self.join_any(&mut search, &saved).await {
                return Ok(client);
            }
            search.catch_up(&mut turn).await.map_err(unavailable)?;
            if let Some(client) = self.join_any(&mut search, &saved).await {
                return Ok(client);
            }
            let Some(permit) = admitted.take().or_else(|| self.admit().now_or_never()) else {
                // Admission takes seconds on a busy node, so release the lock while waiting for it.
                drop(turn);
                admitted = Some(self.admit().await);
                continue;
            };
            let permit = permit?;
            let reservation = self.reserve_new_code().await.map_err(unavailable)?;
            if turn.win(reservation.id()).await.map_err(unavailable)? {
                let reservation = reservation.for_new_room(permit);
                return self
                    .open_new(current.clone(), Settings::default(), &options, saved, reservation)
                    .await;
            }
            admitted = Some(Ok(permit));
        }
        Err(unavailable(StoreError::contended()))
    }

    pub async fn resume(&self, token: ResumeToken) -> JoinResult {
        let room = self.find(&token.room).await?;
        let (user, capabilities) = (self.user.clone(), self.capabilities.clone());
        self.ask_for_seat(room, Request::Resume { user, token, capabilities }).await
    }

    async fn saved(&self, game: &str) -> Result<Saved, Refusal> {
        let saved = self.service.results.saved(game, &self.user.id).await;
        if let Err(error @ RecordError::Damaged(_)) = &saved {
            let user = &self.user.id;
            tracing::error!(user, %error, "a user cannot play until an admin erases their data");
        }
        saved.map_err(unavailable)
    }

    /// The version that a new room would get, if this client can play it.
    async fn playable_game(&self, name: &str) -> Result<Arc<GameVersion>, Refusal> {
        let game = self.service.games.current(name).await.ok_or_else(no_game)?;
        self.capabilities.require(game.spec.kind())?;
        if game.spec.needs_rules_2() {
            self.capabilities.require(RULES_2)?;
        }
        Ok(game)
    }

    /// A code that no open room has, and no save either: this node may be unable to read that save.
    async fn reserve_new_code(&self) -> Result<RoomReservation<NativeHost>, OpenError> {
        loop {
            let code = random_code();
            match self.service.rooms.reserve(&code).await {
                Err(OpenError::Taken) => {}
                Ok(_) if self.service.hosting.store.contains(RecordKind::Room, &code).await? => {}
                reserved => return reserved,
            }
        }
    }

    /// The room with this code, from its save if it is not open.
    async fn find(&self, code: &str) -> Result<RoomHandle<NativeRoom>, Refusal> {
        if code.len() != CODE_LENGTH {
            return Err(not_restored(RestoreError::NoSave));
        }
        match self.service.rooms.find_or_reserve(code).await.map_err(unavailable)? {
            Found::Open(room) => Ok(room),
            Found::Reserved(reservation) => {
                self.service.restore(reservation).await.map_err(not_restored)
            }
        }
    }

    /// Returns to the client's former seat, or to any other that is held for the user in this game.
    /// If there are `options`, its room must have them.
    async fn reclaim_any(
        &self,
        game: &str,
        options: Option<&str>,
        mut former: Option<FormerSeat>,
    ) -> Option<RoomClient<NativeRoom>> {
        let mut rooms = self.service.rooms.list();
        // `thinwire dev` reloads its pages after an edit, and they must then get the new rules.
        if self.service.games.developed() == Some(game) {
            let current = self.service.games.current(game).await?;
            rooms.retain(|room| room.listing.rules.as_deref() == Some(current.spec.hash()));
            former.take_if(|seat| rooms.iter().all(|room| room.id != seat.room));
        }
        if let Some(options) = options {
            let differs = |room: &ListedRoom| room.listing.options != options;
            former.take_if(|seat| rooms.iter().any(|room| room.id == seat.room && differs(room)));
            rooms.retain(|room| !differs(room));
        }
        let listed = rooms_to_return_to(&rooms, game, &self.user.id);
        let former = former.map(|seat| (seat.room, Some(seat.key)));
        for (code, key) in former.into_iter().chain(listed.into_iter().map(|code| (code, None))) {
            if let Ok(room) = self.find(&code).await
                && let Ok(client) =
                    self.take_seat(room, Role::Returning, String::new(), key, None).await
            {
                return Some(client);
            }
        }
        None
    }

    async fn join_any(
        &self,
        search: &mut Search<'_>,
        saved: &Saved,
    ) -> Option<RoomClient<NativeRoom>> {
        while let Some(code) = search.next_room() {
            if let Ok(Some(room)) = self.service.rooms.find(&code).await
                && let Ok(client) =
                    self.take_seat(room, Role::Player, String::new(), None, saved.clone()).await
            {
                return Some(client);
            }
        }
        None
    }

    fn take_seat(
        &self,
        room: RoomHandle<NativeRoom>,
        role: Role,
        password: String,
        former_key: Option<String>,
        saved: Saved,
    ) -> impl Future<Output = JoinResult> {
        let (user, capabilities) = (self.user.clone(), self.capabilities.clone());
        let key = rand::random();
        let request = Request::Join { user, role, password, key, former_key, saved, capabilities };
        self.ask_for_seat(room, request)
    }

    /// Sends the request at once, before the result is awaited.
    fn ask_for_seat(
        &self,
        room: RoomHandle<NativeRoom>,
        request: Request,
    ) -> impl Future<Output = JoinResult> {
        let client = RoomClient::new(room, self.connection);
        let answer = client.ask(request);
        async {
            answer.await.ok_or_else(|| unavailable("the room is closing"))??;
            Ok(client)
        }
    }
}

fn random_code() -> String {
    (0..CODE_LENGTH)
        .map(|_| char::from(CODE_LETTERS[rand::random_range(..CODE_LETTERS.len())]))
        .collect()
}

/// A client tries again after `Unavailable`, and may then reach a node that can restore the room.
fn not_restored(error: RestoreError) -> Refusal {
    match error {
        RestoreError::NoSave | RestoreError::Unusable(_) => {
            Refusal::new(RefusalCode::NoRoom, error)
        }
        RestoreError::NotOurs | RestoreError::Store(_) | RestoreError::LaterFormat(_) => {
            unavailable(error)
        }
    }
}

fn no_game() -> Refusal {
    Refusal::new(RefusalCode::NoGame, "the server has no such game")
}

fn unavailable(cause: impl Display) -> Refusal {
    Refusal::new(RefusalCode::Unavailable, cause)
}
