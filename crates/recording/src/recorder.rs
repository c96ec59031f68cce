//! Writes one room's recording, without ever making the room wait.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::Mutex;
use thinwire_native::RecordingEntry;
use thinwire_noita::wire;
use tokio::sync::oneshot;
use tokio::task::{JoinHandle, spawn_blocking};
use zstd::Encoder;
use zstd::zstd_safe::CParameter;

use crate::folder::CappedFile;
use crate::format::MAX_LINE_BYTES;
use crate::{Entry, Header, write_line};

/// How often lines are written, and so how much a crash can lose.
const FLUSH_INTERVAL: Duration = Duration::from_secs(1);

/// The most that may wait for the disk. Beyond it the recording ends, since one with a gap would
/// replay wrongly.
const MAX_PENDING_BYTES: usize = MAX_LINE_BYTES;

/// A window of 64 KiB and tables to match. The defaults would hold megabytes for every room.
const COMPRESSION: [CParameter; 4] = [
    CParameter::WindowLog(16),
    CParameter::HashLog(13),
    CParameter::ChainLog(13),
    CParameter::ChecksumFlag(true),
];

/// Lines on their way to the file, or none once the recording has ended early.
type Pending = Arc<Mutex<Option<Vec<u8>>>>;

/// A room's handle to its recording. A room that records nothing leaves no file.
pub struct Recorder {
    pending: Pending,
    started: Instant,
    /// Dropping it ends the task.
    open: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

impl Recorder {
    pub(crate) fn start(header: Header, file: CappedFile) -> Self {
        let (pending, (open, closed)) =
            (Arc::new(Mutex::new(Some(Vec::new()))), oneshot::channel());
        let (name, shared) = (file.name.clone(), pending.clone());
        let task = tokio::spawn(async move {
            if let Err(error) = write_all(header, file, &shared, closed).await {
                *shared.lock() = None;
                tracing::warn!(%error, file = name, "a recording has ended early");
            }
        });
        Self { pending, started: Instant::now(), open, task }
    }

    /// Adds what a rollback or relay room gives.
    pub fn native(&self, record: RecordingEntry) {
        self.push(&record.into());
    }

    /// Adds the batch in one entry of a Noita room's `sPlayerMoves`.
    pub fn noita(&self, entry: &Bytes) {
        if let Ok(Some((_, batch))) = wire::choice(entry) {
            let t = self.started.elapsed().as_millis() as u64;
            self.push(&Entry::Move { t, batch: entry.slice_ref(batch) });
        }
    }

    /// Waits until all of it is in the file.
    pub async fn finish(self) {
        drop(self.open);
        let _ = self.task.await;
    }

    fn push(&self, entry: &Entry) {
        let mut pending = self.pending.lock();
        pending.take_if(|lines| {
            write_line(entry, lines);
            lines.len() > MAX_PENDING_BYTES
        });
    }
}

async fn write_all(
    header: Header,
    file: CappedFile,
    pending: &Pending,
    mut closed: oneshot::Receiver<()>,
) -> io::Result<()> {
    let mut writer = FileWriter { header, file, encoder: None };
    loop {
        let is_last = tokio::time::timeout(FLUSH_INTERVAL, &mut closed).await.is_ok();
        let lines = pending.lock().as_mut().map(std::mem::take);
        let lines =
            lines.ok_or_else(|| io::Error::other("over 16 MiB were waiting for the disk"))?;
        if is_last {
            return spawn_blocking(move || writer.write(&lines)?.finish()).await?;
        }
        if !lines.is_empty() {
            writer = spawn_blocking(move || writer.write(&lines)).await??;
        }
    }
}

struct FileWriter {
    header: Header,
    file: CappedFile,
    /// There is none until there is something to write.
    encoder: Option<Encoder<'static, Vec<u8>>>,
}

impl FileWriter {
    /// Ends the zstd block too, so that all written so far can be read whatever happens next.
    fn write(mut self, lines: &[u8]) -> io::Result<Self> {
        let encoder = match &mut self.encoder {
            _ if lines.is_empty() => return Ok(self),
            Some(encoder) => encoder,
            None => self.encoder.insert(begin(&self.header)?),
        };
        encoder.write_all(lines)?;
        encoder.flush()?;
        self.file.append(&std::mem::take(encoder.get_mut()))?;
        Ok(self)
    }

    fn finish(mut self) -> io::Result<()> {
        self.encoder.map_or(Ok(()), |encoder| self.file.append(&encoder.finish()?))
    }
}

fn begin(header: &Header) -> io::Result<Encoder<'static, Vec<u8>>> {
    let mut encoder = Encoder::new(Vec::new(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
    COMPRESSION.into_iter().try_for_each(|parameter| encoder.set_parameter(parameter))?;
    let mut line = Vec::new();
    write_line(header, &mut line);
    encoder.write_all(&line)?;
    Ok(encoder)
}
