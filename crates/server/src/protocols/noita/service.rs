//! What the Noita Together protocol's connections and rooms share.

use std::sync::Arc;

use thinwire_host::{Hosting, RoomDirectory};
use thinwire_identity::Identity;
use thinwire_net::Connections;
use thinwire_noita::NoitaRoom;
use thinwire_recording::Recordings;
use thinwire_rooms::Room;

use super::host::NoitaHost;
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
        Arc::new(Self {
            rooms,
            ranks: Ranks::default(),
            stats,
            config,
            hosting,
            identity,
            recordings,
        })
    }
}
