//! `thinwire new`: writes a small game that can be played at once.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to make. Its name is the game's
    #[arg(value_name = "NAME")]
    folder: PathBuf,
    /// Write a relay game, in which each page moves its own player, and not a rollback game
    #[arg(long)]
    relay: bool,
}

/// A file's name and text.
type Template = (&'static str, &'static str);

const ROLLBACK: &[Template] = &[
    ("game.js", include_str!("../../templates/rollback/game.js")),
    ("page.js", include_str!("../../templates/rollback/page.js")),
    ("thinwire-smooth.d.ts", thinwire_sdk::THINWIRE_SMOOTH_D_TS),
];
const RELAY: &[Template] = &[
    ("game.js", include_str!("../../templates/relay/game.js")),
    ("page.js", include_str!("../../templates/relay/page.js")),
];
const EITHER: [Template; 5] = [
    ("index.html", include_str!("../../templates/index.html")),
    ("page.css", include_str!("../../templates/page.css")),
    ("jsconfig.json", include_str!("../../templates/jsconfig.json")),
    ("thinwire.d.ts", thinwire_sdk::THINWIRE_D_TS),
    ("thinwire-ui.d.ts", thinwire_sdk::THINWIRE_UI_D_TS),
];

pub fn run(Args { folder, relay }: Args) -> Result<()> {
    let shown = folder.display().to_string();
    ensure!(
        folder.file_name().is_none_or(|name| !name.as_encoded_bytes().starts_with(b".")),
        "{shown} would be a hidden folder, which --games passes over"
    );
    let files = if relay { RELAY } else { ROLLBACK }.iter().copied().chain(EITHER);
    let files: Vec<_> = files.map(|(name, text)| (folder.join(name), text)).collect();
    for (file, _) in &files {
        ensure!(file.symlink_metadata().is_err(), "{} exists already", file.display());
    }
    fs::create_dir_all(&folder).with_context(|| format!("cannot make the folder {shown}"))?;
    for (file, text) in files {
        fs::write(&file, text).with_context(|| format!("cannot write {}", file.display()))?;
    }
    let is_plain = shown.chars().all(|it| it.is_alphanumeric() || "-_./\\".contains(it));
    let argument = if is_plain { shown.clone() } else { format!("{shown:?}") };
    let first = if relay { "declares what travels" } else { "has the rules" };
    Ok(writeln!(
        std::io::stdout(),
        "Made {shown}: game.js {first}, and page.js takes the keys and draws.\nPlay it with the arrow keys:\n\n    \
         thinwire dev {argument}"
    )?)
}
