//! The native protocol on a fake clock: its room, its client session, and both together.

mod budgets;
mod compression;
mod delivery;
mod effects;
mod flooding;
mod formats;
mod fuzz;
mod harness;
mod kinds;
mod late_events;
mod lateness;
mod lobby;
mod outcomes;
mod owner;
mod prediction;
mod relay;
mod saves;
mod seats;
mod simulation;
mod speed;
mod tick;
mod transcripts;
mod vectors;
