//! Drives the bots through a load test: join, play, wait for messages in flight, leave.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::f64::consts::GOLDEN_RATIO;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use axum::http::Uri;
use tokio::sync::{Barrier, SetOnce};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::options::LoadOptions;
use super::report::{ConnectionStats, Counters};

/// How long one bot may take to connect and join its room.
const JOIN_TIMEOUT: Duration = Duration::from_secs(30);

/// The pause before play, which keeps the last join notifications out of the measurements.
const START_DELAY: Duration = Duration::from_millis(300);

/// Play waits until no bot's link has been under test for this long. A server that queues its
/// WebTransport offers sends the next one well within this time.
const LINKS_SETTLE: Duration = Duration::from_millis(700);
const CHECK_LINK_EVERY: Duration = Duration::from_millis(200);

/// The longest wait for link tests is this plus `LINKS_TIMEOUT_PER_BOT` for each bot, since UDP may
/// be blocked.
const LINKS_TIMEOUT: Duration = Duration::from_secs(4);
const LINKS_TIMEOUT_PER_BOT: Duration = Duration::from_millis(25);

/// After play, outstanding deliveries count as lost once nothing has arrived for this long.
const IDLE_TIMEOUT: Duration = Duration::from_secs(3);

/// One simulated player.
pub trait Bot: 'static {
    /// The time between its steps.
    fn period(&self) -> Duration;

    /// Receives messages until the connection fails, and checks them if the bot is a probe. It must
    /// be cancel safe.
    async fn listen(&mut self) -> Result<Infallible>;

    /// When to take the next step, if the server sets the pace.
    fn next_step(&self) -> Option<Instant> {
        None
    }

    /// Whether the server is testing the bot's link for loss, or `None` if the bot has only a
    /// WebSocket.
    fn is_testing_link(&self) -> Option<bool> {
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
    /// Whether it checks and times what it receives.
    pub is_probe: bool,
}

/// Keeps the threads of a load test in step.
pub struct Rendezvous {
    /// Passed twice: when all bots are seated, and when all deliveries are in.
    barrier: Barrier,
    start: SetOnce<Instant>,
    pub stop: CancellationToken,
}

impl Rendezvous {
    pub fn new(threads: usize) -> Arc<Self> {
        let (start, stop) = Default::default();
        Arc::new(Self { barrier: Barrier::new(threads), start, stop })
    }
}

/// The state that the bots of one thread share.
pub struct LoadTest {
    pub options: LoadOptions,
    pub counters: RefCell<Counters>,
    /// The indices of this thread's rooms.
    rooms: Vec<usize>,
    rendezvous: Arc<Rendezvous>,
    /// How many bots have steps left.
    playing: Cell<usize>,
    /// When a bot's link was last seen under test, or a bot whose link will be tested was seated.
    link_tested_at: Cell<Option<Instant>>,
    /// A child of the rendezvous's token. Every bot takes its token's lock when polled, so a token
    /// for each thread avoids contention.
    stop: CancellationToken,
    bots: TaskTracker,
}

impl LoadTest {
    pub fn new(options: LoadOptions, rooms: Vec<usize>, rendezvous: Arc<Rendezvous>) -> Rc<Self> {
        let (counters, playing, link_tested_at, bots) = Default::default();
        let stop = rendezvous.stop.child_token();
        Rc::new(Self { options, counters, rooms, rendezvous, playing, link_tested_at, stop, bots })
    }

    pub fn players(&self) -> usize {
        self.options.players.into()
    }

    /// The ids of one room's bots, the owner's first.
    pub fn bot_ids(&self, room: usize) -> impl Iterator<Item = BotId> + use<> {
        let (players, probes) = (self.players(), usize::from(self.options.probes()));
        // A server writes to a room's players in order. So its probes are evenly spaced, and each
        // room has them in other places.
        let shift = (players as f64 * spread(room)) as usize;
        (0..players).map(move |player| BotId {
            room,
            player,
            global_index: room * players + player,
            is_probe: (player + shift) * probes % players < probes,
        })
    }

    /// For each player of a room, whether it is a probe.
    pub fn probes(&self, room: usize) -> Vec<bool> {
        self.bot_ids(room).map(|bot_id| bot_id.is_probe).collect()
    }

    pub fn server(&self, bot_id: BotId) -> &Uri {
        &self.options.servers[bot_id.global_index % self.options.servers.len()]
    }

    /// Calls `room` with the index of each of our rooms, concurrently, and stops at the first
    /// error.
    pub async fn fill_rooms(&self, room: impl AsyncFn(usize) -> Result<()>) -> Result<()> {
        let rooms = self.rooms.iter().map(|index| room(*index));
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
        self.link_tested_at.set(bot.is_testing_link().map(|_| Instant::now()));
        self.bots.spawn_local(async move {
            if let Some(Err(error)) =
                test.stop.run_until_cancelled(test.drive(bot_id, &mut bot)).await
            {
                test.counters.borrow_mut().count_wrong(|| format!("{bot_id}: {error:#}"));
                test.rendezvous.stop.cancel();
            }
            bot.leave().await;
        });
    }

    /// Plays for the planned time, or until a connection fails.
    pub async fn play(&self) -> Counters {
        let (Rendezvous { barrier, start, stop }, duration) =
            (&*self.rendezvous, self.options.duration);
        let play = async {
            self.wait_for_links().await;
            if barrier.wait().await.is_leader() {
                start.set(Instant::now() + START_DELAY).expect("a load test is played once");
                eprintln!("Everyone is seated. Playing for {} s.", duration.as_secs_f64());
            }
            let start = *start.wait().await;
            if let Some(warm_up) = self.options.warm_up {
                sleep_until(start + warm_up).await;
                self.counters.borrow_mut().forget_delays();
            }
            self.wait_for_deliveries(start + duration).await;
            barrier.wait().await;
        };
        stop.run_until_cancelled(play).await;
        stop.cancel();
        let counters = self.counters.borrow().clone();
        self.bots.close();
        // The counters are already final, so it does not matter if some bots fail to leave in time.
        let _ = timeout(IDLE_TIMEOUT, self.bots.wait()).await;
        counters
    }

    /// Testing a link is a cost of joining, like a handshake, so it is kept out of the
    /// measurements.
    async fn wait_for_links(&self) {
        let bots = u32::from(self.options.rooms) * u32::from(self.options.players);
        let settled = async {
            while self.link_tested_at.get().is_some_and(|at| at.elapsed() < LINKS_SETTLE) {
                sleep(CHECK_LINK_EVERY / 4).await;
            }
        };
        let _ = timeout(LINKS_TIMEOUT + LINKS_TIMEOUT_PER_BOT * bots, settled).await;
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

    async fn drive(&self, bot_id: BotId, bot: &mut impl Bot) -> Result<Infallible> {
        let start = loop {
            let started = timeout(CHECK_LINK_EVERY, self.rendezvous.start.wait());
            if let Ok(start) = listen_until(bot, started).await? {
                break *start;
            }
            if bot.is_testing_link() == Some(true) {
                self.link_tested_at.set(Some(Instant::now()));
            }
        };
        listen_until(bot, sleep_until(start)).await?;
        let (before, end) = (bot.stats(), start + self.options.duration);

        let period = bot.period();
        let mut at = start + period.mul_f64(spread(bot_id.global_index));
        for step in 0.. {
            if bot.next_step().is_some() {
                // Wait half a period first, since the reply to the last step may move the next one.
                listen_until(bot, sleep_until(at - period / 2)).await?;
                at = bot.next_step().unwrap_or(at);
            }
            if at >= end {
                break;
            }
            listen_until(bot, sleep_until(at)).await?;
            self.counters.borrow_mut().count_lag(at.elapsed());
            bot.act(step).await?;
            at += period;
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

/// A number from 0 to 1. Multiples of the golden ratio spread consecutive indices evenly.
fn spread(index: usize) -> f64 {
    (index as f64 * GOLDEN_RATIO).fract()
}

async fn listen_until<T>(bot: &mut impl Bot, event: impl Future<Output = T>) -> Result<T> {
    tokio::select! {
        biased;
        Err(error) = bot.listen() => Err(error),
        value = event => Ok(value),
    }
}
