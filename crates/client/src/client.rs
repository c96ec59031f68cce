//! Logging in, and the lobby.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use thinwire_native::wire::{Accepted, Leaderboard, Op};
use thinwire_session::{Session, SessionEvent};

use crate::connection::Connection;
use crate::endpoint::Endpoint;
use crate::{
    Closing, Directory, Loader, Login, NoRules, Options, Refusal, RefusalCode, Room, Settings,
    UserInfo,
};

/// Why a client could not log in, list the rooms or take a seat.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The server's URL, or a certificate given for it, cannot be used.
    #[error("{0}")]
    Address(String),
    /// The request was refused. Its code says whether another could succeed.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The server could not be reached, refused the login, or closed the connection.
    #[error(transparent)]
    Closed(#[from] Closing),
}

/// A user who has logged in to a server.
///
/// It holds no connection. Each room has its own, so one client can take any number of seats.
#[derive(Clone)]
pub struct Client {
    endpoint: Arc<Endpoint>,
    accepted: Accepted,
}

impl Client {
    /// Logs in. The `url` starts with `ws://`, `wss://`, `http://` or `https://`.
    pub async fn connect(url: &str, login: Login) -> Result<Self, Error> {
        Self::log_in(Endpoint::new(url, None), login).await
    }

    /// Logs in over TLS, trusting the certificates in `pem` in place of the system's.
    pub async fn connect_trusting(url: &str, login: Login, pem: &[u8]) -> Result<Self, Error> {
        Self::log_in(Endpoint::new(url, Some(pem)), login).await
    }

    /// Who has logged in.
    pub fn user(&self) -> &UserInfo {
        &self.accepted.user
    }

    /// The token that logs the same user in again. Store it to keep a guest's identity.
    pub fn token(&self) -> &str {
        &self.accepted.token
    }

    /// Gives a guest another name, and a new [`token`](Self::token), for the seats that they take
    /// from now on. It also names an outside issuer's user whose token has no name. Anyone else
    /// keeps theirs.
    pub async fn rename(&mut self, name: &str) -> Result<(), Error> {
        *self = Self::accept(self.endpoint.clone(), Login::token(self.token()), name).await?;
        Ok(())
    }

    /// The server's games, and the listed rooms of one game or of all.
    pub async fn list(&self, game: Option<&str>) -> Result<Directory, Error> {
        let mut connection = self.request(Op::List { game: game.map(Into::into) }, NoRules)?;
        loop {
            if let SessionEvent::Listing(directory) = answer(&mut connection).await? {
                return Ok(directory);
            }
        }
    }

    /// Up to `limit` entries of a game's leaderboard, after the `offset` best, and this user's own.
    /// The server refuses a limit over [`Leaderboard::MAX_LIMIT`].
    pub async fn leaderboard(
        &self,
        game: &str,
        board: &str,
        offset: u32,
        limit: u32,
    ) -> Result<Leaderboard, Error> {
        let (game, board) = (game.into(), board.into());
        let op = Op::Leaderboard { game, board, offset: Some(offset), limit: Some(limit) };
        let mut connection = self.request(op, NoRules)?;
        loop {
            if let SessionEvent::Leaderboard(page) = answer(&mut connection).await? {
                return Ok(page);
            }
        }
    }

    /// Returns to a seat that is held for this user in `game`, or joins an open room, or makes one.
    pub async fn join<R: Loader>(&self, game: &str, rules: R) -> Result<Room<R>, Error> {
        self.take_seat(Op::Match { game: game.into(), options: None, former: None }, rules).await
    }

    /// As [`join`](Self::join), but only for rooms with these options. Those left out have their defaults.
    pub async fn join_with<R: Loader>(
        &self,
        game: &str,
        options: impl Serialize,
        rules: R,
    ) -> Result<Room<R>, Error> {
        let options = Some(to_options(options)?);
        self.take_seat(Op::Match { game: game.into(), options, former: None }, rules).await
    }

    /// Makes a room, and joins it as its owner.
    pub async fn create<R: Loader>(
        &self,
        game: &str,
        settings: Settings,
        rules: R,
    ) -> Result<Room<R>, Error> {
        self.create_with(game, settings, Options::new(), rules).await
    }

    /// As [`create`](Self::create), with values for some of the options that the game declares.
    pub async fn create_with<R: Loader>(
        &self,
        game: &str,
        settings: Settings,
        options: impl Serialize,
        rules: R,
    ) -> Result<Room<R>, Error> {
        let options = to_options(options)?;
        self.take_seat(Op::Create { game: game.into(), settings, options }, rules).await
    }

    /// Joins the room with this `code`, in the seat that is held there for this user if there is one.
    pub async fn enter<R: Loader>(
        &self,
        code: &str,
        password: Option<&str>,
        rules: R,
    ) -> Result<Room<R>, Error> {
        self.take_seat(by_code(code, password, false), rules).await
    }

    /// Joins the room with this `code` as a spectator, who sees everything and may only chat.
    pub async fn spectate<R: Loader>(
        &self,
        code: &str,
        password: Option<&str>,
        rules: R,
    ) -> Result<Room<R>, Error> {
        self.take_seat(by_code(code, password, true), rules).await
    }

    async fn log_in(endpoint: Result<Endpoint, String>, login: Login) -> Result<Self, Error> {
        Self::accept(Arc::new(endpoint.map_err(Error::Address)?), login, "").await
    }

    async fn accept(endpoint: Arc<Endpoint>, login: Login, name: &str) -> Result<Self, Error> {
        let session = Session::new(std::time::Instant::now(), login, NoRules).with_name(name);
        let mut connection = Connection::new(endpoint.clone(), session);
        loop {
            if let SessionEvent::LoggedIn(accepted) = answer(&mut connection).await? {
                return Ok(Self { endpoint, accepted });
            }
        }
    }

    async fn take_seat<R: Loader>(&self, op: Op, rules: R) -> Result<Room<R>, Error> {
        let mut connection = self.request(op, rules)?;
        while answer(&mut connection).await? != SessionEvent::Joined {}
        Ok(Room::new(connection))
    }

    fn request<R: Loader>(&self, op: Op, rules: R) -> Result<Connection<R>, Refusal> {
        let login = Login::token(self.token());
        let now = std::time::Instant::now();
        let mut session = Session::new(now, login, rules).with_name(&self.user().name);
        session.request(now, op).map_err(|error| Refusal::new(RefusalCode::Invalid, error))?;
        Ok(Connection::new(self.endpoint.clone(), session))
    }
}

/// Omits the token, which is secret.
impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("user", self.user()).finish_non_exhaustive()
    }
}

fn to_options(options: impl Serialize) -> Result<Options, Refusal> {
    serde_json::to_value(options).and_then(serde_json::from_value).map_err(|cause| {
        Refusal::new(RefusalCode::Invalid, format!("the options must be a JSON object: {cause}"))
    })
}

fn by_code(code: &str, password: Option<&str>, spectate: bool) -> Op {
    let password = password.unwrap_or_default().into();
    Op::Join { room: code.into(), password, spectate, former: None }
}

/// The next event of a connection that has no seat yet, with a refusal turned into an error.
async fn answer<R: Loader>(connection: &mut Connection<R>) -> Result<SessionEvent, Error> {
    match std::future::poll_fn(|context| connection.poll_event(context)).await? {
        SessionEvent::Refusal(refusal) => Err(refusal.into()),
        event => Ok(event),
    }
}
