//! `thinwire load relay`: clients that send dense movement, and decode everyone else's.

use std::cell::RefCell;
use std::convert::Infallible;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use thinwire_client::{Event, NoRules, Update};
use thinwire_motion::compact::Frame;
use thinwire_motion::{Batcher, Schema, dense};

use super::Seat;
use crate::cli::load::door::Door;
use crate::cli::load::movement::{self, BATCH_FRAMES, BATCH_PERIOD, Sightings, Tracks};
use crate::cli::load::report::Traffic;
use crate::cli::load::run::{Bot, Run};

/// Its channels are those of [`Frame`].
const GAME: &str = "caves";
const CHANNELS: usize = 7;

pub async fn seat(args: &movement::Args, run: &Rc<Run>, door: &Door<'_>) -> Result<()> {
    let tracks = Rc::new(Tracks::new(args, run.players())?);
    let batcher = Batcher::new(Frame::schema(), BATCH_FRAMES)?;
    let runner = |seat, sightings| {
        let (tracks, schema, batcher) = (tracks.clone(), Frame::schema(), batcher.clone());
        Runner { seat, sightings, tracks, schema, batcher }
    };
    super::seat_all(run, door, (GAME, NoRules), Sightings::new, runner).await
}

struct Runner {
    seat: Seat<NoRules>,
    sightings: Rc<RefCell<Sightings<Vec<f64>>>>,
    tracks: Rc<Tracks>,
    schema: Schema,
    /// It is fed what the client's own is, and so says what the client sends.
    batcher: Batcher,
}

impl Bot for Runner {
    const PERIOD: Duration = BATCH_PERIOD;

    async fn listen(&mut self) -> Result<Infallible> {
        loop {
            let Event::Motion { player, update } = self.seat.next_event().await? else { continue };
            let pair = (self.seat.place.player, self.seat.index_of(player)?);
            let (position, whole) = match update {
                Update::Position([x, y, _]) => ([x, y], None),
                Update::Frames(values) => (end(&values), Some(values)),
            };
            let (now, tally) = (Instant::now(), &self.seat.run.tally);
            let mut sightings = self.sightings.borrow_mut();
            let checked = sightings.receive(now, pair, position, whole, &mut tally.borrow_mut());
            if let Err(problem) = checked {
                self.seat.fault(problem);
            }
        }
    }

    async fn act(&mut self, step: usize) -> Result<()> {
        let player = self.seat.place.player;
        for frame in self.tracks.batch(player, step) {
            if let Some(batch) = self.batcher.push(&frame.values())? {
                let (Update::Frames(values), _) = dense::decode(&self.schema, &batch)? else {
                    bail!("a batch decoded as a bare position");
                };
                let (end, mut tally) = (end(&values), self.seat.run.tally.borrow_mut());
                self.sightings.borrow_mut().post(player, end, end, values, &mut tally);
            }
            self.seat.room.push_motion(&frame.values())?;
        }
        Ok(())
    }

    fn traffic(&self) -> Traffic {
        self.seat.traffic()
    }

    async fn leave(self) {
        self.seat.room.leave().await;
    }
}

/// Where a batch's last frame is.
fn end(values: &[f64]) -> [f64; 2] {
    values.last_chunk::<CHANNELS>().map_or([0.0; 2], |frame| [frame[0], frame[1]])
}
