//! Runs one room's game on a thread of its own.
//!
//! A call into a game cannot always be interrupted. With a thread each, one that is stuck holds up
//! no other room: its own gives up on it, and the thread ends whenever the call does.

use std::sync::{Arc, mpsc};

use thinwire_rollback::{Fault, Order, Report, Rules, Runner};

use super::{Hosted, RoomHandle};

/// QuickJS's own limit, and room for the frames around it.
const STACK_BYTES: usize = 4 << 20;

pub struct GameThread {
    rules: Arc<dyn Rules>,
    /// Its length is bounded by the room, which closes when the game is two seconds behind.
    orders: Option<mpsc::Sender<Order>>,
}

impl GameThread {
    /// It has no thread until the game starts, and none after it stops.
    pub fn new(rules: Arc<dyn Rules>) -> Self {
        Self { rules, orders: None }
    }

    /// Queues an order, whose report will go to `room`.
    pub fn run<R>(&mut self, order: Order, room: &RoomHandle<R>) -> Result<(), Fault>
    where
        R: Hosted<Report = Result<Report, Fault>>,
    {
        if order == Order::Stop {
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
) -> Result<mpsc::Sender<Order>, Fault> {
    let (orders, queue) = mpsc::channel();
    let thread = std::thread::Builder::new().name("game".into()).stack_size(STACK_BYTES);
    let started = thread.spawn(move || {
        yield_to_io();
        let mut runner = Runner::new(rules);
        queue.iter().filter_map(|order| runner.run(order)).for_each(report);
    });
    started.map(|_| orders).map_err(|error| Fault::new(format!("no thread for the game: {error}")))
}

/// Lowers this thread's priority, so that computing does not delay relaying. Much lower, and other
/// programs on a busy machine would put games two seconds behind.
pub fn yield_to_io() {
    // Elsewhere a priority belongs to the whole process.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), 5);
}
