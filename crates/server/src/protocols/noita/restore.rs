//! Brings kept rooms back from their saves.

use std::net::Ipv4Addr;
use std::time::Instant;

use thinwire_host::RoomReservation;
use thinwire_noita::{NoitaRoom, Save};
use thinwire_store::{RecordKind, StoreResult};

use super::NoitaService;
use super::host::{Creator, NoitaHost};

impl NoitaService {
    /// Restores every saved room that is not open, since the app can join only what is listed. A
    /// server that does not keep runs leaves the saves alone. If the store fails for a room, the
    /// others are still tried, and one error is returned.
    pub async fn restore_all(&self) -> StoreResult<()> {
        if self.room_settings.keep_runs.is_none() {
            return Ok(());
        }
        let ids = self.hosting.store.keys(RecordKind::NoitaRoom).await?;
        self.unreadable.lock().retain(|id| ids.contains(id));
        let mut result = Ok(());
        for id in ids {
            if self.rooms.get(&id).is_none()
                && !self.unreadable.lock().contains(&id)
                && let Ok(reservation) = self.rooms.reserve(&id).await
            {
                result = self.restore(reservation).await.and(result);
            }
        }
        result
    }

    async fn restore(&self, reservation: RoomReservation<NoitaHost>) -> StoreResult<()> {
        let id = reservation.id().to_owned();
        let read = |stored: &[u8]| {
            let save = Save::decode(stored)?;
            // A save holds no address, so restored rooms share one allowance of statistics.
            let creator =
                Creator { address: Ipv4Addr::UNSPECIFIED.into(), origin: save.origin().into() };
            NoitaRoom::restore(Instant::now(), id.clone(), rand::random(), save, self.room_settings)
                .map(|room| (room, creator))
        };
        match reservation.load(RecordKind::NoitaRoom, read).await? {
            Some(Ok((room, creator))) => {
                tracing::info!(room = id, "brought a Noita room back");
                self.open(reservation, room, creator);
            }
            Some(Err(cause)) => {
                tracing::warn!(room = id, %cause, "a saved Noita room did not come back");
                self.unreadable.lock().insert(id);
            }
            None => {}
        }
        Ok(())
    }
}
