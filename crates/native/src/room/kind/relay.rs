//! Relay rooms: each client owns its movement. The room validates a batch once, and forwards it.

use std::time::{Duration, Instant};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use thinwire_motion::{Schema, dense};
use thinwire_rollback::Play;
use thinwire_rooms::{Batch, Movement, Relay, Seats, Slot, TokenBucket};

use super::{PerSeat, Registration, RoomKind, Setup};
use crate::room::seat::{Roster, Seat, require_player};
use crate::room::{Effect, Out, RecordingEntry};
use crate::wire::{
    self, ClientMessage, CloseCode, Closing, Refusal, RefusalCode, ServerMessage, WireError, Writer,
};

pub(super) const KIND: Registration = Registration {
    name: wire::RELAY,
    create: |setup| Box::new(RelayKind::new(setup, Duration::ZERO)),
    restore: |setup, saved, _| {
        let SavedRelay { time_ns } = serde_json::from_str(saved.get())?;
        Ok(Box::new(RelayKind::new(setup, Duration::from_nanos(time_ns))))
    },
};

/// A client that has been quiet for this long is sent an `Ack`. Browsers throttle the timers of a
/// hidden tab, but still deliver messages, so this lets the client ping before it times out.
const KEEPALIVE_AFTER: Duration = Duration::from_secs(4);

/// A relay room's part of a version 2 save. Movement is not saved, since clients send it again.
#[derive(Serialize, Deserialize)]
pub(in crate::room) struct SavedRelay {
    pub time_ns: u64,
}

struct RelayKind {
    relay: Relay,
    schema: Schema,
    batches_per_second: f64,
    senders: PerSeat<Sender>,
    record: bool,
    /// The room's time when it started in this process.
    time_at_start: Duration,
    started: Instant,
}

/// The state of a seat's latest connection.
struct Sender {
    batch_limit: TokenBucket,
    /// The count in the last `Ack`.
    acked: u64,
}

impl RelayKind {
    fn new(setup: &Setup, time: Duration) -> Self {
        let declaration = setup.game.declaration();
        let (Play::Relay(relay), Some(schema)) = (&declaration.play, setup.game.schema()) else {
            unreachable!("only a relay game has this kind");
        };
        Self {
            relay: Relay::new(relay.view),
            schema: schema.clone(),
            batches_per_second: f64::from(declaration.frame_rate) / f64::from(relay.batch),
            senders: PerSeat::new(),
            record: setup.record,
            time_at_start: time,
            started: setup.now,
        }
    }

    fn record_seat(&self, now: Instant, seat: &Seat, name: Option<&str>, out: &mut Out) {
        if self.record && !seat.spectator {
            let (time, player, name) = (self.time(now), seat.data.player, name.map(Into::into));
            out.effects.push(Effect::Record(RecordingEntry::Seat { time, player, name }));
        }
    }
}

impl RoomKind for RelayKind {
    fn time(&self, now: Instant) -> Duration {
        self.time_at_start + now.duration_since(self.started)
    }

    fn add_seat(&mut self, now: Instant, seat: &Seat, out: &mut Out) {
        self.record_seat(now, seat, Some(&seat.user.name), out);
    }

    fn connect(&mut self, now: Instant, seat: &Seat, out: &mut Out) {
        // Twice the declared rate, and a burst of ten seconds' worth for catching up after a stall.
        let rate = self.batches_per_second;
        let batch_limit = TokenBucket::new(now, 2.0 * rate, (10.0 * rate).ceil());
        self.senders.insert(seat.slot, Sender { batch_limit, acked: seat.data.received });
        self.relay.catch_up(seat.slot, out);
    }

    fn remove_seat(&mut self, now: Instant, seat: &Seat, out: &mut Out) {
        self.relay.forget(seat.slot);
        self.record_seat(now, seat, None, out);
    }

    fn handle_message(
        &mut self,
        now: Instant,
        seat: &mut Seat,
        message: &ClientMessage,
        present: Seats,
        out: &mut Out,
    ) -> Result<(), Closing> {
        require_player(seat)?;
        let ClientMessage::Batch(batch) = *message else {
            return Err(
                WireError::Misplaced("a relay room has no inputs, commands or state").into()
            );
        };
        if !self.senders[seat.slot].batch_limit.take(now, 1.0) {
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
            out.effects.push(Effect::Record(RecordingEntry::Batch { time, player, batch }));
        }
        let movement = Movement { sender: seat.slot, whole, position: position.into() };
        let batch = Batch { movement, seen_at: [summary.first, summary.last], last: summary.last };
        self.relay.relay(batch, present, out);
        Ok(())
    }

    fn request_snapshot(&mut self, _: Slot) -> Result<(), Refusal> {
        Err(Refusal::new(RefusalCode::Invalid, "a relay room has no snapshots"))
    }

    /// Acknowledges new numbered messages, and keeps quiet clients alive.
    fn sweep(&mut self, now: Instant, roster: &Roster, out: &mut Out) {
        for seat in roster.iter() {
            let Some(connection) = &seat.data.connection else { continue };
            let (sender, received) = (&mut self.senders[seat.slot], seat.data.received);
            if sender.acked != received || now >= connection.last_heard + KEEPALIVE_AFTER {
                sender.acked = received;
                out.send(seat.slot, ServerMessage::Ack(received).to_message());
            }
        }
    }

    fn save(&self, now: Instant, _: &Roster) -> Box<RawValue> {
        let saved = SavedRelay { time_ns: self.time(now).as_nanos() as u64 };
        to_raw_value(&saved).expect("a number serializes")
    }
}
