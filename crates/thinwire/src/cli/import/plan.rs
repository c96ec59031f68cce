//! Turns a serverstate.json into records, and stores all of them or none.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use thinwire_okayworld::{ImportedUser, Secret, ServerState};

use thinwire_identity::{Account, hash_password};
use thinwire_net::ClientAddress;
use thinwire_server::{CONTROLLER_COUNTER, SETTINGS_KEY};
use thinwire_store::{Expect, Record, RecordKind, Store, encode};

/// The writes of one transaction. Each fails it if a running server gets to that record first.
pub struct Plan<'a> {
    store: &'a Store,
    replace: bool,
    writes: Vec<(RecordKind, String, Vec<u8>, Expect)>,
}

impl Plan<'_> {
    /// Stores all of `state`, or else returns false.
    pub async fn carry_out(store: &Store, state: &ServerState, replace: bool) -> Result<bool> {
        let mut plan = Plan { store, replace, writes: Vec::new() };
        plan.add_all(state).await?;
        if let Store::Sqlite(sqlite) = store {
            return Ok(sqlite.put_all(plan.writes).await?.is_ok());
        }
        // A cluster's store has no transactions, so a failure there is undone record by record.
        let mut undo = Vec::new();
        let outcome = plan.put_each(&mut undo).await;
        for (kind, key, old, written) in undo.into_iter().filter(|_| !matches!(outcome, Ok(true))) {
            let undone = match old {
                Some(old) => store.put(kind, &key, old.value, written).await.map(drop),
                None => store.delete_if(kind, &key, written).await.map(drop),
            };
            undone.context("the import failed part-way. Run it again with --replace")?;
        }
        outcome
    }

    async fn put_each(
        self,
        undo: &mut Vec<(RecordKind, String, Option<Record>, Expect)>,
    ) -> Result<bool> {
        for (kind, key, value, expect) in self.writes {
            let old = self.store.get(kind, &key).await?;
            let Some(revision) = self.store.put(kind, &key, value, expect).await? else {
                return Ok(false);
            };
            undo.push((kind, key, old, Expect::Revision(revision)));
        }
        Ok(true)
    }

    async fn add_all(&mut self, state: &ServerState) -> Result<()> {
        let mut sign_ups = BTreeMap::<String, u64>::new();
        let mut number = self.reserve_numbers(state.users.len() as u64).await?;
        for (name, user) in &state.users {
            number += 1;
            let old = self.store.read::<Account>(RecordKind::Account, name).await?;
            if let (None, Some(address)) = (&old, sign_up_key(user)) {
                *sign_ups.entry(address).or_default() += 1;
            }
            self.add(RecordKind::Account, name, encode(&account(number, name, user, old)));
        }
        for (name, world) in &state.worlds {
            self.add(RecordKind::World, name, world.encode());
        }
        if let Some(settings) = &state.settings {
            self.writes.push((
                RecordKind::Meta,
                SETTINGS_KEY.into(),
                settings.encode(),
                Expect::Anything,
            ));
        }
        for (address, more) in sign_ups {
            self.raise(RecordKind::SignUps, &address, |made| made + more).await?;
        }
        let last_controller = state.next_controller.saturating_sub(1).into();
        self.raise(RecordKind::Meta, CONTROLLER_COUNTER, |last| last.max(last_controller)).await
    }

    /// Takes a run of account numbers, and returns the one before it. Unused ones harm nothing.
    async fn reserve_numbers(&self, count: u64) -> Result<u64> {
        let raise = |last: Option<u64>| Some(last.unwrap_or(0) + count);
        let last = self.store.update(RecordKind::Meta, Account::COUNTER, raise).await?;
        Ok(last.expect("the change always writes") - count)
    }

    fn add(&mut self, kind: RecordKind, key: &str, value: Vec<u8>) {
        let expect = if self.replace { Expect::Anything } else { Expect::Absent };
        self.writes.push((kind, key.into(), value, expect));
    }

    async fn raise(
        &mut self,
        kind: RecordKind,
        counter: &str,
        raise: impl Fn(u64) -> u64,
    ) -> Result<()> {
        let record = self.store.get(kind, counter).await?;
        let old = record.as_ref().map_or(Ok(0), |record| serde_json::from_slice(&record.value))?;
        let expect = Expect::unchanged(record.as_ref());
        self.writes.push((kind, counter.into(), encode(&raise(old)), expect));
        Ok(())
    }
}

/// A replaced account keeps what the file cannot say: its id, and so its bans, and its privilege.
fn account(number: u64, name: &str, user: &ImportedUser, old: Option<Account>) -> Account {
    let hash = match &user.secret {
        Secret::Plain(password) => hash_password(&password.0),
        Secret::Sha256(hash) => hash.0.clone(),
    };
    let new = Account::new(number, name.into(), hash);
    let Account { id, privileged, .. } = *old.as_ref().unwrap_or(&new);
    Account { id, privileged, profile: user.config.clone(), admin: user.admin, ..new }
}

/// Whose sign-up limit the account counts against.
fn sign_up_key(user: &ImportedUser) -> Option<String> {
    let address = user.sign_up_address.as_ref()?.parse::<std::net::IpAddr>().ok()?.to_canonical();
    Some(ClientAddress { ip: address, proxied: false }.subscriber().to_string())
}
