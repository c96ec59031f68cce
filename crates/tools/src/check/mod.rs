//! `thinwire check`: finds out whether a game's rules give every player the same state.

mod browser;
mod random_players;
mod sync_test;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use indicatif::{HumanBytes, HumanCount};
use thinwire_native::{GameSpec, GameText};
use thinwire_rollback::{Frame, MAX_STATE_BYTES, Play, StateSize, TimelineConfig};
use thinwire_script::{Game, Limits};
use thinwire_server::games::{RULES_FILE, read_source};

use self::random_players::RandomPlayers;
use self::sync_test::{SyncTest, SyncTestStats};

const MAX_EXPONENT_WARNINGS: usize = 20;

/// The arguments of `thinwire check`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The game's folder
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,

    /// How many frames to play
    #[arg(long, value_name = "N", default_value_t = 3000, value_parser = 1..=1_000_000)]
    frames: i64,

    /// Picks what the players do, and the room's random numbers
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u32,

    /// Also play the frames in Chromium or Chrome, and compare. Without a value it looks for one
    #[arg(long, value_name = "PROGRAM", num_args = 0..=1, require_equals = true)]
    browser: Option<Option<PathBuf>>,
}

/// Checks the game. If its states diverge, the error names the first frame and field that differ.
pub fn run(args: Args) -> Result<()> {
    let file = match args.folder.is_file() {
        true => args.folder.clone(),
        false => args.folder.join(RULES_FILE),
    };
    let game = load(&file)?;
    let (declaration, mut out) = (game.declaration(), io::stdout());
    let Play::Rollback(rollback) = &declaration.play else {
        let summary = "is a relay game with a sound declaration. It has no rules to play";
        return Ok(writeln!(out, "{} {summary}.", file.display())?);
    };
    let browser = args.browser.map(browser::find).transpose()?;
    let exponents = std::iter::successors(game.next_exponent(0), |&line| game.next_exponent(line));
    for line in exponents.take(MAX_EXPONENT_WARNINGS) {
        let advice = "engines round `**` differently. Use Math.pow, or multiply";
        eprintln!("warning: {}:{line}: {advice}", file.display());
    }
    for (index, line) in game.source().lines().enumerate() {
        if let Some(name) = ["localeCompare", "toLocale"]
            .into_iter()
            .find(|name| line.contains(&format!(".{name}")))
        {
            eprintln!(
                "warning: {}:{}: {name} differs between engines and countries",
                file.display(),
                index + 1
            );
        }
    }

    let (players, frames) =
        (RandomPlayers::new(rollback, declaration.max_players, args.seed), args.frames as Frame);
    let stats = SyncTest::run(&game, players.clone(), args.seed, frames)?;
    if let Some(shared) = &stats.shared {
        eprintln!("warning: {shared}. Saving makes two of it, so the rules must never change it");
    }
    // Ignore a write error here, so that the remaining checks still run.
    let _ = print_stats(stats, declaration.frame_rate, &mut out);
    if let Some(program) = browser {
        let name = browser::compare(&program, &game, players, args.seed, frames)?;
        writeln!(out, "{name} agrees on all {} frames.", HumanCount(frames))?;
    }
    Ok(writeln!(out, "{} passes.", file.display())?)
}

/// Loads a game.js, and checks all that a server would before it offered the game.
fn load(file: &Path) -> Result<Game> {
    let name = file.display().to_string();
    let text = read_source(file).map_err(|problem| anyhow!("{name}: {problem}"))?;
    let game = Game::load(&name, &text, Limits::default())?;
    let declaration = game.declaration_json().into();
    GameSpec::new(GameText { name: String::new(), declaration, source: None }).context(name)?;
    Ok(game)
}

fn print_stats(mut stats: SyncTestStats, frame_rate: u32, out: &mut impl Write) -> io::Result<()> {
    stats.frame_times.sort();
    let SyncTestStats {
        joins,
        inputs,
        commands,
        rewinds,
        restores,
        most_players,
        ref frame_times,
        ..
    } = stats;
    let [frames, joins, inputs, commands, rewinds, restores] =
        [frame_times.len(), joins, inputs, commands, rewinds, restores]
            .map(|n| HumanCount(n as u64));
    writeln!(
        out,
        "Played {frames} frames with up to {most_players} players: {joins} joins, {inputs} input \
         changes and {commands} commands.\nEvery state was the same through {rewinds} rewinds and \
         {restores} restores in a fresh runtime."
    )?;
    if stats.rounds < frame_times.len() as u64 {
        let compared = HumanCount(stats.rounds);
        writeln!(
            out,
            "The state is large, so it was compared after only {compared} of the frames."
        )?;
    }
    let mean = frame_times.iter().sum::<Duration>() / frame_times.len() as u32;
    let share = mean.as_secs_f64() * f64::from(frame_rate);
    writeln!(
        out,
        "A frame takes {mean:.1?} on average and {:.1?} at the 99th percentile, so a room takes \
         {:.1}% of a core.\nThe largest state is {}, and the limit is {}.",
        frame_times[(frame_times.len() - 1) * 99 / 100],
        share * 100.0,
        HumanBytes(stats.largest_state_bytes as u64),
        StateSize(MAX_STATE_BYTES),
    )?;
    if share > 0.25 {
        let replayed = TimelineConfig::native(frame_rate).past_frames;
        eprintln!(
            "warning: the rules are slow. A room slows down if they fall behind, and a client runs \
             {replayed} frames or more for each event that it had not predicted"
        );
    }
    Ok(())
}
