//! What the okayworld protocol's connections and instances share.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use parking_lot::Mutex;
use thinwire_host::{
    AnyDirectory, Claim, Found, Hosting, NodePhase, RoomDirectory, RoomHandle, RoomHost,
};
use thinwire_identity::{Access, Identity};
use thinwire_net::Connections;
use thinwire_okayworld::{Instance, MAX_MESSAGE_BYTES, Request, Settings, World, reply};
use thinwire_rollback::PlayerId;
use thinwire_rooms::{Close, Control, Message, Room};
use thinwire_script::{Limits, Playset};
use thinwire_store::{RecordKind, Store};

use super::host::InstanceHost;
use crate::Protocol;
use crate::config::Config;
use crate::config::settings::PLAYSETS;

/// The key of okayworld's settings among the store's `Meta` records.
pub const SETTINGS_KEY: &str = "okayworld-settings";

/// The store's counter of controller ids.
pub const CONTROLLER_COUNTER: &str = "last-controller";

/// Every instance is in the store, and runs only while someone is in it.
pub struct OkayworldService {
    pub rooms: Arc<RoomDirectory<InstanceHost>>,
    pub(super) hosting: Arc<Hosting>,
    pub(super) identity: Arc<Identity>,
    pub(super) access: Access,
    pub(super) settings: Arc<Settings>,
    /// The sites whose pages may connect. Empty if any may.
    pub(super) origins: Vec<String>,
    pub(super) playsets_file: Option<PathBuf>,
    pub(super) dumps_folder: PathBuf,
    playsets: Vec<Arc<Playset>>,
    /// By controller, the claim that keeps its user from entering again.
    playing: Mutex<HashMap<PlayerId, Claim>>,
}

/// The settings that an import has stored, if any.
pub async fn stored_settings(store: &Store) -> Result<Option<Settings>> {
    let record = store.get(RecordKind::Meta, SETTINGS_KEY).await?;
    let settings = record.map(|record| Settings::decode(&record.value)).transpose();
    settings.context("okayworld's stored settings are damaged")
}

impl OkayworldService {
    /// It exists even if this node has no okayworld listener, since other nodes may list instances.
    pub async fn new(
        config: &Config,
        hosting: Arc<Hosting>,
        identity: Arc<Identity>,
    ) -> Result<Arc<Self>> {
        let mut policy = config.connection_policy(Protocol::Okayworld, Instance::WRITE_HOOKS);
        policy.max_message_bytes = MAX_MESSAGE_BYTES;
        // The session applies the protocol's own, shorter, time limit.
        policy.idle_timeout = None;
        let mut service = Self {
            rooms: RoomDirectory::new(hosting.clone(), Connections::new(policy)),
            hosting,
            identity,
            access: config.login.access(Protocol::Okayworld),
            settings: Arc::default(),
            origins: Vec::new(),
            playsets_file: None,
            dumps_folder: config.data.join("dumps"),
            playsets: Vec::new(),
            playing: Mutex::default(),
        };
        if let Some(own) = &config.okayworld {
            service.playsets = load_playsets(&own.playsets)?;
            service.playsets_file = Some(own.playsets.clone());
            service.origins = own.origins.clone();
            service.settings =
                stored_settings(&service.hosting.store).await?.unwrap_or_default().into();
            service.warn_of_unusable_worlds().await?;
        }
        Ok(Arc::new(service))
    }

    /// Passes a line of chat to every instance on this node.
    pub fn chat(&self, line: &Message) {
        self.tell_instances(|| Request::Chat(line.clone()));
    }

    /// Lets a controller's user enter again, if this node holds their claim.
    pub fn release(&self, controller: PlayerId) {
        self.playing.lock().remove(&controller);
    }

    /// Stops this node at an okayworld admin's request. Unless it is `clean`, worlds are not saved.
    pub fn shut_down(&self, clean: bool, reason: &str) {
        // Instances tell their own players.
        for writer in self.rooms.connections().all().iter().filter(|it| !it.is_seated()) {
            writer.send(reply::error(reason), None);
            writer.close(Close::SHUTDOWN);
        }
        match clean {
            true => self.rooms.control(None, &Control::Close(reason.to_owned())),
            false => self.tell_instances(|| Request::Abandon(reason.to_owned())),
        }
        self.hosting.enter(NodePhase::Stopping);
    }

    /// Closes every connection. A node that has lost its claims cannot prevent double logins.
    pub fn log_out_all(&self) {
        self.rooms.connections().all().iter().for_each(|writer| InstanceHost::abandon("", writer));
    }

    /// The running instance of this name, started from its saved world if need be.
    pub(super) async fn wake(self: &Arc<Self>, name: &str) -> Result<RoomHandle<Instance>> {
        let reservation = match self.rooms.find_or_reserve(name).await? {
            Found::Open(running) => return Ok(running),
            Found::Reserved(reservation) => reservation,
        };
        let world = reservation.load(RecordKind::World, |save| self.decode_world(save)).await?;
        let (world, playset) = world.context("there is no such instance")??;
        let limits =
            serde_json::from_str(playset.limits()).context("the playset's limits are wrong")?;
        let instance =
            Instance::new(Instant::now(), name.to_owned(), world, limits, self.settings.clone());
        let host = InstanceHost::new(self.clone(), &reservation, playset);
        Ok(reservation.open(instance, host))
    }

    /// Keeps a claim until its controller is [released](Self::release).
    pub(super) fn hold(&self, controller: PlayerId, claim: Claim) {
        self.playing.lock().insert(controller, claim);
    }

    fn tell_instances(&self, request: impl Fn() -> Request) {
        self.rooms.local().iter().for_each(|instance| instance.tell(request()));
    }

    /// An instance's saved world, and the playset that runs it.
    fn decode_world(&self, save: &[u8]) -> Result<(World, Arc<Playset>)> {
        let world = World::decode(save)?;
        let playset = self.playsets.iter().find(|playset| playset.name() == world.playset);
        let playset =
            playset.ok_or_else(|| anyhow!("the server lacks the playset {:?}", world.playset))?;
        Ok((world, playset.clone()))
    }

    async fn warn_of_unusable_worlds(&self) -> Result<()> {
        let store = &self.hosting.store;
        let names = store.keys(RecordKind::World).await?;
        if names.is_empty() {
            tracing::warn!("there are no instances yet; `thinwire import okayworld` adds them");
        }
        for instance in names {
            if let Some(save) = store.get(RecordKind::World, &instance).await?
                && let Err(error) = self.decode_world(&save.value)
            {
                tracing::warn!(instance, %error, "nobody can enter this instance");
            }
        }
        Ok(())
    }
}

fn load_playsets(file: &Path) -> Result<Vec<Arc<Playset>>> {
    let bytes = std::fs::read(file)
        .with_context(|| format!("{PLAYSETS}: cannot read {}", file.display()))?;
    // Node and browsers also read past a stray byte, such as Latin-1 in a comment.
    let text = String::from_utf8_lossy(&bytes);
    let playsets = Playset::load_all(&file.display().to_string(), &text, Limits::default());
    Ok(playsets.context(PLAYSETS)?.into_iter().map(Arc::new).collect())
}
