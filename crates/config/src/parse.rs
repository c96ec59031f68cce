//! Turns a setting's text into its value. An error says what was expected.

use std::fmt::Display;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use axum::http::Uri;
use ipnet::IpNet;

/// A tebibyte. A larger figure was surely meant as bytes, and would set no limit at all.
pub const MAX_MIB: usize = 1 << 20;

type Parsed<T> = Result<T, String>;

const YEAR_SECONDS: f64 = 365.0 * 86400.0;

pub fn text(text: &str) -> Parsed<String> {
    Ok(text.to_owned())
}

pub fn path(text: &str) -> Parsed<PathBuf> {
    Ok(text.into())
}

/// A path that can be read now.
pub fn file(text: &str) -> Parsed<PathBuf> {
    std::fs::File::open(text).map(|_| text.into()).map_err(|error| error.to_string())
}

pub fn word(text: &str) -> Parsed<String> {
    let plain =
        text.len() <= 32 && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    plain.then(|| text.to_owned()).ok_or("expected up to 32 letters, digits, - and _".into())
}

pub fn switch(text: &str) -> Parsed<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err("expected true or false".into()),
    }
}

/// A whole number.
pub fn number<T>(range: RangeInclusive<T>) -> impl Fn(&str) -> Parsed<T>
where
    T: FromStr + Ord + Display,
{
    move |text| in_range(text, &range, "a whole number")
}

pub fn decimal(range: RangeInclusive<f64>) -> impl Fn(&str) -> Parsed<f64> {
    move |text| in_range(text, &range, "a number")
}

fn in_range<T>(text: &str, range: &RangeInclusive<T>, what: &str) -> Parsed<T>
where
    T: FromStr + PartialOrd + Display,
{
    let number = text.parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| {
        let is_plain = text.chars().all(|c| c.is_ascii_digit() || "-.".contains(c));
        let hint = if is_plain { "" } else { ", with no unit and no separators" };
        format!("expected {what} from {} to {}{hint}", range.start(), range.end())
    })
}

pub fn seconds(least: f64) -> impl Fn(&str) -> Parsed<Duration> {
    move |text| decimal(least..=YEAR_SECONDS)(text).map(Duration::from_secs_f64)
}

/// A batching delay. It is at most a second, since rollback clients need their notices by then.
pub fn wait(text: &str) -> Parsed<Duration> {
    number(0..=1000)(text).map(Duration::from_millis)
}

/// One of a few words, in any case.
pub fn choice<T: Copy>(choices: &[(&str, T)]) -> impl Fn(&str) -> Parsed<T> {
    move |text| {
        let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
        let words = || choices.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(", ");
        chosen.map(|(_, value)| *value).ok_or_else(|| format!("expected one of {}", words()))
    }
}

pub fn socket_address(text: &str) -> Parsed<SocketAddr> {
    let first = text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    first.ok_or("expected an address and a port, such as 127.0.0.1:4444".into())
}

pub fn address(text: &str) -> Parsed<IpAddr> {
    let by_name = |_| socket_address(&format!("{text}:0")).map(|socket| socket.ip());
    text.parse().or_else(by_name).map_err(|_| "expected an address, such as 0.0.0.0".into())
}

pub fn network(text: &str) -> Parsed<IpNet> {
    let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    network.map_err(|_| "expected an address or a network, such as 10.0.0.0/8".into())
}

/// A route's prefix, without the slash at its end.
pub fn route(text: &str) -> Parsed<String> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "/-_.~".contains(c);
    if !text.starts_with('/') || !text.chars().all(plain) || text.contains("//") {
        return Err("expected a path such as /ws, of letters, digits and - _ . ~".into());
    }
    let taken = ["admin", "assets", "games", "metrics", "play", "ready", "thinwire", "thinwire.js"];
    match text.split('/').nth(1).filter(|first| taken.contains(first)) {
        Some(first) => Err(format!("the server has its own use for /{first}")),
        None => Ok(text.trim_end_matches('/').to_owned()),
    }
}

/// The scheme, host and port of a URL, as a browser writes them in `Origin`.
pub fn origin(text: &str) -> Parsed<String> {
    let uri = text.to_lowercase().parse::<Uri>().unwrap_or_default();
    match (uri.scheme_str(), uri.host(), uri.port_u16()) {
        (Some(scheme @ "http"), Some(host), None | Some(80))
        | (Some(scheme @ "https"), Some(host), None | Some(443)) => {
            Ok(format!("{scheme}://{host}"))
        }
        (Some(scheme @ ("http" | "https")), Some(host), Some(port)) => {
            Ok(format!("{scheme}://{host}:{port}"))
        }
        _ => Err("expected a URL such as https://example.com".into()),
    }
}

/// An origin with nothing after it, since pages link to their scripts from the root.
pub fn site(text: &str) -> Parsed<String> {
    match text.parse::<Uri>() {
        Ok(uri) if uri.scheme().is_some() && uri.path() != "/" => Err("expected no path".into()),
        _ => origin(text),
    }
}

pub fn stats_template(text: &str) -> Parsed<String> {
    let complete = text.contains("[ROOM_ID]") && text.contains("[STATS_ID]");
    complete.then(|| text.to_owned()).ok_or("expected both [ROOM_ID] and [STATS_ID] in it".into())
}
