//! What an admin can do. Each action is logged with the admin's name.

use std::sync::Arc;

use axum::Extension;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use thinwire_noita::Request;
use thinwire_rooms::{Control, Member};

use super::request::{invalid, missing, optional_text, parse, reason_or, text};
use super::users;
use super::{Admin, AdminAccess};
use crate::Protocol;
use crate::metrics::Monitor;
use crate::notice::Notice;
use crate::protocols::Protocols;
use crate::web::HttpError;
use thinwire_identity::Ban;
use thinwire_store::{Expect, RecordKind};

/// How much of a name that an admin gives is kept with a ban.
const MAX_NAME_CHARS: usize = 128;

const NO_REASON: &str = "no reason was given";

type ActionResult = Result<StatusCode, HttpError>;

/// The protocol and the id, as the list of rooms gives them.
#[derive(Debug, Deserialize)]
struct RoomName {
    dialect: Protocol,
    id: String,
}

// Unknown fields are refused, since a misspelt `room` would send an order to every room.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KickBody {
    user: String,
    room: Option<RoomName>,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BanBody {
    user: String,
    /// What the list of bans calls them. With it, `user` is an id, and nobody is looked up.
    name: Option<String>,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UnbanBody {
    user: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PromoteBody {
    user: String,
    room: RoomName,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EndRunBody {
    room: RoomName,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CloseBody {
    room: RoomName,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AnnounceBody {
    text: String,
    room: Option<RoomName>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DrainBody {
    node: Option<String>,
}

pub async fn kick(
    Admin(admin): Admin,
    State(protocols): State<Arc<Protocols>>,
    body: Bytes,
) -> ActionResult {
    let KickBody { user, room, reason } = parse(&body)?;
    let reason = reason_or(reason, "An admin removed you from the room.")?;
    let room = room.map(|room| room.check_open(&protocols)).transpose()?;
    member(&protocols, &user, room.as_ref())
        .ok_or_else(|| missing("that user has no seat there"))?;
    tracing::info!(admin = admin.name, user, ?room, reason, "kicked a user");
    protocols.publish(Notice::Control(room, Control::Kick { user, reason }));
    Ok(StatusCode::NO_CONTENT)
}

/// The ban is stored first, so that the user cannot come straight back. A second ban keeps the
/// name and the reason of the first, unless it has its own.
pub async fn ban(
    Admin(admin): Admin,
    Extension(access): Extension<Arc<AdminAccess>>,
    State(protocols): State<Arc<Protocols>>,
    body: Bytes,
) -> ActionResult {
    let BanBody { user, name, reason } = parse(&body)?;
    let (user, reason) = (text("user", &user)?, optional_text("reason", reason)?);
    let (user, name) = match name {
        // It is not refused, since the player chose it.
        Some(name) => {
            (user, name.chars().filter(|c| !c.is_control()).take(MAX_NAME_CHARS).collect())
        }
        None => users::resolve(&access, &protocols, &user).await.map(|it| (it.id, it.name))?,
    };
    if user == admin.id {
        return Err(invalid("you cannot ban yourself"));
    }
    let store = &protocols.hosting.store;
    let earlier = store.read_intact(RecordKind::Ban, &user).await?;
    let earlier = earlier.unwrap_or_else(|| Ban { name: String::new(), reason: NO_REASON.into() });
    let name = if name.is_empty() { earlier.name } else { name };
    let ban = Ban { name, reason: reason.unwrap_or(earlier.reason) };
    store.write(RecordKind::Ban, &user, &ban, Expect::Anything).await?;
    tracing::info!(admin = admin.name, user, reason = ban.reason, "banned a user");
    protocols.publish(Notice::Expel {
        user,
        reason: format!("You are banned from this server: {}", ban.reason),
    });
    Ok(StatusCode::NO_CONTENT)
}

pub async fn unban(
    Admin(admin): Admin,
    State(protocols): State<Arc<Protocols>>,
    body: Bytes,
) -> ActionResult {
    let user = text("user", &parse::<UnbanBody>(&body)?.user)?;
    if !protocols.hosting.store.delete(RecordKind::Ban, &user).await? {
        return Err(missing("that user is not banned"));
    }
    tracing::info!(admin = admin.name, user, "lifted a ban");
    Ok(StatusCode::NO_CONTENT)
}

/// Makes a player the host of a kept Noita room.
pub async fn promote(
    Admin(admin): Admin,
    State(protocols): State<Arc<Protocols>>,
    body: Bytes,
) -> ActionResult {
    let PromoteBody { user, room } = parse(&body)?;
    let (room, rooms) = (room.check_open(&protocols)?, &protocols.noita.rooms);
    let is_kept = rooms.listed(&room.1).is_some_and(|it| it.listing.kept);
    let handle = rooms.get(&room.1).filter(|_| is_kept);
    let handle =
        handle.ok_or_else(|| invalid("only a Noita room under --keep-runs can change its host"))?;
    member(&protocols, &user, Some(&room))
        .filter(|member| member.present)
        .ok_or_else(|| missing("that user is not connected to the room"))?;
    tracing::info!(admin = admin.name, user, ?room, "made a user the host");
    handle.tell(Request::HandOver(user));
    Ok(StatusCode::NO_CONTENT)
}

/// Ends the run in a Noita room, and leaves the room open.
pub async fn end_run(
    Admin(admin): Admin,
    State(protocols): State<Arc<Protocols>>,
    body: Bytes,
) -> ActionResult {
    let room = parse::<EndRunBody>(&body)?.room.check_open(&protocols)?;
    let rooms = &protocols.noita.rooms;
    let has_run = rooms.listed(&room.1).is_some_and(|it| it.listing.has_run);
    let handle = rooms.get(&room.1).filter(|_| has_run);
    let handle = handle.ok_or_else(|| missing("no run is going on in that room"))?;
    tracing::info!(admin = admin.name, ?room, "ended a run");
    handle.tell(Request::EndRun);
    Ok(StatusCode::NO_CONTENT)
}

pub async fn close(
    Admin(admin): Admin,
    State(protocols): State<Arc<Protocols>>,
    body: Bytes,
) -> ActionResult {
    let CloseBody { room, reason } = parse(&body)?;
    let (room, reason) =
        (room.check_open(&protocols)?, reason_or(reason, "An admin closed the room.")?);
    tracing::info!(admin = admin.name, ?room, reason, "closed a room");
    protocols.publish(Notice::Control(Some(room), Control::Close(reason)));
    Ok(StatusCode::NO_CONTENT)
}

pub async fn announce(
    Admin(admin): Admin,
    State(protocols): State<Arc<Protocols>>,
    body: Bytes,
) -> ActionResult {
    let AnnounceBody { text: given, room } = parse(&body)?;
    let (line, room) =
        (text("text", &given)?, room.map(|room| room.check_open(&protocols)).transpose()?);
    tracing::info!(admin = admin.name, ?room, text = line, "announced");
    protocols.publish(Notice::Control(room, Control::Announce(line)));
    Ok(StatusCode::NO_CONTENT)
}

/// Drains the node that is named, or else the one that gets the request.
pub async fn drain(
    Admin(admin): Admin,
    State((protocols, monitor)): State<(Arc<Protocols>, Arc<Monitor>)>,
    body: Bytes,
) -> ActionResult {
    let DrainBody { node: name } = parse(&body)?;
    let name = name.unwrap_or_else(|| protocols.node_name.clone());
    if !monitor.figures_of_all_nodes().iter().any(|figures| figures.usage.name == name) {
        return Err(missing("there is no such node"));
    }
    tracing::info!(admin = admin.name, node = name, "asked for a drain");
    protocols.publish(Notice::Drain { node: name });
    Ok(StatusCode::NO_CONTENT)
}

impl RoomName {
    /// The room as a notice names it, if it is open.
    fn check_open(self, protocols: &Protocols) -> Result<(String, String), HttpError> {
        let is_open =
            protocols.directory(self.dialect).list().iter().any(|room| room.id == self.id);
        let room = (self.dialect.name().to_owned(), self.id);
        is_open.then_some(room).ok_or_else(|| missing("no such room is open"))
    }
}

/// A seat of the user's, in this room or else in any.
fn member(protocols: &Protocols, user: &str, room: Option<&(String, String)>) -> Option<Member> {
    protocols.directories().find_map(|(protocol, directory)| {
        let rooms = directory.list();
        let wanted = rooms
            .iter()
            .filter(|it| room.is_none_or(|(its, id)| its == protocol.name() && *id == it.id));
        wanted.flat_map(|it| &it.listing.members).find(|member| member.id == user).cloned()
    })
}
