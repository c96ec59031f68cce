//! Notices that the terminal has been closed, after which nobody would see or stop `thinwire dev`.

/// Waits for SIGHUP, for the terminal to hang up, or for the reader of standard error to go away.
///
/// The end of a file or a pipe on standard input does not count, since scripts start servers so. Nor
/// does a closed pipe on standard output, which has only the address.
#[cfg(unix)]
pub async fn closed() {
    use std::io::{IsTerminal, stderr, stdin, stdout};
    use std::os::fd::AsFd;
    use std::time::Duration;

    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use tokio::signal::unix::{SignalKind, signal};

    let streams = (stdin(), stdout(), stderr());
    let terminals =
        [streams.0.as_fd(), streams.1.as_fd()].into_iter().filter(|it| it.is_terminal());
    let watched = terminals.chain([streams.2.as_fd()]);
    // Linux always reports a hang-up, but macOS only if it is asked for.
    let mut watched: Vec<_> =
        watched.map(|it| PollFd::from_borrowed_fd(it, PollFlags::HUP)).collect();
    let is_gone = |it: &PollFd| it.revents().intersects(PollFlags::HUP | PollFlags::ERR);
    let streams_gone = async {
        while poll(&mut watched, Some(&Timespec::default())).is_err()
            || !watched.iter().any(is_gone)
        {
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    };
    let hangup = async { signal(SignalKind::hangup()).ok()?.recv().await };
    tokio::select! {
        () = streams_gone => {}
        Some(()) = hangup => {}
    }
}

/// On Windows a console that closes sends an event, which stops any server.
#[cfg(not(unix))]
pub async fn closed() {
    std::future::pending().await
}
