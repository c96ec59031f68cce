//! The lists of the admin API.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use serde_json::{Value, json};
use thinwire_identity::Ban;
use thinwire_rooms::{ListedRoom, Listing, Member};
use thinwire_store::{RecordKind, Store, StoreResult, unix_ms};

use super::Admin;
use crate::Protocol;
use crate::metrics::{Figures, Monitor, Point};
use crate::protocols::Protocols;
use crate::web::HttpError;

#[derive(Serialize)]
pub struct BannedUser {
    id: String,
    #[serde(flatten)]
    ban: Ban,
}

pub async fn rooms(_: Admin, State(protocols): State<Arc<Protocols>>) -> Json<Vec<Value>> {
    let rooms = protocols.directories().flat_map(|(protocol, directory)| {
        directory.list().into_iter().map(move |room| room_json(protocol, &room))
    });
    Json(rooms.collect())
}

pub async fn nodes(_: Admin, State(monitor): State<Arc<Monitor>>) -> Json<Vec<Figures>> {
    Json(monitor.figures_of_all_nodes())
}

pub async fn history(_: Admin, State(monitor): State<Arc<Monitor>>) -> Json<Vec<Point>> {
    Json(monitor.history())
}

pub async fn bans(
    _: Admin,
    State(store): State<Store>,
) -> Result<Json<Vec<BannedUser>>, HttpError> {
    let bans = stored_bans(&store).await?;
    Ok(Json(bans.into_iter().map(|(id, ban)| BannedUser { id, ban }).collect()))
}

/// Each ban, with the id of its user.
/// A damaged ban is listed too, since it refuses its user until it is lifted.
pub(super) async fn stored_bans(store: &Store) -> StoreResult<Vec<(String, Ban)>> {
    let mut bans = Vec::new();
    for id in store.keys(RecordKind::Ban).await? {
        let Some(record) = store.get(RecordKind::Ban, &id).await? else { continue };
        let damaged = |_| Ban { name: String::new(), reason: "its record is damaged".into() };
        bans.push((id, serde_json::from_slice(&record.value).unwrap_or_else(damaged)));
    }
    Ok(bans)
}

fn room_json(protocol: Protocol, ListedRoom { id, opened, listing }: &ListedRoom) -> Value {
    let Listing { name, game, rules, owner, capacity, protected, locked, unlisted, .. } = listing;
    let members = listing.members.iter().map(|Member { id, name, present, spectator, is_owner }| {
        json!({ "id": id, "name": name, "present": present, "spectator": spectator, "owner": is_owner })
    });
    let mut room = json!({
        "dialect": protocol, "id": id, "opened": unix_ms(*opened), "name": name, "game": game,
        "owner": owner, "capacity": capacity, "protected": protected, "locked": locked,
        "unlisted": unlisted, "slowMotion": listing.slow_motion,
        "members": members.collect::<Value>(),
    });
    if protocol == Protocol::Noita {
        room["keepsRuns"] = listing.kept.into();
        room["running"] = listing.has_run.into();
    }
    if let Some(hash) = rules {
        room["rules"] = hash.as_str().into();
    }
    for (key, json) in [("options", &listing.options), ("listing", &listing.details)] {
        if let Ok(value) = serde_json::from_str(json) {
            room[key] = value;
        }
    }
    room
}
