//! One native connection: its login, then the lobby, then one seat for the rest of its life.

use std::convert::Infallible;

use thinwire_native::wire::{
    Accepted, ClientMessage, CloseCode, Closing, Login, Op, ServerMessage, UserInfo, WireError,
};
use thinwire_native::{NativeRoom, Request};
use thinwire_rooms::{Close, User};
use tokio::time::timeout;

use super::lobby::{self, Applicant};
use crate::host::Visit;
use crate::identity::{Holder, LoginError, TokenKind};
use crate::net::{Connection, End, Received};
use crate::node::Dialect;

/// How many messages a lobby request counts as against the flood limit. It also slows guessing at
/// codes and passwords.
const REQUEST_WEIGHT: f64 = 20.0;

enum Stop {
    /// The client is told this first.
    Tell(Closing),
    End(End),
}

impl From<Closing> for Stop {
    fn from(closing: Closing) -> Self {
        Self::Tell(closing)
    }
}

impl From<WireError> for Stop {
    fn from(error: WireError) -> Self {
        Self::Tell(error.into())
    }
}

/// What the connection refuses by itself is put in the dialect's words too.
impl From<End> for Stop {
    fn from(end: End) -> Self {
        let End::Closed(close) = end else { return Self::End(end) };
        let code = match close {
            _ if close == Close::FLOOD => CloseCode::Flood,
            _ if close == Close::IDLE => CloseCode::Silent,
            _ => CloseCode::Malformed,
        };
        Self::Tell(Closing::new(code, close.reason))
    }
}

pub async fn run(mut connection: Connection) -> End {
    let Err(stop) = serve(&mut connection).await;
    match stop {
        Stop::End(end) => end,
        Stop::Tell(closing) => {
            let close = closing.frame();
            send(&connection, &ServerMessage::Close(closing));
            close.into()
        }
    }
}

async fn serve(connection: &mut Connection) -> Result<Infallible, Stop> {
    let user = Box::pin(log_in(connection)).await?;
    let visit = Box::pin(find_seat(connection, user)).await?;
    loop {
        let message = receive(connection).await?;
        visit.forward(connection, Request::Play(message.into())).await;
    }
}

async fn log_in(connection: &mut Connection) -> Result<User, Stop> {
    let silent = |_| Closing::new(CloseCode::Silent, "no Hello arrived");
    let hello = timeout(connection.node.config.limits.handshake, receive(connection))
        .await
        .map_err(silent)??;
    let ClientMessage::Hello { login, .. } = ClientMessage::decode(&hello)? else {
        return Err(Closing::new(CloseCode::Malformed, "the first message must be Hello").into());
    };
    let (token, user) = admit(connection, login).await.map_err(|error| match error {
        LoginError::Banned(_) => Closing::new(CloseCode::Banned, error),
        _ if error.is_transient() => Closing::new(CloseCode::Restart, error),
        _ => Closing::new(CloseCode::Login, error),
    })?;
    connection.identify(&user);
    let info = UserInfo { id: user.id.clone(), name: user.name.clone() };
    send(connection, &ServerMessage::Accepted(Accepted { token, user: info }));
    Ok(user)
}

/// A token is handed back as it came, so that using one never makes it last longer.
async fn admit(connection: &Connection, login: Login) -> Result<(String, User), LoginError> {
    let (identity, peer) = (&connection.node.identity, connection.peer);
    let signed = |holder: Holder| (identity.tokens.sign(&holder, TokenKind::Access), holder);
    let (token, holder) = match login {
        Login::Token { token } => {
            (token.clone(), identity.tokens.verify(&token, TokenKind::Access)?)
        }
        Login::Account { account, password } => {
            signed(identity.accounts.log_in(&account, &password, peer).await?.holder())
        }
        Login::Guest { guest } => signed(identity.guest(&guest, peer)?),
    };
    Ok((token, identity.admit(holder, Dialect::Native).await?))
}

async fn find_seat(connection: &mut Connection, user: User) -> Result<Visit<NativeRoom>, Stop> {
    loop {
        let message = receive(connection).await?;
        let ClientMessage::Request(op) = ClientMessage::decode(&message)? else {
            return Err(
                Closing::new(CloseCode::Malformed, "only requests can come before a seat").into()
            );
        };
        connection.count(REQUEST_WEIGHT - 1.0).map_err(End::from)?;
        let applicant = Applicant { connection, user: &user };
        let seated = match op {
            Op::List { game } => {
                let directory = lobby::directory(&connection.node, game.as_deref());
                connection.reply(ServerMessage::Listing(directory).to_message()).await;
                continue;
            }
            Op::Create { game, settings } => applicant.create(&game, settings).await,
            Op::Join { room, password, spectate } => {
                applicant.join(&room, password, spectate).await
            }
            Op::Match { game } => applicant.find_match(&game).await,
            Op::Resume(ticket) => applicant.resume(ticket).await,
            _ => Err(lobby::not_seated()),
        };
        match seated {
            Ok(visit) => return Ok(visit),
            Err(refusal) => send(connection, &ServerMessage::Refusal(refusal)),
        }
    }
}

async fn receive(connection: &mut Connection) -> Result<Vec<u8>, Stop> {
    match connection.receive().await? {
        Received::Binary(message) => Ok(message),
        Received::Text(_) => {
            Err(Closing::new(CloseCode::Malformed, "messages must be binary").into())
        }
    }
}

fn send(connection: &Connection, message: &ServerMessage) {
    connection.link.send(message.to_message(), None);
}
