//! What a room sends to clients that have agreed to compression. They inflate it with another
//! library than the one that deflates it.

use std::collections::HashMap;

use flate2::{Decompress, FlushDecompress};
use proptest::collection::vec;
use proptest::prelude::*;
use thinwire_rooms::websocket::{FLUSH_MARKER, deflate, negotiate};
use thinwire_rooms::{Class, ClientId, Compression, Message};

use crate::harness::{Party, Request, ms, seeded};

const FULL: Option<Compression> = Some(Compression::FULL);

fn agreed(parameter: &str) -> Option<Compression> {
    Some(negotiate(&format!("permessage-deflate; {parameter}")).unwrap().0)
}

/// Text that shrinks by little on its own, and to almost nothing after a copy of itself.
pub fn noise(seed: usize, length: usize) -> String {
    let mut state = seed as u64 + 1;
    let mut next = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        char::from(b'@' + (state >> 58) as u8 % 63)
    };
    (0..length).map(|_| next()).collect()
}

/// A message as a client read it, and its compressed form if it had one.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Heard {
    text: String,
    deflated: Option<Vec<u8>>,
}

impl Heard {
    fn wire_bytes(&self) -> usize {
        self.deflated.as_ref().map_or(self.text.len(), Vec::len)
    }
}

struct Crowd {
    party: Party,
    inflaters: HashMap<ClientId, (Compression, Decompress)>,
}

impl Crowd {
    fn of(size: usize) -> (Self, Vec<ClientId>) {
        let mut crowd = Self { party: Party::of::<0>().0, inflaters: HashMap::new() };
        let clients = (0..size).map(|_| crowd.join(FULL)).collect();
        (crowd, clients)
    }

    fn join(&mut self, compression: Option<Compression>) -> ClientId {
        let client = self.party.0.connect_with(compression);
        self.party.0.request(client, Request::Join);
        self.inflaters.extend(compression.map(|it| (client, (it, Decompress::new(false)))));
        client
    }

    fn heard(&mut self, client: ClientId) -> Vec<Heard> {
        let frames = self.party.0.received_frames(client);
        let read = |(is_compressed, payload): (bool, Vec<u8>)| {
            if !is_compressed {
                return Heard { text: String::from_utf8(payload).unwrap(), deflated: None };
            }
            let (agreed, inflater) = self.inflaters.get_mut(&client).expect("it has agreed");
            if *agreed != Compression::FULL {
                inflater.reset(false);
            }
            let (input, mut text) = ([&payload, &FLUSH_MARKER[..]].concat(), Vec::new());
            text.reserve(1 << 17);
            inflater.decompress_vec(&input, &mut text, FlushDecompress::Sync).unwrap();
            assert!(agreed.window_bytes == 32 << 10 || text.len() <= agreed.window_bytes);
            Heard { text: String::from_utf8(text).unwrap(), deflated: Some(payload) }
        };
        frames.into_iter().map(read).collect()
    }

    /// Sends a batch, and returns the one message that each of these then has.
    fn round(&mut self, from: ClientId, name: &str, x: f64, to: &[ClientId]) -> Vec<Heard> {
        self.party.stand(from, name, x);
        self.party.0.advance(ms(250));
        let one = |client: &ClientId| {
            let [heard] = self.heard(*client).try_into().unwrap();
            assert_eq!(heard.text, format!("{name};"));
            heard
        };
        to.iter().map(one).collect()
    }
}

#[test]
fn a_crowd_gets_the_same_bytes_with_its_history_and_so_does_the_sender() {
    let (mut crowd, all) = Crowd::of(20);
    let first = crowd.round(all[0], &noise(0, 300), 0.0, &all);
    let second = crowd.round(all[1], &noise(0, 300), 0.0, &all);
    assert!(first.iter().all(|heard| *heard == first[0] && heard.wire_bytes() > 200));
    assert!(second.iter().all(|heard| *heard == second[0] && heard.wire_bytes() < 20));
}

#[test]
fn a_small_room_echoes_nothing() {
    let (mut crowd, all) = Crowd::of(15);
    crowd.round(all[0], &noise(0, 300), 0.0, &all[1..]);
    assert_eq!(crowd.heard(all[0]), []);
}

#[test]
fn a_client_without_compression_gets_plain_messages_and_no_echo() {
    let (mut crowd, mut all) = Crowd::of(20);
    let plain = crowd.join(None);
    crowd.round(plain, &noise(0, 300), 0.0, &all);
    assert_eq!(crowd.heard(plain), []);
    all.push(plain);
    let heard = crowd.round(all[0], &noise(0, 300), 0.0, &all);
    assert!(heard[0].wire_bytes() < 20);
    assert_eq!(heard[20].deflated, None);
}

#[test]
fn a_joiner_starts_afresh_in_a_used_slot_and_the_others_keep_their_history() {
    let (mut crowd, mut all) = Crowd::of(20);
    crowd.round(all[0], &noise(0, 300), 0.0, &all);
    crowd.party.0.disconnect(all[19]);
    all[19] = crowd.join(FULL);
    let heard = crowd.round(all[0], &noise(0, 300), 0.0, &all);
    assert!(heard[0].wire_bytes() < 20 && heard[19].wire_bytes() > 200);

    // Once it has a whole dictionary in common with them, it gets the same bytes.
    for seed in 1..40 {
        crowd.round(all[0], &noise(seed, 300), 0.0, &all);
    }
    let heard = crowd.round(all[0], &noise(20, 300), 0.0, &all);
    assert!(heard[19] == heard[0] && heard[0].wire_bytes() < 20);
}

#[test]
fn each_group_has_a_history_of_its_own() {
    let (mut crowd, all) = Crowd::of(18);
    let groups =
        || all.chunks(6).enumerate().map(|(index, group)| (index, index as f64 * 5e3, group));
    for (_, x, group) in groups() {
        group.iter().for_each(|client| crowd.party.stand(*client, "", x));
    }
    let mut sizes = Vec::new();
    for (index, x, group) in groups().chain(groups()) {
        crowd.party.0.advance(ms(250));
        all.iter().for_each(|client| drop(crowd.heard(*client)));
        crowd.party.0.request(group[0], Request::Move(noise(index, 300), x, x));
        crowd.party.0.advance(ms(250));
        sizes.push(crowd.heard(group[1])[0].wire_bytes());
    }
    assert!(sizes[..3].iter().all(|size| *size > 200), "{sizes:?}");
    assert!(sizes[3..].iter().all(|size| *size < 20), "{sizes:?}");
}

#[test]
fn a_client_with_no_context_or_a_small_window_gets_each_message_on_its_own() {
    let (mut crowd, mut all) = Crowd::of(20);
    all.extend(
        ["server_no_context_takeover", "server_max_window_bits=9"].map(|it| crowd.join(agreed(it))),
    );
    crowd.round(all[0], &noise(0, 300), 0.0, &all);
    let heard = crowd.round(all[0], &noise(0, 300), 0.0, &all);
    assert!(heard[0].wire_bytes() < 20);
    assert!(heard[20..].iter().all(|heard| heard.deflated.is_some() && heard.wire_bytes() > 200));

    let heard = crowd.round(all[0], &noise(1, 300).repeat(2), 0.0, &all);
    assert!(heard[20].deflated.is_some() && heard[21].deflated.is_none());
}

#[test]
fn a_slow_reader_finishes_its_frame_gets_the_newest_batch_plain_and_then_rejoins() {
    let (mut crowd, all) = Crowd::of(20);
    let (slow, others) = (all[19], &all[..19]);
    crowd.party.0.set_window(slow, 10);
    for seed in 0..4 {
        crowd.round(all[0], &noise(seed, 300), 0.0, others);
    }
    crowd.party.0.set_window(slow, usize::MAX);
    let [begun, newest] = crowd.heard(slow).try_into().unwrap();
    assert!(begun.text == noise(0, 300) + ";" && begun.deflated.is_some());
    assert_eq!(newest, Heard { text: noise(3, 300) + ";", deflated: None });

    let heard = crowd.round(all[0], &noise(2, 300), 0.0, &all);
    assert!(heard[0].wire_bytes() < 20 && heard[19].wire_bytes() > 200);
}

#[test]
fn receivers_whose_writes_have_drifted_apart_are_brought_together_again() {
    let (mut crowd, all) = Crowd::of(20);
    for step in 0..40 {
        crowd.party.stand(all[step % 20], &noise(step, 100), 0.0);
        if step == 7 {
            crowd.party.say(all[0], Class::Prompt, "to all but its sender");
        }
        crowd.party.0.advance(ms(10));
    }
    assert_eq!(crowd.heard(all[0]).last().unwrap().text, crowd.heard(all[1]).last().unwrap().text);
}

#[test]
fn the_history_is_bounded_by_the_members_and_freed_when_idle() {
    let (mut crowd, all) = Crowd::of(4);
    for seed in 0..30 {
        crowd.round(all[0], &noise(seed, 500).repeat(2), 0.0, &all[1..]);
        assert!((1000..=4 * 2048).contains(&crowd.party.0.history_bytes()));
    }
    crowd.party.0.advance(ms(10_000));
    assert_eq!((crowd.party.0.history_bytes(), crowd.party.0.deadline()), (0, None));
    crowd.round(all[0], &noise(29, 500).repeat(2), 0.0, &all[1..]);
}

#[test]
fn what_is_beyond_a_rooms_allowance_or_one_write_goes_plain() {
    let (mut crowd, all) = Crowd::of(2);
    let mut is_compressed = |length: usize, pause_ms| {
        let text = "x".repeat(length);
        crowd.party.say(all[0], Class::Prompt, &text);
        crowd.party.0.advance(ms(pause_ms));
        let [heard] = crowd.heard(all[1]).try_into().unwrap();
        assert_eq!(heard.text, text);
        heard.deflated.is_some()
    };
    assert!(!is_compressed(70_000, 5));
    assert_eq!(
        [5, 5, 2000, 5].map(|pause| is_compressed(50_000, pause)),
        [true, true, false, true]
    );
}

#[test]
fn a_long_message_gets_the_fastest_level_even_in_a_crowd() {
    for (length, level) in [(8192, 6), (8194, 1)] {
        let (mut crowd, all) = Crowd::of(20);
        let text = noise(0, length / 2).repeat(2);
        crowd.party.say(all[0], Class::Prompt, &text);
        crowd.party.0.advance(ms(250));
        assert!(crowd.heard(all[1])[0].deflated == Some(deflate(level, &[], text.as_bytes())));
    }
}

#[derive(Debug, Clone)]
enum Step {
    Move { seed: usize, place: u8 },
    Say { seed: usize, length: usize, is_barrier: bool },
    Window(usize),
    Rejoin(u8),
    Wait(u64),
}

fn step() -> impl Strategy<Value = Step> {
    let length = prop::sample::select(&[10_usize, 100, 100, 900, 900, 70_000]);
    prop_oneof![
        8 => (0..6_usize, prop::sample::select(&[0_u8, 0, 0, 0, 1, 2]))
            .prop_map(|(seed, place)| Step::Move { seed, place }),
        2 => (0..6_usize, length, any::<bool>())
            .prop_map(|(seed, length, is_barrier)| Step::Say { seed, length, is_barrier }),
        2 => prop::sample::select(&[0, 7, 150, usize::MAX, usize::MAX]).prop_map(Step::Window),
        1 => (0..6_u8).prop_map(Step::Rejoin),
        5 => (1..120_u64).prop_map(Step::Wait),
    ]
}

proptest! {
    #![proptest_config(seeded(40))]

    /// The texts repeat, so a reference into the wrong history would fail or give another text.
    /// Each batch ends in its own number, which tells what it must be and where it may come.
    #[test]
    fn every_client_inflates_just_what_was_sent(steps in vec((0..20_usize, step()), 50..150)) {
        let (mut crowd, mut all) = Crowd::of(20);
        let mut said = vec![Vec::new(); 20];
        let mut batches = Vec::new();
        for (who, step) in steps {
            match step {
                Step::Move { seed, place } => {
                    let batch = format!("{}#{}", noise(seed, 200), batches.len());
                    crowd.party.stand(all[who], &batch, f64::from(place) * 500.0);
                    batches.push((all[who], batch));
                }
                Step::Say { seed, length, is_barrier } => {
                    let text = format!("!{}", noise(seed, length));
                    (0..20).filter(|other| *other != who).for_each(|other| said[other].push(text.clone()));
                    let message = Message { is_barrier, ..Message::text(Class::Paced, text) };
                    crowd.party.0.request(all[who], Request::Say(message));
                }
                Step::Window(bytes) => crowd.party.0.set_window(all[who], bytes),
                Step::Rejoin(kind) => {
                    crowd.party.0.disconnect(all[who]);
                    all[who] = crowd.join(match kind {
                        0 => None,
                        1 => agreed("server_no_context_takeover"),
                        2 => agreed("server_max_window_bits=8"),
                        _ => FULL,
                    });
                    said[who].clear();
                }
                Step::Wait(time) => crowd.party.0.advance(ms(time)),
            }
        }
        all.iter().for_each(|client| crowd.party.0.set_window(*client, usize::MAX));
        crowd.party.0.advance(ms(250));
        let mut compressed = 0;
        for (client, said) in all.iter().zip(said) {
            let heard = crowd.heard(*client);
            compressed += heard.iter().filter(|heard| heard.deflated.is_some()).count();
            let (texts, moves): (Vec<_>, Vec<_>) =
                heard.into_iter().map(|heard| heard.text).partition(|text| text.starts_with('!'));
            prop_assert!(texts == said);
            let mut latest = HashMap::new();
            for entry in moves.iter().flat_map(|text| text.split_terminator(';')) {
                let entry = entry.trim_matches(['(', ')']);
                let number: usize = entry.rsplit_once('#').unwrap().1.parse().unwrap();
                let (sender, batch) = &batches[number];
                prop_assert_eq!(entry, batch);
                prop_assert!(latest.insert(sender, number) <= Some(number));
            }
        }
        prop_assert!(compressed > 0);
    }
}
