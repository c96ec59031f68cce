//! Finds a room that is known to have been claimed, although its listing may still be on the way.

use std::time::{Duration, Instant};

use thinwire_host::{AnyDirectory, Hosting, RoomDirectory, RoomHandle, RoomHost};
use thinwire_store::StoreResult;

/// The longest wait for a listing. The claims of a node that has died last as long.
pub const LISTING_TIMEOUT: Duration = Duration::from_secs(5);
const LISTING_RETRY: Duration = Duration::from_millis(20);

/// The room with this id. None if it has closed, or if its node does not list it in time.
pub async fn find<H: RoomHost>(
    hosting: &Hosting,
    rooms: &RoomDirectory<H>,
    id: &str,
) -> StoreResult<Option<RoomHandle<H::Room>>> {
    let Some(cluster) = &hosting.cluster else { return Ok(rooms.get(id)) };
    // The name of a room's claim is the same in every release.
    let claim = format!("{}/{id}", rooms.connections().policy.protocol);
    let give_up = Instant::now() + LISTING_TIMEOUT;
    while rooms.get(id).is_none()
        && Instant::now() < give_up
        && cluster.leases.holder(&claim).await?.is_some()
    {
        tokio::time::sleep(LISTING_RETRY).await;
    }
    Ok(rooms.get(id))
}
