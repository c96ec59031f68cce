//! Who a client is. One identity serves all protocols.
//!
//! | User | Id | Privileged |
//! | --- | --- | --- |
//! | An outside [`Issuer`]'s | 8 hex digits for the issuer, then `:` or `~` and its subject | never |
//! | Of a site that shares `JWT_SECRET` | whatever it signs; Twitch's have up to 10 digits | if `--privileged` names them |
//! | An account | 12 digits | if `thinwire user` says so |
//! | From `thinwire token` | 13 digits, derived from the name | if `--privileged` names them |
//! | A guest | 15 random digits | never |
//!
//! A login yields a [`Principal`], which [`Identity::admit`] turns into the user that rooms see.
//!
//! This crate is a part of the Thinwire server, and its API may change with any release.

mod accounts;
mod app_name;
mod claims;
mod error;
mod identity;
mod issuer;
mod known_guests;
mod passwords;
mod throttle;
mod token_login;
mod tokens;

pub use accounts::{Account, Accounts, check_name, check_password, is_same_name};
pub use app_name::name_for_app;
pub use error::{LoginError, TokenError};
pub use identity::{Access, Ban, Identity, is_guest_id};
pub use issuer::{Issuer, IssuerSettings};
pub use known_guests::KnownGuests;
pub use passwords::hash_password;
pub use throttle::Throttle;
pub use tokens::{
    ACCESS_LIFETIME, GUEST_LIFETIME, OWN_ISSUER, Principal, PrincipalKind, SECRET_KEY, TokenKind,
    Tokens, generated_secret,
};
