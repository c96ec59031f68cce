//! Who gets a whole batch, and who a position.

use crate::harness::{Party, Request, VIEW};

#[test]
fn a_receiver_with_no_position_sees_everyone() {
    let (mut party, [ann, bob]) = Party::of();
    party.stand(ann, "a1", 1e6);
    assert_eq!(party.settled(bob), ["a1;"]);
    assert!(party.heard(ann).is_empty());
}

#[test]
fn batches_are_whole_within_the_view_and_its_margin() {
    let (mut party, [ann, bob]) = Party::of();
    party.stand(bob, "b1", 0.0);
    party.stand(ann, "a1", -VIEW);
    party.stand(ann, "a2", 1.5 * VIEW);
    party.stand(ann, "a3", 1.5 * VIEW + 1.0);
    assert_eq!(party.settled(bob).concat(), "a1;a2;(a3);");
}

#[test]
fn a_teleport_in_mid_batch_brings_the_latest_batch_of_those_now_in_view() {
    let (mut party, [ann, bob, cat]) = Party::of();
    party.stand(bob, "b1", 0.0);
    party.stand(ann, "a1", 9000.0);
    party.stand(ann, "a2", 9000.0);
    party.stand(cat, "c1", -9000.0);
    assert_eq!(party.settled(bob).concat(), "(a1);(a2);(c1);");

    party.travel(bob, "b2", 0.0, 9000.0);
    assert_eq!(party.settled(bob), ["a2;"]);
    party.stand(bob, "b3", 9000.0);
    party.stand(ann, "a3", 9000.0);
    assert_eq!(party.settled(bob), ["a3;"], "what was made up for is not sent again");
}

#[test]
fn a_leave_forgets_the_leavers_batch() {
    let (mut party, [ann, bob]) = Party::of();
    party.stand(bob, "b1", 0.0);
    party.stand(ann, "a1", 9000.0);
    party.settled(bob);
    party.0.disconnect(ann);
    party.stand(bob, "b2", 9000.0);
    assert!(party.settled(bob).is_empty());
}

#[test]
fn the_next_holder_of_a_slot_inherits_neither_its_place_nor_its_debts() {
    let (mut party, [ann, bob]) = Party::of();
    party.stand(bob, "b1", 0.0);
    party.stand(ann, "a1", 9000.0);
    party.0.disconnect(bob);
    let cat = party.join();
    party.stand(cat, "c1", 9000.0);
    assert!(party.settled(cat).is_empty());

    party.0.disconnect(cat);
    let dan = party.join();
    party.stand(ann, "a2", -9000.0);
    assert_eq!(party.settled(dan), ["a2;"]);
}

#[test]
fn a_joiner_can_be_given_the_latest_batch_of_everyone() {
    let (mut party, [ann, bob]) = Party::of();
    party.stand(ann, "a1", 0.0);
    party.stand(ann, "a2", 0.0);
    party.stand(bob, "b1", 9000.0);
    let cat = party.join();
    party.0.request(cat, Request::CatchUp);
    assert_eq!(party.settled(cat), ["a2;b1;"]);
}
