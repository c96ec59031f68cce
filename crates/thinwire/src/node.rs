//! What all connections and rooms of one process share.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use thinwire_native::NativeRoom;
use thinwire_noita::NoitaRoom;
use thinwire_rollback::PlayerId;
use thinwire_rooms::{Close, Control, Message};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::cluster::Cluster;
use crate::config::Config;
use crate::dialect::{noita, okayworld};
use crate::games::Catalog;
use crate::host::{AnyRooms, Claims, Rooms};
use crate::identity::Identity;
use crate::metrics::Metrics;
use crate::net::{Addresses, Links};
use crate::recording::Recordings;
use crate::store::Store;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    Noita,
    Okayworld,
    Native,
}

impl Dialect {
    pub const ALL: [Self; 3] = [Self::Noita, Self::Okayworld, Self::Native];

    pub fn name(self) -> &'static str {
        match self {
            Self::Noita => "noita",
            Self::Okayworld => "okayworld",
            Self::Native => "native",
        }
    }
}

/// A node only ever moves down this list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Serving,
    /// It opens no rooms, and stops when the last has ended.
    Draining,
    Stopping,
}

/// Something that every node must hear.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Notice {
    /// An order for one room, or else for all.
    Control(Option<(Dialect, String)>, Control),
    /// This user is to lose every seat and connection.
    Expel { user: String, reason: String },
    /// The node of this [name](Node::name) is to drain.
    Drain { node: String },
    /// A Noita user has connected, which ends their earlier connections.
    NoitaConnected { user: String, at: SystemTime },
    /// A line for every okayworld instance.
    OkayworldChat(Message),
    /// This controller is out of its game, so its user may enter again.
    OkayworldReleased(PlayerId),
    /// An okayworld admin stops the server.
    OkayworldShutdown { clean: bool, reason: String },
}

pub struct Node {
    pub config: Arc<Config>,
    pub store: Store,
    pub cluster: Option<Arc<Cluster>>,
    pub identity: Identity,
    pub games: Catalog,
    pub metrics: Metrics,
    /// None unless recording is on.
    pub recordings: Option<Recordings>,
    pub addresses: Addresses,
    pub links: Links,
    pub claims: Claims,
    pub noita: Rooms<NoitaRoom>,
    pub native: Rooms<NativeRoom>,
    pub okayworld: okayworld::Instances,
    pub room_tasks: TaskTracker,
    pub connections: TaskTracker,
    /// Cancelled once the rooms have ended. It closes the listeners.
    pub stopping: CancellationToken,
    /// Unset while the saved rooms may belong to another server on the same data folder.
    pub may_revive: AtomicBool,
    phase: watch::Sender<Phase>,
}

impl Node {
    pub async fn new(
        config: Arc<Config>,
        store: Store,
        games: Catalog,
    ) -> anyhow::Result<Arc<Self>> {
        let cluster = match store.nats() {
            Some(nats) => Some(Cluster::new(nats.clone()).await?),
            None => None,
        };
        Ok(Arc::new(Self {
            identity: Identity::new(config.clone(), store.clone()).await?,
            okayworld: okayworld::Instances::new(&config, &store).await?,
            addresses: Addresses::new(&config),
            recordings: Recordings::of(&config),
            config,
            store,
            games,
            metrics: Metrics::default(),
            links: Links::default(),
            claims: Claims::new(cluster.clone()),
            cluster,
            noita: Rooms::default(),
            native: Rooms::default(),
            room_tasks: TaskTracker::new(),
            connections: TaskTracker::new(),
            stopping: CancellationToken::new(),
            may_revive: AtomicBool::new(true),
            phase: watch::Sender::new(Phase::Serving),
        }))
    }

    pub fn rooms(&self, dialect: Dialect) -> &dyn AnyRooms {
        match dialect {
            Dialect::Noita => &self.noita,
            Dialect::Okayworld => &self.okayworld.rooms,
            Dialect::Native => &self.native,
        }
    }

    /// Its id in a cluster, and otherwise where it listens.
    pub fn name(&self) -> String {
        self.cluster
            .as_ref()
            .map_or_else(|| self.config.endpoint.to_string(), |it| it.id.to_string())
    }

    /// Whether new players should be sent here.
    pub fn is_ready(&self) -> bool {
        self.phase() == Phase::Serving
            && self.cluster.as_ref().is_none_or(|it| it.nats.check().is_ok())
    }

    pub fn phase(&self) -> Phase {
        *self.phase.borrow()
    }

    /// Waits until the node is at least so far.
    pub async fn reached(&self, phase: Phase) {
        let _ = self.phase.subscribe().wait_for(|current| *current >= phase).await;
    }

    /// Moves on to a later phase, and tells the rooms.
    pub fn enter(&self, phase: Phase) {
        let advance = |current: &mut Phase| {
            let later = *current < phase;
            if later {
                tracing::info!(
                    "{}",
                    if phase == Phase::Draining { "draining" } else { "stopping" }
                );
                *current = phase;
            }
            later
        };
        if self.phase.send_if_modified(advance) {
            self.cluster.as_ref().inspect(|cluster| cluster.retire());
            for dialect in Dialect::ALL {
                if let Some(order) = self.standing_order(dialect) {
                    self.rooms(dialect).control(None, &order);
                }
            }
        }
    }

    /// What the phase asks of every room of a dialect.
    pub fn standing_order(&self, dialect: Dialect) -> Option<Control> {
        match self.phase() {
            Phase::Serving => None,
            // Their clients follow them to another node, so there is nothing to wait for.
            Phase::Draining
                if dialect == Dialect::Native
                    && self.cluster.as_ref().is_some_and(|it| it.has_heir()) =>
            {
                Some(Control::Shutdown)
            }
            Phase::Draining => Some(Control::Drain(self.config.drain)),
            Phase::Stopping => Some(Control::Shutdown),
        }
    }

    /// Tells every node.
    pub fn publish(&self, notice: Notice) {
        self.cluster.as_ref().inspect(|cluster| cluster.notify(notice.clone()));
        self.hear(notice);
    }

    /// Does this node's part of a notice.
    pub fn hear(&self, notice: Notice) {
        match notice {
            Notice::Control(Some((dialect, id)), order) => {
                self.rooms(dialect).control(Some(&id), &order)
            }
            Notice::Control(None, order) => self.control_all(&order),
            Notice::Expel { user, reason } => {
                self.control_all(&Control::Kick { user: user.clone(), reason: reason.clone() });
                // The rooms of the other dialects close their members themselves, in their own words.
                for (dialect, link) in self.links.select(|_, who| who.user.id == user) {
                    if dialect == Dialect::Noita || !link.is_seated() {
                        link.close(Close::new(1008, reason.clone()));
                    }
                }
            }
            Notice::Drain { node } if node == self.name() => self.enter(Phase::Draining),
            Notice::Drain { .. } => {}
            Notice::NoitaConnected { user, at } => noita::supersede(self, &user, at),
            Notice::OkayworldChat(line) => self.okayworld.chat(&line),
            Notice::OkayworldReleased(controller) => self.okayworld.release(controller),
            Notice::OkayworldShutdown { clean, reason } => {
                self.okayworld.shut_down(&self.links, clean, &reason);
                self.enter(Phase::Stopping);
            }
        }
    }

    fn control_all(&self, order: &Control) {
        Dialect::ALL.into_iter().for_each(|dialect| self.rooms(dialect).control(None, order));
    }
}
