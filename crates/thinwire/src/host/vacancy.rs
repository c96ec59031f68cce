use std::sync::Arc;
use std::time::SystemTime;

use super::task::RoomTask;
use super::{Claim, Hosted, Listed, RoomHandle};
use crate::node::Node;
use crate::store::{Expect, Kind, Stored};

/// The sole right to open a room under an id.
pub struct Vacancy {
    pub(super) node: Arc<Node>,
    pub(super) id: String,
    pub(super) claim: Claim,
    pub(super) _counted: Arc<()>,
}

impl Vacancy {
    /// The room's last save. In a cluster it is written back under a new revision, so that no write
    /// which its last owner still has under way can land.
    pub async fn load(&self, kind: Kind) -> Stored<Option<Vec<u8>>> {
        let store = &self.node.store;
        while let Some(record) = store.get(kind, &self.id).await? {
            let expect = Expect::Revision(record.revision);
            if !self.claim.fence().can_fall()
                || store.put(kind, &self.id, record.value.clone(), expect).await?.is_some()
            {
                return Ok(Some(record.value));
            }
        }
        Ok(None)
    }

    pub fn open<R: Hosted>(self, room: R, host: R::Host) -> RoomHandle<R> {
        let Self { node, id, claim, _counted } = self;
        let (handle, mail) = RoomHandle::new(node.config.limits.bulk_bytes());
        let listed = Listed { id: id.clone(), opened: SystemTime::now(), listing: room.listing() };
        R::rooms(&node).list_own(&node, claim.key(), listed, handle.clone());
        // The order to every room may have gone out while this one was being made.
        if let Some(control) = node.standing_order(R::DIALECT) {
            handle.control(control);
        }
        let tasks = node.room_tasks.clone();
        tasks.spawn(RoomTask::new(node, id, room, handle.clone(), &claim).run(mail, host, claim));
        handle
    }
}
