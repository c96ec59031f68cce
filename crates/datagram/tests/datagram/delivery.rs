//! Every message arrives once, in order and soon, whatever becomes of the datagrams.

use std::time::Duration;

use thinwire_datagram::{Datagram, MAX_DATAGRAM_BYTES, Mode};

use crate::harness::{DELAY, Harness, WAYS, ms};
use crate::pair::{Udp, Way};

#[test]
fn every_message_arrives_once_and_in_order_on_every_seed() {
    for seed in 0..300 {
        let mode = if seed % 2 == 0 { Mode::OnLoss } else { Mode::Always };
        let mut it = Harness::new(mode, 0.0, seed);
        for _ in 0..400 {
            let way = WAYS[it.random.below(2) as usize];
            let mut pick =
                |choices: &[u32]| choices[it.random.below(choices.len() as u32) as usize];
            let [length, count, pause_ms, outage_ms] = [
                pick(&[5, 5, 5, 5, 5, 5, 127, 128, 900, 2500, 4094, 4095]),
                pick(&[1, 1, 1, 1, 2, 8]),
                pick(&[0, 1, 15, 30, 200]),
                pick(&[100, 600, 5000]),
            ];
            let [loss, burst, duplication, reordering] =
                [(); 4].map(|()| f64::from(pick(&[0, 2, 20, 70])) / 100.0);
            let until = Some(it.now + ms(outage_ms.into()));
            match it.random.below(100) {
                0..3 => {
                    let udp = Udp {
                        delay: DELAY,
                        loss,
                        burst,
                        duplication,
                        reordering,
                        blocked_until: None,
                    };
                    it.pair.sender(way).udp = udp;
                    it.direction(way).tcp_loss = loss;
                }
                3 => it.pair.sender(way).udp.blocked_until = until,
                4 => it.direction(way).stalled_until = until,
                5 => it.pair.sender(way).is_congested ^= true,
                _ => (0..count).for_each(|_| drop(it.send(way, length as usize))),
            }
            it.run(ms(pause_ms.into()));
        }
        it.assert_all_arrives();
        let mut datagrams = it.pair.ends.iter().flat_map(|end| &end.datagrams);
        assert!(datagrams.all(|datagram| datagram.len() <= MAX_DATAGRAM_BYTES));
    }
}

/// What the slowest in 200 messages of ten minutes' play took beyond the link's delay. A message
/// between two players makes two such hops.
fn added_delay(mut it: Harness) -> Duration {
    it.play(ms(600_000));
    it.assert_all_arrives();
    let mut delays = it.directions.map(|direction| direction.delays).concat();
    delays.sort();
    delays[delays.len() * 199 / 200] - DELAY
}

#[test]
fn a_lost_packet_costs_a_repeat_where_the_websocket_costs_a_timeout() {
    for loss in [0.02, 0.05] {
        assert_eq!(added_delay(Harness::new(Mode::OnLoss, loss, 1)), ms(20));
        let mut without = Harness::new(Mode::OnLoss, loss, 1);
        without.pair.may_offer = false;
        assert_eq!(added_delay(without), ms(300));
    }
}

/// How many datagrams carry one message.
fn copies(it: &mut Harness, way: Way) -> usize {
    it.run(ms(1000));
    it.pair.sender(way).datagrams.clear();
    it.send(way, 5);
    it.run(ms(140));
    let has_bytes = |datagram: &&Vec<u8>| !Datagram::decode(datagram).unwrap().bytes.is_empty();
    it.pair.sender(way).datagrams.iter().filter(has_bytes).count()
}

#[test]
fn repeats_follow_the_loss() {
    let mut it = Harness::attached(0.0);
    for (loss, expected) in [(0.0, 1), (0.01, 2), (0.1, 3), (0.0, 1)] {
        it.set_loss(loss);
        it.play(ms(120_000));
        assert_eq!(WAYS.map(|way| copies(&mut it, way)), [expected; 2], "at {loss}");
    }
}

#[test]
fn a_burst_of_writes_does_not_use_up_its_own_repeats() {
    let mut it = Harness::attached(0.1);
    it.play(ms(10_000));
    it.set_loss(0.0);
    it.run(ms(1000));
    it.direction(Way::Up).delays.clear();
    it.pair.sender(Way::Up).udp.loss = 1.0;
    (0..5).for_each(|_| drop(it.send(Way::Up, 600)));
    it.set_loss(0.0);
    it.assert_all_arrives();
    assert_eq!(it.direction(Way::Up).delays, [DELAY + ms(20); 5]);
}

#[test]
fn an_end_that_was_paused_keeps_its_session() {
    for sends_first in [false, true] {
        let mut it = Harness::attached(0.0);
        it.send(Way::Up, 5);
        it.now += ms(5000);
        if sends_first {
            it.send(Way::Up, 5);
        }
        it.pair.client.handle_timeout(it.now);
        it.assert_all_arrives();
        assert_eq!((it.pair.offers, it.are_carrying()), (1, [true; 2]));
    }
}

#[test]
fn nothing_is_repeated_into_congestion() {
    let mut it = Harness::attached(0.1);
    it.play(ms(30_000));
    it.pair.sender(Way::Down).is_congested = true;
    assert_eq!(WAYS.map(|way| copies(&mut it, way)), [3, 1]);
    it.assert_all_arrives();
}

#[test]
fn a_large_message_goes_plain_and_nothing_overtakes_it() {
    for way in WAYS {
        let mut it = Harness::attached(0.0);
        it.send(way, 5);
        it.run(ms(100));
        it.direction(way).stalled_until = Some(it.now + ms(250));
        let large = it.send(way, 5000);
        it.send(way, 5);
        it.assert_all_arrives();
        assert!(it.direction(way).on_socket.contains(&large));
        assert_eq!(it.direction(way).delays, [DELAY, DELAY + ms(250), DELAY + ms(250)]);
    }
}

#[test]
fn a_tick_of_a_crowd_is_spread_over_datagrams() {
    let mut it = Harness::attached(0.0);
    it.send(Way::Down, 5);
    it.run(ms(1000));
    it.direction(Way::Down).stalled_until = Some(it.now + ms(5000));
    it.send(Way::Down, 2400);
    it.run(DELAY);
    assert_eq!(it.direction(Way::Down).delays, [DELAY; 2]);
}

#[test]
fn a_cut_delays_only_the_messages_of_its_first_moments() {
    for cut in [&WAYS[..], &[Way::Up], &[Way::Down]] {
        let mut it = Harness::attached(0.0);
        it.play(ms(2000));
        for way in cut {
            it.pair.sender(*way).udp.blocked_until = Some(it.now + ms(20_000));
        }
        it.play(ms(4500));
        assert_eq!(it.are_carrying(), [false; 2], "{cut:?}");
        it.play(ms(40_000));
        assert_eq!(it.are_carrying(), [true; 2], "{cut:?}");
        it.assert_all_arrives();
        for direction in &it.directions {
            assert!(direction.delays.iter().all(|delay| *delay <= DELAY + ms(800)), "{cut:?}");
            let late = direction.delays.iter().filter(|delay| **delay > DELAY).count();
            assert!(late <= if cut.len() == 2 { 4 } else { 16 }, "{late} after {cut:?}");
        }
    }
}

#[test]
fn what_was_sent_before_the_websocket_closes_is_in_it() {
    for way in WAYS {
        let mut it = Harness::attached(0.0);
        it.pair.sender(way).udp.loss = 1.0;
        it.send(way, 5);
        it.pair.stop(it.now, way);
        it.run(DELAY);
        assert_eq!(it.direction(way).delays, [DELAY]);
    }
}

#[test]
fn the_websocket_is_kept_alive_while_datagrams_carry_everything() {
    let mut it = Harness::attached(0.0);
    it.play(ms(1000));
    it.directions.iter_mut().for_each(|direction| direction.on_socket.clear());
    it.play(ms(60_000));
    assert_eq!(it.directions.map(|direction| direction.on_socket.len()), [3, 3]);
}

#[test]
fn a_receiver_that_acknowledges_nothing_gets_no_more_than_a_window_of_datagrams() {
    let mut it = Harness::attached(0.0);
    it.pair.sender(Way::Up).udp.loss = 1.0;
    let messages: Vec<_> = (0..100).map(|_| it.send(Way::Down, 1000)).collect();
    let on_socket = &it.direction(Way::Down).on_socket;
    assert_eq!(messages.iter().position(|message| on_socket.contains(message)), Some(16));
    it.assert_all_arrives();
}
