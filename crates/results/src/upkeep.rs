//! The work that goes on in the background: the webhook, retention, and the copies of leaderboards.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use thinwire_host::Hosting;
use thinwire_identity::is_guest_id;
use thinwire_store::{RecordKind, unix_ms};
use tokio::time::{sleep, timeout};

use crate::leaderboard::BoardId;
use crate::record::{RecordError, RecordResult};
use crate::service::Results;
use crate::{archive, users};

const TICK: Duration = Duration::from_secs(1);
const SWEEP_RESULTS_EVERY: Duration = Duration::from_secs(3600);

/// The guest sweep reads every guest's record, so it is rare, and does not run as a node starts.
const SWEEP_GUESTS_EVERY: Duration = Duration::from_secs(24 * 3600);
const FIRST_GUEST_SWEEP: Duration = Duration::from_secs(600);

/// Runs for ever. `owns_store` is false while another server outside a cluster uses the same store.
pub async fn keep_up(
    results: Arc<Results>,
    hosting: Arc<Hosting>,
    owns_store: impl Fn() -> bool + Sync,
) {
    let tick = async {
        loop {
            sleep(TICK).await;
            results.departures.sweep();
            results.leaderboards.tick().await;
        }
    };
    let deliver = async {
        let Some(queue) = &results.deliveries else { return };
        loop {
            if owns_store()
                && let Ok(Some(claim)) = hosting.claims.try_take("webhook").await
            {
                let fence = claim.fence();
                queue.run(&|| fence.holds()).await;
            }
            sleep(TICK).await;
        }
    };
    let sweep_results = async {
        loop {
            if let Err(error) = results.sweep_results().await {
                tracing::warn!(%error, "cannot delete old results");
            }
            let _ = timeout(SWEEP_RESULTS_EVERY, results.sweep_due.notified()).await;
        }
    };
    let sweep_guests = async {
        sleep(FIRST_GUEST_SWEEP).await;
        loop {
            // The claim is kept until the next sweep, only so that no other node repeats this one.
            let claim = hosting.claims.try_take("guest sweep").await;
            if matches!(claim, Ok(Some(_))) {
                match results.sweep_guests(SystemTime::now()).await {
                    Ok(0) => {}
                    Ok(guests) => tracing::info!(guests, "deleted the data of guests who are gone"),
                    Err(error) => tracing::warn!(%error, "cannot delete old guests' data"),
                }
            }
            sleep(SWEEP_GUESTS_EVERY).await;
        }
    };
    tokio::join!(tick, deliver, sweep_results, sweep_guests);
}

impl Results {
    /// Deletes the oldest results until the rest are within their limit.
    pub async fn sweep_results(&self) -> RecordResult<()> {
        let results = archive::sweep(&self.store, self.settings.max_results_kib).await?;
        if results > 0 {
            self.metrics.abandoned_deliveries.inc_by(results);
            tracing::error!(results, "--results-max-mib left no room for undelivered results");
        }
        Ok(())
    }

    /// Deletes the saved data and scores of guests who have not played for too long. Returns the
    /// number of guests.
    pub async fn sweep_guests(&self, now: SystemTime) -> RecordResult<usize> {
        let expiry = unix_ms(now).saturating_sub(self.settings.keep_guests.as_millis() as u64);
        let mut deleted = 0;
        for user in self.store.keys(RecordKind::User).await? {
            let delete_if_expired = async {
                match users::read(&self.store, &user).await? {
                    (Some(record), unchanged) if record.data.seen < expiry => {
                        self.delete_user(&user, &BoardId::all_of(&record.data), unchanged).await
                    }
                    _ => Ok(false),
                }
            };
            if is_guest_id(&user) {
                match delete_if_expired.await {
                    Err(RecordError::Damaged(_)) => {}
                    was_deleted => deleted += usize::from(was_deleted?),
                }
            }
        }
        Ok(deleted)
    }
}
