//! How connections end.

use std::{fmt, io};

use thinwire_rooms::Close;

/// Why a connection ended.
#[derive(Debug)]
pub enum Disconnect {
    /// The server closed it.
    ByServer(Close),
    /// The client closed it, with this code.
    ByClient(Option<u16>),
    /// The socket failed.
    Lost(io::ErrorKind),
}

impl From<Close> for Disconnect {
    fn from(close: Close) -> Self {
        Self::ByServer(close)
    }
}

impl fmt::Display for Disconnect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::ByServer(close) => write!(f, "closed by the server: {close}"),
            Self::ByClient(code) => write!(f, "closed by the client ({})", code.unwrap_or(1005)),
            Self::Lost(kind) => write!(f, "connection lost: {kind}"),
        }
    }
}
