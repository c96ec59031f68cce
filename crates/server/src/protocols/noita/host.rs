//! Stores a room's run statistics, records its movement, and tells the lobby of it.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use thinwire_host::{ListChange, RoomHandle, RoomHost};
use thinwire_net::{Connections, SocketWriter};
use thinwire_noita::{Effect, NoitaRoom, RunStats, reply};
use thinwire_recording::{Recorder, Recordings};
use thinwire_rooms::QueuedMessage;

use super::stats::{StatsArchive, StatsError};
use crate::protocols::wire::noita::{WireAnswer, WireRequest};

pub struct NoitaHost {
    room_id: String,
    creator: IpAddr,
    stats: Arc<StatsArchive>,
    /// The link to a run's statistics, with `[ROOM_ID]` and `[STATS_ID]` in it.
    stats_url_template: String,
    recordings: Option<Recordings>,
    /// Made at the first batch, so that a room with no run leaves no file.
    recorder: Option<Recorder>,
}

impl NoitaHost {
    pub fn new(
        room_id: String,
        creator: IpAddr,
        stats: Arc<StatsArchive>,
        stats_url_template: String,
        recordings: Option<Recordings>,
    ) -> Self {
        Self { room_id, creator, stats, stats_url_template, recordings, recorder: None }
    }

    /// Returns the link. The room waits for this, so that players get the link only once it works,
    /// and before the room can end.
    async fn store_stats(&self, stats: RunStats) -> Option<String> {
        let stored = self.stats.add(SystemTime::now(), self.creator, &stats).await;
        let log = |error: &StatsError| match error {
            StatsError::Store(_) => tracing::error!(%error, "cannot store a run's statistics"),
            // The visitor decides how often this happens, and must not fill the log with it.
            StatsError::TooMany => tracing::debug!(%error, "did not store a run's statistics"),
        };
        stored.inspect_err(log).ok()?;
        let link = self.stats_url_template.replace("[ROOM_ID]", &stats.room_id);
        Some(link.replace("[STATS_ID]", &stats.id))
    }
}

impl RoomHost for NoitaHost {
    type Room = NoitaRoom;
    type WireRequest = WireRequest;
    type WireAnswer = WireAnswer;

    const DURABLE: bool = false;
    const CLIENTS_RESUME: bool = false;

    async fn perform(
        &mut self,
        effect: Effect,
        _: &RoomHandle<NoitaRoom>,
    ) -> Option<Option<String>> {
        match effect {
            Effect::Store(stats) => Some(self.store_stats(stats).await),
            Effect::Record(entry) => {
                let recordings = self.recordings.as_ref()?;
                self.recorder.get_or_insert_with(|| recordings.noita(&self.room_id)).noita(&entry);
                None
            }
        }
    }

    async fn finish(self) {
        if let Some(recorder) = self.recorder {
            recorder.finish().await;
        }
    }

    /// The app cannot reconnect by itself, so it is sent back to the lobby rather than closed.
    fn abandon(id: &str, member: &SocketWriter) {
        member.send(reply::room_deleted(id), None);
    }

    fn announce(connections: &Connections, id: &str, change: ListChange) {
        let (message, creator) = match change {
            ListChange::Opened(listing) => {
                (reply::room_added(id, listing), listing.members.first())
            }
            ListChange::Closed => (reply::room_deleted(id), None),
        };
        let message = QueuedMessage::new(Instant::now(), message, None);
        for writer in connections.select(|user| creator.is_none_or(|it| it.id != user.id)) {
            // An app that is in a room takes any deletion to be of its own room.
            writer.send_if(&message, |outbox| {
                matches!(change, ListChange::Opened(_)) || !outbox.is_seated()
            });
        }
    }
}
