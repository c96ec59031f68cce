//! What a server makes of a client that breaks the protocol.

use thinwire_datagram::{Control, Datagram, Malformed};

use crate::harness::Harness;

/// The first error, if a client that has sent no bytes yet goes on with this datagram.
fn after_datagram(bytes: &[u8]) -> Result<Option<Vec<u8>>, Malformed> {
    let mut it = Harness::attached(0.0);
    it.pair.server.handle_datagram(it.now, bytes)?;
    it.pair.server.channel.poll_message()
}

#[test]
fn a_wrong_datagram_is_refused_with_its_cause() {
    let good =
        Datagram { is_probe: false, sequence: 200, missed: 0, ack: 0, offset: 0, bytes: b"\x01a" };
    assert_eq!(after_datagram(&good.encode()), Ok(Some(b"a".into())));
    for (datagram, cause) in [
        (Vec::new(), Malformed::Unreadable),
        (vec![2, 0, 0, 0, 0], Malformed::Unreadable),
        (vec![0, 0, 0, 0, 0x80], Malformed::Unreadable),
        (Datagram { bytes: &[0; 1024], ..good }.encode(), Malformed::Unreadable),
        (Datagram { ack: 1, ..good }.encode(), Malformed::NeverSent),
        (Datagram { missed: 1000, ..good }.encode(), Malformed::NeverSent),
        (Datagram { offset: 16_383, ..good }.encode(), Malformed::Offset),
        (Datagram { offset: u64::MAX, ..good }.encode(), Malformed::Offset),
        (Datagram { bytes: &[0x81, 0x20], ..good }.encode(), Malformed::MessageLength),
        (Datagram { bytes: &[0x80; 11], ..good }.encode(), Malformed::MessageLength),
    ] {
        assert_eq!(after_datagram(&datagram), Err(cause), "{datagram:02x?}");
    }
}

#[test]
fn a_wrong_message_is_refused_with_its_cause() {
    for (message, cause) in [
        (vec![0x31], Malformed::Unreadable),
        (Control::Detach.encode(), Malformed::Unreadable),
        (b"\x30{\"port\":1,\"token\":\"\"}".into(), Malformed::Unreadable),
        (Control::Segment { offset: 0, bytes: &[0; 16_385] }.encode(), Malformed::Unreadable),
        (Control::Segment { offset: 1, bytes: &[0] }.encode(), Malformed::Offset),
    ] {
        let mut it = Harness::attached(0.0);
        assert_eq!(it.pair.server.handle_socket(it.now, &message), Err(cause));
    }
}

#[test]
fn a_leap_in_the_sequence_counts_as_a_short_gap() {
    let mut it = Harness::attached(0.0);
    let leap =
        Datagram { is_probe: false, sequence: u64::MAX, missed: 0, ack: 0, offset: 0, bytes: &[] };
    it.pair.server.handle_datagram(it.now, &leap.encode()).unwrap();
    assert_eq!(it.pair.server.channel.counts().lost_in, 32);
}
