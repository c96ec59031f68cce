//! Only movement passes other messages, and never a barrier.

use proptest::prelude::*;
use thinwire_rooms::Class::{Lazy, Paced, Prompt};

use crate::harness::{Party, ms, seeded};

#[test]
fn movement_merges_up_to_a_barrier_and_not_across_it() {
    let (mut party, [ann, bob, cat]) = Party::of();
    party.warm_up(ann, bob);
    party.stand(ann, "a1", 0.0);
    party.say(ann, Lazy, "health");
    party.stand(ann, "a2", 0.0);
    party.barrier(cat, "cat joined");
    party.say(cat, Prompt, "hello");
    party.stand(cat, "c1", 0.0);
    party.stand(ann, "a3", 0.0);
    party.barrier(cat, "cat left");
    assert_eq!(
        party.settled(bob),
        ["a1;a2;", "health", "cat joined", "c1;a3;", "hello", "cat left"]
    );
    assert_eq!(party.0.stats(bob).writes, 1);
}

#[test]
fn movement_never_lands_inside_a_message_that_takes_several_writes() {
    let (mut party, [ann, bob]) = Party::of();
    let bank = "b".repeat(300_000);
    party.0.set_window(bob, 100_000);
    party.say(ann, Prompt, &bank);
    party.stand(ann, "a1", 0.0);
    party.0.set_window(bob, usize::MAX);
    assert_eq!(party.settled(bob), [bank.as_str(), "a1;"]);
}

#[derive(Debug, Clone)]
enum Step {
    Say(usize, usize),
    Barrier,
    Move(usize),
    Wait(u64),
    Window(usize),
}

fn steps(stalls: bool) -> impl Strategy<Value = Vec<Step>> {
    let size = prop_oneof![9 => 0..20_usize, 1 => 60_000..140_000_usize];
    let step = prop_oneof![
        4 => (0..3_usize, size).prop_map(|(class, size)| Step::Say(class, size)),
        2 => Just(Step::Barrier),
        8 => (0..3_usize).prop_map(Step::Move),
        3 => (0..80_u64).prop_map(Step::Wait),
        u32::from(stalls) * 3 => prop_oneof![0..30_usize, 0..99_000_usize].prop_map(Step::Window),
    ];
    prop::collection::vec(step, 0..60)
}

/// Plays the steps, each named by its index, and returns the indices as they arrived.
fn play(steps: &[Step]) -> Vec<usize> {
    let (mut party, clients) = Party::of::<4>();
    let receiver = clients[3];
    for (index, step) in steps.iter().enumerate() {
        match *step {
            Step::Say(class, size) => {
                let text = format!("{index}{};", " ".repeat(size));
                party.say(clients[0], [Prompt, Paced, Lazy][class], &text);
            }
            Step::Barrier => party.barrier(clients[0], &format!("{index};")),
            Step::Move(sender) => party.stand(clients[sender], &index.to_string(), 0.0),
            Step::Wait(time) => party.0.advance(ms(time)),
            Step::Window(bytes) => party.0.set_window(receiver, bytes),
        }
    }
    party.0.set_window(receiver, usize::MAX);
    let stream = party.settled(receiver).concat();
    stream.split_terminator(';').map(|index| index.trim_end().parse().unwrap()).collect()
}

/// Checks the order, and that all arrived but movement that a later batch may have replaced.
fn check(steps: &[Step], arrived: &[usize], may_replace: bool) {
    for (place, &earlier) in arrived.iter().enumerate() {
        for &later in arrived[place + 1..].iter().filter(|later| **later <= earlier) {
            let may_pass = match (&steps[earlier], &steps[later]) {
                (Step::Move(one), Step::Move(other)) => one != other,
                (Step::Move(_), Step::Say(..)) => true,
                _ => false,
            };
            let barrier = steps[later..earlier].iter().any(|step| matches!(step, Step::Barrier));
            assert!(may_pass && !barrier, "step {earlier} passed step {later}");
        }
    }
    for (index, step) in steps.iter().enumerate().filter(|(index, _)| !arrived.contains(index)) {
        let excused = match step {
            Step::Move(sender) => {
                let is_newer = |step: &Step| matches!(step, Step::Move(same) if same == sender);
                may_replace && steps[index + 1..].iter().any(is_newer)
            }
            Step::Wait(_) | Step::Window(_) => true,
            Step::Say(..) | Step::Barrier => false,
        };
        assert!(excused, "step {index} was lost");
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_reader_that_keeps_up_gets_everything_in_order(steps in steps(false)) {
        check(&steps, &play(&steps), false);
    }

    #[test]
    fn a_slow_reader_loses_only_stale_movement(steps in steps(true)) {
        check(&steps, &play(&steps), true);
    }
}
