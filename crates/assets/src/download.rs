//! Serves a file that a browser is to save rather than show.

use std::path::PathBuf;

use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::Response;
use headers::{ContentLength, HeaderMapExt};
use tokio::task::spawn_blocking;

use crate::file::File;
use crate::response::{not_found, send};

/// Answers a GET or HEAD request with the file at `path`. The browser names it after the request's
/// address. It also returns the fraction of the file that the response holds, from 0 to 1.
pub async fn download(path: PathBuf, request: &HeaderMap) -> (Response, f64) {
    let opened = spawn_blocking(move || File::on_disk("download.bin", std::fs::File::open(path)?));
    let Ok(Ok(file)) = opened.await else { return (not_found(), 0.0) };
    let length = file.length.max(1);
    let mut response = send(file, request).await;
    let attachment = HeaderValue::from_static("attachment");
    response.headers_mut().insert(header::CONTENT_DISPOSITION, attachment);
    let sent = response.headers().typed_get().map_or(0, |ContentLength(bytes)| bytes);
    (response, sent as f64 / length as f64)
}
