//! Stores a room's saves and run statistics, records its movement, logs what happens in it, and
//! tells the lobby of it.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use thinwire_host::{ListChange, RoomHandle, RoomHost, RoomReservation, Saver};
use thinwire_net::{Connections, SocketWriter};
use thinwire_noita::{Effect, Event, NoitaRoom, Report, RunStats, reply};
use thinwire_recording::{Recorder, Recordings};
use thinwire_rooms::QueuedMessage;
use thinwire_store::RecordKind;

use super::stats::{StatsArchive, StatsError};
use crate::config::NoitaSettings;
use crate::protocols::wire::noita::{WireAnswer, WireRequest};

/// Where a room was created from.
pub struct Creator {
    /// Whose share its statistics count against.
    pub address: IpAddr,
    /// The server's address as they reached it, for the room's links.
    pub origin: String,
}

pub struct NoitaHost {
    room_id: String,
    creator: Creator,
    stats: Arc<StatsArchive>,
    /// The link to a run's statistics, with `[ROOM_ID]` and `[STATS_ID]` in it.
    stats_url_template: String,
    /// None unless runs are kept.
    saver: Option<Saver>,
    recordings: Option<Recordings>,
    /// Made at the first batch, so that a room with no run leaves no file.
    recorder: Option<Recorder>,
}

impl NoitaHost {
    pub fn new(
        reservation: &RoomReservation<Self>,
        creator: Creator,
        settings: &NoitaSettings,
        stats: Arc<StatsArchive>,
        recordings: Option<Recordings>,
    ) -> Self {
        let stats_url_template = settings.stats_url_template.clone().unwrap_or_else(|| {
            format!("{}{}/stats/[ROOM_ID]/[STATS_ID]/html", creator.origin, settings.api_path)
        });
        let saver = settings.keep_runs.then(|| reservation.saver(RecordKind::NoitaRoom, None));
        let room_id = reservation.id().to_owned();
        Self { room_id, creator, stats, stats_url_template, saver, recordings, recorder: None }
    }

    fn log(&self, event: Event) {
        let room = &self.room_id;
        match event {
            Event::RunStarted(players) => tracing::info!(room, players, "a Noita run started"),
            Event::RunEnded(end) => tracing::info!(room, cause = end.as_str(), "a Noita run ended"),
            Event::HostChanged(host) => tracing::info!(room, host, "a Noita room has a new host"),
            Event::Closed(end) => tracing::info!(room, cause = end.as_str(), "a Noita room closed"),
        }
    }

    /// Returns the link. The room waits for this, so that players get the link only once it works,
    /// and before the room can end.
    async fn store_stats(&self, stats: RunStats) -> Option<String> {
        let stored = self.stats.add(SystemTime::now(), self.creator.address, &stats).await;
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

    const CLIENTS_RESUME: bool = false;

    fn is_durable(&self) -> bool {
        self.saver.is_some()
    }

    async fn perform(&mut self, effect: Effect, room: &RoomHandle<NoitaRoom>) -> Option<Report> {
        match effect {
            Effect::Store(stats) => return Some(Report::Stats(self.store_stats(stats).await)),
            Effect::Record(entry) => {
                let recordings = self.recordings.as_ref()?;
                self.recorder.get_or_insert_with(|| recordings.noita(&self.room_id)).noita(&entry);
            }
            Effect::Save(save) => {
                let (save, room) = (save.encode(&self.creator.origin), room.clone());
                self.saver.as_ref()?.save_then(save, move || room.report(Report::Saved));
            }
            Effect::DeleteSave => self.saver.as_ref()?.delete(),
            Effect::Log(event) => self.log(event),
        }
        None
    }

    async fn finish(self) {
        if let Some(saver) = self.saver {
            saver.finish().await;
        }
        if let Some(recorder) = self.recorder {
            recorder.finish().await;
        }
    }

    /// The app cannot reconnect by itself, so it is sent back to the lobby rather than closed. Both
    /// failures are sent: the app shows only the one for the request by which it entered, and only
    /// the room knew whether that was a join or a create.
    fn abandon(id: &str, member: &SocketWriter) {
        const REASON: &str = "The server lost touch with the room. If it is listed again, join it.";
        member.send(reply::room_deleted(id), None);
        member.send(reply::join_failed(REASON), None);
        member.send(reply::create_failed(REASON), None);
    }

    fn announce(connections: &Connections, id: &str, change: ListChange) {
        let (message, creator) = match change {
            ListChange::Opened(listing) => {
                // A room that comes back from its save has no player yet, and no creator.
                let creator = listing.members.first().filter(|_| listing.players() > 0);
                (reply::room_added(id, listing), creator)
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
