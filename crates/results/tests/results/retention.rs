//! Erasing a user, and the bounds on what visitors leave in the store.

use std::time::{Duration, SystemTime};

use serde_json::json;
use thinwire_results::ResultFilter;
use thinwire_store::{Expect, RecordKind};

use crate::support::{DAY, GAME, START_MS, batch, node, pending, wins};
use crate::{on_both_stores, scores, victory};

#[tokio::test]
async fn an_erased_user_is_in_no_record_and_their_opponent_keeps_everything() {
    on_both_stores(async |store| {
        let batches = [batch(1, victory("annabel", "bob")), batch(2, victory("bob", "cy"))];
        let results = node(&store);
        results.apply(&pending("ROOM", batches), &|| true).await.unwrap();
        assert_eq!(scores(&results).await.len(), 2);
        assert!(results.erase("annabel").await.unwrap());
        assert!(!results.erase("annabel").await.unwrap());

        for kind in RecordKind::ALL {
            for key in store.keys(kind).await.unwrap() {
                let value = store.get(kind, &key).await.unwrap().unwrap().value;
                let text = format!("{key} {}", String::from_utf8_lossy(&value));
                assert!(!text.contains("annabel"), "{text}");
            }
        }
        assert_eq!(scores(&results).await, [("bob".into(), 1.0)]);
        let of_bob = ResultFilter { user: Some("bob".into()), ..ResultFilter::default() };
        let listed = results.list(&of_bob).await.unwrap();
        assert_eq!(listed[0].data.result["winner"], "bob");
        assert_eq!(listed[1].data.result, json!({ "winner": null, "goals": { "other": 1 } }));
    })
    .await;
}

#[tokio::test]
async fn only_guests_who_have_stopped_playing_lose_their_data() {
    let (gone, returning, account) = ("100000000000001", "100000000000002", "100000000003");
    on_both_stores(async |store| {
        let results = node(&store);
        for user in [gone, returning, account] {
            results.apply(&pending("ROOM", [batch(1, wins(user, 1.0))]), &|| true).await.unwrap();
        }
        let played = SystemTime::UNIX_EPOCH + Duration::from_millis(START_MS);
        assert_eq!(results.sweep_guests(played + 29 * DAY).await.unwrap(), 0);
        results.saved(GAME, returning).await.unwrap();
        assert_eq!(results.sweep_guests(played + 31 * DAY).await.unwrap(), 1);
        assert_eq!(scores(&results).await, [(returning.into(), 1.0), (account.into(), 1.0)]);
        assert_eq!(store.keys(RecordKind::User).await.unwrap(), [returning, account]);
    })
    .await;
}

#[tokio::test]
async fn the_oldest_results_make_room_but_an_undelivered_one_goes_last() {
    on_both_stores(async |store| {
        let (results, batches) = (node(&store), (1..=7).map(|it| batch(it, victory("ann", "bob"))));
        results.apply(&pending("ROOM", batches), &|| true).await.unwrap();
        let keys = store.keys(RecordKind::Result).await.unwrap();
        store.put(RecordKind::Delivery, &keys[1], Vec::new(), Expect::Absent).await.unwrap();
        results.sweep_results().await.unwrap();
        let left = store.keys(RecordKind::Result).await.unwrap();
        assert_eq!(left, [1, 4, 5, 6].map(|index| keys[index].clone()));
    })
    .await;
}
