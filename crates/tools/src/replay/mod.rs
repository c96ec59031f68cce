//! `thinwire replay`: verifies a recording, or plays it in a browser.

mod verify;
mod watch;

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use indicatif::HumanCount;
use thinwire_recording::{MovementReader, Reader, Subject};
use thinwire_rollback::Declaration;
use thinwire_script::Game;

use self::verify::{Verified, verify};
use crate::runtime::block_on;

/// The arguments of `thinwire replay`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A recording, from the folder `recordings` in the server's data
    file: PathBuf,

    /// Print an address at which a browser plays it, and serve that until Ctrl-C
    #[arg(long)]
    watch: bool,

    /// The folder of a rollback game, whose own page then draws it. The examples need none
    #[arg(long, value_name = "DIR", requires = "watch")]
    game: Option<PathBuf>,

    /// The port on 127.0.0.1 to serve it on, instead of any that is free
    #[arg(long, requires = "watch")]
    port: Option<u16>,
}

/// Fails if the file is damaged, or if replaying it does not reproduce its state hashes.
pub fn run(args: Args) -> Result<()> {
    let about = || format!("cannot replay {}", args.file.display());
    let reader = Reader::open(&args.file).with_context(about)?;
    if args.watch {
        let recording = watch::BrowserRecording::read(reader).with_context(about)?;
        return block_on(watch::serve(recording, args.game, args.port.unwrap_or(0)));
    }
    let title = format!("Room {:?} of {:?}", reader.header.room, reader.header.subject.game());
    let (summary, reader) = summarize(reader).with_context(about)?;
    if reader.is_cut() {
        eprintln!("warning: the recording is cut short, or is still being written");
    }
    Ok(writeln!(io::stdout(), "{title}: {summary}.")?)
}

fn summarize(mut reader: Reader) -> Result<(String, Reader)> {
    let Subject::Rollback { declaration, source, .. } = &reader.header.subject else {
        return summarize_movement(MovementReader::new(reader)?);
    };
    let source = source.as_deref().context(RULES_IN_RUST)?;
    let game = Game::from_server(source, Declaration::from_server(declaration)?)?;
    let Verified { frames, hashes, players } = verify(&mut reader, &game)?;
    let duration = duration(frames / u64::from(game.declaration().frame_rate));
    let hash_summary = match hashes {
        0 => "It ends before its first hash".into(),
        _ => format!("Hashes: {}, and all match", HumanCount(hashes)),
    };
    Ok((
        format!("{duration}, {} frames, players: {players}. {hash_summary}", HumanCount(frames)),
        reader,
    ))
}

const RULES_IN_RUST: &str = "its game's rules are in Rust, so the recording does not hold them";

fn summarize_movement(mut movement: MovementReader) -> Result<(String, Reader)> {
    let (mut players, mut batches, mut first, mut last) = (HashSet::new(), 0, u64::MAX, 0);
    while let Some(moved) = movement.batch()? {
        players.insert(moved.user_id);
        (batches, first, last) = (batches + 1, first.min(moved.t), last.max(moved.t));
    }
    let (duration, batches) = (duration(last.saturating_sub(first) / 1000), HumanCount(batches));
    let players = players.len();
    let summary =
        format!("{duration}, {batches} batches, players: {players}. Movement has no hashes");
    Ok((summary, movement.reader))
}

fn duration(seconds: u64) -> String {
    format!("{} min {} s", seconds / 60, seconds % 60)
}
