//! The settings of WebTransport.

use std::net::Ipv6Addr;

use thinwire_net::{DatagramMode, Endpoint, WebTransportSettings};
use url::Host;

use crate::settings::{JWT_SECRET, WEBTRANSPORT, WEBTRANSPORT_ADDRESS, WEBTRANSPORT_LISTEN};
use crate::{ConfigError, Sources, parse};

/// None if it is off. A server that stands in for Noita's opens no port that the original did not,
/// unless the operator asks for it with any of the three settings.
pub fn settings(
    sources: &Sources,
    endpoint: &Endpoint,
) -> Result<Option<WebTransportSettings>, ConfigError> {
    let address = sources.optional(WEBTRANSPORT_LISTEN, parse::socket_address)?;
    let public = sources.optional(WEBTRANSPORT_ADDRESS, host_and_port)?;
    let (mode, is_asked_for) = match sources.optional(WEBTRANSPORT, mode)? {
        Some(None) => return Ok(None),
        Some(Some(mode)) => (mode, true),
        None => (DatagramMode::OnLoss, address.is_some() || public.is_some()),
    };
    let has_port = address.is_some() || matches!(endpoint, Endpoint::Tcp(_));
    if is_asked_for && !has_port {
        let blamed = if public.is_some() { WEBTRANSPORT_ADDRESS } else { WEBTRANSPORT };
        let cause = format!("a unix socket has no port, so this needs {WEBTRANSPORT_LISTEN} too");
        return Err(sources.error(blamed, cause));
    }
    let is_on = is_asked_for || has_port && sources.layer(JWT_SECRET).is_none();
    let (public_host, public_port) = public.unwrap_or_default();
    Ok(is_on.then_some(WebTransportSettings { mode, address, public_host, public_port }))
}

/// It is also taken as a switch, since `webtransport = false` is what many would write.
fn mode(text: &str) -> Result<Option<DatagramMode>, String> {
    let (auto, always) = (Some(DatagramMode::OnLoss), Some(DatagramMode::Always));
    let chosen = parse::choice(&[("auto", auto), ("always", always), ("off", None)])(text);
    chosen.or_else(|expected| parse::switch(text).map(|on| auto.filter(|_| on)).or(Err(expected)))
}

/// The host comes out as a URL has it, with an IPv6 address in brackets.
fn host_and_port(text: &str) -> Result<(Option<String>, Option<u16>), &'static str> {
    let expected = "expected HOST, HOST:PORT or :PORT, such as play.example.com:4444";
    if let Ok(address) = text.parse::<Ipv6Addr>() {
        return Ok((Some(format!("[{address}]")), None));
    }
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !text.ends_with(']') => (host, Some(port)),
        // A URL would take a bare number for an IPv4 address.
        _ if text.bytes().all(|byte| byte.is_ascii_digit()) => ("", Some(text)),
        _ => (text, None),
    };
    let port = port.map(parse::number(1..=u16::MAX)).transpose().or(Err(expected))?;
    let host = (!host.is_empty()).then(|| Host::parse(host)).transpose().or(Err(expected))?;
    Ok((host.map(|host| host.to_string()), port))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_public_address_is_a_host_a_port_or_both() {
        for (text, host, port) in [
            ("Play.Example.com:443", Some("play.example.com"), Some(443)),
            ("203.0.113.7", Some("203.0.113.7"), None),
            (":4445", None, Some(4445)),
            ("4445", None, Some(4445)),
            ("2001:db8::1", Some("[2001:db8::1]"), None),
            ("[2001:db8::1]", Some("[2001:db8::1]"), None),
            ("[2001:db8::1]:9", Some("[2001:db8::1]"), Some(9)),
        ] {
            assert_eq!(host_and_port(text), Ok((host.map(Into::into), port)), "{text}");
        }
        for text in
            ["https://example.com", "https://example.com:1", "a:0", "a:70000", "a b", "a/b", ":"]
        {
            assert!(host_and_port(text).is_err(), "{text}");
        }
    }
}
