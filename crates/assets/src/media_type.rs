//! The media type of a file, and whether files of that type are worth compressing.

use std::path::Path;

use mime_guess::mime::{self, Mime};

/// The media type for the extension of `path`. Text is declared to be UTF-8.
pub fn of(path: &str) -> Mime {
    let extension = Path::new(path).extension().and_then(|it| it.to_str()).unwrap_or_default();
    // The first arms are for types that `mime_guess` lacks, or has under a name that browsers do
    // not use. For example, it takes TypeScript for an MPEG transport stream.
    let essence = match extension.to_ascii_lowercase().as_str() {
        "ts" | "glsl" | "wgsl" | "md" | "csv" => "text/plain",
        "mjs" => "text/javascript",
        "map" => "application/json",
        "xml" => "application/xml",
        "m4a" => "audio/mp4",
        "otf" => "font/otf",
        "woff" => "font/woff",
        other => mime_guess::from_ext(other).first_raw().unwrap_or("application/octet-stream"),
    };
    let charset = if essence.starts_with("text/") { "; charset=utf-8" } else { "" };
    format!("{essence}{charset}").parse().expect("both tables hold valid media types")
}

/// Whether gzip is likely to shrink such a file. Most images, audio, video, web fonts and archives
/// are compressed already, and an unknown type might be.
pub fn is_compressible(media_type: &Mime) -> bool {
    let syntax = media_type.suffix().unwrap_or(media_type.subtype());
    media_type.type_() == mime::TEXT
        || matches!(syntax.as_str(), "json" | "xml" | "wasm" | "ttf" | "otf")
}
