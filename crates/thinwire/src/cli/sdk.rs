//! `thinwire sdk`: writes the JavaScript SDK as an npm package, which no registry has.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// Where a project keeps the package.
pub const USUAL_FOLDER: &str = "vendor/thinwire";

#[derive(clap::Args)]
pub struct Args {
    /// The package's folder. An earlier version there is overwritten
    #[arg(value_name = "DIR", default_value = USUAL_FOLDER)]
    folder: PathBuf,
}

pub fn run(Args { folder }: Args) -> Result<()> {
    let shown = folder.display();
    let is_empty = folder.read_dir().map_or(true, |mut entries| entries.next().is_none());
    ensure!(
        is_empty || is_the_package(&folder),
        "{shown} has other files; give the package a folder of its own, such as {USUAL_FOLDER}"
    );
    // The manifest goes first, so that a second run can finish one that was cut short.
    let mut files: Vec<_> = thinwire_sdk::package().collect();
    files.sort_by_key(|(name, _)| name != "package.json");
    for (name, contents) in files {
        write_file(&folder.join(name), &contents)?;
    }
    let version = env!("CARGO_PKG_VERSION");
    Ok(writeln!(std::io::stdout(), "Wrote version {version} of the package thinwire to {shown}")?)
}

fn is_the_package(folder: &Path) -> bool {
    let manifest = fs::read(folder.join("package.json")).unwrap_or_default();
    let manifest: serde_json::Value = serde_json::from_slice(&manifest).unwrap_or_default();
    manifest["name"] == "thinwire" && manifest["types"] == "./thinwire.d.ts"
}

/// Writes a file, and makes the folders above it.
pub fn write_file(file: &Path, contents: &[u8]) -> Result<()> {
    if let Some(folder) = file.parent() {
        let shown = folder.display();
        fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {shown}"))?;
    }
    fs::write(file, contents).with_context(|| format!("cannot write {}", file.display()))
}
