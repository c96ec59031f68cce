//! `thinwire backup`: a copy of the store as it was at one moment, whether or not a server runs.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, OpenFlags};

use thinwire_server::config::{Config, Sources};
use thinwire_store::Sqlite;

#[derive(clap::Args)]
pub struct Args {
    /// The file to make, or a folder to make thinwire.db in. Nothing is overwritten
    target: PathBuf,
}

pub fn run(Args { mut target }: Args, sources: &Sources) -> Result<()> {
    let config = Config::new(sources)?;
    ensure!(
        config.cluster.is_none(),
        "a cluster keeps its data in NATS. See docs/server/cluster.md for its backups"
    );
    config.check_data_folder()?;
    let source = config.data_folder().join(Sqlite::FILE);
    eprintln!("Using the data folder {}", config.data_folder().display());
    if target.is_dir() || target.to_string_lossy().ends_with(std::path::is_separator) {
        target.push(Sqlite::FILE);
    }
    ensure!(!target.exists(), "{} exists already. Choose another name", target.display());
    let records = copy(&source, &target)
        .with_context(|| format!("cannot back up {} to {}", source.display(), target.display()))?;
    Ok(writeln!(std::io::stdout(), "Copied {records} records to {}", target.display())?)
}

/// The target appears only once it is whole and checked, and only its owner can read it.
fn copy(source: &Path, target: &Path) -> Result<i64> {
    let folder = std::path::absolute(target)?.parent().context("it has no folder")?.to_owned();
    std::fs::create_dir_all(&folder)?;
    let draft = tempfile::Builder::new().prefix(".thinwire-backup-").tempfile_in(&folder)?;
    let records = fill(source, draft.path())?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(target)?;
    #[cfg(unix)]
    std::fs::File::open(folder)?.sync_all()?;
    Ok(records)
}

/// The source is only read. Opening it as a store would migrate it under an older server.
fn fill(source: &Path, draft: &Path) -> Result<i64> {
    let from = Connection::open_with_flags(source, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    from.busy_timeout(Duration::from_secs(10))?;
    let mut to = Connection::open(draft)?;
    // One step is one read transaction, which the server's writes neither wait for nor restart.
    let step = Backup::new(&from, &mut to)?.step(-1)?;
    ensure!(step == StepResult::Done, "another program has locked the store");
    to.pragma_update(None, "journal_mode", "DELETE")?;
    let verdict: String = to.pragma_query_value(None, "integrity_check", |row| row.get(0))?;
    ensure!(verdict == "ok", "the store is damaged: {verdict}");
    Ok(to.query_row("SELECT count(*) FROM records", [], |row| row.get(0))?)
}
