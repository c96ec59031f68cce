//! One okayworld connection: a single request about an account, or a login and then play.

use std::collections::VecDeque;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use thinwire_host::{AnyDirectory, RoomClient};
use thinwire_identity::Account;
use thinwire_net::{Connection, Disconnect, Received, Upgrade, peer_timeout};
use thinwire_okayworld::{
    AccountAction, ClientMessage, EntryError, Instance, Request, parse, reply,
};
use thinwire_rollback::PlayerId;
use thinwire_rooms::{Close, User};
use thinwire_store::RecordKind;
use tokio::time::{Sleep, sleep};

use super::{CONTROLLER_COUNTER, OkayworldService, account};
use crate::notice::Notice;

/// The client sends its input every frame, so this long a silence means that it is gone.
const SILENCE: Duration = Duration::from_secs(5);

/// An instance releases a controller within two seconds of its disconnect. This is the fallback for
/// an instance that died first.
const RELEASE_WITHIN: Duration = Duration::from_secs(3);

/// How often, and how far apart, a login tries an instance that is just closing.
const LOGIN_ATTEMPTS: usize = 100;
const LOGIN_PAUSE: Duration = Duration::from_millis(30);

/// Why a session ends.
enum Stop {
    /// The client gets this in an `E` (error) message.
    Error(anyhow::Error),
    Disconnect(Disconnect),
}

impl<E: Into<anyhow::Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

struct Session {
    service: Arc<OkayworldService>,
    connection: Connection,
    /// A client may send an array of messages. This is the rest of the last one.
    unread: VecDeque<ClientMessage>,
}

pub fn routes(service: Arc<OkayworldService>) -> Router {
    Router::new().fallback(get(connect)).with_state(service)
}

async fn connect(
    State(service): State<Arc<OkayworldService>>,
    headers: HeaderMap,
    upgrade: Upgrade,
) -> Response {
    let is_allowed = |given| service.origins.iter().any(|origin| given == origin);
    if !service.origins.is_empty() && !headers.get(header::ORIGIN).is_some_and(is_allowed) {
        let refusal = "This server takes no connections from your site.\n";
        return (StatusCode::FORBIDDEN, refusal).into_response();
    }
    upgrade.accept(service.rooms.connections().clone(), |connection| run(service, connection))
}

async fn run(service: Arc<OkayworldService>, connection: Connection) -> Disconnect {
    let mut session = Session { service, connection, unread: VecDeque::new() };
    match session.serve().await {
        Ok(()) => Close::DONE.into(),
        Err(Stop::Disconnect(end)) => end,
        Err(Stop::Error(error)) => {
            let text = format!("{error:#}");
            session.connection.writer.send(reply::error(&text), None);
            Close::new(reply::FAILED.code, text).into()
        }
    }
}

impl Session {
    async fn serve(&mut self) -> Result<(), Stop> {
        let service = self.service.clone();
        let (accounts, address) = (&service.identity.accounts, self.connection.address);
        let (credentials, action) = match self.next_within(SILENCE).await? {
            ClientMessage::Prelogin => {
                let names = service.hosting.store.keys(RecordKind::World).await?;
                self.connection.writer.send(reply::instances(&service.settings, names), None);
                return Ok(());
            }
            ClientMessage::SignUp { credentials, config } => {
                let limit = service.settings.self_serve_user_limit;
                let text = account::sign_up(accounts, credentials, config, address, limit).await?;
                return self.done(&text);
            }
            ClientMessage::Account(credentials, action) => (credentials, action),
            ClientMessage::Play(_) => return Err(anyhow!("log in first").into()),
        };
        let asked = self.connection.heard_at();
        let log = |error: &_| service.identity.log_refusal(error);
        let account = accounts.log_in(&credentials.user, &credentials.password.0, address).await;
        let account = account.inspect_err(log)?;
        let user =
            service.identity.admit(account.principal(), service.access).await.inspect_err(log)?;
        self.connection.identify(&user);
        match action {
            AccountAction::Login(instance) => self.play(&instance, user, account, asked).await,
            AccountAction::ChangePassword(new) => {
                self.done(&account::change_password(accounts, &account, &new.0).await?)
            }
            AccountAction::GetConfig => self.done(&account.profile),
            AccountAction::SetConfig(config) => {
                self.done(&account::set_config(accounts, &account, &config).await?)
            }
            AccountAction::Shutdown { clean, reason } => self.shut_down(&account, clean, &reason),
        }
    }

    fn shut_down(&self, account: &Account, clean: bool, reason: &str) -> Result<(), Stop> {
        if !account.admin {
            return Err(anyhow!("only an admin can stop the server").into());
        }
        tracing::warn!(admin = account.name, clean, reason, "an admin stops the server");
        self.done("The server is shutting down.")?;
        // Close this connection first, so that the admin is not among those who get an `E`.
        self.connection.writer.close(Close::DONE);
        let reason = format!("the server is shutting down: {reason}");
        Notice::OkayworldShutdown { clean, reason: reason.clone() }
            .send_to_peers(&self.service.hosting);
        self.service.shut_down(clean, &reason);
        Ok(())
    }

    fn done(&self, text: &str) -> Result<(), Stop> {
        self.connection.writer.send(reply::done(text), None);
        Ok(())
    }

    async fn play(
        &mut self,
        instance: &str,
        user: User,
        account: Account,
        asked: Instant,
    ) -> Result<(), Stop> {
        let service = self.service.clone();
        let login = service.hosting.claims.try_take(&format!("login/{}", user.id)).await?;
        let _login = login.context("you are already logged in")?;
        let controller = service.hosting.store.next(CONTROLLER_COUNTER).await?;
        let controller =
            PlayerId::try_from(controller).context("the server has run out of controller ids")?;
        let client = self.log_in(instance, &user, asked).await?;

        // Wait until the user's last controller has left its game. The client must send nothing
        // until it gets the `S` message that starts its game.
        let turn = format!("play/{}", user.id);
        let claim = tokio::select! {
            claim = service.hosting.claims.take(&turn) => claim?,
            early = self.next() => return early.and(Err(anyhow!("wait for the game to start").into())),
        };
        service.hold(controller, claim);
        let _guard = ReleaseGuard { service, controller };
        client
            .ask(Request::Enter { controller, config: account.profile })
            .await
            .unwrap_or(Err(EntryError::Closing))?;
        let mut timer = pin!(sleep(SILENCE));
        loop {
            match self.next_in_play(timer.as_mut()).await? {
                ClientMessage::Play(play) => {
                    client.forward(&self.connection, Request::Play(play)).await
                }
                _ => return Err(anyhow!("you are already logged in").into()),
            }
        }
    }

    async fn log_in(
        &self,
        instance: &str,
        user: &User,
        asked: Instant,
    ) -> anyhow::Result<RoomClient<Instance>> {
        for _ in 0..LOGIN_ATTEMPTS {
            let client = RoomClient::new(self.service.wake(instance).await?, &self.connection);
            match client.ask(Request::Login { user: user.clone(), elapsed: asked.elapsed() }).await
            {
                None | Some(Err(EntryError::Closing)) => sleep(LOGIN_PAUSE).await,
                Some(answer) => return Ok(answer.map(|()| client)?),
            }
        }
        Err(EntryError::Closing.into())
    }

    /// The next message, within `SILENCE`. A timeout for each of thirty messages a second is
    /// costly, so they share one timer that can only fire early. When it fires, the current wait
    /// gets an exact timeout for the time that remains.
    async fn next_in_play(&mut self, mut timer: Pin<&mut Sleep>) -> Result<ClientMessage, Stop> {
        let waiting_since = Instant::now();
        tokio::select! {
            biased;
            message = self.next() => return message,
            () = timer.as_mut() => timer.reset((Instant::now() + SILENCE).into()),
        }
        self.next_within(SILENCE.saturating_sub(waiting_since.elapsed())).await
    }

    async fn next_within(&mut self, limit: Duration) -> Result<ClientMessage, Stop> {
        peer_timeout(limit, self.next())
            .await
            .map_err(|_| anyhow!("nothing arrived for five seconds"))?
    }

    async fn next(&mut self) -> Result<ClientMessage, Stop> {
        loop {
            if let Some(message) = self.unread.pop_front() {
                return Ok(message);
            }
            let text = match self.connection.receive().await {
                Ok(Received::Text(text)) => text,
                Ok(Received::Binary(_)) => return Err(anyhow!("messages must be text").into()),
                Ok(Received::TooLarge) => return Err(anyhow!("the message is too large").into()),
                Err(Disconnect::ByServer(close)) => {
                    self.connection.writer.send(reply::error(&close.reason), None);
                    return Err(Stop::Disconnect(close.into()));
                }
                Err(end) => return Err(Stop::Disconnect(end)),
            };
            self.unread = parse(text.as_bytes())?.into();
        }
    }
}

/// Makes sure that a controller is released, however the session ends.
struct ReleaseGuard {
    service: Arc<OkayworldService>,
    controller: PlayerId,
}

impl Drop for ReleaseGuard {
    fn drop(&mut self) {
        let (service, controller) = (self.service.clone(), self.controller);
        tokio::spawn(async move {
            sleep(RELEASE_WITHIN).await;
            service.release(controller);
        });
    }
}
