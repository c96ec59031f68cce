//! The versions of nats-server whose compare-and-swap cannot be trusted.

/// Two writers could both win, so two accounts could get one id and two nodes one room.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum UnsafeVersion {
    /// The leader checks the revision before it replicates a write, and nobody checks it after.
    #[error(
        "with {replicas} replicas, compare-and-swap is not atomic on nats-server {version}, so two \
         accounts could get one id and a room could open on two nodes; use nats-server 2.9.21 or \
         later, or one replica"
    )]
    Replicated { version: String, replicas: usize },
    /// A key that is gone matches any revision. Only a replicated stream has an earlier check.
    #[error(
        "with one replica, compare-and-swap on nats-server 2.10.19 succeeds on a key that was \
         deleted, so a closed room or an expired lease could come back; use nats-server 2.10.20 or \
         later"
    )]
    MatchesDeleted,
}

/// Checks a server's version for a bucket with so many replicas. One that does not parse passes.
pub(super) fn check(version: &str, replicas: usize) -> Result<(), UnsafeVersion> {
    match parse(version) {
        Some(parsed) if replicas > 1 && parsed < [2, 9, 21] => {
            Err(UnsafeVersion::Replicated { version: version.into(), replicas })
        }
        Some([2, 10, 19]) if replicas <= 1 => Err(UnsafeVersion::MatchesDeleted),
        _ => Ok(()),
    }
}

fn parse(version: &str) -> Option<[u32; 3]> {
    let mut numbers = version.split(['.', '-', '+']).map(|number| number.parse().ok());
    Some([numbers.next()??, numbers.next()??, numbers.next()??])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replicas_need_2_9_21() {
        for version in ["2.8.4", "2.9.3", "2.9.10", "2.9.20", "2.9.20-beta.1"] {
            assert!(matches!(check(version, 3), Err(UnsafeVersion::Replicated { .. })));
            assert_eq!(check(version, 1), Ok(()));
        }
        for version in ["2.9.21", "2.10.0", "2.10.19", "2.15.0-dev", "3.0.0", "unknown"] {
            assert_eq!(check(version, 3), Ok(()));
        }
    }

    #[test]
    fn one_replica_is_refused_only_on_2_10_19() {
        assert_eq!(check("2.10.19", 1), Err(UnsafeVersion::MatchesDeleted));
        assert_eq!((check("2.10.18", 1), check("2.10.20", 1)), (Ok(()), Ok(())));
    }
}
