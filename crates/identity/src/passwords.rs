//! Password hashes: Argon2id, and the salted SHA-256 of accounts imported from okayworld.

use std::sync::Arc;

use argon2::{Algorithm, Argon2, Block, Params, Version};
use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD as BASE64;
use ring::digest::{SHA256, digest};
use subtle::ConstantTimeEq;
use thinwire_rooms::transient_buffer;
use tokio::sync::{Semaphore, oneshot};

use crate::LoginError;

/// OWASP's recommended cost: 19 MiB and two passes. `PREFIX` must state the same parameters.
const MEMORY_KIB: u32 = 19 << 10;
const PASSES: u32 = 2;
const PREFIX: &str = "$argon2id$v=19$m=19456,t=2,p=1$";

/// How many hashes are computed at once, each with a core and its memory.
const WORKERS: usize = 2;

/// How many may be in progress or waiting: about fifteen seconds' work.
const MAX_PENDING: usize = 600;

/// Hashes a password with a new salt. It takes tens of milliseconds.
pub fn hash_password(password: &str) -> String {
    argon2(password, &rand::random::<[u8; 16]>())
}

/// Whether a stored hash should be replaced when its password is next known.
pub fn is_outdated(hash: &str) -> bool {
    !hash.starts_with(PREFIX)
}

/// Checks a password. It takes as long for an imported or missing hash as for a current one, so
/// that timing does not reveal which accounts exist.
pub fn verify(password: &str, stored: &str) -> bool {
    let salt =
        stored.strip_prefix(PREFIX).and_then(|rest| BASE64.decode(rest.split('$').next()?).ok());
    let current =
        argon2(password, salt.as_deref().filter(|salt| salt.len() >= 8).unwrap_or(&[0; 16]));
    let computed = match stored.split_once('#') {
        Some((salt, _)) => {
            format!("{salt}#{}", hex::encode(digest(&SHA256, [salt, password].concat().as_bytes())))
        }
        None => current,
    };
    computed.as_bytes().ct_eq(stored.as_bytes()).into()
}

fn argon2(password: &str, salt: &[u8]) -> String {
    let params = Params::new(MEMORY_KIB, PASSES, 1, None).expect("the parameters are in range");
    let mut memory = transient_buffer(params.block_count());
    memory.resize(params.block_count(), Block::new());
    let mut hash = [0; 32];
    Argon2::new(Algorithm::Argon2id, Version::V0x13, params)
        .hash_password_into_with_memory(password.as_bytes(), salt, &mut hash, &mut memory)
        .expect("the salt, output and memory have valid sizes");
    format!("{PREFIX}{}${}", BASE64.encode(salt), BASE64.encode(hash))
}

/// Runs hashes off the I/O threads, a few at a time.
pub struct HashingPool {
    pending: Semaphore,
    workers: Arc<Semaphore>,
}

impl Default for HashingPool {
    fn default() -> Self {
        Self { pending: Semaphore::new(MAX_PENDING), workers: Arc::new(Semaphore::new(WORKERS)) }
    }
}

impl HashingPool {
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, LoginError> {
        let _place = self.pending.try_acquire().map_err(|_| LoginError::Busy)?;
        let worker = self.workers.clone().acquire_owned().await;
        let (done, finished) = oneshot::channel();
        // A thread's priority cannot be raised again, and tokio's blocking threads may later serve
        // sockets. So each hash has a thread of its own.
        let thread = std::thread::Builder::new().name("password".into()).spawn(move || {
            let _worker = worker;
            thinwire_net::lower_thread_priority();
            let _ = done.send(work());
        });
        thread.map_err(|_| LoginError::Busy)?;
        finished.await.map_err(|_| LoginError::Busy)
    }
}

#[cfg(test)]
mod tests {
    use argon2::PasswordVerifier;

    use super::*;

    #[test]
    fn a_hash_is_one_that_any_argon2_library_reads() {
        let hash = hash_password("sésame");
        assert!(Argon2::default().verify_password("sésame".as_bytes(), hash.as_str()).is_ok());
        assert!(verify("sésame", &hash) && !verify("sesame", &hash) && !is_outdated(&hash));
    }

    #[tokio::test]
    async fn no_thread_of_the_runtime_gets_a_hashs_low_priority() {
        let hashing = HashingPool::default().run(|| std::thread::current().id()).await.unwrap();
        // The pool would now give out the same thread, once that has gone idle.
        for _ in 0..100 {
            let blocking = tokio::task::spawn_blocking(|| std::thread::current().id());
            assert_ne!(blocking.await.unwrap(), hashing);
        }
    }

    #[test]
    fn an_imported_hash_works_and_a_missing_one_never_does() {
        let imported = "c4deee7a#f9637442ab95d14f4c08de210b12a0e0b36018805e2c17a6ba0df4d4234b1db0";
        assert!(verify("secret", imported) && !verify("Secret", imported) && is_outdated(imported));
        assert!(!verify("", "") && !verify("", "#") && !verify("", PREFIX));
    }
}
