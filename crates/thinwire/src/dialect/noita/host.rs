//! Stores a room's run statistics, and records its movement.

use std::sync::Arc;

use thinwire_noita::{Effect, NoitaRoom, Stats};

use crate::host::{Host, RoomHandle};
use crate::node::Node;
use crate::recording::Recorder;
use crate::store::{Expect, Kind};

pub struct NoitaHost {
    node: Arc<Node>,
    /// The link to a run's statistics, with `[ROOM_ID]` and `[STATS_ID]` in it.
    template: String,
    room_id: String,
    /// Made at the first batch, so that a room with no run leaves no file.
    recorder: Option<Recorder>,
}

impl NoitaHost {
    pub fn new(node: Arc<Node>, room_id: String, origin: String) -> Self {
        let settings = &node.config.noita;
        let own = || format!("{origin}{}/stats/[ROOM_ID]/[STATS_ID]/html", settings.api_path);
        let template = settings.stats_url_template.clone().unwrap_or_else(own);
        Self { node, template, room_id, recorder: None }
    }

    /// The room waits, so that the link is never told before it works, nor after the room is gone.
    async fn store(&self, stats: Stats) -> Option<String> {
        let key = stats_key(&stats.room_id, &stats.id);
        let stored = self.node.store.write(Kind::Stats, &key, &stats, Expect::Anything).await;
        stored
            .inspect_err(|error| tracing::error!(%error, "cannot store a run's statistics"))
            .ok()?;
        Some(self.template.replace("[ROOM_ID]", &stats.room_id).replace("[STATS_ID]", &stats.id))
    }
}

pub fn stats_key(room: &str, run: &str) -> String {
    format!("{room}/{run}")
}

impl Host<NoitaRoom> for NoitaHost {
    async fn perform(
        &mut self,
        effect: Effect,
        _: &RoomHandle<NoitaRoom>,
    ) -> Option<Option<String>> {
        match effect {
            Effect::Store(stats) => Some(self.store(stats).await),
            Effect::Record(entry) => {
                let recordings = self.node.recordings.as_ref()?;
                self.recorder.get_or_insert_with(|| recordings.noita(&self.room_id)).noita(&entry);
                None
            }
        }
    }

    async fn finish(self) {
        if let Some(recorder) = self.recorder {
            recorder.finish().await;
        }
    }
}
