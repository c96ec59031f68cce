//! Opens a room, from nothing or from its save.

use std::sync::Arc;
use std::time::SystemTime;

use thinwire_rooms::{ListedRoom, Room};
use thinwire_store::{Expect, RecordKind, StoreResult};

use crate::mailbox::RoomEvent;
use crate::table::{Entry, RoomTable};
use crate::task::RoomTask;
use crate::{Claim, RoomHandle, RoomHost};

/// The sole right to open a room under an id. Dropping it gives that right up.
pub struct RoomReservation<H: RoomHost> {
    pub(crate) table: Arc<RoomTable<H>>,
    pub(crate) id: String,
    pub(crate) claim: Claim,
    pub(crate) _counted: Arc<()>,
}

impl<H: RoomHost> RoomReservation<H> {
    /// The room's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The room's last save as `decode` reads it, or none if there is no save.
    ///
    /// In a cluster, a save that decodes is written back under a new revision. That fences out any
    /// write which its last owner still has in flight. One that does not decode is left untouched,
    /// for a node that can read it.
    pub async fn load<T, E>(
        &self,
        kind: RecordKind,
        decode: impl Fn(&[u8]) -> Result<T, E>,
    ) -> StoreResult<Option<Result<T, E>>> {
        let store = &self.table.hosting.store;
        while let Some(record) = store.get(kind, &self.id).await? {
            let (save, unchanged) = (decode(&record.value), Expect::Revision(record.revision));
            if save.is_err()
                || !self.claim.fence().can_lapse()
                || store.put(kind, &self.id, record.value, unchanged).await?.is_some()
            {
                return Ok(Some(save));
            }
        }
        Ok(None)
    }

    /// Lists the room on every node, and starts its task.
    pub fn open(self, room: H::Room, host: H) -> RoomHandle<H::Room> {
        let Self { table, id, claim, _counted } = self;
        let (handle, mailbox) = RoomHandle::new(table.hosting.settings.bulk_bytes);
        let (opened, listing) = (SystemTime::now(), room.listing());
        let listed = Arc::new(ListedRoom { id: id.clone(), opened, listing });
        table.insert(Entry { listed, handle: handle.clone(), key: claim.key(), remote_node: None });
        // The node may have begun to drain since the reservation, and told the other rooms already.
        if let Some(control) = table.phase_control() {
            handle.send(RoomEvent::Control(control));
        }
        let tasks = table.hosting.room_tasks.clone();
        tasks.spawn(
            RoomTask::new(table, id, room, handle.clone(), &claim).run(mailbox, host, claim),
        );
        handle
    }
}
