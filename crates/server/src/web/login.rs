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
use super::{HttpError, guard};
use crate::Protocol;
use crate::config::{Config, LoginPolicy, SignUp};
use thinwire_identity::{
    ACCESS_LIFETIME, Identity, LoginError, Principal, TokenError, TokenKind, check_name,
    check_password,
};
use thinwire_net::ClientAddress;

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

struct LoginState {
    config: Arc<Config>,
    identity: Arc<Identity>,
}

pub fn routes(config: Arc<Config>, identity: Arc<Identity>) -> Router {
    let api = &config.noita.api_path;
    Router::new()
        .route(&format!("{api}/auth/login"), get(show).post(submit))
        .route(&format!("{api}/auth/refresh"), post(refresh))
        .with_state(Arc::new(LoginState { config, identity }))
}

async fn show(State(state): State<Arc<LoginState>>) -> Response {
    let login = &state.config.login;
    render(login, &Attempt::default(), check_open(login).err())
}

async fn submit(
    State(state): State<Arc<LoginState>>,
    Extension(address): Extension<ClientAddress>,
    headers: HeaderMap,
    attempt: Result<Form<Attempt>, FormRejection>,
) -> Response {
    let login = &state.config.login;
    let attempt = check_open(login).and(guard::check_site(&state.config, &headers)).and(
        attempt.map_err(|_| HttpError::new(StatusCode::BAD_REQUEST, "the form is not this page's")),
    );
    match attempt {
        Ok(Form(attempt)) => log_in(&state, &attempt, address)
            .await
            .unwrap_or_else(|error| render(login, &attempt, Some(error))),
        Err(error) => render(login, &Attempt::default(), Some(error)),
    }
}

async fn log_in(
    state: &LoginState,
    attempt: &Attempt,
    address: ClientAddress,
) -> Result<Response, HttpError> {
    let (identity, login) = (&state.identity, &state.config.login);
    let takes_accounts = login.accounts.contains(&Protocol::Noita);
    let principal = match attempt.action {
        Action::Guest => identity.guest(&attempt.name, address)?,
        Action::Account if !takes_accounts => return Err(LoginError::Closed("accounts").into()),
        Action::Account => identity
            .accounts
            .log_in(attempt.name.trim(), &attempt.password, address)
            .await?
            .principal(),
        Action::SignUp => sign_up(state, attempt, address).await?,
    };
    if attempt.action == Action::SignUp && !takes_accounts {
        let text = html! { p { "You can now log in to this server's games as " bdi { (principal.name) } "." } };
        return Ok(page::narrow("Your account is ready", None, text));
    }
    let user = identity.admit(principal.clone(), login.access(Protocol::Noita)).await?;
    let [token, refresh] =
        [TokenKind::Access, TokenKind::Refresh].map(|kind| identity.tokens.sign(&principal, kind));
    let (seconds, privileged) =
        (ACCESS_LIFETIME.as_secs(), if user.privileged { "&e=2" } else { "" });
    let target = format!("{APP}?token={token}&refresh={refresh}&expires_in={seconds}{privileged}");
    Ok(Redirect::to(&target).into_response())
}

async fn sign_up(
    state: &LoginState,
    attempt: &Attempt,
    address: ClientAddress,
) -> Result<Principal, HttpError> {
    match &state.config.login.sign_up {
        SignUp::Closed => return Err(LoginError::Closed("sign-ups").into()),
        SignUp::Invite(code)
            if !state.identity.check_secret(code, attempt.invite.trim(), address)? =>
        {
            return Err(HttpError::new(StatusCode::FORBIDDEN, "the invite code is wrong"));
        }
        SignUp::Invite(_) | SignUp::Open => {}
    }
    let (name, password) = (check_name(attempt.name.trim())?, check_password(&attempt.password)?);
    let accounts = &state.identity.accounts;
    let account =
        accounts.sign_up(name, password, String::new(), address, SIGN_UPS_PER_ADDRESS).await?;
    tracing::info!(user = account.name, id = account.id, "signed up");
    Ok(account.principal())
}

/// The principal is admitted anew, so a removal, a new password or a ban ends the refresh token.
async fn refresh(
    State(state): State<Arc<LoginState>>,
    headers: HeaderMap,
) -> Result<Json<Value>, HttpError> {
    check_open(&state.config.login)?;
    let identity = &state.identity;
    let given = guard::bearer_token(&headers).ok_or(TokenError::Malformed)?;
    let principal = identity.tokens.verify(&given, TokenKind::Refresh)?;
    let token = identity.tokens.sign(&principal, TokenKind::Access);
    identity.admit(principal, state.config.login.access(Protocol::Noita)).await?;
    Ok(Json(json!({ "token": token, "expires_in": ACCESS_LIFETIME.as_secs() })))
}

fn check_open(login: &LoginPolicy) -> Result<(), HttpError> {
    let is_open = login.is_open(Protocol::Noita) || login.sign_up != SignUp::Closed;
    Ok(is_open.then_some(()).ok_or(LoginError::Closed("guests or accounts"))?)
}

/// A form for each way in that is open. The one that failed keeps its name.
fn render(login: &LoginPolicy, attempt: &Attempt, error: Option<HttpError>) -> Response {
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
        @if login.is_open(Protocol::Noita) {
            p.muted { "Keep the app open. This page hands you back to it." }
        }
        @if login.guests.contains(&Protocol::Noita) {
            (form("guest", "As a guest", guest, "Play as a guest"))
        }
        @if login.accounts.contains(&Protocol::Noita) {
            (form("account", "With an account", account, "Log in"))
        }
        @if login.sign_up != SignUp::Closed {
            (form("sign-up", "With a new account", sign_up, "Sign up"))
        }
    };
    page::narrow(TITLE, error.as_ref(), forms)
}
