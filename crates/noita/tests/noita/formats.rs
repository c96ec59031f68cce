//! The stored formats, against golden bytes. If this fails, stored statistics or rooms would be lost.

use thinwire_noita::{RunStats, Save, SaveError};
use thinwire_rooms::{Control, Listing, Room};

use crate::game::{Game, Goods};
use crate::harness::Table;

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

/// A locked room of ann and bob, in which bob is the host and plays on, ann has won and eve is banned.
const SAVE_V1: &[u8] = include_bytes!("../data/room-v1.bin");

#[test]
fn a_save_of_version_1_is_restored_and_written_back_unchanged() {
    let mut table = Table::restored(SAVE_V1);
    table.0.control(Control::Shutdown);
    assert_eq!(table.take_save().unwrap(), SAVE_V1);

    let mut table = Table::restored(SAVE_V1);
    let Listing { name, owner, locked, protected, .. } = table.0.room.listing();
    assert_eq!((&*name, &*owner, locked, protected), ("ann's room", "bob", true, true));
    let (ann, mut game) = (table.join("ann").unwrap(), Game::default());
    table.ready(ann, true);
    game.read(&mut table, ann);
    assert_eq!(game.bank, Goods::of(300, &["spell", "wand", "flask", "object"]));
}

#[test]
fn a_later_or_damaged_save_is_refused_by_name() {
    let later = [&[8, 2], &SAVE_V1[2..]].concat();
    assert!(matches!(Save::decode(&later), Err(SaveError::Version(2))));
    for damaged in [&SAVE_V1[..SAVE_V1.len() - 1], b"", b"{}"] {
        assert!(matches!(Save::decode(damaged), Err(SaveError::Damaged)));
    }
}
