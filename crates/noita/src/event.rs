//! What a room tells the operator's log.

/// Something that happened in a room.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Event {
    /// A run has started, with this many players connected.
    RunStarted(usize),
    /// The run has ended.
    RunEnded(RunEnd),
    /// The user with this name is the host now.
    HostChanged(String),
    /// The room has closed.
    Closed(RoomEnd),
}

/// Why a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunEnd {
    /// The host's game sent `RunOver`.
    RunOver,
    /// The host typed `/endrun`.
    Command,
    /// An admin ended it.
    Admin,
    /// A player died, under rules by which that ends everyone's game.
    Death,
    /// Everyone who played has won or died.
    AllFinished,
    /// Some players have won or died, and the others have left or have been away for the grace
    /// time.
    OthersAway,
    /// Its room closed.
    RoomClosed,
}

/// Why a room closed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RoomEnd {
    /// Its host deleted it.
    Deleted,
    /// Its host left, and no other could take the role.
    HostLeft,
    /// Its host's connection ended, and runs are not kept.
    HostDropped,
    /// An admin removed its host, and no other could take the role.
    HostKicked,
    /// An admin closed it.
    Admin,
    /// Nobody was connected for as long as it is kept.
    Expired,
    /// The server stops. A kept room is saved.
    ServerStopping,
}

impl RunEnd {
    /// The cause in words.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::RunOver => "the host's game is over",
            Self::Command => "the host typed /endrun",
            Self::Admin => "an admin ended it",
            Self::Death => "a player died",
            Self::AllFinished => "every player has won or died",
            Self::OthersAway => "those who have not won or died are away",
            Self::RoomClosed => "its room closed",
        }
    }
}

impl RoomEnd {
    /// The cause in words.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Deleted => "the host deleted it",
            Self::HostLeft => "the host left",
            Self::HostDropped => "the host lost their connection",
            Self::HostKicked => "an admin removed the host",
            Self::Admin => "an admin closed it",
            Self::Expired => "nobody came back to it",
            Self::ServerStopping => "the server is stopping",
        }
    }
}
