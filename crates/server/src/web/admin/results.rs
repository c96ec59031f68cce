//! Games' results, and one user's data.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use serde::Deserialize;
use thinwire_host::AnyDirectory;
use thinwire_results::{ResultFilter, Results, StoredResult, UserData};
use thinwire_rooms::ListedRoom;

use super::Admin;
use super::request::{invalid, missing, parse, text};
use crate::protocols::native::NativeService;
use crate::web::HttpError;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ById {
    id: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EraseBody {
    user: String,
}

pub async fn list(
    _: Admin,
    State(results): State<Arc<Results>>,
    filter: Result<Query<ResultFilter>, QueryRejection>,
) -> Result<Json<Vec<StoredResult>>, HttpError> {
    let Query(filter) = filter.map_err(invalid)?;
    if filter.limit > Some(ResultFilter::MAX_LIMIT) {
        return Err(invalid(format!("limit may be {} at most", ResultFilter::MAX_LIMIT)));
    }
    Ok(Json(results.list(&filter).await?))
}

pub async fn user(
    _: Admin,
    State(results): State<Arc<Results>>,
    query: Result<Query<ById>, QueryRejection>,
) -> Result<Json<UserData>, HttpError> {
    let data = results.user(&text("id", &query.map_err(invalid)?.id)?).await?;
    data.map(Json).ok_or_else(|| missing("that user has no saved data and no score"))
}

/// It is refused while the user has a seat, since that room's rules could store their data again.
pub async fn erase(
    Admin(admin): Admin,
    State(native): State<Arc<NativeService>>,
    body: Bytes,
) -> Result<StatusCode, HttpError> {
    let user = text("user", &parse::<EraseBody>(&body)?.user)?;
    let rooms = native.rooms.list();
    let has_user = |room: &ListedRoom| room.listing.members.iter().any(|it| it.id == user);
    if let Some(room) = rooms.iter().find(|room| has_user(room)) {
        let cause = format!("that user has a seat in room {}; kick or ban them first", room.id);
        return Err(HttpError::new(StatusCode::CONFLICT, cause));
    }
    if !native.results.erase(&user).await? {
        return Err(missing("no game has anything stored for that user"));
    }
    tracing::info!(admin = admin.name, user, "erased a user's data");
    Ok(StatusCode::NO_CONTENT)
}

pub async fn resend(
    Admin(admin): Admin,
    State(results): State<Arc<Results>>,
    body: Bytes,
) -> Result<StatusCode, HttpError> {
    let ById { id } = parse(&body)?;
    if !results.has_webhook() {
        return Err(invalid("the server has no --webhook"));
    }
    if !results.redeliver(&id).await? {
        return Err(missing("there is no such result"));
    }
    tracing::info!(admin = admin.name, id, "asked to send a result again");
    Ok(StatusCode::NO_CONTENT)
}
