//! The lists of the admin API.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use thinwire_rooms::Listing;

use super::Admin;
use crate::identity::Ban;
use crate::metrics::{Figures, Point, unix_ms};
use crate::node::{Dialect, Node};
use crate::store::Kind;
use crate::web::Failure;

#[derive(Serialize)]
pub struct Room {
    dialect: Dialect,
    id: String,
    opened: u64,
    #[serde(flatten)]
    listing: Listing,
}

#[derive(Serialize)]
pub struct Banned {
    id: String,
    #[serde(flatten)]
    ban: Ban,
}

pub async fn rooms(_: Admin, State(node): State<Arc<Node>>) -> Json<Vec<Room>> {
    let of_dialect = |dialect| {
        node.rooms(dialect).list().into_iter().map(move |room| Room {
            dialect,
            id: room.id.clone(),
            opened: unix_ms(room.opened),
            listing: room.listing.clone(),
        })
    };
    Json(Dialect::ALL.into_iter().flat_map(of_dialect).collect())
}

pub async fn nodes(_: Admin, State(node): State<Arc<Node>>) -> Json<Vec<Figures>> {
    Json(Figures::of_all(&node))
}

pub async fn history(_: Admin, State(node): State<Arc<Node>>) -> Json<Vec<Point>> {
    Json(node.metrics.history.points())
}

pub async fn bans(_: Admin, State(node): State<Arc<Node>>) -> Result<Json<Vec<Banned>>, Failure> {
    let mut bans = Vec::new();
    for id in node.store.keys(Kind::Ban).await? {
        bans.extend(node.store.read(Kind::Ban, &id).await?.map(|ban| Banned { id, ban }));
    }
    Ok(Json(bans))
}
