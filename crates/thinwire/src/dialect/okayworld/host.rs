//! Runs an instance's playset, and stores its world.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use thinwire_okayworld::{Effect, Instance, World};
use thinwire_rollback::{Fault, Report};
use thinwire_script::Playset;

use crate::host::{GameThread, Host, RoomHandle, Saver};
use crate::node::{Node, Notice};
use crate::store::Kind;

pub struct InstanceHost {
    node: Arc<Node>,
    name: String,
    thread: GameThread,
    saver: Saver,
}

impl InstanceHost {
    pub fn new(node: Arc<Node>, name: String, playset: Arc<Playset>) -> Self {
        let saver = Saver::new(node.clone(), Kind::World, name.clone());
        Self { node, name, thread: GameThread::new(playset), saver }
    }

    fn dump(&self, world: &World) -> std::io::Result<PathBuf> {
        let folder = self.node.config.data.join("dumps");
        let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let plain: String =
            self.name.chars().filter(char::is_ascii_alphanumeric).take(64).collect();
        let path = folder.join(format!("{seconds}-{plain}-{:08x}.json", rand::random::<u32>()));
        std::fs::create_dir_all(folder)?;
        std::fs::write(&path, world.encode()).map(|()| path)
    }
}

impl Host<Instance> for InstanceHost {
    async fn perform(
        &mut self,
        effect: Effect,
        room: &RoomHandle<Instance>,
    ) -> Option<Result<Report, Fault>> {
        let instance = &self.name;
        match effect {
            Effect::Run(order) => return self.thread.run(order, room).err().map(Err),
            Effect::Save(world) => self.saver.save(world.encode()),
            Effect::Dump(world) => match self.dump(&world) {
                Ok(file) => tracing::info!(instance, ?file, "wrote a copy of the world"),
                Err(error) => {
                    tracing::error!(instance, %error, "cannot write a copy of the world")
                }
            },
            Effect::Chat(line) => self.node.publish(Notice::OkayworldChat(line)),
            Effect::Released { controller, .. } => {
                self.node.publish(Notice::OkayworldReleased(controller))
            }
            Effect::Failed(fault) => {
                self.node.metrics.game_faults.inc();
                let file = self.node.config.okayworld.as_ref().and_then(|it| it.playsets.to_str());
                tracing::error!(instance, file, fault = fault.to_string(), "a game failed");
            }
        }
        None
    }

    async fn finish(self) {
        drop(self.thread);
        self.saver.finish().await;
    }
}
