//! Starts a recording for each room.

use std::path::Path;
use std::time::SystemTime;

use thinwire_native::GameSpec;

use crate::folder::{CappedFolder, EXTENSION};
use crate::format::VERSION;
use crate::{Header, Recorder, Subject};

/// Where a server records its rooms. Clones share it.
#[derive(Clone)]
pub struct Recordings(CappedFolder);

impl Recordings {
    /// Records into a data folder, and keeps all recordings there within `max_bytes`.
    pub fn new(data: &Path, max_bytes: u64) -> Self {
        Self(CappedFolder::new(data, max_bytes))
    }

    /// Starts the recording of a rollback or relay room.
    pub fn native(&self, code: &str, game: &GameSpec) -> Recorder {
        self.start(code, Subject::native(game))
    }

    /// Starts the recording of a Noita room.
    pub fn noita(&self, room_id: &str) -> Recorder {
        self.start(room_id, Subject::Noita)
    }

    fn start(&self, room: &str, subject: Subject) -> Recorder {
        let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        let plain = |text: &str| -> String {
            text.chars().take(64).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
        };
        let name = format!("{}-{}-{started}{EXTENSION}", plain(subject.game()), plain(room));
        let file = self.0.file(name);
        Recorder::start(Header { version: VERSION, room: room.into(), started, subject }, file)
    }
}
