//! Stores a room's run statistics.

use std::sync::Arc;

use thinwire_protocol::noita::{NoitaRoom, Stats};

use crate::host::{Host, RoomHandle};
use crate::node::Node;
use crate::store::{Expect, Kind};

pub struct NoitaHost {
    node: Arc<Node>,
    /// The link to a run's statistics, with `[ROOM_ID]` and `[STATS_ID]` in it.
    template: String,
}

impl NoitaHost {
    pub fn new(node: Arc<Node>, origin: String) -> Self {
        let settings = &node.config.noita;
        let own = || format!("{origin}{}/stats/[ROOM_ID]/[STATS_ID]/html", settings.api_path);
        Self { template: settings.stats_url_template.clone().unwrap_or_else(own), node }
    }
}

pub fn stats_key(room: &str, run: &str) -> String {
    format!("{room}/{run}")
}

impl Host<NoitaRoom> for NoitaHost {
    /// The room waits, so that the link is never told before it works, nor after the room is gone.
    async fn perform(&mut self, stats: Stats, _: &RoomHandle<NoitaRoom>) -> Option<Option<String>> {
        let key = stats_key(&stats.room_id, &stats.id);
        let stored = self.node.store.write(Kind::Stats, &key, &stats, Expect::Anything).await;
        let stored =
            stored.inspect_err(|error| tracing::error!(%error, "cannot store a run's statistics"));
        let link =
            self.template.replace("[ROOM_ID]", &stats.room_id).replace("[STATS_ID]", &stats.id);
        Some(stored.ok().map(|_| link))
    }

    async fn finish(self) {}
}
