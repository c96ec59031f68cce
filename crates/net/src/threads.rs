//! Keeps slow work from delaying the threads that serve sockets, and measures it.

use std::path::PathBuf;
use std::time::Duration;

use tokio::runtime::{Handle, RuntimeFlavor};

/// Runs slow work here, after handing this thread's other tasks to another if the runtime can.
pub fn block_in_place<T>(work: impl FnOnce() -> T) -> T {
    match Handle::current().runtime_flavor() {
        RuntimeFlavor::MultiThread => tokio::task::block_in_place(work),
        _ => work(),
    }
}

/// Lowers this thread's priority, so that computing does not delay relaying. Much lower, and other
/// programs on a busy machine would put games in slow motion.
pub fn lower_thread_priority() {
    // On other systems a priority belongs to the whole process.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), 5);
}

/// Reads one thread's CPU time from any other thread. It works only on Linux.
pub struct ThreadClock {
    stat_file: PathBuf,
}

impl ThreadClock {
    /// The clock of the calling thread.
    pub fn of_this_thread() -> Option<Self> {
        Some(Self { stat_file: std::fs::canonicalize("/proc/thread-self").ok()?.join("stat") })
    }

    /// User and system time, to a hundredth of a second. None once the thread has ended.
    pub fn read(&self) -> Option<Duration> {
        /// `USER_HZ` is the same on every architecture that Rust runs Linux on.
        const TICK: Duration = Duration::from_millis(10);
        let stat = std::fs::read_to_string(&self.stat_file).ok()?;
        // The thread's name comes first, in brackets, and may hold anything.
        let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
        times.map(|ticks| Some(TICK * ticks.parse().ok()?)).sum()
    }
}
