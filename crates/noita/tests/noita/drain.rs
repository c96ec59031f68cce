//! A room's end when the server drains.

use std::time::Duration;

use thinwire_rooms::{Control, Drain, Room};

use crate::harness::Table;

const MINUTE: Duration = Duration::from_secs(60);

fn drain(table: &mut Table) {
    let drain = Drain { grace: 5 * MINUTE, drop_dead: 60 * MINUTE, notify_interval: MINUTE };
    table.0.control(Control::Drain(drain));
}

fn minutes_until_closed(table: &mut Table) -> Option<u32> {
    (1..100).find(|_| {
        table.0.advance(MINUTE);
        table.0.room.is_finished()
    })
}

#[test]
fn an_idle_room_is_told_each_minute_and_closed_after_the_grace_time() {
    let (mut table, [_, bob]) = Table::of(["ann", "bob"]);
    drain(&mut table);
    assert_eq!(minutes_until_closed(&mut table), Some(5));
    let heard = table.heard(bob);
    let times = ["5 minutes", "4 minutes", "3 minutes", "2 minutes", "60 seconds"];
    let times = [&times[..], &["SRoomDeleted", "SJoinRoomFailed"]].concat();
    assert_eq!(heard.len(), times.len());
    assert!(heard.iter().zip(times).all(|(line, time)| line.contains(time)), "{heard:?}");
    assert_eq!(table.0.deadline(), None);
}

#[test]
fn no_new_run_starts() {
    let (mut table, [ann, bob]) = Table::of(["ann", "bob"]);
    drain(&mut table);
    table.hush(&[ann, bob]);
    table.start(ann);
    assert!(table.heard(ann)[0].contains("No new run can start"));
    assert!(table.heard(bob).is_empty());
}

#[test]
fn a_running_room_stays_for_the_grace_time_after_its_run_but_never_past_the_drop_dead_time() {
    for (run_minutes, then_stays) in [(20, 5), (58, 2)] {
        let (mut table, [ann]) = Table::running(["ann"]);
        drain(&mut table);
        table.0.advance(run_minutes * MINUTE);
        table.end(ann);
        assert_eq!(minutes_until_closed(&mut table), Some(then_stays));
    }
}

#[test]
fn a_second_order_to_drain_does_not_put_off_the_end() {
    let (mut table, _) = Table::running(["ann"]);
    drain(&mut table);
    table.0.advance(10 * MINUTE);
    drain(&mut table);
    assert_eq!(minutes_until_closed(&mut table), Some(50));
}
