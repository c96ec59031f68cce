//! Runs a room in tests.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::websocket::COMPRESSED;
use crate::{
    ClientId, Close, Compression, Control, Fanout, Outbox, Output, Pacing, Recipient, Room,
    WriteOutcome, earliest, websocket,
};

/// A client whose socket is a vector.
#[derive(Debug)]
struct FakeClient {
    outbox: RefCell<Outbox>,
    stream: RefCell<Vec<u8>>,
    /// How many more bytes the socket takes.
    window: Cell<usize>,
}

impl FakeClient {
    fn write(&self, now: Instant) {
        let socket = |bytes: &[u8]| {
            let taken = bytes.len().min(self.window.get());
            self.window.set(self.window.get() - taken);
            self.stream.borrow_mut().extend_from_slice(&bytes[..taken]);
            taken
        };
        while self.outbox.borrow_mut().write(now, &mut Vec::new(), socket) == WriteOutcome::More {}
    }
}

impl Recipient for Rc<FakeClient> {
    fn with_outbox<T>(&self, change: impl FnOnce(&mut Outbox) -> T) -> T {
        change(&mut self.outbox.borrow_mut())
    }

    fn flush(&self, now: Instant, prepare: impl FnOnce(&mut Outbox)) -> Option<Instant> {
        self.with_outbox(prepare);
        if self.outbox.borrow().due().is_some_and(|due| due <= now) {
            self.write(now);
        }
        self.outbox.borrow().due().filter(|due| *due > now)
    }

    fn release(&self) {}
}

/// For tests: a real room and real outboxes, on a fake clock and with sockets in memory.
pub struct TestHarness<R: Room> {
    /// The room under test.
    pub room: R,
    /// The fake time. [`TestHarness::advance`] moves it.
    pub now: Instant,
    /// The effects so far, for the test to take and answer.
    pub effects: Vec<R::Effect>,
    /// How many requests the room has ignored.
    pub ignored: u64,
    fanout: Fanout<Rc<FakeClient>>,
    clients: BTreeMap<ClientId, Rc<FakeClient>>,
    next_client: u64,
}

impl<R: Room> TestHarness<R> {
    /// A harness with no clients, whose clock starts at `now`.
    pub fn new(now: Instant, room: R) -> Self {
        let (fanout, clients) = Default::default();
        Self { room, now, effects: Vec::new(), ignored: 0, fanout, clients, next_client: 0 }
    }

    /// Opens a connection, of which the room knows nothing yet.
    pub fn connect(&mut self) -> ClientId {
        self.connect_with(None)
    }

    /// Opens a connection that has negotiated `compression`. Read its messages with
    /// [`TestHarness::received_frames`].
    pub fn connect_with(&mut self, compression: Option<Compression>) -> ClientId {
        self.next_client += 1;
        let outbox = Outbox::new(Pacing::default(), websocket::FRAMING, R::WRITE_HOOKS);
        let outbox = RefCell::new(outbox.with_compression(compression));
        let client = FakeClient { outbox, stream: RefCell::default(), window: usize::MAX.into() };
        self.clients.insert(ClientId(self.next_client), Rc::new(client));
        ClientId(self.next_client)
    }

    /// Hands the room a client's request.
    pub fn request(&mut self, client: ClientId, request: R::Request) -> R::Answer {
        self.act(|room, now, out| room.handle_request(now, client, request, out))
    }

    /// Ends a connection, and loses what was on its way to it.
    pub fn disconnect(&mut self, client: ClientId) {
        self.clients.remove(&client);
        self.act(|room, now, out| room.handle_disconnect(now, client, out));
    }

    /// Hands the room a [`Control`].
    pub fn control(&mut self, control: Control) {
        self.act(|room, now, out| room.handle_control(now, control, out));
    }

    /// Hands the room the result of an effect.
    pub fn report(&mut self, report: R::Report) {
        self.act(|room, now, out| room.handle_report(now, report, out));
    }

    /// Lets time pass, stopping at each deadline on the way.
    pub fn advance(&mut self, duration: Duration) {
        let end = self.now + duration;
        while let Some(next) = self.deadline().filter(|next| *next <= end) {
            self.now = self.now.max(next);
            self.act(|room, now, out| {
                if room.deadline().is_some_and(|deadline| deadline <= now) {
                    room.handle_timeout(now, out);
                }
            });
        }
        self.now = end;
    }

    /// When the room or an outbox next has something to do.
    pub fn deadline(&self) -> Option<Instant> {
        let writes = self.clients.values().filter(|client| client.window.get() > 0);
        writes
            .map(|client| client.outbox.borrow().due())
            .fold(earliest(self.room.deadline(), self.fanout.due()), earliest)
    }

    /// Takes the payloads of the messages that have reached a client, in order.
    pub fn received(&mut self, client: ClientId) -> Vec<Vec<u8>> {
        self.received_frames(client).into_iter().map(|(_, payload)| payload).collect()
    }

    /// Like [`TestHarness::received`], but pairs each payload with whether it is compressed.
    pub fn received_frames(&mut self, client: ClientId) -> Vec<(bool, Vec<u8>)> {
        let mut stream = self.clients[&client].stream.borrow_mut();
        let mut rest = stream.as_slice();
        let frames = std::iter::from_fn(|| websocket::split_frame(&mut rest));
        let messages = frames.filter(|(opcode, _)| opcode & !COMPRESSED < websocket::CLOSE);
        let payloads =
            messages.map(|(opcode, it)| (opcode & COMPRESSED != 0, it.to_vec())).collect();
        *stream = rest.to_vec();
        payloads
    }

    /// See [`Fanout::history_bytes`].
    pub fn history_bytes(&self) -> usize {
        self.fanout.history_bytes()
    }

    /// Why the server has closed a client's connection, if it has.
    pub fn closed(&self, client: ClientId) -> Option<Close> {
        self.clients[&client].outbox.borrow().closed().cloned()
    }

    /// What a client's outbox has done since the last call.
    pub fn stats(&self, client: ClientId) -> crate::WriteStats {
        self.clients[&client].outbox.borrow_mut().take_stats()
    }

    /// Sets how many more bytes a client's socket accepts. Zero stalls it; `usize::MAX` frees it.
    pub fn set_window(&mut self, client: ClientId, bytes: usize) {
        let client = &self.clients[&client];
        client.window.set(bytes);
        if client.outbox.borrow().stall_deadline().is_some() {
            client.write(self.now);
        }
    }

    fn act<T>(&mut self, event: impl FnOnce(&mut R, Instant, &mut Output<R::Effect>) -> T) -> T {
        let mut out = Output::default();
        let result = event(&mut self.room, self.now, &mut out);
        for delivery in out.deliveries {
            self.fanout.apply(self.now, delivery, None, |id| self.clients.get(&id).cloned());
        }
        self.effects.append(&mut out.effects);
        self.ignored += out.ignored;
        self.fanout.flush(self.now);
        // On the server, a connection flushes its own outbox while its client is in no room.
        for client in self.clients.values().filter(|client| !client.outbox.borrow().is_seated()) {
            client.flush(self.now, |_| {});
        }
        result
    }
}
