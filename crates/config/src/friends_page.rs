//! What the page for Noita players offers, and which address it names.

use std::path::PathBuf;

use axum::http::Uri;
use thinwire_net::Endpoint;

/// The page that tells Noita players how to join. Only `thinwire noita host` changes the default.
#[derive(Default)]
pub struct FriendsPage {
    /// Whether `/` leads to it.
    pub is_home: bool,
    /// The program that it offers for download.
    pub executable: Option<PathBuf>,
}

impl FriendsPage {
    pub const PATH: &str = "/noita";
}

/// The server address to show a visitor. The public URL may not work from the server's own network,
/// so a visitor who came directly by another address is shown that one. Behind a proxy the public
/// URL is used, since a proxy hides the scheme and may replace the host. A listener on loopback
/// counts as proxied, since friends can reach it in no other way.
pub fn address_for_friends<'a>(
    endpoint: &Endpoint,
    public_url: Option<&'a str>,
    requested: &'a str,
    proxied: bool,
) -> &'a str {
    let is_local_only = match endpoint {
        Endpoint::Tcp(address) => address.ip().to_canonical().is_loopback(),
        Endpoint::Unix(_) => true,
    };
    let authority = |url: &str| url.parse::<Uri>().ok()?.authority().cloned();
    let fits =
        |public: &&str| proxied || is_local_only || authority(public) == authority(requested);
    public_url.filter(fits).unwrap_or(requested)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_direct_visitor_by_another_address_is_not_given_the_public_one() {
        const PUBLIC: &str = "https://noita.example";
        for (listen, requested, proxied, expected) in [
            ("0.0.0.0:1", "http://192.168.1.20:1", false, "http://192.168.1.20:1"),
            ("0.0.0.0:1", "http://127.0.0.1:1", false, "http://127.0.0.1:1"),
            ("0.0.0.0:1", "http://noita.example:1", false, "http://noita.example:1"),
            ("0.0.0.0:1", "http://Noita.Example", false, PUBLIC),
            ("0.0.0.0:1", "http://127.0.0.1:1", true, PUBLIC),
            ("127.0.0.1:1", "http://127.0.0.1:1", false, PUBLIC),
            ("[::1]:1", "http://localhost:1", false, PUBLIC),
        ] {
            let endpoint = Endpoint::Tcp(listen.parse().unwrap());
            let address = address_for_friends(&endpoint, Some(PUBLIC), requested, proxied);
            assert_eq!(address, expected, "on {listen}");
        }
    }
}
