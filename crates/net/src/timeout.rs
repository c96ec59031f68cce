//! A timeout that a pause of the process cannot cause.

use std::pin::pin;
use std::time::Duration;

use tokio::time::error::Elapsed;
use tokio::time::timeout;

/// A grace period after a timeout. When the process resumes from a pause, timers can fire before
/// the runtime has polled the sockets, which hold all that peers sent meanwhile.
pub(crate) const PAUSE_GRACE: Duration = Duration::from_millis(100);

/// Like [`timeout`], for a future that waits for a peer. It allows a short grace period before it
/// fails, in case the process was paused.
pub async fn peer_timeout<F: Future>(limit: Duration, future: F) -> Result<F::Output, Elapsed> {
    let mut future = pin!(future);
    match timeout(limit, future.as_mut()).await {
        Ok(output) => Ok(output),
        Err(_) => timeout(PAUSE_GRACE, future).await,
    }
}
