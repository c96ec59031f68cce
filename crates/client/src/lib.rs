//! The Rust client of the Thinwire game server.
