//! Reads a recording, one entry at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::format::{MAX_LINE_BYTES, VERSION};
use crate::{Entry, Header};

/// How every zstd file starts, and so every recording.
pub const MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

const NOT_A_RECORDING: &str = "it is not a Thinwire recording";

/// Reads a recording from its start.
pub struct Reader {
    /// Its first line.
    pub header: Header,
    lines: Lines,
}

impl Reader {
    /// Opens a file, and reads its header.
    pub fn open(path: &Path) -> Result<Self> {
        Self::new(File::open(path)?)
    }

    /// Reads the header from any source.
    pub fn new(input: impl Read + Send + 'static) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            #[serde(rename = "thinwireRecording")]
            version: u64,
        }

        let input: Box<dyn Read + Send> = Box::new(zstd::Decoder::new(input)?);
        let mut lines =
            Lines { input: BufReader::new(input), line: Vec::new(), number: 0, is_cut: false };
        let first =
            lines.next().context(NOT_A_RECORDING)?.context("it ends before its first line does")?;
        let Versioned { version } = serde_json::from_slice(first).ok().context(NOT_A_RECORDING)?;
        ensure!(
            version <= VERSION.into(),
            "a newer Thinwire wrote it (version {version}; this one reads up to {VERSION}). Upgrade Thinwire"
        );
        Ok(Self {
            header: serde_json::from_slice(first).context("its first line is damaged")?,
            lines,
        })
    }

    /// The next entry, or none at the end of what can be read.
    pub fn entry(&mut self) -> Result<Option<Entry>> {
        let mut parse =
            || Ok::<_, anyhow::Error>(self.lines.next()?.map(serde_json::from_slice).transpose()?);
        parse().with_context(|| format!("line {} is damaged", self.lines.number))
    }

    /// Whether the end that was reached came early: the server crashed, ran out of room, or is
    /// still writing.
    pub fn is_cut(&self) -> bool {
        self.lines.is_cut
    }
}

struct Lines {
    input: BufReader<Box<dyn Read + Send>>,
    line: Vec<u8>,
    number: u64,
    is_cut: bool,
}

impl Lines {
    fn next(&mut self) -> Result<Option<&[u8]>> {
        self.line.clear();
        self.number += 1;
        match self.input.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut self.line)
        {
            Ok(0) => Ok(None),
            Ok(1..=MAX_LINE_BYTES) => Ok(Some(&self.line)),
            Ok(_) => bail!("a line is longer than 16 MiB"),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                self.is_cut = true;
                Ok(None)
            }
            Err(error) => Err(error.into()),
        }
    }
}
