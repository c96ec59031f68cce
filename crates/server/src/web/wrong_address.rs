//! The page for an address that leads nowhere.

use axum::Router;
use axum::extract::Request;
use axum::http::header::{ACCEPT, ALLOW, CACHE_CONTROL, CONTENT_TYPE, HeaderName};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::{Next, from_fn};
use axum::response::Response;
use maud::html;

use super::page;

/// What a browser gets from a path that is malformed, or is meant for a socket or for a POST.
const MISDIRECTED: [StatusCode; 4] = [
    StatusCode::BAD_REQUEST,
    StatusCode::NOT_FOUND,
    StatusCode::METHOD_NOT_ALLOWED,
    StatusCode::UPGRADE_REQUIRED,
];

/// Gives every wrong address of `routes` a page with a way on, under the status that it had.
pub fn explain_wrong_addresses(routes: Router) -> Router {
    routes.layer(from_fn(explain))
}

async fn explain(request: Request, next: Next) -> Response {
    let is_browsing =
        request.method() == Method::GET && mentions(request.headers(), ACCEPT, "text/html");
    let uri = request.uri().clone();
    let response = next.run(request).await;
    let has_type = |media_type| mentions(response.headers(), CONTENT_TYPE, media_type);
    // Programs keep the errors of the APIs and the sockets.
    let is_wrong = match response.status() {
        _ if has_type("text/html") => false,
        status if is_browsing => MISDIRECTED.contains(&status),
        status => status == StatusCode::NOT_FOUND && !has_type("application/json"),
    };
    if !is_wrong {
        return response;
    }
    // A link with a mistyped path may still have a good code.
    let code =
        uri.query().and_then(|query| query.split('&').find_map(|it| it.strip_prefix("room=")));
    let mut page = not_found_page(code.unwrap_or_default());
    *page.status_mut() = response.status();
    for name in [ALLOW, CACHE_CONTROL] {
        if let Some(value) = response.headers().get(&name) {
            page.headers_mut().insert(name, value.clone());
        }
    }
    page
}

fn mentions(headers: &HeaderMap, name: HeaderName, media_type: &str) -> bool {
    headers
        .get(name)
        .and_then(|value| value.to_str().ok())
        .is_some_and(|it| it.contains(media_type))
}

/// The home page takes `?room=` to that room's game.
fn not_found_page(code: &str) -> Response {
    let content = html! {
        p.muted { "The link may be mistyped or cut short, or its game may be gone." }
        a.button.primary href="/" { "All games" }
        form.card action="/" {
            label {
                "Room code or link"
                input name="room" value=(code) required autocomplete="off" autocapitalize="characters";
            }
            button { "Join" }
        }
    };
    page::narrow("There is nothing at this address", None, content)
}
