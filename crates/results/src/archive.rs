//! The results that games reported, each a record. These types and the keys are a stored format.
//!
//! A key is `TIME ID KIB USERS GAME`, so it sorts by time. `USERS` is a Bloom filter of the
//! players' ids. So a list, a search for a user and a sweep read little but keys.

use std::collections::HashSet;

use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use thinwire_native::{OutcomeBatch, PendingOutcomes};
use thinwire_store::{Expect, RecordKind, Store, StoreResult};

use crate::record::{self, RecordError, RecordResult};

/// A result, and what became of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredResult {
    /// What the webhook gets.
    #[serde(flatten)]
    pub data: ResultData,
    /// When it was reported, in milliseconds since 1970.
    pub at: u64,
    /// None if there was no webhook then.
    pub delivery: Option<Delivery>,
}

/// One call of `report`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResultData {
    /// No other result has it, and it never changes.
    pub id: String,
    /// The game's name.
    pub game: String,
    /// The room's code.
    pub room: String,
    /// The frame of the call.
    pub frame: u64,
    /// Who was in the game then.
    pub players: Vec<ResultPlayer>,
    /// What the rules reported.
    pub result: Value,
}

/// A player in a result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResultPlayer {
    /// Their number in the room.
    pub id: u32,
    /// Their user's id, or none once it has been erased.
    pub user: Option<String>,
    /// Their name, or none once it has been erased.
    pub name: Option<String>,
}

/// How far a result is on its way to the webhook.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delivery {
    /// Whether there will be another attempt.
    pub status: DeliveryStatus,
    /// How many there have been.
    pub attempts: u32,
    /// While it is pending, when the next is due, in milliseconds since 1970.
    pub due: u64,
    /// Why the last one failed.
    pub error: Option<String>,
}

/// See [`Delivery`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum DeliveryStatus {
    /// It is still to be sent.
    #[default]
    Pending,
    /// The webhook has accepted it.
    Delivered,
    /// It was given up on.
    Failed,
}

/// Which results to list. It is the admin API's query.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ResultFilter {
    /// Only this game's.
    pub game: Option<String>,
    /// Only those in which this user played.
    pub user: Option<String>,
    /// Only those older than the one with this id.
    pub before: Option<String>,
    /// The most to list.
    pub limit: Option<usize>,
}

impl ResultFilter {
    /// The limit if none is given.
    pub const DEFAULT_LIMIT: usize = 50;
    /// The highest limit.
    pub const MAX_LIMIT: usize = 500;
}

struct Key<'a> {
    whole: &'a str,
    id: &'a str,
    kib: u64,
    users: u64,
    game: &'a str,
}

impl<'a> Key<'a> {
    fn parse(whole: &'a str) -> Option<Self> {
        let mut fields = whole.splitn(5, ' ').skip(1);
        let (id, kib) = (fields.next()?, fields.next()?.parse().ok()?);
        let users = u64::from_str_radix(fields.next()?, 16).ok()?;
        Some(Self { whole, id, kib, users, game: fields.next()? })
    }

    fn all(keys: &'a [String]) -> impl DoubleEndedIterator<Item = Self> {
        keys.iter().filter_map(|key| Self::parse(key))
    }

    fn may_have(&self, user_bits: u64) -> bool {
        self.users & user_bits == user_bits
    }
}

/// A user's bits in the Bloom filter. With four players, about one result in 100 is a false match.
fn user_bits(user: &str) -> u64 {
    digest(&SHA256, user.as_bytes()).as_ref()[..4].iter().fold(0, |bits, it| bits | 1 << (it % 64))
}

/// Stores a batch's result unless it is there, and queues it if there is a webhook. Returns its key
/// and its size in KiB.
///
/// The queue entry is written after the result, and a retry may write it again after the delivery.
/// The sender checks the result's own status, so that sends nothing twice.
pub async fn add(
    store: &Store,
    source: &PendingOutcomes,
    batch: &OutcomeBatch,
    index: usize,
    has_webhook: bool,
) -> StoreResult<(String, u64)> {
    let (reported, room) = (&batch.outcomes.results[index], &source.room);
    let players = reported.players.iter().map(|player| ResultPlayer {
        id: player.id,
        user: Some(player.user.clone()),
        name: Some(player.name.clone()),
    });
    let data = ResultData {
        id: format!("{}-{:08x}-{:06}-{index:03}", room.code, room.seed, batch.number),
        game: source.game.clone(),
        room: room.code.clone(),
        frame: reported.frame,
        players: players.collect(),
        result: reported.value.clone(),
    };
    let kib = record::to_bytes(&data).len().div_ceil(1 << 10) as u64;
    let users = reported.players.iter().fold(0, |bits, player| bits | user_bits(&player.user));
    let key = format!("{:013} {} {kib} {users:x} {}", batch.unix_ms, data.id, data.game);
    let result =
        StoredResult { data, at: batch.unix_ms, delivery: has_webhook.then(Delivery::default) };
    store.put(RecordKind::Result, &key, record::to_bytes(&result), Expect::Absent).await?;
    if has_webhook {
        store.put(RecordKind::Delivery, &key, Vec::new(), Expect::Anything).await?;
    }
    Ok((key, kib))
}

/// None if there is no such result, or if it is damaged.
pub async fn read(store: &Store, key: &str) -> RecordResult<Option<StoredResult>> {
    match record::read(store, RecordKind::Result, key).await {
        Err(error @ RecordError::Damaged(_)) => {
            tracing::error!(%error, key, "cannot read a result");
            Ok(None)
        }
        read => Ok(read?.0),
    }
}

pub async fn key_of(store: &Store, id: &str) -> StoreResult<Option<String>> {
    let keys = store.keys(RecordKind::Result).await?;
    Ok(Key::all(&keys).find(|key| key.id == id).map(|key| key.whole.into()))
}

/// The newest first.
pub async fn list(store: &Store, filter: &ResultFilter) -> RecordResult<Vec<StoredResult>> {
    let keys = store.keys(RecordKind::Result).await?;
    let mut newest_first = Key::all(&keys).rev();
    if let Some(before) = &filter.before {
        newest_first.find(|key| key.id == before);
    }
    let (bits, mut found) = (filter.user.as_deref().map_or(0, user_bits), Vec::new());
    for key in newest_first {
        if found.len() >= filter.limit.unwrap_or(ResultFilter::DEFAULT_LIMIT) {
            break;
        }
        if key.may_have(bits) && filter.game.as_ref().is_none_or(|game| game == key.game) {
            let has_user = |result: &StoredResult| {
                filter.user.is_none() || result.data.players.iter().any(|it| it.user == filter.user)
            };
            found.extend(read(store, key.whole).await?.filter(has_user));
        }
    }
    Ok(found)
}

/// Takes a user's id and name out of the results that they played in. Returns in how many.
pub async fn erase(store: &Store, user: &str) -> RecordResult<usize> {
    let (keys, bits, mut erased) = (store.keys(RecordKind::Result).await?, user_bits(user), 0);
    let candidates: Vec<_> = Key::all(&keys).filter(|key| key.may_have(bits)).collect();
    for key in candidates {
        let erase = |result: &mut StoredResult| result.data.erase(user);
        match record::update(store, RecordKind::Result, key.whole, erase).await {
            Err(RecordError::Damaged(_)) => {
                store.delete(RecordKind::Result, key.whole).await?;
            }
            changed => erased += usize::from(changed?),
        }
    }
    Ok(erased)
}

impl ResultData {
    fn erase(&mut self, user: &str) -> bool {
        let mut texts = Vec::new();
        for player in self.players.iter_mut().filter(|it| it.user.as_deref() == Some(user)) {
            texts.extend(player.user.take().into_iter().chain(player.name.take()));
        }
        erase_texts(&mut self.result, &texts);
        !texts.is_empty()
    }
}

/// Replaces with null every string that is one of `texts`, and removes every such key.
fn erase_texts(value: &mut Value, texts: &[String]) {
    match value {
        Value::String(text) if texts.contains(text) => *value = Value::Null,
        Value::Array(items) => items.iter_mut().for_each(|item| erase_texts(item, texts)),
        Value::Object(entries) => entries.retain(|key, item| {
            erase_texts(item, texts);
            !texts.contains(key)
        }),
        _ => {}
    }
}

/// Deletes the oldest results until the rest fit, but those that the webhook has yet to get only
/// after all others. Returns how many of those it deleted.
pub async fn sweep(store: &Store, max_kib: u64) -> StoreResult<u64> {
    let keys = store.keys(RecordKind::Result).await?;
    let mut excess_kib = Key::all(&keys).map(|key| key.kib).sum::<u64>().saturating_sub(max_kib);
    if excess_kib == 0 {
        return Ok(0);
    }
    let pending: HashSet<_> = store.keys(RecordKind::Delivery).await?.into_iter().collect();
    let (mut in_order, mut undelivered) = (Key::all(&keys).collect::<Vec<_>>(), 0);
    in_order.sort_by_key(|key| pending.contains(key.whole));
    for key in in_order {
        if excess_kib == 0 {
            break;
        }
        if pending.contains(key.whole) {
            undelivered += u64::from(store.delete(RecordKind::Delivery, key.whole).await?);
        }
        store.delete(RecordKind::Result, key.whole).await?;
        excess_kib = excess_kib.saturating_sub(key.kib);
    }
    Ok(undelivered)
}
