//! A Noita run's statistics, as JSON and as a page.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::html;
use serde_json::{Value, json};
use thinwire_noita::RunStats;

use super::{HttpError, page};
use crate::protocols::noita::stats_key;
use thinwire_store::{RecordKind, Store, StoreError};

/// [`RunStats::HEADINGS`], for people.
const HEADINGS: [&str; RunStats::HEADINGS.len()] =
    ["Player", "Steve kills", "Deaths", "Wins", "Hearts", "Orbs"];

pub async fn json(
    State(store): State<Store>,
    Path((room, run)): Path<(String, String)>,
) -> Result<Json<Value>, HttpError> {
    let RunStats { id, room_id, name, rows } = find(&store, &room, &run).await?;
    let rows: Vec<Vec<Value>> = rows
        .iter()
        .map(|row| std::iter::once(json!(row.name)).chain(row.counts.map(Value::from)).collect())
        .collect();
    Ok(Json(
        json!({ "id": id, "roomId": room_id, "name": name, "headings": RunStats::HEADINGS, "rows": rows }),
    ))
}

pub async fn html(
    State(store): State<Store>,
    Path((room, run)): Path<(String, String)>,
) -> Response {
    let stats = match find(&store, &room, &run).await {
        Ok(stats) => stats,
        Err(error) => return page::narrow("Run statistics", Some(&error), html! {}),
    };
    let total =
        |column: usize| stats.rows.iter().map(|row| u64::from(row.counts[column])).sum::<u64>();
    let body = html! {
        main.page.stats {
            a.brand href="/" { "Thinwire" }
            h1 { (stats.name) }
            p.muted { "A Noita Together run" }
            .card {
                table {
                    thead { tr { @for heading in HEADINGS { th scope="col" { (heading) } } } }
                    tbody {
                        @for row in &stats.rows {
                            tr { td { (row.name) } @for count in row.counts { td.muted[count == 0] { (count) } } }
                        }
                    }
                    tfoot { tr { td { "Everyone" } @for column in 0..HEADINGS.len() - 1 { td { (total(column)) } } } }
                }
            }
        }
    };
    page::document(&stats.name, html! {}, body).into_response()
}

async fn find(store: &Store, room: &str, run: &str) -> Result<RunStats, HttpError> {
    let record = store.get(RecordKind::Stats, &stats_key(room, run)).await?;
    let record = record
        .ok_or_else(|| HttpError::new(StatusCode::NOT_FOUND, "there are no such statistics"))?;
    Ok(RunStats::decode(&record.value)
        .map_err(|_| StoreError::damaged(RecordKind::Stats.name()))?)
}
