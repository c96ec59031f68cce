//! Drives the bots through a load test: join, play, wait for messages in flight, leave.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use axum::http::Uri;
use tokio::sync::SetOnce;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::options::LoadOptions;
use super::report::{ConnectionStats, Counters, LoadReport};

/// How long one bot may take to connect and join its room.
const JOIN_TIMEOUT: Duration = Duration::from_secs(30);

/// The pause before play, which keeps the last join notifications out of the measurements.
const START_DELAY: Duration = Duration::from_millis(300);

/// After play, outstanding deliveries count as lost once nothing has arrived for this long.
const IDLE_TIMEOUT: Duration = Duration::from_secs(3);

/// One simulated player.
pub trait Bot: 'static {
    /// The time between its steps.
    const PERIOD: Duration;

    /// Checks all that arrives, until the connection fails. It must be cancel safe.
    async fn listen(&mut self) -> Result<Infallible>;

    /// When to take the next step, if the server sets the pace.
    fn next_step(&self) -> Option<Instant> {
        None
    }

    /// Sends what belongs to this step.
    async fn act(&mut self, step: usize) -> Result<()>;

    /// The totals of its connection.
    fn stats(&self) -> ConnectionStats;

    /// Leaves the room and closes the connection.
    async fn leave(self);
}

/// Identifies a bot by its room and its index. All indices count from zero.
#[derive(Debug, Clone, Copy)]
pub struct BotId {
    pub room: usize,
    /// The index within the room. Player zero owns the room.
    pub player: usize,
    /// The index among the bots of all rooms.
    pub global_index: usize,
}

/// The state that all bots share.
pub struct LoadTest {
    pub options: LoadOptions,
    pub counters: RefCell<Counters>,
    start: SetOnce<Instant>,
    /// How many bots have steps left.
    playing: Cell<usize>,
    stop: CancellationToken,
    bots: TaskTracker,
}

impl LoadTest {
    pub fn new(options: LoadOptions) -> Rc<Self> {
        let (counters, start, playing, stop, bots) = Default::default();
        Rc::new(Self { options, counters, start, playing, stop, bots })
    }

    pub fn players(&self) -> usize {
        self.options.players.into()
    }

    /// The ids of one room's bots, the owner's first.
    pub fn bot_ids(&self, room: usize) -> impl Iterator<Item = BotId> + use<> {
        let players = self.players();
        (0..players).map(move |player| BotId {
            room,
            player,
            global_index: room * players + player,
        })
    }

    pub fn server(&self, bot_id: BotId) -> &Uri {
        &self.options.servers[bot_id.global_index % self.options.servers.len()]
    }

    /// Calls `room` with each room's index, concurrently, and stops at the first error.
    pub async fn fill_rooms(&self, room: impl AsyncFn(usize) -> Result<()>) -> Result<()> {
        let rooms = (0..self.options.rooms.into()).map(|index| room(index));
        futures_util::future::try_join_all(rooms).await.map(drop)
    }

    /// Runs one step of joining a room within `JOIN_TIMEOUT`. Errors name the bot and server.
    pub async fn with_join_timeout<T>(
        &self,
        bot_id: BotId,
        step: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let late = |_| Err(anyhow!("no answer within {} seconds", JOIN_TIMEOUT.as_secs()));
        let result = timeout(JOIN_TIMEOUT, step).await.unwrap_or_else(late);
        result.with_context(|| format!("cannot seat {bot_id} at {}", self.server(bot_id)))
    }

    /// Starts the task of a bot that has joined its room. It only listens until play begins.
    pub fn spawn_bot(self: &Rc<Self>, bot_id: BotId, mut bot: impl Bot) {
        let test = self.clone();
        self.playing.set(self.playing.get() + 1);
        self.bots.spawn_local(async move {
            if let Some(Err(error)) =
                test.stop.run_until_cancelled(test.drive(bot_id, &mut bot)).await
            {
                test.counters.borrow_mut().count_wrong(|| format!("{bot_id}: {error:#}"));
                test.stop.cancel();
            }
            bot.leave().await;
        });
    }

    /// Plays for the planned time, or until a connection fails.
    pub async fn play(&self) -> LoadReport {
        let start = Instant::now() + START_DELAY;
        self.start.set(start).expect("a load test is played once");
        eprintln!("Everyone is seated. Playing for {} s.", self.options.duration.as_secs_f64());
        self.stop
            .run_until_cancelled(self.wait_for_deliveries(start + self.options.duration))
            .await;
        self.stop.cancel();
        let report = LoadReport::new(&self.options, &self.counters.borrow());
        self.bots.close();
        // The report is already final, so it does not matter if some bots fail to leave in time.
        let _ = timeout(IDLE_TIMEOUT, self.bots.wait()).await;
        report
    }

    async fn wait_for_deliveries(&self, end: Instant) {
        sleep_until(end).await;
        let (mut outstanding, mut changed) = (0, end);
        loop {
            let now_outstanding = self.counters.borrow().outstanding();
            if now_outstanding != outstanding {
                (outstanding, changed) = (now_outstanding, Instant::now());
            }
            if self.playing.get() == 0 && (outstanding == 0 || changed.elapsed() > IDLE_TIMEOUT) {
                return;
            }
            sleep(Duration::from_millis(20)).await;
        }
    }

    async fn drive<B: Bot>(&self, bot_id: BotId, bot: &mut B) -> Result<Infallible> {
        let start = *listen_until(bot, self.start.wait()).await?;
        listen_until(bot, sleep_until(start)).await?;
        let (before, end) = (bot.stats(), start + self.options.duration);

        // Multiples of the golden ratio spread consecutive bots evenly over the period.
        let phase = B::PERIOD
            .mul_f64((bot_id.global_index as f64 * std::f64::consts::GOLDEN_RATIO).fract());
        let mut at = start + phase;
        for step in 0.. {
            if bot.next_step().is_some() {
                // The answer to the last step may still move the next.
                listen_until(bot, sleep_until(at - B::PERIOD / 2)).await?;
                at = bot.next_step().unwrap_or(at);
            }
            if at >= end {
                break;
            }
            listen_until(bot, sleep_until(at)).await?;
            bot.act(step).await?;
            at += B::PERIOD;
        }
        listen_until(bot, sleep_until(end)).await?;
        self.counters.borrow_mut().add_stats(before, bot.stats());
        self.playing.set(self.playing.get() - 1);
        bot.listen().await
    }
}

impl std::fmt::Display for BotId {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "player {} of room {}", self.player + 1, self.room + 1)
    }
}

async fn listen_until<T>(bot: &mut impl Bot, event: impl Future<Output = T>) -> Result<T> {
    tokio::select! {
        biased;
        Err(error) = bot.listen() => Err(error),
        value = event => Ok(value),
    }
}
