//! Playing in a relay room: batching our movement, and decoding the others'.

use std::time::Instant;

use thinwire_motion::{Batcher, Schema, dense};
use thinwire_rollback::{Declaration, Play};
use thinwire_rooms::TokenBucket;

use super::ClientKind;
use crate::session::api::{Loader, Output, SendError, SessionEvent};
use crate::wire::{Closing, Reader, ServerMessage, Welcome, WireError};

pub(in crate::session) struct Relay {
    schema: Schema,
    batcher: Batcher,
    /// The server drops batches beyond twice the declared rate, yet counts them towards a flood.
    /// This has twice the server's burst, so it drops only what the server would have dropped.
    batches: TokenBucket,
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
        Ok(Self { schema, batcher: batcher.map_err(Closing::malformed)?, batches })
    }

    fn handle_message(
        &mut self,
        message: &ServerMessage,
        output: &mut Output,
    ) -> Result<Option<Vec<u8>>, Closing> {
        match message {
            ServerMessage::Welcome(_) => self.batcher.wake(),
            ServerMessage::Motion(entries) => self.handle_motion(entries, output)?,
            _ => {}
        }
        Ok(None)
    }

    fn is_ready(&self) -> bool {
        true
    }

    fn push_motion(&mut self, now: Instant, frame: &[f64]) -> Result<Option<Vec<u8>>, SendError> {
        let batch = self.batcher.push(frame)?;
        if batch.is_some() && !self.batches.take(now, 1.0) {
            // Send again even if nothing changes, or the others might never see where we stopped.
            self.batcher.wake();
            return Ok(None);
        }
        Ok(batch)
    }

    fn schema(&self) -> Option<&Schema> {
        Some(&self.schema)
    }
}

impl Relay {
    fn handle_motion(&self, entries: &[u8], output: &mut Output) -> Result<(), WireError> {
        let mut reader = Reader(entries);
        while !reader.0.is_empty() {
            let player = reader.uint()?;
            // A broken batch has no known length, so the rest is dropped. Newer ones will come.
            let Ok((update, length)) = dense::decode(&self.schema, reader.0) else { break };
            reader.0 = &reader.0[length..];
            output.emit(SessionEvent::Motion { player, update });
        }
        Ok(())
    }
}
