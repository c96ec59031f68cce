//! Delivery, membership and WebSocket framing, on a fake clock and with sockets in memory.

mod backpressure;
mod harness;
mod interest;
mod order;
mod pacing;
mod roster;
mod websocket;
