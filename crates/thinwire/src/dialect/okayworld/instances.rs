//! The instances: all of them in the store, and those in use running.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, anyhow};
use parking_lot::Mutex;
use thinwire_okayworld::{Instance, Request, Settings, World, reply};
use thinwire_rollback::PlayerId;
use thinwire_rooms::{Close, Control, Message};
use thinwire_script::{Limits, Playset};

use super::SETTINGS_KEY;
use super::host::InstanceHost;
use crate::config::Config;
use crate::config::settings::PLAYSETS;
use crate::host::{AnyRooms, Claim, RoomHandle, Rooms};
use crate::net::Links;
use crate::node::{Dialect, Node};
use crate::store::{Kind, Store};

#[derive(Default)]
pub struct Instances {
    pub rooms: Rooms<Instance>,
    pub(super) settings: Arc<Settings>,
    playsets: Vec<Arc<Playset>>,
    /// By controller, the claim that keeps its user from entering again.
    playing: Mutex<HashMap<PlayerId, Claim>>,
}

impl Instances {
    pub async fn new(config: &Config, store: &Store) -> anyhow::Result<Self> {
        let Some(path) = config.okayworld.as_ref().map(|it| &it.playsets) else {
            return Ok(Self::default());
        };
        let bytes = std::fs::read(path)
            .with_context(|| format!("{PLAYSETS}: cannot read {}", path.display()))?;
        // Node and browsers also read past a stray byte, such as Latin-1 in a comment.
        let text = String::from_utf8_lossy(&bytes);
        let playsets = Playset::load_all(&path.display().to_string(), &text, Limits::default())
            .context(PLAYSETS)?;
        let instances = Self {
            settings: Arc::new(store.read(Kind::Meta, SETTINGS_KEY).await?.unwrap_or_default()),
            playsets: playsets.into_iter().map(Arc::new).collect(),
            ..Self::default()
        };
        let names = store.keys(Kind::World).await?;
        if names.is_empty() {
            tracing::warn!("there are no instances yet; `thinwire import okayworld` adds them");
        }
        for instance in names {
            if let Some(save) = store.get(Kind::World, &instance).await?
                && let Err(error) = instances.read(&save.value)
            {
                tracing::warn!(instance, %error, "nobody can enter this instance");
            }
        }
        Ok(instances)
    }

    /// An instance's saved world, and the playset that runs it.
    fn read(&self, save: &[u8]) -> anyhow::Result<(World, Arc<Playset>)> {
        let world = World::decode(save)?;
        let playset = self.playsets.iter().find(|playset| playset.name() == world.playset);
        let playset =
            playset.ok_or_else(|| anyhow!("the server lacks the playset {:?}", world.playset))?;
        Ok((world, playset.clone()))
    }

    /// The running instance of this name, started from its saved world if need be.
    pub(super) async fn wake(
        &self,
        node: &Arc<Node>,
        name: &str,
    ) -> anyhow::Result<RoomHandle<Instance>> {
        let vacancy = match self.rooms.get_or_reserve(node, name).await? {
            Ok(running) => return Ok(running),
            Err(vacancy) => vacancy,
        };
        let save = vacancy.load(Kind::World).await?.context("there is no such instance")?;
        let (world, playset) = self.read(&save)?;
        let limits =
            serde_json::from_str(playset.limits()).context("the playset's limits are wrong")?;
        let instance =
            Instance::new(Instant::now(), name.to_owned(), world, limits, self.settings.clone());
        Ok(vacancy.open(instance, InstanceHost::new(node.clone(), name.to_owned(), playset)))
    }

    pub(super) fn hold(&self, controller: PlayerId, claim: Claim) {
        self.playing.lock().insert(controller, claim);
    }

    pub fn release(&self, controller: PlayerId) {
        self.playing.lock().remove(&controller);
    }

    pub fn chat(&self, line: &Message) {
        self.rooms.own().iter().for_each(|instance| instance.tell(Request::Chat(line.clone())));
    }

    /// Instances tell their own players. Everyone else is told here.
    pub fn shut_down(&self, links: &Links, clean: bool, reason: &str) {
        for link in links.of(Dialect::Okayworld).iter().filter(|link| !link.is_seated()) {
            link.send(reply::error(reason), None);
            link.close(Close::SHUTDOWN);
        }
        match clean {
            true => self.rooms.control(None, &Control::Close(reason.to_owned())),
            false => self
                .rooms
                .own()
                .iter()
                .for_each(|instance| instance.tell(Request::Abandon(reason.to_owned()))),
        }
    }
}
