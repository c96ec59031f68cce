//! The five rules of `docs/internals/rollback.md`, one event at a time.

use thinwire_native::wire::{CloseCode, Op, Rejection, ServerMessage, WireAction, WireEvent};
use thinwire_native::{Effect, LateCounts};
use thinwire_rollback::{Action, Frame};

use crate::harness::{Member, ROLLBACK, Server, ms};

const FIRE: u32 = 0;
const BUILD: u32 = 1;

/// Ann and Bob, just after frame 105 has begun. The horizon and the last notice are at 90.
fn playing(declaration: &str) -> (Server, Member, Member) {
    let mut server = Server::new(declaration);
    let (ann, bob) = (server.join("Ann"), server.join("Bob"));
    server.wait(ms(2992));
    server.news(&ann);
    server.news(&bob);
    assert_eq!(server.present(), 105);
    (server, ann, bob)
}

fn frames_of(server: &mut Server, member: &Member) -> Vec<Frame> {
    server.wait(ms(2100));
    server.actions(member.player).skip(1).map(|(frame, _)| frame).collect()
}

fn moved(number: u64, frame: Frame) -> ServerMessage<'static> {
    ServerMessage::Moved { number, frame }
}

#[test]
fn an_event_in_time_keeps_its_stamp_and_only_a_notice_confirms_it() {
    let (mut server, mut ann, bob) = playing(ROLLBACK);
    server.input(&mut ann, 92, &[1]);
    let relayed = WireEvent { player: ann.player, offset: 2, action: WireAction::Input(&[1]) };
    assert_eq!(server.news(&bob), [ServerMessage::Event(relayed)]);
    server.wait(ms(500));
    let heard = server.received(ann.client);
    assert_eq!(heard, [ServerMessage::Notice { offset: 15, count: 1, hash: None }]);
    assert_eq!([91, 92, 104].map(|frame| server.input_on(frame, 1)), [&[][..], &[1], &[1]]);
}

#[test]
fn late_inputs_pile_up_on_the_oldest_open_frame_and_the_last_wins() {
    let (mut server, mut ann, _) = playing(ROLLBACK);
    for (frame, keys) in [(20, 1), (40, 2), (60, 3)] {
        server.input(&mut ann, frame, &[keys]);
    }
    assert_eq!(server.news(&ann), [moved(1, 90), moved(2, 90), moved(3, 90)]);
    assert_eq!(frames_of(&mut server, &ann), [90, 90, 90]);
    assert_eq!(server.input_on(90, ann.player), [3]);
}

#[test]
fn a_release_stamped_before_its_press_still_follows_it() {
    let (mut server, mut ann, _) = playing(ROLLBACK);
    server.input(&mut ann, 130, &[1]);
    server.input(&mut ann, 105, &[]);
    assert_eq!(server.news(&ann), [moved(2, 130)]);
    assert_eq!(frames_of(&mut server, &ann), [130, 130]);
    assert_eq!(server.input_on(131, ann.player), [0; 0]);
}

#[test]
fn nothing_lands_before_its_players_join() {
    let (mut server, ..) = playing(ROLLBACK);
    let mut cat = server.join("Cat");
    server.input(&mut cat, 95, &[1]);
    server.command(&mut cat, 95, FIRE, "");
    assert_eq!(server.news(&cat), [moved(1, 105), moved(2, 105)]);
    server.wait(ms(600));
    let kinds: Vec<_> =
        server.actions(cat.player).map(|(at, action)| (at, action.rank())).collect();
    assert_eq!(kinds, [(105, 0), (105, 1), (105, 2)]);
}

#[test]
fn max_lateness_raises_the_floor() {
    let (mut server, mut ann, _) = playing(&ROLLBACK.replacen('{', r#"{ "maxLateness": 3,"#, 1));
    server.input(&mut ann, 95, &[1]);
    assert_eq!(server.news(&ann), [moved(1, 102)]);
}

#[test]
fn late_commands_spill_forward_and_push_timely_ones_ahead_in_order() {
    let (mut server, mut ann, _) = playing(ROLLBACK);
    for (stamp, index) in
        [(80, FIRE), (81, FIRE), (91, FIRE), (92, BUILD), (92, BUILD), (92, BUILD)]
    {
        server.command(&mut ann, stamp, index, "");
    }
    assert_eq!(server.news(&ann), [moved(1, 90), moved(2, 91), moved(3, 92), moved(6, 93)]);
    assert_eq!(frames_of(&mut server, &ann), [90, 91, 92, 92, 92, 93]);
}

#[test]
fn a_late_command_is_refused_if_it_is_too_old_or_would_pass_the_present() {
    let (mut server, mut ann, _) = playing(ROLLBACK);
    server.command(&mut ann, 44, FIRE, "");
    (0..17).for_each(|_| server.command(&mut ann, 45, FIRE, ""));
    let verdicts = server.news(&ann);
    assert_eq!(verdicts[0], ServerMessage::Refused { number: 1, reason: Rejection::TooLate });
    assert_eq!(verdicts[17], ServerMessage::Refused { number: 18, reason: Rejection::NoRoom });
    assert_eq!(frames_of(&mut server, &ann), Vec::from_iter(90..=105));
    let counts = LateCounts { moved_commands: 16, refused_commands: 2, ..LateCounts::default() };
    assert!(matches!(server.effects[..], [Effect::Late(late)] if late == counts));
}

#[test]
fn a_release_and_a_leave_come_after_their_players_last_event() {
    let (mut server, mut ann, mut bob) = playing(ROLLBACK);
    let _keeps_the_room_open = server.join("Cat");
    server.input(&mut ann, 120, &[1]);
    server.disconnect(ann.client);
    server.command(&mut bob, 125, FIRE, "");
    server.ask(&bob, Op::Leave);
    assert_eq!(frames_of(&mut server, &ann), [120, 121]);
    assert_eq!(server.input_on(121, ann.player), [0; 0]);
    assert_eq!(server.actions(bob.player).last(), Some((126, &Action::Leave)));
}

#[test]
fn a_resume_repeats_the_refusals_that_were_not_confirmed() {
    let (mut server, mut ann, _) = playing(ROLLBACK);
    (0..2).for_each(|_| server.command(&mut ann, 1, FIRE, ""));
    server.disconnect(ann.client);
    let mut token = ann.token();
    token.confirmed = 1;
    let ann = server.resume_with("Ann", token).unwrap();
    assert_eq!(ann.greeting[0], ServerMessage::Refused { number: 2, reason: Rejection::TooLate });
    assert!(matches!(ann.greeting[1..], [ServerMessage::Welcome(_), ServerMessage::Snapshot(_)]));
    assert_eq!(ann.welcome.received, 2);
}

#[test]
fn a_frames_events_are_ordered_by_kind_and_then_by_player() {
    let (mut server, mut ann, mut bob) = playing(ROLLBACK);
    server.input(&mut bob, 100, &[1]);
    server.input(&mut ann, 100, &[1]);
    server.command(&mut bob, 100, FIRE, "");
    server.command(&mut ann, 100, FIRE, "");
    server.wait(ms(500));
    let order = server.history[100].0.events.iter().map(|it| (it.action.rank(), it.player));
    assert_eq!(Vec::from_iter(order), [(1, 1), (1, 2), (2, 1), (2, 2)]);
}

#[test]
fn a_stamp_beyond_the_future_horizon_closes_the_connection_and_holds_the_seat() {
    let (mut server, mut ann, _) = playing(ROLLBACK);
    server.input(&mut ann, 150, &[1]);
    assert_eq!(server.close_code(&ann), None);
    server.input(&mut ann, 151, &[2]);
    assert_eq!(server.close_code(&ann), Some(CloseCode::Ahead));
    assert_eq!(server.resume(&ann).unwrap().welcome.received, 1);
}

#[test]
fn events_beyond_the_rate_close_the_connection() {
    let (mut server, mut ann, _) = playing(ROLLBACK);
    (0..2048).for_each(|_| server.input(&mut ann, 105, &[1]));
    assert_eq!(server.harness.closed(ann.client), None);
    server.input(&mut ann, 105, &[1]);
    assert_eq!(server.close_code(&ann), Some(CloseCode::Flood));
}
