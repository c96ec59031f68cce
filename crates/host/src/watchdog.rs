//! Watches the game threads: it stops a room whose game is stuck, and measures the node's load.
//!
//! A busy machine is not a game's fault, so a call is judged by its own CPU time. Time spent
//! blocked is counted in checks rather than by the clock, so that a pause of the process adds
//! nothing.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use thinwire_rollback::Fault;

use crate::admission::{Admission, GameLoad, LoadSample};
use crate::game_thread::{GameThreads, Progress, ThreadStatus};

const CHECK_EVERY: Duration = Duration::from_millis(250);

/// The most CPU time for one call. The script engine interrupts a call well before this, and can
/// then name its line. This limit is for what it cannot interrupt, and for rules in Rust.
const MAX_CALL_CPU: Duration = Duration::from_secs(3);

/// A call that gains no CPU time for ten seconds' worth of checks is blocked. Where the system does
/// not tell a thread's time, this is the limit on any call.
const MAX_BLOCKED_CHECKS: u32 = 40;

/// Runs until the node's [`Hosting`](crate::Hosting) is gone.
pub(crate) async fn run(threads: Arc<GameThreads>, admission: Weak<Admission>) {
    let mut watched: Vec<(Weak<ThreadStatus>, Watch)> = Vec::new();
    let (mut checked_at, mut process_cpu) = (Instant::now(), ProcessTime::now());
    loop {
        tokio::time::sleep(CHECK_EVERY).await;
        let Some(admission) = admission.upgrade() else { return };
        watched.extend(threads.started.lock().drain(..).map(|it| (it, Watch::default())));
        let mut games = Vec::with_capacity(watched.len());
        watched.retain_mut(|(status, watch)| {
            status.upgrade().inspect(|status| games.push(check(status, watch))).is_some()
        });
        let sample =
            LoadSample { elapsed: checked_at.elapsed(), cpu: process_cpu.elapsed(), games };
        (checked_at, process_cpu) = (Instant::now(), ProcessTime::now());
        admission.add_sample(&sample);
    }
}

fn check(status: &ThreadStatus, watch: &mut Watch) -> GameLoad {
    let progress = {
        let mut progress = status.progress.lock();
        Progress { longest_wait: std::mem::take(&mut progress.longest_wait), ..*progress }
    };
    let cpu_before = watch.cpu;
    // Read the clock, and then make sure that it was read during the same call.
    let cpu_now = || {
        let cpu = status.clock.get()?.read();
        cpu.filter(|_| status.progress.lock().finished_calls == progress.finished_calls)
    };
    if watch.update(progress, cpu_now) {
        (status.report)(Err(Fault::new("the game is stuck in one call")));
    }
    let (address, longest_wait) = (status.address, progress.longest_wait);
    GameLoad { address, cpu: watch.cpu - cpu_before, longest_wait }
}

/// One thread, as the last check saw it.
#[derive(Default)]
struct Watch {
    /// The call that it was in, by how many had finished before it.
    call: Option<u64>,
    cpu: Duration,
    blocked_checks: u32,
    was_stuck: bool,
}

impl Watch {
    /// Returns whether the thread has just been found stuck.
    fn update(&mut self, progress: Progress, cpu_now: impl FnOnce() -> Option<Duration>) -> bool {
        let call = progress.is_in_call.then_some(progress.finished_calls);
        let is_same_call = std::mem::replace(&mut self.call, call) == call && call.is_some();
        let cpu = if is_same_call { cpu_now().unwrap_or_default() } else { progress.cpu };
        let is_blocked = is_same_call && cpu <= self.cpu;
        self.blocked_checks = if is_blocked { self.blocked_checks + 1 } else { 0 };
        self.cpu = self.cpu.max(cpu);
        let is_stuck = cpu.saturating_sub(progress.cpu) >= MAX_CALL_CPU
            || self.blocked_checks >= MAX_BLOCKED_CHECKS;
        is_stuck && !std::mem::replace(&mut self.was_stuck, true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The checks that find a thread stuck, if its one call gains so much CPU time between them.
    fn stuck_at(gain_ms: Option<u64>) -> Vec<u64> {
        let cpu = Duration::from_secs(500);
        let (progress, mut watch) =
            (Progress { is_in_call: true, cpu, ..Progress::default() }, Watch::default());
        let clock = |check| Some(cpu + Duration::from_millis(gain_ms? * check));
        (0..1000).filter(|check| watch.update(progress, || clock(*check))).collect()
    }

    #[test]
    fn a_call_is_judged_by_its_cpu_time_however_long_a_busy_machine_makes_it_last() {
        assert_eq!(stuck_at(Some(250)), [12]);
        assert_eq!(stuck_at(Some(10)), [300]);
    }

    #[test]
    fn a_call_that_is_blocked_or_cannot_be_measured_has_ten_seconds() {
        assert_eq!([stuck_at(Some(0)), stuck_at(None)], [[40], [40]]);
    }

    #[test]
    fn a_thread_that_is_always_busy_with_new_calls_is_not_stuck() {
        let mut watch = Watch::default();
        for finished_calls in 0..1000 {
            let progress = Progress { finished_calls, is_in_call: true, ..Progress::default() };
            assert!(!watch.update(progress, || None));
        }
    }
}
