//! Stands in for `thinwire-protocol` when `.ci/compatibility` compiles the release's client tests.
//!
//! That crate was never public API, but `handshake.rs` reads the server's `Close` message with it.

pub mod native {
    pub mod wire {
        use thinwire_client::Closing;

        const CLOSE: u8 = 0x02;

        pub enum ServerMessage {
            Close(Closing),
            Other,
        }

        impl ServerMessage {
            pub fn decode(bytes: &[u8]) -> serde_json::Result<Self> {
                match bytes {
                    [CLOSE, json @ ..] => serde_json::from_slice(json).map(Self::Close),
                    _ => Ok(Self::Other),
                }
            }
        }
    }
}
