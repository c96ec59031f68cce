//! Whatever a peer sends in datagrams and segments, an end refuses it or goes on within its limits.
//! What parses is written back with the same meaning.

use std::time::{Duration, Instant};

use thinwire_datagram::{
    Channel, ClientLink, Control, Datagram, MAX_DATAGRAM_BYTES, Malformed, Mode, Offer, ServerLink,
};

use crate::input::{Step, join, steps};

const MAX_MESSAGE_BYTES: usize = 4096;

fn offer() -> Offer {
    Offer { host: None, port: 1, token: "t".into(), hash: None }
}

/// Each step goes to a server and to a client, as a datagram or else on the WebSocket. A step may
/// also have them send its bytes, or close their sessions.
pub fn check(input: &[u8]) {
    let mut now = Instant::now();
    let (mut server, mut client) = (ServerLink::new(now, Mode::OnLoss), ClientLink::default());
    client.handle_socket(now, &Control::Offer(offer()).encode()).unwrap();
    let mut is_alive = [true; 2];
    for Step { who, drops, rejoins: sends, message, wait_ms } in steps(input) {
        check_round_trip(message);
        if is_alive[0] {
            server.handle_timeout(now, || Ok(offer()));
            server.handle_open(now);
            let handled = match who {
                0 => server.handle_datagram(now, message),
                _ => server.handle_socket(now, message).map(drop),
            };
            if drops {
                server.handle_close(now);
            }
            let to_send = sends.then_some(message);
            is_alive[0] = handled.and_then(|()| drain(&mut server.channel, now, to_send)).is_ok();
        }
        if is_alive[1] {
            client.handle_timeout(now);
            client.handle_open(now);
            let handled = match who {
                0 => client.handle_datagram(now, message),
                _ => client.handle_socket(now, message).map(drop),
            };
            if drops {
                client.handle_close();
            }
            let to_send = sends.then_some(message);
            is_alive[1] = handled.and_then(|()| drain(&mut client.channel, now, to_send)).is_ok();
            assert!(!is_alive[1] || client.deadline().is_none_or(|deadline| deadline > now));
        }
        now += Duration::from_millis(wait_ms);
    }
}

fn check_round_trip(bytes: &[u8]) {
    if let Ok(datagram) = Datagram::decode(bytes) {
        assert_eq!(Datagram::decode(&datagram.encode()), Ok(datagram));
    }
    if let Ok(Some(control)) = Control::decode(bytes) {
        assert!(Control::decode(&control.encode()) == Ok(Some(control)));
    }
}

fn drain(channel: &mut Channel, now: Instant, to_send: Option<&[u8]>) -> Result<(), Malformed> {
    while let Some(message) = channel.poll_message()? {
        assert!((1..=MAX_MESSAGE_BYTES).contains(&message.len()));
    }
    if let Some(message) = to_send {
        let _ = channel.send(now, &[message]);
    }
    for datagram in channel.poll_datagrams(now, false) {
        assert!(datagram.len() <= MAX_DATAGRAM_BYTES && Datagram::decode(&datagram).is_ok());
    }
    while let Some(message) = channel.poll_socket() {
        assert!(matches!(Control::decode(&message), Ok(Some(_))));
    }
    Ok(())
}

pub fn seeds() -> Vec<Vec<u8>> {
    let datagram = |sequence, ack, offset, bytes| {
        let datagram = Datagram { is_probe: true, sequence, missed: 0, ack, offset, bytes };
        [&[4 << 3 | 4], &datagram.encode()[..]].concat()
    };
    let on_socket = |control: Control| [&[6 << 3 | 1], &control.encode()[..]].concat();
    let steps = [
        datagram(0, 0, 0, b""),
        on_socket(Control::Segment { offset: 0, bytes: b"\0" }),
        datagram(2, 1, 4, b"\x03abc"),
        datagram(1, 3, 1, b"\x02hi\x03a"),
        datagram(3, 9, 8, b"\x80\x01a long one"),
    ];
    let endings = [Control::Stall, Control::Detach, Control::Offer(offer())].map(on_socket);
    endings.into_iter().map(|last| join(&[&steps[..], &[last]].concat())).collect()
}
