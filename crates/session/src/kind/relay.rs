//! Playing in a relay room: batching our movement, and decoding the others'.

use std::time::{Duration, Instant};

use thinwire_motion::{Batcher, MAX_FRAMES, Schema, dense};
use thinwire_native::wire::{self, Closing, ServerMessage, TickSchedule, Welcome, WireError};
use thinwire_rollback::{Declaration, Play};
use thinwire_rooms::TokenBucket;

use super::ClientKind;
use crate::api::{Loader, Output, SendError, SessionEvent};
use crate::uplink::Uplink;

/// The timer for a batch fires this much after it is due, which lets a game push its last frame
/// first.
const GRACE: Duration = Duration::from_millis(2);

/// A batch sent up to this late still counts for its tick, and the lateness makes later batches
/// leave sooner. Anything later is a stall.
const MAX_LATENESS: Duration = Duration::from_millis(20);

/// A full batch waits for its tick for at most this many frames. A game that pushes at the frame
/// rate never fills a batch earlier than that.
const MAX_WAIT_FRAMES: u32 = 2;

/// Movement that is ready to be sent.
pub(crate) enum Outgoing {
    /// A batch for the server to forward at once.
    Batch(Vec<u8>),
    /// A batch for a tick. It is empty if we have not moved.
    ForTick { tick: u64, due_at: Instant, period: Duration, batch: Vec<u8> },
}

pub(crate) struct Relay {
    schema: Schema,
    batcher: Batcher,
    /// The server drops batches beyond twice the declared rate, yet counts them towards a flood.
    /// This has twice the server's burst, so it drops only what the server would have dropped.
    batches: TokenBucket,
    frame_rate: u32,
    /// None with a server whose rooms do not tick.
    ticks: Option<TickSchedule>,
    /// The first tick that nothing has been sent for.
    next_tick: u64,
    pushed_at: Option<Instant>,
    /// When the first of the waiting frames was pushed.
    batch_began: Instant,
}

impl<S> ClientKind<S> for Relay {
    fn new(
        now: Instant,
        _: &Welcome,
        declaration: &Declaration,
        _: &mut impl Loader<Simulation = S>,
    ) -> Result<Self, Closing> {
        let Play::Relay(relay) = &declaration.play else {
            return Err(Closing::malformed("a relay game declares no motion"));
        };
        let schema = Schema::from_json(&relay.motion).map_err(Closing::malformed)?;
        let batcher = Batcher::new(schema.clone(), relay.batch as usize);
        let per_second = f64::from(declaration.frame_rate) / f64::from(relay.batch);
        let batches = TokenBucket::new(now, 2.0 * per_second, (20.0 * per_second).ceil());
        let (batcher, frame_rate) = (batcher.map_err(Closing::malformed)?, declaration.frame_rate);
        Ok(Self {
            schema,
            batcher,
            batches,
            frame_rate,
            ticks: None,
            next_tick: 0,
            pushed_at: None,
            batch_began: now,
        })
    }

    fn handle_message(
        &mut self,
        message: &ServerMessage,
        output: &mut Output,
    ) -> Result<Option<Vec<u8>>, Closing> {
        match message {
            ServerMessage::Welcome(welcome) => self.handle_welcome(welcome)?,
            ServerMessage::Motion(entries) => self.handle_motion(entries, output)?,
            _ => {}
        }
        Ok(None)
    }

    fn is_ready(&self) -> bool {
        true
    }

    fn push_motion(
        &mut self,
        now: Instant,
        uplink: &Uplink,
        frame: &[f64],
    ) -> Result<Option<Outgoing>, SendError> {
        if self.batcher.pending_frames() == 0 {
            self.batch_began = now;
        }
        self.batcher.add(frame)?;
        let since_last = self.pushed_at.replace(now).map(|last| now - last);
        let pending = self.batcher.pending_frames();
        let is_full = pending >= self.batcher.batch_frames();
        if let Some(ticks) = self.ticks {
            let tick = ticks.next_after(uplink.arrival(now).saturating_sub(MAX_LATENESS));
            let (wait, frame) = (uplink.departure(ticks.time_of(tick)) - now, ticks.frame());
            // A game that polls only once a frame would miss the tick if this waited for the timer.
            let is_steady = since_last.is_some_and(|gap| (frame / 2..frame * 2).contains(&gap));
            let is_last_in_time = is_steady && tick >= self.next_tick && wait + GRACE < frame;
            let is_near = wait <= frame * MAX_WAIT_FRAMES;
            // A program that pushes a whole batch at once may not poll again until it has the next.
            let is_burst = is_full && !is_steady && now - self.batch_began < frame / 2;
            let cannot_wait = pending == MAX_FRAMES || (is_burst && tick >= self.next_tick);
            if is_last_in_time || (is_full && wait.is_zero()) || (is_near && cannot_wait) {
                return Ok(Some(self.cut_for(now, uplink, ticks, tick)));
            }
            if is_near && !is_burst {
                return Ok(None);
            }
        }
        Ok(is_full.then(|| self.cut(now)).flatten().map(Outgoing::Batch))
    }

    fn last_batch(&mut self, now: Instant) -> Option<Outgoing> {
        self.cut(now).map(Outgoing::Batch)
    }

    fn deadline(&self, uplink: &Uplink) -> Option<Instant> {
        Some(uplink.departure(self.ticks?.time_of(self.next_tick)) + GRACE)
    }

    fn poll_batch(&mut self, now: Instant, uplink: &Uplink) -> Option<Outgoing> {
        let ticks = self.ticks?;
        ClientKind::<S>::deadline(self, uplink).filter(|deadline| *deadline <= now)?;
        let latest = ticks.next_after(uplink.arrival(now)).saturating_sub(1);
        Some(self.cut_for(now, uplink, ticks, latest.max(self.next_tick)))
    }

    fn next_batch(&self, now: Instant, uplink: &Uplink) -> Option<(Instant, usize)> {
        let ticks = self.ticks?;
        let tick = ticks.next_after(uplink.arrival(now)).max(self.next_tick);
        Some((uplink.departure(ticks.time_of(tick)), self.batcher.batch_frames()))
    }

    fn schema(&self) -> Option<&Schema> {
        Some(&self.schema)
    }
}

impl Relay {
    fn handle_welcome(&mut self, welcome: &Welcome) -> Result<(), Closing> {
        self.ticks = welcome.tick.map(|info| TickSchedule { info, frame_rate: self.frame_rate });
        let Some(ticks) = self.ticks else {
            self.batcher.wake();
            return Ok(());
        };
        // This comes first, since it refuses a tick of no frames, which has no next time.
        self.batcher.restart(ticks.info.frames as usize).map_err(Closing::malformed)?;
        self.next_tick = ticks.next_after(Duration::from_micros(welcome.time));
        Ok(())
    }

    fn cut(&mut self, now: Instant) -> Option<Vec<u8>> {
        let batch = self.batcher.cut()?;
        if !self.batches.take(now, 1.0) {
            // Send again even if nothing changes, or the others might never see where we stopped.
            self.batcher.wake();
            return None;
        }
        Some(batch)
    }

    fn cut_for(
        &mut self,
        now: Instant,
        uplink: &Uplink,
        ticks: TickSchedule,
        tick: u64,
    ) -> Outgoing {
        self.next_tick = self.next_tick.max(tick + 1);
        let lateness = (now - uplink.departure(ticks.time_of(tick))).min(MAX_LATENESS);
        let batch = self.cut(now).unwrap_or_default();
        Outgoing::ForTick { tick, due_at: now - lateness, period: ticks.period(), batch }
    }

    fn handle_motion(&self, mut entries: &[u8], output: &mut Output) -> Result<(), WireError> {
        while !entries.is_empty() {
            let player = wire::take_sender(&mut entries)?;
            // A broken batch has no known length, so the rest is dropped. Newer ones will come.
            let Ok((update, length)) = dense::decode(&self.schema, entries) else { break };
            entries = &entries[length..];
            output.emit(SessionEvent::Motion { player, update });
        }
        Ok(())
    }
}
