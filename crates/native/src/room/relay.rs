//! The play of a relay room: batches are checked once, and passed on untouched.

use std::time::{Duration, Instant};

use bytes::Bytes;
use thinwire_motion::{Schema, dense};
use thinwire_rooms::{Batch, Movement, Relay, Seats};

use super::seat::Seat;
use super::{Effect, Out, Record};
use crate::wire::{CloseCode, Closing, ServerMessage, WireError, Writer};

/// A client that has been quiet for so long is sent something. In a hidden tab that wakes it when
/// its timers do not.
const PROMPT_AFTER: Duration = Duration::from_secs(4);

pub(super) struct RelayPlay {
    pub relay: Relay,
    schema: Schema,
    record: bool,
    /// The room's time when it started in this process.
    time_at_start: Duration,
    started: Instant,
}

impl RelayPlay {
    pub fn new(now: Instant, time: Duration, schema: Schema, view: f64, record: bool) -> Self {
        Self { relay: Relay::new(view), schema, record, time_at_start: time, started: now }
    }

    pub fn time(&self, now: Instant) -> Duration {
        self.time_at_start + now.duration_since(self.started)
    }

    pub fn add(&mut self, now: Instant, seat: &Seat, out: &mut Out) {
        self.record_seat(now, seat, Some(&seat.user.name), out);
    }

    pub fn remove(&mut self, now: Instant, seat: &Seat, out: &mut Out) {
        self.relay.forget(seat.slot);
        self.record_seat(now, seat, None, out);
    }

    pub fn handle_batch(
        &mut self,
        now: Instant,
        seat: &mut Seat,
        batch: &[u8],
        present: Seats,
        out: &mut Out,
    ) -> Result<(), Closing> {
        if !seat.data.link().batches.take(now, 1.0) {
            out.ignored += 1;
            return Ok(());
        }
        let summary = dense::inspect(&self.schema, batch)
            .map_err(|error| Closing::new(CloseCode::Malformed, error))?;
        if summary.len != batch.len() {
            return Err(WireError::Trailing.into());
        }
        let player = seat.data.player;
        let whole = Bytes::from(Writer::default().uint(player).rest(batch).finish());
        let mut position = Writer::default().uint(player).finish();
        dense::encode_position(&self.schema, summary.last, &mut position)
            .expect("a position from a batch fits its schema");
        if self.record {
            let (time, batch) = (self.time(now), whole.slice(whole.len() - batch.len()..));
            out.effects.push(Effect::Record(Record::Batch { time, player, batch }));
        }
        let movement = Movement { sender: seat.slot, whole, position: position.into() };
        let batch = Batch { movement, seen_at: [summary.first, summary.last], last: summary.last };
        self.relay.relay(batch, present, out);
        Ok(())
    }

    /// Tells a client its count if that has changed, or if it has gone quiet.
    pub fn acknowledge(now: Instant, seat: &mut Seat, out: &mut Out) {
        let received = seat.data.received;
        let Some(link) = &mut seat.data.link else { return };
        if link.acked != received || now >= link.last_heard + PROMPT_AFTER {
            link.acked = received;
            out.send(seat.slot, ServerMessage::Ack(received).to_message());
        }
    }

    fn record_seat(&self, now: Instant, seat: &Seat, name: Option<&str>, out: &mut Out) {
        if self.record && !seat.spectator {
            let (time, player, name) = (self.time(now), seat.data.player, name.map(Into::into));
            out.effects.push(Effect::Record(Record::Seat { time, player, name }));
        }
    }
}
