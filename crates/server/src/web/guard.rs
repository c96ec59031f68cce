//! What the routes that know users have in common: limits on bodies, the check for requests from
//! other sites, and the headers that protect a page.

use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::header::{self, HeaderName};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use headers::authorization::Credentials;
use headers::{Authorization, HeaderMapExt};
use tokio::time::timeout;

use super::HttpError;
use crate::config::Config;

/// Room for the longest announcement or password, with every character escaped.
const MAX_BODY_BYTES: usize = 16 << 10;

/// `form-action` also covers a form's redirect, so it names the Noita Together app.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self' http://localhost:25669; frame-ancestors 'none'; \
    base-uri 'none'";

/// With `no-referrer` a browser would send our own forms with `Origin: null`.
const HEADERS: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

/// Reads the whole body within the limits before a handler sees it, and confines the response.
pub async fn limit_and_add_headers(
    State(time_limit): State<Duration>,
    request: Request,
    next: Next,
) -> Result<Response, HttpError> {
    let (parts, body) = request.into_parts();
    let late =
        |_| HttpError::new(StatusCode::REQUEST_TIMEOUT, "the request's body came too slowly");
    let large = |_| {
        let text = format!("a request's body must be whole, and at most {MAX_BODY_BYTES} bytes");
        HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, text)
    };
    let body =
        timeout(time_limit, to_bytes(body, MAX_BODY_BYTES)).await.map_err(late)?.map_err(large)?;
    let mut response = next.run(Request::from_parts(parts, Body::from(body))).await;
    response
        .headers_mut()
        .extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    Ok(response)
}

/// Refuses what a browser sends for another site's page.
///
/// Browsers give `Sec-Fetch-Site` over HTTPS and to localhost, and otherwise `Origin` with every
/// POST. A request with neither is a program's, which has no cookie to be tricked into sending.
pub fn check_site(config: &Config, headers: &HeaderMap) -> Result<(), HttpError> {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or(""));
    let is_ours = match (text("sec-fetch-site"), text("origin")) {
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            config.public_url.as_deref() == Some(origin)
                || origin.split_once("://").is_some_and(|(_, host)| Some(host) == text("host"))
        }
        (None, None) => true,
    };
    let refusal = || HttpError::new(StatusCode::FORBIDDEN, "requests from other sites are refused");
    is_ours.then_some(()).ok_or_else(refusal)
}

/// The bearer token in the `Authorization` header.
pub fn bearer_token(headers: &HeaderMap) -> Option<String> {
    headers.typed_get().map(|Authorization(Utf8Bearer(token))| token)
}

/// The admin token may be any text, while the `Bearer` type of `headers` accepts only ASCII.
struct Utf8Bearer(String);

impl Credentials for Utf8Bearer {
    const SCHEME: &'static str = "Bearer";

    fn decode(value: &HeaderValue) -> Option<Self> {
        let token = str::from_utf8(&value.as_bytes()[Self::SCHEME.len()..]).ok()?;
        Some(Self(token.trim().to_owned()))
    }

    fn encode(&self) -> HeaderValue {
        format!("{} {}", Self::SCHEME, self.0).try_into().expect("the token came from a header")
    }
}
