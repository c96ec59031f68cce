//! The command line. Each subcommand has a module with its `Args` and its `run`, here or in
//! `thinwire_tools`.

mod backup;
mod dev;
mod flags;
mod help;
mod import;
mod log;
mod migrate;
mod new;
mod noita;
mod sdk;
mod serve;
mod token;
mod user;

use std::io::{IsTerminal, stderr, stdin};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use thinwire_tools::{analyze, block_on, check, load, replay};

/// A multiplayer game server that sends as few packets and bytes as a game allows.
#[derive(Parser)]
#[command(name = "thinwire", version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server. `thinwire serve --help` lists its settings
    Serve,
    /// Host Noita Together for friends, or point the app at a server
    #[command(subcommand)]
    Noita(noita::Command),
    /// Write a small game to start from
    New(new::Args),
    /// Serve a game while you work on it, with several players side by side
    Dev(dev::Args),
    /// Write the JavaScript SDK as an npm package, or update it
    Sdk(sdk::Args),
    /// Print an access token for a user of any name
    Token(token::Args),
    /// Back up the database, even while a server is running
    Backup(backup::Args),
    /// Manage accounts
    User(user::Args),
    /// Import the users and worlds that an okayworld server saved
    Import(import::Args),
    /// Copy a single node's data folder into a cluster
    Migrate,
    /// Test that a game's rules give every player the same state
    Check(check::Args),
    /// Verify a recording, or play it in a browser
    Replay(replay::Args),
    /// Compare the sizes of recorded movement in each coding
    Analyze(analyze::Args),
    /// Fill a server with simulated players, and check all that they receive
    Load(load::Args),
}

/// The commands that take every setting, and those that only need to find the store or the secret.
const SERVING: [&str; 3] = ["serve", "dev", "noita host"];
const USING_THE_STORE: [&str; 6] = ["token", "user", "import", "backup", "load", "migrate"];

const COMMAND_STACK_BYTES: usize = 8 << 20;

/// Runs the `thinwire` command. It is no part of the library's API.
pub fn main() -> ExitCode {
    match run_on_large_stack() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            keep_window_open();
            ExitCode::FAILURE
        }
    }
}

/// Commands run games, and QuickJS may use 1 MiB of stack. On Windows that is all that the main
/// thread has, so every command gets a thread with the 8 MiB that are usual elsewhere.
fn run_on_large_stack() -> Result<()> {
    let thread = std::thread::Builder::new().name("command".into()).stack_size(COMMAND_STACK_BYTES);
    let thread = thread.spawn(run).context("cannot start a thread")?;
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// A double click on Windows starts the program with no arguments, in a window that closes when
/// the program ends. An error in it would be gone before anyone could read it.
fn keep_window_open() {
    let is_console = stdin().is_terminal() && stderr().is_terminal();
    if cfg!(windows) && is_console && std::env::args_os().len() == 1 {
        eprintln!("Press Enter to close.");
        let _ = stdin().read_line(&mut String::new());
    }
}

fn run() -> Result<()> {
    let command = flags::for_one_job(Cli::command(), &[], &[]);
    let command = help::by_reader(command).mut_subcommands(|command| match command.get_name() {
        "serve" => flags::for_serving(command),
        "dev" => flags::for_one_job(command, dev::SHOWN_SETTINGS, &[]),
        "noita" => command.mut_subcommand("host", noita::host::add_settings),
        name if USING_THE_STORE.contains(&name) => flags::for_the_store(command),
        _ => command,
    });
    let matches = command.get_matches();
    flags::check_placement(&matches, &SERVING)?;
    let sources = || flags::sources(&matches);
    match Cli::from_arg_matches(&matches)?.command.unwrap_or(Command::Serve) {
        Command::Serve => serve::run(&sources()?),
        Command::Noita(command) => noita::run(command, sources),
        Command::New(args) => new::run(args),
        Command::Dev(args) => dev::run(args, &sources()?),
        Command::Sdk(args) => sdk::run(args),
        Command::Backup(args) => backup::run(args, &sources()?),
        Command::Token(args) => token::run(args, &sources()?),
        Command::User(args) => user::run(args, &sources()?),
        Command::Import(args) => import::run(args, &sources()?),
        Command::Migrate => migrate::run(&sources()?),
        Command::Check(args) => check::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Analyze(args) => analyze::run(args),
        Command::Load(args) => load::run(args, &sources()?),
    }
}

/// Whoever reads our output has had enough, as `head` does.
fn is_broken_pipe(error: &anyhow::Error) -> bool {
    let outermost = error.chain().next().and_then(|cause| cause.downcast_ref::<std::io::Error>());
    outermost.is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
}
