//! Brings saved rooms back, and deletes the rules that none of them needs.

use std::sync::atomic::Ordering;
use std::time::Instant;

use thinwire_host::{AnyDirectory, RoomHandle, RoomReservation};
use thinwire_native::{NativeRoom, Save, SaveError};
use thinwire_store::{RecordKind, StoreError};

use super::NativeService;
use super::host::NativeHost;
use crate::games::stored;

/// Why a room did not come back. Its save stays in the store in every case.
#[derive(Debug, thiserror::Error)]
pub(super) enum RestoreError {
    #[error("no room has that code")]
    NoSave,
    #[error("the room is still on the server that this one replaces")]
    NotOurs,
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A node of a later release can restore it.
    #[error("the room cannot come back on this server: {0}")]
    LaterFormat(SaveError),
    #[error("the room cannot come back: {0}")]
    Unusable(anyhow::Error),
}

impl From<SaveError> for RestoreError {
    fn from(error: SaveError) -> Self {
        match error {
            SaveError::Version(_) => Self::LaterFormat(error),
            _ => Self::Unusable(error.into()),
        }
    }
}

impl NativeService {
    /// Restores every saved room that is not open. Those that nobody resumes end by themselves.
    /// A save that this node cannot use is logged once, and not tried again.
    pub async fn restore_all(&self) {
        let Ok(codes) = self.hosting.store.keys(RecordKind::Room).await else { return };
        self.unusable_saves.lock().retain(|code| codes.contains(code));
        for code in codes {
            if self.rooms.get(&code).is_none()
                && !self.unusable_saves.lock().contains(&code)
                && let Ok(reservation) = self.rooms.reserve(&code).await
                && let Err(error @ (RestoreError::LaterFormat(_) | RestoreError::Unusable(_))) =
                    self.restore(reservation).await
            {
                let cause = error.to_string();
                tracing::warn!(room = code, cause, "a saved room did not come back");
                self.unusable_saves.lock().insert(code);
            }
        }
    }

    /// Deletes the stored rules that no save, open room or current game refers to.
    pub async fn sweep_rules(&self) {
        let current = self.games.versions().map(|game| game.spec.hash().to_owned());
        let played = self.rooms.list().into_iter().filter_map(|room| room.listing.rules.clone());
        let in_use = current.chain(played).collect();
        if let Err(error) = stored::sweep(&self.hosting.store, &in_use).await {
            tracing::debug!(%error, "cannot sweep the stored rules");
        }
    }

    pub(super) async fn restore(
        &self,
        reservation: RoomReservation<NativeHost>,
    ) -> Result<RoomHandle<NativeRoom>, RestoreError> {
        let save = reservation.load(RecordKind::Room, Save::from_bytes).await?;
        let save = save.ok_or(RestoreError::NoSave)?;
        if !self.may_restore.load(Ordering::Relaxed) {
            return Err(RestoreError::NotOurs);
        }
        let save = save?;
        let game = stored::version_of(&save, &self.games, &self.hosting.store).await?;
        let game = game.map_err(RestoreError::Unusable)?;
        let room =
            NativeRoom::restore(Instant::now(), save, game.spec.clone(), self.start_options())?;
        tracing::info!(room = reservation.id(), "brought a room back");
        Ok(self.open(reservation, room, game))
    }
}
