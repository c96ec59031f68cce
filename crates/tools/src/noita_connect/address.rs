//! A server's address, from what a player types or pastes.

use std::fmt;
use std::net::Ipv6Addr;

use anyhow::{Result, anyhow, bail, ensure};
use url::{Host, Url};

/// The lobby server's default port.
const DEFAULT_PORT: u16 = 4444;

const EXAMPLE: &str = "expected an address such as http://192.168.1.20:4444";

/// A scheme, host and port. Its text has only ASCII letters, digits and `-._:/[]`.
#[derive(Clone)]
pub struct Origin(String);

impl Origin {
    /// The same origin with the `ws` or `wss` scheme.
    pub fn for_websockets(&self) -> String {
        self.0.replacen("http", "ws", 1)
    }

    /// The same text with `http`, if it has `https`.
    pub fn without_tls(&self) -> Option<Self> {
        self.0.strip_prefix("https:").map(|rest| Self(format!("http:{rest}")))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The origins that `typed` may mean, in the order in which to try them. There are two at most.
///
/// A path is dropped, so the address of any of the server's pages will do.
pub fn origins(typed: &str) -> Result<Vec<Origin>> {
    let text = typed.trim_matches(is_wrapping).trim_end_matches(['.', ',']);
    let text = text.trim_end_matches(is_wrapping);
    // A path or a query may hold another URL.
    let with_scheme = text.split_once("://").filter(|(start, _)| !start.contains(['/', '?', '#']));
    if let Some((scheme, rest)) = with_scheme {
        let scheme = match scheme.to_ascii_lowercase().as_str() {
            "http" | "ws" => "http",
            "https" | "wss" => "https",
            _ => bail!("the address must start with http:// or https://"),
        };
        return Ok(vec![origin(&parse(scheme, rest)?)?]);
    }
    let text = text.parse::<Ipv6Addr>().map_or(text.to_owned(), |ip| format!("[{ip}]"));
    let (mut plain, secure) = (parse("http", &text)?, parse("https", &text)?);
    // `Url` omits its scheme's default port, so only both parses together show whether a port was
    // typed.
    let has_port = plain.port().or(secure.port()).is_some();
    if !has_port {
        plain.set_port(Some(DEFAULT_PORT)).expect("an http URL can have a port");
    }
    let urls = match (secure.host(), has_port) {
        (Some(Host::Domain(_)), _) | (Some(Host::Ipv4(_)), true) => vec![secure, plain],
        _ => vec![plain],
    };
    urls.iter().map(origin).collect()
}

/// What shells and chat programs leave around an address.
fn is_wrapping(c: char) -> bool {
    c.is_whitespace() || "\"'`<>()‘’“”„«»\u{200b}\u{feff}".contains(c)
}

/// Errors do not repeat the text, since it may hold a password or a token.
fn parse(scheme: &str, rest: &str) -> Result<Url> {
    Url::parse(&format!("{scheme}://{rest}"))
        .map_err(|cause| anyhow!("the address is not valid ({cause}): {EXAMPLE}"))
}

fn origin(url: &Url) -> Result<Origin> {
    ensure!(
        url.username().is_empty() && url.password().is_none(),
        "the address must have no user or password"
    );
    let is_unspecified = match url.host().expect("an http URL has a host") {
        Host::Domain(name) => {
            // The URL standard lets quotes and `$` into a host's name.
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
            ensure!(name.chars().all(is_plain), "{name:?} is not a host's name: {EXAMPLE}");
            false
        }
        Host::Ipv4(ip) => ip.is_unspecified(),
        Host::Ipv6(ip) => {
            // The app gives the address as the TLS server name, with its brackets, which is not
            // valid.
            ensure!(
                url.scheme() == "http",
                "the app cannot use https with an IPv6 address: use the server's name"
            );
            ip.is_unspecified()
        }
    };
    ensure!(
        !is_unspecified,
        "that is the address on which a server listens, and not one that reaches it: ask your \
         host for their address, or use localhost on the host's own PC"
    );
    Ok(Origin(url.origin().ascii_serialization()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tried(typed: &str) -> String {
        let origins = origins(typed).unwrap_or_else(|error| panic!("{typed}: {error}"));
        origins.iter().map(Origin::to_string).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn an_address_means_these_origins() {
        for (typed, expected) in [
            ("HTTP://Lobby.Test:4444/noita?a#b", "http://lobby.test:4444"),
            ("http://lobby.test", "http://lobby.test"),
            ("wss://lobby.test:443/ws/", "https://lobby.test"),
            (" “<http://lobby.test:1>”.\r\n", "http://lobby.test:1"),
            ("(http://lobby.test:1).", "http://lobby.test:1"),
            ("[::1]:5/noita?x=http://a", "http://[::1]:5"),
            ("[::1]:5?x=http://a", "http://[::1]:5"),
            ("http://bücher.test", "http://xn--bcher-kva.test"),
            ("lobby.test", "https://lobby.test http://lobby.test:4444"),
            ("lobby.test:80/noita", "https://lobby.test:80 http://lobby.test"),
            ("lobby.test:443", "https://lobby.test http://lobby.test:443"),
            ("192.0.2.1", "http://192.0.2.1:4444"),
            ("192.0.2.1:5", "https://192.0.2.1:5 http://192.0.2.1:5"),
            ("2001:db8::1", "http://[2001:db8::1]:4444"),
            ("[2001:DB8:0::1]:5/", "http://[2001:db8::1]:5"),
        ] {
            assert_eq!(tried(typed), expected);
        }
    }

    #[test]
    fn a_refusal_names_its_cause() {
        for (typed, cause) in [
            ("", "empty host"),
            ("ftp://lobby.test", "http:// or https://"),
            ("lobby.test:44444444", "invalid port"),
            ("http://ann:sesame@lobby.test", "no user or password"),
            ("http://a\"+b+\".test", "not a host's name"),
            ("http://a${b}`.test", "not a host's name"),
            ("http://a%22b.test", "not a host's name"),
            ("0.0.0.0:4444", "listens"),
            ("http://[::]:4444", "listens"),
            ("https://[2001:db8::1]", "IPv6"),
        ] {
            let error = origins(typed).err().expect(typed).to_string();
            assert!(error.contains(cause) && !error.contains("sesame"), "{typed}: {error}");
        }
    }
}
