//! Serves the files of one game.

use std::path::PathBuf;

use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{Html, IntoResponse, Response};
use tokio::task::spawn_blocking;

use crate::file::File;
use crate::folder::{self, FileError};
use crate::response;

/// This is sent as HTML, so that the server does not replace it with its own 404 page.
const MISSPELLED: &str = "The file's name is spelled otherwise on disk. Letter case counts on every \
    system, as it does on a Linux server.\n";

#[derive(Clone, Debug)]
enum Source {
    Example(String),
    Folder(PathBuf),
}

/// The public files of one game. Making one does no I/O, so each request can make its own.
///
/// Dotfiles, `thinwire.toml`, `thinwire-data` and anything outside the game's folder are never
/// served, even through a symbolic link.
#[derive(Clone, Debug)]
pub struct GameFiles {
    source: Source,
    secrets: Vec<PathBuf>,
    injected_html: Option<&'static str>,
}

impl GameFiles {
    /// The embedded files of the example with this name. An unknown name has no files.
    pub fn example(name: &str) -> Self {
        Self::new(Source::Example(name.to_owned()))
    }

    /// The files in a folder, as they are at each request.
    pub fn folder(root: impl Into<PathBuf>) -> Self {
        Self::new(Source::Folder(root.into()))
    }

    fn new(source: Source) -> Self {
        Self { source, secrets: Vec::new(), injected_html: None }
    }

    /// Also keeps these files and folders private, should they be inside the game's folder.
    pub fn hide(mut self, secrets: impl IntoIterator<Item = PathBuf>) -> Self {
        self.secrets.extend(secrets);
        self
    }

    /// Inserts `html` into every HTML page, before the page's own scripts.
    pub fn inject(self, html: &'static str) -> Self {
        Self { injected_html: Some(html), ..self }
    }

    /// Whether there is a public file at `path`.
    pub async fn contains(&self, path: &str) -> bool {
        self.open(path).await.is_ok()
    }

    /// Answers a GET or HEAD request for `path`, which is percent-decoded and relative to the
    /// game's folder. A path that is empty or ends in a slash gets that folder's `index.html`.
    pub async fn serve(&self, path: &str, request: &Parts) -> Response {
        match self.open(path).await {
            Ok(file) => response::send(file, &request.headers).await,
            Err(FileError::IsFolder) => response::add_slash(&request.uri),
            Err(FileError::Misspelled) => (StatusCode::NOT_FOUND, Html(MISSPELLED)).into_response(),
            Err(FileError::NotFound) => response::not_found(),
        }
    }

    async fn open(&self, path: &str) -> Result<File, FileError> {
        let is_index = path.is_empty() || path.ends_with('/');
        let path = if is_index { format!("{path}index.html") } else { path.to_owned() };
        if !path.split('/').all(folder::is_public_name) {
            return Err(FileError::NotFound);
        }
        let file = match &self.source {
            Source::Example(name) => {
                File::embedded(&path, thinwire_games::file(name, &path).ok_or(FileError::NotFound)?)
            }
            Source::Folder(root) => {
                let (root, secrets) = (root.clone(), self.secrets.clone());
                let opened = spawn_blocking(move || folder::open(&root, &path, &secrets)).await;
                opened.unwrap_or(Err(FileError::NotFound))?
            }
        };
        match self.injected_html {
            Some(html) if file.is_html() => Ok(file.with_html(html).await?),
            _ => Ok(file),
        }
    }
}
