//! Distributes a load test's rooms over threads, which begin and end together.

use std::num::NonZero;
use std::rc::Rc;
use std::thread;

use anyhow::{Context, Result};
use tokio::task::LocalSet;

use super::credentials::BotCredentials;
use super::driver::{LoadTest, Rendezvous};
use super::options::LoadOptions;
use super::report::Counters;
use crate::runtime::block_on;

/// One kind of load, with whatever it has read from files.
pub trait Workload: Sync {
    /// Seats and starts the bots of one thread's rooms.
    async fn spawn_bots(&self, test: &Rc<LoadTest>, credentials: &BotCredentials<'_>)
    -> Result<()>;
}

/// Plays, and returns the sum of all threads' counters. If one thread fails, all stop.
pub fn play(
    workload: &impl Workload,
    options: &LoadOptions,
    credentials: &BotCredentials<'_>,
) -> Result<Counters> {
    let cores = || thread::available_parallelism().map_or(1, NonZero::get);
    let count = options.threads.map_or_else(cores, usize::from).min(options.rooms.into());
    let rendezvous = Rendezvous::new(count);
    let play_share = |index: usize| {
        let _stop_on_exit = rendezvous.stop.drop_guard_ref();
        let rooms = (index..options.rooms.into()).step_by(count).collect();
        let test = LoadTest::new(options.clone(), rooms, rendezvous.clone());
        block_on(LocalSet::new().run_until(async {
            let seating = workload.spawn_bots(&test, credentials);
            rendezvous.stop.run_until_cancelled(seating).await.transpose()?;
            Ok(test.play().await)
        }))
    };
    thread::scope(|scope| {
        let _stop_on_exit = rendezvous.stop.drop_guard_ref();
        let spawn = |index| thread::Builder::new().spawn_scoped(scope, move || play_share(index));
        let threads: Result<Vec<_>, _> = (0..count).map(spawn).collect();
        let mut total = Counters::default();
        for thread in threads.context("cannot start a thread; lower --threads")? {
            total.add(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(total)
    })
}
