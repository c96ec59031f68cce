//! When a timeline wakes, and how many frames its game gets at once.

use std::time::{Duration, Instant};

use thinwire_rollback::{
    Action, Event, Frame, Report, SimulationRequest, Step, Timeline, TimelineConfig,
};

const fn micros(micros: u64) -> Duration {
    Duration::from_micros(micros)
}

/// A timeline at 30 frames a second, and a game that answers at once.
struct Room {
    timeline: Timeline,
    now: Instant,
    cpu_per_frame: Duration,
    steps: Vec<Step>,
}

impl Room {
    /// Its game has reported its cost with the notice of frame 15.
    fn new(cpu_per_frame: Duration) -> Self {
        let (now, mut timeline) = (Instant::now(), Timeline::new(TimelineConfig::native(30), 0));
        timeline.resume(now);
        let mut room = Self { timeline, now, cpu_per_frame, steps: Vec::new() };
        assert_eq!(room.batches_until(15), [1; 15], "the cost is not known yet");
        room
    }

    /// Wakes only at the deadlines, and returns how many frames the game got at each.
    fn batches_until(&mut self, horizon: Frame) -> Vec<usize> {
        let mut batches = Vec::new();
        while self.timeline.horizon() < horizon {
            batches.push(self.wake_after(self.timeline.deadline().unwrap() - self.now));
        }
        batches
    }

    fn wake_after(&mut self, sleep: Duration) -> usize {
        self.now += sleep;
        self.timeline.advance(self.now);
        let before = self.steps.len();
        for request in self.timeline.take_requests() {
            match request {
                SimulationRequest::Step(step) => self.steps.push(step),
                SimulationRequest::Report { frame, state, .. } => {
                    assert_eq!(frame, self.steps.len() as Frame, "a report follows its frames");
                    let state = state.then(|| "{}".into());
                    let cpu_per_frame = (frame > 0).then_some(self.cpu_per_frame);
                    let report =
                        Report { frame, hash: None, state, cpu_per_frame, ..Report::default() };
                    self.timeline.handle_report(self.now, &report);
                }
                SimulationRequest::Start { .. } | SimulationRequest::Stop => {}
            }
        }
        self.steps.len() - before
    }
}

#[test]
fn a_batch_is_as_large_as_the_cost_of_the_rules_allows_and_ends_at_each_notice() {
    let mut room = Room::new(Duration::ZERO);
    let mut batches_at = |cost| {
        room.cpu_per_frame = micros(cost);
        room.batches_until(room.timeline.horizon() + 15);
        room.batches_until(room.timeline.horizon() + 30)
    };
    assert_eq!(batches_at(100), [15, 15]);
    assert_eq!(batches_at(800), [6, 6, 3, 6, 6, 3]);
    assert_eq!(batches_at(20_000), [1; 30]);
    assert_eq!(batches_at(100), [15, 15]);
}

#[test]
fn the_horizon_moves_with_every_frame_while_the_game_waits_for_its_batch() {
    let mut room = Room::new(micros(100));
    let join = Action::Join { name: "ann".into(), profile: "".into() };
    room.timeline.push(Event { frame: 16, player: 1, action: join });
    for horizon in 16..30 {
        assert_eq!(room.wake_after(room.timeline.next_frame_at().unwrap() - room.now), 0);
        assert_eq!((room.timeline.horizon(), room.timeline.is_idle()), (horizon, false));
    }
    assert_eq!(room.batches_until(30), [15]);
    let players: Vec<_> = room.steps[15..18].iter().map(|step| step.players.len()).collect();
    assert_eq!(players, [0, 1, 1]);
}

#[test]
fn a_pause_does_not_wait_for_the_batch_to_fill() {
    let mut room = Room::new(micros(100));
    room.wake_after(micros(210_000));
    room.timeline.pause();
    assert_eq!(room.wake_after(Duration::ZERO), 6);
    assert_eq!(room.timeline.state().unwrap().0, 21);
}

#[test]
fn sleeping_until_a_batch_is_due_does_not_count_as_a_pause_of_the_server() {
    let mut room = Room::new(micros(100));
    assert_eq!(room.wake_after(micros(500_000 + 910_000)), 30);
    assert_eq!(room.timeline.horizon(), 57);
}

#[test]
fn rooms_that_slept_through_a_long_pause_stay_spread_over_the_period() {
    let next_batch_in = |asleep_for: u64| {
        let mut room = Room::new(micros(100));
        room.wake_after(micros(asleep_for + 60_000_000));
        assert!(room.timeline.horizon() < 30, "the missed minute is not run");
        (room.timeline.deadline().unwrap() - room.now).as_millis()
    };
    assert_eq!([10_000, 110_000, 410_000].map(next_batch_in), [500, 400, 100]);
}
