//! What this process uses, as Linux reports it. Elsewhere there is no answer.

use std::fs;
use std::time::Duration;

pub const GAME_THREAD: &str = "server-game";
/// The name that the QUIC and WebSocket listeners give theirs.
pub const IO_THREAD: &str = "netrole-server";

/// The processor time of the threads with this name, together.
pub fn processor_time(thread_name: &str) -> Option<Duration> {
    let mut total = Duration::ZERO;
    for task in fs::read_dir("/proc/self/task").ok()?.flatten() {
        let read = |name| fs::read_to_string(task.path().join(name)).unwrap_or_default();
        if read("comm").trim() == thread_name {
            total += Duration::from_nanos(read("schedstat").split(' ').next()?.parse().ok()?);
        }
    }
    Some(total)
}

pub fn resident_megabytes() -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? * 1024.0 / 1e6)
}
