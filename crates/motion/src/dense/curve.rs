//! Positions and angles: each frame's step is guessed from the steps before, and only the miss
//! is written.

use super::bits::{Reader, Writer, bit_length, golomb_bits, unzigzag, zigzag};
use crate::DecodeError;
use crate::schema::{MAX_POSITION_STEPS, wrap};

/// What a channel's values move along.
#[derive(Clone, Copy)]
pub(super) enum Track {
    Line,
    Circle(u32),
}

impl Track {
    fn wrap(self, value: i64) -> i64 {
        match self {
            Self::Line => value,
            Self::Circle(steps) => wrap(value, steps),
        }
    }
}

/// What encoder and decoder both know of a channel, and so need not tell each other.
struct Predictor {
    track: Track,
    /// Whether to expect that a position keeps accelerating, or that an angle keeps turning.
    has_momentum: bool,
    last_step: Option<i64>,
    guess: i64,
    /// The Golomb order of the next miss.
    order: u32,
}

impl Predictor {
    fn new(track: Track, has_momentum: bool) -> Self {
        // Nothing predicts a position's first step, so that miss is a whole velocity.
        let order = if matches!(track, Track::Line) { 3 } else { 0 };
        Self { track, has_momentum, last_step: None, guess: 0, order }
    }

    #[inline]
    fn learn(&mut self, step: i64, code: u64) {
        let last_step = self.last_step.replace(step);
        self.guess = match (self.track, self.has_momentum) {
            (Track::Line, true) => step + (step - last_step.unwrap_or(step)) / 2,
            (Track::Line, false) | (Track::Circle(_), true) => step,
            (Track::Circle(_), false) => 0,
        };
        // Large misses come in company. This fits the code to any game's speeds and precision.
        self.order = if last_step.is_some() { bit_length(code >> 3) } else { 0 };
    }
}

/// The code and order of each miss.
fn misses(values: &[i64], track: Track, has_momentum: bool) -> impl Iterator<Item = (u64, u32)> {
    let mut predictor = Predictor::new(track, has_momentum);
    values.windows(2).map(move |pair| {
        let step = track.wrap(pair[1] - pair[0]);
        let (code, order) = (zigzag(track.wrap(step - predictor.guess)), predictor.order);
        predictor.learn(step, code);
        (code, order)
    })
}

/// Writes all values but the first.
pub(super) fn write(writer: &mut Writer, values: &[i64], track: Track) {
    if values.len() == 1 {
        return;
    }
    let moves = values.iter().any(|&value| value != values[0]);
    writer.bit(moves);
    if moves {
        let cost = |has_momentum| -> u32 {
            misses(values, track, has_momentum).map(|(code, order)| golomb_bits(code, order)).sum()
        };
        let has_momentum = cost(true) < cost(false);
        writer.bit(has_momentum);
        misses(values, track, has_momentum).for_each(|(code, order)| writer.golomb(code, order));
    }
}

/// Fills `values`, starting with `first`.
pub(super) fn read(
    reader: &mut Reader,
    first: i64,
    values: &mut [i64],
    track: Track,
) -> Result<(), DecodeError> {
    values.fill(first);
    if values.len() == 1 || !reader.bit()? {
        return Ok(());
    }
    let mut predictor = Predictor::new(track, reader.bit()?);
    let mut value = first;
    for slot in &mut values[1..] {
        let code = reader.golomb(predictor.order)?;
        let step = track.wrap(predictor.guess + unzigzag(code));
        predictor.learn(step, code);
        value = track.wrap(value + step);
        if value.abs() > MAX_POSITION_STEPS {
            return Err(DecodeError::Malformed);
        }
        *slot = value;
    }
    Ok(())
}
