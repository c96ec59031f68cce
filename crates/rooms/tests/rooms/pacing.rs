//! When a write happens, and what shares it.

use thinwire_rooms::Class::{Lazy, Paced, Prompt};
use thinwire_rooms::Message;

use crate::harness::{Party, Request, ms};

#[test]
fn a_quiet_room_sends_every_class_at_once() {
    let (mut party, [ann, bob]) = Party::of();
    for class in [Prompt, Paced, Lazy] {
        party.say(ann, class, "hello");
        assert_eq!(party.heard(bob), ["hello"]);
        party.0.advance(ms(250));
    }
    party.stand(ann, "a1", 0.0);
    assert_eq!(party.heard(bob), ["a1;"]);
}

#[test]
fn each_class_waits_its_time_from_the_last_write() {
    for (class, wait) in [(Prompt, 4), (Paced, 50), (Lazy, 250)] {
        let (mut party, [ann, bob]) = Party::of();
        party.warm_up(ann, bob);
        party.0.advance(ms(2));
        party.say(ann, class, "hello");
        party.0.advance(ms(wait - 3));
        assert!(party.heard(bob).is_empty(), "{class:?}");
        party.0.advance(ms(1));
        assert_eq!(party.heard(bob), ["hello"], "{class:?}");
        assert_eq!(party.0.stats(bob).waited, ms(wait - 2));
    }
}

#[test]
fn a_batch_in_view_is_paced_and_a_position_is_lazy() {
    for (x, wait, entry) in [(0.0, 50, "a1;"), (5000.0, 250, "(a1);")] {
        let (mut party, [ann, bob]) = Party::of();
        party.stand(bob, "b1", 0.0);
        party.warm_up(ann, bob);
        party.stand(ann, "a1", x);
        party.0.advance(ms(wait - 1));
        assert!(party.heard(bob).is_empty());
        party.0.advance(ms(1));
        assert_eq!(party.heard(bob), [entry]);
    }
}

#[test]
fn a_prompt_message_takes_all_that_waits_along_in_one_write() {
    let (mut party, [ann, bob, cat]) = Party::of();
    party.warm_up(ann, bob);
    party.say(ann, Lazy, "health");
    party.stand(ann, "a1", 0.0);
    party.say(cat, Paced, "pickup");
    party.stand(cat, "c1", 0.0);
    party.say(ann, Prompt, "chat");
    party.0.advance(ms(4));
    assert_eq!(party.heard(bob), ["a1;c1;", "health", "pickup", "chat"]);
    let stats = party.0.stats(bob);
    assert_eq!((stats.writes, stats.items), (1, 5));
}

#[test]
fn a_crowd_costs_each_member_twenty_writes_a_second() {
    let (mut party, clients) = Party::of::<50>();
    party.warm_up(clients[1], clients[0]);
    for client in clients.iter().cycle().take(100) {
        party.stand(*client, "m", 0.0);
        party.0.advance(ms(10));
    }
    assert_eq!(party.0.stats(clients[0]).writes, 20);
    assert_eq!(party.heard(clients[0]).concat(), "m;".repeat(98));
}

#[test]
fn a_timed_message_says_how_long_it_was_held() {
    let (mut party, [ann, bob]) = Party::of();
    party.warm_up(ann, bob);
    party.0.advance(ms(100));
    party.0.request(ann, Request::Say(Message::binary(Lazy, "pong").timed()));
    assert_eq!(party.settled(bob), ["pong 150"]);
}

#[test]
fn an_idle_room_has_no_deadline() {
    let (mut party, [ann, bob]) = Party::of();
    party.warm_up(ann, bob);
    party.say(ann, Lazy, "health");
    assert!(party.0.deadline().is_some());
    party.settled(bob);
    assert_eq!(party.0.deadline(), None);
}
