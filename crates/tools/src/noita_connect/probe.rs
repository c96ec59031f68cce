//! Checks that a server answers at each of the addresses that the app will use.

use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use bytes::Bytes;
use hyper::header::LOCATION;
use hyper::{Response, StatusCode};
use serde::Deserialize;
use serde::de::IgnoredAny;
use thinwire_net::HttpClient;

use super::address::Origin;

const TIMEOUT: Duration = Duration::from_secs(10);

/// Room for whatever page another site has at these paths.
const MAX_ANSWER_BYTES: usize = 1 << 20;

const MAX_PATH_BYTES: usize = 1024;

/// The request for a WebSocket, with the sample key of RFC 6455.
const HANDSHAKE: [(&str, &str); 4] = [
    ("connection", "Upgrade"),
    ("upgrade", "websocket"),
    ("sec-websocket-version", "13"),
    ("sec-websocket-key", "dGhlIHNhbXBsZSBub25jZQ=="),
];

/// A lobby server, and the app's three addresses on it.
pub struct Server {
    pub origin: Origin,
    pub login_url: String,
    pub refresh_url: String,
    pub socket_url: String,
}

/// What a server says of itself: its `WS_PATH` and `API_PATH`, and whether it logs players in.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct About {
    ws_path: String,
    api_path: String,
    login_open: Option<bool>,
}

#[derive(Deserialize)]
struct Health {
    #[serde(rename = "rooms")]
    _rooms: IgnoredAny,
    #[serde(rename = "users")]
    _users: IgnoredAny,
}

/// The first of `origins` that is a lobby server. It fails if the app could not play there.
pub async fn find_server(origins: &[Origin]) -> Result<Server> {
    let mut failures = String::new();
    for origin in origins {
        match identify(origin).await {
            Ok(about) => return check(origin, &about).await,
            Err(cause) => failures += &format!("\n  {origin}: {cause}"),
        }
    }
    // Never fall back from `https` to `http` silently: only suggest it.
    if let [only] = origins
        && let Some(plain) = only.without_tls()
        && identify(&plain).await.is_ok()
    {
        bail!(
            "the server does not answer over https, but does without encryption: try {plain}{failures}"
        );
    }
    bail!(
        "no Noita Together server answers at that address{failures}\n\
         Check the address and its port, and ask your host whether the server is running and can \
         be reached through their firewall and router."
    )
}

async fn identify(origin: &Origin) -> Result<About> {
    // A server that does not publish its paths is assumed to use the defaults.
    let told = get(&format!("{origin}/thinwire/noita.json"), &[]).await?;
    let about = serde_json::from_slice(told.body()).unwrap_or_else(|_| About {
        ws_path: "/ws".into(),
        api_path: "/api".into(),
        login_open: None,
    });
    ensure!(
        is_path(&about.ws_path) && is_path(&about.api_path),
        "it names a path that is not valid"
    );

    let health = get(&format!("{origin}{}/health", about.api_path), &[]).await?;
    if let Some(target) = health.headers().get(LOCATION) {
        bail!("it redirects to {target:?}, so try that address");
    }
    let status = health.status();
    ensure!(
        status.is_success() && serde_json::from_slice::<Health>(health.body()).is_ok(),
        "something else answers there ({status} for {}/health)",
        about.api_path
    );
    Ok(about)
}

/// The server's text goes into the app's scripts, and must not change the host of a URL either.
fn is_path(text: &str) -> bool {
    (text.is_empty() || text.starts_with('/'))
        && text.len() <= MAX_PATH_BYTES
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "/-_.~".contains(c))
}

async fn check(origin: &Origin, About { ws_path, api_path, login_open }: &About) -> Result<Server> {
    let login_url = format!("{origin}{api_path}/auth/login");
    match get(&login_url, &[]).await.map_err(|cause| anyhow!("{login_url}: {cause}"))?.status() {
        // Behind a proxy, a website may take this path and send players on to its own login.
        status if status.is_redirection() => {}
        // A page with only a form for signing up is served too, and never leads to the app.
        status if status.is_success() && *login_open != Some(false) => {}
        StatusCode::OK | StatusCode::FORBIDDEN => bail!(
            "the server at {origin} has its Noita login closed, so the app could not log in. \
             Ask your host to start it with `thinwire noita host`, or with `--guests noita`."
        ),
        status => {
            bail!("the server at {origin} has no login for the app ({status} for {login_url})")
        }
    }
    // A lobby server refuses the token only once it has been asked for a WebSocket.
    let socket = get(&format!("{origin}{ws_path}/connection-test"), &HANDSHAKE).await;
    let status = socket.map_err(|cause| anyhow!("{origin}{ws_path}: {cause}"))?.status();
    ensure!(
        status == StatusCode::UNAUTHORIZED,
        "the server at {origin} takes no WebSocket at {ws_path}/ ({status}). If it is behind a \
         proxy, ask your host to let WebSockets through."
    );
    Ok(Server {
        origin: origin.clone(),
        login_url,
        refresh_url: format!("{origin}{api_path}/auth/refresh"),
        socket_url: format!("{}{ws_path}", origin.for_websockets()),
    })
}

async fn get(url: &str, headers: &[(&str, &str)]) -> Result<Response<Bytes>> {
    let answer =
        HttpClient::for_any_url(url.parse()?)?.fetch(headers, MAX_ANSWER_BYTES, TIMEOUT).await;
    // The outer causes only name the layers of the HTTP client.
    answer.map_err(|error| anyhow!("{}", error.root_cause()))
}
