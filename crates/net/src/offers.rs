//! Offers of WebTransport. An offer's token ties a new session to its WebSocket connection.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use thinwire_datagram::{Mode, Offer};
use thinwire_rooms::TokenBucket;
use thinwire_webtransport::Session;
use tokio::sync::oneshot;

use crate::self_signed::SelfSigned;
use crate::{AddressCounter, ClientAddress, Counted};

/// A handshake and the test of its link take about 10 ms of CPU. So this rate limits them to half
/// of a core, even when all clients reconnect at once after a restart.
const OFFERS_PER_SECOND: f64 = 50.0;

/// The longest wait for which a connection gets a place in the queue. One that would wait longer
/// gets no place, and asks again after that wait.
const LONGEST_QUEUE: Duration = Duration::from_secs(60);

/// How long a connection waits before it asks an overloaded server again.
const OVERLOAD_WAIT: Duration = Duration::from_secs(5);

/// Where and for whom the server has WebTransport.
#[derive(Debug, Clone)]
pub struct WebTransportSettings {
    /// Which links get datagrams.
    pub mode: Mode,
    /// The UDP address, if it is not the listener's.
    pub address: Option<SocketAddr>,
    /// The host that clients are sent to, if it is not their WebSocket's.
    pub public_host: Option<String>,
    /// The port that they are sent to, if it is not the one that is bound.
    pub public_port: Option<u16>,
}

/// A session, and the guard that counts it against its address's limit.
pub(crate) type Attachment = (Session, Counted);

/// What connections need in order to offer their clients WebTransport.
pub struct Offers {
    pub(crate) settings: WebTransportSettings,
    pub(crate) bound: SocketAddr,
    self_signed: Option<Arc<SelfSigned>>,
    is_overloaded: Box<dyn Fn() -> bool + Send + Sync>,
    rate: Mutex<TokenBucket>,
    /// By token. A connection has one entry at most.
    open: Mutex<HashMap<String, oneshot::Sender<Attachment>>>,
    /// The same offers, by their WebSocket's address.
    by_address: AddressCounter,
}

/// An offer that the client has not taken up. Dropping it withdraws it.
pub(crate) struct OpenOffer {
    pub session: oneshot::Receiver<Attachment>,
    offers: Arc<Offers>,
    token: String,
    _counted: Counted,
}

impl Offers {
    pub(crate) fn new(
        settings: WebTransportSettings,
        bound: SocketAddr,
        self_signed: Option<Arc<SelfSigned>>,
        is_overloaded: Box<dyn Fn() -> bool + Send + Sync>,
    ) -> Arc<Self> {
        let rate = TokenBucket::new(Instant::now(), OFFERS_PER_SECOND, OFFERS_PER_SECOND).into();
        let (open, by_address) = Default::default();
        Arc::new(Self { settings, bound, self_signed, is_overloaded, rate, open, by_address })
    }

    /// A port on loopback is of no use to a client elsewhere, unless something forwards to it.
    pub(crate) fn is_reachable_from(&self, client: ClientAddress) -> bool {
        let WebTransportSettings { public_host, public_port, .. } = &self.settings;
        let is_forwarded = public_host.is_some() || public_port.is_some();
        is_forwarded || client.ip.is_loopback() || !self.bound.ip().to_canonical().is_loopback()
    }

    /// Makes an offer, or says how long to wait for one. `has_turn` records, between calls, that
    /// the connection has a place in the queue.
    pub(crate) fn make(
        self: &Arc<Self>,
        now: Instant,
        subscriber: IpAddr,
        has_turn: &mut bool,
    ) -> Result<(Offer, OpenOffer), Duration> {
        if (self.is_overloaded)() {
            *has_turn = false;
            return Err(OVERLOAD_WAIT);
        }
        if !std::mem::take(has_turn) {
            let mut rate = self.rate.lock();
            let wait = rate.borrow(now, 1.0);
            if wait > LONGEST_QUEUE {
                rate.refund(1.0);
            }
            if !wait.is_zero() {
                *has_turn = wait <= LONGEST_QUEUE;
                return Err(wait);
            }
        }
        let (token, (sender, session)) =
            (hex::encode(rand::random::<[u8; 16]>()), oneshot::channel());
        self.open.lock().insert(token.clone(), sender);
        let offer = Offer {
            host: self.settings.public_host.clone(),
            port: self.settings.public_port.unwrap_or(self.bound.port()),
            token: token.clone(),
            hash: self.self_signed.as_ref().map(|it| it.hash(SystemTime::now())),
        };
        let _counted = self.by_address.count(subscriber);
        Ok((offer, OpenOffer { session, offers: self.clone(), token, _counted }))
    }

    /// Whether anyone has an open offer, and whether this address has.
    pub(crate) fn are_open(&self, subscriber: IpAddr) -> (bool, bool) {
        let one_more = self.by_address.count(subscriber);
        (one_more.in_all() > 1, one_more.at_address() > 1)
    }

    /// Consumes a token. The result hands a session to the connection that offered it.
    pub(crate) fn redeem(&self, token: &str) -> Option<oneshot::Sender<Attachment>> {
        self.open.lock().remove(token)
    }
}

impl Drop for OpenOffer {
    fn drop(&mut self) {
        self.offers.redeem(&self.token);
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    fn offers(bound: &str, public_port: Option<u16>) -> Arc<Offers> {
        let mode = Mode::OnLoss;
        let settings = WebTransportSettings { mode, address: None, public_host: None, public_port };
        Offers::new(settings, bound.parse().unwrap(), None, Box::new(|| false))
    }

    #[test]
    fn a_crowd_gets_its_offers_in_turn_and_each_asks_twice_at_most() {
        let (offers, address) = (offers("0.0.0.0:1", None), Ipv4Addr::LOCALHOST.into());
        let now = Instant::now();
        let ask = |_| {
            let mut has_turn = false;
            let wait = offers.make(now, address, &mut has_turn).err().unwrap_or_default();
            let is_served = has_turn && offers.make(now + wait, address, &mut has_turn).is_ok();
            (wait.as_millis(), is_served)
        };
        let asked: Vec<_> = (0..4000).map(ask).collect();
        let expected = [(0, false), (20, true), (60_000, true), (60_020, false), (60_020, false)];
        assert_eq!([49, 50, 3049, 3050, 3999].map(|index| asked[index]), expected);
    }

    #[test]
    fn a_port_on_loopback_is_offered_elsewhere_only_if_something_forwards_to_it() {
        let client = |ip: &str| ClientAddress { ip: ip.parse().unwrap(), proxied: true };
        let reaches = |offers: Arc<Offers>| {
            ["127.0.0.1", "203.0.113.7"].map(|ip| offers.is_reachable_from(client(ip)))
        };
        assert_eq!(reaches(offers("127.0.0.1:1", None)), [true, false]);
        assert_eq!(reaches(offers("127.0.0.1:1", Some(443))), [true, true]);
        assert_eq!(reaches(offers("[::]:1", None)), [true, true]);
    }
}
