//! Joins each dialect's rules to the node.
//!
//! Each has a *session*, which runs one connection from its login to its room, and a *host*, which
//! carries out one room's effects.

pub mod native;
pub mod noita;
pub mod okayworld;
