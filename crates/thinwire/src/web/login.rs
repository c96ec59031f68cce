//! The Noita Together app's login: a page that ends in a redirect to the app, and the refresh.

use std::sync::Arc;

use axum::extract::State;
use axum::extract::rejection::FormRejection;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Form, Json, Router};
use maud::html;
use serde::Deserialize;
use serde_json::{Value, json};

use super::page::{self, form, name_field, secret_field};
use super::{Failure, guard};
use crate::config::{Config, Login, SignUp};
use crate::identity::{ACCESS_LIFETIME, Holder, LoginError, TokenKind, check_name, check_password};
use crate::net::Peer;
use crate::node::{Dialect, Node};

/// Where the app waits, on the player's own machine.
const APP: &str = "http://localhost:25669/";

/// The most accounts that one address may ever make here.
const SIGN_UPS_PER_ADDRESS: u32 = 1000;

const TITLE: &str = "Log in to Noita Together";

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Action {
    #[default]
    Account,
    Guest,
    SignUp,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attempt {
    action: Action,
    name: String,
    password: String,
    invite: String,
}

pub fn routes(config: &Config) -> Router<Arc<Node>> {
    let api = &config.noita.api_path;
    Router::new()
        .route(&format!("{api}/auth/login"), get(show).post(submit))
        .route(&format!("{api}/auth/refresh"), post(refresh))
}

async fn show(State(node): State<Arc<Node>>) -> Response {
    let login = &node.config.login;
    render(login, &Attempt::default(), check_open(login).err())
}

async fn submit(
    State(node): State<Arc<Node>>,
    Extension(peer): Extension<Peer>,
    headers: HeaderMap,
    attempt: Result<Form<Attempt>, FormRejection>,
) -> Response {
    let login = &node.config.login;
    let attempt = check_open(login).and(guard::check_site(&node.config, &headers)).and(
        attempt.map_err(|_| Failure::new(StatusCode::BAD_REQUEST, "the form is not this page's")),
    );
    match attempt {
        Ok(Form(attempt)) => log_in(&node, &attempt, peer)
            .await
            .unwrap_or_else(|failure| render(login, &attempt, Some(failure))),
        Err(failure) => render(login, &Attempt::default(), Some(failure)),
    }
}

async fn log_in(node: &Node, attempt: &Attempt, peer: Peer) -> Result<Response, Failure> {
    let (identity, login) = (&node.identity, &node.config.login);
    let takes_accounts = login.accounts.contains(&Dialect::Noita);
    let holder = match attempt.action {
        Action::Guest => identity.guest(&attempt.name, peer)?,
        Action::Account if !takes_accounts => return Err(LoginError::Closed("accounts").into()),
        Action::Account => {
            identity.accounts.log_in(attempt.name.trim(), &attempt.password, peer).await?.holder()
        }
        Action::SignUp => sign_up(node, attempt, peer).await?,
    };
    if attempt.action == Action::SignUp && !takes_accounts {
        let text = html! { p { "You can now log in to this server's games as " bdi { (holder.name) } "." } };
        return Ok(page::narrow("Your account is ready", None, text));
    }
    let user = identity.admit(holder.clone(), Dialect::Noita).await?;
    let [token, refresh] =
        [TokenKind::Access, TokenKind::Refresh].map(|kind| identity.tokens.sign(&holder, kind));
    let (seconds, privileged) =
        (ACCESS_LIFETIME.as_secs(), if user.privileged { "&e=2" } else { "" });
    let target = format!("{APP}?token={token}&refresh={refresh}&expires_in={seconds}{privileged}");
    Ok(Redirect::to(&target).into_response())
}

async fn sign_up(node: &Node, attempt: &Attempt, peer: Peer) -> Result<Holder, Failure> {
    match &node.config.login.sign_up {
        SignUp::Closed => return Err(LoginError::Closed("sign-ups").into()),
        SignUp::Invite(code) if !node.identity.knows(code, attempt.invite.trim(), peer)? => {
            return Err(Failure::new(StatusCode::FORBIDDEN, "the invite code is wrong"));
        }
        SignUp::Invite(_) | SignUp::Open => {}
    }
    let (name, password) = (check_name(attempt.name.trim())?, check_password(&attempt.password)?);
    let accounts = &node.identity.accounts;
    let account =
        accounts.sign_up(name, password, String::new(), (peer, SIGN_UPS_PER_ADDRESS)).await?;
    tracing::info!(user = account.name, id = account.id, "signed up");
    Ok(account.holder())
}

/// The holder is admitted anew, so a removal, a new password or a ban ends the refresh token.
async fn refresh(
    State(node): State<Arc<Node>>,
    headers: HeaderMap,
) -> Result<Json<Value>, Failure> {
    check_open(&node.config.login)?;
    let identity = &node.identity;
    let given = guard::bearer_token(&headers).ok_or(LoginError::Token)?;
    let holder = identity.tokens.verify(&given, TokenKind::Refresh)?;
    let token = identity.tokens.sign(&holder, TokenKind::Access);
    identity.admit(holder, Dialect::Noita).await?;
    Ok(Json(json!({ "token": token, "expires_in": ACCESS_LIFETIME.as_secs() })))
}

fn check_open(login: &Login) -> Result<(), Failure> {
    let is_open = login.is_open(Dialect::Noita) || login.sign_up != SignUp::Closed;
    Ok(is_open.then_some(()).ok_or(LoginError::Closed("guests or accounts"))?)
}

/// A form for each way in that is open. The one that failed keeps its name.
fn render(login: &Login, attempt: &Attempt, failure: Option<Failure>) -> Response {
    let typed = |action| if attempt.action == action { attempt.name.as_str() } else { "" };
    let guest = html! {
        label { "Name" input name="name" value=(typed(Action::Guest)) placeholder="Optional"; }
    };
    let account = html! {
        (name_field(typed(Action::Account)))
        (secret_field("Password", "password", "current-password"))
    };
    let sign_up = html! {
        (name_field(typed(Action::SignUp)))
        (secret_field("Password", "password", "new-password"))
        @if matches!(login.sign_up, SignUp::Invite(_)) {
            label { "Invite code" input name="invite" required autocomplete="off" autocapitalize="none"; }
        }
    };
    let forms = html! {
        @if login.is_open(Dialect::Noita) {
            p.muted { "Keep the app open. This page hands you back to it." }
        }
        @if login.guests.contains(&Dialect::Noita) {
            (form("guest", "As a guest", guest, "Play as a guest"))
        }
        @if login.accounts.contains(&Dialect::Noita) {
            (form("account", "With an account", account, "Log in"))
        }
        @if login.sign_up != SignUp::Closed {
            (form("sign-up", "With a new account", sign_up, "Sign up"))
        }
    };
    page::narrow(TITLE, failure.as_ref(), forms)
}
