//! The Noita Together app's login: a page that ends in a redirect to the app, and the refresh.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::extract::rejection::FormRejection;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Form, Json, Router};
use cookie::{Cookie, SameSite};
use maud::html;
use serde::Deserialize;
use serde_json::{Value, json};

use super::page::{self, Forms, name_field, secret_field};
use super::{HttpError, cookies, guard};
use crate::Protocol;
use crate::config::{Config, LoginPolicy, SignUp};
use thinwire_identity::{
    ACCESS_LIFETIME, GUEST_LIFETIME, Identity, KnownGuests, LoginError, Principal, Throttle,
    TokenError, TokenKind, check_name, check_password,
};
use thinwire_net::{ClientAddress, Network};
use thinwire_rooms::User;

/// Where the app waits, on the player's own machine.
const APP: &str = "http://localhost:25669/";

/// The most accounts that one address may ever make here.
const SIGN_UPS_PER_ADDRESS: u32 = 1000;

/// The app offers rooms of 5 to 30. With `e=2` in the redirect it also offers this size and more.
const SMALLEST_LARGE_ROOM: u32 = 45;

/// Nothing else limits a refresh or a returning guest. Two full rooms behind one address fit.
const LOGGED_LOGINS_PER_MINUTE: usize = 60;

const NEW_GUEST: &str = "new";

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
    /// The id of one of the browser's known guests, or [`NEW_GUEST`].
    guest: Option<String>,
    name: String,
    password: String,
    invite: String,
}

struct LoginState {
    config: Arc<Config>,
    identity: Arc<Identity>,
    network: Arc<Network>,
    logged_logins: Throttle<IpAddr>,
}

impl LoginState {
    fn known_guests(&self, headers: &HeaderMap) -> KnownGuests {
        let tokens = &self.identity.tokens;
        let cookie = cookies::read(headers, &KnownGuests::cookie_name(tokens));
        KnownGuests::from_cookie(tokens, &cookie.unwrap_or_default())
    }

    /// Admits the principal, and logs by which `way` they came.
    async fn admit(
        &self,
        who: &Principal,
        way: &str,
        from: ClientAddress,
    ) -> Result<User, LoginError> {
        let user =
            self.identity.admit(who.clone(), self.config.login.access(Protocol::Noita)).await?;
        if self.logged_logins.take(from.subscriber()) {
            let address = self.network.pseudonym(from);
            tracing::info!(user = user.name, id = user.id, way, address, "logged in to Noita");
        }
        Ok(user)
    }

    fn refuse(&self, error: LoginError) -> HttpError {
        self.identity.log_refusal(&error);
        error.into()
    }
}

pub fn routes(config: Arc<Config>, identity: Arc<Identity>, network: Arc<Network>) -> Router {
    let api = &config.noita.api_path;
    let logged_logins = Throttle::new(LOGGED_LOGINS_PER_MINUTE, Duration::from_secs(60));
    Router::new()
        .route(&format!("{api}/auth/login"), get(show).post(submit))
        .route(&format!("{api}/auth/refresh"), post(refresh))
        .with_state(Arc::new(LoginState { config, identity, network, logged_logins }))
}

async fn show(State(state): State<Arc<LoginState>>, headers: HeaderMap) -> Response {
    render(&state, &headers, None, check_open(&state.config.login).err())
}

async fn submit(
    State(state): State<Arc<LoginState>>,
    Extension(address): Extension<ClientAddress>,
    headers: HeaderMap,
    attempt: Result<Form<Attempt>, FormRejection>,
) -> Response {
    let attempt =
        check_open(&state.config.login).and(guard::check_site(&state.config, &headers)).and(
            attempt.map_err(|_| {
                HttpError::new(StatusCode::BAD_REQUEST, "the form is not this page's")
            }),
        );
    match attempt {
        Ok(Form(mut attempt)) => match log_in(&state, &attempt, &headers, address).await {
            Ok(response) => response,
            Err(error) => {
                if matches!(error, LoginError::Invite) {
                    attempt.invite.clear();
                }
                render(&state, &headers, Some(&attempt), Some(state.refuse(error)))
            }
        },
        Err(error) => render(&state, &headers, None, Some(error)),
    }
}

async fn log_in(
    state: &LoginState,
    attempt: &Attempt,
    headers: &HeaderMap,
    address: ClientAddress,
) -> Result<Response, LoginError> {
    let (identity, config) = (&state.identity, &state.config);
    let takes_accounts = config.login.accounts.contains(&Protocol::Noita);
    let mut guests = state.known_guests(headers);
    let principal = match attempt.action {
        Action::Guest => {
            guests.log_in(identity, attempt.guest.as_deref(), &attempt.name, address)?
        }
        Action::Account if !takes_accounts => return Err(LoginError::Closed("accounts")),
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
    let is_guest = attempt.action == Action::Guest;
    let user = state.admit(&principal, if is_guest { "guest" } else { "account" }, address).await?;
    let (tokens, seconds) = (&identity.tokens, ACCESS_LIFETIME.as_secs());
    let (token, refresh) =
        (tokens.sign_for_app(&principal), tokens.sign(&principal, TokenKind::Refresh));
    let may_be_large = user.privileged || config.noita.max_players >= SMALLEST_LARGE_ROOM;
    let extra = if may_be_large { "&e=2" } else { "" };
    let target = format!("{APP}?token={token}&refresh={refresh}&expires_in={seconds}{extra}");
    let cookie = is_guest.then(|| {
        let cookie = Cookie::build((KnownGuests::cookie_name(tokens), guests.to_cookie(tokens)));
        let path = format!("{}/auth/login", config.noita.api_path);
        // A strict cookie would be missing when a link on another site leads here.
        cookies::set(config, headers, cookie.path(path).same_site(SameSite::Lax), GUEST_LIFETIME)
    });
    Ok((cookie, Redirect::to(&target)).into_response())
}

async fn sign_up(
    state: &LoginState,
    attempt: &Attempt,
    address: ClientAddress,
) -> Result<Principal, LoginError> {
    match &state.config.login.sign_up {
        SignUp::Closed => return Err(LoginError::Closed("sign-ups")),
        SignUp::Invite(code)
            if !state.identity.check_secret(code, attempt.invite.trim(), address)? =>
        {
            return Err(LoginError::Invite);
        }
        SignUp::Invite(_) | SignUp::Open => {}
    }
    let (name, password) = (check_name(attempt.name.trim())?, check_password(&attempt.password)?);
    let accounts = &state.identity.accounts;
    match accounts.sign_up(name, password, String::new(), address, SIGN_UPS_PER_ADDRESS).await {
        Ok(account) => {
            tracing::info!(user = account.name, id = account.id, "signed up");
            Ok(account.principal())
        }
        // A double tap sends the form twice, and the browser shows only the second answer. So the
        // same name and password are a login, under the usual limits on guessing.
        Err(LoginError::Taken) => match accounts.log_in(name, password, address).await {
            Err(LoginError::Credentials) => Err(LoginError::Taken),
            logged_in => Ok(logged_in?.principal()),
        },
        Err(error) => Err(error),
    }
}

/// The principal is admitted anew, so a removal, a new password or a ban ends the refresh token.
async fn refresh(
    State(state): State<Arc<LoginState>>,
    Extension(address): Extension<ClientAddress>,
    headers: HeaderMap,
) -> Result<Json<Value>, HttpError> {
    check_open(&state.config.login)?;
    let tokens = &state.identity.tokens;
    let given = guard::bearer_token(&headers).ok_or(TokenError::Malformed)?;
    let principal =
        tokens.verify(&given, TokenKind::Refresh).map_err(|it| state.refuse(it.into()))?;
    state.admit(&principal, "refresh", address).await.map_err(|error| state.refuse(error))?;
    let token = tokens.sign_for_app(&principal);
    Ok(Json(json!({ "token": token, "expires_in": ACCESS_LIFETIME.as_secs() })))
}

fn check_open(login: &LoginPolicy) -> Result<(), HttpError> {
    let is_open = login.is_open(Protocol::Noita) || login.sign_up != SignUp::Closed;
    Ok(is_open.then_some(()).ok_or(LoginError::Closed("guests or accounts"))?)
}

/// A form for each way in that is open. The one that `failed` keeps all but its password.
fn render(
    state: &LoginState,
    headers: &HeaderMap,
    failed: Option<&Attempt>,
    error: Option<HttpError>,
) -> Response {
    let (login, known) = (&state.config.login, state.known_guests(headers));
    let failed = |action| failed.filter(|attempt| attempt.action == action);
    let name = |action| name_field(failed(action).map_or("", |attempt| &attempt.name));
    let guest_form = |forms: &mut Forms, id: &str, name: &str, heading: &str, button: &str| {
        let failed =
            failed(Action::Guest).filter(|it| it.guest.as_deref().unwrap_or(NEW_GUEST) == id);
        let fields = html! {
            // A first page that is sent twice then makes only one guest.
            @if !known.list().is_empty() { input type="hidden" name="guest" value=(id); }
            label { "Name" input name="name" value=(failed.map_or(name, |it| &it.name)) placeholder="Optional"; }
        };
        forms.form(failed.is_some(), "guest", heading, fields, button)
    };
    let newcomer = if known.list().is_empty() { "As a guest" } else { "As someone else" };
    let account = html! {
        (name(Action::Account))
        (secret_field("Password", "password", "current-password"))
    };
    let invite = failed(Action::SignUp).map(|attempt| &attempt.invite);
    let sign_up = html! {
        (name(Action::SignUp))
        (secret_field("Password", "password", "new-password"))
        @if matches!(login.sign_up, SignUp::Invite(_)) {
            label { "Invite code" input name="invite" value=[invite] required autocomplete="off" autocapitalize="none"; }
        }
    };
    let mut forms = Forms::new(error.as_ref());
    let content = html! {
        @if login.is_open(Protocol::Noita) {
            p.muted { "Keep the app open. This page hands you back to it." }
        }
        @if login.guests.contains(&Protocol::Noita) {
            @for it in known.list() {
                (guest_form(&mut forms, &it.id, &it.name, &format!("As {} again", it.name), "Continue"))
            }
            (guest_form(&mut forms, NEW_GUEST, "", newcomer, "Play as a guest"))
        }
        @if login.accounts.contains(&Protocol::Noita) {
            (forms.form(failed(Action::Account).is_some(), "account", "With an account", account, "Log in"))
        }
        @if login.sign_up != SignUp::Closed {
            (forms.form(failed(Action::SignUp).is_some(), "sign-up", "With a new account", sign_up, "Sign up"))
        }
    };
    forms.page(TITLE, content)
}
