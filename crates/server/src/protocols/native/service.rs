//! What the native protocol's connections and rooms share.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use thinwire_catalog::{Catalog, GameVersion};
use thinwire_host::{AnyDirectory, Hosting, RoomDirectory, RoomHandle, RoomReservation};
use thinwire_identity::{Access, Identity};
use thinwire_native::{NativeRoom, StartOptions, wire};
use thinwire_net::{Connections, Offers};
use thinwire_recording::Recordings;
use thinwire_results::Results;
use thinwire_rollback::Holds;
use thinwire_rooms::Room;

use super::GameMetrics;
use super::host::NativeHost;
use crate::Protocol;
use crate::config::Config;

/// The cap on the stall timeout. A sender that is blocked by a stalled receiver is not read, and
/// after ten seconds would itself count as silent.
const LONGEST_STALL: Duration = Duration::from_secs(7);

/// Whether a save that failed to restore is worth another attempt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Retry {
    Later,
    Never,
}

pub struct NativeService {
    pub rooms: Arc<RoomDirectory<NativeHost>>,
    pub metrics: Arc<GameMetrics>,
    pub results: Arc<Results>,
    /// False while the saved rooms may belong to another server on the same data folder.
    pub may_restore: AtomicBool,
    /// Set before the first connection, if the node has WebTransport.
    pub datagram_offers: OnceLock<Arc<Offers>>,
    pub(super) games: Arc<Catalog>,
    pub(super) hosting: Arc<Hosting>,
    pub(super) identity: Arc<Identity>,
    pub(super) access: Access,
    pub(super) login_timeout: Duration,
    /// By code, the saves that this node has failed to restore.
    pub(super) failed_restores: Mutex<HashMap<String, Retry>>,
    recordings: Option<Recordings>,
    max_holds: Holds,
    started: Instant,
}

impl NativeService {
    pub fn new(
        config: &Config,
        hosting: Arc<Hosting>,
        identity: Arc<Identity>,
        games: Arc<Catalog>,
        results: Arc<Results>,
        recordings: Option<Recordings>,
    ) -> Arc<Self> {
        let mut policy = config.connection_policy(Protocol::Native, NativeRoom::WRITE_HOOKS);
        policy.max_message_bytes = wire::MAX_CLIENT_BYTES;
        policy.pacing.stall = policy.pacing.stall.min(LONGEST_STALL);
        let max_holds =
            Holds { seat: config.limits.hold_seat, empty_room: config.limits.keep_empty };
        for game in
            games.versions().filter(|it| it.spec.holds().within(max_holds) != it.spec.holds())
        {
            let cause = "holdSeat or keepEmpty is over --max-hold-seat-s or --max-keep-empty-s";
            tracing::warn!(game = game.name(), cause, "a game's rooms wait less than it asks");
        }
        Arc::new(Self {
            rooms: RoomDirectory::new(hosting.clone(), Connections::new(policy)),
            metrics: Arc::default(),
            results,
            may_restore: AtomicBool::new(true),
            datagram_offers: OnceLock::new(),
            games,
            hosting,
            identity,
            access: config.login.access(Protocol::Native),
            login_timeout: config.limits.handshake,
            failed_restores: Mutex::default(),
            recordings,
            max_holds,
            started: Instant::now(),
        })
    }

    pub(super) fn start_options(&self) -> StartOptions {
        let paced_wait = self.rooms.connections().policy.pacing.paced;
        StartOptions {
            entropy: rand::random(),
            record: self.recordings.is_some(),
            paced_wait,
            tick_origin: self.started,
            max_holds: self.max_holds,
            wall_clock: SystemTime::now(),
        }
    }

    /// Starts a room that is new or restored.
    pub(super) fn open(
        &self,
        reservation: RoomReservation<NativeHost>,
        room: NativeRoom,
        game: Arc<GameVersion>,
    ) -> RoomHandle<NativeRoom> {
        let code = reservation.id();
        let recorder = self.recordings.as_ref().map(|it| it.native(code, &game.spec));
        let (metrics, results) = (self.metrics.clone(), self.results.clone());
        let host = NativeHost::new(&self.hosting, &reservation, game, metrics, results, recorder);
        reservation.open(room, host)
    }
}
