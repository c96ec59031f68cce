//! `thinwire load relay`: clients that send dense movement, and decode everyone else's.

use std::cell::RefCell;
use std::convert::Infallible;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use thinwire_client::{Event, NoRules, Update};
use thinwire_motion::compact::Frame;
use thinwire_motion::{Schema, dense};

use super::NativeClient;
use crate::load::credentials::BotCredentials;
use crate::load::driver::{Bot, LoadTest};
use crate::load::movement::{self, BATCH_FRAMES, BATCH_PERIOD, MovementSource, MovementTracker};
use crate::load::report::ConnectionStats;

/// A relay game whose channels are those of [`Frame`].
const GAME: &str = "caves";
const CHANNELS: usize = 7;

pub async fn spawn_bots(
    args: &movement::Args,
    test: &Rc<LoadTest>,
    credentials: &BotCredentials<'_>,
) -> Result<()> {
    let movement_source = Rc::new(MovementSource::new(args, test.players())?);
    let bot = |client, tracker| {
        let (movement_source, schema) = (movement_source.clone(), Frame::schema());
        RelayBot { client, tracker, movement_source, schema }
    };
    let tracker = MovementTracker::replacing_positions;
    super::spawn_all(test, credentials, (GAME, NoRules), tracker, bot).await
}

struct RelayBot {
    client: NativeClient<NoRules>,
    tracker: Rc<RefCell<MovementTracker<Vec<f64>>>>,
    movement_source: Rc<MovementSource>,
    schema: Schema,
}

impl Bot for RelayBot {
    const PERIOD: Duration = BATCH_PERIOD;

    async fn listen(&mut self) -> Result<Infallible> {
        loop {
            let Event::Motion { player, update } = self.client.next_event().await? else {
                continue;
            };
            let pair = (self.client.bot_id.player, self.client.index_of(player)?);
            let (position, whole) = match update {
                Update::Position([x, y, _]) => ([x, y], None),
                Update::Frames(values) => (end(&values), Some(values)),
            };
            let (now, counters) = (Instant::now(), &self.client.test.counters);
            let mut tracker = self.tracker.borrow_mut();
            let checked = tracker.receive(now, pair, position, whole, &mut counters.borrow_mut());
            if let Err(problem) = checked {
                self.client.count_wrong(problem);
            }
        }
    }

    fn next_step(&self) -> Option<tokio::time::Instant> {
        self.client.room.next_batch().map(|(due, _)| due.into())
    }

    /// Pushes a whole batch at once, which costs the generator one wake-up in place of one a frame.
    async fn act(&mut self, step: usize) -> Result<()> {
        let player = self.client.bot_id.player;
        let count = self.client.room.next_batch().map_or(BATCH_FRAMES, |(_, frames)| frames);
        let mut frames = self.movement_source.batch(player, step);
        frames.resize(count, frames[frames.len() - 1]);
        let frames: Vec<f64> = frames.iter().flat_map(Frame::values).collect();

        let mut batch = Vec::new();
        dense::encode(&self.schema, &frames, &mut batch)?;
        let (Update::Frames(values), _) = dense::decode(&self.schema, &batch)? else {
            bail!("a batch decoded as a bare position");
        };
        let (end, counters) = (end(&values), &self.client.test.counters);
        self.tracker.borrow_mut().record_sent(player, end, end, values, &mut counters.borrow_mut());
        for frame in frames.chunks(CHANNELS) {
            self.client.room.push_motion(frame)?;
        }
        Ok(())
    }

    fn stats(&self) -> ConnectionStats {
        self.client.stats()
    }

    async fn leave(self) {
        self.client.room.leave().await;
    }
}

/// Where a batch's last frame is.
fn end(values: &[f64]) -> [f64; 2] {
    values.last_chunk::<CHANNELS>().map_or([0.0; 2], |frame| [frame[0], frame[1]])
}
