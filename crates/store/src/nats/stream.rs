//! Makes the stream under a bucket, or raises the replica count of one that exists.
//!
//! Configurations are plain JSON here. An update replaces the whole of one, and the client
//! library's type would drop the settings that it does not know.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use async_nats::jetstream::context::{ContextBuilder, RequestError, RequestErrorKind};
use async_nats::jetstream::response::Response;
use async_nats::jetstream::{self, ErrorCode};
use serde_json::{Value, json};

use super::{Nats, version};

/// How long a stream may take to become usable, and how often to look.
const READY_TIMEOUT: Duration = Duration::from_secs(30);
const READY_RETRY: Duration = Duration::from_millis(50);

/// NATS may not answer at all for a stream that has no leader yet.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);

/// A bucket as the code that uses it needs it.
#[derive(Debug, Clone, Copy)]
pub struct BucketSpec {
    /// The bucket's name, without the cluster's name in front.
    pub name: &'static str,
    /// How long an entry lasts, or for ever if this is zero.
    pub max_age: Duration,
    /// Its `max_bytes`, if the account requires one and has the room. Otherwise it has no limit.
    pub wanted_bytes: u64,
    /// The most of such an account's free storage that it takes. All buckets together stay under
    /// 100.
    pub account_percent: u64,
    /// The payload of a tombstone. Release 4c872d6 does not know tombstones, and takes one for an
    /// entry with this value, which must do no harm.
    pub tombstone: &'static [u8],
}

pub(super) fn stream_name(bucket: &str) -> String {
    format!("KV_{bucket}")
}

pub(super) fn subject_prefix(bucket: &str) -> String {
    format!("$KV.{bucket}.")
}

/// Waits until the bucket exists, has at least the replicas that `nats` asks for, and takes writes.
/// It fails, and changes nothing, if the server's version has an unsafe compare-and-swap.
///
/// Nodes that start together race here, so each step first reads the stream's current state.
pub(super) async fn prepare(nats: &Nats, bucket: &str, spec: &BucketSpec) -> Result<()> {
    let context = ContextBuilder::new().timeout(REQUEST_TIMEOUT).build(nats.client.clone());
    let (api, give_up) = (StreamApi { context, bucket }, Instant::now() + READY_TIMEOUT);
    loop {
        let obstacle = match api.advance(nats, spec).await {
            Ok(true) => return Ok(()),
            Ok(false) => anyhow!("the bucket {bucket} has no leader, or too few current replicas"),
            Err(error) if is_transient(&error) => error,
            Err(error) => return Err(error),
        };
        if Instant::now() >= give_up {
            return Err(obstacle);
        }
        tokio::time::sleep(READY_RETRY).await;
    }
}

struct StreamApi<'a> {
    context: jetstream::Context,
    bucket: &'a str,
}

impl StreamApi<'_> {
    /// Takes the next step that the stream needs. Returns true if it needed none and takes writes.
    async fn advance(&self, nats: &Nats, spec: &BucketSpec) -> Result<bool> {
        let bucket = self.bucket;
        let info = self.info().await.with_context(|| {
            format!("cannot open the bucket {bucket}; is JetStream on (nats-server -js)?")
        })?;
        let replicas = info.as_ref().map_or(0, replica_count).max(nats.replicas);
        version::check(&nats.client.server_info().version, replicas)
            .with_context(|| format!("cannot use the bucket {bucket}"))?;
        match info {
            Some(info) if replica_count(&info) == replicas => return Ok(has_quorum(&info)),
            Some(info) => self
                .raise_replicas(info, replicas)
                .await
                .with_context(|| format!("cannot give {bucket} {replicas} replicas"))?,
            None => self
                .create(spec, replicas)
                .await
                .with_context(|| format!("cannot make the bucket {bucket}"))?,
        }
        Ok(false)
    }

    /// None if there is no such stream.
    async fn info(&self) -> Result<Option<Value>> {
        match self.call("INFO", &json!({})).await {
            Err(error) if has_code(&error, ErrorCode::STREAM_NOT_FOUND) => Ok(None),
            info => info.map(Some),
        }
    }

    async fn create(&self, spec: &BucketSpec, replicas: usize) -> Result<()> {
        let mut config = json!({
            "name": stream_name(self.bucket),
            "subjects": [format!("{}>", subject_prefix(self.bucket))],
            "retention": "limits",
            "storage": "file",
            "discard": "new",
            "max_msgs_per_subject": 1,
            "max_age": spec.max_age.as_nanos() as u64,
            "num_replicas": replicas,
        });
        match self.call("CREATE", &config).await {
            Err(error) if has_code(&error, ErrorCode::STREAM_MAX_BYTES_REQUIRED) => {}
            created => return created.map(drop),
        }
        let account = self.request("INFO".into(), &json!({})).await?;
        let max_bytes = spec.wanted_bytes.min(allowance(&account, spec.account_percent, replicas));
        config["max_bytes"] = max_bytes.into();
        self.call("CREATE", &config).await.with_context(|| {
            format!("the account requires max_bytes, and {max_bytes} was refused")
        })?;
        tracing::info!(bucket = self.bucket, max_bytes, "the NATS account requires a size limit");
        Ok(())
    }

    async fn raise_replicas(&self, info: Value, replicas: usize) -> Result<()> {
        let config = info["config"].as_object();
        let mut config = config.context("NATS gave no configuration for the stream")?.clone();
        config.insert("num_replicas".into(), replicas.into());
        self.call("UPDATE", &config.into()).await.map(drop)
    }

    async fn call(&self, operation: &str, body: &Value) -> Result<Value> {
        self.request(format!("STREAM.{operation}.{}", stream_name(self.bucket)), body).await
    }

    async fn request(&self, subject: String, body: &Value) -> Result<Value> {
        match self.context.request(subject, body).await? {
            Response::Ok(answer) => Ok(answer),
            Response::Err { error } => Err(error.into()),
        }
    }
}

fn has_code(error: &anyhow::Error, code: ErrorCode) -> bool {
    error.downcast_ref::<jetstream::Error>().is_some_and(|error| error.error_code() == code)
}

/// Whether the error comes from a leader election, or from another node changing the same stream.
fn is_transient(error: &anyhow::Error) -> bool {
    let codes = [
        ErrorCode::CLUSTER_NOT_AVAILABLE,
        ErrorCode::STREAM_NAME_EXIST,
        ErrorCode::STREAM_MOVE_IN_PROGRESS,
    ];
    codes.into_iter().any(|code| has_code(error, code))
        || error
            .downcast_ref::<RequestError>()
            .is_some_and(|it| it.kind() == RequestErrorKind::TimedOut)
}

fn replica_count(info: &Value) -> usize {
    info["config"]["num_replicas"].as_u64().map_or(1, |count| count as usize)
}

fn has_quorum(info: &Value) -> bool {
    let Some(cluster) = info.get("cluster") else { return true };
    let followers = cluster["replicas"].as_array().into_iter().flatten();
    let current = 1 + followers.filter(|follower| follower["current"] == true).count();
    cluster["leader"].is_string() && current > replica_count(info) / 2
}

/// The most that a new stream may reserve: this percentage of the account's free storage.
///
/// Each replica may count against the account. This allows for at least three, so that the count
/// can be raised later.
fn allowance(account: &Value, percent: u64, replicas: usize) -> u64 {
    let tier = account["tiers"].get(format!("R{replicas}")).unwrap_or(account);
    // NATS gives -1 or 0 for no limit.
    let positive = |value: &Value| value.as_i64().filter(|bytes| *bytes > 0).map(|it| it as u64);
    let reserved = positive(&tier["reserved_storage"]).unwrap_or(0);
    let share = positive(&tier["limits"]["max_storage"]).map(|total| {
        (total.saturating_sub(reserved) / 100 * percent / replicas.max(3) as u64).max(1)
    });
    let per_stream = positive(&tier["limits"]["storage_max_stream_bytes"]);
    share.into_iter().chain(per_stream).min().unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_gets_a_share_of_what_its_account_or_tier_has_free() {
        let limits = |total: i64, per_stream: i64| json!({ "max_storage": total, "storage_max_stream_bytes": per_stream });
        let account = json!({ "limits": limits(1000, -1), "reserved_storage": 400 });
        assert_eq!([1, 3, 5].map(|replicas| allowance(&account, 50, replicas)), [100, 100, 60]);
        assert_eq!(allowance(&json!({ "limits": limits(1000, 70) }), 50, 1), 70);
        assert_eq!(allowance(&json!({ "limits": limits(-1, -1) }), 50, 1), u64::MAX);
        let tiers =
            json!({ "R1": { "limits": limits(800, 0) }, "R3": { "limits": limits(300, 0) } });
        assert_eq!(allowance(&json!({ "limits": limits(0, 0), "tiers": tiers }), 50, 3), 50);
    }
}
