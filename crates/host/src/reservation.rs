//! Opens a room, from nothing or from its save.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use thinwire_rooms::{ListedRoom, Room};
use thinwire_store::{Expect, RecordKind, SharedRecord, StoreResult};

use crate::mailbox::{Mailbox, RoomEvent};
use crate::table::{Charge, Entry, RoomTable};
use crate::task::RoomTask;
use crate::{Claim, Fence, RoomHandle, RoomHost, Saver};

/// Permission to create one room. It counts against the limits as soon as it is issued.
pub struct NewRoomPermit {
    pub(crate) charge: Charge,
    /// Counts it against the total until it is open, and so in the directory.
    pub(crate) _pending: Arc<()>,
}

/// The sole right to open a room under an id. Dropping it gives that right up.
pub struct RoomReservation<H: RoomHost> {
    table: Arc<RoomTable<H>>,
    id: String,
    claim: Claim,
    /// None for a room that comes back from its save.
    permit: Option<NewRoomPermit>,
    handle: RoomHandle<H::Room>,
    mailbox: Mailbox<H::Room>,
}

impl<H: RoomHost> RoomReservation<H> {
    pub(crate) fn new(table: Arc<RoomTable<H>>, id: String, claim: Claim) -> Self {
        let (handle, mailbox) = RoomHandle::new(table.hosting.settings.bulk_bytes);
        Self { table, id, claim, permit: None, handle, mailbox }
    }

    /// The room's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The room's mailbox. A creator sends its join here before it [opens](Self::open) the room,
    /// since others can find the room from then on, and could fill it first.
    pub fn handle(&self) -> RoomHandle<H::Room> {
        self.handle.clone()
    }

    /// Tells whether the room is still this node's. It belongs to the lease term in which the room
    /// was reserved, which need not be the current one.
    pub fn fence(&self) -> Fence {
        self.claim.fence()
    }

    /// A saver for the room. If its saves refer to a `dependency`, that is stored with the first.
    pub fn saver(&self, kind: RecordKind, dependency: Option<Arc<SharedRecord>>) -> Saver {
        Saver::new(self.table.hosting.clone(), self.fence(), kind, self.id.clone(), dependency)
    }

    /// Makes it the reservation of a new room.
    #[must_use]
    pub fn for_new_room(self, permit: NewRoomPermit) -> Self {
        Self { permit: Some(permit), ..self }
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
    pub fn open(self, mut room: H::Room, host: H) -> RoomHandle<H::Room> {
        let Self { table, id, claim, permit, handle, mailbox } = self;
        let first_opened = room.first_opened(UNIX_EPOCH.elapsed().unwrap_or_default());
        let opened = UNIX_EPOCH.checked_add(first_opened).unwrap_or_else(SystemTime::now);
        let listing = room.listing();
        let listed = Arc::new(ListedRoom { id: id.clone(), opened, listing });
        let key = claim.key();
        table.insert(Entry { listed, handle: handle.clone(), key, remote_node: None });
        // The node may have begun to drain since the reservation, and told the other rooms already.
        if let Some(control) = table.phase_control() {
            handle.send(RoomEvent::Control(control));
        }
        let tasks = table.hosting.room_tasks.clone();
        let task =
            RoomTask::new(table, id, room, handle.clone(), &claim, permit.map(|it| it.charge));
        tasks.spawn(task.run(mailbox, host, claim));
        handle
    }
}
