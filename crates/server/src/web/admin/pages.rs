//! `/admin` in a browser: the sign-in, and the frame that `/assets/admin/main.js` fills.

use std::sync::Arc;

use axum::extract::RawQuery;
use axum::extract::rejection::FormRejection;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use cookie::{Cookie, SameSite};
use maud::{Markup, html};
use serde::Deserialize;

use super::access::{Admin, AdminAccess, COOKIE};
use crate::config::{Config, shell_word};
use crate::web::page::{self, Forms, name_field, secret_field};
use crate::web::{HttpError, cookies, guard};
use thinwire_identity::ACCESS_LIFETIME;
use thinwire_net::ClientAddress;

/// The id that each link leads to, and its label.
const NAVIGATION: [(&str, &str); 8] = [
    ("summary", "Overview"),
    ("rooms-section", "Rooms"),
    ("slow-section", "Clients"),
    ("desyncs-section", "Desyncs"),
    ("results-section", "Results"),
    ("bans-section", "Bans"),
    ("recordings-section", "Recordings"),
    ("nodes-section", "Nodes"),
];

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Submitted {
    Account { name: String, password: String },
    Token { token: String },
    SignOut,
}

/// A link from another site may lead here. The page holds no figures, and cannot be framed.
pub async fn show(
    Extension(access): Extension<Arc<AdminAccess>>,
    Extension(address): Extension<ClientAddress>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Response {
    match Admin::by_headers(&access, &headers, address).await {
        Ok(admin) => dashboard(&access.config, &admin),
        Err(error) if error.status == StatusCode::UNAUTHORIZED => {
            // The browser drops a cookie that has run out, so the dashboard says so in the query.
            let had_session =
                query.as_deref() == Some("expired") || cookies::read(&headers, COOKIE).is_some();
            let expired = HttpError::new(error.status, "your session has expired; sign in again");
            let page = sign_in(
                &access,
                is_local(address, &headers),
                None,
                had_session.then_some(&expired),
            );
            (error.status, [(header::WWW_AUTHENTICATE, "Bearer")], page).into_response()
        }
        Err(error) => sign_in(&access, is_local(address, &headers), None, Some(&error)),
    }
}

pub async fn submit(
    Extension(access): Extension<Arc<AdminAccess>>,
    Extension(address): Extension<ClientAddress>,
    headers: HeaderMap,
    submitted: Result<Form<Submitted>, FormRejection>,
) -> Response {
    let unreadable = |_| HttpError::new(StatusCode::BAD_REQUEST, "the form is not this page's");
    let submitted =
        match guard::check_site(&access.config, &headers).and(submitted.map_err(unreadable)) {
            Ok(Form(submitted)) => submitted,
            Err(error) => return sign_in(&access, is_local(address, &headers), None, Some(&error)),
        };
    let admin = match &submitted {
        Submitted::Account { name, password } => {
            Admin::by_password(&access, name.trim(), password, address).await
        }
        Submitted::Token { token } => Admin::by_admin_token(&access, token.trim(), address),
        Submitted::SignOut => return with_session(&access, &headers, None),
    };
    match admin {
        Ok(admin) => {
            tracing::info!(
                admin = admin.0.name,
                address = access.network.pseudonym(address),
                "signed in"
            );
            with_session(&access, &headers, Some(admin.session(&access)))
        }
        Err(error) => sign_in(&access, is_local(address, &headers), Some(&submitted), Some(&error)),
    }
}

/// Sets or ends the cookie, and returns to the page.
fn with_session(access: &AdminAccess, headers: &HeaderMap, session: Option<String>) -> Response {
    let (lifetime, value) = session.map(|it| (ACCESS_LIFETIME, it)).unwrap_or_default();
    let cookie = Cookie::build((COOKIE, value)).path("/admin").same_site(SameSite::Strict);
    (cookies::set(&access.config, headers, cookie, lifetime), Redirect::to("/admin"))
        .into_response()
}

fn sign_in(
    access: &AdminAccess,
    is_local: bool,
    failed: Option<&Submitted>,
    error: Option<&HttpError>,
) -> Response {
    let name = match failed {
        Some(Submitted::Account { name, .. }) => Some(name.as_str()),
        _ => None,
    };
    let token_failed = matches!(failed, Some(Submitted::Token { .. }));
    let mut forms = Forms::new(error);
    let account = html! { (name_field(name.unwrap_or_default())) (secret_field("Password", "password", "current-password")) };
    let token = secret_field("Token", "token", "off");
    let content = html! {
        (forms.form(name.is_some(), "account", "With an admin account", account, "Sign in"))
        @if access.config.admin.token.is_some() {
            (forms.form(token_failed, "token", "With the admin token", token, "Use the token"))
        }
        (account_hint(&access.config, is_local))
    };
    forms.page("Dashboard", content)
}

/// Whether a visitor is on this machine, and not behind a proxy on it, trusted or not.
fn is_local(address: ClientAddress, headers: &HeaderMap) -> bool {
    let is_forwarded = ["forwarded", "x-forwarded-for"].iter().any(|it| headers.contains_key(*it));
    address.ip.is_loopback() && !address.proxied && !is_forwarded
}

/// The command names the data folder, since from another working folder it would make a new one.
/// A path in the home folder has the operator's name, so only a visitor on this machine sees it.
fn account_hint(config: &Config, is_local: bool) -> Markup {
    let folder = config.data_folder();
    let is_personal = std::env::home_dir().is_some_and(|home| folder.starts_with(home));
    html! {
        @if config.cluster.is_some() {
            p.muted { "To make an account, run this with the same " code { "--nats" } " settings as the server:" }
            pre { "thinwire user add NAME --admin" }
        } @else {
            p.muted { "To make an account, run this on the server, as the user that runs it:" }
            @if is_local || !is_personal {
                pre { "thinwire user add NAME --admin --data " (shell_word(&folder)) }
            } @else {
                pre { "thinwire user add NAME --admin --data FOLDER" }
                p.muted { "The server names its folder as " code { "data" } " in its log when it starts." }
            }
        }
    }
}

fn dashboard(config: &Config, Admin(principal): &Admin) -> Response {
    let head = html! {
        link rel="stylesheet" href="/assets/admin/admin.css";
        script type="module" src="/assets/admin/main.js" {}
    };
    let search = |id: &str, label: &str| {
        html! { input id=(id) type="search" placeholder=(label) aria-label=(label); }
    };
    let body = html! {
        main.page.dashboard data-records[config.recording.is_some()] data-outside-ids[config.jwt_secret.is_some()] {
            header.row {
                a.brand href="/" { "Thinwire" }
                bdi.muted { (principal.name) }
                button #announce { "Announce" }
                form method="post" { button name="action" value="sign-out" { "Sign out" } }
            }
            #pinned {
                nav.row aria-label="Sections" {
                    @for (id, label) in NAVIGATION { a href={ "#" (id) } { (label) } }
                }
                p #trouble.alert role="alert" hidden {}
            }
            #summary.tiles {}
            #charts.charts {}
            (section("rooms", "Rooms", search("search", "Find a room or player")))
            .columns {
                (section("slow", "Slow clients", html! {}))
                (section("late", "Late inputs", html! {}))
            }
            (section("desyncs", "Desync reports", html! {}))
            (section("results", "Results", html! { button #user { "Look up a user" } }))
            (section("bans", "Bans", html! { button #ban { "Ban a user" } (search("search-bans", "Find a ban")) }))
            (section("recordings", "Recordings", search("search-recordings", "Find a recording")))
            (section("nodes", "Nodes", html! {}))
        }
        p #done role="status" {}
    };
    page::document("Dashboard", head, body).into_response()
}

fn section(id: &str, heading: &str, tools: Markup) -> Markup {
    html! {
        section.card id={ (id) "-section" } {
            header.row { h2 { (heading) } (tools) }
            div id=(id) {}
        }
    }
}
