//! The bank of a kept room.

use std::time::Duration;

use thinwire_noita::Report;
use thinwire_rooms::Control;

use crate::game::{Game, Goods};
use crate::harness::{DEATH, Table};

const HOST_ITEM_BANK: u32 = 7;

#[test]
fn of_two_takers_only_the_first_gets_the_last_gold_or_an_item() {
    let (mut table, apps @ [ann, bob, cat]) = Table::kept(["ann", "bob", "cat"]);
    table.add_gold(ann, 100);
    table.add_items(ann, 2, &["wand"], 0);
    for taker in [bob, cat] {
        table.take_gold(taker, 100);
        table.take_item(taker, "wand");
    }
    table.store();
    let games = apps.map(|app| {
        let mut game = Game::default();
        assert!(!game.read(&mut table, app).iter().any(|it| [16, 20].contains(it)), "forwarded");
        assert_eq!(game.bank, Goods::default());
        (game.pocket, game.failed_takes)
    });
    let nothing = Goods::default;
    assert_eq!(games, [(nothing(), 0), (Goods::of(100, &["wand"]), 0), (nothing(), 2)]);
}

#[test]
fn a_take_is_answered_only_once_a_save_without_it_is_stored() {
    let (mut table, [ann]) = Table::kept(["ann"]);
    let mut game = Game::default();
    table.add_items(ann, 1, &["spell"], 0);
    let with_spell = table.take_save().unwrap();
    table.take_item(ann, "spell");
    table.0.report(Report::Saved);
    game.read(&mut table, ann);
    assert_eq!(game.pocket, Goods::default());
    assert_eq!(Table::restored(&with_spell).bank(), Goods::of(0, &["spell"]));

    let without = table.store().unwrap();
    game.read(&mut table, ann);
    assert_eq!(game.pocket, Goods::of(0, &["spell"]));
    assert_eq!(Table::restored(&without).bank(), Goods::default());
}

#[test]
fn what_a_player_asked_for_stays_in_the_bank_if_they_or_the_server_go_first() {
    for server_stops in [false, true] {
        let (mut table, [ann, bob]) = Table::kept(["ann", "bob"]);
        table.add_gold(ann, 7);
        table.store();
        table.take_gold(bob, 7);
        match server_stops {
            true => table.0.control(Control::Shutdown),
            false => table.0.disconnect(bob.0),
        }
        assert_eq!(Table::restored(&table.store().unwrap()).bank(), Goods::of(7, &[]));
    }
}

#[test]
fn takes_fail_while_too_many_wait_for_the_store() {
    let (mut table, [ann]) = Table::kept(["ann"]);
    let mut game = Game::default();
    table.add_gold(ann, 2000);
    (0..1030).for_each(|_| table.take_gold(ann, 1));
    table.store();
    game.read(&mut table, ann);
    assert_eq!((game.pocket.gold, game.bank.gold, game.failed_takes), (1024, 976, 6));
}

#[test]
fn deposits_go_back_while_the_store_does_not_answer() {
    let (mut table, [ann]) = Table::kept(["ann"]);
    let mut game = Game::default();
    table.add_gold(ann, 1);
    table.0.advance(Duration::from_secs(3));
    table.add_gold(ann, 20);
    table.store();
    table.add_gold(ann, 300);
    game.read(&mut table, ann);
    assert_eq!((game.bank.gold, game.pocket.gold), (301, 20));
}

#[test]
fn a_late_joiner_hears_nothing_of_the_bank_until_ready_and_then_gets_it_in_pieces() {
    let (mut table, [ann]) = Table::kept(["ann"]);
    let (late, mut game) = (table.join("late").unwrap(), Game::default());
    let ids: Vec<_> = (0..50).map(|number| format!("spell {number}")).collect();
    table.add_items(ann, 1, &ids, 0);
    table.add_items(ann, 2, &["wand 1", "wand 2"], 10_000);
    table.add_gold(ann, 5);
    table.take_item(late, "wand 1");
    assert_eq!((game.read(&mut table, late), game.failed_takes), (vec![10], 1));

    table.ready(late, true);
    let received = table.received(late);
    assert_eq!(game.apply_all(&received, "late"), [8, 18, 18, 18, 18, 18]);
    assert_eq!((game.bank.gold, game.bank.items.len(), game.largest_list), (5, 52, 20));
    assert_eq!(crate::harness::describe(received.last().unwrap()), "SHostStart");
}

#[test]
fn a_deposit_beyond_the_limit_goes_back_to_its_sender_alone() {
    let (mut table, [ann, bob]) = Table::kept(["ann", "bob"]);
    table.add_items(ann, 3, &["fits", "too much"], 40_000);
    table.add_items(ann, 3, &["small", "fits"], 0);
    table.add_gold(ann, u32::MAX);
    table.add_gold(ann, 9);
    let (mut sender, mut other) = <(Game, Game)>::default();
    sender.read(&mut table, ann);
    other.read(&mut table, bob);
    assert_eq!(sender.pocket, Goods::of(9, &["too much"]));
    let bank = Goods::of(u32::MAX.into(), &["fits", "small"]);
    assert_eq!([&sender.bank, &other.bank, &table.bank()], [&bank; 3]);

    table.take_item(bob, "fits");
    table.store();
    table.add_items(ann, 3, &["now it fits"], 40_000);
    assert!(table.bank().items.contains("now it fits"));
}

#[test]
fn a_second_start_and_the_hosts_own_copy_change_nothing() {
    let (mut table, [ann, bob]) = Table::kept(["ann", "bob"]);
    table.add_gold(bob, 3);
    table.add_items(bob, 4, &["tablet"], 0);
    table.start(ann);
    table.act(ann, HOST_ITEM_BANK, &[0x20, 99]);
    let mut game = Game::default();
    game.read(&mut table, bob);
    assert_eq!([game.bank, table.bank()], [Goods::of(3, &["tablet"]), Goods::of(3, &["tablet"])]);
}

#[test]
fn the_bank_outlasts_the_command_that_ends_a_run_but_not_a_death() {
    let (mut table, [ann]) = Table::kept(["ann"]);
    let mut game = Game::default();
    table.add_gold(ann, 3);
    table.say(ann, "/endrun");
    table.add_gold(ann, 40);
    table.start(ann);
    game.read(&mut table, ann);
    assert_eq!((game.bank.gold, game.pocket.gold), (3, 40));

    table.act(ann, DEATH, &[8, 0]);
    table.start(ann);
    assert_eq!(table.bank(), Goods::default());
}
