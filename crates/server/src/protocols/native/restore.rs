//! Brings saved rooms back, and deletes the rules that none of them needs.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use thinwire_catalog::GameVersion;
use thinwire_catalog::stored::{self, VersionError};
use thinwire_host::{AnyDirectory, RoomHandle, RoomReservation};
use thinwire_native::{NativeRoom, Save, SaveError};
use thinwire_results::apply_leftovers;
use thinwire_store::{RecordKind, StoreError};

use super::NativeService;
use super::host::NativeHost;
use super::service::Retry;

/// Why a room did not come back. Its save stays in the store, unless it had ended.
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
        match error.is_from_later_release() {
            true => Self::LaterFormat(error),
            false => Self::Unusable(error.into()),
        }
    }
}

impl From<VersionError> for RestoreError {
    fn from(error: VersionError) -> Self {
        match error {
            VersionError::Store(error) => error.into(),
            VersionError::Record(error) => error.into(),
            VersionError::Unusable(error) => Self::Unusable(error),
        }
    }
}

impl NativeService {
    /// Restores every saved room that is not open. Those that nobody resumes end by themselves.
    /// A save that fails is logged once, and is tried again only if the store was at fault.
    pub async fn restore_all(&self) {
        let Ok(codes) = self.hosting.store.keys(RecordKind::Room).await else { return };
        self.failed_restores.lock().retain(|code, _| codes.contains(code));
        for code in codes {
            if self.rooms.get(&code).is_none()
                && self.failed_restores.lock().get(&code) != Some(&Retry::Never)
                && let Ok(reservation) = self.rooms.reserve(&code).await
                && let Err(error) = self.restore(reservation).await
            {
                let retry = match error {
                    RestoreError::NoSave | RestoreError::NotOurs => continue,
                    RestoreError::Store(_) => Retry::Later,
                    RestoreError::LaterFormat(_) | RestoreError::Unusable(_) => Retry::Never,
                };
                if self.failed_restores.lock().insert(code.clone(), retry) != Some(retry) {
                    let cause = error.to_string();
                    tracing::warn!(room = code, cause, "a saved room did not come back");
                }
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
        // `revive` consumes the save. It may be large, so clone it only if it has outcomes to
        // apply.
        let with_outcomes = (!save.outcomes().batches.is_empty()).then(|| save.clone());
        match (self.revive(save).await, with_outcomes) {
            (Ok((room, game)), _) => {
                tracing::info!(room = reservation.id(), "brought a room back");
                Ok(self.open(reservation, room, game))
            }
            (Err(error @ (RestoreError::NoSave | RestoreError::Unusable(_))), Some(save)) => {
                let (results, hosting) = (self.results.clone(), self.hosting.clone());
                self.hosting.room_tasks.spawn(apply_leftovers(results, hosting, reservation, save));
                Err(error)
            }
            (Err(error), _) => Err(error),
        }
    }

    async fn revive(&self, save: Save) -> Result<(NativeRoom, Arc<GameVersion>), RestoreError> {
        if save.has_ended() {
            return Err(RestoreError::NoSave);
        }
        let game = stored::version_of(&save, &self.games, &self.hosting.store).await?;
        let (spec, options) = (game.spec.clone(), self.start_options());
        Ok((NativeRoom::restore(Instant::now(), save, spec, options)?, game))
    }
}
