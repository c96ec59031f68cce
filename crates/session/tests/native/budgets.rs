//! What a rollback room costs each player a second, in both directions.

use thinwire_rollback::Random;

use crate::harness::{Net, ROLLBACK, ms};

const PLAYERS: usize = 8;
const SECONDS: u32 = 30;
/// IPv4 and TCP with timestamps.
const PACKET_HEADER_BYTES: usize = 52;
/// A client's short WebSocket frame has a length and a mask.
const CLIENT_FRAME_BYTES: usize = 6;

/// Packets and bytes when each player changes keys so often, at random moments.
fn cost(changes_per_second: u32) -> (f64, f64) {
    let mut net = Net::with_peers(ROLLBACK, PLAYERS);
    for peer in 0..PLAYERS {
        net.server.harness.stats(net.client(peer));
        net.peers[peer].sent.clear();
    }
    let mut random = Random::for_setup(1);
    let changes = PLAYERS as u32 * changes_per_second * SECONDS;
    let mut moments: Vec<_> = (0..changes).map(|_| random.below(SECONDS * 1000)).collect();
    moments.sort();
    let start = net.now();
    for (change, moment) in moments.into_iter().enumerate() {
        net.run(start + ms(moment.into()) - net.now());
        net.set_input(change % PLAYERS, &[1 + (change / PLAYERS % 3) as u8]);
    }
    net.run(start + ms(1000) * SECONDS - net.now());

    let (mut packets, mut bytes) = (0, 0);
    for peer in 0..PLAYERS {
        let (down, up) = (net.server.harness.stats(net.client(peer)), &net.peers[peer].sent);
        packets += down.writes as usize + up.len();
        bytes +=
            down.bytes as usize + up.iter().map(|size| size + CLIENT_FRAME_BYTES).sum::<usize>();
        assert!(net.peers[peer].wrong_states.is_empty());
    }
    let share = |total: usize| total as f64 / PLAYERS as f64 / f64::from(SECONDS);
    let cost = (share(packets), share(bytes + packets * PACKET_HEADER_BYTES));
    println!("{changes_per_second} changes a second: {:.2} packets, {:.0} bytes", cost.0, cost.1);
    cost
}

#[test]
fn idle_players_cost_only_notices_and_pings() {
    let (packets, bytes) = cost(0);
    assert!((2.5..=3.5).contains(&packets) && bytes <= 250.0, "{packets} packets, {bytes} bytes");
}

#[test]
fn four_changes_a_second_stay_within_the_budget() {
    let (packets, bytes) = cost(4);
    assert!(
        (28.0..=38.0).contains(&packets) && bytes <= 2400.0,
        "{packets} packets, {bytes} bytes"
    );
}

#[test]
fn a_change_of_keys_takes_three_bytes_and_no_change_none() {
    let mut net = Net::with_peers(ROLLBACK, 1);
    net.set_input(0, &[1]);
    net.run(ms(100));
    net.peers[0].sent.clear();
    for keys in [1, 1, 2, 2, 2] {
        net.set_input(0, &[keys]);
        net.run(ms(40));
    }
    assert_eq!(net.peers[0].sent, [3]);
}
