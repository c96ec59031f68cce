//! A real nats-server, for the tests of every crate that needs one.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use thinwire_store::nats::{Nats, NatsSettings};

/// A real nats-server, whose messages are small so that large values come cheap.
pub struct NatsServer(Child);

impl NatsServer {
    /// Starts one, and returns it with its address. None where it is not installed, which the test command reports.
    pub fn start(folder: &std::path::Path) -> Option<(Self, String)> {
        let file = folder.join("nats.conf");
        std::fs::write(&file, "max_payload: 16384").unwrap();
        let spawn = |program| {
            let mut command = Command::new(program);
            command
                .args(["-js", "-a", "127.0.0.1", "-p", "-1", "-sd"])
                .arg(folder)
                .arg("-c")
                .arg(&file);
            command.stderr(Stdio::piped()).spawn().ok()
        };
        let Some(mut child) = spawn("nats-server").or_else(|| spawn("/usr/sbin/nats-server"))
        else {
            assert!(std::env::var_os("CI").is_none(), "nats-server is not installed");
            return None;
        };
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        let address =
            log.find_map(|line| Some(line.split_once("client connections on ")?.1.to_owned()));
        std::thread::spawn(|| log.count());
        Some((Self(child), address.expect("nats-server says where it listens")))
    }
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
