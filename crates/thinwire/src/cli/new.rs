//! `thinwire new`: writes a small game that can be played at once.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::sdk;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to make. Its name is the game's
    #[arg(value_name = "NAME")]
    folder: PathBuf,
    /// Write a relay game, in which each page moves its own player, and not a rollback game
    #[arg(long)]
    relay: bool,
    /// Write a rollback game as a TypeScript project, with Vite and a test
    #[arg(long, conflicts_with = "relay")]
    vite: bool,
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
const VITE: [Template; 11] = [
    (".gitignore", include_str!("../../templates/vite/gitignore")),
    ("index.html", include_str!("../../templates/vite/index.html")),
    ("package.json", include_str!("../../templates/vite/package.json")),
    ("tsconfig.json", include_str!("../../templates/vite/tsconfig.json")),
    ("vite.config.ts", include_str!("../../templates/vite/vite.config.ts")),
    ("src/game.ts", include_str!("../../templates/vite/src/game.ts")),
    ("src/game.test.ts", include_str!("../../templates/vite/src/game.test.ts")),
    ("src/page.css", include_str!("../../templates/page.css")),
    ("src/page.ts", include_str!("../../templates/vite/src/page.ts")),
    ("src/runner.ts", include_str!("../../templates/vite/src/runner.ts")),
    ("src/shared.ts", include_str!("../../templates/vite/src/shared.ts")),
];

pub fn run(Args { folder, relay, vite }: Args) -> Result<()> {
    let shown = folder.display().to_string();
    ensure!(
        folder.file_name().is_none_or(|name| !name.as_encoded_bytes().starts_with(b".")),
        "{shown} would be a hidden folder, which --games skips"
    );
    if let Some(problem) = folder.file_name().and_then(|it| windows_problem(&it.to_string_lossy()))
    {
        ensure!(!cfg!(windows), "{shown} cannot be a folder: {problem}. Choose another name");
        eprintln!("warning: {shown} cannot be copied to every system: {problem}");
    }
    let files = if vite { vite_project(&folder)? } else { plain_game(&folder, relay) };
    for (file, _) in &files {
        ensure!(file.symlink_metadata().is_err(), "{} exists already", file.display());
    }
    for (file, contents) in files {
        sdk::write_file(&file, &contents)?;
    }
    let is_plain = shown.chars().all(|it| it.is_alphanumeric() || "-_./\\".contains(it));
    let argument = match is_plain {
        true => shown.clone(),
        // A backslash escapes nothing in the shells of Windows.
        false if cfg!(windows) => format!("\"{shown}\""),
        false => format!("{shown:?}"),
    };
    let (rules, page, commands) = match vite {
        true => {
            let commands = format!("cd {argument}\n    npm install\n    npm run dev");
            ("src/game.ts", "src/page.ts", commands)
        }
        false => ("game.js", "page.js", format!("thinwire dev {argument}")),
    };
    let first = if relay { "declares what players send" } else { "has the rules" };
    Ok(writeln!(
        std::io::stdout(),
        "Made {shown}: {rules} {first}, and {page} takes the keys and draws.\nPlay it with the arrow keys:\n\n    \
         {commands}"
    )?)
}

/// Why Windows cannot have a folder of this name.
fn windows_problem(name: &str) -> Option<&'static str> {
    // A device keeps its meaning before any extension.
    let stem = name.split('.').next()?.trim_end().to_ascii_lowercase();
    let port = stem.strip_prefix("com").or(stem.strip_prefix("lpt"));
    if ["con", "prn", "aux", "nul", "conin$", "conout$"].contains(&&*stem)
        || port.is_some_and(|it| it.chars().count() == 1 && "123456789¹²³".contains(it))
    {
        Some("Windows keeps that name for a device")
    } else if name.ends_with(['.', ' ']) {
        Some("Windows drops a dot or a space from the end of a name")
    } else if name.contains(|it| it < ' ' || r#"<>:"\|?*"#.contains(it)) {
        Some(r#"Windows allows none of < > : " \ | ? * in a name, and no control character"#)
    } else {
        None
    }
}

fn plain_game(folder: &Path, relay: bool) -> Vec<(PathBuf, Vec<u8>)> {
    let files = if relay { RELAY } else { ROLLBACK }.iter().copied().chain(EITHER);
    files.map(|(file, text)| (folder.join(file), text.into())).collect()
}

fn vite_project(folder: &Path) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let absolute = std::path::absolute(folder)?;
    let name = absolute.file_name().unwrap_or_default().to_string_lossy();
    ensure!(
        !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it)),
        "with --vite a game's name has only ASCII letters, digits, - and _, and {name:?} does not"
    );
    let own = VITE.map(|(file, text)| (folder.join(file), text.replace("GAME_NAME", &name).into()));
    let package = thinwire_sdk::package()
        .map(|(file, contents)| (folder.join(sdk::USUAL_FOLDER).join(file), contents));
    Ok(own.into_iter().chain(package).collect())
}
