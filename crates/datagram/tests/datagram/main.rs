//! Tests of the datagram layer, on a fake clock.

mod bad_input;
mod delivery;
mod harness;
#[path = "../support/pair.rs"]
mod pair;
mod policy;
mod transcript;
