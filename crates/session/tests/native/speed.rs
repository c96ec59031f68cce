//! Clients follow the speed of a room in slow motion.

use thinwire_native::wire::ServerMessage;

use crate::harness::{Net, ROLLBACK, Server, ms};

#[test]
fn a_clients_clock_keeps_pace_with_a_slow_room_and_never_goes_back() {
    let mut net = Net::with_peers(ROLLBACK, 1);
    net.server.game_lag = ms(3000);
    let (start, mut last_time) = (net.server.present(), ms(0));
    for _ in 0..1500 {
        net.run(ms(10));
        let (now, present) = (net.local(0), net.server.present());
        let seat = net.seat(0);
        assert!(seat.time(now) >= last_time);
        assert!(seat.present(now).abs_diff(present) <= 2, "{} for {present}", seat.present(now));
        last_time = seat.time(now);
    }
    assert!(net.server.present() - start < 400, "the room was in slow motion");
}

#[test]
fn a_joiner_is_told_the_speed_after_its_snapshot_unless_it_is_full() {
    use ServerMessage::{Snapshot, Speed};
    let mut server = Server::new(ROLLBACK);
    assert!(matches!(server.join("Ann").greeting[..], [.., Snapshot(_)]));
    server.game_lag = ms(5000);
    server.wait(ms(4000));
    assert!(matches!(server.join("Bob").greeting[..], [.., Snapshot(_), Speed(0)]));
}
