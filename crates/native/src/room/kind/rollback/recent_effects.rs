//! The latest final effects, for clients that cannot run the rules and so ask for snapshots.

use std::collections::VecDeque;
use std::ops::Range;

use serde_json::json;
use thinwire_rollback::{Emitted, Frame, MAX_REPORTED_EFFECTS, Report};
use thinwire_rooms::Message;

use crate::wire::ServerMessage;

/// The effects since the state before the latest, oldest first, up to [`MAX_REPORTED_EFFECTS`].
pub(super) struct RecentEffects {
    /// The frames between two reported states: the frame rate, rounded up to an even number.
    state_frames: Frame,
    effects: VecDeque<Recent>,
}

struct Recent {
    frame: Frame,
    effect: Emitted,
    /// Encoded on first use, since most rooms have no client that needs it.
    message: Option<Message>,
}

impl RecentEffects {
    pub fn new(state_frames: Frame) -> Self {
        Self { state_frames, effects: VecDeque::new() }
    }

    /// Adds a report's effects. The state that snapshots now have is that of `state_frame`.
    pub fn add(&mut self, report: &Report, state_frame: Frame) {
        let new = report.effects.iter().cloned();
        self.effects.extend(new.map(|(frame, effect)| Recent { frame, effect, message: None }));
        let stale = self.effects.partition_point(|it| it.frame + self.state_frames < state_frame);
        self.effects.drain(..stale.max(self.effects.len().saturating_sub(MAX_REPORTED_EFFECTS)));
    }

    /// A message for each effect in these frames.
    pub fn messages(&mut self, frames: Range<Frame>) -> impl Iterator<Item = Message> {
        self.effects.iter_mut().filter(move |it| frames.contains(&it.frame)).map(|it| {
            let Emitted { name, data, key, .. } = &it.effect;
            let encode = || {
                let json = json!({ "name": name, "data": data, "key": key, "frame": it.frame });
                ServerMessage::Effect(&json.to_string()).to_message()
            };
            it.message.get_or_insert_with(encode).clone()
        })
    }
}
