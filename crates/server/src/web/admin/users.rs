//! Finds users by name or id, among those who are playing, the accounts and the bans.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use thinwire_identity::{Identity, is_guest_id, is_same_name, name_for_app};
use thinwire_store::RecordKind;

use super::request::{invalid, missing, text};
use super::views::stored_bans;
use super::{Admin, AdminAccess};
use crate::protocols::Protocols;
use crate::web::HttpError;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Search {
    find: String,
}

#[derive(Default, Serialize)]
pub struct FoundUser {
    pub id: String,
    /// Empty if the server knows nobody with the id.
    pub name: String,
    account: bool,
    guest: bool,
    connected: bool,
    banned: bool,
}

/// Users by their ids, as each source adds what it knows.
#[derive(Default)]
struct FoundUsers(BTreeMap<String, FoundUser>);

impl FoundUsers {
    /// The first source that has a name for the user decides it.
    fn add(&mut self, id: &str, name: &str) -> &mut FoundUser {
        let user = self.0.entry(id.to_owned()).or_default();
        (user.id, user.guest) = (id.to_owned(), is_guest_id(id));
        if user.name.is_empty() {
            user.name = name.to_owned();
        }
        user
    }
}

pub async fn list(
    _: Admin,
    Extension(access): Extension<Arc<AdminAccess>>,
    State(protocols): State<Arc<Protocols>>,
    search: Result<Query<Search>, QueryRejection>,
) -> Result<Json<Vec<FoundUser>>, HttpError> {
    let wanted = text("find", &search.map_err(invalid)?.find)?;
    find(&access.identity, &protocols, &wanted).await.map(Json)
}

/// The one user that an admin means by an id or a name. An id wins, since anyone can take it as a
/// name.
pub async fn resolve(
    access: &AdminAccess,
    protocols: &Protocols,
    wanted: &str,
) -> Result<FoundUser, HttpError> {
    let found = find(&access.identity, protocols, wanted).await?;
    let (by_id, mut by_name): (Vec<_>, Vec<_>) = found.into_iter().partition(|it| it.id == wanted);
    // The ids of a site that shares its secret may have any form, and may be banned unseen.
    let has_outside_ids = access.config.jwt_secret.is_some();
    let looks_like_id = access.identity.looks_like_id(wanted);
    // An id that has no name may be left from a mistaken ban, or be a name such as `007`.
    let is_certain = |user: &FoundUser| {
        !user.name.is_empty() || user.guest || (looks_like_id && has_outside_ids)
    };
    if let Some(user) = by_id.into_iter().find(is_certain) {
        return Ok(user);
    }
    let may_be_id = looks_like_id || has_outside_ids;
    let ids = by_name.iter().map(|user| user.id.as_str()).collect::<Vec<_>>().join(", ");
    let ambiguous = |cause: String| Err(HttpError::new(StatusCode::CONFLICT, cause));
    // Release 4c872d6 took any text as an id, and scripts written for it ban ids such as `user-7`.
    let has_digit = wanted.contains(char::is_numeric);
    match (by_name.len(), may_be_id) {
        (0, _) if may_be_id || has_digit => {
            Ok(FoundUser { id: wanted.to_owned(), ..FoundUser::default() })
        }
        (0, _) => Err(missing("no account, connected player or banned user has that name")),
        (1, false) => Ok(by_name.remove(0)),
        (_, false) => {
            ambiguous(format!("several users have that name; give one of their ids: {ids}"))
        }
        (_, true) => ambiguous(format!(
            "that is the name of {ids}; give their id, or add a `name` field to ban this text as an id"
        )),
    }
}

/// Everyone with this id, or with this name in any case. A text in the form of an id always finds
/// that id, since the server keeps no list of guests or of other sites' users.
async fn find(
    identity: &Identity,
    protocols: &Protocols,
    wanted: &str,
) -> Result<Vec<FoundUser>, HttpError> {
    // A Noita player's name is listed as their app has it.
    let wanted_name = name_for_app(wanted);
    let matches =
        |id: &str, name: &str| id == wanted || is_same_name(&name_for_app(name), &wanted_name);
    let (mut found, store) = (FoundUsers::default(), &protocols.hosting.store);
    let mut accounts = Vec::from_iter(identity.accounts.with_id(wanted).await?);
    for name in identity.accounts.names_like(wanted).await? {
        accounts.extend(store.read_intact(RecordKind::Account, &name).await?);
    }
    for account in accounts {
        found.add(&account.id.to_string(), &account.name).account = true;
    }
    for (_, directory) in protocols.directories() {
        let rooms = directory.list();
        let members = rooms.iter().flat_map(|room| &room.listing.members);
        for member in members.filter(|it| matches(&it.id, &it.name)) {
            found.add(&member.id, &member.name).connected |= member.present;
        }
        for user in directory.connections().users().iter().filter(|it| matches(&it.id, &it.name)) {
            found.add(&user.id, &user.name).connected = true;
        }
    }
    for (id, ban) in stored_bans(store).await? {
        if matches(&id, &ban.name) || found.0.contains_key(&id) {
            found.add(&id, &ban.name).banned = true;
        }
    }
    if identity.looks_like_id(wanted) {
        found.add(wanted, "");
    }
    Ok(found.0.into_values().collect())
}
