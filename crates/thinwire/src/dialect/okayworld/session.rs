//! One okayworld connection: a single request about an account, or a login and then play.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use thinwire_okayworld::{Action, Instance, Message, Refused, Request, parse, reply};
use thinwire_rollback::PlayerId;
use thinwire_rooms::{Close, User};
use tokio::time::{sleep, timeout};

use super::{CONTROLLER_COUNTER, account};
use crate::host::Visit;
use crate::identity::Account;
use crate::net::{Connection, End, Received};
use crate::node::{Dialect, Node};
use crate::store::Kind;

/// The client sends its input every frame, so this long a silence means that it is gone.
const SILENCE: Duration = Duration::from_secs(5);

/// A `d` is at most two seconds from the horizon. This covers an instance that died without saying so.
const RELEASE_WITHIN: Duration = Duration::from_secs(3);

/// How often, and how far apart, a login tries an instance that is just closing.
const LOGIN_ATTEMPTS: usize = 100;
const LOGIN_PAUSE: Duration = Duration::from_millis(30);

enum Stop {
    /// The client gets this in an `E`.
    Error(anyhow::Error),
    End(End),
}

impl<E: Into<anyhow::Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

struct Session {
    connection: Connection,
    /// The rest of the last array.
    unread: VecDeque<Message>,
}

pub async fn run(connection: Connection) -> End {
    let mut session = Session { connection, unread: VecDeque::new() };
    match session.serve().await {
        Ok(()) => Close::DONE.into(),
        Err(Stop::End(end)) => end,
        Err(Stop::Error(error)) => {
            let text = format!("{error:#}");
            session.connection.link.send(reply::error(&text), None);
            Close::new(reply::FAILED.code, text).into()
        }
    }
}

impl Session {
    async fn serve(&mut self) -> Result<(), Stop> {
        let node = self.connection.node.clone();
        let (credentials, action) = match self.next_in_time().await? {
            Message::Prelogin => {
                let names = node.store.keys(Kind::World).await?;
                self.connection.link.send(reply::instances(&node.okayworld.settings, names), None);
                return Ok(());
            }
            Message::SignUp { credentials, config } => {
                return self.done(&account::sign_up(&self.connection, credentials, config).await?);
            }
            Message::Account(credentials, action) => (credentials, action),
            Message::Play(_) => return Err(anyhow!("log in first").into()),
        };
        let (asked, peer) = (self.connection.heard_at(), self.connection.peer);
        let account =
            node.identity.accounts.log_in(&credentials.user, &credentials.password.0, peer).await?;
        let user = node.identity.admit(account.holder(), Dialect::Okayworld).await?;
        self.connection.identify(&user);
        match action {
            Action::Login(instance) => self.play(&instance, user, account, asked).await,
            Action::ChangePassword(new) => {
                self.done(&account::change_password(&node, &account, &new.0).await?)
            }
            Action::GetConfig => self.done(&account.profile),
            Action::SetConfig(config) => {
                self.done(&account::set_config(&node, &account, &config).await?)
            }
            Action::Shutdown { clean, reason } => {
                let notice = account::shutdown(&account, clean, &reason)?;
                self.done("The server is shutting down.")?;
                // Closed first, so that the admin is not among those who get an `E`.
                self.connection.link.close(Close::DONE);
                node.publish(notice);
                Ok(())
            }
        }
    }

    fn done(&self, text: &str) -> Result<(), Stop> {
        self.connection.link.send(reply::done(text), None);
        Ok(())
    }

    async fn play(
        &mut self,
        instance: &str,
        user: User,
        account: Account,
        asked: Instant,
    ) -> Result<(), Stop> {
        let node = self.connection.node.clone();
        let login = node.claims.try_take(&format!("login/{}", user.id)).await?;
        let _login = login.context("you are already logged in")?;
        let controller = node.store.next(CONTROLLER_COUNTER).await?;
        let controller =
            PlayerId::try_from(controller).context("the server has run out of controller ids")?;
        let visit = self.log_in(instance, &user, asked).await?;

        // The user's last controller may still be in a game. The client is silent until `S`.
        let turn = format!("play/{}", user.id);
        let claim = tokio::select! {
            claim = node.claims.take(&turn) => claim?,
            early = self.next() => return early.and(Err(anyhow!("wait for the game to start").into())),
        };
        node.okayworld.hold(controller, claim);
        let _leaver = Leaver { node, controller };
        visit
            .ask(Request::Enter { controller, config: account.profile })
            .await
            .unwrap_or(Err(Refused::Closing))?;
        loop {
            match self.next_in_time().await? {
                Message::Play(play) => visit.forward(&self.connection, Request::Play(play)).await,
                _ => return Err(anyhow!("you are already logged in").into()),
            }
        }
    }

    async fn log_in(
        &self,
        instance: &str,
        user: &User,
        asked: Instant,
    ) -> anyhow::Result<Visit<Instance>> {
        let node = &self.connection.node;
        for _ in 0..LOGIN_ATTEMPTS {
            let visit = Visit::new(node.okayworld.wake(node, instance).await?, &self.connection);
            match visit.ask(Request::Login { user: user.clone(), elapsed: asked.elapsed() }).await {
                None | Some(Err(Refused::Closing)) => sleep(LOGIN_PAUSE).await,
                Some(answer) => return Ok(answer.map(|()| visit)?),
            }
        }
        Err(Refused::Closing.into())
    }

    async fn next_in_time(&mut self) -> Result<Message, Stop> {
        timeout(SILENCE, self.next())
            .await
            .map_err(|_| anyhow!("nothing arrived for five seconds"))?
    }

    async fn next(&mut self) -> Result<Message, Stop> {
        loop {
            if let Some(message) = self.unread.pop_front() {
                return Ok(message);
            }
            let text = match self.connection.receive().await {
                Ok(Received::Text(text)) => text,
                Ok(Received::Binary(_)) => return Err(anyhow!("messages must be text").into()),
                Err(End::Closed(close)) => {
                    self.connection.link.send(reply::error(&close.reason), None);
                    return Err(Stop::End(close.into()));
                }
                Err(end) => return Err(Stop::End(end)),
            };
            self.unread = parse(text.as_bytes())?.into();
        }
    }
}

/// Frees a controller's user in the end, however the session stops.
struct Leaver {
    node: Arc<Node>,
    controller: PlayerId,
}

impl Drop for Leaver {
    fn drop(&mut self) {
        let (node, controller) = (self.node.clone(), self.controller);
        tokio::spawn(async move {
            sleep(RELEASE_WITHIN).await;
            node.okayworld.release(controller);
        });
    }
}
