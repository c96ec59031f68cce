//! The course of a run: seat, play, wait for what is still on its way, leave.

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

use super::Plan;
use super::report::{Report, Tally, Traffic};

/// How long one player may take to connect and find a seat.
const SEATING: Duration = Duration::from_secs(30);

/// The pause before play, which keeps the news of the last joins out of the figures.
const LEAD_IN: Duration = Duration::from_millis(300);

/// What is still owed after play is lost once nothing has arrived for this long.
const PATIENCE: Duration = Duration::from_secs(3);

/// One simulated player.
pub trait Bot: 'static {
    /// The time between its steps.
    const PERIOD: Duration;

    /// Checks all that arrives, until the connection fails. It must be cancel safe.
    async fn listen(&mut self) -> Result<Infallible>;

    /// Sends what belongs to this step.
    async fn act(&mut self, step: usize) -> Result<()>;

    /// The totals of its connection.
    fn traffic(&self) -> Traffic;

    /// Says goodbye.
    async fn leave(self);
}

/// Where a player sits.
#[derive(Debug, Clone, Copy)]
pub struct Place {
    pub room: usize,
    /// Within the room. Zero is its owner.
    pub player: usize,
    /// Among all players.
    pub serial: usize,
}

pub struct Run {
    pub plan: Plan,
    pub tally: RefCell<Tally>,
    start: SetOnce<Instant>,
    /// How many bots have steps left.
    playing: Cell<usize>,
    over: CancellationToken,
    bots: TaskTracker,
}

impl Run {
    pub fn new(plan: Plan) -> Rc<Self> {
        let (tally, start, playing, over, bots) = Default::default();
        Rc::new(Self { plan, tally, start, playing, over, bots })
    }

    pub fn players(&self) -> usize {
        self.plan.players.into()
    }

    /// The places of one room, the owner's first.
    pub fn places(&self, room: usize) -> impl Iterator<Item = Place> + use<> {
        let players = self.players();
        (0..players).map(move |player| Place { room, player, serial: room * players + player })
    }

    pub fn server(&self, place: Place) -> &Uri {
        &self.plan.servers[place.serial % self.plan.servers.len()]
    }

    /// Fills all rooms at once.
    pub async fn fill(&self, room: impl AsyncFn(usize) -> Result<()>) -> Result<()> {
        let rooms = (0..self.plan.rooms.into()).map(|index| room(index));
        futures_util::future::try_join_all(rooms).await.map(drop)
    }

    /// Takes one step of seating a player, and says who it was if that fails.
    pub async fn attempt<T>(
        &self,
        place: Place,
        step: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let late = |_| Err(anyhow!("no answer within {} seconds", SEATING.as_secs()));
        let result = timeout(SEATING, step).await.unwrap_or_else(late);
        result.with_context(|| format!("cannot seat {place} at {}", self.server(place)))
    }

    /// Takes over a seated bot, which listens until play begins.
    pub fn add(self: &Rc<Self>, place: Place, mut bot: impl Bot) {
        let run = self.clone();
        self.playing.set(self.playing.get() + 1);
        self.bots.spawn_local(async move {
            if let Some(Err(error)) = run.over.run_until_cancelled(run.drive(place, &mut bot)).await
            {
                run.tally.borrow_mut().fault(|| format!("{place}: {error:#}"));
                run.over.cancel();
            }
            bot.leave().await;
        });
    }

    /// Plays for the planned time, or until a connection fails.
    pub async fn play(&self) -> Report {
        let start = Instant::now() + LEAD_IN;
        self.start.set(start).expect("a run is played once");
        eprintln!("Everyone is seated. Playing for {} s.", self.plan.length.as_secs_f64());
        self.over.run_until_cancelled(self.settle(start + self.plan.length)).await;
        self.over.cancel();
        let report = Report::new(&self.plan, &self.tally.borrow());
        self.bots.close();
        // The verdict stands whether or not the server answers the goodbyes.
        let _ = timeout(PATIENCE, self.bots.wait()).await;
        report
    }

    async fn settle(&self, end: Instant) {
        sleep_until(end).await;
        let (mut owed, mut changed) = (0, end);
        loop {
            let now_owed = self.tally.borrow().owed();
            if now_owed != owed {
                (owed, changed) = (now_owed, Instant::now());
            }
            if self.playing.get() == 0 && (owed == 0 || changed.elapsed() > PATIENCE) {
                return;
            }
            sleep(Duration::from_millis(20)).await;
        }
    }

    async fn drive<B: Bot>(&self, place: Place, bot: &mut B) -> Result<Infallible> {
        let start = *listen_until(bot, self.start.wait()).await?;
        listen_until(bot, sleep_until(start)).await?;
        let (before, end) = (bot.traffic(), start + self.plan.length);

        // Multiples of the golden ratio spread any run of players evenly over the period.
        let phase =
            B::PERIOD.mul_f64((place.serial as f64 * std::f64::consts::GOLDEN_RATIO).fract());
        let times = std::iter::successors(Some(start + phase), |at| Some(*at + B::PERIOD));
        for (step, at) in times.take_while(|at| *at < end).enumerate() {
            listen_until(bot, sleep_until(at)).await?;
            bot.act(step).await?;
        }
        listen_until(bot, sleep_until(end)).await?;
        self.tally.borrow_mut().add_traffic(before, bot.traffic());
        self.playing.set(self.playing.get() - 1);
        bot.listen().await
    }
}

impl std::fmt::Display for Place {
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
