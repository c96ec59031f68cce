//! `thinwire load relay`: clients that send dense movement, and decode everyone else's.

use std::cell::RefCell;
use std::convert::Infallible;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use thinwire_client::{Event, NoRules, Play, Update};
use thinwire_motion::compact::Frame;
use thinwire_motion::{Schema, dense};

use super::NativeClient;
use crate::load::credentials::BotCredentials;
use crate::load::driver::{Bot, LoadTest};
use crate::load::movement::{self, MovementSource, MovementTracker, VIEW_PIXELS};
use crate::load::report::ConnectionStats;
use crate::load::threads::Workload;

/// How many channels a [`Frame`] has.
const CHANNELS: usize = 7;

type Tracker = Rc<RefCell<MovementTracker<Vec<f64>>>>;

#[derive(Debug, clap::Args)]
#[group(id = "relay")]
pub struct Args {
    #[command(flatten)]
    movement: movement::Args,

    /// The game to play. It needs the channels of `caves`, and may have any `batch`
    #[arg(long, value_name = "NAME", default_value = "caves")]
    game: String,
}

impl Args {
    pub fn load(&self, players: usize) -> Result<impl Workload> {
        let movement_source = MovementSource::new(&self.movement, players)?;
        Ok(RelayLoad { game: self.game.clone(), movement_source })
    }
}

struct RelayLoad {
    game: String,
    movement_source: MovementSource,
}

impl RelayLoad {
    fn bot(&self, mut client: NativeClient<NoRules>, tracker: Tracker) -> Result<RelayBot> {
        let (game, schema, declaration) = (&self.game, Frame::schema(), client.room.declaration());
        let Play::Relay(relay) = &declaration.play else { bail!("{game} is not a relay game") };
        ensure!(client.room.schema() == Some(&schema), "{game} must have the motion of caves");
        ensure!(relay.view >= VIEW_PIXELS, "{game} must have a view of {VIEW_PIXELS} or more");
        // A room's tick may ask for longer batches than the game declares.
        let batch = client.room.next_batch().map_or(relay.batch as usize, |(_, frames)| frames);
        let period = Duration::from_secs(batch as u64) / declaration.frame_rate;
        if !client.bot_id.is_probe {
            client.room.discard_motion();
        }
        let movement_source = self.movement_source.clone();
        Ok(RelayBot { client, tracker, movement_source, schema, batch, period })
    }
}

impl Workload for RelayLoad {
    async fn spawn_bots(
        &self,
        test: &Rc<LoadTest>,
        credentials: &BotCredentials<'_>,
    ) -> Result<()> {
        let (tracker, bot) =
            (MovementTracker::replacing_positions, |client, tracker| self.bot(client, tracker));
        super::spawn_all(test, credentials, (&self.game, NoRules), tracker, bot).await
    }
}

struct RelayBot {
    client: NativeClient<NoRules>,
    tracker: Tracker,
    movement_source: MovementSource,
    schema: Schema,
    /// The frames in a batch, and the time that they take.
    batch: usize,
    period: Duration,
}

impl Bot for RelayBot {
    fn period(&self) -> Duration {
        self.period
    }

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
        let mut frames = self.movement_source.batch(player, step, self.batch);
        frames.resize(self.batch, frames[frames.len() - 1]);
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

    fn is_testing_link(&self) -> Option<bool> {
        Some(self.client.room.is_testing_link())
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
