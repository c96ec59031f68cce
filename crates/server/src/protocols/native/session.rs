//! One native connection: its login, then the lobby, then one seat for the rest of its life.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use thinwire_host::{AnyDirectory, RoomClient};
use thinwire_native::wire::{
    ClientMessage, CloseCode, Closing, MAX_REQUEST_BYTES, Op, Refusal, RefusalCode, ServerMessage,
    WireError,
};
use thinwire_native::{NativeRoom, Request};
use thinwire_net::{Connection, DATAGRAMS, Disconnect, Received, Upgrade, peer_timeout};
use thinwire_rooms::Close;

use super::NativeService;
use super::lobby::Lobby;
use super::login::{LoggedIn, log_in};
use super::served_rules::UNVERSIONED_MODULE;

/// How many messages a lobby request counts as against the flood limit. It also slows guessing at
/// codes and passwords.
const REQUEST_WEIGHT: f64 = 20.0;

/// Why a session ends.
enum Stop {
    /// The server ends it with this message, and then this close frame.
    Close(Closing, Close),
    /// The connection is already gone.
    Disconnect(Disconnect),
}

impl From<Closing> for Stop {
    fn from(closing: Closing) -> Self {
        let frame = closing.frame();
        Self::Close(closing, frame)
    }
}

impl From<WireError> for Stop {
    fn from(error: WireError) -> Self {
        Closing::from(error).into()
    }
}

/// A close by the connection layer also gets a `Close` message, and keeps its WebSocket close code.
impl From<Disconnect> for Stop {
    fn from(cause: Disconnect) -> Self {
        let Disconnect::ByServer(close) = cause else { return Self::Disconnect(cause) };
        let code = match close.code {
            code if code == Close::FLOOD.code => CloseCode::Flood,
            code if code == Close::IDLE.code || code == Close::STALLED.code => CloseCode::Silent,
            _ => CloseCode::Malformed,
        };
        Self::Close(Closing::new(code, &close.reason), close)
    }
}

pub fn routes(service: Arc<NativeService>) -> Router {
    Router::new()
        .route("/play", get(connect).head(probe))
        .route("/play/datagrams.js", get(datagrams_module))
        .with_state(service)
}

/// What every release of the SDK imports when it is offered WebTransport, wherever its page is.
async fn datagrams_module() -> impl IntoResponse {
    (UNVERSIONED_MODULE, r#"export { default } from "../thinwire/datagrams/link.js";"#)
}

/// Tells a page of any origin that the server is back, before it risks a handshake. Firefox delays
/// its next handshake after each that fails.
async fn probe() -> impl IntoResponse {
    let headers = [
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (header::CACHE_CONTROL, "no-store"),
        (header::CONNECTION, "close"),
    ];
    (StatusCode::NO_CONTENT, headers)
}

/// Any site's page may connect. A login is never a cookie, so no page can borrow another's.
async fn connect(State(service): State<Arc<NativeService>>, upgrade: Upgrade) -> Response {
    upgrade.accept(service.rooms.connections().clone(), |connection| run(service, connection))
}

async fn run(service: Arc<NativeService>, mut connection: Connection) -> Disconnect {
    let Err(stop) = serve(&service, &mut connection).await;
    match stop {
        Stop::Disconnect(cause) => cause,
        Stop::Close(closing, close) => {
            send(&connection, &ServerMessage::Close(closing));
            close.into()
        }
    }
}

/// The first two steps are boxed, which keeps a seated connection's future small.
async fn serve(service: &NativeService, connection: &mut Connection) -> Result<Infallible, Stop> {
    let login = Box::pin(greet(service, connection)).await?;
    let client = Box::pin(find_seat(service, connection, login)).await?;
    loop {
        let message = receive(connection).await?;
        client.forward(connection, Request::Play(message.into())).await;
    }
}

async fn greet(service: &NativeService, connection: &mut Connection) -> Result<LoggedIn, Stop> {
    let silent = |_| Closing::new(CloseCode::Silent, "no Hello arrived");
    let hello =
        peer_timeout(service.login_timeout, receive(connection)).await.map_err(silent)??;
    Ok(log_in(service, connection, &hello).await?)
}

async fn find_seat(
    service: &NativeService,
    connection: &mut Connection,
    login: LoggedIn,
) -> Result<RoomClient<NativeRoom>, Stop> {
    loop {
        let message = receive(connection).await?;
        let ClientMessage::Request(op) = ClientMessage::decode(&message)? else {
            let cause = "only requests can come before a seat";
            return Err(Closing::new(CloseCode::Malformed, cause).into());
        };
        connection.count(REQUEST_WEIGHT - 1.0).map_err(Disconnect::from)?;
        login.check_request(&op)?;
        let LoggedIn { user, capabilities, .. } = &login;
        let lobby = Lobby { service, connection, user, capabilities };
        let joined = match op {
            Op::List { game } => {
                let listing = ServerMessage::Listing(lobby.list(game.as_deref()));
                connection.reply(listing.to_message()).await;
                continue;
            }
            Op::Leaderboard { game, board, offset, limit } => {
                match lobby.leaderboard(&game, &board, offset, limit).await {
                    Ok(page) => {
                        connection.reply(ServerMessage::Leaderboard(page).to_message()).await;
                        continue;
                    }
                    Err(refusal) => Err(refusal),
                }
            }
            Op::Create { game, settings, options } => lobby.create(&game, settings, &options).await,
            Op::Join { room, password, spectate, former } => {
                lobby.join(&room, password, spectate, former).await
            }
            Op::Match { game, options, former } => lobby.quick_match(&game, options, former).await,
            Op::Resume(token) => lobby.resume(token).await,
            _ => Err(Refusal::new(RefusalCode::Invalid, "that needs a seat in a room")),
        };
        match joined {
            Ok(client) => {
                login.handle_seated(service, connection).await?;
                if let Some(offers) = service.datagram_offers.get()
                    && capabilities.contains(DATAGRAMS)
                {
                    connection.offer_datagrams(offers);
                }
                return Ok(client);
            }
            Err(refusal) => send(connection, &ServerMessage::Refusal(login.conceal(refusal))),
        }
    }
}

async fn receive(connection: &mut Connection) -> Result<Vec<u8>, Stop> {
    match connection.receive().await? {
        Received::Binary(message) => Ok(message),
        Received::TooLarge => {
            let cause = format!("a login or a request may have at most {MAX_REQUEST_BYTES} bytes");
            Err(Disconnect::from(Close::new(1009, cause)).into())
        }
        Received::Text(_) => {
            Err(Closing::new(CloseCode::Malformed, "messages must be binary").into())
        }
    }
}

fn send(connection: &Connection, message: &ServerMessage) {
    connection.writer.send(message.to_message(), None);
}
