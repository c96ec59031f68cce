//! What happens when a receiver reads slowly, or not at all.

use std::sync::Arc;
use std::time::{Duration, Instant};

use thinwire_rooms::Class::{Lazy, Prompt};
use thinwire_rooms::{
    Close, Message, Outbox, Pacing, QueuedMessage, WriteHooks, WriteOutcome, websocket,
};

use crate::harness::{Party, ms};

/// One outbox, with all that its socket has taken.
struct Line {
    outbox: Outbox,
    now: Instant,
    stream: Vec<u8>,
    /// Every queued message holds a clone, as it holds a part of its sender's share.
    share: Arc<()>,
}

impl Line {
    fn new(budget_bytes: usize) -> Self {
        let outbox = Outbox::new(
            Pacing { budget_bytes, ..Pacing::default() },
            websocket::FRAMING,
            WriteHooks::NONE,
        );
        Self { outbox, now: Instant::now(), stream: Vec::new(), share: Arc::new(()) }
    }

    fn push(&mut self, bytes: usize) {
        let message = Message::binary(Prompt, vec![7; bytes]);
        self.outbox.push(self.now, QueuedMessage::new(self.now, message, Some(self.share.clone())));
    }

    /// Writes until the socket has taken `window` bytes, or all.
    fn write(&mut self, mut window: usize) -> WriteOutcome {
        loop {
            let flushed = self.outbox.write(self.now, &mut Vec::new(), |bytes| {
                let taken = bytes.len().min(window);
                window -= taken;
                self.stream.extend_from_slice(&bytes[..taken]);
                taken
            });
            if flushed != WriteOutcome::More {
                return flushed;
            }
        }
    }

    fn charged(&self) -> usize {
        Arc::strong_count(&self.share) - 1
    }

    /// The length of each message in the stream, and the code of each close frame.
    fn frames(&mut self) -> Vec<Result<usize, u16>> {
        assert_eq!(self.write(usize::MAX), WriteOutcome::Empty);
        let mut rest = self.stream.as_slice();
        let frames = std::iter::from_fn(|| websocket::split_frame(&mut rest));
        let frames = frames.map(|(opcode, payload)| match opcode {
            websocket::CLOSE => Err(u16::from_be_bytes([payload[0], payload[1]])),
            _ => Ok(payload.len()),
        });
        let frames = frames.collect();
        assert!(rest.is_empty(), "the stream ends in mid-frame");
        frames
    }
}

#[test]
fn shedding_frees_a_large_message_that_has_begun_even_after_a_close() {
    let now = Instant::now();
    let mut outbox = Outbox::new(Pacing::default(), websocket::FRAMING, WriteHooks::NONE);
    let message = Message::binary(Prompt, vec![0; 1 << 20]);
    outbox.push(now, QueuedMessage::new(now, message, None));
    assert_eq!(outbox.write(now, &mut Vec::new(), |_| 100), WriteOutcome::Blocked);
    outbox.close(now, Close::DONE);
    assert!(outbox.backlog_bytes() >= 1 << 20);
    outbox.shed(now, Close::BACKLOG);
    assert_eq!(outbox.backlog_bytes(), 0);
    assert_eq!(outbox.write(now, &mut Vec::new(), <[u8]>::len), WriteOutcome::Empty);
}

#[test]
fn a_stalled_reader_keeps_every_message_and_each_senders_newest_batch() {
    let (mut party, [ann, bob, cat]) = Party::of();
    party.0.set_window(bob, 0);
    party.say(ann, Prompt, "first");
    for step in 0..100 {
        party.stand(ann, &format!("a{step}"), 0.0);
        party.stand(cat, &format!("c{step}"), 0.0);
        party.say(ann, Lazy, "deposit");
        party.0.advance(ms(100));
    }
    assert_eq!(party.settled(cat).len(), 201, "the others are not held up");

    party.0.set_window(bob, usize::MAX);
    let heard = party.settled(bob);
    assert_eq!(heard[..2], ["first", "a99;c99;"]);
    assert_eq!(heard[2..], ["deposit"; 100]);
    assert_eq!((party.0.stats(bob).replaced, party.0.closed(bob)), (198, None));
}

#[test]
fn a_reader_that_has_caught_up_loses_no_more_movement() {
    let (mut party, [ann, bob]) = Party::of();
    party.0.set_window(bob, 0);
    party.say(ann, Prompt, "first");
    party.0.set_window(bob, usize::MAX);
    party.stand(ann, "a1", 0.0);
    party.stand(ann, "a2", 0.0);
    assert_eq!(party.settled(bob), ["first", "a1;a2;"]);
}

#[test]
fn a_slow_link_that_gets_through_a_large_bank_is_healthy() {
    let mut line = Line::new(32 << 20);
    line.push(16 << 20);
    while line.write(300_000) == WriteOutcome::Blocked {
        line.now += Duration::from_secs(10);
        assert!(line.outbox.stall_deadline().unwrap() > line.now);
        line.push(1);
    }
    assert_eq!(line.outbox.closed(), None);
    assert_eq!(line.frames()[..2], [Ok(16 << 20), Ok(1)]);
}

#[test]
fn a_trickle_is_no_progress() {
    let mut line = Line::new(32 << 20);
    line.push(1 << 20);
    line.write(0);
    let deadline = line.now + Pacing::default().stall;
    for _ in 0..14 {
        line.now += Duration::from_secs(1);
        line.write(1000);
        assert_eq!(line.outbox.stall_deadline(), Some(deadline));
    }
}

#[test]
fn a_sender_is_charged_until_its_message_is_written() {
    let mut line = Line::new(32 << 20);
    line.push(200_000);
    line.push(200_000);
    line.write(0);
    assert_eq!(line.charged(), 2);
    line.write(250_000);
    assert_eq!(line.charged(), 1);
    line.write(usize::MAX);
    assert_eq!(line.charged(), 0);
}

#[test]
fn a_closed_receiver_keeps_its_queue_at_nobodys_expense() {
    let mut line = Line::new(32 << 20);
    line.push(200_000);
    line.push(100);
    line.write(50);
    line.outbox.close(line.now, Close::DONE);
    assert_eq!(line.charged(), 0);
    assert_eq!(line.frames(), [Ok(200_000), Ok(100), Err(1000)]);
}

#[test]
fn passing_the_budget_finishes_the_frame_begun_and_closes_with_a_reason() {
    let mut line = Line::new(500_000);
    line.push(200_000);
    line.write(100);
    line.push(200_000);
    assert_eq!(line.outbox.closed(), None);
    line.push(200_000);
    assert_eq!((line.outbox.closed(), line.charged()), (Some(&Close::BACKLOG), 0));
    assert_eq!(line.frames(), [Ok(200_000), Err(1013)]);
}

#[test]
fn a_frame_is_finished_wherever_in_or_around_its_header_a_write_ends() {
    // A write carries 64 KiB. The first message leaves from 12 bytes of that to none.
    for first in 65_520..=65_535 {
        for aborted in [false, true] {
            let mut line = Line::new(32 << 20);
            line.push(first);
            line.push(70_000);
            line.write(0);
            if aborted {
                line.outbox.abort(line.now, Close::STALLED);
            }
            let second = (!aborted || first + 4 < 65_536).then_some(Ok(70_000));
            let expected = [Some(Ok(first)), second, aborted.then_some(Err(1013))];
            assert_eq!(
                line.frames(),
                expected.into_iter().flatten().collect::<Vec<_>>(),
                "{first}"
            );
        }
    }
}

#[test]
fn a_queue_ten_minutes_old_closes_its_receiver() {
    let mut line = Line::new(32 << 20);
    line.push(1 << 20);
    line.write(0);
    line.now += Duration::from_secs(601);
    line.push(1);
    assert_eq!(line.outbox.closed(), Some(&Close::BACKLOG));
}

#[test]
fn a_close_comes_after_what_is_queued_and_is_the_last_frame() {
    let mut line = Line::new(32 << 20);
    line.push(10);
    line.outbox.close(line.now, Close::new(1001, "é".repeat(100)));
    line.push(20);
    line.outbox.close(line.now, Close::FLOOD);
    assert_eq!(line.frames(), [Ok(10), Err(1001)]);
    let reason = std::str::from_utf8(&line.stream[12 + 4..]).unwrap();
    assert_eq!(reason, "é".repeat(61), "a control frame holds 125 bytes");
}
