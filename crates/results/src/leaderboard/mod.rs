//! Leaderboards: an index of the scores in users' records.
//!
//! Each is split by a hash of the user's id into sorted shards, which are records. So a score
//! rewrites one small record, and any node may write. A node that is asked keeps all shards in
//! memory, reads one again when told that it has changed, and answers with a binary search of each.

mod cache;
mod order;
mod shard;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use thinwire_native::GameSpec;
use thinwire_native::wire::{Leaderboard, LeaderboardEntry, Refusal, RefusalCode};
use thinwire_rollback::Ranking;
use thinwire_store::retry::{MAX_ATTEMPTS, back_off};
use thinwire_store::{Expect, RecordKind, Store, StoreError};

use self::cache::CachedBoard;
use self::shard::{Entry, Shard, ShardError, shard_of};
use crate::change::Change;
use crate::record::{RecordError, RecordResult};
use crate::users::{self, UserData, ranking_name};

/// How long a leaderboard stays in memory after its last query.
const KEEP_IDLE: Duration = Duration::from_secs(3600);

/// Which leaderboard.
#[derive(Clone, Debug)]
pub struct BoardId {
    game: String,
    board: String,
    ranking: String,
}

impl BoardId {
    /// A game's leaderboard with this name and ranking.
    pub fn new(game: &str, board: &str, ranking: Ranking) -> Self {
        Self { game: game.into(), board: board.into(), ranking: ranking_name(ranking).into() }
    }

    /// The one that a game declares under this name.
    pub fn declared(game: &GameSpec, board: &str) -> Result<Self, Refusal> {
        let boards = &game.features().leaderboards;
        if let Some(ranking) = boards.get(board) {
            return Ok(Self::new(&game.text().name, board, *ranking));
        }
        let cause = match boards.keys().map(String::as_str).collect::<Vec<_>>().join(", ") {
            names if names.is_empty() => "the game declares no leaderboards".into(),
            names => format!("the game has no such leaderboard; it has {names}"),
        };
        Err(Refusal::new(RefusalCode::NoBoard, cause))
    }

    pub(crate) fn game(&self) -> &str {
        &self.game
    }

    /// The leaderboards on which a user has a score.
    pub(crate) fn all_of(user: &UserData) -> Vec<Self> {
        let boards = user.games.iter().flat_map(|(game, data)| {
            data.scores.iter().map(|score| Self {
                game: game.clone(),
                board: score.board.clone(),
                ranking: score.ranking.clone(),
            })
        });
        boards.collect()
    }

    /// What its shards' keys start with.
    fn stem(&self) -> String {
        format!("{}/{}/{}", self.game, self.board, self.ranking)
    }

    fn key(&self, shard: u16) -> String {
        format!("{}/{shard}", self.stem())
    }

    /// Turns a score into an entry's sort key, or back. It never returns a negative zero.
    fn orient(&self, value: f64) -> f64 {
        if self.ranking == ranking_name(Ranking::Lowest) { value + 0.0 } else { 0.0 - value }
    }

    fn entry_of<'a>(&self, user: &'a str, data: &'a UserData) -> Option<Entry<'a>> {
        let score = data.games.get(&self.game)?.score(&self.board, &self.ranking)?;
        let (user, name) = (user.as_bytes(), data.name.as_bytes());
        Some(Entry { key: self.orient(score.score), since: score.since, user, name })
    }

    fn describe(&self, (rank, entry): (usize, Entry)) -> LeaderboardEntry {
        let mut described = LeaderboardEntry::default();
        (described.rank, described.score) = (rank as u64, self.orient(entry.key));
        described.user = String::from_utf8_lossy(entry.user).into();
        described.name = String::from_utf8_lossy(entry.name).into();
        described
    }
}

/// How to change a user's entry in a shard.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reindex {
    /// Make it agree with their record.
    Update,
    /// Like `Update`, but always write the shard. That fails the compare-and-swap of any writer who
    /// read the user's record earlier.
    Rewrite,
    Remove,
}

pub struct Leaderboards {
    store: Store,
    /// By stem.
    cached: Mutex<HashMap<String, Arc<CachedBoard>>>,
}

impl Leaderboards {
    pub fn new(store: Store) -> Self {
        Self { store, cached: Mutex::default() }
    }

    pub async fn page(
        &self,
        id: &BoardId,
        offset: usize,
        limit: usize,
        user: &str,
    ) -> RecordResult<Leaderboard> {
        let new = || Arc::new(CachedBoard::new(id.clone()));
        let board = self.cached.lock().entry(id.stem()).or_insert_with(new).clone();
        let query = |shards: &[&Shard]| {
            let own_shard = shards[usize::from(shard_of(user))];
            let own = own_shard.entries().find(|entry| entry.user == user.as_bytes());
            let mut page = Leaderboard::default();
            page.entries
                .extend(order::page(shards, offset, limit).into_iter().map(|it| id.describe(it)));
            page.total = shards.iter().map(|shard| shard.len() as u64).sum();
            page.own = own.map(|entry| id.describe((order::rank(shards, entry.key), entry)));
            page
        };
        board.query(&self.store, query).await
    }

    /// Changes a user's entry, and returns what all nodes must then be told.
    ///
    /// The user's record is read after the shard, and the shard is written only if it is still the
    /// same. So of several that race, the last to write has the newest score.
    pub async fn reindex(&self, id: &BoardId, user: &str, how: Reindex) -> RecordResult<Change> {
        let (store, number) = (&self.store, shard_of(user));
        let change = Change::Scores { board: id.stem(), shard: number };
        for attempt in 0..MAX_ATTEMPTS {
            let (shard, unchanged) = read_shard(store, id, number).await?;
            let record = match how {
                Reindex::Remove => None,
                Reindex::Update | Reindex::Rewrite => users::read(store, user).await?.0,
            };
            let new = record.as_ref().and_then(|record| id.entry_of(user, &record.data));
            let (old, mut entries): (Vec<_>, Vec<_>) =
                shard.entries().partition(|entry| entry.user == user.as_bytes());
            if how == Reindex::Update && old == new.as_slice() {
                return Ok(change);
            }
            entries.extend(new);
            let (key, value) = (id.key(number), Shard::encode(entries));
            if store.put(RecordKind::Scores, &key, value, unchanged).await?.is_some() {
                return Ok(change);
            }
            back_off(attempt).await;
        }
        Err(StoreError::contended().into())
    }

    /// The leaderboards that have this user's shard, for when their record is too damaged to list
    /// them.
    pub async fn with_shard_of(&self, user: &str) -> RecordResult<Vec<BoardId>> {
        let suffix = format!("/{}", shard_of(user));
        let board = |key: &String| {
            let mut parts = key.strip_suffix(&suffix)?.rsplitn(3, '/').map(String::from);
            let (ranking, board, game) = (parts.next()?, parts.next()?, parts.next()?);
            Some(BoardId { game, board, ranking })
        };
        Ok(self.store.keys(RecordKind::Scores).await?.iter().filter_map(board).collect())
    }

    pub fn invalidate(&self, stem: &str, shard: u16) {
        self.cached.lock().get(stem).inspect(|board| board.invalidate(shard));
    }

    /// Keeps the copies in memory fresh, and drops those that nobody asks for.
    pub async fn tick(&self) {
        self.cached.lock().retain(|_, board| board.idle_time() < KEEP_IDLE);
        let boards: Vec<_> = self.cached.lock().values().cloned().collect();
        for board in boards {
            if let Err(error) = board.tick(&self.store).await {
                tracing::debug!(%error, "cannot refresh a leaderboard");
            }
        }
    }
}

async fn read_shard(store: &Store, id: &BoardId, number: u16) -> RecordResult<(Shard, Expect)> {
    let record = store.get(RecordKind::Scores, &id.key(number)).await?;
    let unchanged = Expect::unchanged(record.as_ref());
    match record.map(|record| Shard::decode(record.value)).transpose() {
        Ok(shard) => Ok((shard.unwrap_or_default(), unchanged)),
        Err(ShardError::LaterVersion) => Err(RecordError::later_version(RecordKind::Scores)),
        Err(ShardError::Damaged) => Err(RecordError::Damaged(RecordKind::Scores)),
    }
}
