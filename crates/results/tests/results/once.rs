//! A batch counts once, however often and by whom it is applied.

use std::task::Poll;

use futures_util::future::join_all;
use serde_json::{Value, json};
use thinwire_results::ResultFilter;
use thinwire_rollback::Random;
use thinwire_store::{Expect, RecordKind, Store};

use crate::support::{GAME, SEED, batch, node, pending, wins};
use crate::{board, on_both_stores, scores, victory};

/// Drops a future after so many polls, as a crash would. A write that it has sent may still land.
async fn cut_short(polls: u32, work: impl Future) {
    let (mut work, mut polls_left) = (std::pin::pin!(work), polls);
    std::future::poll_fn(|context| match polls_left.checked_sub(1) {
        Some(fewer) => {
            polls_left = fewer;
            work.as_mut().poll(context).map(drop)
        }
        None => Poll::Ready(()),
    })
    .await;
}

async fn marks(store: &Store, user: &str) -> Vec<Value> {
    let record: Value = store.read(RecordKind::User, user).await.unwrap().unwrap();
    record["marks"].as_array().unwrap().clone()
}

#[tokio::test]
async fn four_rooms_that_crash_at_every_step_lose_and_repeat_none_of_one_users_wins() {
    on_both_stores(async |store| {
        let play = async |room: u32| {
            let mut random = Random::for_frame(room, 0);
            for number in 1..=15 {
                let outcomes =
                    pending(&format!("ROOM{room}"), [batch(number, victory("ann", "bob"))]);
                for _ in 0..2 {
                    cut_short(1 + random.below(24), node(&store).apply(&outcomes, &|| true)).await;
                }
                node(&store).apply(&outcomes, &|| true).await.unwrap();
            }
        };
        join_all((0..4).map(play)).await;
        let results = node(&store);
        assert_eq!(scores(&results).await, [("ann".into(), 60.0)]);
        let filter = ResultFilter { limit: Some(500), ..ResultFilter::default() };
        assert_eq!(results.list(&filter).await.unwrap().len(), 60);
    })
    .await;
}

#[tokio::test]
async fn a_mark_stays_while_a_stored_save_has_its_batch_and_the_others_go() {
    on_both_stores(async |store| {
        let mut save: Value =
            serde_json::from_str(include_str!("../../../session/tests/native/golden/ended.json"))
                .unwrap();
        (save["code"], save["seed"]) = (json!("STUCK"), json!(SEED));
        store.write(RecordKind::Room, "STUCK", &save, Expect::Absent).await.unwrap();
        let number = save["outcomes"]["batches"][0]["number"].as_u64().unwrap();
        let (results, stuck) =
            (node(&store), pending("STUCK", [batch(number, wins("ann", 1000.0))]));
        results.apply(&stuck, &|| true).await.unwrap();
        for room in 0..50 {
            let win = pending(&room.to_string(), [batch(1, wins("ann", 1.0))]);
            results.apply(&win, &|| true).await.unwrap();
            assert!(marks(&store, "ann").await.len() <= 8);
        }
        results.apply(&stuck, &|| true).await.unwrap();
        assert_eq!(scores(&results).await, [("ann".into(), 1050.0)]);
    })
    .await;
}

#[tokio::test]
async fn a_node_that_has_lost_the_room_changes_no_user() {
    on_both_stores(async |store| {
        let (results, win) = (node(&store), pending("ROOM", [batch(1, wins("ann", 1.0))]));
        assert!(results.apply(&win, &|| false).await.is_err());
        assert_eq!(results.user("ann").await.unwrap(), None);
    })
    .await;
}

#[tokio::test]
async fn a_damaged_record_holds_up_no_other_user_and_a_later_one_is_left_alone() {
    on_both_stores(async |store| {
        let (results, mut both) = (node(&store), wins("ann", 1.0));
        both.append(wins("bob", 2.0));
        store.put(RecordKind::User, "ann", "{".into(), Expect::Absent).await.unwrap();
        results.apply(&pending("ROOM", [batch(1, both.clone())]), &|| true).await.unwrap();
        assert_eq!(board(&results, "bob").await.own.unwrap().score, 2.0);
        assert_eq!(results.metrics.refused_outcomes.get(), 1);
        let error = results.saved(GAME, "ann").await.unwrap_err();
        assert_eq!(error.to_string(), "a record of kind user is damaged");
        assert!(results.erase("ann").await.unwrap());

        store
            .put(RecordKind::User, "ann", r#"{"version":2}"#.into(), Expect::Absent)
            .await
            .unwrap();
        let error = results.apply(&pending("ROOM", [batch(2, both)]), &|| true).await.unwrap_err();
        assert!(error.to_string().contains("a newer Thinwire"), "{error}");
    })
    .await;
}
