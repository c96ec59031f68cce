//! A Noita run's statistics, as JSON and as a page.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::html;
use serde_json::{Value, json};
use thinwire_noita::Stats;

use super::{Failure, page};
use crate::dialect::noita::stats_key;
use crate::node::Node;
use crate::store::Kind;

/// [`Stats::HEADINGS`], for people.
const HEADINGS: [&str; Stats::HEADINGS.len()] =
    ["Player", "Steve kills", "Deaths", "Wins", "Hearts", "Orbs"];

pub async fn json(
    State(node): State<Arc<Node>>,
    Path((room, run)): Path<(String, String)>,
) -> Result<Json<Value>, Failure> {
    let Stats { id, room_id, name, rows } = find(&node, &room, &run).await?;
    let rows: Vec<Vec<Value>> = rows
        .iter()
        .map(|row| std::iter::once(json!(row.name)).chain(row.counts.map(Value::from)).collect())
        .collect();
    Ok(Json(
        json!({ "id": id, "roomId": room_id, "name": name, "headings": Stats::HEADINGS, "rows": rows }),
    ))
}

pub async fn html(
    State(node): State<Arc<Node>>,
    Path((room, run)): Path<(String, String)>,
) -> Response {
    let stats = match find(&node, &room, &run).await {
        Ok(stats) => stats,
        Err(failure) => return page::narrow("Run statistics", Some(&failure), html! {}),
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

async fn find(node: &Node, room: &str, run: &str) -> Result<Stats, Failure> {
    let stats = node.store.read(Kind::Stats, &stats_key(room, run)).await?;
    stats.ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, "there are no such statistics"))
}
