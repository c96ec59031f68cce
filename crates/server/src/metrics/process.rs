//! What the process uses, as Linux's `/proc` tells it. Other systems give none.

use std::fs::read_to_string;

/// `USER_HZ`, which is the same on every architecture that Rust runs Linux on.
const TICKS_PER_SECOND: f64 = 100.0;

/// User and system time, over all threads.
pub fn cpu_seconds() -> Option<f64> {
    let stat = read_to_string("/proc/self/stat").ok()?;
    // The program's name comes first, in brackets, and may hold anything.
    let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    let ticks: Option<f64> = times.map(|ticks| ticks.parse::<f64>().ok()).sum();
    Some(ticks? / TICKS_PER_SECOND)
}

pub fn resident_bytes() -> Option<u64> {
    let status = read_to_string("/proc/self/status").ok()?;
    let kib = status.split_once("VmRSS:")?.1.split_whitespace().next()?;
    Some(kib.parse::<u64>().ok()? << 10)
}
