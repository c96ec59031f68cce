//! `thinwire migrate`: copies a single node's data into a cluster.

use std::io::Write;

use anyhow::{Context, Result, bail, ensure};

use thinwire_identity::SECRET_KEY;
use thinwire_server::config::settings::NATS;
use thinwire_server::config::{Config, Sources};
use thinwire_store::{DataLock, Expect, RecordKind, Sqlite, Store};

pub fn run(sources: &Sources) -> Result<()> {
    let config = Config::new(sources)?;
    ensure!(config.cluster.is_some(), "say which cluster, with {NATS}");
    config.check_data_folder()?;
    let folder = config.data_folder().display().to_string();
    eprintln!("Using the data folder {folder}");
    let _lock = DataLock::try_take(&config.data)?
        .with_context(|| format!("stop the server that is using {folder} first"))?;
    let from = Store::Sqlite(Sqlite::open(&config.data)?);
    let copied = super::block_on(async { copy(&from, &config.open_store().await?).await })?;
    Ok(writeln!(std::io::stdout(), "Copied {copied} records from {folder}, which is unchanged.")?)
}

/// It replaces nothing, and passes over what is already there, so it can be run again if cut off.
async fn copy(from: &Store, to: &Store) -> Result<usize> {
    let mut missing = Vec::new();
    for kind in RecordKind::ALL {
        for key in from.keys(kind).await? {
            let Some(theirs) = to.get(kind, &key).await? else {
                missing.push((kind, key));
                continue;
            };
            if from.get(kind, &key).await?.is_some_and(|ours| ours.value != theirs.value) {
                ensure!(
                    (kind, key.as_str()) == (RecordKind::Meta, SECRET_KEY),
                    "the cluster already has another {} record {key:?}; nothing was copied",
                    kind.name()
                );
                eprintln!(
                    "warning: the cluster keeps its own secret, so players must log in again"
                );
            }
        }
    }
    for (kind, key) in &missing {
        let Some(record) = from.get(*kind, key).await? else { continue };
        if to.put(*kind, key, record.value, Expect::Absent).await?.is_none() {
            bail!(
                "a node has just written the {} record {key:?}; stop the nodes first",
                kind.name()
            );
        }
    }
    Ok(missing.len())
}
