//! A WebTransport [`Session`] that carries only datagrams, and QUIC's settings for one. The server
//! and the Rust client share it, and each makes its own handshake.
//!
//! This crate is a part of Thinwire, and its API may change with any release.

use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use wtransport::Connection;
use wtransport::quinn::{TransportConfig, VarInt};

/// The bytes that may wait for congestion control. Beyond that the oldest datagrams are dropped.
const SEND_BUFFER_BYTES: usize = 16 << 10;

/// The size of each receive buffer: one for datagrams, and one for HTTP/3's own streams.
const RECEIVE_BUFFER_BYTES: u32 = 16 << 10;

/// How long a handshake or a session may be silent. A seated client pings every two seconds.
const IDLE_TIMEOUT_MS: u32 = 10_000;

/// QUIC's settings, for either end.
pub fn transport_config() -> TransportConfig {
    let mut config = TransportConfig::default();
    config
        // One bidirectional stream is for the session's request. HTTP/3 needs three unidirectional
        // ones, and browsers add a few.
        .max_concurrent_bidi_streams(1_u32.into())
        .max_concurrent_uni_streams(8_u32.into())
        .receive_window(RECEIVE_BUFFER_BYTES.into())
        .datagram_receive_buffer_size(Some(RECEIVE_BUFFER_BYTES as usize))
        .datagram_send_buffer_size(SEND_BUFFER_BYTES)
        // No datagram needs more than the smallest MTU.
        .mtu_discovery_config(None)
        // With the default, a lost packet of the handshake costs a second.
        .initial_rtt(Duration::from_millis(100))
        .max_idle_timeout(Some(VarInt::from_u32(IDLE_TIMEOUT_MS).into()));
    config
}

/// An open session, which closes when it is dropped.
pub struct Session {
    connection: Connection,
    incoming: BoxStream<'static, Bytes>,
    /// The send buffer's free space when it is empty, which is a little under its size.
    empty_space: usize,
}

impl Session {
    /// Takes a connection that has sent no datagram.
    pub fn new(connection: Connection) -> Self {
        let incoming = stream::unfold(connection.clone(), async |connection| {
            Some((connection.receive_datagram().await.ok()?.payload(), connection))
        });
        let empty_space = connection.quic_connection().datagram_send_buffer_space();
        Self { connection, incoming: incoming.fuse().boxed(), empty_space }
    }

    /// Whether earlier datagrams are still queued. Unless they were sent just now, congestion
    /// control is holding them back.
    pub fn is_congested(&self) -> bool {
        self.connection.quic_connection().datagram_send_buffer_space() < self.empty_space
    }

    /// Queues a datagram. One that cannot be sent is as good as lost.
    pub fn send(&self, datagram: &[u8]) {
        let _ = self.connection.send_datagram(datagram);
    }

    /// The next datagram, or none once the session has ended.
    pub fn poll_datagram(&mut self, cx: &mut Context) -> Poll<Option<Bytes>> {
        self.incoming.poll_next_unpin(cx)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.connection.close(0_u32.into(), b"");
    }
}
