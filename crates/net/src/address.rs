//! Where a connection comes from.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use axum::http::HeaderMap;
use ipnet::IpNet;

/// Where a request comes from. The listener adds it to every request's extensions.
#[derive(Debug, Clone, Copy)]
pub struct ClientAddress {
    /// The client's address.
    pub ip: IpAddr,
    /// Whether the socket is a trusted proxy's, in which case that proxy reported `ip`.
    pub proxied: bool,
}

impl ClientAddress {
    /// The key for per-address limits: an IPv4 address, or the /64 of one IPv6 subscriber.
    pub fn subscriber(&self) -> IpAddr {
        match self.ip {
            IpAddr::V6(v6) if !v6.is_loopback() => Ipv6Addr::from(v6.to_bits() >> 64 << 64).into(),
            other => other,
        }
    }

    /// The other end of a socket. A unix socket has no address, and only a proxy would use it.
    pub(crate) fn of_socket(ip: Option<IpAddr>, trusted: &[IpNet]) -> Self {
        match ip.map(|ip| ip.to_canonical()) {
            Some(ip) => Self { ip, proxied: is_trusted(ip, trusted) },
            None => Self { ip: Ipv4Addr::LOCALHOST.into(), proxied: true },
        }
    }

    /// Follows `X-Forwarded-For` back from its end, for as long as trusted proxies wrote it.
    pub(crate) fn forwarded(self, headers: &HeaderMap, trusted: &[IpNet]) -> Self {
        let lines = headers.get_all("x-forwarded-for").iter().rev();
        let hops = lines.flat_map(|line| line.to_str().unwrap_or("").rsplit(',').map(str::trim));
        let parse =
            |hop: &str| hop.parse().or_else(|_| hop.parse().map(|s: SocketAddr| s.ip())).ok();
        let (mut ip, mut believed) = (self.ip, self.proxied);
        for hop in hops.map_while(parse) {
            if !believed {
                break;
            }
            ip = hop.to_canonical();
            believed = is_trusted(ip, trusted);
        }
        Self { ip, ..self }
    }
}

fn is_trusted(ip: IpAddr, trusted: &[IpNet]) -> bool {
    trusted.iter().any(|network| network.contains(&ip))
}

/// A limit on each address.
#[derive(Debug, Clone, Copy)]
pub struct PerAddress {
    /// The limit.
    pub most: usize,
    /// Whether loopback is exempt, so that load tests fit.
    pub exempt_loopback: bool,
}

impl PerAddress {
    /// Whether this address is limited.
    pub fn applies_to(&self, ip: IpAddr) -> bool {
        !(self.exempt_loopback && ip.is_loopback())
    }
}
