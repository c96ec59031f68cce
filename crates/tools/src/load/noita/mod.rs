//! `thinwire load noita`: connects the bots, and has them create and join rooms.

mod bot;
mod game_messages;
mod socket;

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::{Result, bail};
use thinwire_noita::pb::{self, lobby_action::Lobby};

use self::bot::{NoitaBot, SentMessages};
use self::socket::NoitaSocket;
use super::credentials::BotCredentials;
use super::driver::{BotId, LoadTest};
use super::movement::{self, MovementSource};
use super::threads::Workload;

/// The largest room of a user without privileges.
const UNPRIVILEGED_PLAYERS: usize = 30;

#[derive(Debug, clap::Args)]
#[group(id = "apps")]
pub struct Args {
    #[command(flatten)]
    movement: movement::Args,

    /// Send no health, chat, mod events or bank messages
    #[arg(long)]
    only_movement: bool,
}

impl Args {
    pub fn load(&self, players: usize) -> Result<impl Workload> {
        let movement_source = MovementSource::new(&self.movement, players)?;
        Ok(NoitaLoad { movement_source, only_movement: self.only_movement })
    }
}

struct NoitaLoad {
    movement_source: MovementSource,
    only_movement: bool,
}

impl Workload for NoitaLoad {
    async fn spawn_bots(
        &self,
        test: &Rc<LoadTest>,
        credentials: &BotCredentials<'_>,
    ) -> Result<()> {
        test.fill_rooms(async |room| {
            let mut bot_ids = test.bot_ids(room);
            let owner = bot_ids.next().expect("a room has a player");
            let sent_messages = Rc::new(RefCell::new(SentMessages::new(
                &test.probes(room),
                credentials.user_id(owner),
            )));
            let bot = |bot_id, socket| NoitaBot {
                test: test.clone(),
                bot_id,
                socket,
                sent_messages: sent_messages.clone(),
                movement_source: self.movement_source.clone(),
                only_movement: self.only_movement,
            };

            let (mut host, id) =
                test.with_join_timeout(owner, create(credentials, test, owner)).await?;
            for bot_id in bot_ids {
                let socket =
                    test.with_join_timeout(bot_id, join(credentials, test, bot_id, &id)).await?;
                test.spawn_bot(bot_id, bot(bot_id, socket));
            }
            let started = |answer| matches!(answer, Lobby::SHostStart(_)).then_some(());
            let start = host.request(Lobby::CStartRun(pb::Start::default()), started);
            test.with_join_timeout(owner, start).await?;
            test.spawn_bot(owner, bot(owner, host));
            Ok(())
        })
        .await
    }
}

async fn create(
    credentials: &BotCredentials<'_>,
    test: &LoadTest,
    bot_id: BotId,
) -> Result<(NoitaSocket, String)> {
    let mut socket = connect(credentials, test, bot_id).await?;
    let name = format!("Load {}", bot_id.room + 1);
    let options =
        pb::RoomCreate { name, max_users: test.options.players.into(), ..Default::default() };
    let answer = socket.request(Lobby::CRoomCreate(options), |answer| match answer {
        Lobby::SRoomCreated(room) => Some(Ok(room.id)),
        Lobby::SRoomCreateFailed(reason) => Some(Err(reason.text)),
        _ => None,
    });
    match answer.await? {
        Ok(id) => Ok((socket, id)),
        Err(reason) if test.players() > UNPRIVILEGED_PLAYERS => bail!(
            "{reason} Over {UNPRIVILEGED_PLAYERS} players, --host must be a name that the server \
             has as --privileged."
        ),
        Err(reason) => bail!(reason),
    }
}

async fn join(
    credentials: &BotCredentials<'_>,
    test: &LoadTest,
    bot_id: BotId,
    room: &str,
) -> Result<NoitaSocket> {
    let mut socket = connect(credentials, test, bot_id).await?;
    let request = pb::JoinRoom { id: room.to_owned(), ..Default::default() };
    let answer = socket.request(Lobby::CJoinRoom(request), |answer| match answer {
        Lobby::SJoinRoomSuccess(_) => Some(Ok(())),
        Lobby::SJoinRoomFailed(reason) => Some(Err(reason.text)),
        _ => None,
    });
    answer.await?.map_err(anyhow::Error::msg)?;
    Ok(socket)
}

async fn connect(
    credentials: &BotCredentials<'_>,
    test: &LoadTest,
    bot_id: BotId,
) -> Result<NoitaSocket> {
    let path = format!("{}/{}", credentials.config.noita.ws_path, credentials.token(bot_id).await?);
    NoitaSocket::connect(test.server(bot_id), &path, credentials.trusted_pem.as_deref()).await
}
