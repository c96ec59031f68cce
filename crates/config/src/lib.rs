//! The server's settings, checked and typed.
//!
//! [`settings`] lists them, [`Sources`] gathers their text from flags, the environment and files,
//! and [`Config::new`] reads that text once, so that a wrong setting stops the start.
//!
//! This crate is a part of the `thinwire` crate, and its API may change with any release.

#![allow(missing_docs, reason = "a field is named after its setting, whose help is in `settings`")]

mod error;
mod files;
mod friends_page;
mod issuer;
mod nats;
mod open;
mod parse;
mod protocol;
mod results;
pub mod settings;
mod shell;
mod sources;
mod webtransport;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

pub use error::ConfigError;
pub use friends_page::{FriendsPage, address_for_friends};
use ipnet::IpNet;
pub use open::name_tls_setting;
use parse::MAX_MIB;
pub use protocol::Protocol;
use settings::*;
pub use shell::shell_word;
pub use sources::Sources;
use thinwire_identity::{Access, IssuerSettings};
use thinwire_net::{
    BULK_BYTES, Endpoint, PerAddress, SENDER_BUDGET_BYTES, TlsFiles, WebTransportSettings,
};
use thinwire_results::ResultsSettings;
use thinwire_rooms::{Drain, MAX_SEATS, Pacing};
use thinwire_store::nats::NatsSettings;
use tracing::level_filters::LevelFilter;

const DEFAULT_PORT: u16 = 4444;
const MAX_COUNT: usize = 10_000_000;

/// All of the server's settings. It holds secrets, so it is not `Debug`.
pub struct Config {
    pub endpoint: Endpoint,
    /// The setting that an error names if the endpoint cannot be bound.
    pub endpoint_setting: &'static Setting,
    pub tls: Option<TlsFiles>,
    /// None if it is off.
    pub webtransport: Option<WebTransportSettings>,
    pub public_url: Option<String>,
    pub trusted_proxies: Vec<IpNet>,
    pub data: PathBuf,
    pub jwt_secret: Option<String>,
    pub jwt_refresh: Option<String>,
    pub privileged: Vec<String>,
    pub login: LoginPolicy,
    pub issuer: Option<IssuerSettings>,
    pub games: Vec<PathBuf>,
    pub results: ResultsSettings,
    pub examples: bool,
    pub okayworld: Option<OkayworldSettings>,
    pub noita: NoitaSettings,
    pub friends_page: FriendsPage,
    pub pacing: Pacing,
    pub limits: Limits,
    pub drain: Drain,
    pub recording: Option<RecordingSettings>,
    pub admin: AdminSettings,
    pub cluster: Option<NatsSettings>,
    pub log_json: bool,
    pub log_level: LevelFilter,
    /// What deserves a line in the log, but need not stop the start.
    pub warnings: Vec<String>,
}

/// Which of our own users may enter which protocol. A token signed with the secret enters any.
pub struct LoginPolicy {
    pub guests: Vec<Protocol>,
    pub accounts: Vec<Protocol>,
    pub sign_up: SignUp,
}

#[derive(Clone, PartialEq, Eq)]
pub enum SignUp {
    Closed,
    /// Open to whoever knows this invite code.
    Invite(String),
    Open,
}

pub struct RecordingSettings {
    /// The most that all recordings may take.
    pub max_bytes: u64,
}

pub struct AdminSettings {
    pub token: Option<String>,
    pub metrics_address: Option<SocketAddr>,
}

pub struct OkayworldSettings {
    pub address: SocketAddr,
    pub playsets: PathBuf,
    /// The origins that may connect. Empty if any may.
    pub origins: Vec<String>,
}

pub struct NoitaSettings {
    pub ws_path: String,
    pub api_path: String,
    pub webface_origin: String,
    /// None if the statistics page is our own.
    pub stats_url_template: Option<String>,
    pub stats_retention: StatsRetention,
    /// Whether only privileged users may create rooms.
    pub dev_mode: bool,
    /// The most seats for a user who is not privileged.
    pub max_players: u32,
    pub keep_runs: bool,
    pub host_grace: Duration,
    pub max_bank_bytes: usize,
    pub compression: bool,
    pub env_name: Option<String>,
    pub color_name: Option<String>,
}

#[derive(Clone, Copy)]
pub struct StatsRetention {
    pub max_age: Option<Duration>,
    pub max_kib: u64,
}

pub struct Limits {
    pub max_message_bytes: usize,
    pub warn_message_bytes: usize,
    pub messages_per_second: f64,
    pub idle: Option<Duration>,
    pub handshake: Duration,
    pub connections: PerAddress,
    pub guests_per_hour: PerAddress,
    pub max_connections: usize,
    pub max_rooms: usize,
    pub rooms: PerAddress,
    pub hold_seat: Duration,
    pub keep_empty: Duration,
    pub max_cpu_load: Option<f64>,
    pub buffered_bytes: usize,
}

/// Loopback is exempt unless the operator sets the limit, so that load tests fit the defaults.
fn per_address(sources: &Sources, setting: &Setting) -> Result<PerAddress, ConfigError> {
    let most = sources.get(setting, parse::number(1..=MAX_COUNT))?;
    Ok(PerAddress { most, exempt_loopback: sources.layer(setting).is_none() })
}

impl Config {
    pub fn new(sources: &Sources) -> Result<Self, ConfigError> {
        let limits = Limits::new(sources)?;
        let mut warnings = sources.warnings.clone();
        let server_name = sources.optional(TLS_SERVER_NAME, parse::text)?;
        let tls = sources.pair(TLS_CERT_FILE, TLS_KEY_FILE, parse::path)?;
        let tls = tls.map(|(certificate, key)| TlsFiles { certificate, key, server_name });
        if tls.is_none() && sources.layer(TLS_SERVER_NAME).is_some() {
            warnings.push(format!("TLS is off: {TLS_SERVER_NAME} is set, but no certificate"));
        }
        let levels = [
            ("error", LevelFilter::ERROR),
            ("warn", LevelFilter::WARN),
            ("info", LevelFilter::INFO),
            ("debug", LevelFilter::DEBUG),
        ];
        let login = LoginPolicy::new(sources)?;
        let endpoint = endpoint(sources)?;
        Ok(Self {
            webtransport: webtransport::settings(sources, &endpoint)?,
            endpoint,
            endpoint_setting: [LISTEN_ADDRESS, LISTEN_PORT, UNIX_SOCKET].into_iter().fold(
                LISTEN,
                |blamed, it| {
                    if sources.layer(it).is_some() && sources.layer(it) >= sources.layer(blamed) {
                        it
                    } else {
                        blamed
                    }
                },
            ),
            okayworld: OkayworldSettings::new(sources, tls.is_some())?,
            tls,
            public_url: sources.optional(PUBLIC_URL, parse::site)?,
            trusted_proxies: sources.list(TRUSTED_PROXY, parse::network)?,
            data: sources.get(DATA, parse::path)?,
            jwt_secret: sources.optional(JWT_SECRET, parse::text)?,
            jwt_refresh: sources.optional(JWT_REFRESH, parse::text)?,
            privileged: sources.list(PRIVILEGED, parse::text)?,
            games: sources.list(GAMES, parse::path)?,
            results: results::settings(sources)?,
            examples: sources.get(EXAMPLES, parse::switch)?,
            noita: NoitaSettings::new(sources, &login)?,
            friends_page: FriendsPage::default(),
            login,
            issuer: issuer::settings(sources)?,
            pacing: Pacing {
                prompt: sources.get(PROMPT_WAIT_MS, parse::wait)?,
                paced: sources.get(PACED_WAIT_MS, parse::wait)?,
                lazy: sources.get(LAZY_WAIT_MS, parse::wait)?,
                stall: sources.get(STALL_TIMEOUT_S, parse::seconds(0.1))?,
                // As much as a full room can have queued, so that senders alone cannot overflow it.
                budget_bytes: 2 * limits.bulk_bytes() + MAX_SEATS * SENDER_BUDGET_BYTES,
            },
            limits,
            drain: Drain {
                grace: sources.get(DRAIN_GRACE_TIMEOUT_S, parse::seconds(0.0))?,
                drop_dead: sources.get(DRAIN_DROP_DEAD_TIMEOUT_S, parse::seconds(0.0))?,
                notify_interval: sources.get(DRAIN_NOTIFY_INTERVAL_S, parse::seconds(0.1))?,
            },
            recording: sources.get(RECORD, parse::switch)?.then_some(RecordingSettings {
                max_bytes: sources.get(RECORD_MAX_MIB, parse::number(1..=u64::MAX >> 20))? << 20,
            }),
            admin: AdminSettings {
                token: sources.optional(ADMIN_TOKEN, parse::text)?,
                metrics_address: sources.optional(METRICS_LISTEN, parse::socket_address)?,
            },
            cluster: nats::settings(sources)?,
            log_json: sources.get(LOG_FORMAT, parse::choice(&[("text", false), ("json", true)]))?,
            log_level: sources.get(LOG_LEVEL, parse::choice(&levels))?,
            warnings,
        })
    }
}

impl LoginPolicy {
    fn new(sources: &Sources) -> Result<Self, ConfigError> {
        let modes = [("none", None), ("invite", Some(true)), ("open", Some(false))];
        let needs_code = sources.optional(SIGN_UP, parse::choice(&modes))?;
        let sign_up = match (needs_code, sources.optional(INVITE_CODE, parse::text)?) {
            (Some(None), _) | (None, None) => SignUp::Closed,
            (Some(Some(false)), _) => SignUp::Open,
            (_, Some(code)) => SignUp::Invite(code),
            (_, None) => return Err(sources.error(SIGN_UP, format!("invite needs {INVITE_CODE}"))),
        };
        let protocols = |setting, replacing_lobby: &[Protocol]| {
            let names = [
                ("noita", Some(Protocol::Noita)),
                ("native", Some(Protocol::Native)),
                ("none", None),
            ];
            Ok(match sources.list(setting, parse::choice(&names))? {
                given if !given.is_empty() => given.into_iter().flatten().collect(),
                _ if sources.layer(JWT_SECRET).is_some() => replacing_lobby.to_vec(),
                _ => vec![Protocol::Noita, Protocol::Native],
            })
        };
        let for_sign_up: &[_] = if sign_up == SignUp::Closed { &[] } else { &[Protocol::Noita] };
        Ok(Self {
            guests: protocols(GUESTS, &[])?,
            accounts: protocols(ACCOUNTS, for_sign_up)?,
            sign_up,
        })
    }

    /// Which of our own users a protocol admits. okayworld has no other users than accounts.
    pub fn access(&self, protocol: Protocol) -> Access {
        let accounts = protocol == Protocol::Okayworld || self.accounts.contains(&protocol);
        Access { guests: self.guests.contains(&protocol), accounts }
    }

    /// Whether any of our own users may enter the protocol.
    pub fn is_open(&self, protocol: Protocol) -> bool {
        self.guests.contains(&protocol) || self.accounts.contains(&protocol)
    }
}

impl OkayworldSettings {
    fn new(sources: &Sources, tls: bool) -> Result<Option<Self>, ConfigError> {
        let playsets = sources.optional(PLAYSETS, parse::path)?;
        let origins = sources.list(OKAYWORLD_ORIGIN, parse::origin)?;
        let needs = |setting, other: &Setting| sources.error(setting, format!("needs {other} too"));
        match (sources.optional(OKAYWORLD_LISTEN, parse::socket_address)?, playsets) {
            (None, None) => Ok(None),
            (None, Some(_)) => Err(needs(PLAYSETS, OKAYWORLD_LISTEN)),
            (Some(_), None) => Err(needs(OKAYWORLD_LISTEN, PLAYSETS)),
            _ if tls && origins.is_empty() => Err(needs(OKAYWORLD_LISTEN, OKAYWORLD_ORIGIN)),
            (Some(address), Some(playsets)) => Ok(Some(Self { address, playsets, origins })),
        }
    }
}

impl NoitaSettings {
    fn new(sources: &Sources, login: &LoginPolicy) -> Result<Self, ConfigError> {
        let webface_origin = sources.get(WEBFACE_ORIGIN, parse::origin)?;
        let has_webface = sources.layer(WEBFACE_ORIGIN).is_some()
            || sources.layer(JWT_SECRET).is_some() && !login.is_open(Protocol::Noita);
        let on_webface =
            has_webface.then(|| format!("{webface_origin}/api/stats/[ROOM_ID]/[STATS_ID]/html"));
        let template = sources.optional(STATS_URL_TEMPLATE, parse::stats_template)?;
        let keep_days = sources.optional(STATS_KEEP_DAYS, parse::number(1..=100_000_u64))?;
        Ok(Self {
            ws_path: sources.get(WS_PATH, parse::route)?,
            api_path: sources.get(API_PATH, parse::route)?,
            webface_origin,
            stats_url_template: template.or(on_webface),
            stats_retention: StatsRetention {
                max_age: keep_days.map(|days| Duration::from_secs(days * 24 * 3600)),
                max_kib: sources.get(STATS_MAX_MIB, parse::number(1..=MAX_MIB as u64))? << 10,
            },
            dev_mode: sources.get_either(PRIVILEGED_HOSTS_ONLY, DEV_MODE, parse::switch)?,
            max_players: sources.get(NOITA_MAX_PLAYERS, parse::number(5..=120))?,
            keep_runs: sources.get(KEEP_RUNS, parse::switch)?,
            host_grace: Duration::from_secs(sources.get(HOST_GRACE_S, parse::number(1..=86_400))?),
            max_bank_bytes: sources.get(BANK_MAX_KIB, parse::number(1..=16_384_usize))? << 10,
            compression: sources.get(NOITA_COMPRESSION, parse::switch)?,
            env_name: sources.optional(ENV_NAME, parse::text)?,
            color_name: sources.optional(COLOR_NAME, parse::text)?,
        })
    }
}

impl Limits {
    fn new(sources: &Sources) -> Result<Self, ConfigError> {
        let size = parse::number(1..=1 << 30);
        let max_message_bytes = sources.get(MAX_MESSAGE_BYTES, &size)?;
        let warn_message_bytes = sources.optional(WARN_MESSAGE_BYTES, &size)?;
        let cpu_percent = sources.get(MAX_CPU_PERCENT, parse::number(0..=100_u8))?;
        Ok(Self {
            max_message_bytes,
            warn_message_bytes: warn_message_bytes.unwrap_or(max_message_bytes * 4 / 5),
            messages_per_second: sources.get(MESSAGES_PER_SECOND, parse::decimal(10.0..=1e6))?,
            idle: Some(sources.get(IDLE_TIMEOUT_S, parse::seconds(0.0))?).filter(|d| !d.is_zero()),
            handshake: sources.get(HANDSHAKE_TIMEOUT_S, parse::seconds(0.1))?,
            connections: per_address(sources, CONNECTIONS_PER_ADDRESS)?,
            guests_per_hour: per_address(sources, GUESTS_PER_ADDRESS)?,
            max_rooms: sources.get(MAX_ROOMS, parse::number(1..=MAX_COUNT))?,
            max_connections: sources.get(MAX_CONNECTIONS, parse::number(1..=MAX_COUNT))?,
            rooms: per_address(sources, ROOMS_PER_ADDRESS)?,
            hold_seat: sources.get(MAX_HOLD_SEAT_S, parse::seconds(0.0))?,
            keep_empty: sources.get(MAX_KEEP_EMPTY_S, parse::seconds(0.0))?,
            max_cpu_load: (cpu_percent > 0).then_some(f64::from(cpu_percent) / 100.0),
            buffered_bytes: sources
                .get(MAX_BUFFERED_MIB, parse::number(16..=MAX_MIB.min(usize::MAX >> 24)))?
                << 20,
        })
    }

    /// How many bytes of large messages a room may have in flight.
    pub fn bulk_bytes(&self) -> usize {
        self.max_message_bytes.max(4 * BULK_BYTES)
    }
}

/// Four settings say where to listen. A stronger source wins, and within one source the narrower
/// setting does, with the unix socket above all.
fn endpoint(sources: &Sources) -> Result<Endpoint, ConfigError> {
    let replacing_lobby = sources.layer(JWT_SECRET).is_some();
    let default = if replacing_lobby { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST };
    let whole = sources.optional(LISTEN, parse::socket_address)?;
    let mut socket = whole.unwrap_or((default, DEFAULT_PORT).into());
    let beats = |setting, other| sources.layer(setting) >= sources.layer(other);
    let address = sources.optional(LISTEN_ADDRESS, parse::address)?;
    let port = sources.optional(LISTEN_PORT, parse::number(0..=u16::MAX))?;
    socket.set_ip(address.filter(|_| beats(LISTEN_ADDRESS, LISTEN)).unwrap_or(socket.ip()));
    socket.set_port(port.filter(|_| beats(LISTEN_PORT, LISTEN)).unwrap_or(socket.port()));
    let unix_wins = [LISTEN, LISTEN_ADDRESS, LISTEN_PORT].iter().all(|tcp| beats(UNIX_SOCKET, tcp));
    let unix = sources.optional(UNIX_SOCKET, parse::path)?.filter(|_| unix_wins);
    Ok(unix.map_or(Endpoint::Tcp(socket), Endpoint::Unix))
}
