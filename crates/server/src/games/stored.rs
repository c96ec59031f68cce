//! The versions of games that saved rooms play, each stored once under its hash.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use thinwire_native::{GameText, Save, SaveError};
use thinwire_store::{Expect, RecordKind, Store, StoreResult};
use tokio::task::spawn_blocking;

use super::{Catalog, GameVersion};

/// A sweep holds what it deletes in memory until it is sure, and rules may have 4 MiB each.
const MAX_DELETED_PER_SWEEP: usize = 16;

/// The version of its game that a saved room plays. The inner error is one that retrying will not
/// mend.
pub async fn version_of(
    save: &Save,
    catalog: &Catalog,
    store: &Store,
) -> StoreResult<Result<Arc<GameVersion>>> {
    let (name, hash) = (save.game_name(), save.rules_hash());
    if let Some(current) = catalog.current(name).await.filter(|game| game.spec.hash() == hash) {
        return Ok(Ok(current));
    }
    let text = match save.embedded_game() {
        Some(text) => Ok(Some(text.clone())),
        None => {
            let record = store.get(RecordKind::Rules, hash).await?;
            record.map(|record| GameText::from_rules(name, &record.value)).transpose()
        }
    };
    let load = async {
        let gone = || format!("the server no longer has that version of {name:?}");
        let text = text?.with_context(gone)?;
        let source = text.source.clone().with_context(gone)?;
        Ok(spawn_blocking(move || GameVersion::stored(text, &source)).await??.into())
    };
    Ok(load.await)
}

/// Deletes the rules that are not `in_use` and that no save refers to.
///
/// It takes no lock, although another process may be saving a new room with those very rules. That
/// process writes the save and then checks for the rules, and this one deletes the rules and then
/// checks the saves. So at least one of them sees the other's write, and stores the rules again.
pub async fn sweep(store: &Store, in_use: &HashSet<String>) -> StoreResult<()> {
    let mut unused = store.keys(RecordKind::Rules).await?;
    keep_unreferenced(store, &mut unused, in_use).await?;
    unused.truncate(MAX_DELETED_PER_SWEEP);
    let mut deleted = Vec::new();
    let deleting = async {
        for hash in &unused {
            if let Some(record) = store.get(RecordKind::Rules, hash).await? {
                deleted.push((hash.clone(), record.value));
                store.delete(RecordKind::Rules, hash).await?;
            }
        }
        keep_unreferenced(store, &mut unused, in_use).await
    };
    let checked = deleting.await;
    for (hash, rules) in deleted {
        if checked.is_ok() && unused.contains(&hash) {
            tracing::debug!(hash, "deleted rules that no room plays");
        } else {
            store.put(RecordKind::Rules, &hash, rules, Expect::Absent).await?;
        }
    }
    checked
}

/// Removes from `hashes` all that are in use or that a save may refer to.
async fn keep_unreferenced(
    store: &Store,
    hashes: &mut Vec<String>,
    in_use: &HashSet<String>,
) -> StoreResult<()> {
    hashes.retain(|hash| !in_use.contains(hash));
    if hashes.is_empty() {
        return Ok(());
    }
    for code in store.keys(RecordKind::Room).await? {
        match store
            .get(RecordKind::Room, &code)
            .await?
            .map(|record| Save::from_bytes(&record.value))
        {
            Some(Ok(save)) => hashes.retain(|hash| hash != save.rules_hash()),
            // A later release wrote it, and it could refer to anything.
            Some(Err(SaveError::Version(_))) => hashes.clear(),
            Some(Err(_)) | None => {}
        }
    }
    Ok(())
}
