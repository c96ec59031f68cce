//! Delivery, membership and WebSocket framing, on a fake clock and with sockets in memory.

mod backpressure;
mod compression;
mod harness;
mod history;
mod inflating;
mod interest;
mod order;
mod pacing;
mod roster;
mod websocket;
