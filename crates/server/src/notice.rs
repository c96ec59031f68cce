//! What one node asks of all others. See [`thinwire_cluster::wire`] before changing anything here.

use serde::{Deserialize, Serialize};
use thinwire_cluster::wire::encode;
use thinwire_cluster::wire::rooms::{ControlDef, MessageDef};
use thinwire_host::Hosting;
use thinwire_results::Change;
use thinwire_rooms::{Control, Message};

/// Something that every node must act on.
#[derive(Debug, Serialize, Deserialize)]
pub enum Notice {
    /// A control for the room with this protocol name and id, or else for all rooms.
    Control(Option<(String, String)>, #[serde(with = "ControlDef")] Control),
    /// This user is to lose every seat and connection.
    Expel { user: String, reason: String },
    /// The node of this name is to drain.
    Drain { node: String },
    /// A Noita user has connected, which ends their connections of a lower rank.
    NoitaConnected { user: String, rank: u64 },
    /// A line for every okayworld instance.
    OkayworldChat(#[serde(with = "MessageDef")] Message),
    /// This controller is out of its game, so its user may enter again.
    OkayworldReleased(u32),
    /// An okayworld admin stops the server.
    OkayworldShutdown { clean: bool, reason: String },
    /// Something has happened to games' outcomes.
    Results(Change),
}

impl Notice {
    /// Sends it to every other node. The caller does this node's part itself.
    pub fn send_to_peers(&self, hosting: &Hosting) {
        if let Some(cluster) = &hosting.cluster {
            cluster.notify(encode(self));
        }
    }
}
