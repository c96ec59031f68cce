//! Every setting, once: its flag, its variable, its default and its help.

/// One setting. Its `key` is both the flag, after `--`, and the key in `thinwire.toml`.
#[derive(Debug)]
pub struct Setting {
    pub key: &'static str,
    pub variable: &'static str,
    pub kind: SettingKind,
    /// Empty if there is none, or if it depends on other settings.
    pub default: &'static str,
    /// A default that depends on other settings comes last, after ": by default ".
    pub help: &'static str,
}

impl Setting {
    /// The help without its account of a default that depends on other settings.
    pub fn purpose(&self) -> &'static str {
        self.help.split_once(": by default ").map_or(self.help, |(purpose, _)| purpose)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SettingKind {
    /// One value, with its name in `--help`.
    Value(&'static str),
    /// A repeated flag, a variable with commas, or an array.
    List(&'static str),
    /// True or false. The bare flag means true.
    Switch,
    /// A value that is never shown, and has no flag because command lines are public.
    Secret,
}

macro_rules! settings {
    ($($heading:literal { $($name:ident: $key:literal, $variable:literal, $kind:expr, $default:literal, $help:literal;)* })*) => {
        $($(pub const $name: &Setting = {
            use SettingKind::*;
            &Setting { key: $key, variable: $variable, kind: $kind, default: $default, help: $help }
        };)*)*

        /// The settings under their headings.
        pub const GROUPS: &[(&str, &[&Setting])] = &[$(($heading, &[$($name),*])),*];
    };
}

/// Those that say where the store is.
pub const OF_THE_STORE: &[&Setting] = &[
    DATA,
    NATS,
    NATS_CREDS_FILE,
    NATS_CA_FILE,
    NATS_CERT_FILE,
    NATS_KEY_FILE,
    NATS_REPLICAS,
    CLUSTER_NAME,
];

pub fn all() -> impl Iterator<Item = &'static Setting> {
    GROUPS.iter().flat_map(|(_, settings)| settings.iter().copied())
}

settings! {
    "Listening" {
        LISTEN: "listen", "THINWIRE_LISTEN", Value("ADDR:PORT"), "",
            "Where to listen: by default 127.0.0.1:4444, or 0.0.0.0:4444 when JWT_SECRET is set";
        LISTEN_ADDRESS: "listen-address", "APP_LISTEN_ADDRESS", Value("ADDR"), "",
            "The address to listen on, without the port";
        LISTEN_PORT: "listen-port", "APP_LISTEN_PORT", Value("PORT"), "",
            "The port to listen on";
        UNIX_SOCKET: "unix-socket", "APP_UNIX_SOCKET", Value("PATH"), "",
            "Listen on a unix socket instead";
        TLS_CERT_FILE: "tls-cert-file", "TLS_CERT_FILE", Value("FILE"), "",
            "A PEM certificate chain, which turns TLS on. SIGHUP reloads it";
        TLS_KEY_FILE: "tls-key-file", "TLS_KEY_FILE", Value("FILE"), "",
            "The certificate's PEM private key";
        TLS_SERVER_NAME: "tls-server-name", "TLS_SERVER_NAME", Value("HOST"), "",
            "Refuse TLS clients that ask for any other host";
        PUBLIC_URL: "public-url", "THINWIRE_PUBLIC_URL", Value("URL"), "",
            "The server's address as players reach it, for links";
        TRUSTED_PROXY: "trusted-proxy", "THINWIRE_TRUSTED_PROXY", List("ADDR[/BITS]"), "",
            "A reverse proxy whose X-Forwarded-For header is trusted";
    }
    "WebTransport" {
        WEBTRANSPORT: "webtransport", "THINWIRE_WEBTRANSPORT", Value("auto|always|off"), "",
            "Which players of Thinwire games use WebTransport. With auto, those whose link loses packets do: by default auto, or off when JWT_SECRET is set";
        WEBTRANSPORT_LISTEN: "webtransport-listen", "THINWIRE_WEBTRANSPORT_LISTEN", Value("ADDR:PORT"), "",
            "WebTransport's UDP address: by default the same as --listen";
        WEBTRANSPORT_ADDRESS: "webtransport-address", "THINWIRE_WEBTRANSPORT_ADDRESS", Value("[HOST][:PORT]"), "",
            "WebTransport's address as players reach it: by default the host of their WebSocket, and the port above";
    }
    "Data and identity" {
        DATA: "data", "THINWIRE_DATA", Value("DIR"), "thinwire-data",
            "The folder of the database and recordings";
        JWT_SECRET: "jwt-secret", "JWT_SECRET", Secret, "",
            "Signs access tokens. Setting it closes every other way in. Otherwise one is generated";
        JWT_REFRESH: "jwt-refresh", "JWT_REFRESH", Secret, "",
            "Signs refresh tokens. Otherwise the same secret does";
        PRIVILEGED: "privileged", "THINWIRE_PRIVILEGED", List("NAME"), "",
            "A user, by the name in their token, who may name Noita rooms, and open them for up to 120 players";
    }
    "Logging in" {
        GUESTS: "guests", "THINWIRE_GUESTS", List("noita|native|none"), "",
            "What guests may play, where `native` means Thinwire games: by default both, or none when JWT_SECRET is set";
        ACCOUNTS: "accounts", "THINWIRE_ACCOUNTS", List("noita|native|none"), "",
            "What accounts may play, where `native` means Thinwire games: by default both. With JWT_SECRET it is none, or noita if sign-up is on";
        SIGN_UP: "sign-up", "THINWIRE_SIGN_UP", Value("none|invite|open"), "",
            "Who may make an account on the login page: by default none, or invite when there is an invite code";
        INVITE_CODE: "invite-code", "THINWIRE_INVITE_CODE", Secret, "",
            "The code that someone must give to sign up";
    }
    "Logging in from your own site" {
        ISSUER: "issuer", "THINWIRE_ISSUER", Value("ISS"), "",
            "Let this login service's users into Thinwire games. Give its tokens' exact `iss` claim";
        JWKS_URL: "jwks-url", "THINWIRE_JWKS_URL", Value("URL"), "",
            "Where the issuer publishes its keys, for RS256 and ES256";
        ISSUER_SECRET: "issuer-secret", "THINWIRE_ISSUER_SECRET", Secret, "",
            "The secret that --issuer signs its tokens with, for HS256";
        AUDIENCE: "audience", "THINWIRE_AUDIENCE", List("AUD"), "",
            "What the tokens' `aud` claim must include. Without this, they must have no `aud`";
        NAME_CLAIM: "name-claim", "THINWIRE_NAME_CLAIM", Value("CLAIM"), "name",
            "The claim with the name that other players see, or a path such as user_metadata.name";
    }
    "Thinwire games" {
        GAMES: "games", "THINWIRE_GAMES", List("DIR"), "",
            "A game's folder, or a folder of them, to serve beside the examples";
        EXAMPLES: "examples", "THINWIRE_EXAMPLES", Switch, "true",
            "Serve the example games";
    }
    "Games' results" {
        WEBHOOK: "webhook", "THINWIRE_WEBHOOK", Value("URL"), "",
            "Send each result that a game reports here, signed as in Standard Webhooks";
        WEBHOOK_SECRET: "webhook-secret", "THINWIRE_WEBHOOK_SECRET", Secret, "",
            "Signs requests to --webhook. It is whsec_ and then 24 to 64 random bytes in base64";
        RESULTS_MAX_MIB: "results-max-mib", "THINWIRE_RESULTS_MAX_MIB", Value("MIB"), "64",
            "The most space for results. The oldest are deleted first";
        GUEST_DATA_KEEP_DAYS: "guest-data-keep-days", "THINWIRE_GUEST_DATA_KEEP_DAYS", Value("DAYS"), "365",
            "Delete a guest's saved data and scores once they have not played for this long";
    }
    "Noita Together" {
        WS_PATH: "ws-path", "WS_PATH", Value("PATH"), "/ws",
            "Where the app connects";
        API_PATH: "api-path", "API_PATH", Value("PATH"), "/api",
            "Where the HTTP API is";
        WEBFACE_ORIGIN: "webface-origin", "WEBFACE_ORIGIN", Value("URL"), "https://noitatogether.com",
            "The site that may call the API from a browser";
        STATS_URL_TEMPLATE: "stats-url-template", "STATS_URL_TEMPLATE", Value("URL"), "",
            "The link to a run's statistics, with [ROOM_ID] and [STATS_ID] in it";
        PRIVILEGED_HOSTS_ONLY: "privileged-hosts-only", "THINWIRE_PRIVILEGED_HOSTS_ONLY", Switch, "false",
            "Only privileged users may create rooms";
        DEV_MODE: "dev-mode", "DEV_MODE", Switch, "false",
            "The original server's name for --privileged-hosts-only";
        NOITA_MAX_PLAYERS: "noita-max-players", "THINWIRE_NOITA_MAX_PLAYERS", Value("N"), "30",
            "The most seats in the room of a user who is not privileged, from 5 to 120";
        KEEP_RUNS: "keep-runs", "THINWIRE_KEEP_RUNS", Switch, "false",
            "Keep a room, its run and its bank when its host drops or the server restarts";
        HOST_GRACE_S: "host-grace-s", "THINWIRE_HOST_GRACE_S", Value("SECONDS"), "180",
            "With --keep-runs, how long a host may be away before another player gets the role";
        BANK_MAX_KIB: "bank-max-kib", "THINWIRE_BANK_MAX_KIB", Value("KIB"), "1024",
            "With --keep-runs, the most that a room's bank holds. A deposit beyond it is returned";
        NOITA_COMPRESSION: "noita-compression", "THINWIRE_NOITA_COMPRESSION", Switch, "true",
            "Accept the app's offer of permessage-deflate";
        STATS_KEEP_DAYS: "stats-keep-days", "THINWIRE_STATS_KEEP_DAYS", Value("DAYS"), "",
            "Delete a run's statistics after this long. Otherwise they stay while there is space";
        STATS_MAX_MIB: "stats-max-mib", "THINWIRE_STATS_MAX_MIB", Value("MIB"), "256",
            "The most space for statistics. The oldest are deleted first";
        ENV_NAME: "env-name", "ENV_NAME", Value("TEXT"), "",
            "Shown as `env` by the health route";
        COLOR_NAME: "color-name", "COLOR_NAME", Value("TEXT"), "",
            "Shown as `color` by the health route";
    }
    "okayworld" {
        OKAYWORLD_LISTEN: "okayworld-listen", "THINWIRE_OKAYWORLD_LISTEN", Value("ADDR:PORT"), "",
            "Serve okayworld's client here. It expects port 8081";
        OKAYWORLD_ORIGIN: "okayworld-origin", "THINWIRE_OKAYWORLD_ORIGIN", List("URL"), "",
            "A site whose pages may connect to --okayworld-listen. Needed with TLS";
        PLAYSETS: "playsets", "THINWIRE_PLAYSETS", Value("FILE"), "",
            "okayworld's playsets script";
    }
    "Batching" {
        PROMPT_WAIT_MS: "prompt-wait-ms", "THINWIRE_PROMPT_WAIT_MS", Value("MS"), "4",
            "The longest batching delay for inputs, commands, chat and replies";
        PACED_WAIT_MS: "paced-wait-ms", "THINWIRE_PACED_WAIT_MS", Value("MS"), "50",
            "The longest batching delay for movement in view. Doubling it halves a large room's packets";
        LAZY_WAIT_MS: "lazy-wait-ms", "THINWIRE_LAZY_WAIT_MS", Value("MS"), "250",
            "The longest batching delay for far positions, health and notices";
    }
    "Limits" {
        MAX_MESSAGE_BYTES: "max-message-bytes", "UWS_MAX_PAYLOAD_LENGTH_BYTES", Value("BYTES"), "16777216",
            "The largest Noita message. Item banks get this large";
        WARN_MESSAGE_BYTES: "warn-message-bytes", "WARN_PAYLOAD_LENGTH_BYTES", Value("BYTES"), "",
            "Log a warning for a larger message: by default 80% of --max-message-bytes";
        MESSAGES_PER_SECOND: "messages-per-second", "THINWIRE_MESSAGES_PER_SECOND", Value("N"), "300",
            "Close a client that keeps sending more small messages than this. Ten seconds' worth may come at once";
        IDLE_TIMEOUT_S: "idle-timeout-s", "UWS_IDLE_TIMEOUT_S", Value("SECONDS"), "120",
            "Close a client of Noita or a Thinwire game that is silent this long, despite a ping. 0 is never";
        STALL_TIMEOUT_S: "stall-timeout-s", "THINWIRE_STALL_TIMEOUT_S", Value("SECONDS"), "15",
            "Close a client whose socket is full and takes under 16 KiB in this time. In Thinwire games it is 7 at most";
        HANDSHAKE_TIMEOUT_S: "handshake-timeout-s", "THINWIRE_HANDSHAKE_TIMEOUT_S", Value("SECONDS"), "10",
            "The time allowed for a TLS handshake, a request's headers, its body, or a login to a Thinwire game";
        CONNECTIONS_PER_ADDRESS: "connections-per-address", "THINWIRE_CONNECTIONS_PER_ADDRESS", Value("N"), "1024",
            "The most connections from one address or IPv6 /64. Loopback is exempt unless this is set";
        GUESTS_PER_ADDRESS: "guests-per-address", "THINWIRE_GUESTS_PER_ADDRESS", Value("N"), "1000",
            "The most new guests an hour from one address. Loopback is exempt unless this is set";
        MAX_ROOMS: "max-rooms", "THINWIRE_MAX_ROOMS", Value("N"), "2000",
            "The most open rooms of Thinwire games, of Noita and of okayworld, each. Saved rooms come back even beyond it";
        ROOMS_PER_ADDRESS: "rooms-per-address", "THINWIRE_ROOMS_PER_ADDRESS", Value("N"), "250",
            "The most open rooms that one address may have created. Unless this is set, loopback counts only rooms with nobody connected";
        MAX_HOLD_SEAT_S: "max-hold-seat-s", "THINWIRE_MAX_HOLD_SEAT_S", Value("SECONDS"), "604800",
            "The longest that a game's holdSeat keeps the seat of a player who dropped";
        MAX_KEEP_EMPTY_S: "max-keep-empty-s", "THINWIRE_MAX_KEEP_EMPTY_S", Value("SECONDS"), "604800",
            "The longest that a game's keepEmpty or --keep-runs keeps a room with nobody connected";
        MAX_CPU_PERCENT: "max-cpu-percent", "THINWIRE_MAX_CPU_PERCENT", Value("N"), "85",
            "Refuse new rooms while the server uses this much of its cores, and sooner for an address with many. 0 is never";
        MAX_CONNECTIONS: "max-connections", "THINWIRE_MAX_CONNECTIONS", Value("N"), "50000",
            "The most connections in all";
        MAX_BUFFERED_MIB: "max-buffered-mib", "THINWIRE_MAX_BUFFERED_MIB", Value("MIB"), "1024",
            "The memory for large messages, slow readers' queues and messages kept for resuming. One address gets a quarter";
    }
    "Draining (SIGQUIT)" {
        DRAIN_DROP_DEAD_TIMEOUT_S: "drain-drop-dead-timeout-s", "DRAIN_DROP_DEAD_TIMEOUT_S", Value("SECONDS"), "3600",
            "The longest that any room stays open in a drain";
        DRAIN_GRACE_TIMEOUT_S: "drain-grace-timeout-s", "DRAIN_GRACE_TIMEOUT_S", Value("SECONDS"), "300",
            "How long a room with no run going on stays open in a drain";
        DRAIN_NOTIFY_INTERVAL_S: "drain-notify-interval-s", "DRAIN_NOTIFY_INTERVAL_S", Value("SECONDS"), "60",
            "The time between warnings of the drain in chat";
    }
    "Cluster" {
        NATS: "nats", "THINWIRE_NATS", List("URL"), "",
            "A NATS server with JetStream, which makes this a node of a cluster. It may hold USER:PASSWORD@ or TOKEN@";
        NATS_CREDS_FILE: "nats-creds-file", "THINWIRE_NATS_CREDS_FILE", Value("FILE"), "",
            "A NATS credentials file";
        NATS_CA_FILE: "nats-ca-file", "THINWIRE_NATS_CA_FILE", Value("FILE"), "",
            "The PEM certificate that signed NATS's, which turns TLS to it on";
        NATS_CERT_FILE: "nats-cert-file", "THINWIRE_NATS_CERT_FILE", Value("FILE"), "",
            "A PEM certificate to show to NATS";
        NATS_KEY_FILE: "nats-key-file", "THINWIRE_NATS_KEY_FILE", Value("FILE"), "",
            "That certificate's PEM private key";
        NATS_REPLICAS: "nats-replicas", "THINWIRE_NATS_REPLICAS", Value("N"), "1",
            "The least number of NATS servers that keep the data and the leases";
        CLUSTER_NAME: "cluster-name", "THINWIRE_CLUSTER_NAME", Value("NAME"), "thinwire",
            "Keeps clusters apart that share a NATS account";
    }
    "Recording and monitoring" {
        RECORD: "record", "THINWIRE_RECORD", Switch, "false",
            "Record the rooms of Thinwire games and Noita in the data folder";
        RECORD_MAX_MIB: "record-max-mib", "THINWIRE_RECORD_MAX_MIB", Value("MIB"), "1024",
            "The most disk space for recordings. The oldest are deleted first";
        ADMIN_TOKEN: "admin-token", "THINWIRE_ADMIN_TOKEN", Secret, "",
            "Opens /admin and /metrics, as an admin account does";
        METRICS_LISTEN: "metrics-listen", "THINWIRE_METRICS_LISTEN", Value("ADDR:PORT"), "",
            "Also serve /metrics here, without credentials or TLS";
        LOG_FORMAT: "log-format", "THINWIRE_LOG_FORMAT", Value("text|json"), "text",
            "How log lines, which go to standard error, are written";
        LOG_LEVEL: "log-level", "THINWIRE_LOG_LEVEL", Value("LEVEL"), "info",
            "error, warn, info or debug";
    }
}
