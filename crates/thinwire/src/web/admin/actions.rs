//! What an admin can do. Each action is logged with the admin's name.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use thinwire_rooms::{Control, Member};

use super::Admin;
use crate::identity::Ban;
use crate::metrics::Figures;
use crate::node::{Dialect, Node, Notice};
use crate::store::{Expect, Kind};
use crate::web::Failure;

/// The longest line of chat that every dialect carries whole.
const MAX_TEXT_BYTES: usize = 1024;

type Done = Result<StatusCode, Failure>;

/// The dialect and the id, as the list of rooms gives them.
#[derive(Debug, Deserialize)]
struct RoomKey {
    dialect: Dialect,
    id: String,
}

// Unknown fields are refused, since a misspelt `room` would send an order to every room.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Kick {
    user: String,
    room: Option<RoomKey>,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewBan {
    user: String,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Unban {
    user: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Close {
    room: RoomKey,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Announce {
    text: String,
    room: Option<RoomKey>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Drain {
    node: Option<String>,
}

pub async fn kick(Admin(admin): Admin, State(node): State<Arc<Node>>, body: Bytes) -> Done {
    let Kick { user, room, reason } = parse(&body)?;
    let reason = reason_or(reason, "An admin removed you from the room.")?;
    let room = room.map(|room| room.open(&node)).transpose()?;
    member(&node, &user, room.as_ref()).ok_or_else(|| missing("that user has no seat there"))?;
    tracing::info!(admin = admin.name, user, ?room, reason, "kicked a user");
    node.publish(Notice::Control(room, Control::Kick { user, reason }));
    Ok(StatusCode::NO_CONTENT)
}

/// The ban is stored first, so that the user cannot come straight back.
pub async fn ban(Admin(admin): Admin, State(node): State<Arc<Node>>, body: Bytes) -> Done {
    let NewBan { user, reason } = parse(&body)?;
    let (user, reason) = (text("user", &user)?, reason_or(reason, "no reason was given")?);
    if user == admin.id {
        return Err(invalid("you cannot ban yourself"));
    }
    let name = member(&node, &user, None).map(|member| member.name).unwrap_or_default();
    let ban = Ban { name, reason };
    node.store.write(Kind::Ban, &user, &ban, Expect::Anything).await?;
    tracing::info!(admin = admin.name, user, reason = ban.reason, "banned a user");
    node.publish(Notice::Expel {
        user,
        reason: format!("You are banned from this server: {}", ban.reason),
    });
    Ok(StatusCode::NO_CONTENT)
}

pub async fn unban(Admin(admin): Admin, State(node): State<Arc<Node>>, body: Bytes) -> Done {
    let user = text("user", &parse::<Unban>(&body)?.user)?;
    if !node.store.delete(Kind::Ban, &user).await? {
        return Err(missing("that user is not banned"));
    }
    tracing::info!(admin = admin.name, user, "lifted a ban");
    Ok(StatusCode::NO_CONTENT)
}

pub async fn close(Admin(admin): Admin, State(node): State<Arc<Node>>, body: Bytes) -> Done {
    let Close { room, reason } = parse(&body)?;
    let (room, reason) = (room.open(&node)?, reason_or(reason, "An admin closed the room.")?);
    tracing::info!(admin = admin.name, ?room, reason, "closed a room");
    node.publish(Notice::Control(Some(room), Control::Close(reason)));
    Ok(StatusCode::NO_CONTENT)
}

pub async fn announce(Admin(admin): Admin, State(node): State<Arc<Node>>, body: Bytes) -> Done {
    let Announce { text: given, room } = parse(&body)?;
    let (line, room) = (text("text", &given)?, room.map(|room| room.open(&node)).transpose()?);
    tracing::info!(admin = admin.name, ?room, text = line, "announced");
    node.publish(Notice::Control(room, Control::Announce(line)));
    Ok(StatusCode::NO_CONTENT)
}

/// Drains the node that is named, or else the one that gets the request.
pub async fn drain(Admin(admin): Admin, State(node): State<Arc<Node>>, body: Bytes) -> Done {
    let Drain { node: name } = parse(&body)?;
    let name = name.unwrap_or_else(|| node.name());
    if !Figures::of_all(&node).iter().any(|figures| figures.usage.name == name) {
        return Err(missing("there is no such node"));
    }
    tracing::info!(admin = admin.name, node = name, "asked for a drain");
    node.publish(Notice::Drain { node: name });
    Ok(StatusCode::NO_CONTENT)
}

impl RoomKey {
    /// The room as a notice names it, if it is open.
    fn open(self, node: &Node) -> Result<(Dialect, String), Failure> {
        let is_open = node.rooms(self.dialect).list().iter().any(|room| room.id == self.id);
        is_open.then_some((self.dialect, self.id)).ok_or_else(|| missing("no such room is open"))
    }
}

/// A seat of the user's, in this room or else in any.
fn member(node: &Node, user: &str, room: Option<&(Dialect, String)>) -> Option<Member> {
    Dialect::ALL.into_iter().find_map(|dialect| {
        let rooms = node.rooms(dialect).list();
        let wanted =
            rooms.iter().filter(|it| room.is_none_or(|(its, id)| (*its, id) == (dialect, &it.id)));
        wanted.flat_map(|it| &it.listing.members).find(|member| member.id == user).cloned()
    })
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Failure> {
    serde_json::from_slice(if body.is_empty() { b"{}" } else { body })
        .map_err(|error| invalid(format!("the body is not as expected: {error}")))
}

fn text(field: &str, given: &str) -> Result<String, Failure> {
    let text = given.trim();
    let fits = (1..=MAX_TEXT_BYTES).contains(&text.len()) && !text.contains(char::is_control);
    let refusal = || invalid(format!("{field} must be one line of 1 to {MAX_TEXT_BYTES} bytes"));
    fits.then(|| text.to_owned()).ok_or_else(refusal)
}

fn reason_or(given: Option<String>, default: &str) -> Result<String, Failure> {
    text("reason", given.as_deref().filter(|given| !given.trim().is_empty()).unwrap_or(default))
}

fn invalid(text: impl ToString) -> Failure {
    Failure::new(StatusCode::BAD_REQUEST, text)
}

fn missing(text: &str) -> Failure {
    Failure::new(StatusCode::NOT_FOUND, text)
}
