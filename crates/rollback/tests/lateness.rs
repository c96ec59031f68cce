//! A timeline whose game, or whose server, is late.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use thinwire_rollback::{Report, SimulationRequest, Timeline, TimelineConfig};

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// A timeline at 30 frames a second, and a game that takes `frame_cost` for each frame.
struct Room {
    timeline: Timeline,
    now: Instant,
    frame_cost: Duration,
    busy_until: Instant,
    reports: VecDeque<(Instant, Report)>,
}

impl Room {
    fn new(frame_cost: Duration) -> Self {
        let (now, mut timeline) = (Instant::now(), Timeline::new(TimelineConfig::native(30), 0));
        timeline.resume(now);
        Self { timeline, now, frame_cost, busy_until: now, reports: VecDeque::new() }
    }

    /// Returns the clock's speed in each millisecond.
    fn run(&mut self, seconds: u64) -> Vec<u8> {
        (0..seconds * 1000).map(|_| self.tick(ms(1))).collect()
    }

    fn tick(&mut self, elapsed: Duration) -> u8 {
        self.now += elapsed;
        self.timeline.advance(self.now);
        self.busy_until = self.busy_until.max(self.now);
        for request in self.timeline.take_requests() {
            match request {
                SimulationRequest::Step(_) => self.busy_until += self.frame_cost,
                SimulationRequest::Report { frame, state, .. } => {
                    let (state, cpu_per_frame) =
                        (state.then(|| "{}".into()), Some(self.frame_cost));
                    let report =
                        Report { frame, hash: None, state, cpu_per_frame, ..Report::default() };
                    self.reports.push_back((self.busy_until, report));
                }
                SimulationRequest::Start { .. } | SimulationRequest::Stop => {}
            }
        }
        while let Some((_, report)) = self.reports.pop_front_if(|(due, _)| *due <= self.now) {
            self.timeline.handle_report(self.now, &report);
        }
        self.timeline.speed_percent()
    }
}

#[test]
fn a_game_that_only_just_keeps_up_runs_at_full_speed() {
    let mut room = Room::new(ms(32));
    assert!(room.run(30).iter().all(|speed| *speed == 100));
    assert_eq!((room.timeline.horizon(), room.timeline.is_in_slow_motion()), (900, false));
}

#[test]
fn the_clock_settles_at_the_speed_that_a_slow_game_can_keep_and_recovers() {
    for (frame_cost, percent) in [(42, 80), (67, 50), (167, 20)] {
        let mut room = Room::new(ms(frame_cost));
        room.run(40);
        let speeds = room.run(20);
        assert!(speeds.iter().all(|speed| speed.abs_diff(percent) <= 4), "{frame_cost} ms");
        assert!(room.timeline.is_in_slow_motion());

        room.frame_cost = ms(1);
        room.run(20);
        assert_eq!((room.tick(ms(1)), room.timeline.is_in_slow_motion()), (100, false));
    }
}

#[test]
fn the_clock_stops_for_a_game_that_does_not_answer_so_its_queue_is_bounded() {
    let mut room = Room::new(ms(1));
    room.run(1);
    room.busy_until += ms(600_000);
    room.run(599);
    assert_eq!((room.timeline.horizon(), room.timeline.deadline()), (105, None));
    room.run(2);
    assert_eq!(room.timeline.speed_percent(), 100);
}

#[test]
fn a_short_pause_of_the_server_is_caught_up_and_a_longer_one_slips_the_clock() {
    for (pause_ms, horizon) in [(900, 87), (3000, 60), (9000, 60), (600_000, 60)] {
        let mut room = Room::new(ms(1));
        room.run(1);
        room.tick(ms(10));
        room.tick(ms(10));
        room.tick(ms(pause_ms - 20));
        assert!(room.run(1).iter().all(|speed| *speed == 100));
        assert_eq!((room.timeline.horizon(), room.timeline.is_in_slow_motion()), (horizon, false));
    }
}
