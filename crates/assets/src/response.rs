//! Turns a file into an HTTP response, with revalidation, ranges and compression.
//!
//! `tower_http`'s `ServeFile` does not fit. It ignores `If-Range`, so a resumed download could mix
//! two versions of a file. It also answers `If-Modified-Since`, which misses a second change within
//! one second, and it cannot use an embedded file's hash as the `ETag`.

use std::convert::Infallible;
use std::io::SeekFrom;
use std::ops::Range;

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use headers::{
    AcceptRanges, CacheControl, ContentLength, ContentRange, ContentType, ETag, HeaderMapExt,
    IfNoneMatch, IfRange,
};
use http_body_util::BodyExt;
use http_range_header::parse_range_header;
use tokio::io::{AsyncReadExt, AsyncSeekExt};
use tokio::sync::Semaphore;
use tokio_util::io::ReaderStream;
use tower::{ServiceExt, service_fn};
use tower_http::CompressionLevel;
use tower_http::compression::Compression;

use crate::file::File;
use crate::media_type::is_compressible;

/// How much of a file is read at a time. A slow download holds no more of it in memory.
const CHUNK_BYTES: usize = 32 << 10;

/// Compression runs on the threads that also run rooms, so it uses a fast level.
const GZIP_LEVEL: CompressionLevel = CompressionLevel::Precise(3);

/// Each compression takes CPU from rooms, and holds some 300 KiB until its download ends. A
/// response beyond this many is sent plain.
static COMPRESSIONS: Semaphore = Semaphore::const_new(32);

/// The response for a file that does not exist or is not public. It does not say which.
pub fn not_found() -> Response {
    (StatusCode::NOT_FOUND, "There is no such game or file.\n").into_response()
}

/// Redirects to the same address with a trailing slash, which a page's relative links need.
pub fn add_slash(uri: &Uri) -> Response {
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    Redirect::temporary(&format!("{}/{query}", uri.path())).into_response()
}

/// Answers a GET or HEAD request that has these headers.
pub async fn send(file: File, request: &HeaderMap) -> Response {
    let may_compress = is_compressible(&file.media_type);
    // A tag that stands for both the plain and the compressed bytes must be a weak one.
    let weak = if may_compress { "W/" } else { "" };
    let tag = format!("{weak}\"{:x}-{:x}\"", file.version, file.length);
    let tag: ETag = tag.parse().expect("quoted hexadecimal digits are a valid tag");

    let cached = request.typed_get::<IfNoneMatch>();
    let mut response = if cached.is_some_and(|cached| !cached.precondition_passes(&tag)) {
        StatusCode::NOT_MODIFIED.into_response()
    } else {
        match requested_range(request, &tag, file.length) {
            Some(Ok(range)) => partial(file, range).await,
            Some(Err(Unsatisfiable)) => unsatisfiable(file.length),
            None if may_compress => compress(whole(file), request).await,
            None => whole(file),
        }
    };

    let headers = response.headers_mut();
    // With `no-cache` a browser keeps its copy but revalidates it, so a change shows at once.
    headers.typed_insert(CacheControl::new().with_no_cache());
    headers.typed_insert(tag);
    if may_compress {
        headers.insert(header::VARY, header::ACCEPT_ENCODING.into());
    }
    response
}

/// Answers a GET or HEAD request for a JavaScript module whose address names its content. Caches
/// may keep it indefinitely, and a page on any origin may import it.
pub async fn immutable_module(text: Bytes, request: &HeaderMap) -> Response {
    let mut response = send(File::module(text), request).await;
    if response.status().is_success() || response.status() == StatusCode::NOT_MODIFIED {
        let for_good = HeaderValue::from_static("public, max-age=31536000, immutable");
        response.headers_mut().insert(header::CACHE_CONTROL, for_good);
    }
    response.headers_mut().typed_insert(headers::AccessControlAllowOrigin::ANY);
    response
}

/// The requested range has no byte in the file.
struct Unsatisfiable;

/// The one range that the request asks for, or `None` if it is to get the whole file. RFC 9110 lets
/// a server ignore a `Range` header that is malformed or lists several ranges.
fn requested_range(
    request: &HeaderMap,
    tag: &ETag,
    length: u64,
) -> Option<Result<Range<u64>, Unsatisfiable>> {
    let parsed = parse_range_header(request.get(header::RANGE)?.to_str().ok()?).ok()?;
    let has_changed = request.contains_key(header::IF_RANGE)
        && request.typed_get::<IfRange>().is_none_or(|known| known.is_modified(Some(tag), None));
    if has_changed || parsed.len() != 1 || length == 0 {
        return None;
    }
    let ranges = parsed.validate(length).map_err(|_| Unsatisfiable);
    Some(ranges.map(|ranges| *ranges[0].start()..ranges[0].end() + 1))
}

/// Streams `file.length` bytes, from wherever the file is positioned.
fn whole(file: File) -> Response {
    let chunks = ReaderStream::with_capacity(file.content.take(file.length), CHUNK_BYTES);
    let mut response = Response::new(Body::from_stream(chunks));
    let headers = response.headers_mut();
    headers.typed_insert(ContentType::from(file.media_type));
    headers.typed_insert(ContentLength(file.length));
    headers.typed_insert(AcceptRanges::bytes());
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

async fn partial(mut file: File, range: Range<u64>) -> Response {
    if file.content.seek(SeekFrom::Start(range.start)).await.is_err() {
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    }
    let position = ContentRange::bytes(range.clone(), file.length).expect("the range is bounded");
    let mut response = whole(File { length: range.end - range.start, ..file });
    *response.status_mut() = StatusCode::PARTIAL_CONTENT;
    response.headers_mut().typed_insert(position);
    response
}

fn unsatisfiable(length: u64) -> Response {
    let mut response = StatusCode::RANGE_NOT_SATISFIABLE.into_response();
    response.headers_mut().typed_insert(ContentRange::unsatisfied_bytes(length));
    response
}

/// Compresses the body as it is sent, if the request's `Accept-Encoding` allows.
async fn compress(response: Response, headers: &HeaderMap) -> Response {
    let Ok(permit) = COMPRESSIONS.try_acquire() else { return response };
    // `Compression` is middleware, so it needs a request, and a service to give it the response.
    let mut request = Request::new(());
    *request.headers_mut() = headers.clone();
    let mut response = Some(response);
    let once = service_fn(move |_| {
        std::future::ready(Ok::<_, Infallible>(response.take().expect("it is called once")))
    });
    let Ok(response) = Compression::new(once).quality(GZIP_LEVEL).oneshot(request).await;
    if !response.headers().contains_key(header::CONTENT_ENCODING) {
        return response.map(Body::new);
    }
    // The closure owns the permit for as long as the body exists.
    response.map(|body| {
        Body::new(body.map_frame(move |frame| {
            let _held = &permit;
            frame
        }))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn plain_downloads_that_are_under_way_do_not_turn_compression_off() {
        let text = || "text".repeat(1000).into_response();
        let mut plain = Vec::new();
        for _ in 0..COMPRESSIONS.available_permits() {
            plain.push(compress(text(), &HeaderMap::new()).await);
        }
        let gzip = HeaderMap::from_iter([(header::ACCEPT_ENCODING, "gzip".parse().unwrap())]);
        assert_eq!(compress(text(), &gzip).await.headers()[header::CONTENT_ENCODING], "gzip");
    }
}
