//! Finds, makes and brings back native rooms.

use std::collections::HashSet;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use thinwire_native::wire::{Directory, Refusal, RefusalCode, ResumeToken, RoomEntry, Settings};
use thinwire_native::{Launch, NativeRoom, Request, Role, Save};
use thinwire_rooms::User;

use super::host::NativeHost;
use crate::games::Playable;
use crate::host::{AnyRooms, OpenError, RoomHandle, Vacancy, Visit};
use crate::net::Connection;
use crate::node::Node;
use crate::store::Kind;

/// No vowels, so a code spells nothing, and nothing that looks like something else.
const CODE_LETTERS: &[u8] = b"BCDFGHJKMNPQRSTVWXZ23456789";
const CODE_LENGTH: usize = 6;

/// The most rooms in one listing, the oldest first.
const MAX_LISTED: usize = 500;

/// How many rooms with a free seat a match tries before it makes one.
const MATCH_ATTEMPTS: usize = 8;

const NO_ROOM: &str = "no room has that code";

type Seated = Result<Visit<NativeRoom>, Refusal>;

/// The games, and the listed rooms of one or all of them.
pub fn directory(node: &Node, game: Option<&str>) -> Directory {
    let rooms = node.native.list();
    let rooms = rooms
        .iter()
        .filter(|room| !room.listing.unlisted && game.is_none_or(|game| game == room.listing.game));
    let rooms =
        rooms.take(MAX_LISTED).map(|room| RoomEntry::new(&room.id, &room.listing)).collect();
    Directory { games: node.games.entries(), rooms }
}

/// A user who wants a seat.
pub struct Applicant<'a> {
    pub connection: &'a Connection,
    pub user: &'a User,
}

impl Applicant<'_> {
    pub async fn create(&self, game: &str, settings: Settings) -> Seated {
        let node = &self.connection.node;
        let game = node.games.current(game).await.ok_or_else(no_game)?;
        let (code, vacancy) = loop {
            let code = random_code();
            match node.native.reserve(node, &code).await {
                Err(OpenError::Taken) => {}
                reserved => break (code, reserved.map_err(not_opened)?),
            }
        };
        let room = NativeRoom::new(
            Instant::now(),
            code.clone(),
            game.spec.clone(),
            settings,
            launch(node),
        )?;
        let room = vacancy.open(room, NativeHost::new(node.clone(), code, game));
        self.take_seat(room, Role::Creator, String::new()).await
    }

    pub async fn join(&self, code: &str, password: String, spectate: bool) -> Seated {
        let room = find(&self.connection.node, &code.trim().to_ascii_uppercase()).await?;
        self.take_seat(room, if spectate { Role::Spectator } else { Role::Player }, password).await
    }

    /// Fills the oldest room first. Those who find none take turns to make one, so that they meet.
    pub async fn find_match(&self, game: &str) -> Seated {
        let node = &self.connection.node;
        let current = node.games.current(game).await.ok_or_else(no_game)?;
        if let Some(visit) = self.join_any(&current).await {
            return Ok(visit);
        }
        let _turn = node.claims.take(&format!("match/{game}")).await.map_err(unavailable)?;
        match self.join_any(&current).await {
            Some(visit) => Ok(visit),
            None => self.create(game, Settings::default()).await,
        }
    }

    pub async fn resume(&self, ticket: ResumeToken) -> Seated {
        let room = find(&self.connection.node, &ticket.room).await?;
        self.enter(room, Request::Resume { user: self.user.clone(), ticket }).await
    }

    /// Rooms that play an earlier version of the game are left to run out.
    async fn join_any(&self, game: &Playable) -> Option<Visit<NativeRoom>> {
        let rooms = &self.connection.node.native;
        let mut open = rooms.list();
        open.retain(|room| {
            let it = &room.listing;
            it.game == game.name()
                && room.opened >= game.since
                && !(it.unlisted || it.locked || it.protected)
                && it.players() < it.capacity
        });
        for listed in open.iter().take(MATCH_ATTEMPTS) {
            if let Ok(Some(room)) = rooms.locate(&self.connection.node, &listed.id).await
                && let Ok(visit) = self.take_seat(room, Role::Player, String::new()).await
            {
                return Some(visit);
            }
        }
        None
    }

    async fn take_seat(
        &self,
        room: RoomHandle<NativeRoom>,
        role: Role,
        password: String,
    ) -> Seated {
        self.enter(
            room,
            Request::Join { user: self.user.clone(), role, password, key: rand::random() },
        )
        .await
    }

    async fn enter(&self, room: RoomHandle<NativeRoom>, request: Request) -> Seated {
        let visit = Visit::new(room, self.connection);
        visit.ask(request).await.ok_or_else(|| unavailable("the room is closing"))??;
        Ok(visit)
    }
}

/// Brings back every saved room that is not open. Those that nobody resumes end by themselves.
/// A save that this node cannot use stays in the store, and its code goes into `hopeless`.
pub async fn revive_all(node: &Arc<Node>, hopeless: &mut HashSet<String>) {
    let Ok(codes) = node.store.keys(Kind::Room).await else { return };
    hopeless.retain(|code| codes.contains(code));
    for code in codes {
        if node.native.get(&code).is_none()
            && !hopeless.contains(&code)
            && let Ok(vacancy) = node.native.reserve(node, &code).await
            && let Err(Refusal { code: RefusalCode::NoRoom, message }) =
                revive(node, &code, vacancy).await
            && message != NO_ROOM
        {
            tracing::warn!(room = code, cause = message, "a saved room did not come back");
            hopeless.insert(code);
        }
    }
}

/// The room with this code, from its save if it is not open.
async fn find(node: &Arc<Node>, code: &str) -> Result<RoomHandle<NativeRoom>, Refusal> {
    if code.len() != CODE_LENGTH {
        return Err(Refusal::new(RefusalCode::NoRoom, NO_ROOM));
    }
    match node.native.get_or_reserve(node, code).await.map_err(not_opened)? {
        Ok(room) => Ok(room),
        Err(vacancy) => revive(node, code, vacancy).await,
    }
}

async fn revive(
    node: &Arc<Node>,
    code: &str,
    vacancy: Vacancy,
) -> Result<RoomHandle<NativeRoom>, Refusal> {
    let save = vacancy.load(Kind::Room).await.map_err(unavailable)?;
    let save = save.ok_or_else(|| Refusal::new(RefusalCode::NoRoom, NO_ROOM))?;
    if !node.may_revive.load(Ordering::Relaxed) {
        return Err(unavailable("the room is still on the server that this one replaces"));
    }
    let lost = |cause: &dyn Display| {
        Refusal::new(RefusalCode::NoRoom, format!("the room cannot come back: {cause}"))
    };
    let save = Save::from_bytes(&save).map_err(|error| lost(&error))?;
    let game = node.games.version(save.game()).await.map_err(|error| lost(&error))?;
    let room =
        NativeRoom::restore(Instant::now(), save, launch(node)).map_err(|error| lost(&error))?;
    tracing::info!(room = code, "brought a room back");
    Ok(vacancy.open(room, NativeHost::new(node.clone(), code.to_owned(), game)))
}

fn launch(node: &Node) -> Launch {
    Launch { entropy: rand::random(), record: node.config.recording.is_some() }
}

fn random_code() -> String {
    (0..CODE_LENGTH)
        .map(|_| char::from(CODE_LETTERS[rand::random_range(..CODE_LETTERS.len())]))
        .collect()
}

pub fn not_seated() -> Refusal {
    Refusal::new(RefusalCode::Invalid, "that needs a seat in a room")
}

fn no_game() -> Refusal {
    Refusal::new(RefusalCode::NoGame, "the server has no such game")
}

fn not_opened(error: OpenError) -> Refusal {
    match error {
        OpenError::Limit => Refusal::new(RefusalCode::Limit, error),
        _ => unavailable(error),
    }
}

fn unavailable(cause: impl Display) -> Refusal {
    Refusal::new(RefusalCode::Unavailable, cause)
}
