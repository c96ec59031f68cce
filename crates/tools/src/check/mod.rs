//! `thinwire check`: finds out whether a game's rules give every player the same state.

mod bot_players;
mod browser;
mod find_browser;
mod idle_commands;
mod messages;
mod plan;
mod portability;
mod random_players;
mod report;
mod saved_data;
mod sync_test;

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use thinwire_catalog::{RULES_FILE, read_source};
use thinwire_native::{GameSpec, GameText};
use thinwire_rollback::{Frame, Play};
use thinwire_script::{Bot, Diagnostics, Game, MapLocation, Place, Printer, printable};

use self::bot_players::BotFailure;
use self::browser::FrameLog;
use self::idle_commands::IdleCommands;
use self::plan::RoomPlan;
use self::portability::Portability;
use self::saved_data::SavedData;
use self::sync_test::{GameUnderTest, SyncTest, SyncTestStats};

const MAX_EXPONENT_WARNINGS: usize = 20;

/// The arguments of `thinwire check`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The game's folder
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,

    /// How many frames to play in each room
    #[arg(long, value_name = "N", default_value_t = 3000, value_parser = 1..=1_000_000)]
    frames: i64,

    /// Picks what the players do, and the room's random numbers
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u32,

    /// Also play the frames in Chromium, Chrome or Edge, and compare. Without a value it looks for one
    #[arg(long, value_name = "PROGRAM", num_args = 0..=1, require_equals = true)]
    browser: Option<Option<PathBuf>>,
}

/// Checks the game. If its states diverge, the error names the first frame and field that differ.
pub fn run(args: Args) -> Result<()> {
    // An error may quote what the rules threw.
    check(args).map_err(|error| match error.is::<io::Error>() {
        true => error,
        false => anyhow!(printable_error(&format!("{error:#}"))),
    })
}

fn printable_error(text: &str) -> String {
    text.split('\n').map(printable).collect::<Vec<_>>().join("\n")
}

fn check(args: Args) -> Result<()> {
    let file = match args.folder.is_file() {
        true => args.folder.clone(),
        false => args.folder.join(RULES_FILE),
    };
    let name = file.display().to_string();
    let text = read_source(&file).map_err(|problem| anyhow!("{name}: {problem}"))?;
    let source_map = MapLocation::find(&text, Some(&file))
        .and_then(|map| map.read().inspect_err(|problem| eprintln!("warning: {problem}")).ok());
    let diagnostics = Diagnostics { source_map, ..Diagnostics::default() };
    // The progress bar is drawn only on a terminal.
    let progress = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template("{bar:30} {percent}% {msg}")?)
        .with_finish(ProgressFinish::AndClear);
    let console = Some(print_above(&progress));
    let printing = load(&name, &text, Diagnostics { console, ..diagnostics.clone() })?;
    let (declaration, mut out) = (printing.declaration(), io::stdout());
    let Play::Rollback(rollback) = &declaration.play else {
        let summary = "is a relay game with a valid declaration. It has no rules to play";
        return Ok(writeln!(out, "{name} {summary}.")?);
    };
    let silent = load(&name, &text, diagnostics.clone())?;
    let browser = args.browser.map(find_browser::find).transpose()?;
    warn_of_source(&silent, &name, &diagnostics);

    let subject = GameUnderTest { printing: &printing, silent: &silent, declaration: rollback };
    let samples = silent.features().options.samples();
    let mut first = RoomPlan {
        has_bots: Bot::start(&silent, args.seed)?.is_some(),
        max_players: declaration.max_players,
        frames: args.frames as Frame,
        seed: args.seed,
        options: samples[0].clone(),
        saved: SavedData::default(),
    };
    if let Some(failure) = failure_as_helper(&subject, &first) {
        eprintln!(
            "warning: the rules call `bot` themselves, and it cannot steer a player, so only random \
             players play: {}",
            printable(&failure.to_string())
        );
        first.has_bots = false;
    }
    let mut idle = IdleCommands::new(rollback);
    let mut log = browser.is_some().then(|| FrameLog::new(&text));
    let mut portability = Portability::new(print_above(&progress));
    let rooms = play_all(plan::plan(first, &samples[1..]), &progress, |plan| {
        play(&subject, plan, &mut idle, &mut portability, log.as_mut(), &progress)
    })?;
    progress.finish_and_clear();
    // Ignore a write error here, so that the remaining checks still run.
    let _ = report::print(&rooms, &idle, declaration.frame_rate, &mut out);
    if let Some((program, log)) = browser.zip(log) {
        let subject = GameUnderTest { printing: &silent, ..subject };
        let plans: Vec<_> = rooms.into_iter().map(|(plan, _)| plan).collect();
        let frames = plans.iter().map(|plan| plan.frames).sum();
        let name = browser::compare(&program, log, &subject, &plans, (&name, &diagnostics))?;
        writeln!(out, "{name} agrees on all {} frames.", HumanCount(frames))?;
    }
    Ok(writeln!(out, "{name} passes.")?)
}

/// A game of release 4c872d6 may have a method named `bot` for its own use. That is likely if the
/// rules call it, and it fails the first time that it is asked to steer a player.
fn failure_as_helper(subject: &GameUnderTest, plan: &RoomPlan) -> Option<BotFailure> {
    if !plan.has_bots || !subject.silent.source().contains(".bot(") {
        return None;
    }
    let quiet = GameUnderTest { printing: subject.silent, ..*subject };
    // Players join on the first frame, and are steered on the second.
    let test = SyncTest::start(&quiet, &RoomPlan { frames: 2, ..plan.clone() }).ok()?;
    test.run(&mut IdleCommands::new(subject.declaration), |_, _| Ok(())).err()?.downcast().ok()
}

/// Plays the rooms in turn. Each starts with what the game saved in those before.
fn play_all(
    mut plans: Vec<RoomPlan>,
    progress: &ProgressBar,
    mut play: impl FnMut(&RoomPlan) -> Result<SyncTestStats>,
) -> Result<Vec<(RoomPlan, SyncTestStats)>> {
    let mut rooms: Vec<(RoomPlan, SyncTestStats)> = Vec::new();
    while let Some(plan) = plans.get(rooms.len()) {
        let saved = rooms.last().map(|(_, stats)| stats.saved.clone()).unwrap_or_default();
        let plan = RoomPlan { saved, ..plan.clone() };
        progress.set_length(plans.iter().map(|plan| plan.frames).sum());
        progress.set_message(printable(&plan.describe()));
        let stats = play(&plan).map_err(|error| plan.add_room_context(error, &plans))?;
        // If the first room saved data, test returning players in an extra room, unless a room with
        // other options will do that anyway.
        let is_like_first = |it: &&RoomPlan| it.has_bots == plan.has_bots;
        if rooms.is_empty()
            && !stats.saved.is_empty()
            && plans.iter().filter(is_like_first).count() == 1
        {
            plans.insert(1, RoomPlan { seed: !plan.seed, ..plan.clone() });
        }
        rooms.push((plan, stats));
    }
    Ok(rooms)
}

fn play(
    subject: &GameUnderTest,
    plan: &RoomPlan,
    idle: &mut IdleCommands,
    portability: &mut Portability,
    mut log: Option<&mut FrameLog>,
    progress: &ProgressBar,
) -> Result<SyncTestStats> {
    let test = SyncTest::start(subject, plan)?;
    if let Some(log) = &mut log {
        log.add_room(test.state());
    }
    portability.start_room(subject.silent, plan.seed, test.state());
    test.run(idle, |step, server| {
        progress.inc(1);
        portability.follow(step, server)?;
        log.as_mut().map_or(Ok(()), |log| log.add_frame(step, server))
    })
    .inspect(|_| portability.pass_room())
}

/// Prints to standard error, and keeps the progress bar below that.
fn print_above(progress: &ProgressBar) -> Printer {
    let progress = progress.clone();
    Arc::new(move |line| drop(progress.suspend(|| writeln!(io::stderr(), "{line}"))))
}

/// Loads a game.js, and checks all that a server would before it offered the game.
fn load(name: &str, text: &str, diagnostics: Diagnostics) -> Result<Game> {
    let game = Game::load_traced(name, text, diagnostics)?;
    let declaration = game.declaration_json().into();
    GameSpec::new(GameText { name: String::new(), declaration, source: None })
        .with_context(|| name.to_owned())?;
    Ok(game)
}

/// Warns of what engines compute differently, and the sandbox cannot replace.
fn warn_of_source(game: &Game, file: &str, diagnostics: &Diagnostics) {
    let warn = |line: u32, found: &str, advice: &str| {
        let text = game.source().lines().nth(line as usize - 1).unwrap_or_default();
        let place = Place::in_line(file, line, text, text.find(found).unwrap_or(0));
        let Place { file, line, .. } = diagnostics.original(place);
        eprintln!("warning: {}:{line}: {advice}", printable(&file));
    };
    let exponents = std::iter::successors(game.next_exponent(0), |&line| game.next_exponent(line));
    for line in exponents.take(MAX_EXPONENT_WARNINGS) {
        warn(line, "**", "engines round `**` differently. Use Math.pow, or multiply");
    }
}
