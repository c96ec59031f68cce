//! Where the app's bundled scripts hold its three addresses.
//!
//! Its build puts in each `VUE_APP_*` variable, and the minifier then folds every address into one
//! string literal. The literals are found by the code around them and not by their values. So any
//! server's build is recognised, and so is one that was connected before.

use std::cmp::Reverse;
use std::ops::Range;

use anyhow::{Result, bail};
use regex::bytes::Regex;

use super::asar::{Archive, Changes};
use super::probe::Server;

/// One of the app's addresses.
struct Address {
    name: &'static str,
    /// Its first group is the expression to replace.
    pattern: &'static str,
    new_value: fn(&Server) -> &str,
}

const ADDRESSES: [Address; 3] = [
    // The login view opens this in the browser.
    Address {
        name: "login",
        pattern: r#"(?-u)\bloginUrl:("https?://[^"\\]+")[,}]"#,
        new_value: |server| &server.login_url,
    },
    // The main process posts a saved login here. `VUE_APP_HOSTNAME` holds the scheme too.
    Address {
        name: "refresh",
        pattern: r#"(?-u)\(("https?://[^"\\]+/auth/refresh"),"#,
        new_value: |server| &server.refresh_url,
    },
    // The main process adds a slash and the token, and takes the TLS server name from the result.
    // A build that left the variable empty has the second form, with its own `wss://`.
    Address {
        name: "lobby",
        pattern: concat!(
            r#"(?-u)=("wss?://[^"\\]+"|"wss://"\+\([\w.]+\|\|"[^"\\]+"\))"#,
            r#",[\w$]+=[\w$]+\.endsWith\("/"\)"#
        ),
        new_value: |server| &server.socket_url,
    },
];

struct Place<'a> {
    address: &'static Address,
    path: &'a str,
    script: &'a [u8],
    range: Range<usize>,
}

/// The place of each address.
pub struct Scripts<'a>(Vec<Place<'a>>);

impl<'a> Scripts<'a> {
    /// Fails unless each address is in exactly one place, since a half-connected app would send
    /// one server's tokens to another.
    pub fn find(archive: &'a Archive) -> Result<Self> {
        let is_bundle = |path: &str| path.ends_with(".js") && !path.starts_with("node_modules/");
        let mut places = Vec::new();
        for address in &ADDRESSES {
            let pattern = Regex::new(address.pattern).expect("the patterns are tested");
            let before = places.len();
            for (path, script) in archive.files().filter(|(path, _)| is_bundle(path)) {
                let groups = pattern.captures_iter(script).filter_map(|found| found.get(1));
                places.extend(groups.map(|it| Place { address, path, script, range: it.range() }));
            }
            match places.len() - before {
                1 => {}
                0 => bail!("its scripts have no {} address", address.name),
                count => bail!("its scripts have {count} {} addresses", address.name),
            }
        }
        // Replacing from the end leaves the earlier ranges valid.
        places.sort_by_key(|place| Reverse(place.range.start));
        Ok(Self(places))
    }

    /// The scripts, with the addresses of `server`.
    pub fn pointed_at(&self, server: &Server) -> Changes {
        let mut changes = Changes::new();
        for Place { address, path, script, range } in &self.0 {
            let literal = serde_json::Value::from((address.new_value)(server)).to_string();
            let script = changes.entry((*path).to_owned()).or_insert_with(|| script.to_vec());
            script.splice(range.clone(), literal.into_bytes());
        }
        changes
    }
}
