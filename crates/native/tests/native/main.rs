//! The native dialect on a fake clock: its room, its client session, and both together.

mod budgets;
mod delivery;
mod flooding;
mod fuzz;
mod harness;
mod late_events;
mod lobby;
mod prediction;
mod relay;
mod saves;
mod simulation;
mod transcripts;
mod vectors;
