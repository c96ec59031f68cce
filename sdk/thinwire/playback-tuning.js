// The constants of playback.js. crates/motion/src/playback.rs gives the reason for each. A bundler inlines
// constants only from a module that imports nothing.

export const MARGIN_MS = 40;
export const FIRST_CUSHION_MS = 60;
export const MAX_CUSHION_MS = 600;
export const CUSHION_DECAY_PER_MS = 1 / 20_000;
export const GENTLE_RATE = 0.1;
export const CATCH_UP_MS = 500;
export const MAX_QUEUED_FRAMES = 128;
export const TELEPORT_RATIO = 4;
export const TELEPORT_STEPS = 50;
