//! When a connection uses datagrams, and when it is offered them again.

use thinwire_datagram::Mode;

use crate::harness::{DELAY, Harness, ms};
use crate::pair::Way;

fn report_round_trips(it: &mut Harness, milliseconds: &[u64]) {
    milliseconds.iter().for_each(|it_took| it.pair.client.handle_round_trip(ms(*it_took)));
    it.pair.transmit(it.now);
}

#[test]
fn a_clean_link_is_tested_once_and_then_costs_nothing() {
    let mut it = Harness::new(Mode::OnLoss, 0.0, 1);
    it.play(ms(2000));
    let (tested_with, written) = (it.datagrams_sent(), it.direction(Way::Up).on_socket.len());
    assert!((240..280).contains(&tested_with), "{tested_with}");
    assert!(!it.pair.server.wants_session() && !it.pair.client.wants_session());
    assert_eq!(it.pair.deadline(), None);

    let messages: Vec<_> = (0..100).map(|_| it.send(Way::Up, 5)).collect();
    it.assert_all_arrives();
    assert_eq!(it.direction(Way::Up).on_socket[written..], messages);
    assert_eq!(
        (it.datagrams_sent(), it.pair.offers, it.pair.server.failures()),
        (tested_with, 1, 0)
    );
    let mut delays = it.directions.iter().flat_map(|direction| &direction.delays);
    assert!(delays.all(|delay| *delay == DELAY), "changing transports delayed a message");
}

#[test]
fn nearly_every_link_with_two_percent_loss_keeps_its_datagrams() {
    let keeps = |seed: &u32| {
        let mut it = Harness::new(Mode::OnLoss, 0.02, *seed);
        it.play(ms(20_000));
        it.are_carrying() == [true; 2]
    };
    let kept = (0..400).filter(keeps).count();
    assert!(kept >= 392, "{kept}");
}

#[test]
fn a_link_that_goes_bad_is_tested_after_a_stall_and_left_when_it_recovers() {
    let mut it = Harness::new(Mode::OnLoss, 0.0, 1);
    it.play(ms(10_000));
    it.set_loss(0.05);
    report_round_trips(&mut it, &[80, 170, 90]);
    it.play(ms(10_000));
    assert_eq!(it.pair.offers, 1);

    report_round_trips(&mut it, &[400]);
    it.play(ms(60_000));
    assert_eq!((it.pair.offers, it.are_carrying()), (2, [true; 2]));

    it.set_loss(0.0);
    it.play(ms(90_000));
    assert_eq!((it.pair.offers, it.are_carrying()), (2, [false; 2]));
    it.assert_all_arrives();
}

/// The seconds at which offers are made in an hour, while `each_second` is called.
fn offer_times(mut it: Harness, each_second: impl Fn(&mut Harness)) -> Vec<u32> {
    let made_offer = |_: &u32| {
        let before = it.pair.offers;
        each_second(&mut it);
        it.run(ms(1000));
        it.pair.offers > before
    };
    (0..3600).filter(made_offer).collect()
}

#[test]
fn blocked_udp_and_false_alarms_are_tried_ever_less_often() {
    let mut blocked = Harness::new(Mode::OnLoss, 0.0, 1);
    blocked.pair.sender(Way::Up).udp.blocked_until = Some(blocked.now + ms(4_000_000));
    let jittery = |it: &mut Harness| report_round_trips(it, &[80, 400]);
    for times in
        [offer_times(blocked, |_| {}), offer_times(Harness::new(Mode::OnLoss, 0.0, 1), jittery)]
    {
        let gaps: Vec<_> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
        assert!(gaps[0] <= 12 && (15..25).contains(&times.len()), "{gaps:?}");
        assert!((300..=311).contains(&gaps[gaps.len() - 1]), "{gaps:?}");
    }
}

#[test]
fn an_offer_that_the_server_cannot_afford_comes_when_it_can() {
    let mut it = Harness::new(Mode::OnLoss, 0.05, 1);
    it.pair.may_offer = false;
    it.play(ms(60_000));
    it.pair.may_offer = true;
    it.play(ms(1500));
    assert_eq!((it.pair.offers, it.pair.server.failures(), it.are_carrying()), (1, 0, [true; 2]));
}

#[test]
fn both_ends_count_the_loss_of_each_direction() {
    let mut it = Harness::attached(0.0);
    it.pair.sender(Way::Down).udp.loss = 0.1;
    it.play(ms(120_000));
    it.set_loss(0.0);
    it.play(ms(1000));
    it.assert_all_arrives();
    let (client, server) = (it.pair.client.channel.counts(), it.pair.server.channel.counts());
    assert_eq!((client.lost_out, server.lost_in, server.received), (0, 0, client.sent));
    assert_eq!([client.lost_in, server.lost_out], [server.sent - client.received; 2]);
    assert!((7..13).contains(&(100 * server.lost_out / server.sent)), "{server:?}");
}
