//! Revalidation, ranges, compression and media types, for embedded files and for folders.

use std::fs;
use std::io::{Read, Write};
use std::time::{Duration, UNIX_EPOCH};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Path, Request};
use axum::http::{HeaderMap, response};
use axum::routing::get;
use flate2::read::GzDecoder;
use tempfile::TempDir;
use thinwire_assets::GameFiles;
use tower::ServiceExt;

/// One file from each source: the SDK, the assets, an example and a folder.
const TEXT_FILES: [&str; 4] =
    ["/thinwire/room.js", "/assets/style.css", "/example/game.js", "/folder/digits.txt"];

const GZIP: (&str, &str) = ("accept-encoding", "gzip, deflate, br");

struct Site {
    folder: TempDir,
    routes: Router,
}

struct Reply {
    status: u16,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Site {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mount = |files: GameFiles| {
            get(async move |Path(path): Path<String>, request| files.serve(&path, &request).await)
        };
        let routes = thinwire_assets::routes()
            .route("/example/{*path}", mount(GameFiles::example("arena")))
            .route("/folder/{*path}", mount(GameFiles::folder(folder.path())))
            .route("/dev/{*path}", mount(GameFiles::folder(folder.path()).inject("<probe>")));
        let site = Self { folder, routes };
        site.write("digits.txt", &"0123456789".repeat(20_000));
        site
    }

    fn write(&self, name: &str, content: &str) -> fs::File {
        let mut file = fs::File::create(self.folder.path().join(name)).unwrap();
        file.write_all(content.as_bytes()).unwrap();
        file
    }

    /// Returns the response before any of its body has been read.
    async fn start(&self, path: &str, headers: &[(&str, &str)]) -> (response::Parts, Body) {
        let request = headers.iter().fold(Request::get(path), |it, &(k, v)| it.header(k, v));
        let Ok(response) = self.routes.clone().oneshot(request.body(Body::empty()).unwrap()).await;
        response.into_parts()
    }

    async fn get(&self, path: &str, headers: &[(&str, &str)]) -> Reply {
        let (parts, body) = self.start(path, headers).await;
        let body = to_bytes(body, usize::MAX).await.unwrap().into();
        Reply { status: parts.status.as_u16(), headers: parts.headers, body }
    }
}

impl Reply {
    /// The header's value, or "" if there is none.
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

#[tokio::test]
async fn a_range_is_sent_uncompressed_from_every_source() {
    let site = Site::new();
    for path in TEXT_FILES {
        let whole = site.get(path, &[]).await;
        assert_eq!(whole.header("accept-ranges"), "bytes");
        let length = whole.body.len();
        for (range, first, last) in [
            ("bytes=3-502", 3, 502),
            ("bytes=7-", 7, length - 1),
            ("bytes=-9", length - 9, length - 1),
            ("bytes=5-99999999", 5, length - 1),
        ] {
            let part = site.get(path, &[("range", range), GZIP]).await;
            assert_eq!(part.status, 206, "{path} {range}");
            assert_eq!(part.header("content-range"), format!("bytes {first}-{last}/{length}"));
            assert_eq!(part.header("content-length"), part.body.len().to_string());
            assert!(part.body == whole.body[first..=last], "{path} {range}");
        }
    }
}

#[tokio::test]
async fn a_range_past_the_end_is_refused_and_an_unsupported_one_is_ignored() {
    let site = Site::new();
    for range in ["bytes=200000-", "bytes=200000-200005", "bytes=18446744073709551615-"] {
        let reply = site.get("/folder/digits.txt", &[("range", range)]).await;
        assert_eq!((reply.status, reply.header("content-range")), (416, "bytes */200000"));
    }
    for range in ["bytes=0-1,5-6", "lines=1-2", "bytes=x", ""] {
        let reply = site.get("/folder/digits.txt", &[("range", range)]).await;
        assert_eq!((reply.status, reply.body.len()), (200, 200_000), "{range}");
    }
    let longer = site.get("/folder/digits.txt", &[("range", "bytes=-300000")]).await;
    assert_eq!(longer.body.len(), 200_000);
    site.write("empty.ogg", "");
    let empty = site.get("/folder/empty.ogg", &[("range", "bytes=0-")]).await;
    assert_eq!((empty.status, empty.body.len()), (200, 0));
}

#[tokio::test]
async fn a_resumed_download_starts_again_if_the_file_has_changed() {
    let site = Site::new();
    site.write("song.ogg", "first");
    let first = site.get("/folder/song.ogg", &[]).await;
    let resume = [("range", "bytes=2-"), ("if-range", first.header("etag"))];
    assert_eq!(site.get("/folder/song.ogg", &resume).await.body, b"rst");
    site.write("song.ogg", "second");
    let reply = site.get("/folder/song.ogg", &resume).await;
    assert_eq!((reply.status, &*reply.body), (200, &b"second"[..]));
}

#[tokio::test]
async fn text_is_compressed_for_clients_that_accept_it() {
    let site = Site::new();
    for path in TEXT_FILES {
        let (plain, gzipped) = (site.get(path, &[]).await, site.get(path, &[GZIP]).await);
        assert_eq!([&plain, &gzipped].map(|it| it.header("content-encoding")), ["", "gzip"]);
        assert!(gzipped.body.len() < plain.body.len() / 2, "{path}");
        let mut inflated = Vec::new();
        GzDecoder::new(&*gzipped.body).read_to_end(&mut inflated).unwrap();
        assert!(inflated == plain.body, "{path}");
        assert_eq!(gzipped.header("x-content-type-options"), "nosniff");

        let refused = site.get(path, &[("accept-encoding", "gzip;q=0")]).await;
        assert!(refused.body == plain.body, "{path}");
        let unchanged = site.get(path, &[GZIP, ("if-none-match", gzipped.header("etag"))]).await;
        assert_eq!((unchanged.status, unchanged.body.len()), (304, 0));
        for reply in [plain, gzipped, unchanged] {
            assert_eq!(reply.header("vary"), "accept-encoding");
            assert_eq!(reply.header("cache-control"), "no-cache");
            assert!(reply.header("etag").starts_with("W/"));
        }
    }
}

#[tokio::test]
async fn each_kind_of_file_has_its_media_type_and_is_compressed_only_if_it_shrinks() {
    let site = Site::new();
    for (name, media_type, is_compressed) in [
        ("a.HTM", "text/html; charset=utf-8", true),
        ("a.js", "text/javascript; charset=utf-8", true),
        ("a.mjs", "text/javascript; charset=utf-8", true),
        ("a.ts", "text/plain; charset=utf-8", true),
        ("a.wgsl", "text/plain; charset=utf-8", true),
        ("a.js.map", "application/json", true),
        ("a.wasm", "application/wasm", true),
        ("a.svg", "image/svg+xml", true),
        ("a.gltf", "model/gltf+json", true),
        ("a.ttf", "font/ttf", true),
        ("a.png", "image/png", false),
        ("a.mp3", "audio/mpeg", false),
        ("a.m4a", "audio/mp4", false),
        ("a.webm", "video/webm", false),
        ("a.woff2", "font/woff2", false),
        ("a.zip", "application/zip", false),
        ("html", "application/octet-stream", false),
    ] {
        site.write(name, &"x".repeat(1000));
        let reply = site.get(&format!("/folder/{name}"), &[GZIP]).await;
        assert_eq!(reply.header("content-type"), media_type);
        let has = ["content-encoding", "vary"].map(|name| reply.headers.contains_key(name));
        assert_eq!(has, [is_compressed; 2], "{name}");
    }
}

#[tokio::test]
async fn a_change_of_the_same_length_within_one_second_shows() {
    let site = Site::new();
    let at = |millis: u64| UNIX_EPOCH + Duration::from_millis(1_700_000_000_000 + millis);
    site.write("page.js", "old").set_modified(at(100)).unwrap();
    let old = site.get("/folder/page.js", &[]).await;
    let revalidate = [("if-none-match", old.header("etag"))];
    assert_eq!(site.get("/folder/page.js", &revalidate).await.status, 304);
    site.write("page.js", "new").set_modified(at(200)).unwrap();
    assert_eq!(site.get("/folder/page.js", &revalidate).await.body, b"new");
}

#[tokio::test]
async fn a_file_is_read_as_it_is_sent_and_only_to_its_announced_length() {
    let site = Site::new();
    site.write("level.bin", &"a".repeat(100_000));
    let (_, body) = site.start("/folder/level.bin", &[]).await;
    site.write("level.bin", &"b".repeat(150_000));
    assert!(to_bytes(body, usize::MAX).await.unwrap() == "b".repeat(100_000));
}

#[tokio::test]
async fn html_is_injected_into_pages_only_and_changes_their_tag() {
    let site = Site::new();
    site.write("index.html", "<p><script>");
    site.write("page.js", "<p><script>");
    let plain = site.get("/folder/index.html", &[]).await;
    let page = site.get("/dev/index.html", &[("if-none-match", plain.header("etag"))]).await;
    assert_eq!(page.body, b"<p><probe><script>");
    assert_eq!(site.get("/dev/page.js", &[]).await.body, b"<p><script>");
}

#[tokio::test]
async fn the_rust_files_beside_the_sdk_and_the_examples_are_not_embedded() {
    for name in ["Cargo.toml", "build.rs", "lib.rs", "package.json"] {
        assert!(thinwire_sdk::module(name).is_none(), "{name}");
        assert!(!GameFiles::example(".").contains(name).await, "{name}");
    }
    assert!(thinwire_games::rules().map(|(name, _)| name).any(|name| name == "arena"));
}
