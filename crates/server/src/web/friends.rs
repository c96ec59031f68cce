//! The page that tells Noita players how to point their app at this server.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::Response;
use axum::routing::get;
use axum::{Extension, Router};
use maud::html;
use thinwire_identity::Throttle;
use thinwire_net::ClientAddress;

use super::{HttpError, page};
use crate::Protocol;
use crate::config::{Config, FriendsPage, address_for_friends};
use crate::origin::requested_origin;

/// Whole copies of the program for each address. A full room of 30 behind one address fits.
const DOWNLOADS_PER_HOUR: usize = 40;

/// There is no page where another site logs players in, or where the app's socket has its path.
pub fn page(config: Arc<Config>) -> Router {
    match config.login.is_open(Protocol::Noita) && config.noita.ws_path != FriendsPage::PATH {
        true => Router::new().route(FriendsPage::PATH, get(show)).with_state(config),
        false => Router::new(),
    }
}

pub fn download(config: &Config) -> Router {
    let Some(file) = config.friends_page.executable.clone() else { return Router::new() };
    let downloads = Throttle::new(DOWNLOADS_PER_HOUR, Duration::from_secs(3600));
    Router::new().route(&download_path(), get(send)).with_state((file, Arc::new(downloads)))
}

async fn send(
    State((file, downloads)): State<(PathBuf, Arc<Throttle<IpAddr>>)>,
    Extension(visitor): Extension<ClientAddress>,
    method: Method,
    headers: HeaderMap,
) -> Response {
    let (response, share) = thinwire_assets::download(file, &headers).await;
    if method == Method::HEAD || downloads.take_many(visitor.subscriber(), share) {
        return response;
    }
    let cause = format!(
        "your address is over its limit of {DOWNLOADS_PER_HOUR} downloads an hour; \
         wait two minutes, or copy the program from a friend"
    );
    let error = HttpError::new(StatusCode::TOO_MANY_REQUESTS, cause);
    page::narrow("Too many downloads", Some(&error), html! {})
}

fn download_path() -> String {
    format!("{}/thinwire{EXE_SUFFIX}", FriendsPage::PATH)
}

async fn show(
    State(config): State<Arc<Config>>,
    Extension(visitor): Extension<ClientAddress>,
    headers: HeaderMap,
) -> Response {
    let (public, requested) = (config.public_url.as_deref(), requested_origin(&config, &headers));
    let address = address_for_friends(&config.endpoint, public, &requested, visitor.proxied);
    // A shell takes the brackets of an IPv6 address for a pattern.
    let quote = if address.contains('[') { "'" } else { "" };
    let system = match OS {
        "windows" => "Windows",
        "macos" => "macOS",
        "linux" => "Linux",
        other => other,
    };
    let steps = html! {
        p.muted { "Do this once, on the PC that has Noita and the Noita Together app." }
        ol.steps {
            li.card {
                h2 { "Get Thinwire" }
                @if config.friends_page.executable.is_some() {
                    a.button.primary href=(download_path()) { "Download for " (system) " (" (ARCH) ")" }
                    p.muted { "This is your host's own copy, so take it only if you trust them. For another system, ask your host." }
                } @else {
                    p { "It is a single program. Ask your host for a copy for your system." }
                }
                p.muted { "The program is not signed, so your browser or system may warn of it. On Windows choose " b { "Keep" } " or " b { "More info" } " and " b { "Run anyway" } ". On macOS allow it under " b { "Privacy & Security" } "." }
            }
            li.card {
                h2 { "Point the app at this server" }
                p { "Close the app. Open a terminal: on Windows, PowerShell with " b { "Run as administrator" } ". Go to Thinwire's folder, as with " code { "cd ~/Downloads" } ", and run:" }
                pre { "./thinwire noita connect " (quote) (address) (quote) }
                p.muted { "On Linux and macOS, run " code { "chmod +x thinwire" } " first." }
                p.muted { "The Linux app is an AppImage. First unpack it in that folder with " code { "./Noita-Together-*.AppImage --appimage-extract" } ", and from then on start " code { "squashfs-root/nt-app" } "." }
            }
            li.card {
                h2 { "Start the app and log in" }
                p { "Its button still says " b { "Login with Twitch.tv" } ", but it opens this server's login, which needs no Twitch account." }
                p.muted { "If it offers " b { "Continue as" } " from the official server or any other, do not choose it: that would send your saved login to this one. Remove it with the log-out icon beside it." }
            }
            li.card {
                h2 { "Join the room" }
                p { "Pick your host's room from the list, and start Noita. If you drop out, start the app again and rejoin." }
            }
        }
        h2 { "To undo it" }
        p { "Close the app, and run this in the same way:" }
        pre { "./thinwire noita connect --undo" }
        p.muted { "An update of the app also undoes it. Then repeat step 2." }
    };
    page::narrow("Play Noita Together here", None, steps)
}
