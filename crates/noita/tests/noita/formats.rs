//! The stored format, against golden bytes. If this fails, stored statistics would be lost.

use thinwire_noita::RunStats;

#[test]
fn the_stored_statistics_are_read_and_written_back_unchanged() {
    let stored = concat!(
        r#"{"id":"run","room_id":"room","name":"Ann's room","#,
        r#""rows":[{"user_id":"17","name":"Ann","counts":[1,2,3,4,5]}]}"#,
    );
    let stats = RunStats::decode(stored.as_bytes()).unwrap();
    assert_eq!([&stats.id, &stats.room_id, &stats.name], ["run", "room", "Ann's room"]);
    assert_eq!((&*stats.rows[0].name, stats.rows[0].counts), ("Ann", [1, 2, 3, 4, 5]));
    assert_eq!(stats.encode(), stored.as_bytes());
}
