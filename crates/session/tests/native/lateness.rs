//! A room whose server is paused or draining, whose game is slow, or whose players are all away.

use std::time::Duration;

use thinwire_native::wire::{CloseCode, RefusalCode};
use thinwire_rooms::{Control, Drain, Room};

use crate::harness::{Net, RELAY, ROLLBACK, Server, ms};

const MINUTE: Duration = Duration::from_secs(60);

#[test]
fn a_pause_of_the_server_counts_neither_as_silence_nor_against_a_hold() {
    for game in [ROLLBACK, RELAY] {
        let mut server = Server::new(game);
        let (ann, bob) = (server.join("ann"), server.join("bob"));
        server.disconnect(bob.client);
        server.wait(ms(20_000));
        server.harness.now += 10 * MINUTE;
        server.wait(ms(5000));
        assert_eq!(server.close_code(&ann), None);
        assert_eq!(server.harness.room.listing().members.len(), 2);
        server.wait(ms(7000));
        assert_eq!(server.resume(&bob).unwrap_err(), RefusalCode::NoSeat);
    }
}

#[test]
fn a_game_that_is_seconds_late_keeps_its_players_and_its_save() {
    let mut net = Net::with_peers(ROLLBACK, 2);
    net.server.game_lag = ms(4000);
    for step in 0..100 {
        net.set_input(step % 2, &[1 + (step % 3) as u8]);
        net.run(ms(200));
    }
    assert!(net.server.harness.room.listing().slow_motion && net.server.stored.is_some());
    net.server.game_lag = Duration::ZERO;
    net.run(ms(15_000));
    assert!(!net.server.harness.room.listing().slow_motion);
    for peer in 0..2 {
        assert!(net.seat(peer).is_live() && net.peers[peer].wrong_states.is_empty());
    }
}

#[test]
fn the_rules_stop_a_second_after_the_last_connection_has_gone() {
    let mut server = Server::new(ROLLBACK);
    server.cpu_per_frame = Some(Duration::ZERO);
    let mut ann = server.join("ann");
    server.wait(ms(1000));
    for (away, is_loaded) in [(ms(3000), true), (ms(20_000), false)] {
        server.disconnect(ann.client);
        server.wait(ms(1100));
        let horizon = server.horizon();
        server.wait(away);
        assert_eq!((server.horizon(), server.is_game_loaded), (horizon, is_loaded));
        ann = server.resume(&ann).unwrap();
        server.wait(ms(1000));
        assert_eq!(server.oldest_open_frame(), horizon + 30);
    }
}

#[test]
fn a_room_that_ends_in_the_middle_of_a_batch_hands_over_its_last_frames() {
    // One that ends for good also runs the open frames, up to the present on which Ann leaves.
    for (control, horizon) in [(Control::Shutdown, 36), (Control::Close("done".into()), 52)] {
        let mut server = Server::new(ROLLBACK);
        server.cpu_per_frame = Some(Duration::ZERO);
        server.join("ann");
        server.wait(ms(1210));
        assert_eq!((server.horizon(), server.oldest_open_frame()), (30, 36));
        server.control(control);
        assert_eq!(server.horizon(), horizon);
    }
}

#[test]
fn connections_that_are_shorter_than_a_frame_do_not_hold_the_clock_still() {
    let mut server = Server::new(ROLLBACK);
    let mut ann = server.join("ann");
    for _ in 0..200 {
        server.disconnect(ann.client);
        server.wait(ms(1));
        ann = server.resume(&ann).unwrap();
    }
    assert_eq!(server.horizon(), 30);
}

#[test]
fn a_restored_room_loads_its_game_only_when_someone_comes() {
    let mut server = Server::new(ROLLBACK);
    let ann = server.join("ann");
    server.wait(ms(1500));
    let horizon = server.horizon();
    server.control(Control::Shutdown);
    server.restore();
    server.wait(ms(25_000));
    assert!(!server.is_game_loaded);

    // A second restart gives the seat a whole hold again.
    server.control(Control::Shutdown);
    server.restore();
    server.wait(ms(25_000));
    assert!(!server.resume(&ann).unwrap().welcome.rewound);
    assert_eq!((server.horizon(), server.is_game_loaded), (horizon, true));
}

#[test]
fn a_seat_outlasts_a_drain_in_which_its_player_could_reach_only_the_next_server() {
    let mut server = Server::new(ROLLBACK);
    let (ann, bob) = (server.join("ann"), server.join("bob"));
    let drain = Drain { grace: 10 * MINUTE, drop_dead: 60 * MINUTE, notify_interval: MINUTE };
    server.control(Control::Drain(drain));
    server.disconnect(bob.client);
    server.wait(MINUTE);
    assert_ne!(server.close_code(&ann), Some(CloseCode::Restart));

    server.disconnect(ann.client);
    server.wait(ms(31_000));
    assert!(server.harness.room.is_finished(), "a deserted room does not hold the drain up");
    server.restore();
    assert!(server.resume(&ann).is_ok() && server.resume(&bob).is_ok());
}
