//! The flags that every workload takes.

use std::path::PathBuf;
use std::time::Duration;

use axum::http::Uri;
use clap::value_parser;

/// What every kind of load takes.
#[derive(Debug, Clone, clap::Args)]
pub struct LoadOptions {
    /// The server, as http://HOST:PORT or https://. Repeat it to spread connections over several
    #[arg(long = "server", value_name = "URL", required = true, value_parser = server)]
    pub servers: Vec<Uri>,

    /// The PEM certificates to trust, which an https:// server needs
    #[arg(long, value_name = "FILE")]
    pub trust: Option<PathBuf>,

    /// Players in each room
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
    pub players: u16,

    /// How many rooms to fill
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..))]
    pub rooms: u16,

    /// How long to play
    #[arg(long = "seconds", value_name = "S", default_value = "10", value_parser = seconds)]
    pub duration: Duration,

    /// Leave the first S seconds out of the delay figures. They are still checked
    #[arg(long, value_name = "S", value_parser = seconds)]
    pub warm_up: Option<Duration>,

    /// Players in each room who check and time what they receive. The others only read it, which
    /// costs far less [default: all]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    probes: Option<u16>,

    /// Threads to spread the rooms over [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
    pub threads: Option<u16>,

    /// Sign tokens with this, in place of the configured or generated secret
    #[arg(long, value_name = "SECRET")]
    pub secret: Option<String>,

    /// The name of each room's owner. A Noita room of over 30 needs a privileged one
    /// [default: the first that is configured]
    #[arg(long, value_name = "NAME")]
    pub host: Option<String>,

    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
}

impl LoadOptions {
    /// How many of a room's players check what they receive.
    pub fn probes(&self) -> u16 {
        self.probes.map_or(self.players, |probes| probes.min(self.players))
    }
}

fn server(text: &str) -> Result<Uri, &'static str> {
    let is_web = |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https" | "ws" | "wss"));
    text.parse().ok().filter(is_web).ok_or("expected http://HOST:PORT or https://HOST:PORT")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.5..=1e6).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number from 0.5 to 1000000")
}
