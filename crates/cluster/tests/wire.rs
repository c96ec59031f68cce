//! The messages between nodes keep their encoding.

#[path = "support/golden.rs"]
mod golden;

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use golden::assert_golden;
use serde::{Deserialize, Serialize};
use thinwire_cluster::wire::rooms::{ControlDef, WireDelivery, WireListedRoom};
use thinwire_cluster::wire::{Packet, PeerMessage, Segment, decode};
use thinwire_rooms::{
    Class, ClientId, Close, Control, Delivery, Drain, ListedRoom, Listing, Member, Message,
    Movement, Seats, Slot,
};

#[test]
fn packets() {
    let segment = Segment { received: 300, offset: 4, bytes: "bytes".into() };
    assert_golden(
        "packet",
        [Packet::Hello(1 << 40), Packet::Segment { from: 1, session: 2, segment }],
    );
}

#[test]
fn the_hello_of_version_1_is_still_read() {
    let hello = decode(&[0x00, 0xac, 0x02]);
    assert!(matches!(hello, Ok(Packet::Hello(300))), "{hello:?}");
}

#[test]
fn peer_messages() {
    let member = Member {
        id: "7".into(),
        name: "Ann".into(),
        present: true,
        spectator: false,
        is_owner: true,
    };
    let listing = |protected, locked| Listing {
        name: "title".into(),
        game: "game".into(),
        rules: Some("hash".into()),
        owner: "owner".into(),
        capacity: 200,
        protected,
        locked,
        unlisted: false,
        options: r#"{"map":"big"}"#.into(),
        details: r#"{"open":false}"#.into(),
        closed_to_matches: true,
        slow_motion: true,
        kept: true,
        has_run: false,
        members: vec![member.clone()],
    };
    let listed = |listing| {
        let opened = UNIX_EPOCH + Duration::from_millis(1500);
        let listed = WireListedRoom(ListedRoom { id: "id".into(), opened, listing });
        PeerMessage::Listed { room: 1, protocol: "protocol".into(), listed }
    };
    let deliveries = vec![WireDelivery(Delivery::Detach(Slot(9)))];
    let request = "request".into();
    assert_golden(
        "peer-message",
        [
            PeerMessage::Notice("notice".into()),
            PeerMessage::Status("{}".into()),
            listed(listing(true, false)),
            listed(listing(false, true)),
            PeerMessage::ListComplete,
            PeerMessage::Unlisted(1),
            PeerMessage::Ended(1),
            PeerMessage::Request { room: 1, client: 2, request, permit: Some(3), call: Some(4) },
            PeerMessage::Disconnect { room: 1, client: 2 },
            PeerMessage::Deliver { room: 1, deliveries, permit: Some(3) },
            PeerMessage::Answer { room: 1, call: 4, answer: "answer".into() },
            PeerMessage::Release(3),
            PeerMessage::SyncRequest,
            PeerMessage::SyncReply,
            PeerMessage::Draining,
            PeerMessage::Goodbye,
        ],
    );
}

#[test]
fn deliveries() {
    let (some, others): (Seats, Seats) =
        (Slot(1).into(), [Slot(64), Slot(255)].into_iter().collect());
    let movement = Movement { sender: Slot(3), whole: "whole".into(), position: "position".into() };
    let deliveries = [
        Delivery::Attach(Slot(1), ClientId(2)),
        Delivery::Detach(Slot(1)),
        Delivery::Send(some, Message::binary(Class::Prompt, "prompt").barrier()),
        Delivery::Send(some, Message::binary(Class::Paced, "paced").timed()),
        Delivery::Send(some, Message::text(Class::Lazy, "lazy")),
        Delivery::Move { whole: some, position: others, movement: Arc::new(movement) },
        Delivery::Close(others, Close::fixed(1008, "reason")),
        Delivery::Flush(some),
    ];
    assert_golden("delivery", deliveries.map(WireDelivery));
}

#[test]
fn controls() {
    #[derive(Serialize, Deserialize)]
    struct WireControl(#[serde(with = "ControlDef")] Control);

    let [grace, drop_dead, notify_interval] = [1, 2, 3].map(Duration::from_secs);
    let controls = [
        Control::Announce("text".into()),
        Control::Kick { user: "user".into(), reason: "reason".into() },
        Control::Close("reason".into()),
        Control::Drain(Drain { grace, drop_dead, notify_interval }),
        Control::Shutdown,
    ];
    assert_golden("control", controls.map(WireControl));
}
