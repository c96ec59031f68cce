//! `/admin` in a browser: the sign-in, and the frame that `/assets/admin/main.js` fills.

use std::sync::Arc;

use axum::extract::rejection::FormRejection;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use cookie::{Cookie, SameSite};
use maud::{Markup, html};
use serde::Deserialize;

use super::access::{Admin, AdminAccess, COOKIE};
use crate::web::page::{self, form, name_field, secret_field};
use crate::web::{HttpError, cookies, guard};
use thinwire_identity::ACCESS_LIFETIME;
use thinwire_net::ClientAddress;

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
    headers: HeaderMap,
) -> Response {
    match Admin::by_headers(&access, &headers, address).await {
        Ok(admin) => dashboard(&admin),
        Err(error) if error.status == StatusCode::UNAUTHORIZED => {
            (error.status, [(header::WWW_AUTHENTICATE, "Bearer")], sign_in(&access, "", None))
                .into_response()
        }
        Err(error) => sign_in(&access, "", Some(&error)),
    }
}

pub async fn submit(
    Extension(access): Extension<Arc<AdminAccess>>,
    Extension(address): Extension<ClientAddress>,
    headers: HeaderMap,
    submitted: Result<Form<Submitted>, FormRejection>,
) -> Response {
    let unreadable = |_| HttpError::new(StatusCode::BAD_REQUEST, "the form is not this page's");
    let (admin, name) =
        match guard::check_site(&access.config, &headers).and(submitted.map_err(unreadable)) {
            Ok(Form(Submitted::Account { name, password })) => {
                (Admin::by_password(&access, name.trim(), &password, address).await, name)
            }
            Ok(Form(Submitted::Token { token })) => {
                (Admin::by_token(&access, token.trim(), address), String::new())
            }
            Ok(Form(Submitted::SignOut)) => return with_session(&access, &headers, None),
            Err(error) => (Err(error), String::new()),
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
        Err(error) => sign_in(&access, &name, Some(&error)),
    }
}

/// Sets or ends the cookie, and returns to the page.
fn with_session(access: &AdminAccess, headers: &HeaderMap, session: Option<String>) -> Response {
    let (lifetime, value) = session.map(|it| (ACCESS_LIFETIME, it)).unwrap_or_default();
    let cookie = Cookie::build((COOKIE, value)).path("/admin").same_site(SameSite::Strict);
    (cookies::set(&access.config, headers, cookie, lifetime), Redirect::to("/admin"))
        .into_response()
}

fn sign_in(access: &AdminAccess, name: &str, error: Option<&HttpError>) -> Response {
    let account =
        html! { (name_field(name)) (secret_field("Password", "password", "current-password")) };
    let forms = html! {
        (form("account", "With an admin account", account, "Sign in"))
        @if access.config.admin.token.is_some() {
            (form("token", "With the admin token", secret_field("Token", "token", "off"), "Use the token"))
        }
        p.muted { "To make an account, run " code { "thinwire user add NAME --admin" } " on the server." }
    };
    page::narrow("Dashboard", error, forms)
}

fn dashboard(Admin(principal): &Admin) -> Response {
    let head = html! {
        link rel="stylesheet" href="/assets/admin/admin.css";
        script type="module" src="/assets/admin/main.js" {}
    };
    let search = html! { input #search type="search" placeholder="Find a room or player" aria-label="Find a room or player"; };
    let body = html! {
        main.page.dashboard {
            header.row {
                a.brand href="/" { "Thinwire" }
                bdi.muted { (principal.name) }
                button #announce { "Announce" }
                form method="post" { button name="action" value="sign-out" { "Sign out" } }
            }
            p #trouble.alert role="alert" hidden {}
            #summary.tiles {}
            #charts.charts {}
            (section("rooms", "Rooms", search))
            .columns {
                (section("slow", "Slow clients", html! {}))
                (section("late", "Late inputs", html! {}))
            }
            (section("desyncs", "Desync reports", html! {}))
            (section("results", "Results", html! { button #user { "Look up a user" } }))
            (section("bans", "Bans", html! { button #ban { "Ban by id" } }))
            (section("recordings", "Recordings", html! {}))
            (section("nodes", "Nodes", html! {}))
        }
        p #done role="status" {}
    };
    page::document("Dashboard", head, body).into_response()
}

fn section(id: &str, heading: &str, tools: Markup) -> Markup {
    html! { section.card { header.row { h2 { (heading) } (tools) } div id=(id) {} } }
}
