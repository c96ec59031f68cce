//! The page that tells Noita players how to point their app at this server.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::sync::Arc;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::get;
use axum::{Extension, Router};
use maud::html;
use thinwire_net::ClientAddress;

use super::page;
use crate::Protocol;
use crate::config::{Config, FriendsPage};
use crate::origin::{own_origin, requested_origin};

/// There is no page where another site logs players in, or where the app's socket has its path.
pub fn page(config: Arc<Config>) -> Router {
    match config.login.is_open(Protocol::Noita) && config.noita.ws_path != FriendsPage::PATH {
        true => Router::new().route(FriendsPage::PATH, get(show)).with_state(config),
        false => Router::new(),
    }
}

pub fn download(config: &Config) -> Router {
    let Some(file) = config.friends_page.executable.clone() else { return Router::new() };
    let send = async move |request: HeaderMap| thinwire_assets::download(file, &request).await;
    Router::new().route(&download_path(), get(send))
}

fn download_path() -> String {
    format!("{}/thinwire{EXE_SUFFIX}", FriendsPage::PATH)
}

async fn show(
    State(config): State<Arc<Config>>,
    Extension(visitor): Extension<ClientAddress>,
    headers: HeaderMap,
) -> Response {
    // The public URL may not work from the server's own network. But a proxy hides the scheme, and
    // may replace the host.
    let (requested, public) = (requested_origin(&config, &headers), own_origin(&config, &headers));
    let is_public = visitor.proxied || requested.split('/').nth(2) == public.split('/').nth(2);
    let address = if is_public { public } else { requested };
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
            }
            li.card {
                h2 { "Point the app at this server" }
                p { "Close the app. Open a terminal: on Windows, PowerShell with " b { "Run as administrator" } ". Go to Thinwire's folder, as with " code { "cd ~/Downloads" } ", and run:" }
                pre { "thinwire noita connect " (address) }
                p.muted { "In PowerShell, start with " code { ".\\thinwire" } ". On Linux and macOS, run " code { "chmod +x thinwire" } " first, and start with " code { "./thinwire" } "." }
            }
            li.card {
                h2 { "Start the app and log in" }
                p { "Its button still says " b { "Login with Twitch.tv" } ", but it opens this server's login, which needs no Twitch account." }
                p.muted { "If it offers " b { "Continue as" } " from another server, log out of that first." }
            }
            li.card {
                h2 { "Join the room" }
                p { "Pick your host's room from the list, and start Noita. If you drop out, start the app again and rejoin." }
            }
        }
        h2 { "To undo it" }
        p { "Close the app, and run this in the same way:" }
        pre { "thinwire noita connect --undo" }
        p.muted { "An update of the app also undoes it. Then repeat step 2." }
    };
    page::narrow("Play Noita Together here", None, steps)
}
