//! The okayworld protocol, on a fake clock.

mod chat;
mod formats;
mod harness;
mod lifecycle;
mod parsing;
mod play;
mod server_state;
