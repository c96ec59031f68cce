//! What every room that runs a game's rules on the server needs from its host.

use std::sync::Arc;

use prometheus_client::metrics::counter::Counter;
use thinwire_rollback::{Fault, Report, Rules, SimulationRequest};

use crate::game_thread::GameThread;
use crate::{HostedRoom, Hosting, RoomHandle, Saver};

/// What a game answers to a request.
pub type GameReport = Result<Report, Fault>;

/// A room's game thread and its saver. A [`RoomHost`](crate::RoomHost) passes effects on to it.
pub struct GameHost {
    /// Stores the room's saves.
    pub saver: Saver,
    thread: GameThread,
    faults: Counter,
}

impl GameHost {
    /// The thread starts with the first request.
    pub fn new(hosting: &Hosting, rules: Arc<dyn Rules>, saver: Saver) -> Self {
        let thread = GameThread::new(hosting.game_threads.clone(), rules);
        Self { saver, thread, faults: hosting.game_faults.clone() }
    }

    /// Queues requests, whose reports will go to `room`. Only a failure to queue them is returned.
    pub fn run<R>(
        &mut self,
        requests: Vec<SimulationRequest>,
        room: &RoomHandle<R>,
    ) -> Option<GameReport>
    where
        R: HostedRoom<Report = GameReport>,
    {
        self.thread.run(requests, room).err().map(Err)
    }

    /// Counts a fault that has stopped the room.
    pub fn count_fault(&self) {
        self.faults.inc();
    }

    /// Ends the thread without waiting for it, and waits for the last save.
    pub async fn finish(self) {
        drop(self.thread);
        self.saver.finish().await;
    }
}
