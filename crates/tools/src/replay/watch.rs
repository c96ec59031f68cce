//! Serves one recording to the player in `crates/assets/web/replay`.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use bytes::Bytes;
use percent_encoding::percent_decode_str;
use serde_json::json;
use thinwire_assets::GameFiles;
use thinwire_motion::compact::Frame;
use thinwire_recording::{Entry, Header, MovementReader, Reader, Subject, write_line};

use super::RULES_IN_RUST;
use crate::local_server::LocalServer;

/// The page keeps the whole recording in memory. This limit allows hours of a full room.
const MAX_BYTES: usize = 256 << 20;

/// A Noita recording does not say when players leave, so each is removed this long after their
/// last batch.
const NOITA_GONE_AFTER_MS: u64 = 5000;

/// What the game's page gets in place of the SDK.
const SDK_STUB: &str = r#"export * from "/assets/replay/stand-in.js";"#;

/// The script that is injected into the game's page, in case it has bundled its own copy of the
/// SDK.
const IN_PAGE: &str = r#"<script type="module" src="/assets/replay/in-page.js"></script>"#;

const JAVASCRIPT: &str = "text/javascript; charset=utf-8";

/// A recording as the page reads it: uncompressed, and with Noita converted to a relay game.
pub struct BrowserRecording {
    header: Header,
    bytes: Vec<u8>,
}

impl BrowserRecording {
    pub fn read(mut reader: Reader) -> Result<Self> {
        let mut recording = Self { header: reader.header.clone(), bytes: Vec::new() };
        match &recording.header.subject {
            Subject::Rollback { source, .. } => ensure!(source.is_some(), RULES_IN_RUST),
            Subject::Relay { .. } => {}
            Subject::Noita => return recording.read_noita(MovementReader::new(reader)?),
        }
        write_line(&recording.header, &mut recording.bytes);
        while let Some(entry) = reader.entry()?
            && recording.push(&entry)
        {}
        Ok(recording)
    }

    fn read_noita(mut self, mut movement: MovementReader) -> Result<Self> {
        let declaration = json!({ "title": "Noita Together", "motion": Frame::schema().to_json() });
        self.header.subject = Subject::Relay { game: "noita".into(), declaration };
        write_line(&self.header, &mut self.bytes);
        // By user id, the seat that we give them and when they last moved.
        let mut seats = HashMap::new();
        while let Some(moved) = movement.batch()? {
            let (t, next) = (moved.t, seats.len() as u32 + 1);
            let seat = seats.entry(moved.user_id).or_insert_with_key(|id| {
                self.push(&Entry::Seat { t, player: next, name: Some(id.clone()) });
                (next, t)
            });
            seat.1 = t;
            if !self.push(&Entry::Batch { t, player: seat.0, batch: moved.dense.into() }) {
                break;
            }
        }
        for (player, t) in seats.into_values() {
            let t = t.saturating_add(NOITA_GONE_AFTER_MS);
            write_line(&Entry::Seat { t, player, name: None }, &mut self.bytes);
        }
        Ok(self)
    }

    /// Appends an entry, and returns whether the recording is still within `MAX_BYTES`.
    fn push(&mut self, entry: &Entry) -> bool {
        write_line(entry, &mut self.bytes);
        let is_full = self.bytes.len() > MAX_BYTES;
        if is_full {
            eprintln!("warning: a browser gets only the first {} MiB of it", MAX_BYTES >> 20);
        }
        !is_full
    }
}

pub async fn serve(recording: BrowserRecording, folder: Option<PathBuf>, port: u16) -> Result<()> {
    let mut routes = Router::new()
        .route("/", get(Redirect::temporary("/assets/replay/index.html")))
        .route("/recording", get(Bytes::from(recording.bytes)))
        .route("/thinwire.js", get(([(CONTENT_TYPE, JAVASCRIPT)], SDK_STUB)));
    let mut assets = thinwire_assets::routes();
    if let Subject::Rollback { game, source: Some(source), .. } = recording.header.subject {
        if let Some(folder) = &folder {
            assets = assets.layer(from_fn_with_state(GameFiles::folder(folder), or_from_the_root));
        }
        routes = routes.merge(game_page(game, source, folder).await?);
    }
    let routes = routes.fallback_service(assets);
    let server =
        LocalServer::bind(port).await.with_context(|| format!("cannot listen on port {port}"))?;
    writeln!(io::stdout(), "{}", server.url())?;
    eprintln!("Open that address to watch. Ctrl-C stops.");
    match server.serve(routes).await? {}
}

/// Falls back to the game's files, since a page that was built for a site's root asks for them
/// there.
async fn or_from_the_root(
    State(files): State<GameFiles>,
    request: Request,
    next: Next,
) -> Response {
    let (parts, body) = request.into_parts();
    let ours = next.run(Request::from_parts(parts.clone(), body)).await;
    if ours.status() != StatusCode::NOT_FOUND {
        return ours;
    }
    files
        .serve(
            &percent_decode_str(parts.uri.path().trim_start_matches('/')).decode_utf8_lossy(),
            &parts,
        )
        .await
}

/// The game's files, with the rules as they were when it was recorded.
async fn game_page(game: String, source: Arc<str>, folder: Option<PathBuf>) -> Result<Router> {
    let files = folder
        .as_ref()
        .map_or_else(|| GameFiles::example(&game), GameFiles::folder)
        .inject(IN_PAGE);
    if !files.contains("index.html").await {
        if let Some(folder) = folder {
            bail!("{} has no index.html", folder.display());
        }
        eprintln!(
            "The player shows only the state. Add --game DIR to have the game's page draw it."
        );
    }
    let file = async move |path: &str, request: Parts| match path {
        "game.js" => ([(CONTENT_TYPE, JAVASCRIPT)], source.to_string()).into_response(),
        _ => files.serve(path, &request).await,
    };
    let index = file.clone();
    let index = async move |request| index("index.html", request).await;
    let other =
        async move |Path((_, path)): Path<(String, String)>, request| file(&path, request).await;
    Ok(Router::new().route("/games/{game}/", get(index)).route("/games/{game}/{*path}", get(other)))
}
