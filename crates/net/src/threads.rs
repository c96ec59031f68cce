//! Keeps slow work from delaying the threads that serve sockets.

use tokio::runtime::{Handle, RuntimeFlavor};

/// Runs slow work here, after handing this thread's other tasks to another if the runtime can.
pub fn block_in_place<T>(work: impl FnOnce() -> T) -> T {
    match Handle::current().runtime_flavor() {
        RuntimeFlavor::MultiThread => tokio::task::block_in_place(work),
        _ => work(),
    }
}

/// Lowers this thread's priority, so that computing does not delay relaying. Much lower, and other
/// programs on a busy machine would put games two seconds behind.
pub fn lower_thread_priority() {
    // On other systems a priority belongs to the whole process.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), 5);
}
