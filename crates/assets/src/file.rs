//! An open file, in memory or on disk, with what a response must say about it.

use std::io::{self, Cursor};
use std::time::UNIX_EPOCH;

use axum::body::Bytes;
use mime_guess::mime::{self, Mime};
use rust_embed::EmbeddedFile;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncSeek};

use crate::{inject, media_type};

/// The largest page that [`File::with_html`] reads into memory.
const MAX_PAGE_BYTES: u64 = 64 << 20;

pub trait Content: AsyncRead + AsyncSeek + Send + Unpin {}

impl<T: AsyncRead + AsyncSeek + Send + Unpin> Content for T {}

pub struct File {
    pub media_type: Mime,
    /// A number that changes with the content: a hash, or the modification time in nanoseconds.
    pub version: u128,
    /// The length in bytes when the file was opened. No more is sent, even if the file grows.
    pub length: u64,
    pub content: Box<dyn Content>,
}

impl File {
    /// The media type comes from `path`.
    pub fn embedded(path: &str, file: EmbeddedFile) -> Self {
        let hash = *file.metadata.sha256_hash().first_chunk().expect("it has 32 bytes");
        Self {
            media_type: media_type::of(path),
            version: u128::from_be_bytes(hash),
            length: file.data.len() as u64,
            content: Box::new(Cursor::new(file.data)),
        }
    }

    /// A JavaScript module that has only ever one version.
    pub fn module(text: Bytes) -> Self {
        Self {
            media_type: media_type::of("module.js"),
            version: 0,
            length: text.len() as u64,
            content: Box::new(Cursor::new(text)),
        }
    }

    /// The media type comes from `path`. This blocks while it reads the file's metadata.
    pub fn on_disk(path: &str, file: std::fs::File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        Ok(Self {
            media_type: media_type::of(path),
            version: metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos(),
            length: metadata.len(),
            content: Box::new(tokio::fs::File::from_std(file)),
        })
    }

    pub fn is_html(&self) -> bool {
        self.media_type == mime::TEXT_HTML_UTF_8
    }

    /// This page with `html` inserted before its own scripts.
    pub async fn with_html(self, html: &str) -> io::Result<Self> {
        if self.length > MAX_PAGE_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mut page = Vec::new();
        self.content.take(self.length).read_to_end(&mut page).await?;
        let page = inject::before_scripts(&page, html);
        Ok(Self { length: page.len() as u64, content: Box::new(Cursor::new(page)), ..self })
    }
}
