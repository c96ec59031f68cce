//! Serves a file that a browser is to save rather than show.

use std::path::PathBuf;

use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::Response;
use tokio::task::spawn_blocking;

use crate::file::File;
use crate::response::{not_found, send};

/// Answers a GET or HEAD request with the file at `path`. The browser names it after the request's
/// address.
pub async fn download(path: PathBuf, request: &HeaderMap) -> Response {
    let opened = spawn_blocking(move || File::on_disk("download.bin", std::fs::File::open(path)?));
    let Ok(Ok(file)) = opened.await else { return not_found() };
    let mut response = send(file, request).await;
    let attachment = HeaderValue::from_static("attachment");
    response.headers_mut().insert(header::CONTENT_DISPOSITION, attachment);
    response
}
