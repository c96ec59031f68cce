//! The versions of games that saved rooms play, each stored once under its hash.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Context;
use thinwire_native::{GameText, Save, SaveError};
use thinwire_store::{Expect, RecordKind, Store, StoreError, StoreResult};
use tokio::task::spawn_blocking;

use super::{Catalog, GameVersion};

/// A sweep keeps deleted rules in memory in case it must restore them, and each may have 4 MiB.
const MAX_DELETED_PER_SWEEP: usize = 16;

/// Why the version that a saved room plays cannot be had.
#[derive(Debug, thiserror::Error)]
pub enum VersionError {
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The record of its rules cannot be read.
    #[error(transparent)]
    Record(#[from] SaveError),
    /// Its rules were in Rust, or their record is gone, or they do not load.
    #[error(transparent)]
    Unusable(#[from] anyhow::Error),
}

/// The version of its game that a saved room plays.
pub async fn version_of(
    save: &Save,
    catalog: &Catalog,
    store: &Store,
) -> Result<Arc<GameVersion>, VersionError> {
    let (name, hash) = (save.game_name(), save.rules_hash());
    if let Some(current) = catalog.current(name).await.filter(|game| game.spec.hash() == hash) {
        return Ok(current);
    }
    let gone = || format!("the server no longer has that version of {name:?}");
    let text = match save.embedded_game() {
        Some(text) => text.clone(),
        None => {
            let record = store.get(RecordKind::Rules, hash).await?.with_context(gone)?;
            GameText::from_rules(name, &record.value)?
        }
    };
    let source = text.source.clone().with_context(gone)?;
    let loaded = spawn_blocking(move || GameVersion::stored(text, &source)).await;
    Ok(loaded.map_err(anyhow::Error::new)??.into())
}

/// Deletes the rules that are not `in_use` and that no save refers to.
///
/// It takes no lock, although another process may be saving a new room with those very rules. That
/// process writes the save and then checks for the rules, and this one deletes the rules and then
/// checks the saves. So at least one of them sees the other's write, and stores the rules again.
/// In case this process dies in between, the room's saver goes on checking.
pub async fn sweep(store: &Store, in_use: &HashSet<String>) -> StoreResult<()> {
    let mut hashes = store.keys(RecordKind::Rules).await?;
    hashes.retain(|hash| !in_use.contains(hash));
    let mut unused = Vec::new();
    for hash in unreferenced(store, hashes).await?.into_iter().take(MAX_DELETED_PER_SWEEP) {
        unused.extend(store.get(RecordKind::Rules, &hash).await?.map(|it| (hash, it.value)));
    }
    delete_unless_referenced(store, unused).await
}

/// Deletes these rules, and puts back those that a save has come to refer to since they were read.
async fn delete_unless_referenced(store: &Store, rules: Vec<(String, Vec<u8>)>) -> StoreResult<()> {
    let hashes: Vec<_> = rules.iter().map(|(hash, _)| hash.clone()).collect();
    let deletion = async {
        for hash in &hashes {
            store.delete(RecordKind::Rules, hash).await?;
        }
        unreferenced(store, hashes.clone()).await
    };
    let (unused, mut result) = match deletion.await {
        Ok(unused) => (unused, Ok(())),
        Err(error) => (Vec::new(), Err(error)),
    };
    for (hash, value) in rules.into_iter().filter(|(hash, _)| !unused.contains(hash)) {
        let put_back = store.put(RecordKind::Rules, &hash, value, Expect::Absent).await;
        result = result.and(put_back.map(drop));
    }
    result
}

/// Those of the hashes that no save can refer to.
async fn unreferenced(store: &Store, mut hashes: Vec<String>) -> StoreResult<Vec<String>> {
    if hashes.is_empty() {
        return Ok(hashes);
    }
    for code in store.keys(RecordKind::Room).await? {
        let Some(record) = store.get(RecordKind::Room, &code).await? else { continue };
        match Save::from_bytes(&record.value) {
            Ok(save) => hashes.retain(|hash| hash != save.rules_hash()),
            Err(error) if error.is_from_later_release() => hashes.clear(),
            // The operator may yet repair a damaged save.
            Err(_) => {
                let text = String::from_utf8_lossy(&record.value);
                hashes.retain(|hash| !text.contains(hash));
            }
        }
    }
    Ok(hashes)
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;
    use thinwire_store::Sqlite;

    use super::*;

    const RELEASED_SAVE: &[u8] = include_bytes!("../../../tests/released/4c872d6/saves/relay.json");

    /// A save in the present format, and the hash that it refers to.
    fn save() -> (Vec<u8>, String) {
        let save = Save::from_bytes(RELEASED_SAVE).unwrap();
        (save.to_bytes(), save.rules_hash().into())
    }

    async fn store_with(rules: &[&str], save: &[u8]) -> (Store, TempDir) {
        let data = tempfile::tempdir().unwrap();
        let store = Store::Sqlite(Sqlite::open(data.path()).unwrap());
        for hash in rules {
            store.put(RecordKind::Rules, hash, "rules".into(), Expect::Absent).await.unwrap();
        }
        store.put(RecordKind::Room, "CODE", save.into(), Expect::Absent).await.unwrap();
        (store, data)
    }

    async fn left_by_a_sweep(rules: &[&str], save: &[u8]) -> Vec<String> {
        let (store, _data) = store_with(rules, save).await;
        sweep(&store, &HashSet::from(["in use".into()])).await.unwrap();
        store.keys(RecordKind::Rules).await.unwrap()
    }

    #[tokio::test]
    async fn a_save_keeps_its_rules_while_its_room_is_not_open_and_even_if_it_is_damaged() {
        let (save, hash) = save();
        for save in [&save[..], &save[..save.len() - 1]] {
            assert_eq!(
                left_by_a_sweep(&[&hash, "in use", "unused"], save).await,
                [&hash, "in use"]
            );
        }
    }

    #[tokio::test]
    async fn a_save_of_a_later_format_or_kind_keeps_all_rules() {
        let save = String::from_utf8(save().0).unwrap();
        for (ours, later) in [(r#""version":2"#, r#""version":3"#), (r#""relay""#, r#""hidden""#)] {
            let save = save.replace(ours, later);
            assert_eq!(left_by_a_sweep(&["unused"], save.as_bytes()).await, ["unused"], "{later}");
        }
    }

    #[tokio::test]
    async fn rules_are_put_back_for_a_save_that_came_after_they_were_found_unused() {
        let (save, hash) = save();
        let (store, _data) = store_with(&[&hash, "unused"], &save).await;
        let found = vec![(hash.clone(), "rules".into()), ("unused".into(), "rules".into())];
        delete_unless_referenced(&store, found).await.unwrap();
        assert_eq!(store.get(RecordKind::Rules, &hash).await.unwrap().unwrap().value, b"rules");
        assert_eq!(store.keys(RecordKind::Rules).await.unwrap(), [hash]);
    }
}
