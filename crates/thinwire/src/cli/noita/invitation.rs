//! What `thinwire noita host` prints: the address to send to friends, and who can reach it.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use thinwire_net::Endpoint;
use thinwire_server::config::{Config, FriendsPage};

const PAGE: &str = FriendsPage::PATH;
const SEND: &str = "Send your friends this page. It tells them what to do:";

/// The settings that decide how friends reach the server.
pub struct Invitation {
    endpoint: Endpoint,
    public_url: Option<String>,
    data: PathBuf,
}

/// One of this machine's addresses, with the name of its network interface.
pub struct Interface {
    name: String,
    ip: IpAddr,
}

/// The addresses that another machine might reach. There are none if the system will not list them.
pub fn network_interfaces() -> Vec<Interface> {
    let all = if_addrs::get_if_addrs().unwrap_or_default().into_iter();
    all.filter(|it| !it.is_loopback() && !it.is_link_local())
        .map(|it| Interface { ip: it.ip(), name: it.name })
        .collect()
}

impl Invitation {
    pub fn new(config: &Config) -> Self {
        Self {
            endpoint: config.endpoint.clone(),
            public_url: config.public_url.clone(),
            data: std::path::absolute(&config.data).unwrap_or_else(|_| config.data.clone()),
        }
    }

    /// `local_url` is how this machine reaches the server. It has the real port, if 0 was asked for.
    pub fn text(&self, local_url: &str, interfaces: Vec<Interface>) -> String {
        let local = local_url.split_once("://").and_then(|(scheme, address)| {
            Some((scheme, address.parse::<SocketAddr>().ok()?.port()))
        });
        let listening = match &self.endpoint {
            Endpoint::Tcp(address) if !address.ip().is_loopback() => Some(address.ip()),
            _ => None,
        };
        let advice = match (&self.public_url, listening.zip(local)) {
            (Some(public), Some((_, (_, port)))) => format!(
                "{SEND}\n\n    {public}{PAGE}\n\n\
                 Let TCP port {port} through this machine's firewall, and forward it in your router.\n\
                 To play on this machine, follow {local_url}{PAGE} yourself. Keep to one address:\n\
                 at another you are another guest, who does not own your rooms."
            ),
            (Some(public), None) => format!("{SEND}\n\n    {public}{PAGE}"),
            (None, Some((ip, (scheme, port)))) => on_the_lan(scheme, ip, port, interfaces),
            (None, None) => format!(
                "Only this machine can reach the page for friends, which is at {PAGE}. Listen on\n\
                 0.0.0.0 to let others in, or give your proxy's address with --public-url."
            ),
        };
        format!("{advice}\n\nThe server's data is in {}. Ctrl+C stops it.\n", self.data.display())
    }
}

fn on_the_lan(scheme: &str, listening: IpAddr, port: u16, mut found: Vec<Interface>) -> String {
    let link = |ip| format!("    {scheme}://{}{PAGE}", SocketAddr::new(ip, port));
    found.retain(|it| it.ip.is_ipv4() == listening.is_ipv4());
    found.sort_by_key(|it| likelihood_rank(it.ip));
    let links = match found.as_slice() {
        _ if !listening.is_unspecified() => link(listening),
        [] => format!("    {scheme}://THIS-MACHINES-ADDRESS:{port}{PAGE}   (no network was found)"),
        [only] => link(only.ip),
        several => {
            let lines = several.iter().map(|it| format!("{}   ({})\n", link(it.ip), it.name));
            lines.collect::<String>()
                + "\nTake the address on the network that you share with them."
        }
    };
    format!(
        "{SEND}\n\n{links}\n\n\
         To play too, follow the page yourself. Let TCP port {port} through this machine's firewall.\n\
         For friends outside your network or VPN, forward that port to this machine in your router,\n\
         and start again with --public-url {scheme}://YOUR-PUBLIC-ADDRESS:{port}"
    )
}

/// Home routers hand out 192.168/16 or 10/8. Containers and virtual machines favour 172.16/12.
fn likelihood_rank(ip: IpAddr) -> u8 {
    match ip {
        IpAddr::V4(ip) => match ip.octets() {
            [192, 168, ..] => 0,
            [10, ..] => 1,
            _ if ip.is_private() => 3,
            _ => 2,
        },
        IpAddr::V6(_) => 2,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(listen: &str, public_url: Option<&str>, interfaces: &[(&str, &str)]) -> String {
        let endpoint = Endpoint::Tcp(listen.parse().unwrap());
        let invitation =
            Invitation { endpoint, public_url: public_url.map(Into::into), data: "data".into() };
        let interfaces = interfaces
            .iter()
            .map(|&(name, ip)| Interface { name: name.into(), ip: ip.parse().unwrap() });
        invitation.text("http://127.0.0.1:5000", interfaces.collect())
    }

    fn links(listen: &str, interfaces: &[(&str, &str)]) -> Vec<String> {
        let text = text(listen, None, interfaces);
        text.lines().filter_map(|line| Some(line.strip_prefix("    ")?.to_owned())).collect()
    }

    const MACHINE: &[(&str, &str)] = &[
        ("docker0", "172.17.0.1"),
        ("vpn", "100.64.0.9"),
        ("wifi", "2001:db8::7"),
        ("wifi", "192.168.1.20"),
    ];

    #[test]
    fn the_home_network_comes_first_and_each_address_names_its_interface() {
        let expected = [
            "http://192.168.1.20:5000/noita   (wifi)",
            "http://100.64.0.9:5000/noita   (vpn)",
            "http://172.17.0.1:5000/noita   (docker0)",
        ];
        assert_eq!(links("0.0.0.0:0", MACHINE), expected);
    }

    #[test]
    fn it_says_how_to_let_friends_in_and_where_the_host_plays() {
        let lan = text("0.0.0.0:0", None, MACHINE);
        for part in ["port 5000", "firewall", "forward", "--public-url"] {
            assert!(lan.contains(part), "{lan}");
        }
        let public = text("0.0.0.0:0", Some("http://noita.example"), MACHINE);
        for part in ["http://noita.example/noita", "http://127.0.0.1:5000/noita", "another guest"] {
            assert!(public.contains(part), "{public}");
        }
    }

    #[test]
    fn only_addresses_that_are_listened_on_are_offered() {
        assert_eq!(links("[::]:0", MACHINE), ["http://[2001:db8::7]:5000/noita"]);
        assert_eq!(links("100.64.0.9:0", MACHINE), ["http://100.64.0.9:5000/noita"]);
        assert!(links("127.0.0.1:0", MACHINE).is_empty());
        assert!(links("0.0.0.0:0", &[])[0].contains("no network was found"));
    }
}
