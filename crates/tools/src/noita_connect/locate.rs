//! Finds the app's `app.asar`.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::files::backup_of;

const INSTALL_FOLDER: &str = "Noita Together";

const APPIMAGE_STEPS: &str = "The Linux app is an AppImage, which is read-only. Unpack it with \
    `./Noita-Together-*.AppImage --appimage-extract`, give the new folder squashfs-root to \
    --app, and start the app as squashfs-root/nt-app.";

/// The archive that `--app` leads to, or else the installed app's. It may be gone, if its backup
/// is still there.
pub fn archive(given: Option<&Path>) -> Result<PathBuf> {
    let archive = given.map_or_else(search, from_given)?;
    follow_link(std::path::absolute(archive)?)
}

fn search() -> Result<PathBuf> {
    let folders = usual_folders();
    let archives: Vec<_> = folders.iter().map(|folder| archive_in(folder)).collect();
    first_present(&archives).with_context(|| {
        let tried: String = folders.iter().map(|it| format!("\n  {}", it.display())).collect();
        let hint = if cfg!(target_os = "linux") { APPIMAGE_STEPS } else { "" };
        let text = format!(
            "the Noita Together app is in none of these folders:{tried}\n\
             Install it, or name its folder with --app PATH.\n{hint}"
        );
        text.trim_end().to_owned()
    })
}

fn usual_folders() -> Vec<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let mut folders = Vec::new();
    #[cfg(windows)]
    folders.extend(registered_folder());
    let program_files = ["ProgramFiles", "ProgramFiles(x86)"].into_iter().filter_map(variable);
    folders.extend(program_files.map(|folder| folder.join(INSTALL_FOLDER)));
    if !cfg!(windows) {
        // An AppImage unpacks into the current folder.
        folders.push("squashfs-root".into());
        let wine = variable("WINEPREFIX").or_else(|| Some(env::home_dir()?.join(".wine")));
        folders.extend(wine.map(|it| it.join("drive_c/Program Files").join(INSTALL_FOLDER)));
    }
    folders
}

/// The folder that the player chose in the installer. electron-builder names the key by a UUID of
/// the app's id, `com.electron.nt-app`.
#[cfg(windows)]
fn registered_folder() -> Option<PathBuf> {
    let key =
        windows_registry::LOCAL_MACHINE.open(r"Software\60faefe5-e4c8-564a-b3f2-dcba6e12b7f1");
    key.and_then(|key| key.get_string("InstallLocation")).ok().map(PathBuf::from)
}

fn from_given(given: &Path) -> Result<PathBuf> {
    // On Windows, "C:\Folder\" arrives with its last quote, and cmd keeps single quotes.
    let trimmed = given.to_str().map(|text| Path::new(text.trim_matches(['"', '\'', ' '])));
    let path = trimmed.filter(|_| !given.exists()).unwrap_or(given);
    if backup_of(path).is_file() {
        return Ok(path.to_owned());
    }
    let metadata = path.metadata().with_context(|| format!("cannot open {}", path.display()))?;
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let folder = match extension.to_str() {
        _ if metadata.is_dir() => path.to_owned(),
        Some("asar") if metadata.is_file() => return Ok(path.to_owned()),
        Some("appimage") => bail!("cannot change {}\n{APPIMAGE_STEPS}", path.display()),
        Some("lnk") => bail!(
            "{} is a shortcut. Right-click it, choose \"Open file location\", and give that folder \
             to --app.",
            path.display()
        ),
        _ => follow_link(path.to_owned())?.with_file_name(""),
    };
    first_present(&[archive_in(&folder), folder.join("app.asar")]).with_context(|| {
        format!(
            "there is no {}. Give --app the folder in which the app is installed, and not the \
             game's or the installer's.",
            archive_in(&folder).display()
        )
    })
}

/// The first archive that exists, or else the first that has left a backup.
fn first_present(archives: &[PathBuf]) -> Option<PathBuf> {
    let with_backup = || archives.iter().find(|it| backup_of(it).is_file());
    archives.iter().find(|it| it.is_file()).or_else(with_backup).cloned()
}

fn archive_in(folder: &Path) -> PathBuf {
    folder.join("resources").join("app.asar")
}

/// A rename would replace a link and leave its file alone. Other paths stay as they are, since
/// Windows makes a canonical one hard to read.
fn follow_link(path: PathBuf) -> Result<PathBuf> {
    Ok(if path.is_symlink() { path.canonicalize()? } else { path })
}
