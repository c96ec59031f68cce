//! The server's side of a rollback room: which frames are final, and what happens on the others.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::frame_clock::{FrameClock, frame_at, start_of};
use crate::slow_motion::{FULL_SPEED, MAX_LAG, SlowMotionDetector, speed_for};
use crate::timeline_config::falls_on;
use crate::{
    Event, Frame, Options, Players, Report, SimulationRequest, Snapshot, Step, TimelineConfig,
};

/// The CPU time that a batch of frames should stay within. It is over twenty times the cost of a
/// wake-up, and too short to delay a notice or another room noticeably.
const BATCH_CPU: Duration = Duration::from_millis(5);

/// A report that was requested, and has not yet arrived.
#[derive(Debug)]
struct PendingReport {
    frame: Frame,
    /// Whether clients get a notice when it arrives.
    notice: bool,
    /// Who was in the game at its frame, if it will bring a state.
    players: Option<Players>,
}

/// The frames of one room.
///
/// Call [`advance`](Self::advance) at each [`deadline`](Self::deadline), pass what
/// [`take_requests`](Self::take_requests) yields to the game, and bring its answers to
/// [`handle_report`](Self::handle_report). A timeline starts suspended.
///
/// The past horizon moves with every frame, but final frames go to the game in *batches*. Waking a
/// thread whose caches are cold costs several times a frame of cheap rules, and nobody needs the
/// result before the next report. Costly rules get smaller batches, down to single frames, so that
/// their reports are not late.
///
/// A game that is late is never a fault here. The clock slows until the game keeps up.
#[derive(Debug)]
pub struct Timeline {
    config: TimelineConfig,
    seed: u32,
    options: Options,
    clock: FrameClock,
    /// The past horizon: the oldest frame still open.
    horizon: Frame,
    /// The first frame that has not gone to the game. It is never beyond the horizon.
    batch_start: Frame,
    /// The horizon at which the next batch goes to the game. It is always greater than `horizon`.
    batch_end: Frame,
    /// The most frames in a batch. It is 1 until the game's cost is known.
    batch_frames: Frame,
    /// Who is in the game at the batch's start.
    players: Players,
    /// The latest state that the game reported. Its own list of events is left empty.
    base: Option<Snapshot>,
    /// Every event from the base's frame on, in order of arrival.
    events: BTreeMap<Frame, Vec<Event>>,
    game_started: bool,
    stop_wanted: bool,
    requests: Vec<SimulationRequest>,
    pending_reports: VecDeque<PendingReport>,
    slow_motion: SlowMotionDetector,
}

impl Timeline {
    /// A timeline at frame 0, whose state will come from the game's own setup.
    pub fn new(config: TimelineConfig, seed: u32) -> Self {
        Self {
            config,
            seed,
            options: Options::new(),
            clock: FrameClock::stopped_at(start_of(config.past_frames, config.frame_rate)),
            horizon: 0,
            batch_start: 0,
            batch_end: 1,
            batch_frames: 1,
            players: Players::new(),
            base: None,
            events: BTreeMap::new(),
            game_started: false,
            stop_wanted: false,
            requests: Vec::new(),
            pending_reports: VecDeque::new(),
            slow_motion: SlowMotionDetector::default(),
        }
    }

    /// A timeline that goes on from a snapshot, with its past horizon at the snapshot's frame.
    pub fn restore(config: TimelineConfig, seed: u32, mut snapshot: Snapshot) -> Self {
        let mut timeline = Self::new(config, seed);
        timeline.horizon = snapshot.frame;
        timeline.begin_batch();
        timeline.stop_clock();
        timeline.players = snapshot.players.clone();
        for event in std::mem::take(&mut snapshot.events) {
            timeline.events.entry(event.frame).or_default().push(event);
        }
        timeline.base = Some(snapshot);
        timeline
    }

    /// Sets the options that the game's setup gets.
    pub fn with_options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// The configuration that it was made with.
    pub fn config(&self) -> &TimelineConfig {
        &self.config
    }

    /// The time since frame 0, without the time spent suspended.
    pub fn time(&self, now: Instant) -> Duration {
        self.clock.time(now)
    }

    /// The past horizon: the oldest frame that still takes events.
    pub fn horizon(&self) -> Frame {
        self.horizon
    }

    /// The present frame, as of the last [`advance`](Self::advance).
    pub fn present(&self) -> Frame {
        self.horizon + self.config.past_frames
    }

    /// The future horizon: the last frame that a client may stamp.
    pub fn future_horizon(&self) -> Frame {
        self.present() + self.config.future_frames
    }

    /// The players as of the last frame that was sent to the game.
    pub fn players(&self) -> &Players {
        &self.players
    }

    /// The events of the frames that are still open.
    pub fn pending(&self) -> impl Iterator<Item = &Event> {
        self.events.range(self.horizon..).flat_map(|(_, events)| events)
    }

    /// Every event since the latest reported state.
    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.events.values().flatten()
    }

    /// Adds an event.
    ///
    /// # Panics
    ///
    /// If its frame is before the past horizon. Each protocol has its own rule for late events.
    pub fn push(&mut self, event: Event) {
        assert!(event.frame >= self.horizon, "frames before the past horizon are final");
        self.events.entry(event.frame).or_default().push(event);
    }

    /// The latest reported state with every later event, so a joiner need not wait for the game.
    /// Only a new timeline has none, until its first report.
    pub fn snapshot(&self) -> Option<Snapshot> {
        Some(Snapshot { events: self.events().cloned().collect(), ..self.base.clone()? })
    }

    /// The latest reported state, and its frame.
    pub fn state(&self) -> Option<(Frame, &Arc<str>)> {
        self.base.as_ref().map(|base| (base.frame, &base.state))
    }

    /// Whether nobody is in the game and nothing is pending, so that it may be suspended.
    pub fn is_idle(&self) -> bool {
        self.players.is_empty() && self.events.range(self.batch_start..).next().is_none()
    }

    /// Whether it is paused or suspended.
    pub fn is_stopped(&self) -> bool {
        !self.clock.is_running()
    }

    /// How fast the room's clock runs, as a percentage of real time.
    pub fn speed_percent(&self) -> u8 {
        self.clock.speed_percent()
    }

    /// Whether the clock has been well under full speed for the last few seconds.
    pub fn is_in_slow_motion(&self) -> bool {
        self.slow_motion.is_slow
    }

    /// Starts the clock, and the game if it was stopped. It does nothing to a running timeline.
    pub fn resume(&mut self, now: Instant) {
        self.clock.start(now);
        self.stop_wanted = false;
        if !std::mem::replace(&mut self.game_started, true) {
            let state = self.base.as_ref().map(|base| base.state.clone());
            let options = self.options.clone();
            self.requests.push(SimulationRequest::Start { seed: self.seed, options, state });
            // Ask even if there is a state already, since the rules may normalise what they load.
            self.request_report(false, true);
        }
    }

    /// Stops the clock, and has the game report its state. The game stays loaded.
    pub fn pause(&mut self) {
        self.stop_clock();
        self.slow_motion = SlowMotionDetector::default();
        self.request_state();
    }

    /// Like [`pause`](Self::pause), but also stops the game once it has reported.
    pub fn suspend(&mut self) {
        self.pause();
        self.stop_wanted = true;
        self.stop_game_if_done();
    }

    /// Asks for the state at the past horizon, unless it has already been reported or requested.
    pub fn request_state(&mut self) {
        let here = self.base.as_ref().is_some_and(|base| base.frame == self.horizon);
        let coming =
            |pending: &PendingReport| pending.frame == self.horizon && pending.players.is_some();
        if !here && !self.pending_reports.back().is_some_and(coming) && self.game_started {
            self.request_report(false, true);
        }
    }

    /// Closes every frame that the past horizon has passed by `now`.
    pub fn advance(&mut self, now: Instant) {
        if self.is_stopped() {
            return;
        }
        let frame_rate = self.config.frame_rate;
        let missed = frame_at(self.time(now), frame_rate).saturating_sub(self.present());
        let overdue = (self.horizon + missed).saturating_sub(self.batch_end);
        if start_of(overdue, frame_rate) > self.config.max_catch_up {
            // Skip only whole batches, to keep this room's phase. Otherwise all rooms that were
            // caught by the same pause would run their batches at the same moment from now on.
            (0..missed % self.batch_frames).for_each(|_| self.close_frame());
            self.stop_clock();
            self.clock.start(now);
            self.slow_motion.restart_period();
        } else {
            (0..missed).for_each(|_| self.close_frame());
        }
        if self.pending_reports.front().is_some_and(|it| self.lag_behind(it.frame) >= MAX_LAG) {
            self.clock.set_speed_percent(now, 0);
        }
        self.slow_motion.observe(now, self.time(now));
    }

    /// Closes every frame before `horizon` at once, and sets the clock to match. A restored room
    /// uses it so that frames which were final stay so.
    pub fn skip_to(&mut self, horizon: Frame, now: Instant) {
        self.resume(now);
        (self.horizon..horizon).for_each(|_| self.close_frame());
        self.stop_clock();
        self.clock.start(now);
    }

    /// The last frame that has an event, counting from the latest reported state.
    pub fn last_event_frame(&self) -> Option<Frame> {
        self.events.last_key_value().map(|(frame, _)| *frame)
    }

    /// Closes every frame up to the last event at once, and asks for the state after it. Returns
    /// that state's frame, or none if the game has nothing left to run.
    pub fn run_to_end(&mut self, now: Instant) -> Option<Frame> {
        let end = self.last_event_frame().map_or(0, |frame| frame + 1).max(self.horizon);
        if end == self.state().map_or(0, |(frame, _)| frame) {
            return None;
        }
        self.skip_to(end, now);
        self.pause();
        Some(end)
    }

    /// When the next batch is due, and so the latest time to call [`advance`](Self::advance). There
    /// is no such time while the clock stands still.
    pub fn deadline(&self) -> Option<Instant> {
        self.instant_of_horizon(self.batch_end)
    }

    /// When the next frame begins, for a room that cannot sleep until the deadline.
    pub fn next_frame_at(&self) -> Option<Instant> {
        self.instant_of_horizon(self.horizon + 1)
    }

    /// Requests a step for every final frame now, without waiting for the batch to fill.
    pub fn end_batch(&mut self) {
        for frame in self.batch_start..self.horizon {
            let events = self.events.get(&frame).cloned().unwrap_or_default();
            let step = Step::take(frame, events, self.config.order, &mut self.players);
            self.requests.push(SimulationRequest::Step(step));
        }
        self.begin_batch();
    }

    /// Takes the requests that are waiting to go to the game, oldest first.
    pub fn take_requests(&mut self) -> Vec<SimulationRequest> {
        std::mem::take(&mut self.requests)
    }

    /// Takes the game's answer. Returns whether clients are due a notice of its frame.
    pub fn handle_report(&mut self, now: Instant, report: &Report) -> bool {
        let Some(pending) = self.pending_reports.pop_front() else { return false };
        let frame = report.frame;
        if let (Some(players), Some(state)) = (pending.players, report.state.clone()) {
            self.base = Some(Snapshot { frame, state, players, events: Vec::new() });
            self.events = self.events.split_off(&frame);
        }
        if let Some(cost) = report.cpu_per_frame {
            let fitting = BATCH_CPU.div_duration_f64(cost) as Frame;
            self.batch_frames = fitting.min(self.config.past_frames).max(1);
            let end = self.config.batch_end(self.batch_start, self.batch_frames);
            self.batch_end = end.max(self.horizon + 1);
        }
        let is_behind = !self.pending_reports.is_empty();
        let speed = if is_behind { speed_for(self.lag_behind(frame)) } else { FULL_SPEED };
        self.clock.set_speed_percent(now, speed);
        self.stop_game_if_done();
        pending.notice
    }

    fn lag_behind(&self, frame: Frame) -> Duration {
        start_of(self.horizon.saturating_sub(frame), self.config.frame_rate)
    }

    fn instant_of_horizon(&self, horizon: Frame) -> Option<Instant> {
        self.clock.instant_of(start_of(horizon + self.config.past_frames, self.config.frame_rate))
    }

    fn begin_batch(&mut self) {
        self.batch_start = self.horizon;
        self.batch_end = self.config.batch_end(self.horizon, self.batch_frames);
    }

    fn close_frame(&mut self) {
        self.horizon += 1;
        if self.horizon < self.batch_end {
            return;
        }
        self.end_batch();
        let state = falls_on(self.horizon, self.config.state_frames);
        let notice = self.config.notices(self.horizon);
        if state || notice {
            self.request_report(notice, state);
        }
    }

    fn request_report(&mut self, notice: bool, state: bool) {
        self.end_batch();
        let frame = self.horizon;
        let hash = notice && falls_on(frame, self.config.hash_frames);
        let players = state.then(|| self.players.clone());
        self.pending_reports.push_back(PendingReport { frame, notice, players });
        self.requests.push(SimulationRequest::Report { frame, hash, state });
    }

    fn stop_clock(&mut self) {
        self.clock = FrameClock::stopped_at(start_of(self.present(), self.config.frame_rate));
    }

    fn stop_game_if_done(&mut self) {
        if self.stop_wanted
            && self.pending_reports.is_empty()
            && std::mem::take(&mut self.game_started)
        {
            self.requests.push(SimulationRequest::Stop);
        }
    }
}
