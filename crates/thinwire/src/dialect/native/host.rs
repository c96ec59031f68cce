//! Runs a native room's game, and stores its saves.

use std::sync::Arc;

use thinwire_native::{Effect, NativeRoom};
use thinwire_rollback::{Fault, Report};

use crate::games::{Playable, RULES_FILE};
use crate::host::{GameThread, Host, RoomHandle, Saver};
use crate::node::Node;
use crate::recording::Recorder;
use crate::store::Kind;

pub struct NativeHost {
    node: Arc<Node>,
    code: String,
    game: Arc<Playable>,
    thread: GameThread,
    saver: Saver,
    recorder: Option<Recorder>,
}

impl NativeHost {
    pub fn new(node: Arc<Node>, code: String, game: Arc<Playable>) -> Self {
        let saver = Saver::new(node.clone(), Kind::Room, code.clone());
        let recorder = node.recordings.as_ref().map(|it| it.native(&code, game.spec.text()));
        Self { node, code, thread: GameThread::new(game.rules.clone()), game, saver, recorder }
    }
}

impl Host<NativeRoom> for NativeHost {
    async fn perform(
        &mut self,
        effect: Effect,
        room: &RoomHandle<NativeRoom>,
    ) -> Option<Result<Report, Fault>> {
        let (metrics, game) = (&self.node.metrics, self.game.name());
        match effect {
            Effect::Game(order) => return self.thread.run(order, room).err().map(Err),
            Effect::Save(save) => self.saver.save(save.to_bytes()),
            Effect::Forget => self.saver.delete(),
            Effect::Fault(fault) => {
                metrics.game_faults.inc();
                let file =
                    self.game.spec.text().source.as_ref().map(|_| format!("{game}/{RULES_FILE}"));
                tracing::error!(
                    game,
                    file,
                    room = self.code,
                    fault = fault.to_string(),
                    "a game failed"
                );
            }
            Effect::Desync(report) => {
                let (player, frame) = (&report.name, report.frame);
                let difference = report.difference.as_ref().map(ToString::to_string);
                let difference = difference.unwrap_or_default();
                tracing::warn!(
                    game,
                    room = self.code,
                    player,
                    frame,
                    difference,
                    "a client's state differed"
                );
                metrics.desyncs.add(game, &self.code, report);
            }
            Effect::Late(counts) => metrics.lateness.add(counts),
            Effect::Record(record) => self.recorder.as_ref()?.native(record),
        }
        None
    }

    async fn finish(self) {
        drop(self.thread);
        self.saver.finish().await;
        if let Some(recorder) = self.recorder {
            recorder.finish().await;
        }
    }
}
