//! Notices a client that has gone silent.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use tokio::time::{Sleep, sleep};

use crate::timeout::PAUSE_GRACE;

/// What to do about a silent client.
pub(crate) enum Idle {
    /// Ping the client, which has been silent for half of the limit.
    Ping,
    /// Close the connection, since the other half has passed with no answer to the ping.
    Close,
}

/// Pings a silent client, then closes it. Each wait starts when the previous one ends, so a pause
/// of the process cannot use up the client's time to answer.
pub(crate) struct IdleTimer {
    half_limit: Duration,
    timer: Pin<Box<Sleep>>,
    /// When the latest silence began, and how far it has gone.
    silence: Option<(Instant, Silence)>,
}

#[derive(Clone, Copy)]
enum Silence {
    Pinged,
    /// The limit has passed, but an answer may be waiting to be read.
    InGrace,
}

impl IdleTimer {
    pub fn new(limit: Duration) -> Self {
        Self { half_limit: limit / 2, timer: Box::pin(sleep(limit / 2)), silence: None }
    }

    /// The timer is moved only when it fires, so traffic costs it nothing.
    pub fn poll(&mut self, cx: &mut Context, heard_at: Instant) -> Poll<Idle> {
        loop {
            ready!(self.timer.as_mut().poll(cx));
            let now = Instant::now();
            if now < heard_at + self.half_limit {
                self.timer.as_mut().reset((heard_at + self.half_limit).into());
                continue;
            }
            match self.silence.filter(|(since, _)| *since == heard_at) {
                None => {
                    self.silence = Some((heard_at, Silence::Pinged));
                    self.timer.as_mut().reset((now + self.half_limit).into());
                    return Poll::Ready(Idle::Ping);
                }
                Some((_, Silence::Pinged)) => {
                    self.silence = Some((heard_at, Silence::InGrace));
                    self.timer.as_mut().reset((now + PAUSE_GRACE).into());
                }
                Some((_, Silence::InGrace)) => return Poll::Ready(Idle::Close),
            }
        }
    }
}
