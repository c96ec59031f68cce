//! The recordings in this node's data folder.

use std::io;
use std::path::PathBuf;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::fs::File;
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use super::Admin;
use crate::web::HttpError;
use thinwire_net::block_in_place;
use thinwire_recording::RecordingFile;
use thinwire_store::unix_ms;

const CHUNK_BYTES: usize = 256 << 10;

pub async fn list(_: Admin, State(data): State<PathBuf>) -> Result<Json<Vec<Value>>, HttpError> {
    let entry = |it: RecordingFile| json!({ "name": it.name, "bytes": it.bytes, "modified": unix_ms(it.modified) });
    Ok(Json(listed(&data)?.into_iter().map(entry).collect()))
}

/// The name is looked up in the list, and never becomes a path.
pub async fn download(
    _: Admin,
    State(data): State<PathBuf>,
    Path(name): Path<String>,
) -> Result<Response, HttpError> {
    let found = listed(&data)?.into_iter().find(|it| it.name == name);
    let found =
        found.ok_or_else(|| HttpError::new(StatusCode::NOT_FOUND, "there is no such recording"))?;
    // A room may still be adding to it.
    let file = File::open(found.path).await.map_err(unreadable)?.take(found.bytes);
    let chunks = ReaderStream::with_capacity(file, CHUNK_BYTES);
    let headers =
        [(header::CONTENT_TYPE, "application/zstd"), (header::CONTENT_DISPOSITION, "attachment")];
    Ok((headers, [(header::CONTENT_LENGTH, found.bytes)], Body::from_stream(chunks))
        .into_response())
}

fn listed(data: &std::path::Path) -> Result<Vec<RecordingFile>, HttpError> {
    block_in_place(|| thinwire_recording::list(data)).map_err(unreadable)
}

fn unreadable(error: io::Error) -> HttpError {
    HttpError::new(StatusCode::SERVICE_UNAVAILABLE, format!("cannot read the recordings: {error}"))
}
