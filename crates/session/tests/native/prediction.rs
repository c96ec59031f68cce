//! A real session in a rollback room: what it draws, and how it recovers.

use serde_json::{Value, json};
use thinwire_native::Effect;
use thinwire_native::wire::CloseCode;
use thinwire_rollback::{Action, Frame, Random};
use thinwire_session::{SendError, SessionEvent};

use crate::harness::{Checksum, Link, Net, ROLLBACK, ms};

fn present(net: &mut Net, peer: usize) -> Frame {
    let now = net.local(peer);
    net.seat(peer).present(now)
}

fn predict(net: &mut Net, peer: usize, frame: Frame) -> (Frame, Checksum) {
    let (reached, state) = net.seat(peer).predictor().unwrap().predict(frame).unwrap();
    (reached, *state)
}

#[test]
fn an_own_input_shows_at_once_and_anothers_rolls_back() {
    let mut net = Net::with_peers(ROLLBACK, 2);
    let frame = present(&mut net, 0) + 1;
    let guess = predict(&mut net, 1, frame);
    net.set_input(0, &[1]);
    let own = predict(&mut net, 0, frame);
    assert_ne!(own, guess);
    net.run(ms(100));
    assert_eq!(predict(&mut net, 1, frame), own);
    assert!((15..=31).contains(&net.seat(1).last_rollback()));
    net.run(ms(1000));
    assert_eq!(own, (frame, net.server.state(frame)));
}

#[test]
fn four_busy_players_at_100_ms_cost_under_170_steps_a_second_and_a_copy_a_rollback() {
    const SECONDS: u64 = 30;
    let (mut net, mut random) = (Net::new(ROLLBACK, 0), Random::for_setup(1));
    let link = Link { delay: ms(50), ..Link::default() };
    let mut keys = [0; 4].map(|keys| (net.add(link, link, false), keys));
    net.run(ms(2000));
    let final_frame = |net: &mut Net| net.seat(0).predictor().unwrap().final_frame();
    let (first, mut steps, mut copies) = (final_frame(&mut net), 0, 0);
    for _picture in 0..60 * SECONDS {
        for (peer, keys) in keys.iter_mut().filter(|_| random.below(60) < 4) {
            *keys = *keys % 255 + 1;
            net.set_input(*peer, &[*keys]);
        }
        net.run(ms(1000) / 60);
        let frame = present(&mut net, 0);
        Checksum::take_work();
        predict(&mut net, 0, frame);
        let work = Checksum::take_work();
        (steps, copies) = (steps + work.0, copies + work.1);
    }
    steps += final_frame(&mut net) - first;
    println!("{steps} steps and {copies} copies in {SECONDS} s");
    assert!(steps < 170 * SECONDS && copies < 12 * SECONDS);
    assert!(net.seat(0).last_rollback() < 15);
}

#[test]
fn the_prediction_stands_still_two_seconds_past_the_final_state() {
    let mut net = Net::with_peers(ROLLBACK, 1);
    net.peers[0].down.stalled_until = Some(net.now() + ms(5000));
    net.run(ms(4000));
    let (now, last) = (present(&mut net, 0), net.seat(0).predictor().unwrap().final_frame());
    assert!(now > last + 120);
    assert_eq!(predict(&mut net, 0, now).0, last + 60);
}

#[test]
fn input_delay_stamps_events_ahead() {
    let mut net = Net::with_peers(&ROLLBACK.replacen('{', r#"{ "inputDelay": 4,"#, 1), 1);
    let frame = present(&mut net, 0);
    net.set_input(0, &[1]);
    net.run(ms(1000));
    assert_eq!(net.server.actions(1).last().unwrap().0, frame + 4);
}

#[test]
fn changes_within_a_frame_merge_but_a_tap_is_held_for_a_frame() {
    let mut net = Net::with_peers(ROLLBACK, 1);
    let (left, right) = (0b01, 0b10);
    for keys in [left, left | 4, left | 8, left | 8 | right, left | 8, left | 12] {
        net.set_input(0, &[keys]);
    }
    net.run(ms(1000));
    let first = net.server.actions(1).nth(1).unwrap().0;
    let held = [0, 1, 2].map(|after| net.server.input_on(first + after, 1)[0]);
    assert_eq!((held, net.server.actions(1).count()), ([left, left | 8 | right, left | 12], 4));
}

fn fire(net: &mut Net, count: usize) {
    for _ in 0..count {
        net.act(0, |session, now| session.command(now, "fire", &Value::Null)).unwrap();
    }
}

/// Checks that the prediction so many frames ahead is the state that the server later reaches, with
/// `fired` commands on a frame each.
fn assert_predicts_commands(net: &mut Net, frames_ahead: Frame, fired: usize) {
    let frame = present(net, 0) + frames_ahead;
    let predicted = predict(net, 0, frame);
    net.run(ms(3000));
    let frames: Vec<_> = net
        .server
        .actions(1)
        .skip(1)
        .filter_map(|(frame, action)| matches!(action, Action::Command { .. }).then_some(frame))
        .collect();
    assert_eq!(frames.len(), fired);
    assert!(frames.is_sorted_by(|earlier, later| earlier < later), "{frames:?}");
    assert_eq!(predicted, (frame, net.server.state(frame)));
}

#[test]
fn a_burst_of_commands_is_predicted_within_the_limit_of_each_frame() {
    let mut net = Net::with_peers(ROLLBACK, 1);
    fire(&mut net, 45);
    assert_predicts_commands(&mut net, 20, 45);
}

#[test]
fn new_commands_are_predicted_behind_those_that_are_acknowledged() {
    let mut net = Net::with_peers(ROLLBACK, 1);
    fire(&mut net, 40);
    net.run(ms(600));
    assert_eq!(net.seat(0).unconfirmed(), 0);
    fire(&mut net, 5);
    assert_predicts_commands(&mut net, 25, 45);
}

#[test]
fn commands_sent_again_after_a_resume_are_predicted_within_the_limit_too() {
    for received in [0, 20] {
        let mut net = Net::with_peers(ROLLBACK, 1);
        fire(&mut net, received);
        net.run(ms(50));
        net.cut(0, Some(ms(0)), Some(ms(0)));
        fire(&mut net, 10);
        net.run(ms(10));
        assert!(!net.seat(0).is_live());
        while !net.seat(0).is_live() {
            net.run(ms(1));
        }
        assert_predicts_commands(&mut net, 25, received + 10);
    }
}

#[test]
fn the_clock_follows_the_room_through_delay_jitter_and_drift() {
    let mut net = Net::with_peers(ROLLBACK, 1);
    let link = Link { delay: ms(150), jitter: ms(20), ..Link::default() };
    let far = net.add(link, link, false);
    net.peers[far].speed = 1.0005;
    for _ in 0..20 {
        net.run(ms(3000));
        let [near, far] = [0, far].map(|peer| (net.local(peer), peer));
        let error = net.seat(near.1).time(near.0).abs_diff(net.seat(far.1).time(far.0));
        assert!(error < ms(20), "{error:?}");
        assert!(present(&mut net, 0).abs_diff(net.server.present()) <= 1);
    }
}

#[test]
fn a_desync_is_repaired_and_reported_with_its_frame_and_field() {
    let mut net = Net::with_peers(ROLLBACK, 2);
    net.seat(0).predictor().unwrap().final_state().0 += 1;
    net.run(ms(4000));
    let checks = net.take_events(0).into_iter().filter_map(|event| match event {
        SessionEvent::Checked { frame, agrees } => Some((frame, agrees)),
        _ => None,
    });
    let checks: Vec<_> = checks.collect();
    assert!(!checks[0].1 && checks.len() >= 3 && checks[1..].iter().all(|check| check.1));

    let [Effect::Desync(report)] = &net.server.effects[..] else { panic!("no report") };
    let difference = report.difference.as_ref().unwrap();
    assert_eq!((report.player, report.frame), (1, checks[0].0));
    assert_eq!(difference.path, "state.world.sum");
    assert_eq!(difference.expected, net.server.state(report.frame).0.to_string());
    assert!(net.peers[1].wrong_states.is_empty());
}

#[test]
fn a_sleeper_stalls_nobody_and_catches_up_from_a_snapshot() {
    let mut net = Net::with_peers(ROLLBACK, 2);
    net.set_input(0, &[1]);
    net.run(ms(100));
    let wakes = Some(net.now() + ms(25_000));
    (net.peers[0].up.stalled_until, net.peers[0].down.stalled_until) = (wakes, wakes);
    net.run(ms(20_000));
    let horizon = net.server.horizon();
    assert!(net.seat(1).predictor().unwrap().final_frame() + 16 >= horizon);
    assert!(net.server.input_on(horizon - 1, 1).is_empty());

    let compared = net.peers[0].compared;
    net.run(ms(7000));
    assert_eq!(net.server.input_on(net.server.horizon() - 1, 1), [1]);
    assert!(net.seat(0).is_live() && net.peers[0].wrong_states.is_empty());
    assert!(net.peers[0].compared < compared + 8, "it replayed the notices that it slept through");
}

#[test]
fn a_resent_old_press_does_not_outlast_its_release() {
    let mut net = Net::with_peers(ROLLBACK, 1);
    net.cut(0, Some(ms(1500)), Some(ms(0)));
    net.set_input(0, &[1]);
    net.run(ms(1520));
    net.set_input(0, &[]);
    net.run(ms(2000));
    let inputs: Vec<_> = net.server.actions(1).skip(1).map(|(_, action)| action.clone()).collect();
    assert_eq!(inputs, [Action::Input(vec![1].into()), Action::Input(vec![].into())]);
}

#[test]
fn a_command_stamped_far_ahead_happens_at_once_after_the_resume() {
    let mut net = Net::with_peers(ROLLBACK, 1);
    net.peers[0].leapt = ms(8000);
    net.act(0, |session, now| session.command(now, "fire", &Value::Null)).unwrap();
    net.run(ms(1000));
    let ahead =
        |it: &_| matches!(it, SessionEvent::Interrupted(why) if why.code == CloseCode::Ahead);
    assert!(net.take_events(0).iter().any(ahead));
    assert!(matches!(net.server.actions(1).nth(1), Some((_, Action::Command { .. }))));
    assert_eq!(net.connection_count(), 2);
}

#[test]
fn a_fault_in_the_rules_ends_the_room_with_its_file_and_line() {
    let mut net = Net::with_peers(ROLLBACK, 2);
    net.act(0, |session, now| session.command(now, "crash", &Value::Null)).unwrap();
    net.run(ms(1000));
    let Some(SessionEvent::Ended(closing)) = net.take_events(1).pop() else { panic!("still open") };
    assert_eq!((closing.code, &*closing.message), (CloseCode::Fault, "game.js:7: oops"));
    assert!(net.server.stored.is_none());
}

#[test]
fn a_slow_game_delays_no_event() {
    let mut net = Net::with_peers(ROLLBACK, 2);
    net.server.game_lag = ms(60_000);
    net.run(ms(1000));
    net.set_input(0, &[1]);
    net.run(ms(45));
    assert!(matches!(net.take_events(1).pop(), Some(SessionEvent::Input { player: 1, .. })));
}

#[test]
fn what_the_server_would_close_for_is_an_error_at_the_sender() {
    let mut net = Net::with_peers(ROLLBACK, 1);
    let errors = net.act(0, |session, now| {
        [
            session.set_input(now, json!({ "jump": true }).as_object().unwrap()).err(),
            session.set_input(now, json!({ "mark": 4096 }).as_object().unwrap()).err(),
            session.command(now, "dance", &Value::Null).err(),
            session.command(now, "build", &json!("a long argument")).err(),
            session.chat(now, &"x".repeat(1025)).err(),
            session.push_motion(now, &[0.0]).err(),
        ]
    });
    let causes =
        ["jump", "mark", "dance", "8 bytes", "1024 bytes", &SendError::WrongKind.to_string()];
    for (error, cause) in errors.into_iter().zip(causes) {
        assert!(error.is_some_and(|error| error.to_string().contains(cause)), "{cause}");
    }
    net.run(ms(1000));
    assert!(net.seat(0).is_live() && net.server.actions(1).count() == 1);
}
