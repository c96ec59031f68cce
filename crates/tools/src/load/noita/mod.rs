//! `thinwire load noita`: connects the bots, and has them create and join rooms.

mod bot;
mod game_messages;
mod socket;

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::{Result, bail};
use thinwire_noita::pb::{self, lobby_action::Lobby};

use self::bot::{NoitaBot, SentMessages, is_kept_bank};
use self::socket::{NoitaSocket, lobby_action};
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
            let open_game = async |bot_id, socket: &mut NoitaSocket| match self.only_movement {
                true => Ok(()),
                false => {
                    test.with_join_timeout(bot_id, ready(socket, credentials.user_id(bot_id))).await
                }
            };
            for bot_id in bot_ids {
                let mut socket =
                    test.with_join_timeout(bot_id, join(credentials, test, bot_id, &id)).await?;
                open_game(bot_id, &mut socket).await?;
                test.spawn_bot(bot_id, bot(bot_id, socket));
            }
            open_game(owner, &mut host).await?;
            let server_keeps_bank = test.with_join_timeout(owner, start_run(&mut host)).await?;
            sent_messages.borrow_mut().server_keeps_bank = server_keeps_bank;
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

/// A server that keeps the bank tells only ready players of deposits.
async fn ready(socket: &mut NoitaSocket, user_id: u64) -> Result<()> {
    let (state, user_id) =
        (pb::ReadyState { ready: true, ..Default::default() }, user_id.to_string());
    let echoed = |answer| matches!(answer, Lobby::SUserReadyState(it) if it.user_id == user_id);
    socket.request(Lobby::CReadyState(state), |answer| echoed(answer).then_some(())).await
}

/// Returns whether the server has sent a bank of its own, as it does with `--keep-runs`.
async fn start_run(host: &mut NoitaSocket) -> Result<bool> {
    host.send_request(Lobby::CStartRun(pb::Start::default())).await?;
    let mut has_bank = false;
    loop {
        let envelope = host.receive().await?;
        has_bank |= is_kept_bank(&envelope);
        if let Some(Lobby::SHostStart(_)) = lobby_action(&envelope)? {
            return Ok(has_bank);
        }
    }
}

async fn connect(
    credentials: &BotCredentials<'_>,
    test: &LoadTest,
    bot_id: BotId,
) -> Result<NoitaSocket> {
    let path = format!("{}/{}", credentials.config.noita.ws_path, credentials.token(bot_id).await?);
    NoitaSocket::connect(test.server(bot_id), &path, credentials.trusted_pem.as_deref()).await
}
