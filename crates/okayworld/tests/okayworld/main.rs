//! The okayworld dialect, on a fake clock.

mod chat;
mod harness;
mod lifecycle;
mod parsing;
mod play;
mod server_state;
