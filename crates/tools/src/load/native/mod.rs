//! What the two native workloads share: logging in, joining rooms and counting failures.

pub mod relay;
pub mod rollback;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use thinwire_client::{Client, Event, Loader, Login, PlayerId, Room, Settings, Transport};

use super::credentials::BotCredentials;
use super::driver::{Bot, BotId, LoadTest};
use super::report::{ConnectionStats, DatagramStats, PacketCounts};

/// A native client in its room.
struct NativeClient<R: Loader> {
    test: Rc<LoadTest>,
    bot_id: BotId,
    room: Room<R>,
    /// Each player's index in the room.
    players: Rc<RefCell<HashMap<PlayerId, usize>>>,
}

impl<R: Loader> NativeClient<R> {
    /// The next ordinary event. Desyncs and failed sends are counted as wrong, and skipped.
    async fn next_event(&mut self) -> Result<Event> {
        loop {
            let problem = match self.room.next_event().await? {
                Event::Desync { frame } => {
                    format!("a hash for frame {frame} that differs from its own")
                }
                Event::Failed { failure, .. } => format!("a refusal: {failure}"),
                Event::Interrupted(closing) => bail!(closing),
                event => return Ok(event),
            };
            self.count_wrong(&problem);
        }
    }

    fn count_wrong(&self, problem: &str) {
        self.test.counters.borrow_mut().count_wrong(|| format!("{} got {problem}", self.bot_id));
    }

    fn index_of(&self, player: PlayerId) -> Result<usize> {
        self.players.borrow().get(&player).copied().context("a stranger is in the room")
    }

    fn stats(&self) -> ConnectionStats {
        let stats = self.room.stats();
        ConnectionStats {
            down: PacketCounts { packets: stats.packets_received, bytes: stats.bytes_received },
            up: PacketCounts { packets: stats.packets_sent, bytes: stats.bytes_sent },
            hashes_checked: stats.hashes_checked,
            datagrams: DatagramStats {
                players: (stats.transport == Transport::WebTransport).into(),
                all: stats.datagrams,
                lost: stats.datagrams_lost,
            },
        }
    }
}

/// Fills unlisted rooms of `game`. The bots of a room share one `T`.
async fn spawn_all<R: Loader + Copy, T, B: Bot>(
    test: &Rc<LoadTest>,
    credentials: &BotCredentials<'_>,
    (game, rules): (&str, R),
    shared: impl Fn(&[bool]) -> T,
    bot: impl Fn(NativeClient<R>, Rc<RefCell<T>>) -> Result<B>,
) -> Result<()> {
    test.fill_rooms(async |index| {
        let (shared, players) = (Rc::new(RefCell::new(shared(&test.probes(index)))), Rc::default());
        let mut code = None::<String>;
        for bot_id in test.bot_ids(index) {
            let enter = async {
                let client = log_in(test, credentials, bot_id).await?;
                let settings = Settings {
                    max_players: Some(test.options.players.into()),
                    unlisted: Some(true),
                    ..Settings::default()
                };
                Ok(match &code {
                    Some(code) => client.enter(code, None, rules).await?,
                    None => client.create(game, settings, rules).await?,
                })
            };
            let room = test.with_join_timeout(bot_id, enter).await?;
            code = Some(room.info().code.clone());
            let client =
                NativeClient { test: test.clone(), bot_id, room, players: Rc::clone(&players) };
            client.players.borrow_mut().insert(client.room.me(), bot_id.player);
            test.spawn_bot(bot_id, bot(client, shared.clone())?);
        }
        Ok(())
    })
    .await
}

/// Logs in as a guest, or with a token if there is a secret: a server with one refuses guests.
async fn log_in(
    test: &LoadTest,
    credentials: &BotCredentials<'_>,
    bot_id: BotId,
) -> Result<Client> {
    let login = match credentials.has_secret() {
        true => Login::token(credentials.token(bot_id).await?),
        false => Login::guest(credentials.name(bot_id)),
    };
    let url = test.server(bot_id).to_string();
    Ok(match &credentials.trusted_pem {
        Some(pem) => Client::connect_trusting(&url, login, pem).await?,
        None => Client::connect(&url, login).await?,
    })
}
