//! What the Noita Together protocol's connections and rooms share.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use thinwire_host::{Hosting, RoomDirectory, RoomReservation};
use thinwire_identity::Identity;
use thinwire_net::Connections;
use thinwire_noita::{KeepRuns, NoitaRoom, Settings};
use thinwire_recording::Recordings;
use thinwire_rooms::Room;

use super::host::{Creator, NoitaHost};
use super::ranks::Ranks;
use super::stats::StatsArchive;
use crate::Protocol;
use crate::config::Config;

pub struct NoitaService {
    pub rooms: Arc<RoomDirectory<NoitaHost>>,
    pub stats: Arc<StatsArchive>,
    pub ranks: Ranks,
    pub(super) config: Arc<Config>,
    pub(super) hosting: Arc<Hosting>,
    pub(super) identity: Arc<Identity>,
    pub(super) room_settings: Settings,
    /// The ids of the saves that this node cannot read.
    pub(super) unreadable: Mutex<HashSet<String>>,
    recordings: Option<Recordings>,
}

impl NoitaService {
    pub fn new(
        config: Arc<Config>,
        hosting: Arc<Hosting>,
        identity: Arc<Identity>,
        recordings: Option<Recordings>,
    ) -> Arc<Self> {
        let policy = config.connection_policy(Protocol::Noita, NoitaRoom::WRITE_HOOKS);
        let rooms = RoomDirectory::new(hosting.clone(), Connections::new(policy));
        let stats = StatsArchive::new(hosting.store.clone(), config.noita.stats_retention);
        let keep_runs = config.noita.keep_runs.then_some(KeepRuns {
            host_grace: config.noita.host_grace,
            keep_empty: config.limits.keep_empty,
            max_bank_bytes: config.noita.max_bank_bytes,
        });
        let (max_players, record) = (config.noita.max_players, recordings.is_some());
        Arc::new(Self {
            rooms,
            room_settings: Settings { max_players, record, keep_runs },
            unreadable: Mutex::default(),
            ranks: Ranks::default(),
            stats,
            config,
            hosting,
            identity,
            recordings,
        })
    }

    /// Starts a room that is new or restored.
    pub(super) fn open(
        &self,
        reservation: RoomReservation<NoitaHost>,
        room: NoitaRoom,
        creator: Creator,
    ) {
        let (stats, recordings) = (self.stats.clone(), self.recordings.clone());
        let host = NoitaHost::new(&reservation, creator, &self.config.noita, stats, recordings);
        reservation.open(room, host);
    }
}
