//! Whose connection this is, and how many they have.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use axum::http::HeaderMap;
use ipnet::IpNet;
use parking_lot::Mutex;
use ring::hmac;

use crate::config::{Config, PerAddress};

/// Where a request comes from.
#[derive(Debug, Clone, Copy)]
pub struct Peer {
    pub address: IpAddr,
    /// Whether a trusted proxy stands between, in which case the address is that proxy's word.
    pub proxied: bool,
}

impl Peer {
    /// What limits count by: an IPv4 address, or the /64 that one IPv6 subscriber is given.
    pub fn subscriber(&self) -> IpAddr {
        match self.address {
            IpAddr::V6(v6) if !v6.is_loopback() => Ipv6Addr::from(v6.to_bits() >> 64 << 64).into(),
            other => other,
        }
    }
}

type Counts = Arc<Mutex<HashMap<IpAddr, usize>>>;

pub struct Addresses {
    trusted: Vec<IpNet>,
    limit: PerAddress,
    counts: Counts,
    log_key: hmac::Key,
}

impl Addresses {
    pub fn new(config: &Config) -> Self {
        Self {
            trusted: config.trusted_proxies.clone(),
            limit: config.limits.connections,
            counts: Counts::default(),
            log_key: hmac::Key::new(hmac::HMAC_SHA256, &rand::random::<[u8; 32]>()),
        }
    }

    /// The other end of a socket. A unix socket has no address, and only a proxy would use it.
    pub fn socket_peer(&self, address: Option<IpAddr>) -> Peer {
        match address.map(|address| address.to_canonical()) {
            Some(address) => Peer { address, proxied: self.is_trusted(address) },
            None => Peer { address: Ipv4Addr::LOCALHOST.into(), proxied: true },
        }
    }

    /// Follows `X-Forwarded-For` back from its end, for as long as trusted proxies wrote it.
    pub fn request_peer(&self, socket: Peer, headers: &HeaderMap) -> Peer {
        let lines = headers.get_all("x-forwarded-for").iter().rev();
        let hops = lines.flat_map(|line| line.to_str().unwrap_or("").rsplit(',').map(str::trim));
        let parse =
            |hop: &str| hop.parse().or_else(|_| hop.parse().map(|s: SocketAddr| s.ip())).ok();
        let (mut address, mut believed) = (socket.address, socket.proxied);
        for hop in hops.map_while(parse) {
            if !believed {
                break;
            }
            address = hop.to_canonical();
            believed = self.is_trusted(address);
        }
        Peer { address, ..socket }
    }

    /// Counts one more connection, unless its address has too many.
    pub fn admit(&self, peer: Peer) -> Option<Admission> {
        let subscriber = peer.subscriber();
        let mut counts = self.counts.lock();
        let count = counts.entry(subscriber).or_default();
        if *count >= self.limit.most && self.limit.applies_to(subscriber) {
            return None;
        }
        *count += 1;
        Some(Admission { subscriber, counts: self.counts.clone() })
    }

    /// What logs show in place of an address. It is the same only within one run of the server.
    pub fn pseudonym(&self, peer: Peer) -> String {
        let tag = hmac::sign(&self.log_key, peer.address.to_string().as_bytes());
        crate::identity::hex(&tag.as_ref()[..5])
    }

    fn is_trusted(&self, address: IpAddr) -> bool {
        self.trusted.iter().any(|network| network.contains(&address))
    }
}

/// One connection, counted until this is dropped.
pub struct Admission {
    subscriber: IpAddr,
    counts: Counts,
}

impl Drop for Admission {
    fn drop(&mut self) {
        let mut counts = self.counts.lock();
        let left = counts.remove(&self.subscriber).unwrap_or(1) - 1;
        if left > 0 {
            counts.insert(self.subscriber, left);
        }
    }
}
