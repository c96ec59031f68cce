//! Runs a native room's game, and stores its saves and outcomes.

use std::sync::Arc;

use thinwire_catalog::GameVersion;
use thinwire_host::{GameHost, GameReport, Hosting, RoomHandle, RoomHost, RoomReservation};
use thinwire_native::wire::{CloseCode, Closing, ServerMessage};
use thinwire_native::{Effect, NativeRoom};
use thinwire_net::SocketWriter;
use thinwire_recording::Recorder;
use thinwire_results::{Applier, Results};
use thinwire_store::RecordKind;

use super::GameMetrics;
use crate::protocols::wire::native::{WireAnswer, WireRequest};

pub struct NativeHost {
    code: String,
    version: Arc<GameVersion>,
    game: GameHost,
    applier: Applier,
    metrics: Arc<GameMetrics>,
    recorder: Option<Recorder>,
}

impl NativeHost {
    pub fn new(
        hosting: &Arc<Hosting>,
        reservation: &RoomReservation<Self>,
        version: Arc<GameVersion>,
        metrics: Arc<GameMetrics>,
        results: Arc<Results>,
        recorder: Option<Recorder>,
    ) -> Self {
        let code = reservation.id();
        let saver = reservation.saver(RecordKind::Room, Some(version.record.clone()));
        let game = GameHost::new(hosting, version.rules.clone(), saver);
        let applier = Applier::new(results, version.name(), code, reservation.fence());
        Self { code: code.into(), version, game, applier, metrics, recorder }
    }
}

impl RoomHost for NativeHost {
    type Room = NativeRoom;
    type WireRequest = WireRequest;
    type WireAnswer = WireAnswer;

    const CLIENTS_RESUME: bool = true;

    async fn perform(
        &mut self,
        effect: Effect,
        handle: &RoomHandle<NativeRoom>,
    ) -> Option<GameReport> {
        let (game, room) = (self.version.name(), &self.code);
        match effect {
            Effect::Game(requests) => return self.game.run(requests, handle),
            Effect::Save(save) => match save.sealed_outcomes() {
                Some(sealed) => {
                    let apply = self.applier.when_stored(sealed, handle);
                    self.game.saver.save_then(save.to_bytes(), apply);
                }
                None => self.game.saver.save(save.to_bytes()),
            },
            Effect::Departure { user, is_settled } => {
                self.applier.announce_departure(user, is_settled)
            }
            Effect::DeleteSave => self.game.saver.delete(),
            Effect::Fault(fault) => {
                self.game.count_fault();
                let (file, (fault, calls)) = (fault.file.as_deref(), fault.split_stack());
                let (fault, stack) = (fault.to_string(), calls.join(" < "));
                tracing::error!(game, file, room, fault, stack, "a game failed");
            }
            Effect::Desync(report) => {
                let (player, frame) = (&report.name, report.frame);
                let difference = report.difference.as_ref().map(ToString::to_string);
                let difference = difference.unwrap_or_default();
                tracing::warn!(game, room, player, frame, difference, "a client's state differed");
                self.metrics.add_desync(game, room, report);
            }
            Effect::Late(counts) => self.metrics.add_late(counts),
            Effect::Record(entry) => self.recorder.as_ref()?.native(entry),
        }
        None
    }

    async fn finish(self) {
        self.applier.finish().await;
        self.game.finish().await;
        if let Some(recorder) = self.recorder {
            recorder.finish().await;
        }
    }

    fn abandon(_: &str, member: &SocketWriter) {
        let closing = Closing::new(CloseCode::Restart, "the server lost touch with the room");
        let close = closing.frame();
        member.send(ServerMessage::Close(closing).to_message(), None);
        member.close(close);
    }
}
