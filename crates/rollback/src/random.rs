//! The random source of a game's rules.

use crate::Frame;
use crate::hash::mix;

/// The random numbers of one frame of one room. Running the frame again gives the same ones, on
/// every machine, so the state need not hold a generator.
#[derive(Clone, Debug)]
pub struct Random {
    key: u32,
    drawn: u32,
}

impl Random {
    /// The source of one frame.
    pub fn for_frame(seed: u32, frame: Frame) -> Self {
        Self { key: mix(mix(0, seed), frame as u32), drawn: 0 }
    }

    /// The source of a game's setup, which counts as frame -1.
    pub fn for_setup(seed: u32) -> Self {
        Self::for_frame(seed, Frame::MAX)
    }

    /// The next number, from 0 up to but not including 1.
    pub fn fraction(&mut self) -> f64 {
        let word = mix(self.key, self.drawn);
        self.drawn = self.drawn.wrapping_add(1);
        f64::from(word) / 4_294_967_296.0
    }

    /// The next number as an integer, from 0 up to but not including `limit`.
    pub fn below(&mut self, limit: u32) -> u32 {
        (self.fraction() * f64::from(limit)) as u32
    }
}
