//! Offers of WebTransport, whose tokens lead a new session to the connection that it belongs to.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use parking_lot::Mutex;
use thinwire_datagram::{Mode, Offer};
use thinwire_rooms::TokenBucket;
use thinwire_webtransport::Session;
use tokio::sync::oneshot;

use crate::self_signed::SelfSigned;
use crate::{ClientAddress, Counted};

/// A handshake and the test of its link take several milliseconds of CPU. So when everyone comes
/// back at once after a restart, they get their offers in turn.
const OFFERS_PER_SECOND: f64 = 50.0;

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

/// A session, and what counts it as a connection of its address.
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
}

/// An offer that the client has not taken up. Dropping it withdraws it.
pub(crate) struct OpenOffer {
    pub session: oneshot::Receiver<Attachment>,
    offers: Arc<Offers>,
    token: String,
}

impl Offers {
    pub(crate) fn new(
        settings: WebTransportSettings,
        bound: SocketAddr,
        self_signed: Option<Arc<SelfSigned>>,
        is_overloaded: Box<dyn Fn() -> bool + Send + Sync>,
    ) -> Arc<Self> {
        let rate = TokenBucket::new(Instant::now(), OFFERS_PER_SECOND, OFFERS_PER_SECOND).into();
        Arc::new(Self { settings, bound, self_signed, is_overloaded, rate, open: Mutex::default() })
    }

    /// A port on loopback is of no use to a client elsewhere, unless something forwards to it.
    pub(crate) fn is_reachable_from(&self, client: ClientAddress) -> bool {
        let WebTransportSettings { public_host, public_port, .. } = &self.settings;
        let is_forwarded = public_host.is_some() || public_port.is_some();
        is_forwarded || client.ip.is_loopback() || !self.bound.ip().to_canonical().is_loopback()
    }

    /// Makes an offer, unless the server cannot afford one just now.
    pub(crate) fn make(self: &Arc<Self>, now: Instant) -> Option<(Offer, OpenOffer)> {
        if (self.is_overloaded)() || !self.rate.lock().take(now, 1.0) {
            return None;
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
        Some((offer, OpenOffer { session, offers: self.clone(), token }))
    }

    /// Uses a token up. The result hands a session to the connection that offered it.
    pub(crate) fn redeem(&self, token: &str) -> Option<oneshot::Sender<Attachment>> {
        self.open.lock().remove(token)
    }
}

impl Drop for OpenOffer {
    fn drop(&mut self) {
        self.offers.redeem(&self.token);
    }
}
