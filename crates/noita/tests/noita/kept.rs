//! A kept room's host, seats, runs and lifetime.

use std::time::Duration;

use thinwire_noita::pb::{self, lobby_action::Lobby};
use thinwire_noita::{Effect, Event, Request, RoomEnd, RunEnd};
use thinwire_rooms::{Control, Drain, JoinRefusal, Room, User};

use crate::game::Goods;
use crate::harness::{App, DAY, DEATH, GRACE, KEPT, Table};

const SECOND: Duration = Duration::from_secs(1);
const WON: &[u8] = &[8, 1];
const DIED: &[u8] = &[8, 0];

fn host(table: &Table) -> String {
    table.0.room.listing().owner
}

/// The ids in a joiner's list of users, with a star for the owner.
fn shown_to(table: &mut Table, joiner: App) -> Vec<String> {
    let state = table.lobby_actions(joiner).into_iter().find_map(|action| match action {
        Lobby::SJoinRoomSuccess(state) => Some(state),
        _ => None,
    });
    let entry = |it: pb::RoomUser| format!("{}{}", it.user_id, if it.owner { "*" } else { "" });
    state.unwrap().users.into_iter().map(entry).collect()
}

fn stats(table: &Table) -> Option<Vec<[u32; 5]>> {
    table.0.effects.iter().find_map(|effect| match effect {
        Effect::Store(stats) => Some(stats.rows.iter().map(|row| row.counts).collect()),
        _ => None,
    })
}

fn set_full_respawn(table: &mut Table, host: App) {
    let str_val = Some("full_respawn".into());
    let flag = pb::Flag { flag: "NT_death_penalty".into(), str_val, ..Default::default() };
    table.ask(host, Lobby::CRoomFlagsUpdate(pb::Flags { flags: vec![flag] }));
}

#[test]
fn a_host_who_returns_within_the_grace_time_is_the_host_again() {
    let (mut table, [ann, bob, cat]) = Table::kept(["ann", "bob", "cat"]);
    table.0.disconnect(ann.0);
    let heard = table.heard(bob);
    assert!(heard[0] == "SUserLeftRoom" && heard[2].contains("back in 3 minutes"), "{heard:?}");
    table.walk(cat, &[1.0]);
    assert_eq!(table.heard(bob), ["cat@1x1"]);

    table.0.advance(GRACE - SECOND);
    let ann = table.join("ann").unwrap();
    assert_eq!(table.heard(ann)[..3], ["SRoomCreated", "SJoinRoomSuccess", "SRoomFlagsUpdated"]);
    table.0.advance(DAY);
    assert_eq!(host(&table), "ann");
}

#[test]
fn after_the_grace_time_the_first_player_with_a_game_gets_the_role() {
    let (mut table, [ann, bob, cat]) = Table::kept(["ann", "bob", "cat"]);
    table.ready(bob, false);
    table.0.disconnect(ann.0);
    table.hush(&[bob, cat]);
    table.0.advance(GRACE);
    assert_eq!(table.heard(bob), ["[SYSTEM]: cat is the host now."]);
    assert_eq!(table.heard(cat)[..2], ["SRoomCreated", "SRoomFlagsUpdated"]);
    table.0.advance(10 * SECOND);
    assert_eq!(table.heard(cat), ["SRoomFlagsUpdated"]);

    let ann = table.join("ann").unwrap();
    assert_eq!(shown_to(&mut table, ann), ["ann", "bob", "cat*"]);
    table.end(ann);
    assert_eq!(table.log().last(), Some(&Event::HostChanged("cat".into())));
}

#[test]
fn the_grace_time_counts_only_while_somebody_waits() {
    let (mut table, [ann, bob]) = Table::kept(["ann", "bob"]);
    [ann, bob].iter().for_each(|app| table.0.disconnect(app.0));
    table.0.advance(10 * GRACE);
    table.join("bob").unwrap();
    table.0.advance(GRACE - SECOND);
    assert_eq!(host(&table), "ann");
    table.0.advance(SECOND);
    assert_eq!(host(&table), "bob");
}

#[test]
fn a_host_hands_over_by_name_and_the_new_one_rejoins_for_the_buttons() {
    let (mut table, [ann, bob]) = Table::kept(["ann", "bob"]);
    table.say(ann, "/host nobody");
    assert!(table.heard(ann)[0].contains("Type /host"));
    table.say(ann, "/HOST  @Bob ");
    assert_eq!(table.heard(ann), ["SUserLeftRoom", "[SYSTEM]: ann left.", "SRoomCreateFailed"]);

    table.0.request(bob.0, Request::Leave).unwrap();
    let (ann, bob) = (table.join("ann").unwrap(), table.join("bob").unwrap());
    assert_eq!(shown_to(&mut table, bob), ["ann", "bob*"]);
    assert!(!table.heard(ann).contains(&"SRoomCreated".into()));

    // With the buttons, leaving is meant.
    table.0.request(bob.0, Request::Leave).unwrap();
    assert_eq!(host(&table), "ann");
}

#[test]
fn namesakes_are_told_apart_by_id() {
    let (mut table, [ann, _]) = Table::kept(["ann", "bob"]);
    let (other, name) = (table.0.connect(), "C＋＋".to_owned());
    for (client, id) in [(other, "7"), (table.0.connect(), "8")] {
        let user = User { id: id.into(), name: name.clone(), privileged: false };
        table.0.request(client, Request::Join(user, String::new())).unwrap();
    }
    table.say(ann, "/host c++");
    assert!(table.heard(ann).last().unwrap().ends_with("7, 8."));
    table.say(ann, "/host 7");
    assert!(table.heard(App(other, "7")).contains(&"SRoomCreated".into()));
}

#[test]
fn an_admins_kick_of_the_host_passes_the_role_on() {
    let (mut table, [ann, _]) = Table::kept(["ann", "bob"]);
    table.0.control(Control::Kick { user: "ann".into(), reason: "spam".into() });
    assert_eq!(table.heard(ann).last().unwrap(), "SRoomCreateFailed");
    assert_eq!(host(&table), "bob");
}

#[test]
fn held_seats_are_not_shown_and_give_way_but_the_hosts_does_not() {
    let (mut table, [ann, bob, cat, _]) = Table::kept(["ann", "bob", "cat", "dan"]);
    [ann, bob, cat].iter().for_each(|app| table.0.disconnect(app.0));
    assert_eq!(table.0.room.listing().players(), 1);
    let eve = table.join("eve").unwrap();
    assert_eq!(shown_to(&mut table, eve), ["dan", "eve"]);
    let cat = table.join("cat").unwrap();
    assert_eq!(table.heard(cat).iter().filter(|it| *it == "SUserReadyState").count(), 2);
    assert_eq!(table.join("bob").err(), Some(JoinRefusal::Full.into()));
    assert!(table.join("ann").is_ok());
}

#[test]
fn a_returning_game_loses_the_players_who_left_while_it_was_away() {
    for absence in ["drop", "leave", "restart"] {
        let (mut table, [ann, bob, cat]) = Table::kept(["ann", "bob", "cat"]);
        match absence {
            "leave" => table.0.request(ann.0, Request::Leave).unwrap(),
            _ => table.0.disconnect(ann.0),
        }
        table.0.disconnect(cat.0);
        if absence == "restart" {
            table = Table::restored(&table.store().unwrap());
            table.join(bob.1).unwrap();
        }
        let ann = table.join("ann").unwrap();
        table.hush(&[ann]);
        [true, false, true].into_iter().for_each(|ready| table.ready(ann, ready));
        let changes = table.lobby_actions(ann).into_iter().filter_map(|action| match action {
            Lobby::SUserJoinedRoom(user) => Some(format!("+{}", user.user_id)),
            Lobby::SUserLeftRoom(id) => Some(format!("-{}", id.text)),
            _ => None,
        });
        assert_eq!(changes.collect::<Vec<_>>(), ["+cat", "-cat"]);
    }
}

#[test]
fn a_game_whose_held_seat_was_freed_also_loses_the_players_who_left() {
    let (mut table, [ann, bob, cat]) = Table::kept(["ann", "bob", "cat"]);
    table.0.disconnect(bob.0);
    table.0.disconnect(cat.0);
    for locked in [Some(true), Some(false)] {
        table.ask(ann, Lobby::CRoomUpdate(pb::RoomUpdate { locked, ..Default::default() }));
    }
    let bob = table.join("bob").unwrap();
    table.hush(&[bob]);
    table.ready(bob, true);
    let is_cats_exit = |it: &Lobby| matches!(it, Lobby::SUserLeftRoom(id) if id.text == "cat");
    assert!(table.lobby_actions(bob).iter().any(is_cats_exit));
}

#[test]
fn an_admin_ends_a_run_once() {
    let (mut table, [ann, _]) = Table::kept(["ann", "bob"]);
    assert!(table.0.room.listing().has_run);
    table.log();
    for _ in 0..2 {
        table.0.request(ann.0, Request::EndRun).unwrap();
    }
    assert_eq!(table.log(), [Event::RunEnded(RunEnd::Admin)]);
    assert!(!table.0.room.listing().has_run);
}

#[test]
fn a_leave_just_after_another_gets_the_dialog_that_stops_the_spinner() {
    let (mut table, [_, bob, cat, dan]) = Table::kept(["ann", "bob", "cat", "dan"]);
    let mut gets_dialog = |app: App, wait| {
        table.0.advance(wait);
        table.0.request(app.0, Request::Leave).unwrap();
        table.heard(app).contains(&"SJoinRoomFailed".into())
    };
    let leaves = [(bob, SECOND), (cat, Duration::ZERO), (dan, SECOND)];
    assert_eq!(leaves.map(|(app, wait)| gets_dialog(app, wait)), [false, true, false]);
}

#[test]
fn a_lock_keeps_out_those_who_dropped_before_it_and_not_those_who_drop_after() {
    let (mut table, [ann, bob, cat, _]) = Table::kept(["ann", "bob", "cat", "dan"]);
    table.0.disconnect(cat.0);
    table.ask(ann, Lobby::CRoomUpdate(pb::RoomUpdate { locked: Some(true), ..Default::default() }));
    table.0.disconnect(bob.0);
    assert_eq!(table.join("cat").err(), Some(JoinRefusal::Locked.into()));
    assert!(table.join("bob").is_ok());
}

#[test]
fn a_held_seat_gives_way_to_nobody_who_is_refused() {
    let (mut table, [ann, bob, _, _]) = Table::kept(["ann", "bob", "cat", "dan"]);
    let password = Some("sesame".into());
    table.ask(ann, Lobby::CRoomUpdate(pb::RoomUpdate { password, ..Default::default() }));
    table.0.disconnect(bob.0);
    assert_eq!(table.join("eve").err(), Some(JoinRefusal::Password.into()));
    assert!(table.join("bob").is_ok());
}

#[test]
fn the_hosts_death_ends_the_run_unless_players_respawn() {
    for respawn in [false, true] {
        let (mut table, [ann, bob]) = Table::kept(["ann", "bob"]);
        respawn.then(|| set_full_respawn(&mut table, ann));
        table.act(ann, DEATH, DIED);
        assert_eq!(table.heard(bob).last().unwrap(), "action 30");
        assert_eq!(stats(&table), (!respawn).then(|| vec![[0, 1, 0, 0, 0], [0; 5]]));
    }
}

#[test]
fn a_run_ends_when_everyone_who_is_there_has_won() {
    let (mut table, [ann, bob, cat]) = Table::kept(["ann", "bob", "cat"]);
    table.0.disconnect(cat.0);
    table.act(ann, DEATH, WON);
    table.ready(ann, false);
    table.0.advance(10 * GRACE);
    assert_eq!(stats(&table), None);
    table.act(bob, DEATH, WON);
    assert_eq!(stats(&table), Some(vec![[0, 0, 1, 0, 0], [0, 0, 1, 0, 0], [0; 5]]));
    assert_eq!(table.log().last(), Some(&Event::RunEnded(RunEnd::OthersAway)));
}

#[test]
fn the_bank_stays_for_a_player_who_dropped_before_the_others_won() {
    for away in [SECOND, GRACE - SECOND, GRACE, 2 * GRACE] {
        let (mut table, [ann, bob]) = Table::kept(["ann", "bob"]);
        table.add_gold(bob, 5);
        table.0.disconnect(bob.0);
        table.0.advance(away);
        table.act(ann, DEATH, WON);
        assert_eq!(stats(&table).is_some(), away >= GRACE);
        table.0.advance(GRACE.saturating_sub(away));
        assert_eq!(table.log().last(), Some(&Event::RunEnded(RunEnd::OthersAway)));
        table.start(ann);
        assert_eq!(table.bank(), Goods::of(5, &[]), "away for {away:?}");
    }
}

#[test]
fn the_bank_is_emptied_when_everyone_who_played_has_won() {
    let (mut table, [ann, bob]) = Table::kept(["ann", "bob"]);
    table.add_gold(bob, 5);
    let onlooker = table.join("cat").unwrap();
    table.0.disconnect(onlooker.0);
    table.0.advance(GRACE);
    table.ready(bob, false);
    table.act(ann, DEATH, WON);
    table.ready(bob, true);
    table.act(bob, DEATH, WON);
    assert_eq!(table.log().last(), Some(&Event::RunEnded(RunEnd::AllFinished)));
    table.start(ann);
    assert_eq!(table.bank(), Goods::of(0, &[]));
}

#[test]
fn the_bank_stays_for_an_unfinished_player_who_has_no_seat_also_after_a_restart() {
    let (mut table, [_, bob]) = Table::kept(["ann", "bob"]);
    table.add_gold(bob, 5);
    table.0.request(bob.0, Request::Leave).unwrap();
    let mut table = Table::restored(&table.store().unwrap());
    let ann = table.join("ann").unwrap();
    table.ready(ann, true);
    table.act(ann, DEATH, WON);
    assert_eq!(table.log().last(), Some(&Event::RunEnded(RunEnd::OthersAway)));
    table.start(ann);
    assert_eq!(table.bank(), Goods::of(5, &[]));
}

#[test]
fn a_run_whose_winner_has_gone_can_be_continued_another_day() {
    let (mut table, [ann, bob]) = Table::kept(["ann", "bob"]);
    table.add_gold(bob, 5);
    table.act(ann, DEATH, WON);
    [ann, bob].iter().for_each(|app| table.0.disconnect(app.0));
    table.0.advance(DAY / 2);
    assert_eq!((table.bank(), stats(&table)), (Goods::of(5, &[]), None));

    // The winner may be the first to come back.
    table.join("ann").unwrap();
    table.0.advance(GRACE - SECOND);
    table.join("bob").unwrap();
    assert_eq!((table.bank(), stats(&table)), (Goods::of(5, &[]), None));
}

#[test]
fn a_winner_whose_game_is_still_open_stays_a_winner_through_a_start_run() {
    let (mut table, [ann, bob]) = Table::kept(["ann", "bob"]);
    table.act(bob, DEATH, WON);
    table.start(ann);
    table.act(ann, DEATH, WON);
    assert_eq!(table.log().last(), Some(&Event::RunEnded(RunEnd::AllFinished)));
}

#[test]
fn a_winner_with_a_new_game_plays_again_only_when_the_host_says_so() {
    let (mut table, [ann, bob]) = Table::kept(["ann", "bob"]);
    table.act(bob, DEATH, WON);
    table.ready(bob, true);
    assert!(table.heard(bob).last().unwrap().contains("You have finished"));
    table.start(ann);
    table.act(ann, DEATH, WON);
    assert_eq!(stats(&table), None);
}

#[test]
fn entering_another_room_does_not_give_up_a_held_seat() {
    let (mut table, [ann]) = Table::kept(["ann"]);
    table.0.disconnect(ann.0);
    let again = table.0.connect();
    table.0.request(again, Request::TakeOver("ann".into())).unwrap();
    table.0.request(again, Request::Leave).unwrap_err();
    assert_eq!(host(&table), "ann");
}

#[test]
fn the_last_player_who_has_not_won_has_the_grace_time_to_come_back() {
    let (mut table, [ann, bob]) = Table::kept(["ann", "bob"]);
    table.act(ann, DEATH, WON);
    table.0.disconnect(bob.0);
    table.0.advance(GRACE - SECOND);
    let bob = table.join("bob").unwrap();
    table.ready(bob, true);
    table.0.advance(GRACE);
    table.0.disconnect(bob.0);
    assert_eq!(stats(&table), None);
    table.0.advance(GRACE);
    assert!(stats(&table).is_some());
}

#[test]
fn a_restored_room_has_its_options_bans_roles_and_statistics() {
    let (mut table, [ann, bob, _, _]) = Table::kept(["ann", "bob", "cat", "dan"]);
    set_full_respawn(&mut table, ann);
    let (password, locked) = (Some("sesame".into()), Some(true));
    table.ask(ann, Lobby::CRoomUpdate(pb::RoomUpdate { password, locked, ..Default::default() }));
    table.ask(ann, Lobby::CBanUser(pb::Text { text: "dan".into() }));
    table.act(bob, DEATH, WON);
    table.say(ann, "/host cat");
    let mut listing = table.0.room.listing();
    listing.members.iter_mut().for_each(|member| member.present = false);

    let mut table = Table::restored(&table.store().unwrap());
    assert_eq!(table.0.room.listing(), listing);
    assert_eq!(table.join("dan").err(), Some(JoinRefusal::Banned.into()));
    let [ann, cat] = ["ann", "cat"].map(|id| table.join(id).unwrap());
    assert_eq!(shown_to(&mut table, cat), ["ann", "cat*"]);
    table.act(ann, DEATH, DIED);
    assert_eq!(stats(&table), None);
    table.act(cat, DEATH, WON);
    assert_eq!(stats(&table).unwrap()[..3], [[0, 1, 0, 0, 0], [0, 0, 1, 0, 0], [0, 0, 1, 0, 0]]);
}

#[test]
fn an_empty_room_lasts_ten_minutes_or_with_a_run_as_long_as_it_is_kept() {
    for (has_run, lasts) in [(false, 600 * SECOND), (true, DAY)] {
        let (mut table, [ann]) = Table::with(KEPT, ["ann"]);
        has_run.then(|| table.start(ann));
        table.0.disconnect(ann.0);
        table.0.advance(lasts / 2);
        table.0.control(Control::Shutdown);

        let mut table = Table::restored(&table.store().unwrap());
        table.0.advance(lasts / 2 - SECOND);
        assert!(!table.0.room.is_finished());
        table.0.advance(SECOND);
        assert!(table.0.effects.iter().any(|effect| matches!(effect, Effect::DeleteSave)));
        assert_eq!(table.log().last(), Some(&Event::Closed(RoomEnd::Expired)));
    }
}

#[test]
fn the_hosts_deletion_takes_the_save_with_it_and_tells_the_others_why() {
    let (mut table, [ann, bob]) = Table::kept(["ann", "bob"]);
    table.ask(ann, Lobby::CRoomDelete(pb::Text::default()));
    assert_eq!(table.heard(ann), ["SRoomDeleted"]);
    assert_eq!(table.heard(bob), ["SRoomDeleted", "SJoinRoomFailed"]);
    assert_eq!(table.take_save(), None);
    assert!(table.0.effects.iter().any(|effect| matches!(effect, Effect::DeleteSave)));
}

#[test]
fn a_drain_waits_for_no_empty_room_and_deletes_none() {
    let (mut table, [ann]) = Table::kept(["ann"]);
    table.0.control(Control::Drain(Drain { grace: DAY, drop_dead: DAY, notify_interval: DAY }));
    assert!(!table.0.room.is_finished());
    table.0.disconnect(ann.0);
    assert!(table.0.room.is_finished() && table.take_save().is_some());
    assert!(!table.0.effects.iter().any(|effect| matches!(effect, Effect::DeleteSave)));
}
