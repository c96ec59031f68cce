//! `thinwire load noita`: logging in and taking seats.

mod app;
mod chatter;
mod socket;

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::{Result, bail};
use app::{App, Table};
use socket::Socket;
use thinwire_noita::pb::{self, lobby_action::Lobby};

use super::door::Door;
use super::movement::{self, Tracks};
use super::run::{Place, Run};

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

pub async fn seat(args: &Args, run: &Rc<Run>, door: &Door<'_>) -> Result<()> {
    let tracks = Rc::new(Tracks::new(&args.movement, run.players())?);
    run.fill(async |room| {
        let mut places = run.places(room);
        let owner = places.next().expect("a room has a player");
        let table = Rc::new(RefCell::new(Table::new(run.players(), door.id(owner))));
        let app = |place, socket| App {
            run: run.clone(),
            place,
            socket,
            table: table.clone(),
            tracks: tracks.clone(),
            only_movement: args.only_movement,
        };

        let (mut host, id) = run.attempt(owner, create(door, run, owner)).await?;
        for place in places {
            let socket = run.attempt(place, join(door, run, place, &id)).await?;
            run.add(place, app(place, socket));
        }
        let started = |answer| matches!(answer, Lobby::SHostStart(_)).then_some(());
        run.attempt(owner, host.ask(Lobby::CStartRun(pb::Start::default()), started)).await?;
        run.add(owner, app(owner, host));
        Ok(())
    })
    .await
}

async fn create(door: &Door<'_>, run: &Run, place: Place) -> Result<(Socket, String)> {
    let mut socket = connect(door, run, place).await?;
    let name = format!("Load {}", place.room + 1);
    let options = pb::RoomCreate { name, max_users: run.plan.players.into(), ..Default::default() };
    let answer = socket.ask(Lobby::CRoomCreate(options), |answer| match answer {
        Lobby::SRoomCreated(room) => Some(Ok(room.id)),
        Lobby::SRoomCreateFailed(reason) => Some(Err(reason.text)),
        _ => None,
    });
    match answer.await? {
        Ok(id) => Ok((socket, id)),
        Err(reason) if run.players() > UNPRIVILEGED_PLAYERS => bail!(
            "{reason} Over {UNPRIVILEGED_PLAYERS} players, --host must be a name that the server \
             has as --privileged."
        ),
        Err(reason) => bail!(reason),
    }
}

async fn join(door: &Door<'_>, run: &Run, place: Place, room: &str) -> Result<Socket> {
    let mut socket = connect(door, run, place).await?;
    let request = pb::JoinRoom { id: room.to_owned(), ..Default::default() };
    let answer = socket.ask(Lobby::CJoinRoom(request), |answer| match answer {
        Lobby::SJoinRoomSuccess(_) => Some(Ok(())),
        Lobby::SJoinRoomFailed(reason) => Some(Err(reason.text)),
        _ => None,
    });
    answer.await?.map_err(anyhow::Error::msg)?;
    Ok(socket)
}

async fn connect(door: &Door<'_>, run: &Run, place: Place) -> Result<Socket> {
    let path = format!("{}/{}", door.config.noita.ws_path, door.token(place).await?);
    Socket::connect(run.server(place), &path, door.trusted.as_deref()).await
}
