//! The limit on compressions at once. It is the process's, so this test has a process of its own.

use axum::body::Body;
use axum::extract::Request;
use axum::http::header::{ACCEPT_ENCODING, CONTENT_ENCODING};
use axum::response::Response;
use tower::ServiceExt;

async fn start_download() -> Response {
    let request = Request::get("/thinwire/room.js").header(ACCEPT_ENCODING, "gzip");
    let Ok(response) =
        thinwire_assets::routes().oneshot(request.body(Body::empty()).unwrap()).await;
    response
}

fn is_compressed(response: &Response) -> bool {
    response.headers().contains_key(CONTENT_ENCODING)
}

#[tokio::test]
async fn beyond_32_unfinished_compressed_downloads_a_file_is_sent_plain() {
    let mut unread = Vec::new();
    for _ in 0..32 {
        unread.push(start_download().await);
    }
    assert!(unread.iter().all(is_compressed));

    let plain = start_download().await;
    assert!(plain.status().is_success() && !is_compressed(&plain));

    unread.pop();
    assert!(is_compressed(&start_download().await));
}
