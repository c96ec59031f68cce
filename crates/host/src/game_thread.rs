//! Runs one room's game on a thread of its own.
//!
//! A call into a game cannot always be interrupted. With a thread each, one that is stuck holds up
//! no other room. The watchdog closes its own room, and the thread ends when the call returns.

use std::collections::VecDeque;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::{Arc, OnceLock, Weak, mpsc};
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use parking_lot::Mutex;
use thinwire_net::ThreadClock;
use thinwire_rollback::{Fault, Report, Rules, Runner, SimulationRequest};

use crate::run_queue::RunQueue;
use crate::{HostedRoom, RoomHandle};

/// Enough for the script engine's own stack limit and the Rust frames around it.
const STACK_BYTES: usize = 4 << 20;

/// Requests that share one wake-up of the thread, and when they were queued.
type RequestBatch = (Instant, Vec<SimulationRequest>);

/// What all of a node's game threads share.
pub(crate) struct GameThreads {
    run_queue: RunQueue,
    /// Newly started threads, which the watchdog takes at its next check.
    pub started: Mutex<Vec<Weak<ThreadStatus>>>,
}

impl GameThreads {
    pub fn new(cores: usize) -> Arc<Self> {
        Arc::new(Self { run_queue: RunQueue::new(cores), started: Mutex::default() })
    }
}

/// What the watchdog sees of a game thread, for as long as that lives.
pub(crate) struct ThreadStatus {
    /// The address that its room is charged to. Rooms that have none yet share the unspecified one.
    pub address: IpAddr,
    pub clock: OnceLock<ThreadClock>,
    pub progress: Mutex<Progress>,
    pub report: Box<dyn Fn(Result<Report, Fault>) + Send + Sync>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Progress {
    pub finished_calls: u64,
    pub is_in_call: bool,
    /// The thread's CPU time when its last call finished.
    pub cpu: Duration,
    /// The longest queueing delay of a request since the watchdog's last check.
    pub longest_wait: Duration,
}

pub(crate) struct GameThread {
    threads: Arc<GameThreads>,
    rules: Arc<dyn Rules>,
    /// The thread's queue. The room bounds it, by stopping its clock while the game is far behind.
    orders: Option<mpsc::Sender<RequestBatch>>,
}

impl GameThread {
    /// It has no thread until the game starts, and none after it stops.
    pub fn new(threads: Arc<GameThreads>, rules: Arc<dyn Rules>) -> Self {
        Self { threads, rules, orders: None }
    }

    /// Queues requests, whose reports will go to `room`.
    pub fn run<R>(
        &mut self,
        mut requests: Vec<SimulationRequest>,
        room: &RoomHandle<R>,
    ) -> Result<(), Fault>
    where
        R: HostedRoom<Report = Result<Report, Fault>>,
    {
        // A room sends `Stop` only after it has every report, so earlier requests can be dropped.
        if let Some(stop) = requests.iter().rposition(|it| *it == SimulationRequest::Stop) {
            requests.drain(..=stop);
            self.orders = None;
        }
        if requests.is_empty() {
            return Ok(());
        }
        let orders = match &self.orders {
            Some(orders) => orders,
            None => {
                let address = room.charged_to.get().copied();
                let (address, room) =
                    (address.unwrap_or(Ipv4Addr::UNSPECIFIED.into()), room.clone());
                let orders = self.spawn(address, Box::new(move |report| room.report(report)))?;
                self.orders.insert(orders)
            }
        };
        let sent = orders.send((Instant::now(), requests));
        sent.map_err(|_| Fault::new("the game's thread has died"))
    }

    fn spawn(
        &self,
        address: IpAddr,
        report: Box<dyn Fn(Result<Report, Fault>) + Send + Sync>,
    ) -> Result<mpsc::Sender<RequestBatch>, Fault> {
        let (clock, progress) = Default::default();
        let status = Arc::new(ThreadStatus { address, clock, progress, report });
        self.threads.started.lock().push(Arc::downgrade(&status));
        let (orders, queue) = mpsc::channel();
        let (threads, rules) = (self.threads.clone(), self.rules.clone());
        let thread = std::thread::Builder::new().name("game".into()).stack_size(STACK_BYTES);
        let started = thread.spawn(move || work(&threads.run_queue, rules, &queue, &status));
        started
            .map(|_| orders)
            .map_err(|error| Fault::new(format!("no thread for the game: {error}")))
    }
}

fn work(
    run_queue: &RunQueue,
    rules: Arc<dyn Rules>,
    orders: &mpsc::Receiver<RequestBatch>,
    status: &ThreadStatus,
) {
    thinwire_net::lower_thread_priority();
    ThreadClock::of_this_thread().map(|clock| status.clock.set(clock));
    let address_slots = run_queue.slots_of(status.address);
    let mut runner = Runner::new(rules);
    let mut frame_cost = FrameCost::default();
    let mut queue = VecDeque::new();
    let stamped =
        |(at, requests): RequestBatch| requests.into_iter().map(move |request| (at, request));
    loop {
        if queue.is_empty() {
            let Ok(order) = orders.recv() else { return };
            queue.extend(stamped(order));
        }
        let turn = run_queue.take_turn(&address_slots);
        queue.extend(orders.try_iter().flat_map(stamped));
        while let Some((queued_at, request)) = queue.pop_front() {
            let is_step = matches!(request, SimulationRequest::Step(_));
            status.begin_call(queued_at.elapsed());
            let report = runner.run_keeping_outcomes(request);
            let cpu = status.end_call(ThreadTime::now().as_duration());
            if is_step {
                frame_cost.add(cpu);
            }
            if let Some(report) = report {
                let cpu_per_frame = frame_cost.take_mean();
                (status.report)(report.map(|report| Report { cpu_per_frame, ..report }));
            }
            if turn.is_over() {
                break;
            }
        }
    }
}

/// The CPU time of the frames since the last report.
#[derive(Default)]
struct FrameCost {
    frames: u32,
    cpu: Duration,
}

impl FrameCost {
    fn add(&mut self, cpu: Duration) {
        self.frames += 1;
        self.cpu += cpu;
    }

    fn take_mean(&mut self) -> Option<Duration> {
        let Self { frames, cpu } = std::mem::take(self);
        cpu.checked_div(frames)
    }
}

impl ThreadStatus {
    fn begin_call(&self, waited: Duration) {
        let mut progress = self.progress.lock();
        (progress.is_in_call, progress.longest_wait) = (true, progress.longest_wait.max(waited));
    }

    /// Takes the thread's CPU time, and returns what it has used since its last call ended.
    fn end_call(&self, cpu: Duration) -> Duration {
        let mut progress = self.progress.lock();
        progress.is_in_call = false;
        progress.finished_calls += 1;
        cpu.saturating_sub(std::mem::replace(&mut progress.cpu, cpu))
    }
}
