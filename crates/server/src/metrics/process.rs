//! What the process uses.

use std::fs::read_to_string;

use cpu_time::ProcessTime;

/// User and system time, over all threads.
pub fn cpu_seconds() -> Option<f64> {
    Some(ProcessTime::try_now().ok()?.as_duration().as_secs_f64())
}

/// The resident set size, which is available only on Linux.
pub fn resident_bytes() -> Option<u64> {
    let status = read_to_string("/proc/self/status").ok()?;
    let kib = status.split_once("VmRSS:")?.1.split_whitespace().next()?;
    Some(kib.parse::<u64>().ok()? << 10)
}
