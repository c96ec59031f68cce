//! What the two native loads share: guests, rooms, and the events that mean trouble.

pub mod relay;
pub mod rollback;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use thinwire_client::{Client, Event, Loader, Login, PlayerId, Room, Settings};

use super::door::Door;
use super::report::{Flow, Traffic};
use super::run::{Bot, Place, Run};

/// A native client in its room.
struct Seat<R: Loader> {
    run: Rc<Run>,
    place: Place,
    room: Room<R>,
    /// Each player's index in the room.
    players: Rc<RefCell<HashMap<PlayerId, usize>>>,
}

impl<R: Loader> Seat<R> {
    /// The next event of play. Anything lost or refused on the way counts as a fault.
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
            self.fault(&problem);
        }
    }

    fn fault(&self, problem: &str) {
        self.run.tally.borrow_mut().fault(|| format!("{} got {problem}", self.place));
    }

    fn index_of(&self, player: PlayerId) -> Result<usize> {
        self.players.borrow().get(&player).copied().context("a stranger is in the room")
    }

    fn traffic(&self) -> Traffic {
        let stats = self.room.stats();
        Traffic {
            down: Flow { packets: stats.packets_received, bytes: stats.bytes_received },
            up: Flow { packets: stats.packets_sent, bytes: stats.bytes_sent },
            hashes_checked: stats.hashes_checked,
        }
    }
}

/// Fills unlisted rooms of `game`. The bots of a room share one `T`.
async fn seat_all<R: Loader + Copy, T, B: Bot>(
    run: &Rc<Run>,
    door: &Door<'_>,
    (game, rules): (&str, R),
    shared: impl Fn(usize) -> T,
    bot: impl Fn(Seat<R>, Rc<RefCell<T>>) -> B,
) -> Result<()> {
    run.fill(async |index| {
        let (shared, players) = (Rc::new(RefCell::new(shared(run.players()))), Rc::default());
        let mut code = None::<String>;
        for place in run.places(index) {
            let enter = async {
                let client = log_in(run, door, place).await?;
                let settings = Settings {
                    max_players: Some(run.plan.players.into()),
                    unlisted: Some(true),
                    ..Settings::default()
                };
                Ok(match &code {
                    Some(code) => client.enter(code, None, rules).await?,
                    None => client.create(game, settings, rules).await?,
                })
            };
            let room = run.attempt(place, enter).await?;
            code = Some(room.info().code.clone());
            let seat = Seat { run: run.clone(), place, room, players: Rc::clone(&players) };
            seat.players.borrow_mut().insert(seat.room.me(), place.player);
            run.add(place, bot(seat, shared.clone()));
        }
        Ok(())
    })
    .await
}

/// As a guest, unless a secret was given or configured, which closes a server to guests.
async fn log_in(run: &Run, door: &Door<'_>, place: Place) -> Result<Client> {
    let login = match door.has_secret() {
        true => Login::token(door.token(place).await?),
        false => Login::guest(door.name(place)),
    };
    let url = run.server(place).to_string();
    Ok(match &door.trusted {
        Some(pem) => Client::connect_trusting(&url, login, pem).await?,
        None => Client::connect(&url, login).await?,
    })
}
