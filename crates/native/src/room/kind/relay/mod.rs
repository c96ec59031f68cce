//! Relay rooms: each client owns its movement. The room validates a batch once, and forwards it.
//!
//! The room has a *tick* as long as a batch. Clients send their batches to arrive just before it,
//! and the room holds them until then, so each receiver gets one write a tick however many there
//! are. The tick waits for nobody: a batch that misses it, or names none, is forwarded as it
//! arrives.

mod tick_queue;

use std::time::{Duration, Instant};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use thinwire_motion::{Schema, dense};
use thinwire_rollback::Play;
use thinwire_rooms::{Batch, Delivery, FarPositions, Movement, Relay, Seats, Slot, TokenBucket};

use self::tick_queue::{Ping, TickQueue};
use super::{PerSeat, Registration, RoomKind, Setup};
use crate::room::seat::{Roster, Seat, require_player};
use crate::room::{Effect, Out, RecordingEntry, StartOptions};
use crate::wire::{
    self, ClientMessage, CloseCode, Closing, Refusal, RefusalCode, ServerMessage, TICK_NUMBERS,
    TickInfo, TickSchedule, WireError, Writer,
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

/// A room's seed offsets its ticks by a multiple of this, which spreads a server's rooms over the
/// period. Rooms whose period is also a multiple share wake-ups, which cost more than a small
/// room's tick.
const TICK_SLOT: Duration = Duration::from_millis(25);

/// The sweep moves by up to this much in order to fall on a tick.
const SWEEP_TOLERANCE: Duration = Duration::from_millis(500);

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
    ticks: TickSchedule,
    /// The tick that `held` waits for.
    awaited_tick: u64,
    held: TickQueue,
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
        let StartOptions { paced_wait, tick_origin, record, .. } = setup.options;
        let into_slot = (setup.now - tick_origin).as_micros() % TICK_SLOT.as_micros();
        let slot = time + TICK_SLOT * setup.seed.max(1) - Duration::from_micros(into_slot as u64);
        let ticks = TickSchedule::new(declaration.frame_rate, relay.batch, paced_wait, slot);
        let mut router = Relay::new(relay.view);
        router.set_far_positions(FarPositions::DeferredIfChanged);
        Self {
            relay: router,
            schema: schema.clone(),
            batches_per_second: f64::from(declaration.frame_rate) / f64::from(relay.batch),
            senders: PerSeat::new(),
            ticks,
            awaited_tick: 0,
            held: TickQueue::default(),
            record,
            time_at_start: time,
            started: setup.now,
        }
    }

    fn instant_of(&self, tick: u64) -> Instant {
        self.started + self.ticks.time_of(tick).saturating_sub(self.time_at_start)
    }

    /// Checks and records a batch. One beyond its sender's rate is dropped.
    fn read_batch(
        &mut self,
        now: Instant,
        seat: &Seat,
        batch: &[u8],
        out: &mut Out,
    ) -> Result<Option<Batch>, Closing> {
        require_player(seat)?;
        if !self.senders[seat.slot].batch_limit.take(now, 1.0) {
            out.ignored += 1;
            return Ok(None);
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
        Ok(Some(Batch { movement, seen_at: [summary.first, summary.last], last: summary.last }))
    }

    /// Forwards all that is held, if its tick has come. Returns whether it has.
    fn run_tick(&mut self, now: Instant, roster: &Roster, out: &mut Out) -> bool {
        if self.deadline().is_none_or(|tick| tick > now) {
            return false;
        }
        let (time, present) = (self.time(now), roster.present());
        self.relay.relay_all(std::mem::take(&mut self.held.batches), present, out);
        for (slot, Ping { id, arrived }) in self.held.pings.drain(..) {
            out.send(slot, ServerMessage::Pong { id, arrived, held: time - arrived }.to_message());
        }
        true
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

    fn tick(&self) -> Option<TickInfo> {
        Some(self.ticks.info)
    }

    fn deadline(&self) -> Option<Instant> {
        (!self.held.is_empty()).then(|| self.instant_of(self.awaited_tick))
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

    fn disconnect(&mut self, seat: &Seat, _: &mut Out) {
        self.held.take_ping(seat.slot);
    }

    fn remove_seat(&mut self, now: Instant, seat: &Seat, present: Seats, out: &mut Out) {
        self.held.take_ping(seat.slot);
        if let Some(batch) = self.held.take_batch(seat.slot) {
            self.relay.relay(batch, present, out);
        }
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
        let (tick, ping, batch) = match *message {
            ClientMessage::Batch(batch) => (None, None, Some(batch)),
            ClientMessage::Tick { number, ping, batch } => {
                (Some(number), ping, Some(batch).filter(|batch| !batch.is_empty()))
            }
            _ => {
                let cause = "a relay room has no inputs, commands or state";
                return Err(WireError::Misplaced(cause).into());
            }
        };
        let (slot, time) = (seat.slot, self.time(now));
        if self.held.is_empty() {
            self.awaited_tick = self.ticks.next_after(time);
        }
        let is_in_time = tick.map(u64::from) == Some(self.awaited_tick % TICK_NUMBERS);

        if let Some(batch) = batch
            && let Some(batch) = self.read_batch(now, seat, batch, out)?
        {
            // A sender's batches keep their order.
            if let Some(earlier) = self.held.take_batch(slot) {
                self.relay.relay(earlier, present, out);
            }
            match is_in_time {
                true => self.held.batches.push(batch),
                false => self.relay.relay(batch, present, out),
            }
        }
        if let Some(id) = ping.map(u64::from) {
            // A pong also confirms the pings before it.
            self.held.take_ping(slot);
            match is_in_time {
                true => self.held.pings.push((slot, Ping { id, arrived: time })),
                false => out.send(slot, wire::pong(id, time)),
            }
        }
        Ok(())
    }

    fn handle_timeout(&mut self, now: Instant, roster: &Roster, out: &mut Out) {
        if self.run_tick(now, roster, out) {
            flush(roster, out);
        }
    }

    fn request_snapshot(&mut self, _: Slot) -> Result<(), Refusal> {
        Err(Refusal::new(RefusalCode::Invalid, "a relay room has no snapshots"))
    }

    /// Sends far positions, acknowledges new numbered messages, and keeps quiet clients alive.
    fn sweep(&mut self, now: Instant, roster: &Roster, out: &mut Out) {
        // Run the tick first, so that the positions come from its batches.
        let has_ticked = self.run_tick(now, roster, out);
        self.relay.send_positions(out);
        for seat in roster.iter() {
            let Some(connection) = &seat.data.connection else { continue };
            let (sender, received) = (&mut self.senders[seat.slot], seat.data.received);
            if sender.acked != received || now >= connection.last_heard + KEEPALIVE_AFTER {
                sender.acked = received;
                out.send(seat.slot, ServerMessage::Ack(received).to_message());
            }
        }
        if has_ticked {
            flush(roster, out);
        }
    }

    fn align_sweep(&self, due: Instant) -> Instant {
        let nearest = self.ticks.next_after(self.time(due).saturating_sub(self.ticks.period() / 2));
        let tick = self.instant_of(nearest);
        if tick.max(due) - tick.min(due) <= SWEEP_TOLERANCE { tick } else { due }
    }

    fn save(&self, now: Instant, _: &Roster) -> Box<RawValue> {
        let saved = SavedRelay { time_ns: self.time(now).as_nanos() as u64 };
        to_raw_value(&saved).expect("a number serializes")
    }
}

/// Flushes every outbox now. Otherwise pacing would delay the tick's write after any recent write.
fn flush(roster: &Roster, out: &mut Out) {
    out.deliveries.push(Delivery::Flush(roster.present()));
}
