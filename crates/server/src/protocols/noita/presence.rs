//! Which connection is a user's newest, and which room it is in.
//!
//! In a cluster each connected user has a register that says so. A new connection swaps itself in.
//! That one write ranks it above the others, and tells it where the seat is that it takes over.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use thinwire_cluster::Register;
use thinwire_host::{Claim, Hosting, LISTING_TIMEOUT, RoomHandle};
use thinwire_net::SocketWriter;
use thinwire_noita::{NoitaRoom, SUPERSEDED};
use thinwire_rooms::ClientId;
use thinwire_store::retry::{MAX_ATTEMPTS, back_off};
use thinwire_store::{StoreError, StoreResult};

use super::NoitaService;
use crate::notice::Notice;
use crate::sentence::sentence;

/// How long a connection waits for the one before it to finish taking the seat over, and how often
/// it looks. Otherwise the room could hear of the two in the wrong order.
const TAKEOVER_TIMEOUT: Duration = LISTING_TIMEOUT.saturating_add(Duration::from_secs(2));
const TAKEOVER_RETRY: Duration = Duration::from_millis(20);

/// The pause before another try to clear the register of a connection that has ended.
const CLEAR_RETRY: Duration = Duration::from_millis(500);

/// The source of ranks without a cluster. In a cluster, a rank is the register's revision.
static NEXT_RANK: AtomicU64 = AtomicU64::new(1);

/// What a user's register holds. See [`thinwire_cluster::wire`] before changing it.
#[derive(Serialize, Deserialize)]
struct Entry {
    connection: u64,
    /// The last room that the user asked to enter.
    room: Option<String>,
    taking_over: bool,
}

/// One connection's place as its user's newest. Dropping it gives that up.
pub(super) struct Presence {
    service: Arc<NoitaService>,
    user: String,
    connection: ClientId,
    rank: u64,
    /// The room of the connection that this one replaces.
    inherited_room: Option<String>,
    /// On a single node, keeps the user's next connection waiting until the seat has been taken
    /// over.
    turn: Option<Claim>,
}

impl Presence {
    /// Ranks a connection above all of its user's others, which stay open until [`Self::announce`].
    pub async fn begin(
        service: Arc<NoitaService>,
        user: String,
        writer: SocketWriter,
    ) -> StoreResult<Self> {
        let connection = writer.id();
        service.ranks.add(&user, writer);
        let mut presence =
            Self { service, user, connection, rank: 0, inherited_room: None, turn: None };
        let hosting = &presence.service.hosting;
        if hosting.cluster.is_none() {
            presence.turn = Some(hosting.claims.take_local(&name(&presence.user)).await);
            presence.rank = NEXT_RANK.fetch_add(1, Ordering::Relaxed);
            return Ok(presence);
        }
        // Spawn the write, so that even if the session ends first it completes, and `Drop` undoes
        // it.
        let swapped = tokio::spawn(async move { presence.swap_in().await.map(|()| presence) });
        swapped.await.map_err(StoreError::new)?
    }

    /// The room in which the user may have a seat.
    ///
    /// If no other connection is open, the only possible seat is one held for a player who dropped
    /// out of a run. The room list may lag, but is enough for that, since a join also recovers the
    /// seat. It is also the fallback if the register names a room that has ended, as it may after
    /// NATS was unreachable.
    pub async fn room(&self) -> StoreResult<Option<RoomHandle<NoitaRoom>>> {
        let rooms = &self.service.rooms;
        if let Some(id) = &self.inherited_room
            && let Some(room) = rooms.find_claimed(id).await?
        {
            return Ok(Some(room));
        }
        let with_seat = |present| {
            rooms.find_by(|it| {
                it.members.iter().any(|it| it.id == self.user && it.present == present)
            })
        };
        Ok(with_seat(true).or_else(|| with_seat(false)))
    }

    /// Closes the user's older connections on every node, once the seat has been taken over.
    pub async fn announce(&mut self) {
        let (service, user, rank) = (&self.service, &self.user, self.rank);
        Notice::NoitaConnected { user: user.clone(), rank }.send_to_peers(&service.hosting);
        service.ranks.set(user, self.connection, rank);
        service.ranks.close_below(user, rank);
        self.turn = None;
        if let Some(room) = &self.inherited_room {
            let _ = self.record_room(room).await;
        }
    }

    /// Records the room that the user is about to enter. Fails, with a reason for the player, if a
    /// newer connection has already looked for their room.
    pub async fn record_room(&self, room: &str) -> Result<(), String> {
        match self.swap_room(room).await {
            Ok(true) => {}
            Ok(false) => return Err(sentence(SUPERSEDED.reason)),
            // Ignore the error, so that local rooms can be joined while NATS is unreachable.
            Err(error) => tracing::debug!(%error, "cannot record a user's room"),
        }
        Ok(())
    }

    async fn swap_in(&mut self) -> StoreResult<()> {
        let Some(register) = register(&self.service.hosting, &self.user) else { return Ok(()) };
        let give_up = Instant::now() + TAKEOVER_TIMEOUT;
        for attempt in 0..MAX_ATTEMPTS {
            let (mut old, mut revision) = register.read::<Entry>().await?;
            while old.as_ref().is_some_and(|old| old.taking_over)
                && Instant::now() < give_up
                && register.has_live_writer().await?
            {
                tokio::time::sleep(TAKEOVER_RETRY).await;
                (old, revision) = register.read().await?;
            }
            let room = old.and_then(|old| old.room);
            let entry = Entry { connection: self.connection.0, taking_over: room.is_some(), room };
            if let Some(rank) = register.swap(revision, &entry).await? {
                (self.rank, self.inherited_room) = (rank, entry.room);
                return Ok(());
            }
            back_off(attempt).await;
        }
        Err(StoreError::contended())
    }

    /// Records the room. Returns false if the register belongs to another connection on a live
    /// node. An empty register, as after a sweep, is taken over.
    async fn swap_room(&self, room: &str) -> StoreResult<bool> {
        let Some(register) = register(&self.service.hosting, &self.user) else { return Ok(true) };
        let entry =
            Entry { connection: self.connection.0, room: Some(room.into()), taking_over: false };
        for attempt in 0..MAX_ATTEMPTS {
            let (old, revision) = register.read::<Entry>().await?;
            if old.is_some_and(|old| old.connection != self.connection.0)
                && register.has_live_writer().await?
            {
                return Ok(false);
            }
            if register.swap(revision, &entry).await?.is_some() {
                return Ok(true);
            }
            back_off(attempt).await;
        }
        Err(StoreError::contended())
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.service.ranks.remove(&self.user, self.connection);
        let Some(cluster) = &self.service.hosting.cluster else { return };
        let (hosting, term) = (self.service.hosting.clone(), cluster.leases.term());
        let (user, connection) = (std::mem::take(&mut self.user), self.connection);
        // Retry only during this lease term. After that, the sweep of claims deletes the register.
        cluster.spawn(async move {
            while !matches!(clear(&hosting, &user, connection).await, Ok(true)) && term.holds() {
                tokio::time::sleep(CLEAR_RETRY).await;
            }
        });
    }
}

fn name(user: &str) -> String {
    format!("noita-user/{user}")
}

fn register<'a>(hosting: &'a Hosting, user: &str) -> Option<Register<'a>> {
    Some(hosting.cluster.as_ref()?.leases.register(&name(user)))
}

/// Returns whether the register is now free of this connection.
async fn clear(hosting: &Hosting, user: &str, connection: ClientId) -> StoreResult<bool> {
    let Some(register) = register(hosting, user) else { return Ok(true) };
    match register.read::<Entry>().await? {
        (Some(entry), revision) if entry.connection == connection.0 => {
            register.clear(revision).await
        }
        _ => Ok(true),
    }
}
