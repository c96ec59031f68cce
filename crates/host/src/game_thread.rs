//! Runs one room's game on a thread of its own.
//!
//! A call into a game cannot always be interrupted. With a thread each, one that is stuck holds up
//! no other room. Its own room closes, and the thread ends when the call returns.

use std::sync::{Arc, mpsc};

use thinwire_rollback::{Fault, Report, Rules, Runner, SimulationRequest};

use crate::{HostedRoom, RoomHandle};

/// Enough for the script engine's own stack limit and the Rust frames around it.
const STACK_BYTES: usize = 4 << 20;

pub(crate) struct GameThread {
    rules: Arc<dyn Rules>,
    /// Its length is bounded by the room, which closes when the game is two seconds behind.
    orders: Option<mpsc::Sender<SimulationRequest>>,
}

impl GameThread {
    /// It has no thread until the game starts, and none after it stops.
    pub fn new(rules: Arc<dyn Rules>) -> Self {
        Self { rules, orders: None }
    }

    /// Queues an order, whose report will go to `room`.
    pub fn run<R>(&mut self, order: SimulationRequest, room: &RoomHandle<R>) -> Result<(), Fault>
    where
        R: HostedRoom<Report = Result<Report, Fault>>,
    {
        if order == SimulationRequest::Stop {
            self.orders = None;
            return Ok(());
        }
        let orders = match &self.orders {
            Some(orders) => orders,
            None => {
                let room = room.clone();
                self.orders.insert(spawn(self.rules.clone(), move |report| room.report(report))?)
            }
        };
        orders.send(order).map_err(|_| Fault::new("the game's thread has died"))
    }
}

fn spawn(
    rules: Arc<dyn Rules>,
    report: impl Fn(Result<Report, Fault>) + Send + 'static,
) -> Result<mpsc::Sender<SimulationRequest>, Fault> {
    let (orders, queue) = mpsc::channel();
    let thread = std::thread::Builder::new().name("game".into()).stack_size(STACK_BYTES);
    let started = thread.spawn(move || {
        thinwire_net::lower_thread_priority();
        let mut runner = Runner::new(rules);
        queue.iter().filter_map(|order| runner.run(order)).for_each(report);
    });
    started.map(|_| orders).map_err(|error| Fault::new(format!("no thread for the game: {error}")))
}
