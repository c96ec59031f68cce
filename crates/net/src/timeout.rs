//! A timeout that a pause of the process cannot cause.

use std::pin::pin;
use std::time::Duration;

use tokio::time::error::Elapsed;
use tokio::time::timeout;

/// After a pause, timers can fire before the runtime has looked at the sockets, where all that the
/// peers sent meanwhile is waiting. This is the time for it to look.
pub(crate) const SECOND_LOOK: Duration = Duration::from_millis(100);

/// As [`timeout`], for a future that waits for a peer. It gets a second look before it fails.
pub async fn peer_timeout<F: Future>(limit: Duration, future: F) -> Result<F::Output, Elapsed> {
    let mut future = pin!(future);
    match timeout(limit, future.as_mut()).await {
        Ok(output) => Ok(output),
        Err(_) => timeout(SECOND_LOOK, future).await,
    }
}
