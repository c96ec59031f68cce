//! Joins each protocol's rooms to sockets, users and the store.
//!
//! Each protocol has a *service*, with its routes and what its connections share; a *session*,
//! which runs one connection from its login to its room; a *host*, which carries out one room's
//! effects; and *wire* types, in which its requests travel to another node.

mod all;
pub mod native;
pub mod noita;
pub mod okayworld;
mod wire;

pub use all::Protocols;
