//! Reads a trace: one JSON object a line, plain or gzipped, from a file or standard input. A relay
//! or Noita recording reads as a trace too.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use flate2::read::MultiGzDecoder;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use thinwire_motion::compact::Frame;
use thinwire_recording::{MovementReader, Reader};

/// The longest line, which bounds memory. A batch of 32 frames takes about 5 KiB.
const MAX_LINE_BYTES: usize = 1 << 20;

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// One line of a movement trace. Lines without `frames` are allowed, and carry no movement.
#[derive(Deserialize)]
pub struct MovementLine {
    pub frames: Option<Vec<Frame>>,
}

/// Reads a trace one line at a time.
pub struct TraceReader {
    name: String,
    input: Box<dyn BufRead + Send>,
    line: Vec<u8>,
    line_number: u64,
}

impl TraceReader {
    /// Opens a file, or standard input for `-`. The format is detected from the content.
    ///
    /// A progress bar shows on standard error, if that is a terminal, until the reader is dropped.
    pub fn open(path: &Path) -> Result<Self> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "standard input".into() } else { path.display().to_string() };
        let open = || -> Result<_> {
            if is_stdin {
                return decompress(progress_bar(None).wrap_read(io::stdin()));
            }
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            decompress(progress_bar(metadata.is_file().then_some(metadata.len())).wrap_read(file))
        };
        let input = open().with_context(|| format!("cannot read {name}"))?;
        Ok(Self { name, input, line: Vec::new(), line_number: 0 })
    }

    /// Parses the next line that is not blank, or returns `None` at the end.
    pub fn read<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        loop {
            self.line.clear();
            self.line_number += 1;
            let mut limited = self.input.by_ref().take(MAX_LINE_BYTES as u64 + 1);
            match limited.read_until(b'\n', &mut self.line) {
                Ok(0) => return Ok(None),
                Ok(1..=MAX_LINE_BYTES) => {}
                Ok(_) => return Err(self.error("the line is longer than 1 MiB")),
                Err(error) => return Err(self.error(error)),
            }
            // Concatenated files may have a byte order mark at the start of any line.
            let text = self.line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.line);
            match text.trim_ascii_start().first() {
                None => {}
                Some(b'{') => {
                    let parsed = serde_json::from_slice(text.trim_ascii_end());
                    return parsed.map(Some).map_err(|error| self.error(describe(&error)));
                }
                Some(0xfe | 0xff) => return Err(self.error("this is UTF-16; save it as UTF-8")),
                Some(_) => return Err(self.error("expected a JSON object")),
            }
        }
    }

    /// An error that names the file and the line last read.
    pub fn error(&self, problem: impl Display) -> anyhow::Error {
        anyhow!("{}, line {}: {problem}", self.name, self.line_number)
    }
}

fn decompress(mut input: impl Read + Send + 'static) -> Result<Box<dyn BufRead + Send>> {
    // A pipe may yield a single byte at first, so peeking at one buffer would not do.
    let mut magic = Vec::new();
    input.by_ref().take(thinwire_recording::MAGIC.len() as u64).read_to_end(&mut magic)?;
    let (is_gzip, is_recording) =
        (magic.starts_with(GZIP_MAGIC), magic == thinwire_recording::MAGIC);
    let whole = Cursor::new(magic).chain(input);
    Ok(if is_gzip {
        Box::new(BufReader::new(MultiGzDecoder::new(whole)))
    } else if is_recording {
        Box::new(BufReader::new(MovementReader::new(Reader::new(whole)?)?.into_trace()))
    } else {
        Box::new(BufReader::new(whole))
    })
}

fn progress_bar(total_bytes: Option<u64>) -> ProgressBar {
    let (bar, template) = match total_bytes {
        Some(total) => (ProgressBar::new(total), "{wide_bar} {bytes}/{total_bytes}, {eta} left"),
        None => (ProgressBar::new_spinner(), "{spinner} {bytes}, {bytes_per_sec}"),
    };
    let style = ProgressStyle::with_template(template).expect("both templates are well formed");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}

/// Formats a parse error without its line number, which is always 1: each line is parsed alone.
fn describe(error: &serde_json::Error) -> String {
    error.to_string().replace(" at line 1 column ", " at column ")
}
