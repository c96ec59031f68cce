//! A room's record of what a client has inflated stays true when others write to that client too.

use std::cell::{Cell, RefCell};
use std::time::Instant;

use flate2::{Decompress, FlushDecompress};
use thinwire_rooms::websocket::{self, COMPRESSED, FLUSH_MARKER};
use thinwire_rooms::{
    Class, ClientId, Compression, Delivery, Fanout, Message, Outbox, Pacing, Recipient, Slot,
    WriteHooks,
};

use crate::compression::noise;
use crate::harness::ms;

const SLOT: Slot = Slot(0);

/// One connection, with one inflater for all the rooms that it is in.
struct Client {
    now: Cell<Instant>,
    outbox: RefCell<Outbox>,
    stream: RefCell<Vec<u8>>,
    inflater: RefCell<Decompress>,
    /// Whether its own task makes the next write, after the room has staged it.
    writes_first: Cell<bool>,
}

impl Client {
    fn new() -> Self {
        let outbox = Outbox::new(Pacing::default(), websocket::FRAMING, WriteHooks::NONE);
        Self {
            now: Instant::now().into(),
            outbox: outbox.with_compression(Some(Compression::FULL)).into(),
            stream: RefCell::default(),
            inflater: Decompress::new(false).into(),
            writes_first: false.into(),
        }
    }

    fn join_new_room(&self) -> Fanout<&Self> {
        let mut room = Fanout::default();
        room.apply(self.now.get(), Delivery::Attach(SLOT, ClientId(1)), None, |_| Some(self));
        room
    }

    fn write(&self, now: Instant) {
        self.outbox.borrow_mut().write(now, &mut Vec::new(), |bytes: &[u8]| {
            self.stream.borrow_mut().extend_from_slice(bytes);
            bytes.len()
        });
    }

    /// Has a room send this seed's text, checks that it arrives, and returns whether compressed.
    fn hear(&self, room: &mut Fanout<&Self>, seed: usize) -> bool {
        let text = noise(seed, 650).repeat(2);
        let send = Delivery::Send(SLOT.into(), Message::text(Class::Prompt, &text));
        room.apply(self.now.get(), send, None, |_| None);
        self.now.set(self.now.get() + ms(250));
        room.flush(self.now.get());

        let stream = self.stream.take();
        let (opcode, payload) = websocket::split_frame(&mut &stream[..]).unwrap();
        let (is_compressed, mut heard) = (opcode & COMPRESSED != 0, Vec::with_capacity(1 << 12));
        if is_compressed {
            let (input, mut inflater) =
                ([payload, &FLUSH_MARKER].concat(), self.inflater.borrow_mut());
            inflater.decompress_vec(&input, &mut heard, FlushDecompress::Sync).unwrap();
        } else {
            heard.extend(payload);
        }
        assert!(heard == text.as_bytes(), "the client read another text");
        is_compressed
    }
}

impl Recipient for &Client {
    fn with_outbox<T>(&self, change: impl FnOnce(&mut Outbox) -> T) -> T {
        change(&mut self.outbox.borrow_mut())
    }

    fn flush(&self, now: Instant, prepare: impl FnOnce(&mut Outbox)) -> Option<Instant> {
        if self.writes_first.take() {
            self.write(now);
        }
        self.with_outbox(prepare);
        self.write(now);
        None
    }

    fn release(&self) {}
}

#[test]
fn a_staged_write_that_went_out_plain_is_not_referred_to() {
    let client = Client::new();
    let mut room = client.join_new_room();
    assert!(client.hear(&mut room, 0));
    client.writes_first.set(true);
    assert!(!client.hear(&mut room, 1));
    assert!(client.hear(&mut room, 1));
}

#[test]
fn a_client_between_two_rooms_gets_plain_messages_until_it_has_left_one() {
    let client = Client::new();
    let mut old = client.join_new_room();
    assert!(client.hear(&mut old, 0));
    let mut new = client.join_new_room();
    assert_eq!([client.hear(&mut new, 1), client.hear(&mut old, 0)], [false, false]);
    old.apply(client.now.get(), Delivery::Detach(SLOT), None, |_| None);
    assert_eq!([1, 0, 0].map(|seed| client.hear(&mut new, seed)), [true; 3]);
}
