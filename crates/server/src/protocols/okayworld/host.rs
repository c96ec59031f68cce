//! Runs an instance's playset, and stores its world.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use thinwire_host::{GameHost, GameReport, RoomHandle, RoomHost, RoomReservation};
use thinwire_net::SocketWriter;
use thinwire_okayworld::{Effect, Instance, World, reply};
use thinwire_rooms::Close;
use thinwire_script::Playset;
use thinwire_store::RecordKind;

use super::OkayworldService;
use crate::notice::Notice;
use crate::protocols::wire::okayworld::{WireAnswer, WireRequest};

pub struct InstanceHost {
    service: Arc<OkayworldService>,
    name: String,
    game: GameHost,
}

impl InstanceHost {
    pub fn new(
        service: Arc<OkayworldService>,
        reservation: &RoomReservation<Self>,
        playset: Arc<Playset>,
    ) -> Self {
        let (saver, name) = (reservation.saver(RecordKind::World, None), reservation.id().into());
        Self { game: GameHost::new(&service.hosting, playset, saver), service, name }
    }

    fn dump(&self, world: &World) -> std::io::Result<PathBuf> {
        let folder = &self.service.dumps_folder;
        let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let plain: String =
            self.name.chars().filter(char::is_ascii_alphanumeric).take(64).collect();
        let path = folder.join(format!("{seconds}-{plain}-{:08x}.json", rand::random::<u32>()));
        std::fs::create_dir_all(folder)?;
        std::fs::write(&path, world.encode()).map(|()| path)
    }
}

impl RoomHost for InstanceHost {
    type Room = Instance;
    type WireRequest = WireRequest;
    type WireAnswer = WireAnswer;

    const CLIENTS_RESUME: bool = false;

    async fn perform(&mut self, effect: Effect, room: &RoomHandle<Instance>) -> Option<GameReport> {
        let (service, instance) = (&self.service, &self.name);
        match effect {
            Effect::Game(requests) => return self.game.run(requests, room),
            Effect::Save(world) => self.game.saver.save(world.encode()),
            Effect::Dump(world) => match thinwire_net::block_in_place(|| self.dump(&world)) {
                Ok(file) => tracing::info!(instance, ?file, "wrote a copy of the world"),
                Err(error) => {
                    tracing::error!(instance, %error, "cannot write a copy of the world")
                }
            },
            Effect::Chat(line) => {
                Notice::OkayworldChat(line.clone()).send_to_peers(&service.hosting);
                service.chat(&line);
            }
            Effect::Released { controller, .. } => {
                Notice::OkayworldReleased(controller).send_to_peers(&service.hosting);
                service.release(controller);
            }
            Effect::Fault(fault) => {
                self.game.count_fault();
                let file = service.playsets_file.as_ref().and_then(|file| file.to_str());
                tracing::error!(instance, file, fault = fault.to_string(), "a game failed");
            }
        }
        None
    }

    async fn finish(self) {
        self.game.finish().await;
    }

    fn abandon(_: &str, member: &SocketWriter) {
        const LOST: Close =
            Close::fixed(1012, "the server lost touch with the instance; log in again");
        member.send(reply::error(&LOST.reason), None);
        member.close(LOST);
    }
}
