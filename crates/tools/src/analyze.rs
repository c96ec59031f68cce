//! `thinwire analyze`: the size and the rounding error of recorded movement in each coding.

use std::f64::consts::{PI, TAU};
use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use indicatif::HumanCount;
use prost::Message;
use prost::encoding::encoded_len_varint;
use serde::Serialize;
use thinwire_motion::Schema;
use thinwire_motion::compact::{Coder, Frame};
use thinwire_motion::dense::{self, Update};

use crate::trace::{MovementLine, TraceReader};

/// A batch travels once to the server, and once to each of 90 players.
const COPIES_AT_90: u64 = 91;

/// The arguments of `thinwire analyze`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Lines of {"frames": [...]}, plain or gzipped, or a recording; - reads standard input
    #[arg(value_name = "FILE", default_value = "-")]
    file: PathBuf,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

/// Reads the whole trace and prints the result.
pub fn run(args: Args) -> Result<()> {
    ensure!(
        args.file != Path::new("-") || !io::stdin().is_terminal(),
        "name a FILE, or pipe one in"
    );
    let report = analyze(TraceReader::open(&args.file)?)?;
    let text = if args.json { serde_json::to_string(&report)? } else { report.to_string() };
    Ok(writeln!(io::stdout(), "{text}")?)
}

fn analyze(mut trace: TraceReader) -> Result<SizeReport> {
    let (schema, mut report) = (Frame::schema(), SizeReport::default());
    let (mut any_line, mut any_frames) = (false, false);
    while let Some(MovementLine { frames }) = trace.read()? {
        (any_line, any_frames) = (true, any_frames || frames.is_some());
        if let Some(frames) = frames.filter(|frames| !frames.is_empty()) {
            report.add(&schema, &frames).map_err(|error| trace.error(error))?;
        }
    }
    if any_line && !any_frames {
        eprintln!("warning: no line has the key \"frames\", so this is not a trace of movement");
    }
    report.old_size_at_90 = report.old_size * COPIES_AT_90;
    report.new_size_at_90 = report.new_size * COPIES_AT_90;
    report.pct_at_90 = percent(report.new_size, report.old_size);
    Ok(report)
}

/// Sizes are in bytes. "Old" is `OldClientPlayerMove`, and "new" is `CompactPlayerFrames`.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct SizeReport {
    batches: u64,
    frames: u64,
    old_size: u64,
    new_size: u64,
    old_size_at_90: u64,
    new_size_at_90: u64,
    pct_at_90: f64,
    max_error: MaxError,
    dense_size: u64,
    dense_max_error: MaxError,
}

impl SizeReport {
    fn add(&mut self, schema: &Schema, frames: &[Frame]) -> Result<()> {
        self.batches += 1;
        self.frames += frames.len() as u64;
        self.old_size += frames.iter().map(old_frame_bytes).sum::<usize>() as u64;

        let compact = Coder::default().encode(frames)?;
        self.new_size += compact.encoded_len() as u64;
        for (sent, got) in frames.iter().zip(Coder::default().decode(&compact)?) {
            self.max_error.add(got.x - sent.x, got.y - sent.y, got.arm_r - sent.arm_r);
        }

        let mut bytes = Vec::new();
        let values: Vec<f64> = frames.iter().flat_map(Frame::values).collect();
        dense::encode(schema, &values, &mut bytes)?;
        self.dense_size += bytes.len() as u64;
        let (Update::Frames(decoded), _) = dense::decode(schema, &bytes)? else {
            bail!("a batch decoded as a bare position");
        };
        for (sent, got) in frames.iter().zip(decoded.chunks(schema.channels().len())) {
            let turn = (got[2] - sent.arm_r + PI).rem_euclid(TAU) - PI;
            self.dense_max_error.add(got[0] - sent.x, got[1] - sent.y, turn);
        }
        Ok(())
    }
}

impl fmt::Display for SizeReport {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (frames, batches) = (HumanCount(self.frames), HumanCount(self.batches));
        writeln!(out, "{frames} frames in {batches} batches\n")?;
        writeln!(
            out,
            "{:8}{:>15}{:>20}{:>9}   largest error",
            "", "bytes", "at 90 players", "of old"
        )?;
        let rows = [
            ("old", self.old_size, String::new()),
            ("compact", self.new_size, self.max_error.to_string()),
            ("dense", self.dense_size, self.dense_max_error.to_string()),
        ];
        for (coding, size, error) in rows {
            let [bytes, at_90] = [size, size * COPIES_AT_90].map(|n| HumanCount(n).to_string());
            let share = percent(size, self.old_size);
            writeln!(out, "{coding:8}{bytes:>15}{at_90:>20}{share:>8.2}%{error}")?;
        }
        write!(out, "\nDense takes {:.2}% of compact.", percent(self.dense_size, self.new_size))
    }
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct MaxError {
    x: f64,
    y: f64,
    arm_r: f64,
}

impl MaxError {
    fn add(&mut self, x: f64, y: f64, arm_r: f64) {
        self.x = self.x.max(x.abs());
        self.y = self.y.max(y.abs());
        self.arm_r = self.arm_r.max(arm_r.abs());
    }
}

impl fmt::Display for MaxError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "   x {:.4}, y {:.4}, armR {:.4}", self.x, self.y, self.arm_r)
    }
}

/// The size of one `PlayerFrame` in an `OldClientPlayerMove`. Noita Together's protobuf library
/// also writes fields that are zero.
fn old_frame_bytes(frame: &Frame) -> usize {
    const TAG_AND_LENGTH: usize = 2;
    const FIVE_FLOATS: usize = 5 * (1 + size_of::<f32>());
    let integer = |value: i32| 1 + encoded_len_varint(i64::from(value) as u64);
    TAG_AND_LENGTH + FIVE_FLOATS + integer(frame.anim) + integer(frame.held)
}

/// A share in percent, to two decimals. Zero out of zero is 0%.
fn percent(part: u64, whole: u64) -> f64 {
    (10_000.0 * part as f64 / whole.max(1) as f64).round() / 100.0
}
