//! The outcomes in a save whose room will not run again.

use std::sync::Arc;
use std::time::Duration;

use thinwire_host::{Hosting, NodePhase, RoomHost, RoomReservation};
use thinwire_native::Save;
use thinwire_store::RecordKind;

use crate::service::Results;

const RETRY: Duration = Duration::from_millis(500);

/// Applies the outcomes in the save of a room that cannot be restored. If the room had ended, the
/// save is then deleted. Otherwise it is kept without its outcomes.
pub async fn apply_leftovers<H: RoomHost>(
    results: Arc<Results>,
    hosting: Arc<Hosting>,
    reservation: RoomReservation<H>,
    save: Save,
) {
    let (outcomes, fence) = (save.outcomes(), reservation.fence());
    let saver = reservation.saver(RecordKind::Room, None);
    while results.apply(&outcomes, &|| fence.holds()).await.is_err() {
        results.metrics.failed_applies.inc();
        if !fence.holds() || hosting.phase() == NodePhase::Stopping {
            return;
        }
        tokio::time::sleep(RETRY).await;
    }
    match save.has_ended() {
        true => saver.delete(),
        false => saver.save(save.without_outcomes().to_bytes()),
    }
    saver.finish().await;
}
