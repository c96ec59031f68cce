//! Finds, makes and brings back native rooms.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Instant;

use thinwire_protocol::native::wire::{
    Directory, Refusal, RefusalCode, RoomEntry, Settings, Ticket,
};
use thinwire_protocol::native::{Launch, NativeRoom, Request, Role, Save};
use thinwire_rooms::User;

use super::host::NativeHost;
use crate::games::Playable;
use crate::host::{AnyRooms, OpenError, RoomHandle, Visit};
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

    pub async fn resume(&self, ticket: Ticket) -> Seated {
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
            if let Some(room) = rooms.get(&listed.id)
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
pub async fn revive_all(node: &Arc<Node>) {
    let codes = node.store.keys(Kind::Room).await;
    for code in codes
        .inspect_err(|error| tracing::warn!(%error, "cannot look for saved rooms"))
        .unwrap_or_default()
    {
        if let Err(refusal) = find(node, &code).await {
            tracing::warn!(room = code, cause = %refusal, "a saved room did not come back");
        }
    }
}

/// The room with this code, from its save if it is not open.
async fn find(node: &Arc<Node>, code: &str) -> Result<RoomHandle<NativeRoom>, Refusal> {
    if let Some(room) = node.native.get(code) {
        return Ok(room);
    }
    let no_room = || Refusal::new(RefusalCode::NoRoom, "no room has that code");
    if code.len() != CODE_LENGTH {
        return Err(no_room());
    }
    let vacancy = match node.native.get_or_reserve(node, code).await.map_err(not_opened)? {
        Ok(room) => return Ok(room),
        Err(vacancy) => vacancy,
    };
    let record =
        node.store.get(Kind::Room, code).await.map_err(unavailable)?.ok_or_else(no_room)?;
    let lost = |cause: &dyn Display| {
        Refusal::new(RefusalCode::NoRoom, format!("the room cannot come back: {cause}"))
    };
    let save = Save::from_bytes(&record.value).map_err(|error| lost(&error))?;
    let game = node.games.version(save.game()).await.map_err(|error| lost(&error))?;
    let room =
        NativeRoom::restore(Instant::now(), save, launch(node)).map_err(|error| lost(&error))?;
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
