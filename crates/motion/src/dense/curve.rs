//! Predictive coding of positions and angles: each frame's step is predicted from the steps before,
//! and only the residual (the prediction's error) is written.

use super::bits::{BitReader, BitWriter, bit_length, golomb_bits, unzigzag, zigzag};
use crate::error::DecodeError;
use crate::schema::{MAX_POSITION_STEPS, wrap};

/// Whether a channel's values lie on a line, or wrap round a circle with this many steps.
#[derive(Clone, Copy)]
pub(super) enum Domain {
    Line,
    Circle(u32),
}

impl Domain {
    fn wrap(self, value: i64) -> i64 {
        match self {
            Self::Line => value,
            Self::Circle(steps) => wrap(value, steps),
        }
    }
}

/// Predicts a channel's next step. The encoder and the decoder keep identical copies.
struct StepPredictor {
    domain: Domain,
    /// Whether to expect that a position keeps accelerating, or that an angle keeps turning.
    has_momentum: bool,
    last_step: Option<i64>,
    prediction: i64,
    /// The Golomb order of the next residual.
    order: u32,
}

impl StepPredictor {
    fn new(domain: Domain, has_momentum: bool) -> Self {
        // Nothing predicts a position's first step, so that residual is a whole velocity.
        let order = if matches!(domain, Domain::Line) { 3 } else { 0 };
        Self { domain, has_momentum, last_step: None, prediction: 0, order }
    }

    #[inline]
    fn update(&mut self, step: i64, code: u64) {
        let last_step = self.last_step.replace(step);
        self.prediction = match (self.domain, self.has_momentum) {
            (Domain::Line, true) => step + (step - last_step.unwrap_or(step)) / 2,
            (Domain::Line, false) | (Domain::Circle(_), true) => step,
            (Domain::Circle(_), false) => 0,
        };
        // Large residuals cluster. This adapts the code to any game's speeds and precision.
        self.order = if last_step.is_some() { bit_length(code >> 3) } else { 0 };
    }
}

/// The code and order of each residual.
fn residuals(
    values: &[i64],
    domain: Domain,
    has_momentum: bool,
) -> impl Iterator<Item = (u64, u32)> {
    let mut predictor = StepPredictor::new(domain, has_momentum);
    values.windows(2).map(move |pair| {
        let step = domain.wrap(pair[1] - pair[0]);
        let (code, order) = (zigzag(domain.wrap(step - predictor.prediction)), predictor.order);
        predictor.update(step, code);
        (code, order)
    })
}

/// Writes all values but the first.
pub(super) fn write(writer: &mut BitWriter, values: &[i64], domain: Domain) {
    if values.len() == 1 {
        return;
    }
    let moves = values.iter().any(|&value| value != values[0]);
    writer.bit(moves);
    if moves {
        let cost = |has_momentum| -> u32 {
            residuals(values, domain, has_momentum)
                .map(|(code, order)| golomb_bits(code, order))
                .sum()
        };
        let has_momentum = cost(true) < cost(false);
        writer.bit(has_momentum);
        residuals(values, domain, has_momentum)
            .for_each(|(code, order)| writer.golomb(code, order));
    }
}

/// Fills `values`, starting with `first`.
pub(super) fn read(
    reader: &mut BitReader,
    first: i64,
    values: &mut [i64],
    domain: Domain,
) -> Result<(), DecodeError> {
    values.fill(first);
    if values.len() == 1 || !reader.bit()? {
        return Ok(());
    }
    let mut predictor = StepPredictor::new(domain, reader.bit()?);
    let mut value = first;
    for slot in &mut values[1..] {
        let code = reader.golomb(predictor.order)?;
        let step = domain.wrap(predictor.prediction + unzigzag(code));
        predictor.update(step, code);
        value = domain.wrap(value + step);
        if value.abs() > MAX_POSITION_STEPS {
            return Err(DecodeError::Malformed);
        }
        *slot = value;
    }
    Ok(())
}
