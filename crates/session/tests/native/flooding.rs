//! A session keeps inside the room's limits, however fast its program calls it.

use serde_json::json;
use thinwire_native::wire::{Op, Settings, Target};
use thinwire_session::{SendError, SessionEvent};

use crate::harness::{Net, RELAY, ROLLBACK, ms};

#[test]
fn sending_flat_out_through_stalls_is_not_a_flood() {
    let mut net = Net::with_peers(ROLLBACK, 1);
    let (mut messages, mut requests) = (0, 0);
    for turn in 0..800 {
        // Each stall delivers five seconds' worth at once, while the room's buckets are nearly empty.
        if turn % 300 == 200 {
            net.peers[0].up.stalled_until = Some(net.now() + ms(5000));
        }
        net.set_input(0, &[1 + (turn % 2) as u8]);
        net.act(0, |session, now| {
            let send = |_: &_| session.send(now, Target::Others, &json!(0)).is_ok();
            messages += (0..5000).take_while(send).count();
            let request = |_: &_| session.request(now, Op::Configure(Settings::default())).is_ok();
            requests += (0..5000).take_while(request).count();
            assert_eq!(session.chat(now, "more"), Err(SendError::Busy));
        });
        net.run(ms(50));
    }
    let is_close = |it: &_| matches!(it, SessionEvent::Ended(_) | SessionEvent::Interrupted(_));
    assert_eq!(net.take_events(0).into_iter().find(is_close), None);
    assert!(messages > 9000 && requests > 500, "{messages} messages, {requests} requests");
}

#[test]
fn movement_from_an_uncapped_loop_is_not_a_flood() {
    let mut net = Net::with_peers(RELAY, 1);
    net.peers[0].sent.clear();
    for x in 0..30_000 {
        net.act(0, |session, now| session.push_motion(now, &[x.into(), 0.0])).unwrap();
    }
    // A connection is closed after a burst of 3,000 messages, and the room uses only 100 batches.
    assert!((100..3000).contains(&net.peers[0].sent.len()), "{}", net.peers[0].sent.len());
}
