//! Finds a browser of the Chromium family, on any system.

use std::env::consts::EXE_SUFFIX;
use std::env::{split_paths, var_os};
use std::path::PathBuf;

use anyhow::{Context, Result};

const ON_PATH: [&str; 8] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "microsoft-edge",
    "microsoft-edge-stable",
    "msedge",
];

/// Each may be installed for all users or for one, and Edge is under the 32-bit programs.
const WINDOWS_FOLDERS: [&str; 3] = ["ProgramFiles", "ProgramFiles(x86)", "LOCALAPPDATA"];
const WINDOWS_PROGRAMS: [&str; 3] = [
    r"Google\Chrome\Application\chrome.exe",
    r"Chromium\Application\chrome.exe",
    r"Microsoft\Edge\Application\msedge.exe",
];

const MACOS_BUNDLES: [&str; 3] = ["Google Chrome.app", "Chromium.app", "Microsoft Edge.app"];

/// The program that was named, or else the first browser that is installed.
pub fn find(named: Option<PathBuf>) -> Result<PathBuf> {
    let installed = || candidates().into_iter().map(program_of).find(|it| it.is_file());
    (named.map(program_of).or_else(installed))
        .context("found no Chromium, Chrome or Edge. Install one, or name it: --browser=PROGRAM")
}

fn candidates() -> Vec<PathBuf> {
    let mut found: Vec<_> = split_paths(&var_os("PATH").unwrap_or_default())
        .flat_map(|folder| ON_PATH.map(|name| folder.join(format!("{name}{EXE_SUFFIX}"))))
        .collect();
    if cfg!(windows) {
        for program in WINDOWS_PROGRAMS {
            let folders = WINDOWS_FOLDERS.into_iter().filter_map(var_os);
            found.extend(folders.map(|folder| PathBuf::from(folder).join(program)));
        }
    } else {
        for root in [Some("/".into()), std::env::home_dir()].into_iter().flatten() {
            found.extend(MACOS_BUNDLES.map(|bundle| root.join("Applications").join(bundle)));
        }
    }
    found
}

/// An app on macOS is a folder, whose program has the same name.
fn program_of(path: PathBuf) -> PathBuf {
    match (path.file_stem(), path.extension()) {
        (Some(name), Some(extension)) if extension == "app" && path.is_dir() => {
            path.join("Contents/MacOS").join(name)
        }
        _ => path,
    }
}
