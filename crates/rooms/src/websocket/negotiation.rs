//! Agrees on `permessage-deflate` in the handshake, by section 7.1 of RFC 7692.

use crate::Compression;

const EXTENSION: &str = "permessage-deflate";

/// Accepts the first valid offer in a `Sec-WebSocket-Extensions` header. Returns what the client
/// can inflate, and the response's header. With no valid offer, the connection goes on
/// uncompressed.
///
/// The response always has `client_no_context_takeover`, so that a connection needs no inflater
/// between messages.
pub fn negotiate(offers: &str) -> Option<(Compression, String)> {
    // A comma between quotes is malformed, and what follows it is no offer.
    let offers = offers.split(',').take_while(|offer| offer.matches('"').count() % 2 == 0);
    offers.filter_map(accept).next()
}

fn accept(offer: &str) -> Option<(Compression, String)> {
    let mut parameters = offer.split(';').map(str::trim);
    parameters.next().filter(|name| name.eq_ignore_ascii_case(EXTENSION))?;
    let mut compression = Compression::FULL;
    let mut response = format!("{EXTENSION}; client_no_context_takeover");
    let mut seen = Vec::new();
    for parameter in parameters {
        let (name, bits) = match parameter.split_once('=') {
            Some((name, value)) => (name.trim_end(), Some(window_bits(value.trim_start())?)),
            None => (parameter, None),
        };
        if seen.contains(&name) {
            return None;
        }
        seen.push(name);
        match (name, bits) {
            ("client_no_context_takeover", None) | ("client_max_window_bits", _) => {}
            ("server_no_context_takeover", None) => {
                compression.keeps_context = false;
                response += "; server_no_context_takeover";
            }
            ("server_max_window_bits", Some(bits)) => {
                compression.window_bytes = 1 << bits;
                response += &format!("; server_max_window_bits={bits}");
            }
            _ => return None,
        }
    }
    Some((compression, response))
}

/// From 8 to 15, perhaps in quotes, and with no sign or leading zero.
fn window_bits(value: &str) -> Option<u8> {
    let digits = value.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(value);
    (8..=15).find(|bits: &u8| bits.to_string() == digits)
}
