//! Thinwire's own accounts.

use std::net::IpAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use thinwire_net::ClientAddress;
use thinwire_store::{Expect, RecordKind, Store, StoreResult};

use crate::passwords::{self, HashingPool, hash_password};
use crate::throttle::Throttle;
use crate::{LoginError, Principal, PrincipalKind, TokenError};

pub(crate) const ACCOUNT_IDS: std::ops::Range<u64> = 100_000_000_000..1_000_000_000_000;
pub(crate) const MAX_NAME_CHARS: usize = 32;
const MINUTE: Duration = Duration::from_secs(60);

/// Wrong passwords a minute for one name from one address. Others who use the name are unaffected.
const FAILURES_PER_NAME: usize = 5;

/// Wrong passwords and sign-ups a minute from one address. An attempt counts while it is being
/// checked, so this is also how many of a LAN party can log in at the same moment.
const FAILURES_PER_ADDRESS: usize = 200;

/// An account as it is stored, under its name.
#[derive(Clone, Serialize, Deserialize)]
pub struct Account {
    /// The user's id.
    pub id: u64,
    /// What they log in with, and what others see.
    pub name: String,
    /// In PHC format, or as okayworld wrote it.
    pub password_hash: String,
    /// A new password changes it, which revokes the tokens that name the old one.
    pub generation: u32,
    /// What okayworld calls the user's config.
    pub profile: String,
    /// Whether they may manage and stop the server.
    pub admin: bool,
    /// Whether they may name Noita rooms and make large ones.
    pub privileged: bool,
}

impl Account {
    /// The counter that [`Account::new`]'s numbers come from.
    pub const COUNTER: &str = "last-account";

    /// An ordinary account, whose id follows from `number`.
    pub fn new(number: u64, name: String, password_hash: String) -> Self {
        let (id, profile) = (ACCOUNT_IDS.start + number, String::new());
        Self {
            id,
            name,
            password_hash,
            generation: rand::random(),
            profile,
            admin: false,
            privileged: false,
        }
    }

    /// Whom its tokens stand for.
    pub fn principal(&self) -> Principal {
        Principal {
            id: self.id.to_string(),
            name: self.name.clone(),
            role: PrincipalKind::Account(self.generation),
        }
    }
}

/// Checks a name that someone has chosen, for an account or as a guest.
pub fn check_name(name: &str) -> Result<&str, LoginError> {
    // Invisible and direction marks would let one name pass for another, or for the system's.
    let hidden = |c: char| {
        c.is_control()
            || matches!(c, '\u{200b}' | '\u{200e}'..='\u{200f}' | '\u{2028}'..='\u{202e}')
            || matches!(c, '\u{2060}'..='\u{2069}' | '\u{feff}')
    };
    if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) || name.contains(hidden) {
        Err(LoginError::Invalid("a name must have 1 to 32 printable characters"))
    } else if name != name.trim() {
        Err(LoginError::Invalid("a name cannot start or end with a space"))
    } else if name.starts_with('[') && name.ends_with(']') {
        Err(LoginError::Invalid("a name in square brackets is kept for the server"))
    } else {
        Ok(name)
    }
}

/// Whether two names differ in case at most.
pub fn is_same_name(one: &str, other: &str) -> bool {
    unicase::eq(one, other)
}

/// Checks a new password. The minimum is okayworld's, since its users share these accounts.
pub fn check_password(password: &str) -> Result<&str, LoginError> {
    let fits = (3..=256).contains(&password.chars().count());
    fits.then_some(password).ok_or(LoginError::Invalid("a password must have 3 to 256 characters"))
}

/// The stored accounts, with the limits on guessing their passwords.
pub struct Accounts {
    store: Store,
    pool: HashingPool,
    by_address: Throttle<IpAddr>,
    /// A name is kept as its hash, since anyone can send a long one.
    by_name: Throttle<(IpAddr, u64)>,
    hasher: std::hash::RandomState,
}

impl Accounts {
    /// The accounts in this store.
    pub fn new(store: Store) -> Self {
        Self {
            store,
            pool: HashingPool::default(),
            by_address: Throttle::new(FAILURES_PER_ADDRESS, MINUTE),
            by_name: Throttle::new(FAILURES_PER_NAME, MINUTE),
            hasher: Default::default(),
        }
    }

    /// The account with exactly this name.
    pub async fn find(&self, name: &str) -> StoreResult<Option<Account>> {
        self.store.read(RecordKind::Account, name).await
    }

    /// The names of the accounts that have this name, in any case. It lists every account's name.
    pub async fn names_like(&self, name: &str) -> StoreResult<Vec<String>> {
        let mut names = Vec::new();
        for key in self.store.keys(RecordKind::Account).await? {
            // JetStream also lists the tombstone of a delete that was cut off.
            if is_same_name(&key, name)
                && self.store.get(RecordKind::Account, &key).await?.is_some()
            {
                names.push(key);
            }
        }
        Ok(names)
    }

    /// The account with this user id. Accounts are stored by name, so this may read them all.
    pub async fn with_id(&self, id: &str) -> StoreResult<Option<Account>> {
        let Some(id) = id.parse().ok().filter(|id| ACCOUNT_IDS.contains(id)) else {
            return Ok(None);
        };
        for name in self.store.keys(RecordKind::Account).await? {
            let account: Option<Account> =
                self.store.read_intact(RecordKind::Account, &name).await?;
            if account.as_ref().is_some_and(|it| it.id == id) {
                return Ok(account);
            }
        }
        Ok(None)
    }

    /// The account of a token, unless it has been removed or has a new password.
    pub async fn of_principal(&self, principal: &Principal) -> Result<Account, LoginError> {
        let account = self.find(&principal.name).await?;
        account
            .filter(|account| account.principal() == *principal)
            .ok_or(TokenError::Revoked.into())
    }

    /// Checks a password, and replaces an imported hash with a current one.
    pub async fn log_in(
        &self,
        name: &str,
        password: &str,
        address: ClientAddress,
    ) -> Result<Account, LoginError> {
        let address = address.subscriber();
        let attempt = (address, std::hash::BuildHasher::hash_one(&self.hasher, name));
        // The address comes first, so that one which is over its limit cannot fill the table of
        // names, which would then forget its guesses.
        if !self.by_address.take(address) {
            return Err(LoginError::Throttled);
        }
        if !self.by_name.take(attempt) {
            self.by_address.refund(&address);
            return Err(LoginError::Throttled);
        }
        let checked = self.check(name, password).await;
        if !matches!(checked, Err(LoginError::Credentials)) {
            self.by_name.refund(&attempt);
            self.by_address.refund(&address);
        }
        let account = checked?;
        if passwords::is_outdated(&account.password_hash) {
            let hash = self.hash(password).await?;
            // The old hash still works, so a store that cannot be written need not stop the login.
            if let Err(error) = self.change(&account, |it| it.password_hash = hash.clone()).await {
                tracing::warn!(%error, "could not upgrade a password hash");
            }
        }
        Ok(account)
    }

    /// Makes an account, which `prepare` may adjust. The caller has checked the name and password.
    ///
    /// The name must differ from every other by more than case. Older and imported accounts need not.
    pub async fn create(
        &self,
        name: &str,
        password: &str,
        prepare: impl FnOnce(&mut Account),
    ) -> Result<Account, LoginError> {
        // The exact name is one read, and saves listing all names.
        if self.find(name).await?.is_some() || !self.names_like(name).await?.is_empty() {
            return Err(LoginError::Taken);
        }
        let hash = self.hash(password).await?;
        let mut account = Account::new(self.store.next(Account::COUNTER).await?, name.into(), hash);
        prepare(&mut account);
        if !self.store.write(RecordKind::Account, name, &account, Expect::Absent).await? {
            return Err(LoginError::Taken);
        }
        // The store compares exact keys, so `Ann` may have been written while `ann` was hashed. Of
        // two such writers at least the later sees the other, and takes its own account back.
        if self.names_like(name).await?.iter().any(|other| other != name) {
            self.store.delete(RecordKind::Account, name).await?;
            return Err(LoginError::Taken);
        }
        Ok(account)
    }

    /// Makes an account for a stranger, whose address may have made at most `limit` in all.
    pub async fn sign_up(
        &self,
        name: &str,
        password: &str,
        profile: String,
        address: ClientAddress,
        limit: u32,
    ) -> Result<Account, LoginError> {
        if !self.by_address.take(address.subscriber()) {
            return Err(LoginError::Throttled);
        }
        let address = address.subscriber().to_string();
        let one_more =
            |made: Option<u32>| Some(made.unwrap_or(0) + 1).filter(|made| *made <= limit);
        self.store
            .update(RecordKind::SignUps, &address, one_more)
            .await?
            .ok_or(LoginError::SignUpLimit)?;
        let created = self.create(name, password, |account| account.profile = profile).await;
        if created.is_err() {
            let one_less = |made: Option<u32>| made?.checked_sub(1);
            if let Err(error) = self.store.update(RecordKind::SignUps, &address, one_less).await {
                tracing::warn!(%error, "a failed sign-up still counts against its address");
            }
        }
        created
    }

    /// Sets a password that the caller has checked, which revokes the account's tokens.
    pub async fn set_password(
        &self,
        account: &Account,
        password: &str,
    ) -> Result<Account, LoginError> {
        let hash = self.hash(password).await?;
        self.change(account, |account| {
            account.password_hash = hash.clone();
            // Random, so that a revoked token does not tell what a forged one should claim.
            account.generation = rand::random();
        })
        .await
    }

    /// Changes an account, unless it has been removed or given a new password since it was read.
    pub async fn change(
        &self,
        read: &Account,
        change: impl Fn(&mut Account),
    ) -> Result<Account, LoginError> {
        let changed =
            self.store.update(RecordKind::Account, &read.name, |current: Option<Account>| {
                let mut current =
                    current.filter(|current| current.principal() == read.principal())?;
                change(&mut current);
                Some(current)
            });
        changed.await?.ok_or(LoginError::Credentials)
    }

    async fn check(&self, name: &str, password: &str) -> Result<Account, LoginError> {
        let account = self.find(name).await?;
        let stored = account.as_ref().map(|it| it.password_hash.clone()).unwrap_or_default();
        let password = password.to_owned();
        let right = self.pool.run(move || passwords::verify(&password, &stored)).await?;
        account.filter(|_| right).ok_or(LoginError::Credentials)
    }

    async fn hash(&self, password: &str) -> Result<String, LoginError> {
        let password = password.to_owned();
        self.pool.run(move || hash_password(&password)).await
    }
}

#[cfg(test)]
mod tests {
    use thinwire_store::Sqlite;

    use super::*;
    use crate::throttle::MAX_KEYS;

    #[tokio::test]
    async fn a_throttled_address_cannot_make_the_server_forget_its_guesses_at_a_name() {
        let folder = tempfile::tempdir().unwrap();
        let mut accounts = Accounts::new(Store::Sqlite(Sqlite::open(folder.path()).unwrap()));
        accounts.by_address = Throttle::new(1, 1000 * MINUTE);
        accounts.by_name = Throttle::new(1, 1000 * MINUTE);
        let address = ClientAddress { ip: [192, 0, 2, 1].into(), proxied: false };
        let guess = async |name: &str| accounts.log_in(name, "a guess", address).await.err();

        assert!(matches!(guess("ann").await, Some(LoginError::Credentials)));
        for number in 0..=MAX_KEYS {
            assert!(matches!(guess(&number.to_string()).await, Some(LoginError::Throttled)));
        }
        accounts.by_address.refund(&address.subscriber());
        assert!(matches!(guess("ann").await, Some(LoginError::Throttled)));
    }
}
