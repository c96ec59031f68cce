//! What the Noita Together protocol's connections and rooms share.

use std::sync::Arc;
use std::time::SystemTime;

use thinwire_host::{AnyDirectory, Hosting, RoomDirectory};
use thinwire_identity::Identity;
use thinwire_net::Connections;
use thinwire_noita::{NoitaRoom, SUPERSEDED};
use thinwire_recording::Recordings;
use thinwire_rooms::Room;

use super::host::NoitaHost;
use super::stats::StatsArchive;
use crate::Protocol;
use crate::config::Config;

pub struct NoitaService {
    pub rooms: Arc<RoomDirectory<NoitaHost>>,
    pub stats: Arc<StatsArchive>,
    pub(super) config: Arc<Config>,
    pub(super) hosting: Arc<Hosting>,
    pub(super) identity: Arc<Identity>,
    pub(super) recordings: Option<Recordings>,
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
        Arc::new(Self { rooms, stats, config, hosting, identity, recordings })
    }

    /// Closes the connections to this node that a user made before the one made `at` this time.
    pub fn close_older_connections(&self, user: &str, at: SystemTime) {
        let older = self.rooms.connections().select(|it| it.since < at && it.user.id == user);
        older.iter().for_each(|writer| writer.close(SUPERSEDED));
    }
}
