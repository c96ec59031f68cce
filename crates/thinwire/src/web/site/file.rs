//! A file as an HTTP response.

use std::io::{self, Read};
use std::time::UNIX_EPOCH;

use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use rust_embed::RustEmbed;
use tokio::task::spawn_blocking;

/// All that a slow download keeps in memory, beside its connection's buffer.
const CHUNK_BYTES: u64 = 64 << 10;

/// The largest page that [`File::with_head`] takes.
const MAX_PAGE_BYTES: usize = 64 << 20;

const HTML: &str = "text/html; charset=utf-8";

/// Why there is no file to send.
pub enum Missing {
    /// It does not exist, or is not for the public. A visitor is not told which.
    NotFound,
    /// It is a folder with a page, whose address ends in a slash.
    Slash,
}

impl From<io::Error> for Missing {
    fn from(_: io::Error) -> Self {
        Self::NotFound
    }
}

impl IntoResponse for Missing {
    fn into_response(self) -> Response {
        (StatusCode::NOT_FOUND, "There is no such game or file.\n").into_response()
    }
}

pub struct File {
    media_type: &'static str,
    /// It differs when the content does.
    version: u128,
    length: u64,
    body: Body,
}

impl File {
    pub fn embedded<Files: RustEmbed>(path: &str) -> Result<Self, Missing> {
        let file = Files::get(path).ok_or(Missing::NotFound)?;
        let hash = *file.metadata.sha256_hash().first_chunk().expect("it has 32 bytes");
        Ok(Self {
            media_type: media_type(path),
            version: u128::from_be_bytes(hash),
            length: file.data.len() as u64,
            body: file.data.into(),
        })
    }

    pub fn on_disk(path: &str, file: std::fs::File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        let modified = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        let length = metadata.len();
        let chunks = stream::try_unfold(file.take(length), |mut rest| async move {
            spawn_blocking(move || {
                let mut chunk = Vec::with_capacity(rest.limit().min(CHUNK_BYTES) as usize);
                let count = rest.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)?;
                io::Result::Ok((count > 0).then_some((chunk, rest)))
            })
            .await?
        });
        let (version, body) = (modified.as_nanos(), Body::from_stream(chunks));
        Ok(Self { media_type: media_type(path), version, length, body })
    }

    pub fn is_html(&self) -> bool {
        self.media_type == HTML
    }

    /// The page with `html` in it, before the page's own scripts.
    pub async fn with_head(self, html: &str) -> Result<Self, Missing> {
        let page = to_bytes(self.body, MAX_PAGE_BYTES).await.map_err(|_| Missing::NotFound)?;
        let (before, after) = page.split_at(first_script(&page));
        let page = [before, html.as_bytes(), after].concat();
        Ok(Self { length: page.len() as u64, body: page.into(), ..self })
    }

    /// Browsers keep a copy and ask each time whether it still holds, so a change shows at once.
    pub fn respond(self, request: &HeaderMap) -> Response {
        let tag = format!("\"{:x}-{:x}\"", self.version, self.length);
        let known = request.get(header::IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
        let is_known = known.is_some_and(|tags| tags.contains(&tag));
        let caching = [(header::ETAG, tag.as_str()), (header::CACHE_CONTROL, "no-cache")];
        if is_known {
            return (StatusCode::NOT_MODIFIED, caching).into_response();
        }
        let length = self.length.to_string();
        let content = [
            (header::CONTENT_TYPE, self.media_type),
            (header::CONTENT_LENGTH, &length),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ];
        (caching, content, self.body).into_response()
    }
}

/// Where a page's first script starts, or else its end. Comments are passed over, and so is an
/// import map, which must come before any module.
fn first_script(page: &[u8]) -> usize {
    // Each byte stands for one character, so that offsets hold in a page that is not UTF-8.
    let ascii =
        |byte: &u8| if byte.is_ascii() { char::from(byte.to_ascii_lowercase()) } else { '?' };
    let text: String = page.iter().map(ascii).collect();
    let find = |what, from: usize| text[from..].find(what).map_or(text.len(), |at| from + at);
    let mut at = 0;
    loop {
        let (comment, script) = (find("<!--", at), find("<script", at));
        at = if comment < script {
            find("-->", comment)
        } else if text[script..find(">", script)].contains("importmap") {
            find("</script", script)
        } else {
            return script;
        };
    }
}

fn media_type(path: &str) -> &'static str {
    let extension = path.rsplit_once('.').unwrap_or_default().1;
    match extension.to_ascii_lowercase().as_str() {
        "html" | "htm" => HTML,
        "js" | "mjs" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "txt" | "md" | "csv" | "ts" | "glsl" | "wgsl" => "text/plain; charset=utf-8",
        "json" | "map" => "application/json",
        "webmanifest" => "application/manifest+json",
        "xml" => "application/xml",
        "wasm" => "application/wasm",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "gif" => "image/gif",
        "webp" => "image/webp",
        "avif" => "image/avif",
        "ico" => "image/x-icon",
        "mp3" => "audio/mpeg",
        "m4a" => "audio/mp4",
        "ogg" | "opus" => "audio/ogg",
        "wav" => "audio/wav",
        "mp4" => "video/mp4",
        "webm" => "video/webm",
        "woff" => "font/woff",
        "woff2" => "font/woff2",
        "ttf" => "font/ttf",
        "otf" => "font/otf",
        "gltf" => "model/gltf+json",
        "glb" => "model/gltf-binary",
        _ => "application/octet-stream",
    }
}

#[cfg(test)]
mod tests {
    use super::first_script;

    #[test]
    fn the_first_script_is_neither_commented_out_nor_an_import_map() {
        let from_there = |page: &'static str| &page[first_script(page.as_bytes())..];
        assert_eq!(from_there("<!doctype html>é<SCRIPT src=a>"), "<SCRIPT src=a>");
        assert_eq!(from_there("<!-- <script src=a> --><script src=b>"), "<script src=b>");
        assert_eq!(from_there("<script type=importmap>{}</script><script>"), "<script>");
        assert_eq!(from_there("<p>No scripts <!-- and no end"), "");
    }
}
