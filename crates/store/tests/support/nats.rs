//! A real nats-server, for the tests of every crate that needs one.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use thinwire_store::nats::{Nats, NatsSettings};

/// A real nats-server, whose messages are small so that large values come cheap.
pub struct NatsServer(Child);

impl NatsServer {
    /// Starts one, and returns it with its address. None where it is not installed, which the test command reports.
    pub fn start(folder: &Path) -> Option<(Self, String)> {
        Self::start_with(folder, "max_payload: 16384")
    }

    /// The same, with this configuration.
    pub fn start_with(folder: &Path, config: &str) -> Option<(Self, String)> {
        let spawn = |program: &str| Self::spawn(program.as_ref(), folder, config);
        let Some((server, mut log)) =
            spawn("nats-server").or_else(|| spawn("/usr/sbin/nats-server"))
        else {
            assert!(std::env::var_os("CI").is_none(), "nats-server is not installed");
            return None;
        };
        let address = after(&mut log, "client connections on ");
        std::thread::spawn(|| log.count());
        Some((server, address))
    }

    /// Starts `program` on a free port with this configuration, and returns it with its log.
    pub fn spawn(
        program: &Path,
        folder: &Path,
        config: &str,
    ) -> Option<(Self, impl Iterator<Item = String> + use<>)> {
        let file = folder.join("nats.conf");
        std::fs::write(&file, config).unwrap();
        let mut command = Command::new(program);
        command
            .args(["-js", "-a", "127.0.0.1", "-p", "-1", "-sd"])
            .arg(folder)
            .arg("-c")
            .arg(&file);
        let mut child = command.stderr(Stdio::piped()).spawn().ok()?;
        let log = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        Some((Self(child), log))
    }
}

/// The rest of the next line of a log that has this text.
pub fn after(log: &mut impl Iterator<Item = String>, text: &str) -> String {
    let found = log.find_map(|line| Some(line.split_once(text)?.1.to_owned()));
    found.unwrap_or_else(|| panic!("nats-server ended before it logged {text:?}"))
}

impl Drop for NatsServer {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

pub async fn connect(address: &str) -> Nats {
    let (servers, name) = (vec![address.parse().unwrap()], "thinwire".into());
    Nats::connect(&NatsSettings { servers, name, replicas: 1, ..Default::default() }).await.unwrap()
}
