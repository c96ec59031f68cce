//! What this crate stores, byte for byte. A change needs a new version, and these stay.

use thinwire_store::RecordKind;

use crate::support::{batch, node, pending};
use crate::{on_both_stores, victory};

#[tokio::test]
async fn version_1_of_each_record() {
    on_both_stores(async |store| {
        let outcomes = pending("BCDFGH", [batch(3, victory("ann", "bob"))]);
        node(&store).apply(&outcomes, &|| true).await.unwrap();
        let mut stored = String::new();
        for kind in RecordKind::ALL {
            for key in store.keys(kind).await.unwrap() {
                let value = store.get(kind, &key).await.unwrap().unwrap().value;
                let value = value.escape_ascii().to_string().replace("\\\"", "\"");
                stored += &format!("{}: {key}\n{value}\n", kind.name());
            }
        }
        assert_eq!(stored, include_str!("records-v1.txt"));
    })
    .await;
}
